"""What `compare` reports. docs/records.md describes each field."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fftscope.core.records import Record
from fftscope.tools.compare.arrays import Values

PREVIEW_DTYPE = np.dtype("<f2")


@dataclass(frozen=True)
class ReproducedCause:
    id: str
    title: str
    why: str
    fix: str
    call: str | None  # null if no one plan does the transform that was meant
    relative_error: float
    rests_on_nans: bool
    scale: float
    share: float
    lesson: str | None


@dataclass(frozen=True)
class ErrorLocation:
    elements: int
    wrong_elements: int
    first_wrong: tuple[int, ...] | None
    last_wrong: tuple[int, ...] | None
    row_axes: tuple[int, ...]
    rows: int
    wrong_rows: int
    wrong_row_ranges: tuple[tuple[int, int], ...]
    not_finite: int
    first_not_finite: tuple[int, ...] | None
    zeros: int
    unchanged: int


@dataclass(frozen=True)
class Thumbnail:
    """An array, shrunk. Its cells are parts of `peak`, in C order."""

    peak: float
    cells: bytes

    def values(self, shape: tuple[int, int]) -> Values:
        return np.frombuffer(self.cells, PREVIEW_DTYPE).reshape(shape) * np.float64(self.peak)


@dataclass(frozen=True)
class Preview:
    shape: tuple[int, int]
    expected: Thumbnail
    got: Thumbnail
    difference: Thumbnail

    def __post_init__(self) -> None:
        size = self.shape[0] * self.shape[1] * PREVIEW_DTYPE.itemsize
        sizes = {len(each.cells) for each in (self.expected, self.got, self.difference)}
        if min(self.shape) < 1 or sizes != {size}:
            raise ValueError("the preview's cells do not fill its shape")


@dataclass(frozen=True)
class CompareResult(Record):
    record_kind: ClassVar[str] = "compare"

    matches: bool
    causes: tuple[ReproducedCause, ...]
    shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    axes: tuple[int, ...]
    kind: str
    inverse: bool
    precision: str
    tolerance: float
    relative_error: float | None
    location: ErrorLocation | None
    unchecked: tuple[str, ...]
    notes: tuple[str, ...]
    preview: Preview | None
    is_in_other_order: bool | None = None  # the output was read by its memory, not its indices
