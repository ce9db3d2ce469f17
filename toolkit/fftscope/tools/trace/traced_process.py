"""Turns one process's stored calls into events, and has the ledger judge them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from fftscope.core import status
from fftscope.core.callsite import CallSite
from fftscope.core.events import (
    Allocate,
    Configure,
    Create,
    Destroy,
    DeviceFinished,
    Event,
    Execute,
    Free,
    MakePlan,
    OtherCall,
    ResizeWorkArea,
    SetWorkArea,
    StreamEvent,
)
from fftscope.core.timeline import TimelineBuilder
from fftscope.findings.finding import Finding
from fftscope.findings.ledger import Ledger
from fftscope.findings.resources import CallSiteStats, LiveResource
from fftscope.model.model import Model
from fftscope.tools.trace import entries
from fftscope.tools.trace.call_sites import TracedSite
from fftscope.tools.trace.readings import MemoryReadings
from fftscope.tools.trace.stream_calls import stream_events
from fftscope.tools.trace.trace_file import (
    CHANGE_BYTES,
    UNFINISHED,
    Action,
    Call,
    Flag,
    TraceFile,
    plan_part,
    read_call,
)

Made = TypeVar("Made", bound=Event)

_LIBRARY_STEP = 10**9  # added to the handles of each further copy of cuFFT in a process
_MOST_REMEMBERED = 4096
_UNKNOWN = TracedSite()
_DEVICE_FINISHED = DeviceFinished()
_EXECUTIONS = Action.EXECUTE, Action.EXECUTE_DESCRIPTOR
_CHANGES_LATER_EVENTS = frozenset({Action.SET_AUTO_ALLOCATION, Action.SET_INDIRECT, Action.GATE})
_LAST_OF_CUFFT = Action.DESTROY


@dataclass(slots=True)
class _TracedPlan:
    site: CallSite
    is_planned: bool = False
    auto_allocation: bool = True
    is_indirect: bool = False  # callbacks or descriptors stand between it and its buffers
    cache_bytes: int = 0


class TracedProcess:
    def __init__(
        self,
        store: TraceFile,
        sites: Mapping[int, TracedSite],
        model: Model,
        host_access: int,
        is_alone: bool,
    ) -> None:
        """Unless it `is_alone` on its card, readings are not put down to its plans."""
        self._is_alone, self._executed_as = is_alone, [*map(entries.executed_as, store.names)]
        self.store, self._sites, self._model = store, sites, model
        self.ledger, self.timeline = Ledger(host_access=host_access), TimelineBuilder()
        self.memory = MemoryReadings()
        self.counts = [0] * (Action.HELD_BY_GLOBAL + 1)  # of calls, by action
        self.cache_bytes = self._cached_now = 0  # the most that frameworks' caches held, and now
        self._handles: dict[int, _TracedPlan] = {}
        self._held_on_purpose: set[tuple[bool, str]] = set()  # whether it makes plans, and a line
        self._owned_lines: set[str] = set()  # where a Python object is made to own a plan
        self._held_by_globals: set[LiveResource | None] = set()
        self._sees_driver = self._was_reset = False
        self._has_indirect = self._has_captured = False
        self._changes: dict[int, Callable[[Call, bytes, TracedSite, int], None]] = {
            Action.CREATE: self._create,
            Action.PLAN: self._plan,
            Action.MAKE_PLAN: self._plan,
            Action.DESTROY: self._destroy,
            Action.ALLOCATE_DESCRIPTOR: self._descriptor,
            Action.FREE_DESCRIPTOR: self._descriptor,
            Action.ALLOCATE: self._allocate,
            Action.FREE: self._free,
            Action.RESET: self._reset,
        }
        # CuPy's last refused plan, and the executions by then. It counts if nothing followed.
        self._refusal: tuple[MakePlan, int] | None = None
        self._read_all()
        if self._refusal and self._refusal[1] == self._executions:
            self._add(self._refusal[0])
        self.ledger.capacity_bytes = self.memory.capacity_bytes

    @property
    def cufft_calls(self) -> int:
        return sum(self.counts[: _LAST_OF_CUFFT + 1])

    @property
    def _executions(self) -> int:
        return self.counts[Action.EXECUTE]

    @property
    def is_cut_short(self) -> bool:
        """It died, or gave up after any error, or the end of its trace is missing."""
        return self.store.exit_status != 0 or self.store.is_torn or self.store.lost > 0

    def site_of(self, stack: int) -> CallSite:
        return self._sites.get(stack, _UNKNOWN).site

    def findings(self) -> tuple[Finding, ...]:
        judged = self.ledger.judge(self._is_excused, at_exit=True, is_cut_short=self.is_cut_short)
        for tally in judged:
            if tally.kind == "leaked_plan" and tally.site.where in self._owned_lines:
                tally.situation = "leaked_plan_python"  # its user has no handle to destroy
        return self.ledger.findings(judged)

    def unchecked(self) -> Iterator[str]:
        """Beyond what no trace checks."""
        if not self._sees_driver:
            yield "buffer sizes, leaked buffers and streams, since no allocation could be followed"
        else:
            yield from self.ledger.unchecked()
        if self._has_indirect:
            yield "the buffers of plans with callbacks or on several GPUs"
        if self._has_captured:
            yield "the order and the number of executions in CUDA graphs"
        if self.counts[Action.GATE]:
            yield "streams, from the first one that waited for a value or a semaphore"
        elif self.counts[Action.BARRIER]:
            yield "races across a graph, a host function, a 3-D copy or a long stretch with no FFT"

    def _is_excused(self, stats: CallSiteStats) -> bool:
        if (stats.makes_plans, stats.site.where) in self._held_on_purpose:
            return True
        if stats.makes_plans:
            return stats.site.where in self._owned_lines
        return self._was_reset or self.store.is_python or stats.live <= self._held_by_globals

    def _read_all(self) -> None:
        # A loop makes the same calls again, so their events are kept until something changes.
        remembered: dict[bytes, tuple[Event, ...]] = {}
        counts, memory, judge, draw = self.counts, self.memory, self.ledger.add, self.timeline.add
        names, actions = len(self.store.names), len(counts)
        for record, times in self.store.calls():
            action = record[1]
            if record[0] >= names or action >= actions:
                self.store.is_torn = True
                return
            counts[action] += times
            if len(record) >= CHANGE_BYTES:
                remembered.clear()
                self._change(read_call(record), record)
                continue
            if (events := remembered.get(record)) is None:
                events = self._events_of(read_call(record))
                if len(remembered) >= _MOST_REMEMBERED or action in _CHANGES_LATER_EVENTS:
                    remembered.clear()
                else:
                    remembered[record] = events
            for event in events:
                event.times = times
                if isinstance(event, StreamEvent):
                    judge(event)
                else:
                    event.used_bytes, event.free_bytes = memory.used_bytes, memory.free_bytes
                    judge(event)
                    draw(event)

    def _add(self, event: Event) -> None:
        self.ledger.add(event)
        self.timeline.add(event)

    def _event(self, kind: type[Made], call: Call, site: CallSite, /, **details: Any) -> Made:
        name = status.cufft_status if call.action <= _LAST_OF_CUFFT else status.cuda_status
        return kind(
            status=name(call.status),
            used_bytes=self.memory.used_bytes,
            free_bytes=self.memory.free_bytes,
            site=site,
            seconds=call.nanoseconds / 1e9 or None,
            **details,
        )

    def _events_of(self, call: Call) -> tuple[Event, ...]:
        """For a call that makes and releases nothing."""
        traced = self._sites.get(call.stack, _UNKNOWN)
        site, action = traced.site, call.action
        if action == Action.HELD_BY_GLOBAL:
            self._held_by_globals.add(self.ledger.buffers.get(call.target))
            return ()
        if action > _LAST_OF_CUFFT:
            return stream_events(call, site)
        handle, entry = _handle_of(call), self.store.names[call.entry]
        known = self._handles.get(handle)
        if not call.status and known is None:
            return ()  # cuFFT knows a plan that was not seen being made, such as a forked parent's
        if action in _EXECUTIONS:
            return (self._execution(call, handle, site, known),)
        if action == Action.SET_WORK_AREA:
            is_unmapped = bool(call.flags & Flag.TARGET_UNMAPPED)
            details = {"handle": handle, "pointer": call.target, "is_unmapped": is_unmapped}
            return (self._event(SetWorkArea, call, site, **details),)
        if call.status and traced.is_delegated:
            return ()
        if call.status and action == Action.QUERY:
            return (self._event(OtherCall, call, site, call=entry),)
        if call.status or known is None:
            return (self._event(Configure, call, site, handle=handle, call=entry),)
        if action == Action.RESIZE_WORK_AREA:
            work_bytes = call.nbytes if call.nbytes < 2**63 else None
            return (self._event(ResizeWorkArea, call, site, handle=handle, work_bytes=work_bytes),)
        if action == Action.SET_AUTO_ALLOCATION:
            known.auto_allocation = bool(call.target)
        elif action == Action.SET_INDIRECT:
            known.is_indirect = self._has_indirect = True
        return ()

    def _execution(
        self, call: Call, handle: int, site: CallSite, known: _TracedPlan | None
    ) -> Execute:
        if known and not (known.is_planned or call.status):
            self._adopt(call, handle, known)
        event = Execute(
            status=status.cufft_status(call.status),
            used_bytes=0,
            free_bytes=0,
            site=site,
            handle=handle,
            executed_as=self._executed_as[call.entry],
            # Unless the driver's calls are seen, nothing would seem to order any two streams.
            stream=call.stream if self._sees_driver and not self.counts[Action.GATE] else None,
        )
        if call.action == Action.EXECUTE and not (known and known.is_indirect):
            event.source, event.target = call.source, call.target
        if call.flags:
            self._add_flags(event, call.flags)
        return event

    def _add_flags(self, event: Execute, flags: int) -> None:
        event.has_context = not flags & Flag.NO_CONTEXT
        event.is_concurrent = bool(flags & Flag.OVERLAPPED)
        event.host_can_write = bool(flags & Flag.SOURCE_SHARED)
        if flags & Flag.NOT_QUEUED:
            event.stream = None
            if event.ok:  # it was captured, and a graph's memory is mapped only when it runs
                self._has_captured = True
                return
        sides = (event.source, Flag.SOURCE_UNMAPPED), (event.target, Flag.TARGET_UNMAPPED)
        event.unmapped = tuple(pointer for pointer, flag in sides if pointer and flags & flag)

    def _adopt(self, call: Call, handle: int, known: _TracedPlan) -> None:
        """It runs, so an entry point that is not followed planned it."""
        known.is_planned, site = True, known.site._replace(framework=None)
        self.ledger.add(self._event(MakePlan, call, site, handle=handle, transform=None))

    def _change(self, call: Call, record: bytes) -> None:
        taken = self.memory.around(call)
        if call.status != UNFINISHED and (change := self._changes.get(call.action)):
            change(call, record, self._sites.get(call.stack, _UNKNOWN), taken)

    def _create(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        event = self._event(Create, call, traced.site, handle=_handle_of(call))
        if call.status:
            event.driver_problem = _driver_problem(call)
        else:
            self._handles[event.handle] = _TracedPlan(traced.site)
        self._add(event)

    def _plan(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        handle, site, takes_handle = _handle_of(call), traced.site, call.action == Action.MAKE_PLAN
        plan = (self._handles.get(handle) if takes_handle else None) or _TracedPlan(site)
        asked = entries.read_plan(self.store.names[call.entry], plan_part(record))
        event = self._event(MakePlan, call, site, handle=handle, transform=asked.transform)
        event.auto_allocation = plan.auto_allocation or traced.is_owned
        event.takes_handle, event.thread = takes_handle, call.nbytes
        self._refusal = None
        if call.status and traced.is_delegated:
            self._refusal = self._with_reasons(event, call), self._executions
            return
        if call.status:
            self._add(self._with_reasons(event, call))
            return
        event.work_bytes, event.ignored_layout = asked.work_bytes, asked.ignored_layout
        work_bytes = asked.work_bytes or 0
        tables = call.held_bytes - (work_bytes if plan.auto_allocation else 0)
        if tables >= 0 and (self._sees_driver or call.held_bytes):
            event.table_bytes = tables
        # A reading also has the plan's code, but may hide a shared page, or have another's memory.
        is_read = self._is_alone or event.table_bytes is None
        taken = max(taken, call.held_bytes) if is_read else call.held_bytes
        # CuPy keeps a work area with each plan. The others lend one for each execution.
        if (site.framework == "cupy" and not traced.is_delegated) or traced.is_owned:
            taken += 0 if plan.auto_allocation else work_bytes
        elif plan.auto_allocation:
            taken = max(taken, work_bytes)
        event.held_bytes = taken
        plan.site, plan.is_planned, self._handles[handle] = site, True, plan
        if site.framework:
            plan.cache_bytes, self._cached_now = taken, self._cached_now + taken
            self.cache_bytes = max(self.cache_bytes, self._cached_now)
        if traced.is_owned:
            self._owned_lines.add(site.where)
        self._add(event)

    def _with_reasons(self, event: MakePlan, call: Call) -> MakePlan:
        event.driver_problem, event.refused_bytes = (
            _driver_problem(call),
            call.refused_bytes or None,
        )
        if event.status in status.MEMORY_STATUSES and self.memory.first_free_bytes is not None:
            event.available_bytes = free = self.memory.free_bytes
            if footprint := self._model.footprint_if_valid(event.transform):
                event.wanted_bytes = footprint.wanted_to_plan(event.auto_allocation, free)
        return event

    def _destroy(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        handle = _handle_of(call)
        if not call.status:
            if (known := self._handles.pop(handle, None)) is None:
                return
            self._cached_now -= known.cache_bytes
            if call.flags & Flag.PYTHON_IS_ENDING:  # held to the end, perhaps in a pile
                self._held_on_purpose.add((True, known.site.where))
                return
        self._add(self._event(Destroy, call, traced.site, handle=handle))

    def _descriptor(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        if call.action == Action.FREE_DESCRIPTOR:
            self._add(self._event(Free, call, traced.site, pointer=call.target))
            return
        nbytes = max(taken, call.held_bytes)
        event = self._event(Allocate, call, traced.site, pointer=call.target, nbytes=nbytes)
        event.is_device_address = False
        self._add(event)

    def _allocate(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        if self.store.misses_driver_calls:
            return
        if self._was_reset:
            self.ledger.release_buffers()
        self._sees_driver, self._was_reset = True, False
        event = self._event(Allocate, call, traced.site, pointer=call.target, nbytes=call.nbytes)
        event.is_for_pool = traced.allocator == "pool" or traced is _UNKNOWN
        if traced.allocator == "library":
            self._held_on_purpose.add((False, traced.site.where))
        self._add(event)

    def _free(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        event = self._event(Free, call, traced.site, pointer=call.target)
        # Any other failure is of the context, and the program has done its part.
        if event.status != status.CUDA_INVALID_VALUE or self._was_reset:
            event.status = status.CUDA_SUCCESS
        self._add(event)
        if not call.flags & Flag.ASYNCHRONOUS:
            self.ledger.add(_DEVICE_FINISHED)

    def _reset(self, call: Call, record: bytes, traced: TracedSite, taken: int) -> None:
        """Its buffers are released only if the program goes on, so that a pile still shows."""
        self._was_reset |= not call.status
        self.ledger.lose_context()


def _handle_of(call: Call) -> int:
    return call.handle + call.library * _LIBRARY_STEP


def _driver_problem(call: Call) -> str | None:
    return status.cuda_status(call.driver_status) if call.driver_status else None
