"""Stretches of an address space, each with a value."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Ranges(Generic[Value]):
    """None overlaps another: a new one takes the place of every one that it touches."""

    def __init__(self, most: int | None = None) -> None:
        """With `most` it forgets them all when it is full, so that its memory is bounded."""
        self._most = most
        self._starts: list[int] = []
        self.by_start: dict[int, tuple[int, int, Value]] = {}  # its start, end and value

    def at(self, address: int) -> tuple[int, int, Value] | None:
        if found := self.by_start.get(address):
            return found
        found = self.before(address)
        return found if found and address < found[1] else None

    def before(self, address: int) -> tuple[int, int, Value] | None:
        """The last that starts at or before it."""
        index = bisect_right(self._starts, address)
        return self.by_start[self._starts[index - 1]] if index else None

    def touching(self, start: int, end: int) -> Sequence[tuple[int, int, Value]]:
        by_start, starts = self.by_start, self._starts
        if (found := by_start.get(start)) and found[1] >= end:
            return (found,)
        first, last = self._indices(start, end)
        return [by_start[each] for each in starts[first:last]] if first < last else ()

    def put(self, start: int, end: int, value: Value) -> None:
        if not ((found := self.by_start.get(start)) and found[1] >= end):
            if self._most and len(self._starts) >= self._most:
                self.clear()
            first, last = self._indices(start, end)
            for each in self._starts[first:last]:
                del self.by_start[each]
            self._starts[first:last] = (start,)
        self.by_start[start] = start, end, value

    def paint(self, start: int, end: int, value: Value) -> None:
        """Like `put`, but what it touches keeps the parts that it does not cover."""
        touched = self.touching(start, end)
        self.put(start, end, value)
        if touched and touched[0][0] < start:
            self.put(touched[0][0], start, touched[0][2])
        if touched and touched[-1][1] > end:
            self.put(end, touched[-1][1], touched[-1][2])

    def drop(self, start: int, end: int) -> None:
        first, last = self._indices(start, end)
        for each in self._starts[first:last]:
            del self.by_start[each]
        del self._starts[first:last]

    def pop(self, start: int) -> tuple[int, int, Value] | None:
        if found := self.by_start.pop(start, None):
            del self._starts[bisect_left(self._starts, start)]
        return found

    def clear(self) -> None:
        self._starts.clear()
        self.by_start.clear()

    def _indices(self, start: int, end: int) -> tuple[int, int]:
        starts = self._starts
        first = bisect_right(starts, start)
        if first and self.by_start[starts[first - 1]][1] > start:
            first -= 1
        return first, bisect_left(starts, end, first)
