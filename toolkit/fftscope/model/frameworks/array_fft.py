"""A framework's FFT call on a whole array."""

import math
from dataclasses import dataclass

from fftscope.core.amounts import format_shape, parse_shape
from fftscope.core.array_layout import format_axes, halved, parse_axes
from fftscope.core.errors import InputError
from fftscope.core.layout import REAL_BYTES
from fftscope.core.transform import KINDS, MAX_POINTS, PRECISIONS, choose

MAX_ARRAY_RANK = 8
FUNCTIONS = {"c2c": "fftn", "r2c": "rfftn", "c2r": "irfftn"}


@dataclass(frozen=True)
class ArrayFft:
    """`fftn`, `rfftn` or `irfftn` (with `s` given) on a C-contiguous array."""

    shape: tuple[int, ...]  # the whole array's, in the time domain
    axes: tuple[int, ...]  # in the caller's order: a real transform halves the last one listed
    kind: str = "c2c"
    precision: str = "single"

    def __post_init__(self) -> None:
        shape = _checked_shape(self.shape)
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "axes", parse_axes(self.axes, len(shape)))
        object.__setattr__(self, "kind", choose(self.kind, KINDS, "kind"))
        object.__setattr__(self, "precision", choose(self.precision, PRECISIONS, "precision"))

    @property
    def points(self) -> int:
        return math.prod(self.shape)

    @property
    def spectrum_shape(self) -> tuple[int, ...]:
        return self.shape if self.kind == "c2c" else halved(self.shape, self.axes[-1])

    @property
    def signal_bytes(self) -> int:
        return self.points * REAL_BYTES[self.precision] * (2 if self.kind == "c2c" else 1)

    @property
    def spectrum_bytes(self) -> int:
        return math.prod(self.spectrum_shape) * 2 * REAL_BYTES[self.precision]

    @property
    def input_bytes(self) -> int:
        return self.spectrum_bytes if self.kind == "c2r" else self.signal_bytes

    @property
    def output_bytes(self) -> int:
        return self.signal_bytes if self.kind == "c2r" else self.spectrum_bytes

    def __str__(self) -> str:
        function, shape = FUNCTIONS[self.kind], format_shape(self.shape)
        return f"{function} of {shape} over {format_axes(self.axes)}, {self.precision}"


def _checked_shape(given: object) -> tuple[int, ...]:
    shape = parse_shape(given)
    if not 1 <= len(shape) <= MAX_ARRAY_RANK:
        raise InputError(f"The array must have 1 to {MAX_ARRAY_RANK} axes, not {len(shape)}.")
    if min(shape) < 1:
        raise InputError(f"Every size must be at least 1, not {min(shape)}.")
    if math.prod(shape) > MAX_POINTS:
        raise InputError(
            "This array is too large: it has over 2^40 points, terabytes more than any card "
            "holds. Check the shape."
        )
    return shape
