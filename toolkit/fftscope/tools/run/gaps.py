"""Proves that a transform left alone whatever lies between its elements.

The buffers are poisoned before the fill. After the check, the transform's own elements are
poisoned again, so that any value still to be seen was written in a gap.
"""

from typing import NamedTuple

from fftscope.core.layout import REAL_BYTES, BufferShape
from fftscope.core.status import CUDA_SUCCESS, succeeded
from fftscope.core.transform import Transform
from fftscope.devices.protocol import ElementwiseOps


class WrittenGaps(NamedTuple):
    status: str
    values: dict[str, int]  # real values, by the role of each buffer that has any


def buffer_roles(transform: Transform) -> tuple[str, ...]:
    return ("data",) if transform.inplace else ("input", "output")


def may_have_gaps(transform: Transform) -> bool:
    """Elements that overlap can still leave gaps. In place, a full side covers the other's."""
    is_full = [
        side.elements == side.extent and not side.overlaps for side in transform.buffer_shapes
    ]
    if not transform.inplace:
        return not all(is_full)
    sides = zip(transform.buffer_shapes, is_full, strict=True)
    return not any(full and side.nbytes == transform.data_bytes for side, full in sides)


def find_written_gaps(
    kernels: ElementwiseOps, transform: Transform, source: int, target: int
) -> WrittenGaps:
    """This destroys the input and the output."""
    for pointer, side in zip((source, target), transform.buffer_shapes, strict=True):
        if not succeeded(answer := kernels.poison_elements(pointer, side)):
            return WrittenGaps(answer, {})
    written = {}
    buffers = zip(buffer_roles(transform), (source, target), transform.buffer_bytes, strict=False)
    for role, pointer, nbytes in buffers:
        reals = nbytes // REAL_BYTES[transform.precision]
        whole = BufferShape.dense((reals,), 1, False, transform.precision)
        answer, count = kernels.count_written(pointer, whole)
        if not succeeded(answer):
            return WrittenGaps(answer, {})
        if count:
            written[role] = count
    return WrittenGaps(CUDA_SUCCESS, written)
