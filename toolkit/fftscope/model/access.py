"""How a layout makes the last axis reach its data, which decides the kernels that can serve it."""

from enum import Enum

from fftscope.core.layout import BufferShape
from fftscope.core.transform import Transform, unchecked
from fftscope.model.calibration import AxisRole


class Access(Enum):
    DENSE = "dense"
    GAPPED = "gapped"  # one transform after another, with a pitch, a stride or a distance
    COLUMNS = "columns"  # the batch is the fastest axis


_ROLES: dict[tuple[bool, Access], AxisRole] = {
    (False, Access.DENSE): "contiguous",
    (False, Access.GAPPED): "gapped",
    (False, Access.COLUMNS): "columns",
    (True, Access.DENSE): "real",
    (True, Access.GAPPED): "real_gapped",
    (True, Access.COLUMNS): "real_columns",
}


def last_axis_role(transform: Transform, access: Access) -> AxisRole:
    return _ROLES[transform.kind != "c2c", access]


def last_axis_access(transform: Transform) -> Access:
    if transform.layout is None:
        return Access.DENSE
    sides: tuple[BufferShape, ...] = transform.buffer_shapes
    if transform.kind == "c2c" and sum(length > 1 for length in transform.shape) > 1:
        sides = sides[1:]  # an outer axis reads the input, and the last works within the output
    # Wider than `is_interleaved`: it takes in windows that slide along a column.
    if any(side.batch > 1 and side.distance < side.stride for side in sides):
        return Access.COLUMNS
    if all(side.is_dense for side in sides) or _is_only_padded_for_its_spectrum(transform):
        return Access.DENSE
    return Access.GAPPED


def _is_only_padded_for_its_spectrum(transform: Transform) -> bool:
    in_place = unchecked(transform, inplace=True).dense_shapes
    used = slice(0 if transform.batch > 1 else 1, None)  # a lone transform has no distance
    sides = zip(transform.buffer_shapes, in_place, strict=True)
    return all(side.steps[used] == padded.steps[used] for side, padded in sides)


def reach(transform: Transform) -> int:
    """The most elements that an index must count, gaps included."""
    if transform.layout is None:
        return transform.points
    return max(transform.points, *(side.extent for side in transform.buffer_shapes))
