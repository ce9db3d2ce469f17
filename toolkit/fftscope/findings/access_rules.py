"""Who reads and writes which memory, and in what order: races, and inputs that a C2R destroyed."""

from collections import deque
from typing import Any, NamedTuple

from fftscope.core.amounts import format_bytes
from fftscope.core.callsite import UNKNOWN_SITE, CallSite
from fftscope.core.events import (
    DEFAULT_STREAM,
    AwaitMark,
    Copy,
    DeviceFinished,
    Event,
    Execute,
    Launch,
    MarkFinished,
    RecordMark,
    StreamEvent,
    StreamFinished,
)
from fftscope.findings.finding import at_line
from fftscope.findings.lifetimes import Lifetimes
from fftscope.findings.plan_use import Access, LivePlan, Reach
from fftscope.findings.ranges import Ranges
from fftscope.findings.stream_order import StreamOrder

_MOST_RANGES = 4096
_MOST_DEFERRED = 1024
_MOST_READERS = 8
_INPUT, _OUTPUT, _WORK_AREA, _COPY = "input", "output", "work area", "copy"


class _Destroyed(NamedTuple):
    site: CallSite
    is_likely: bool  # 1-D transforms may overwrite their input, but were not seen to


class AccessRules:
    """What a kernel touches is not known. So it is in no race, and it may have mended any input."""

    def __init__(self, lines: Lifetimes) -> None:
        self._lines, self._order = lines, StreamOrder()
        self._writes: Ranges[Access] = Ranges(_MOST_RANGES)
        self._reads: dict[int, Ranges[Access]] = {}  # by stream, as many may read one buffer
        self._destroyed: Ranges[_Destroyed] = Ranges(_MOST_RANGES)
        # While one stream works alone there is no race, so its accesses are only listed.
        self._lone_stream: int | None = None
        self._deferred: deque[tuple[bool, int, int, Access]] | None = deque(maxlen=_MOST_DEFERRED)

    def finish_all(self) -> None:
        """Everything so far is over."""
        self._order.finish_all()
        self._lone_stream = None
        if self._deferred is None:
            self._writes.clear()
            self._reads.clear()
            self._deferred = deque(maxlen=_MOST_DEFERRED)
        else:
            self._deferred.clear()

    def add(self, event: StreamEvent) -> None:
        order = self._order
        if isinstance(event, Copy):
            self._copy(event)
        elif isinstance(event, Launch):
            order.queue(event.stream)
            self._destroyed.clear()
        elif isinstance(event, RecordMark):
            order.record(event.mark, event.stream)
        elif isinstance(event, AwaitMark):
            order.wait(event.mark, event.stream)
        elif isinstance(event, StreamFinished):
            order.finish_stream(event.stream)
        elif isinstance(event, MarkFinished):
            order.finish_mark(event.mark)
        else:
            self.finish_all()
            if not isinstance(event, DeviceFinished):
                self._destroyed.clear()

    def forget(self, start: int, end: int) -> None:
        """The memory has a new owner."""
        if self._deferred:
            self._enter_deferred()
        every: list[Ranges[Any]] = [self._writes, *self._reads.values(), self._destroyed]
        for ranges in every:
            if ranges.by_start:
                ranges.drop(start, end)

    def _queue(self, stream: int) -> int:
        if stream != self._lone_stream and self._deferred is not None:
            if self._lone_stream is None:
                self._lone_stream = stream
            else:
                self._enter_deferred()
        return self._order.queue(stream)

    def _enter_deferred(self) -> None:
        for is_write, start, end, access in self._deferred or ():
            (self._writes if is_write else self._reads_of(access.stream)).paint(start, end, access)
        self._deferred = None

    def execute(self, event: Execute, stream: int, plan: LivePlan, is_sound: bool) -> None:
        """Unless `is_sound`, its input and output are not known, or have a finding already."""
        tick, site = self._queue(stream), event.site
        is_reported = self._check_plan(event, plan, Access(stream, tick, site, _WORK_AREA))
        facts, source, target = plan.facts, event.source, event.target
        if not (is_sound and facts and facts.reaches and source and target):
            self._destroyed.clear()
            return
        reaches, blamed = facts.reaches, None if is_reported else event
        reads, writes = (reaches.inplace,) * 2 if source == target else reaches[:2]
        if self._destroyed.by_start:
            self._read_destroyed(event, source, reads)
            self._destroyed.drop(target, target + writes.extent)
        if source != target:
            if self._read(blamed, source, source + reads.solid, Access(stream, tick, site, _INPUT)):
                blamed = None
            if facts.transform.kind == "c2r" and not event.host_can_write:
                destroyed = _Destroyed(site, facts.transform.rank > 1)
                self._destroyed.put(source, source + reads.solid, destroyed)
        self._write(blamed, target, target + writes.solid, Access(stream, tick, site, _OUTPUT))

    def _check_plan(self, event: Execute, plan: LivePlan, run: Access) -> bool:
        """Returns whether it is in a race for the plan or its work area."""
        key, last, plan.last_run = plan.held.plan, plan.last_run, run
        if event.is_concurrent:
            message = "Two threads were executing this plan at once, which cuFFT does not allow."
            self._race(event, message, "shared_plan")
            return True
        if key is None or (work_bytes := plan.work_bytes) is None:
            return False
        if plan.work_area and plan.work_area.pointer:
            start = plan.work_area.pointer
            if work_bytes and self._destroyed.by_start:
                self._destroyed.drop(start, start + work_bytes)
            return work_bytes > 0 and self._write(event, start, start + work_bytes, run)
        is_own = key.auto_allocation and (work_bytes or not plan.site.framework)
        if not (last and is_own) or self._is_ordered(last, run):
            return False
        message = (
            f"The plan{at_line(plan.site, 'from')} may still be running {_elsewhere(last, run)}, "
            "and nothing orders the two executions. "
        )
        if work_bytes:
            message += f"They share its work area of {format_bytes(work_bytes)}."
        else:
            message += "It has no work area to share, but another size or cuFFT may have one."
        self._race(event, message, "shared_plan", work_bytes)
        return work_bytes > 0

    def _copy(self, event: Copy) -> None:
        stream, source, target, nbytes = event.stream, event.source, event.target, event.nbytes
        access = Access(stream, self._queue(stream), event.site, _COPY)
        if not event.is_asynchronous:
            # A fill or a copy on the device may return early, but is over long before a transform
            # that follows a program's setting up. So nothing later is held against it.
            access.tick = 0
        blamed: Event | None = event
        if source and nbytes > 0:
            if self._read(event, source, source + nbytes, access):
                blamed = None
            if self._destroyed.by_start:
                self._copy_destroyed(event)
        if target and nbytes > 0:
            self._write(blamed, target, target + nbytes, access)
            if event.writes_more:
                self._destroyed.clear()
            elif self._destroyed.by_start:
                self._destroyed.drop(target, target + nbytes)
        if event.host_waits:
            self._order.finish_stream(stream)

    def _reads_of(self, stream: int) -> Ranges[Access]:
        if (reads := self._reads.get(stream)) is None:
            if len(self._reads) >= _MOST_READERS:
                del self._reads[next(iter(self._reads))]
            reads = self._reads[stream] = Ranges(_MOST_RANGES)
        return reads

    def _read(self, blamed: Event | None, start: int, end: int, access: Access) -> bool:
        if self._deferred is not None:
            self._deferred.append((False, start, end, access))
            return False
        is_race = blamed is not None and self._meets(blamed, self._writes, start, end, access)
        self._reads_of(access.stream).paint(start, end, access)
        return is_race

    def _write(self, blamed: Event | None, start: int, end: int, access: Access) -> bool:
        if self._deferred is not None:
            self._deferred.append((True, start, end, access))
            return False
        is_race = blamed is not None and (
            self._meets(blamed, self._writes, start, end, access)
            or any(
                self._meets(blamed, reads, start, end, access)
                for stream, reads in self._reads.items()
                if stream != access.stream
            )
        )
        self._writes.paint(start, end, access)
        return is_race

    def _meets(
        self, event: Event, ranges: Ranges[Access], start: int, end: int, access: Access
    ) -> bool:
        for other_start, other_end, other in ranges.touching(start, end):
            if other.stream == access.stream or other.role == access.role == _COPY:
                continue
            if not self._is_ordered(other, access):
                shared = min(end, other_end) - max(start, other_start)
                is_work = access.role == other.role == _WORK_AREA
                situation = "shared_work_area" if is_work else "unordered"
                self._race(event, _describe_race(other, access, shared), situation, shared)
                return True
        return False

    def _is_ordered(self, earlier: Access, later: Access) -> bool:
        return earlier.stream == later.stream or self._order.precedes(
            earlier.stream, earlier.tick, later.stream
        )

    def _race(self, event: Event, message: str, situation: str, nbytes: int | None = None) -> None:
        tally = self._lines.mistake(
            "race", event.site, message, event.times, situation=situation, is_warning=nbytes == 0
        )
        tally.nbytes = max(tally.nbytes, nbytes or 0)

    def _read_destroyed(self, event: Execute, source: int, reads: Reach) -> None:
        for start, end, destroyed in self._destroyed.touching(source, source + reads.solid)[:1]:
            shared = min(end, source + reads.solid) - max(start, source)
            message = _describe_destroyed("This transform", event.site, destroyed, shared)
            self._destroyed_input(event, event.site, message, not destroyed.is_likely, shared)

    def _copy_destroyed(self, event: Copy) -> None:
        """A copy of more than that input, such as of a whole arena, may not care about it."""
        found = self._destroyed.at(event.source)
        if found and event.source + event.nbytes <= found[1] and found[2].is_likely:
            site = found[2].site if event.site is UNKNOWN_SITE else event.site
            message = _describe_destroyed("A copy", site, found[2], event.nbytes)
            self._destroyed_input(event, site, message, True, event.nbytes)

    def _destroyed_input(
        self, event: Event, site: CallSite, message: str, is_warning: bool, nbytes: int
    ) -> None:
        tally = self._lines.mistake(
            "destroyed_input", site, message, event.times, is_warning=is_warning
        )
        tally.nbytes = max(tally.nbytes, nbytes)


def _call_at(earlier: CallSite, later: CallSite) -> str:
    place = " at this line" if earlier.where == later.where else at_line(earlier)
    return (
        f"{place} (from {earlier.caller})"
        if earlier.caller != later.caller and earlier.caller
        else place
    )


def _elsewhere(earlier: Access, later: Access) -> str:
    place = _call_at(earlier.site, later.site)
    stream = "the default stream" if earlier.stream == DEFAULT_STREAM else "another stream"
    return f"on {stream}, where it was queued{place}" if place else f"on {stream}"


def _describe_race(earlier: Access, later: Access, nbytes: int) -> str:
    amount = format_bytes(nbytes)
    this = "This copy or fill" if later.role == _COPY else "This transform"
    if later.stream == DEFAULT_STREAM:
        this += ", on the default stream,"
    if later.role == earlier.role == _WORK_AREA:
        overlap = f"uses the same {amount} of work area as an earlier one"
    elif later.role == _COPY:
        overlap = f"touches {amount} of a transform's {earlier.role}"
    else:
        other = "a copy or fill" if earlier.role == _COPY else f"an earlier one's {earlier.role}"
        overlap = f"shares {amount} of its {later.role} with {other}"
    running = f"That may still be running {_elsewhere(earlier, later)}"
    return f"{this} {overlap}. {running}, and nothing has waited for it."


def _describe_destroyed(reader: str, site: CallSite, destroyed: _Destroyed, nbytes: int) -> str:
    verb = "overwrites" if destroyed.is_likely else "may overwrite"
    return (
        f"{reader} reads {format_bytes(nbytes)} that were the input of an earlier C2R"
        f"{_call_at(destroyed.site, site)}, and nothing has written them since. "
        f"C2R {verb} its input, even out of place."
    )
