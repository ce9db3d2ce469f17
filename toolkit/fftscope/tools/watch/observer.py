"""What the hooks report to. One serves the whole process, however many watches are open."""

import os
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from fftscope.core import status
from fftscope.core.amounts import MIB
from fftscope.core.callsite import UNKNOWN_SITE, CallSite, CallSites
from fftscope.core.provenance import MEASURED, MODELLED
from fftscope.core.releases import Version
from fftscope.core.transform import Transform
from fftscope.devices.passive_reader import CardMemory, PassiveGpuReader
from fftscope.model.model import Model
from fftscope.tools.watch.breakdown import (
    DeviceReading,
    LiveAllocations,
    PoolReading,
    WatchedResource,
    modelled_tables,
    own_bytes,
)
from fftscope.tools.watch.failures import message_of, status_of
from fftscope.tools.watch.log import WatchLog
from fftscope.tools.watch.work_areas import RunningCall, refused_request

_AGREES_WITHIN_BYTES = 32 * MIB
_MOST_TROUBLES = 3

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class FrameworkHooks(Protocol):
    name: str

    def read(self, device: int, thorough: bool) -> PoolReading | None:
        """Bring the holdings into line with the plan cache, and read the pool."""

    def release_idle(self, device: int) -> None:
        """Clear the plan cache, and empty the pool."""


@dataclass(eq=False)
class WatchSession:
    """One open watch."""

    model: Model
    used_by_card: dict[str, int]
    thread: int = field(default_factory=threading.get_ident)
    logs: dict[int, WatchLog] = field(default_factory=dict)
    troubles: set[str] = field(default_factory=set)
    loaded_models: dict[int, Model] = field(default_factory=dict)


class BeforePlanning(NamedTuple):
    """The state just before a call that may plan."""

    reading: DeviceReading | None
    clock: float


def shielded(
    method: Callable[Concatenate["Observer", Arguments], Answer],
) -> Callable[Concatenate["Observer", Arguments], Answer | None]:
    """A fault in watching must never become a fault in the user's program."""

    @wraps(method)
    def guarded(
        self: "Observer", /, *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Answer | None:
        with self.lock:
            try:
                return method(self, *arguments, **options) if self.sessions else None
            except Exception as error:
                self.complain("take every reading", error)
                return None

    return guarded


class Observer:
    def __init__(self, cards: PassiveGpuReader) -> None:
        self.cards = cards
        self.lock = threading.RLock()  # also held while planning, so that plans are read apart
        self.sessions: list[WatchSession] = []
        self.frameworks: list[FrameworkHooks] = []
        self.holdings: defaultdict[int, LiveAllocations] = defaultdict(LiveAllocations)
        self._gone: deque[WatchedResource] = deque()
        self._highs: dict[int, int] = {}
        self._threads: set[int] = set()
        self._sites = CallSites()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._fall_silent)

    def model(self, device: int) -> Model:
        """That of the innermost open watch, for this card and the cuFFT that is loaded."""
        session = self.sessions[-1]
        if model := session.loaded_models.get(device):
            return model
        if not (card := self.cards.read(device)):
            return session.model
        described = self.cards.describe(device, card)
        model = session.model.on(described)
        if Version.parse(described.cufft_version):  # a framework may load cuFFT only later
            session.loaded_models[device] = model
        return model

    def _fall_silent(self) -> None:
        self.lock, self.sessions = threading.RLock(), []

    def complain(self, doing: str, error: Exception) -> None:
        self.admit(f"The watch could not {doing} ({type(error).__name__}: {message_of(error)}).")

    def admit(self, trouble: str) -> None:
        """No open watch may give an all-clear after this."""
        for session in self.sessions:
            if len(session.troubles) < _MOST_TROUBLES:
                session.troubles.add(trouble)

    def begin(self, session: WatchSession) -> None:
        if not self.sessions:
            self._threads.clear()
            self._highs.clear()
            self._sites = CallSites()
        self.sessions.append(session)
        for device in self.cards.in_use():
            if reading := self.read(device, thorough=True):
                start = self.holdings[device].divide(reading, self.model(device))
                session.logs[device] = WatchLog(start, reading.own_bytes, has_context=True)
                session.logs[device].modelled |= self.holdings[device].modelled_parts()

    def gone(self, item: WatchedResource) -> None:
        """Safe from a finalizer, which may run anywhere, and after the watch."""
        self._gone.append(item)

    def glimpse(self, device: int) -> None:
        """Note a possible peak. It takes no lock, because an allocator may hold its own."""
        if self.sessions and (card := self.cards.read(device)):
            self._highs[device] = max(self._highs.get(device, 0), own_bytes(card))

    def read(self, device: int, thorough: bool = False) -> DeviceReading | None:
        pools = {}
        for framework in self.frameworks if self.cards.has_context(device) else ():
            try:
                if pool := framework.read(device, thorough):
                    pools[framework.name] = pool
            except Exception as error:
                self.complain(f"read {framework.name}'s memory", error)
        self._drain()
        card = self.cards.read(device)
        return DeviceReading(card, pools) if card else None

    @shielded
    def look(self, device: int, thorough: bool = False) -> DeviceReading | None:
        """Take a reading, and enter it in every open log."""
        reading = self.read(device, thorough)
        if reading:
            parts = self.holdings[device].divide(reading, self.model(device))
            modelled = self.holdings[device].modelled_parts()
            most = max(reading.own_bytes, self._highs.pop(device, 0))
            for log in self._logs(device):
                log.note(reading, parts, most)
                log.modelled |= modelled
        return reading

    def before(self, device: int) -> BeforePlanning:
        return BeforePlanning(self.look(device), time.perf_counter())

    def taken_since(self, device: int, before: BeforePlanning) -> int | None:
        """How much the process has taken outside the pools."""
        after = self.look(device)
        if not (before.reading and after and before.reading.card.has_context):
            return None
        return after.unpooled_bytes - before.reading.unpooled_bytes

    @shielded
    def planned(
        self, plans: Sequence[WatchedResource], before: BeforePlanning, taken: int | None
    ) -> None:
        """`plans` were made by one call, and `taken` is what their tables were seen to take."""
        seconds, count = time.perf_counter() - before.clock, len(plans)
        self._threads.add(threading.get_ident())
        by_process = before.reading is not None and before.reading.card.process_bytes is not None
        source, modelled = MEASURED, self._modelled_tables(plans[0])
        # Where others may have moved the reading, it stands only if the model bears it out.
        is_alone = by_process and len(self._threads) == 1
        leeway = modelled // 10 + _AGREES_WITHIN_BYTES
        if taken is None or not ((is_alone and taken >= 0) or abs(taken - modelled) <= leeway):
            taken, source = modelled, MODELLED
        taken = self.holdings[plans[0].device].without_kernels(taken, modelled)
        for plan in plans:
            plan.table_bytes, plan.source = max(0, taken) // count, source
            self.hold(plan, seconds / count)

    @shielded
    def hold(self, item: WatchedResource, seconds: float | None = None) -> None:
        self._drain()
        self.holdings[item.device].add(item)
        for log in self._logs(item.device):
            log.hold(item, self._site(), seconds)

    def adopt(self, plan: WatchedResource) -> None:
        """A cached plan whose making was not seen."""
        plan.table_bytes, plan.source = self._modelled_tables(plan), MODELLED
        self.holdings[plan.device].add(plan)

    @shielded
    def called(self, device: int, library: str, plan: WatchedResource | None) -> None:
        self._drain()
        self._threads.add(threading.get_ident())
        logs, site = self._logs(device), self._site()
        for log in logs:
            log.call(library, plan, site)
        if (due := [log for log in logs if log.wants_sample]) and self.look(device):
            for log in due:
                log.sample()

    @shielded
    def failed(
        self,
        device: int,
        library: str,
        error: Exception,
        transform: Transform | None,
        running: RunningCall | None = None,
    ) -> None:
        """`transform` is given if the call was planning. Python's own errors are ignored.

        `running` is given for a call that takes its work area after planning.
        """
        answer = status_of(error) or ""
        if answer != status.CUDA_OUT_OF_MEMORY and not (transform and answer.startswith("CUFFT")):
            return
        self.look(device)
        for log in self._logs(device):
            log.fail(answer, transform, library, self._site(), self.model(device))
            log.refused = refused_request(library, message_of(error), transform, running)

    def _modelled_tables(self, plan: WatchedResource) -> int:
        return modelled_tables(self.model(plan.device), plan.transform)

    def _site(self) -> CallSite:
        """Autograd's thread runs no line of the user's: it works for the one that waits on it."""
        if site := self._sites.running():
            return site
        waiting = sys._current_frames().get(self.sessions[-1].thread)
        return (waiting and self._sites.running(waiting)) or UNKNOWN_SITE

    def _drain(self) -> None:
        while self._gone:
            item = self._gone.popleft()
            self.holdings[item.device].remove(item)
            for session in self.sessions:
                if log := session.logs.get(item.device):
                    log.release(item)

    def _logs(self, device: int) -> list[WatchLog]:
        for session in self.sessions:
            if device not in session.logs:
                session.logs[device] = self._late_log(session, device)
        return [session.logs[device] for session in self.sessions]

    def _late_log(self, session: WatchSession, device: int) -> WatchLog:
        """For a device that had no context at the start, so that all it held was others'."""
        used = session.used_by_card.get(self.cards.uuid(device) or "", 0)
        card = self.cards.read(device)
        if not card:
            return WatchLog({}, 0, has_context=False)
        is_known = card.process_bytes is not None
        idle = CardMemory(used, 0, 0 if is_known else None, card.others, has_context=False)
        return WatchLog(
            LiveAllocations().divide(DeviceReading(idle, {}), self.model(device)),
            own_bytes(idle),
            has_context=False,
        )
