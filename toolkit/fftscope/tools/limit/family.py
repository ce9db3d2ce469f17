"""Transforms that differ in one number: an edge, or the batch."""

import math
from dataclasses import dataclass, replace

from fftscope.core.errors import InputError
from fftscope.core.layout_pattern import in_same_pattern
from fftscope.core.primes import is_power_of_two
from fftscope.core.transform import MAX_POINTS, Transform


@dataclass(frozen=True)
class TransformRange:
    """`axes` are set to the varied number; with none, the batch is."""

    smallest: Transform  # the member whose number is 1
    axes: tuple[int, ...]
    example: Transform | None = None  # whose layout's pattern every member follows

    @classmethod
    def around(cls, transform: Transform, axes: tuple[int, ...]) -> "TransformRange":
        example = transform if transform.layout else None
        return cls(cls(transform, axes, example).member(1), axes, example)

    def member(self, number: int) -> Transform:
        """Valid only for a number that it `admits`, but bounds are taken at any."""
        base = self.example or self.smallest
        shape = [number if axis in self.axes else edge for axis, edge in enumerate(base.shape)]
        return in_same_pattern(base, shape=tuple(shape), batch=base.batch if self.axes else number)

    def number_of(self, transform: Transform) -> int | None:
        """Which member `transform` is, or None if it is none."""
        number = transform.shape[self.axes[0] % transform.rank] if self.axes else transform.batch
        return number if self.admits(number) and self.member(number) == transform else None

    def admits(self, number: int) -> bool:
        if self.powers_of_two_only and not is_power_of_two(number):
            return False
        return 1 <= number <= self.most_within(MAX_POINTS)

    @property
    def powers_of_two_only(self) -> bool:
        return bool(self.axes) and self.smallest.precision == "half"

    def most_within(self, points: int) -> int:
        """The largest number whose member has at most `points` points."""
        power, room = len(self.axes) or 1, points // self.smallest.points
        root = round(math.pow(room, 1 / power))
        return root if root**power <= room else root - 1


def family_varying(example: Transform, vary: str, if_edges_differ: str) -> TransformRange:
    """`vary` is size, batch or an axis's number. `if_edges_differ` is the refusal of a size."""
    if vary == "batch":
        return TransformRange.around(_as_a_batch(example), ())
    if vary != "size":
        return TransformRange.around(example, (int(vary),))
    if len(set(example.shape)) > 1:
        raise InputError(if_edges_differ)
    return TransformRange.around(example, tuple(range(example.rank)))


def _as_a_batch(example: Transform) -> Transform:
    """A batch of one shows no pattern, so take as many as its distances suggest."""
    if example.batch > 1 or example.layout is None:
        return example
    columns = [s.stride // s.distance for s in example.buffer_shapes if s.distance < s.stride]
    return replace(example, batch=max(2, min(columns, default=2)))
