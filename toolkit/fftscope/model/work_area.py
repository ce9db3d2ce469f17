"""The size of the work area that a decomposition needs."""

import math

from fftscope.core.layout import REAL_BYTES
from fftscope.core.transform import Transform
from fftscope.model.axes import Axis, Method
from fftscope.model.decomposition import Decomposition, Packing
from fftscope.model.generations import Generation
from fftscope.model.pages import round_up

BUFFER_ALIGNMENT = 1024


def work_bytes(plan: Decomposition) -> int:
    """Axes run one after another and share the area, so the neediest one sets its size."""
    transform, last, generation = plan.transform, plan.last, plan.generation
    element = 2 * REAL_BYTES[transform.precision]
    lines = plan.last_lines
    if transform.kind == "c2c":
        data = lines * last.length * element
        least = token_work_bytes(transform, generation)
        return max([least] + [_axis_bytes(axis, data) for axis in plan.axes])

    spectrum = (
        transform.batch * math.prod(transform.shape[:-1]) * (transform.shape[-1] // 2 + 1) * element
    )
    outer_bytes = max([_axis_bytes(axis, spectrum) for axis in plan.outer], default=0)
    if generation.always_has_work_area:
        outer_bytes = max(outer_bytes, spectrum)
    if plan.packing is Packing.NONE:
        return outer_bytes

    packed = lines * last.length * element
    buffer = packed
    if any(axis.method in (Method.PASSES, Method.PADDED) for axis in plan.axes):
        buffer = max(packed, spectrum)
    # Passes reuse the buffer, but padded copies lie beside it. R2C has finished with the buffer
    # by the time it reaches the outer axes; C2R starts with them.
    beside = round_up(packed, BUFFER_ALIGNMENT) if plan.second_buffer else 0
    if last.method is Method.PADDED:
        beside = _axis_bytes(last, packed)
    pads_outer = any(axis.method is Method.PADDED for axis in plan.outer)
    if transform.kind == "c2r" and pads_outer and generation.packs_beside_outer_padding:
        beside = max(beside, outer_bytes)
    return max(buffer + beside, outer_bytes)


def token_work_bytes(transform: Transform, generation: Generation) -> int:
    """What a complex transform asks for when every axis has a kernel."""
    if transform.kind != "c2c" or not generation.always_has_work_area:
        return 0
    return transform.batch * 2 * REAL_BYTES[transform.precision]


def packing_slack(plan: Decomposition) -> int:
    """Packing buffers are sometimes a few points longer on each line, and are aligned in parts."""
    is_copied = plan.transform.kind != "c2c" and plan.generation.always_has_work_area
    if plan.packing is Packing.NONE and not is_copied:
        return 0
    element = 2 * REAL_BYTES[plan.transform.precision]
    return 4 * element * plan.last_lines + 16 * BUFFER_ALIGNMENT


def _axis_bytes(axis: Axis, data_bytes: int) -> int:
    if axis.method is Method.PADDED:
        return 2 * round_up(data_bytes // axis.length * axis.padded_length, BUFFER_ALIGNMENT)
    return data_bytes if axis.method is Method.PASSES else 0
