"""Prices a plan with a layout through its contiguous equivalent.

A stride leaves the tables and any padding as they are. It can cost the last axis its kernel,
and then the plan needs a work area. The lengths here were measured with cuFFT 12.0 on an H100.
"""

import math
from dataclasses import replace

from fftscope.core.layout import REAL_BYTES, Layout
from fftscope.core.primes import has_large_prime, is_power_of_two
from fftscope.core.provenance import MODELLED
from fftscope.core.status import SUCCESS
from fftscope.core.transform import Transform, unchecked
from fftscope.model.calibration import Calibration
from fftscope.model.footprint import Footprint, FootprintOf
from fftscope.model.work_area import token_work_bytes

_LONGEST_POWER_OF_TWO = {"half": 32768, "single": 32768, "double": 8192}
_LONGEST_STRIDED_EVEN_REAL = {"half": 0, "single": 1024, "double": 576}
_LONGEST_STRIDED_ODD_REAL = 1023
_LONGEST_GAPPED_REAL = {"half": 0, "single": 8192, "double": 8192}
_SHORT_REAL_WITHOUT_STRIDES = frozenset({6, 10, 12, 14, 22, 26})


def strided_footprint(
    transform: Transform, price: FootprintOf, calibration: Calibration
) -> Footprint:
    """`price` is asked only about contiguous transforms."""
    layout, dense = transform.layout, price(unchecked(transform, layout=None))
    if layout is None or dense.status != SUCCESS or transform.shape[-1] == 1:
        return dense
    if transform.kind == "c2c":
        copy_bytes = transform.buffer_bytes[0]
        if dense.work_bytes >= copy_bytes or not _is_complex_strided(transform, layout):
            return dense
        # The last axis of a contiguous plan, made an outer one by two columns beside it.
        outer = Transform((transform.shape[-1], 2), 1, "c2c", transform.precision)
        if price(outer).work_bytes > token_work_bytes(outer, calibration.generation):
            return replace(dense, source=MODELLED, work_bytes=copy_bytes)
        return dense

    packing_bytes = _packing_bytes(transform, calibration)
    if dense.work_bytes >= packing_bytes or has_large_prime(transform.shape[-1]):
        return dense
    if _loses_real_kernel(transform, layout):
        return replace(dense, source=MODELLED, work_bytes=packing_bytes)
    is_interleaved = layout.istride > 1 or _has_gaps(transform, layout)
    if is_interleaved and not is_power_of_two(transform.shape[-1]):
        # A few other lengths lose theirs too, by no rule that is known.
        return replace(dense, doubt_bytes=dense.doubt_bytes + packing_bytes - dense.work_bytes)
    return dense


def _is_complex_strided(transform: Transform, layout: Layout) -> bool:
    """Whether the last axis needs the kind of kernel that outer axes have."""
    length = transform.shape[-1]
    if is_power_of_two(length) and length <= _LONGEST_POWER_OF_TWO[transform.precision]:
        return False
    # With several axes, an outer one reads the input and the last works within the output.
    return (layout.istride if transform.rank == 1 else layout.ostride) > 1


def _loses_real_kernel(transform: Transform, layout: Layout) -> bool:
    length, precision = transform.shape[-1], transform.precision
    if layout.istride > 1:
        longest = _LONGEST_STRIDED_ODD_REAL if length % 2 else _LONGEST_STRIDED_EVEN_REAL[precision]
        return length > longest or length in _SHORT_REAL_WITHOUT_STRIDES
    return _has_gaps(transform, layout) and length > _LONGEST_GAPPED_REAL[precision]


def _has_gaps(transform: Transform, layout: Layout) -> bool:
    """Whether other transforms of the batch lie between its input's lines."""
    span = math.prod(layout.inembed) * layout.istride
    return transform.rank > 1 and transform.batch > 1 and layout.idist < span


def _packing_bytes(transform: Transform, calibration: Calibration) -> int:
    """The work area of a real transform that goes through complex kernels."""
    data_bytes = transform.points * REAL_BYTES[transform.precision]
    batch = transform.batch
    if transform.shape[-1] % 2:
        return 2 * data_bytes // batch * (batch + batch % 2)
    longest_fused = calibration.tables(transform.precision).longest_fused
    is_awkward = batch > longest_fused and has_large_prime(batch)
    return data_bytes * (2 if is_awkward and calibration.generation.doubles_awkward_real else 1)
