"""`fftscope.scope`: a device for a learner's code, with everything released at the end."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar, TypeVar

from fftscope.core.errors import InputError, WorkerLostError
from fftscope.core.events import Event, Step, StreamEvent
from fftscope.core.provenance import DeviceInfo, Provenance, Source
from fftscope.core.reading_notes import reading_notes
from fftscope.core.records import Record
from fftscope.core.timeline import Timeline, timeline_of
from fftscope.core.transform import Transform
from fftscope.course.streams import StreamCalls
from fftscope.devices.budget import Budget, Enforcement
from fftscope.devices.recorder import Recorder, recording
from fftscope.devices.spill import spill_notes
from fftscope.findings.finding import FailedCalls, Finding, uncovered
from fftscope.findings.ledger import Ledger
from fftscope.findings.scope_names import in_scope_names
from fftscope.jobs.choice import DeviceChoice, choose_device
from fftscope.jobs.job import Job
from fftscope.model.choose import choose_model
from fftscope.model.pages import usable_bytes
from fftscope.model.profile import ProfileLike
from fftscope.model.target import VersionLike

NEVER_CHECKED = "the values", "the order of dimensions"


@dataclass(frozen=True)
class ScopeResult(Record):
    record_kind: ClassVar[str] = "scope"

    source: Source
    findings: tuple[Finding, ...]
    other_failures: tuple[FailedCalls, ...]
    budget_bytes: int
    enforcement: Enforcement
    peak_bytes: int
    timeline: Timeline = field(repr=False)
    events: tuple[Step, ...] = field(repr=False)
    provenance: Provenance
    notes: tuple[str, ...] = ()
    spilled_bytes: int | None = None
    unchecked: tuple[str, ...] | None = None


class Scope(StreamCalls):
    def __init__(
        self,
        perform: Callable[..., Any],
        info: DeviceInfo,
        budget: Budget,
        notes: tuple[str, ...] = (),
    ) -> None:
        super().__init__(perform, info)
        self._budget, self._notes = budget, (*notes, *budget.notes)

    def report(self) -> ScopeResult:
        """The findings and the timeline so far. Whatever is still held counts as leaked."""
        return self._report()

    def _report(self, is_cut_short: bool = False, at_exit: bool = False) -> ScopeResult:
        """If it was cut short, only what piled up is a leak. At exit, the rest is a warning."""
        events, ledger = _steps(self._events), ledger_of(self)
        findings = ledger.findings(ledger.judge(at_exit=at_exit, is_cut_short=is_cut_short))
        findings = tuple(map(self._worded, findings))
        spilled = max((event.spilled_bytes for event in events), default=0)
        return ScopeResult(
            source=self.info.source,
            findings=findings,
            other_failures=uncovered(ledger.failed, findings),
            budget_bytes=self._budget.nbytes,
            enforcement=self._budget.enforcement,
            peak_bytes=max((event.used_bytes for event in events), default=0),
            timeline=timeline_of(events),
            events=tuple(map(Step.of, events)),
            provenance=Provenance(self.info),
            notes=(*spill_notes(spilled), *self._notes),
            spilled_bytes=spilled,
            unchecked=(*NEVER_CHECKED, *ledger.unchecked()),
        )

    def _worded(self, finding: Finding) -> Finding:
        return in_scope_names(finding)

    def _end(self) -> None:
        def refuse(*_: object) -> None:
            raise InputError("This scope has ended. Make its calls inside the with block.")

        self._perform = refuse


Opened = TypeVar("Opened", bound=Scope)


def _steps(events: list[Event]) -> list[Event]:
    return [event for event in events if not isinstance(event, StreamEvent)]


def ledger_of(gpu: Scope, steps: int | None = None) -> Ledger:
    """The ledger after the first `steps` of the report's events, or after all."""
    events = gpu._events
    if steps is not None:
        starts = (index for index, each in enumerate(events) if not isinstance(each, StreamEvent))
        events = events[: next(islice(starts, steps, None), None)]
    return Ledger.of(events, usable_bytes(gpu._budget.nbytes))


@contextmanager
def scope_on(
    choice: DeviceChoice,
    warm: tuple[Transform, ...] = (),
    *,
    in_worker: bool = False,
    notes: Sequence[str] = (),
    kind: type[Opened] = Scope,  # type: ignore[assignment]
) -> Iterator[Opened]:
    """The calls run wherever the device is. Their call sites are always taken here."""
    key, job = secrets.token_hex(8), Job()
    in_process = not (choice.has_gpu or in_worker)  # no mistake can crash the emulated device
    info, budget = choice.run(job, _open_recorder, key, warm, in_process=in_process)
    pid = choice.worker.pid

    def perform(call: str, *arguments: object) -> Any:
        if not in_process and choice.worker.pid != pid:
            raise WorkerLostError(_LOST)
        return choice.run(job, _use_recorder, key, call, arguments, in_process=in_process)

    opened = kind(perform, info, budget, (*notes, *choice.notes))
    try:
        yield opened
    finally:
        opened._end()
        with suppress(WorkerLostError):  # then its memory has gone with it
            perform("close")


@contextmanager
def scope(
    budget: int | str | None = None,
    *,
    backend: str = "auto",
    device: int | str = 0,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
    enforce: str | None = None,
) -> Iterator[Scope]:
    """A device with cuFFT's C calls, all recorded. Whatever is left held is released at the end."""
    model = choose_model(profile, cuda, cufft, card)
    with reading_notes() as notes:
        choice = choose_device(Job(), backend, device, model, budget, enforce)
    with scope_on(choice, notes=notes, kind=Scope) as opened:
        yield opened


_LOST = (
    "The scope's device is gone, and its memory released: a kernel faulted (often by running past "
    "a buffer's end), the worker crashed, or it was idle for two minutes. Open a new scope."
)
_open: dict[str, tuple[Recorder, ExitStack]] = {}  # in the process that has the device


def _open_recorder(
    choice: DeviceChoice, job: Job, key: str, warm: tuple[Transform, ...]
) -> tuple[DeviceInfo, Budget]:
    held = ExitStack()
    recorder = held.enter_context(
        recording(choice.open(), choice.model, choice.budget, choice.enforce, warm)
    )
    _open[key] = recorder, held
    return recorder.info, recorder.budget


def _use_recorder(
    choice: DeviceChoice, job: Job, key: str, call: str, arguments: tuple[object, ...]
) -> Any:
    if key not in _open:
        raise WorkerLostError(_LOST)
    if call == "close":
        return _open.pop(key)[1].close()
    return _open[key][0].perform(call, *arguments)
