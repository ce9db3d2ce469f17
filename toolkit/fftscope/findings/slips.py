"""The slip in a size's arithmetic that would give a buffer just the bytes that it has."""

import math
from collections.abc import Iterator
from itertools import product

from fftscope.core.layout import BufferShape
from fftscope.core.transform import Transform, contiguous

Choice = tuple[float, str | None]  # a factor of the size, and the slip that gives it


def likely_slip(transform: Transform, side: int, room_bytes: int) -> str:
    """A sentence, or nothing. `side` is 0 for the input and 1 for the output."""
    dense = contiguous(transform).buffer_shapes
    # In place the spectrum is the larger.
    shape = dense[transform.kind != "c2r"] if transform.inplace else dense[side]
    rows = math.prod(shape.shape[:-1])
    choices = product(_batches(shape), _lines(transform, shape), _element_sizes(shape))
    fitting = [
        [slip for _, slip in choice if slip]
        for choice in choices
        if rows * math.prod(factor for factor, _ in choice) == room_bytes
    ]
    if fitting and all(fitting):
        fewest = min(map(len, fitting))
        readings = (" and ".join(slips) for slips in fitting if len(slips) == fewest)
        return f"That is its size {', or '.join(readings)}."
    if transform.layout and room_bytes >= shape.nbytes:
        return "That would hold the elements, but not the gaps that the plan's layout puts between."
    one_bytes = shape.nbytes // shape.batch
    if not transform.layout and room_bytes and not room_bytes % one_bytes:
        return f"That holds {room_bytes // one_bytes:,} of the batch of {shape.batch:,}."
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
    for nbytes in (2, 4, 8):
        if nbytes < whole:
            yield nbytes, f"with {nbytes} bytes for each element, where {value} takes {whole}"
