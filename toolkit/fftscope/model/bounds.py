"""Bounds on a plan's overhead that never fall as a transform grows, for pruning a search.

The overhead itself is a sawtooth, so a search can bisect only on these.
"""

import math
from functools import lru_cache, partial
from itertools import count

from fftscope.core.layout import REAL_BYTES
from fftscope.core.primes import LARGEST_KERNEL_PRIME
from fftscope.core.transform import Transform
from fftscope.model.access import reach
from fftscope.model.axes import Axis, Method, table_allocations
from fftscope.model.calibration import AxisRole, Calibration, KernelLengths
from fftscope.model.decomposition import (
    INDEX_LIMIT,
    LONG_KERNEL,
    Decomposition,
    Packing,
    plan_padding,
)
from fftscope.model.pages import SHARED_UP_TO, round_up
from fftscope.model.plan_tables import planned_axes
from fftscope.model.work_area import packing_slack, work_bytes


def least_overhead_bytes(transform: Transform, calibration: Calibration) -> int:
    """A lower bound on work area + plan, for this size and every larger one.

    An axis longer than every kernel needs a copy of the data, as real data does in older versions.
    Nothing more is certain: a larger size may need no padding, and a plan's code may fit in a page
    that is already open.
    """
    tables = calibration.tables(transform.precision)
    fused = tables.longest_fused
    strided = max(_longest(tables.strided), fused, 1)
    contiguous = max(_longest(tables.contiguous), fused, 1)
    if transform.layout:
        contiguous = max(contiguous, _longest(tables.kernels("columns")))
    *outer, last = transform.shape
    is_copied = last > (contiguous if transform.kind == "c2c" else max(_longest(tables.real), 1))
    for index, length in enumerate(outer):
        is_strided = math.prod(transform.shape[index + 1 :]) > 1
        is_copied |= length > (strided if is_strided else max(strided, contiguous))
    is_copied |= transform.kind != "c2c" and calibration.generation.always_has_work_area
    reals_per_point = 2 if transform.kind == "c2c" else 1
    return transform.points * reals_per_point * REAL_BYTES[transform.precision] if is_copied else 0


def most_overhead_bytes(transform: Transform, calibration: Calibration) -> int:
    """An upper bound on the modelled work area + planning, for this size and every smaller one."""
    tables = calibration.tables(transform.precision)

    def always_fits(length: int, kernels: KernelLengths) -> bool:
        gap = min(_first_gap(kernels, transform.precision), LONG_KERNEL)
        return length == 1 or (reach(transform) < INDEX_LIMIT and length < gap)

    def last_kernels(*roles: AxisRole) -> list[KernelLengths]:
        """The first role is that of dense data, and a layout may call for any of the others."""
        return [tables.kernels(role) for role in (roles if transform.layout else roles[:1])]

    def worst_axis(length: int, *kernels: KernelLengths) -> Axis:
        if length > LARGEST_KERNEL_PRIME and transform.precision != "half":
            return plan_padding(length, transform, calibration)
        fits = all(always_fits(length, table) for table in kernels)
        return Axis(length, Method.KERNEL if fits else Method.PASSES)

    *outer_lengths, length = transform.shape
    complex_kernels = last_kernels("contiguous", "gapped", "columns")
    real_kernels = last_kernels("real", "real_gapped", "real_columns")
    # An outer axis becomes the contiguous one when those after it shrink to 1.
    outer = tuple(worst_axis(n, tables.strided, *complex_kernels) for n in outer_lengths)
    last = worst_axis(length, *complex_kernels)
    with_last = partial(Decomposition, transform, calibration.generation, outer)
    if transform.kind == "c2c":
        plans = [with_last(last, Packing.NONE)]
    else:
        plans = [with_last(Axis(length, Method.KERNEL), Packing.NONE)]
        if not all(always_fits(length, kernels) for kernels in real_kernels):
            halved = worst_axis(max(length // 2, 1), tables.contiguous)
            plans.append(with_last(halved, Packing.HALVED, second_buffer=True))
            if transform.precision != "half":
                plans.append(with_last(last, Packing.PAIRED, second_buffer=True))
    overheads = [
        work_bytes(_unfused(plan)) + packing_slack(plan) + _most_table_bytes(plan) for plan in plans
    ]
    return calibration.plain_plan_bytes + max(overheads)


def _unfused(plan: Decomposition) -> Decomposition:
    """A fused axis needs no work area, but a shorter one may need passes."""
    *outer, last = (
        Axis(axis.length, Method.PASSES) if axis.method is Method.FUSED else axis
        for axis in plan.axes
    )
    return plan._replace(outer=tuple(outer), last=last)


def _most_table_bytes(plan: Decomposition) -> int:
    """Every axis's tables, and the transient ones of the neediest, all at once."""
    kept: list[int] = []
    transient: list[int] = []
    for axis in planned_axes(plan):
        if axis.padded_length:
            sizes = table_allocations(axis, plan.transform.precision, scratch=True)
            kept += sizes[:2]
            transient = max(transient, [-size for size in sizes if size < 0], key=sum)
    # Shared pages are more than half full, all but one: count a small table double, up to a page.
    sizes_held = [*kept, *transient]
    return round_up(sum(2 * n if n <= SHARED_UP_TO else round_up(n) for n in sizes_held))


@lru_cache(maxsize=64)
def _longest(kernels: KernelLengths) -> int:
    return max(kernels.measured | kernels.presumed, default=0)


@lru_cache(maxsize=64)
def _first_gap(kernels: KernelLengths, precision: str) -> int:
    """The shortest valid length without a kernel."""
    lengths = (2**power for power in count(1)) if precision == "half" else count(2)
    return next(length for length in lengths if length not in kernels)
