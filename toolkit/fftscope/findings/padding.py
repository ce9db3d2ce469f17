"""The sizes that one line planned, and a few to pad them to so that its plans are reused."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fftscope.core.text import listed
from fftscope.core.transform import Transform

_MOST_KEPT = 128  # more than twice the sizes that any lengths can need
_MOST_OFFERED = 4
_ORDINALS = ("first", "second", "third")


class Padding(NamedTuple):
    """For one thing that varied: an axis of the transform, or with no `axis` its batch."""

    axis: int | None
    rank: int
    least: int
    most: int
    sizes: tuple[int, ...]

    @property
    def name(self) -> str:
        if self.axis is None:
            return "batch"
        return "length" if self.rank == 1 else f"{_ORDINALS[self.axis]} axis"

    @property
    def listed(self) -> str:
        return listed((f"{size:,}" for size in self.sizes), "or")


@dataclass(slots=True)
class _Values:
    least: int
    most: int
    kept: set[int] = field(default_factory=set)
    rounded: set[int] = field(default_factory=set)  # at most four for each doubling

    def add(self, value: int) -> None:
        if value > self.most:
            self.most = value
        elif value < self.least:
            self.least = value
        if len(self.kept) < _MOST_KEPT:
            self.kept.add(value)
        # 4 to 8 times a power of two is smooth, and under a quarter too long.
        step = 1 << max(0, (value - 1).bit_length() - 3)
        self.rounded.add(-(-value // step) * step)


class SizesSeen:
    """In bounded memory, however many there are."""

    def __init__(self) -> None:
        self._by_rank: dict[int, list[_Values]] = {}  # for each axis, and then for the batch

    def add(self, transform: Transform) -> None:
        numbers = *transform.shape, transform.batch
        if (seen := self._by_rank.get(transform.rank)) is None:
            seen = self._by_rank[transform.rank] = [_Values(n, n) for n in numbers]
        for values, number in zip(seen, numbers, strict=True):
            values.add(number)

    def paddings(self) -> tuple[Padding, ...]:
        """Only for what padding would leave with half as many values, or fewer."""
        ranks = [rank for rank in self._by_rank if rank <= len(_ORDINALS)]
        if not ranks:
            return ()
        rank = max(ranks, key=lambda each: max(len(v.kept) for v in self._by_rank[each]))
        found = []
        for axis, values in zip([*range(rank), None], self._by_rank[rank], strict=True):
            sizes = _covering(values.rounded)
            if len(values.kept) > 2 * len(sizes):
                offered = tuple(sizes[-_MOST_OFFERED:])  # the shortest waste least by sharing one
                found.append(Padding(axis, rank, values.least, values.most, offered))
        return tuple(found)


def _covering(values: Iterable[int]) -> list[int]:
    """The fewest of them, in rising order, such that none is more than doubled."""
    sizes: list[int] = []
    for value in sorted(values, reverse=True):
        if not sizes or 2 * value <= sizes[-1]:
            sizes.append(value)
    return sizes[::-1]
