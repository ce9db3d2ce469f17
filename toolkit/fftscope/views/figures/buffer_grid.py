"""A small buffer folded into rows of cells, and the steps to measure on it."""

import math
from collections import defaultdict
from itertools import product
from typing import NamedTuple

from fftscope.core.layout import INPUT_ARGUMENTS, OUTPUT_ARGUMENTS, BufferShape
from fftscope.core.transform import Transform

WIDEST = 36  # in narrow cells
_MOST_ROWS = 16


class Use(NamedTuple):
    """An element of one transform, whose `place` is counted with the last axis fastest."""

    transform: int
    place: int


class Measure(NamedTuple):
    """An argument: how many cells it covers in the picture, and its true value."""

    cells: int
    name: str
    value: str


class BufferGrid(NamedTuple):
    uses: dict[int, list[Use]]  # by address
    length: int
    columns: int
    cell_width: int  # beside real values a complex one is 2, so that their bytes line up
    borrowed: set[int]  # in place, the real buffer's gaps that the spectrum lies in
    measures: list[Measure]

    @property
    def rows(self) -> int:
        return math.ceil(self.length / self.columns)

    @property
    def width(self) -> int:
        return self.columns * self.cell_width

    @property
    def depth(self) -> int:
        """The most uses of one element."""
        return max(map(len, self.uses.values()))

    @property
    def has_gaps(self) -> bool:
        return len(self.uses) + len(self.borrowed) < self.length


def buffer_grids(transform: Transform, small: Transform) -> list[BufferGrid]:
    """The input and the output of `small`, measured with the numbers of `transform`."""
    sides = small.buffer_shapes
    grids = []
    for side, other, true, names in zip(
        sides,
        sides[::-1],
        transform.buffer_shapes,
        (INPUT_ARGUMENTS, OUTPUT_ARGUMENTS),
        strict=True,
    ):
        uses, length, borrowed = _uses(side), side.extent, set()
        if small.inplace:
            length = math.ceil(small.data_bytes / side.element_bytes)
            if not side.is_complex:
                borrowed = {2 * at + part for at in _uses(other) for part in (0, 1)} - uses.keys()
        cell_width = 2 if side.is_complex and not other.is_complex else 1
        columns = _columns(side, length, WIDEST // cell_width)
        measures = _measures(side, true, names)
        grids.append(BufferGrid(uses, length, columns, cell_width, borrowed, measures))
    return grids


def _uses(side: BufferShape) -> dict[int, list[Use]]:
    uses = defaultdict(list)
    for number, indices in enumerate(product(*map(range, side.counts))):
        address = sum(index * step for index, step in zip(indices, side.steps, strict=True))
        uses[address].append(Use(*divmod(number, math.prod(side.shape))))
    return dict(uses)


def _columns(side: BufferShape, length: int, most: int) -> int:
    """Fold where the user's array does, so that a line is a row and a column is a column."""
    moving = [step for step, count in zip(side.steps, side.counts, strict=True) if count > 1]
    if len(side.shape) > 1:
        wanted = [side.steps[-2], *sorted(moving)]
    elif side.is_interleaved:
        wanted = [side.stride]
    elif side.overlaps or side.batch == 1:
        wanted = [length]
    else:
        wanted = [max(side.distance, side.stride)]
    fewest = min(most, max(2, math.ceil(length / _MOST_ROWS)))
    usable = range(most, fewest - 1, -1)
    divisors = [columns for columns in usable if wanted[0] % columns == 0]
    multiples = [columns for columns in usable if columns % wanted[0] == 0]
    return min(length, next(n for n in (*wanted, *divisors, *multiples, most) if n in usable))


def _measures(side: BufferShape, true: BufferShape, names: tuple[str, str, str]) -> list[Measure]:
    """Only those that some address depends on, the shortest first."""
    embed_name, stride_name, distance_name = names
    rank = len(side.shape)
    labels = [(distance_name, f"{true.distance}")]
    for axis in range(1, rank):
        name, value = f"{embed_name}[{axis}]", f"{true.embedding[axis]}"
        if axis < rank - 1:
            value += " lines"
        elif true.stride > 1:
            name, value = f"{name} × {stride_name}", f"{value} × {true.stride}"
        labels.append((name, value))
    labels.append((stride_name, f"{true.stride}"))
    measured = zip(side.steps, side.counts, labels, strict=True)
    return sorted(Measure(step, *label) for step, count, label in measured if count > 1)
