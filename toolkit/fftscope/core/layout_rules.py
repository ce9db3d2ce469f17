"""Reads cufftPlanMany's six layout arguments, and refuses a layout that cannot work.

cuFFT itself refuses a stride or a distance below 1, and a lone NULL embedding. It plans all the
rest, and gives wrong values or a race. docs/layouts.md gives the evidence for each rule.
"""

import math
from collections.abc import Mapping
from typing import Any

from fftscope.core.amounts import format_shape, parse_count, parse_shape, typed_shape
from fftscope.core.errors import InputError
from fftscope.core.layout import (
    INPUT_ARGUMENTS,
    OUTPUT_ARGUMENTS,
    BufferShape,
    Layout,
    addresses_repeat,
)

MAX_EXTENT = 2**44
UNSUPPORTED_STRIDE = "NVIDIA's manual does not support a stride on real data in half precision."
_OUT_OF_PLACE = "transform out of place (--out-of-place, or inplace=False)"

Names = tuple[str, str, str]


def parse_layout(given: Mapping[str, Any], source: BufferShape, target: BufferShape) -> Layout:
    """The two sides, changed by those of the six arguments that are `given`."""
    return Layout.of(
        _parse_side(given, INPUT_ARGUMENTS, source), _parse_side(given, OUTPUT_ARGUMENTS, target)
    )


def _parse_side(given: Mapping[str, Any], names: Names, side: BufferShape) -> BufferShape:
    embed_name, stride_name, distance_name = names
    if not any(name in given for name in names):
        return side
    embedding, stride = side.embedding, side.stride
    if embed_name in given:
        embedding = _parse_embedding(given[embed_name], embed_name, side)
    if stride_name in given:
        stride = _parse_step(given[stride_name], stride_name)
    if distance_name in given:
        return side.laid_out(embedding, stride, _parse_step(given[distance_name], distance_name))
    if side.distance != math.prod(side.embedding) * side.stride:  # an earlier choice, which stays
        return side.laid_out(embedding, stride, side.distance)
    one_after_another = math.prod(embedding) * stride
    if 1 < side.batch < stride:
        raise InputError(
            f"With {stride_name} {stride} and a batch of {side.batch}, give {distance_name} too: "
            f"1 if the transforms are neighbouring columns or channels, or {one_after_another} if "
            "each follows the one before."
        )
    return side.laid_out(embedding, stride, 1 if 1 < side.batch == stride else one_after_another)


def _parse_embedding(value: object, name: str, side: BufferShape) -> tuple[int, ...]:
    if isinstance(value, str) and value.strip().lower() in ("null", "nullptr", "none"):
        raise InputError(
            f"With both embeddings NULL, cuFFT ignores the strides and distances, and it refuses "
            f"a lone NULL. For that plan leave all six out. For the one that the strides describe, "
            f"leave out only {name}."
        )
    try:
        embedding = parse_shape(value)
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None
    _check_rank(embedding, name, side)
    # No address depends on the first number, so programs often put 0 or 1 there.
    return (side.embedding[0], *embedding[1:]) if embedding[0] in (0, 1) else embedding


def _parse_step(value: object, name: str) -> int:
    step = parse_count(value, name)
    _check_step(step, name)
    return step


def check_layout(source: BufferShape, target: BufferShape, inplace: bool) -> None:
    _check_side(source, INPUT_ARGUMENTS, is_half_spectrum=not target.is_complex)
    _check_side(target, OUTPUT_ARGUMENTS, is_half_spectrum=not source.is_complex)
    if target.overlaps:
        raise InputError(describe_overlapping_outputs(target))
    if not target.is_complex and source.overlaps:
        raise InputError(
            f"C2R works in its input, so its inputs must not overlap, and "
            f"{_overlap(source, INPUT_ARGUMENTS)}. {_apart(source, INPUT_ARGUMENTS)}"
        )
    if has_unsupported_stride(source, target) and source.shape[-1] == target.shape[-1] == 1:
        raise InputError(
            "With istride or ostride, cuFFT before CUDA 13.1 writes past the buffer for real lines "
            "of length 1 in half precision. Leave that axis out, or use single precision."
        )
    if inplace:
        check_in_place(source, target)


def check_in_place(source: BufferShape, target: BufferShape) -> None:
    if source.overlaps:
        raise InputError(
            f"The inputs overlap: {_overlap(source, INPUT_ARGUMENTS)}. In place one would "
            f"overwrite the next, so {_OUT_OF_PLACE}."
        )
    if source.is_complex and target.is_complex:
        _check_complex_in_place(source, target)
    elif source.is_complex:
        _check_real_in_place(target, OUTPUT_ARGUMENTS, source, INPUT_ARGUMENTS)
    else:
        _check_real_in_place(source, INPUT_ARGUMENTS, target, OUTPUT_ARGUMENTS)


def describe_overlapping_outputs(target: BufferShape) -> str:
    if target._replace(batch=1).overlaps:
        return (
            f"The lines of each output overlap: onembed {format_shape(target.embedding)} is "
            f"smaller than the {format_shape(target.shape)} values that are written."
        )
    return (
        f"The outputs overlap: {_overlap(target, OUTPUT_ARGUMENTS)}, so one overwrites "
        f"another. {_apart(target, OUTPUT_ARGUMENTS)}"
    )


def has_unsupported_stride(source: BufferShape, target: BufferShape) -> bool:
    """These are not refused, since every version that was measured gets them right."""
    return any(
        s.precision == "half" and s.stride > 1 and not s.is_complex for s in (source, target)
    )


def lines_start_together(real: BufferShape, spectrum: BufferShape) -> bool:
    """Whether, in one buffer, each line's spectrum starts where the line does."""
    starts = zip(real.counts[:-1], real.steps, spectrum.steps, strict=False)
    return all(count == 1 or reals == 2 * complexes for count, reals, complexes in starts)


def _check_rank(embedding: tuple[int, ...], name: str, side: BufferShape) -> None:
    if len(embedding) != len(side.shape):
        raise InputError(
            f"{name} needs one number for each axis of the transform, such as "
            f"{typed_shape(side.shape)}, and {format_shape(embedding)} has {len(embedding)}."
        )


def _check_step(step: int, name: str) -> None:
    if step < 1:
        raise InputError(
            f"{name} must be at least 1, not {step}: cuFFT answers CUFFT_INVALID_VALUE."
        )


def _check_side(side: BufferShape, names: Names, is_half_spectrum: bool) -> None:
    embed_name, stride_name, distance_name = names
    _check_rank(side.embedding, embed_name, side)
    _check_step(side.stride, stride_name)
    _check_step(side.distance, distance_name)
    if any(room < length for room, length in zip(side.embedding, side.shape, strict=True)):
        what = "half spectrum" if is_half_spectrum else "size"
        raise InputError(
            f"{embed_name} {format_shape(side.embedding)} is smaller than the {what}, "
            f"{format_shape(side.shape)}. It is the shape of the array that holds one transform, "
            "slowest axis first, so no number in it may be smaller."
        )
    if max(side.extent, *side.steps, *side.embedding) > MAX_EXTENT:
        raise InputError(
            f"{embed_name}, {stride_name} and {distance_name} reach over 2^44 elements, terabytes "
            "more than any card holds. They count elements, not bytes."
        )


def _overlap(side: BufferShape, names: Names) -> str:
    _, stride_name, distance_name = names
    steps = f"{distance_name} {side.distance} and {stride_name} {side.stride}"
    return f"with {steps}, transforms share elements"


def _apart(side: BufferShape, names: Names) -> str:
    _, stride_name, distance_name = names
    return (
        f"Make {distance_name} at least {side.span}, or for columns give {distance_name} 1 and an "
        f"{stride_name} of at least the batch, {side.batch}."
    )


def _check_complex_in_place(source: BufferShape, target: BufferShape) -> None:
    moved = zip(source.counts, source.steps, target.steps, strict=True)
    if all(count == 1 or reads == writes for count, reads, writes in moved):
        return
    raise InputError(
        "In place, each value must be written where it was read, or transforms overwrite each "
        f"other's input. Give the output the layout of the input (onembed "
        f"{typed_shape(source.embedding)}, ostride {source.stride}, odist {source.distance}), make "
        f"inembed, istride and idist those of the output, or {_OUT_OF_PLACE}."
    )


def _check_real_in_place(
    real: BufferShape, real_names: Names, spectrum: BufferShape, spectrum_names: Names
) -> None:
    """Each line's spectrum must start where the line does, and reach no other line."""
    (_, real_stride, real_distance), bins = real_names, spectrum.shape[-1]
    *line_counts, length = real.counts
    *line_steps, _ = spectrum.steps
    if real.stride == 2 * spectrum.stride:  # each real value lies in a complex one's place
        line_count, line_step = length, spectrum.stride
    else:
        line_count = max((length - 1) * real.stride // 2, (bins - 1) * spectrum.stride) + 1
        line_step = 1
    if lines_start_together(real, spectrum) and not addresses_repeat(
        (*line_counts, line_count), (*line_steps, line_step)
    ):
        return
    problem = (
        f"In place, each line of {length} real values becomes {bins} complex ones, which need the "
        f"room of {2 * bins}."
    )
    if real.stride == spectrum.stride == 1:
        raise InputError(
            f"{problem} They must start where the line does, so "
            f"{_shared_lines(real, real_names, spectrum, spectrum_names)}. Or {_OUT_OF_PLACE}."
        )
    raise InputError(
        f"{problem} With {real_stride} {real.stride}, {real_distance} {real.distance}, "
        f"{spectrum_names[1]} {spectrum.stride} and {spectrum_names[2]} {spectrum.distance}, "
        f"they would not stay in that line's own room, so {_OUT_OF_PLACE}."
    )


def _shared_lines(
    real: BufferShape, real_names: Names, spectrum: BufferShape, spectrum_names: Names
) -> str:
    """The real data stays as it lies if it has the room, and otherwise the spectrum does."""
    *outer, pitch = real.embedding if len(real.shape) > 1 else (real.distance,)
    has_room = pitch >= 2 * spectrum.shape[-1] and not real.overlaps
    if has_room and pitch % 2 == real.distance % 2 == 0:
        names, embedding, distance = spectrum_names, (*outer, pitch // 2), real.distance // 2
    else:
        embedding = (*spectrum.embedding[:-1], 2 * spectrum.embedding[-1])
        names, distance = real_names, 2 * spectrum.distance
    return f"give {names[0]} {typed_shape(embedding)} and {names[2]} {distance}"
