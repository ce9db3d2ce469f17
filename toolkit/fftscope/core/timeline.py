"""Each plan's and buffer's life, and the memory curve, small enough to store and draw."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from fftscope.core.amounts import format_bytes, format_shape
from fftscope.core.events import Allocate, Destroy, Event, Execute, Free, MakePlan, SetWorkArea

_MOST_POINTS = 400
_MOST_LIVES = 14
_MOST_MARKS = 40
_MOST_KEPT = 256  # of a stream, before every other one is dropped

Item = TypeVar("Item")


@dataclass(frozen=True)
class Life:
    label: str
    is_plan: bool
    start: int
    end: int | None = None  # None if it was never released
    uses: tuple[int, ...] = ()


@dataclass(frozen=True)
class Timeline:
    """Positions count events, from 1."""

    length: int
    curve: tuple[tuple[int, int], ...]  # position and used bytes
    lives: tuple[Life, ...]  # an even sample, if there are many
    life_count: int
    failures: tuple[int, ...]


class _Sample(Generic[Item]):
    """Evenly spaced items from a stream of any length."""

    def __init__(self) -> None:
        self.count = 0
        self.kept: list[Item] = []
        self._stride = 1

    def extend(self, items: Sequence[Item]) -> None:
        index = -self.count % self._stride
        while index < len(items):
            self.kept.append(items[index])
            if len(self.kept) > _MOST_KEPT:
                self.kept, self._stride = self.kept[::2], 2 * self._stride
            index += self._stride
        self.count += len(items)

    def wants_next(self) -> bool:
        """If it does not, the item is counted, and need not be made."""
        is_wanted = not self.count % self._stride
        self.count += not is_wanted
        return is_wanted

    def take(self, most: int) -> tuple[Item, ...]:
        return tuple(self.kept[:: -(-len(self.kept) // most) or 1])


@dataclass
class _Living:
    noun: str
    size: str
    is_plan: bool
    start: int
    end: int | None = None
    uses: _Sample[int] = field(default_factory=_Sample)

    def life(self) -> Life:
        label = f"{self.noun}, {self.size}"
        return Life(label, self.is_plan, self.start, self.end, self.uses.take(_MOST_MARKS))


class TimelineBuilder:
    """Its memory does not grow with the number of events."""

    def __init__(self) -> None:
        self._length = self._used_bytes = 0
        self._step = 1
        self._peaks: list[int] = []  # the highest of each stretch, so that no peak is skipped
        self._drawn_to = 0  # the end of the last stretch
        self._plan_lives, self._buffer_lives = _Sample[_Living](), _Sample[_Living]()
        # The live ones of the sample, by handle and by pointer.
        self._plans: dict[int, _Living] = {}
        self._buffers: dict[int, _Living] = {}
        self._failures = _Sample[int]()

    def add(self, event: Event) -> None:
        first, used_bytes = self._length + 1, event.used_bytes
        self._length, self._used_bytes = self._length + event.times, used_bytes
        if self._length > self._drawn_to or used_bytes > self._peaks[-1]:
            self._draw(first, max(0, used_bytes))
        if not event.ok:
            self._failures.extend(range(first, self._length + 1))
        elif type(event) is Execute:
            if plan := self._plans.get(event.handle):
                plan.uses.extend(range(first, self._length + 1))
        elif type(event) is MakePlan and event.transform:
            self._plans.pop(event.handle, None)
            if self._plan_lives.wants_next():
                shape = format_shape(event.transform.shape)
                self._plans[event.handle] = _Living(f"plan {event.handle}", shape, True, first)
                self._plan_lives.extend([self._plans[event.handle]])
        elif type(event) is Allocate and event.pointer:
            self._buffers.pop(event.pointer, None)
            if self._buffer_lives.wants_next():
                size = format_bytes(event.nbytes or 0)
                self._buffers[event.pointer] = _Living("buffer", size, False, first)
                self._buffer_lives.extend([self._buffers[event.pointer]])
        elif type(event) is Destroy and (plan := self._plans.pop(event.handle, None)):
            plan.end = self._length
        elif type(event) is Free and (buffer := self._buffers.pop(event.pointer, None)):
            buffer.end = self._length
        elif type(event) is SetWorkArea and (area := self._buffers.get(event.pointer)):
            area.noun = "work area"

    def _draw(self, first: int, used_bytes: int) -> None:
        peaks = self._peaks
        while self._length > _MOST_POINTS * self._step:
            peaks[:] = [max(peaks[i : i + 2]) for i in range(0, len(peaks), 2)]
            self._step *= 2
        if (first - 1) // self._step < len(peaks):
            peaks[-1] = max(peaks[-1], used_bytes)
        peaks += [used_bytes] * ((self._length - 1) // self._step + 1 - len(peaks))
        self._drawn_to = len(peaks) * self._step

    def timeline(self) -> Timeline:
        kinds = self._plan_lives, self._buffer_lives
        shown = [each for kind in kinds for each in kind.take(_MOST_LIVES // 2)]
        curve = [(index * self._step + 1, peak) for index, peak in enumerate(self._peaks)]
        return Timeline(
            self._length,
            ((0, 0), *curve, *([(self._length, max(0, self._used_bytes))] if self._length else [])),
            tuple(each.life() for each in sorted(shown, key=lambda each: each.start)),
            sum(kind.count for kind in kinds),
            self._failures.take(_MOST_MARKS),
        )


def timeline_of(events: Iterable[Event]) -> Timeline:
    builder = TimelineBuilder()
    for event in events:
        builder.add(event)
    return builder.timeline()
