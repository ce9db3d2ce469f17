"""A layout too large to draw, shrunk to a small one of the same pattern."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from fftscope.core.layout import BufferShape, Layout
from fftscope.core.layout_rules import lines_start_together
from fftscope.core.transform import Transform, unchecked

READABLE_CELLS = 200  # a buffer of up to so many elements is drawn as it is
MOST_CELLS = 400  # no miniature's buffer is longer
MOST_TRANSFORMS = 16


class _Scale(NamedTuple):
    """The most that a miniature keeps of each number."""

    shape: tuple[int, ...]
    batch: int
    channels: int
    padding: int


# By rank, the roomiest first.
_SCALES = {
    1: (_Scale((8,), 4, 4, 2), _Scale((6,), 3, 3, 1)),
    2: (_Scale((3, 6), 3, 4, 2), _Scale((3, 4), 3, 3, 1), _Scale((3, 4), 2, 2, 1)),
    3: (_Scale((2, 3, 4), 2, 4, 2), _Scale((2, 2, 4), 2, 3, 1), _Scale((2, 2, 4), 2, 2, 1)),
}


class Pattern(NamedTuple):
    """What a miniature must not change."""

    has_gaps: bool
    overlaps: bool
    is_interleaved: bool

    @classmethod
    def of(cls, side: BufferShape) -> "Pattern":
        return cls(_has_gaps(side), side.overlaps, side.is_interleaved)


def _has_gaps(side: BufferShape) -> bool:
    reach = 0
    for step, count in sorted(zip(side.steps, side.counts, strict=True)):
        if count > 1 and step > reach + 1:
            return True
        reach += step * (count - 1)
    return False


def miniature(transform: Transform) -> Transform:
    """`transform` itself if it is small. It need not be valid, but its steps must be positive."""
    if _is_readable(transform):
        return transform
    for scale in _SCALES[transform.rank]:
        small = _at_scale(transform, scale)
        if _is_readable(small):
            break
    return small


def _is_readable(transform: Transform) -> bool:
    cells = max(max(side.extent, side.elements) for side in transform.buffer_shapes)
    return cells <= READABLE_CELLS and transform.batch <= MOST_TRANSFORMS


def _at_scale(transform: Transform, scale: _Scale) -> Transform:
    shape = list(map(min, transform.shape, scale.shape))
    if transform.kind != "c2c":  # an odd line has one value of padding in place, an even one two
        shape[-1] -= (transform.shape[-1] - shape[-1]) % 2
    batch = min(transform.batch, scale.batch)
    small = unchecked(transform, shape=tuple(shape), batch=batch, layout=None)
    if transform.layout is None:
        return small
    sides, dense = transform.buffer_shapes, small.dense_shapes
    if transform.inplace and transform.kind != "c2c":
        order = 1 if transform.kind == "r2c" else -1
        if shared := _shrink_together(sides[::order], dense[::order], scale):
            return unchecked(small, layout=Layout.of(*shared[::order]))
    source, target = (_shrink(*pair, scale) for pair in zip(sides, dense, strict=True))
    return unchecked(small, layout=Layout.of(source, target))


def _shrink_together(
    sides: tuple[BufferShape, ...], dense: tuple[BufferShape, ...], scale: _Scale
) -> tuple[BufferShape, ...] | None:
    """Real lines and their spectra in one buffer, if each starts where the other does."""
    (real, spectrum), (small_real, small_spectrum) = sides, dense
    if not lines_start_together(real, spectrum):
        return None
    if real.stride == 2 * spectrum.stride:  # each real value has a complex one's place
        places = real.laid_out(real.embedding, spectrum.stride, spectrum.distance)
        shrunk = _shrink(places, small_real, scale)
        embedding, stride = shrunk.embedding, 2 * shrunk.stride
    else:
        shrunk = _shrink(spectrum, small_spectrum, scale)
        embedding, stride = (*shrunk.embedding[:-1], 2 * shrunk.embedding[-1]), shrunk.stride
    small = (
        small_real.laid_out(embedding, stride, 2 * shrunk.distance),
        small_spectrum.laid_out(shrunk.embedding, shrunk.stride, shrunk.distance),
    )
    return small if list(map(Pattern.of, small)) == list(map(Pattern.of, sides)) else None


def _shrink(side: BufferShape, dense: BufferShape, scale: _Scale) -> BufferShape:
    pattern, alike = Pattern.of(side), _nested_alike(side, dense, scale)
    return next((each for each in _neighbours(alike) if Pattern.of(each) == pattern), alike)


def _nested_alike(side: BufferShape, dense: BufferShape, scale: _Scale) -> BufferShape:
    """From the fastest axis up, each step meets, clears or cuts into the axes inside it, as the
    true one does. The batch is an axis like the others, so columns and tiles need no rule.
    """
    counts, steps = side.counts, side.steps
    moving = [axis for axis, count in enumerate(counts) if count > 1]
    small: dict[int, int] = {}
    inner, whole = None, 1  # the transform's steps are multiples of each other
    reach = small_reach = 0
    for axis in sorted(moving, key=lambda axis: (steps[axis], -axis)):
        if inner is None:
            step = min(steps[axis], scale.channels)
        else:
            places = _places(steps[axis] / steps[inner], counts[inner], dense.counts[inner], scale)
            step = places * small[inner]
            if steps[axis] > reach:  # axes that overlap reach further than the last of them
                step = max(step, small_reach + min(steps[axis] - reach, 2))
        if axis > 0:
            step = whole = math.ceil(step / whole) * whole
        small[axis], inner = step, axis
        reach += steps[axis] * (counts[axis] - 1)
        small_reach += step * (dense.counts[axis] - 1)

    # An axis of one element has no step of its own, so it takes that of the next one out.
    rank = len(side.shape)
    stride = next((small[axis] for axis in range(rank, 0, -1) if axis in small), None)
    if stride is None:
        stride = dense.batch * small.get(0, 1) if side.is_interleaved else 1
    embedding, step = [*dense.shape], stride
    for axis in range(rank - 1, 0, -1):
        outer = (small[each] for each in range(axis, 0, -1) if each in small)
        embedding[axis] = next(outer, step * embedding[axis]) // step
        step *= embedding[axis]
    return dense.laid_out(tuple(embedding), stride, small.get(0, 1))


def _places(true_places: float, count: int, small_count: int, scale: _Scale) -> int:
    """How many steps of the axis inside it make up one step of an axis."""
    if true_places >= count:
        return small_count + min(math.ceil(true_places - count), scale.padding)
    return max(1, min(round(small_count * true_places / count), small_count - 1))


def _neighbours(side: BufferShape) -> Iterator[BufferShape]:
    """`side`, and then others ever less like it: axes that mesh do not shrink in proportion."""
    yield side
    paddings = product((0, 1, -1), repeat=len(side.shape) - 1)
    padded = [
        (side.shape[0], *(max(1, n + pad) for n, pad in zip(side.shape[1:], pads, strict=True)))
        for pads in paddings
    ]
    strides = sorted(range(1, 2 * side.batch + 2), key=lambda stride: abs(stride - side.stride))
    for embedding, stride in product([side.embedding, *padded], strides):
        distances = range(1, side.laid_out(embedding, stride, 1).span + 2)
        for distance in sorted(distances, key=lambda distance: abs(distance - side.distance)):
            if (other := side.laid_out(embedding, stride, distance)).extent <= MOST_CELLS:
                yield other
