"""The slip in a size's arithmetic that would give a buffer just the bytes that it has."""

import math
from collections.abc import Iterator
from itertools import product

from fftscope.core.amounts import format_shape
from fftscope.core.layout import BufferShape
from fftscope.core.transform import Transform, contiguous, unchecked

Choice = tuple[float, str | None]  # a factor of the size, and the slip that gives it


def likely_slip(transform: Transform, side: int, room_bytes: int) -> str:
    """A sentence, or nothing. `side` is 0 for the input and 1 for the output."""
    laid_out = transform.buffer_shapes[side]
    if transform.is_strided if transform.inplace else not laid_out.is_dense:
        return _slip_in_layout(laid_out, room_bytes)
    dense = contiguous(transform).buffer_shapes
    # In place the spectrum is the larger.
    shape = dense[transform.kind != "c2r"] if transform.inplace else dense[side]
    rows = math.prod(shape.shape[:-1])
    choices = product(_element_sizes(shape), _lines(transform, shape), _batches(shape))
    fitting = [
        [slip for _, slip in reversed(choice) if slip]
        for choice in choices
        if rows * math.prod(factor for factor, _ in choice) == room_bytes
    ]
    if fitting and all(fitting):
        fewest = min(map(len, fitting))
        readings = (" and ".join(slips) for slips in fitting if len(slips) == fewest)
        return f"That would be its size {', or '.join(readings)}."
    if not fitting and (swapped := _reversed_lengths(transform, side, room_bytes)):
        return swapped
    one_bytes = shape.nbytes // shape.batch
    if shape.is_dense and not fitting and room_bytes and not room_bytes % one_bytes:
        return f"That holds {room_bytes // one_bytes:,} of the batch of {shape.batch:,}."
    return ""


def _reversed_lengths(transform: Transform, side: int, room_bytes: int) -> str:
    """A real transform halves its last axis, so the order of its lengths changes its size."""
    other = unchecked(contiguous(transform), shape=transform.shape[::-1])
    if other.buffer_bytes[0 if transform.inplace else side] != room_bytes:
        return ""
    return (
        f"That would be its size for the lengths {format_shape(other.shape)}. If the plan has them "
        "in the wrong order, change the plan and not the buffer: the slowest axis comes first."
    )


def _slip_in_layout(shape: BufferShape, room_bytes: int) -> str:
    one = shape._replace(batch=1)
    if shape.batch > 1 and room_bytes == one.nbytes:
        return f"That would be its size for one transform, without the batch of {shape.batch:,}."
    if room_bytes == shape.batch * shape.distance * shape.element_bytes:
        return (
            f"That would be the batch times the distance, but the last transform reaches "
            f"{one.extent - shape.distance:,} elements further."
        )
    if room_bytes >= shape.elements * shape.element_bytes:
        return "That would hold the elements, but not the gaps that the plan's layout puts between."
    return ""


def _batches(shape: BufferShape) -> Iterator[Choice]:
    yield shape.batch, None
    if shape.batch > 1:
        yield 1, f"for one transform, without the batch of {shape.batch:,}"


def _lines(transform: Transform, shape: BufferShape) -> Iterator[Choice]:
    length, elements = transform.shape[-1], shape.shape[-1]
    yield elements, None
    if transform.kind == "c2c" or not shape.is_complex:
        return
    if transform.inplace:
        slip = (
            f"with lines of {length:,} real values, which in place must be padded to "
            f"2(n/2+1) = {2 * elements:,}"
        )
    else:
        slip = f"with n/2 complex values a line, where a line has n/2+1 = {elements:,}"
    yield length / 2, slip
    if length % 2:
        yield length // 2, slip


def _element_sizes(shape: BufferShape) -> Iterator[Choice]:
    whole = shape.element_bytes
    value = f"a {'complex' if shape.is_complex else 'real'} {shape.precision}"
    yield whole, None
    yield 1, f"in elements, where bytes were meant: {value} takes {whole}"
    for nbytes in (2, 4, 8):  # a real value for a complex one, a lower precision, or both
        if nbytes == whole // 2 or nbytes == whole // 4 == 4:
            yield nbytes, f"with {nbytes} bytes for each element, where {value} takes {whole}"
