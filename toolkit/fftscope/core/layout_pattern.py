"""A layout's pattern, such as columns or pitched rows, carried to another size."""

import math
from dataclasses import replace
from typing import Any

from fftscope.core.layout import BufferShape, Layout
from fftscope.core.transform import Transform, checked, choose, contiguous, unchecked

PRESETS = ("rows", "columns", "pitched", "interleaved")
_PITCH_BYTES = 512  # what cudaMallocPitch rounds a row up to
_CHANNELS = 3


def with_preset(transform: Transform, preset: str) -> Transform:
    """`transform` with both sides laid out as one of `PRESETS`, out of place if it must be.

    Interleaved data is one channel of three, in a buffer that holds them all.
    """
    preset, plain = choose(preset, PRESETS, "layout"), contiguous(transform)
    if preset == "rows":
        return plain
    if preset == "columns" and plain.kind != "c2c":
        plain = replace(plain, inplace=False)
    source, target = (_preset_side(side, preset) for side in plain.dense_shapes)
    return replace(plain, layout=Layout.of(*_sharing_if_in_place(plain, source, target)))


def _preset_side(side: BufferShape, preset: str) -> BufferShape:
    if preset == "columns":
        return side.laid_out(side.shape, side.batch, 1)
    if preset == "interleaved":
        return side.laid_out(side.shape, _CHANNELS, _CHANNELS * math.prod(side.shape))
    step = _PITCH_BYTES // side.element_bytes
    embedding = (*side.shape[:-1], (side.shape[-1] // step + 1) * step)
    return side.laid_out(embedding, 1, math.prod(embedding))


def in_same_pattern(transform: Transform, **changes: Any) -> Transform:
    """With a changed shape, batch, kind or placement, and a layout that follows. Not validated.

    Padding keeps its length, columns their spare ones, and windows their share of overlap.
    """
    changed = unchecked(transform, layout=None, **changes)
    if transform.layout is None:
        return changed
    source, target = map(_follow, transform.buffer_shapes, changed.dense_shapes)
    return unchecked(changed, layout=Layout.of(*_sharing_if_in_place(changed, source, target)))


def varied(transform: Transform, **changes: Any) -> Transform:
    """The same, validated."""
    return checked(in_same_pattern(transform, **changes))


def _follow(example: BufferShape, side: BufferShape) -> BufferShape:
    if (side.counts, side.is_complex) == (example.counts, example.is_complex):
        return side.laid_out(example.embedding, example.stride, example.distance)
    embedding = _padded_like(example, side)
    if example.is_interleaved:
        stride = example.stride + (side.batch - example.batch) * example.distance
        return side.laid_out(embedding, max(stride, 1), example.distance)
    span = side.laid_out(embedding, example.stride, 1).span
    if example.distance >= example.span:
        return side.laid_out(embedding, example.stride, span + example.distance - example.span)
    if example.overlaps:
        hop = max(1, span * example.distance // example.span)
        return side.laid_out(embedding, example.stride, hop)
    if example.batch > 1 and (tiles := _follow_tiles(example, side)):
        return tiles
    return side.laid_out(embedding, example.stride, span)  # no pattern shows, so none is kept


def _follow_tiles(example: BufferShape, side: BufferShape) -> BufferShape | None:
    """For a batch that lies between two axes of the transform, as tiles do in an image's rows."""
    steps = example.steps[1:]
    inner = sum(step > example.distance for step in steps)  # the first axis inside the batch
    if not 0 < inner < len(steps):
        return None
    embedding = list(_padded_like(example, side))
    old_width = max(example.distance // steps[inner], example.shape[inner])
    width = old_width + side.shape[inner] - example.shape[inner]
    spare = max(0, example.embedding[inner] - example.batch * old_width)
    embedding[inner] = side.batch * width + spare
    distance = width * math.prod(embedding[inner + 1 :]) * example.stride
    return side.laid_out(tuple(embedding), example.stride, distance)


def _padded_like(example: BufferShape, side: BufferShape) -> tuple[int, ...]:
    axes = zip(side.shape, example.embedding, example.shape, strict=True)
    return tuple(length + room - filled for length, room, filled in axes)


def _sharing_if_in_place(
    transform: Transform, source: BufferShape, target: BufferShape
) -> tuple[BufferShape, BufferShape]:
    """In place, the output lies where the input does, and real lines lie in their spectra."""
    if not transform.inplace:
        return source, target
    if transform.kind == "c2c":
        return source, source
    real, spectrum = (source, target) if transform.kind == "r2c" else (target, source)
    embedding = (*spectrum.embedding[:-1], 2 * spectrum.embedding[-1])
    if real.stride == 2 * spectrum.stride:  # each real value has a complex one's place
        spectrum = spectrum.laid_out(real.embedding, spectrum.stride, max(1, real.distance // 2))
    else:
        real = real.laid_out(embedding, spectrum.stride, 2 * spectrum.distance)
    return (real, spectrum) if transform.kind == "r2c" else (spectrum, real)
