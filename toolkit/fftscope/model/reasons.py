"""Why a plan costs what it does, in plain sentences."""

from fftscope.core import status
from fftscope.core.primes import LARGEST_KERNEL_PRIME, prime_factors
from fftscope.core.transform import Transform, contiguous
from fftscope.model.access import Access, reach
from fftscope.model.axes import Axis, Method
from fftscope.model.calibration import Calibration
from fftscope.model.decomposition import (
    INDEX_LIMIT,
    LONG_COLUMN_LINES,
    LONG_KERNEL_LINES,
    Decomposition,
    Packing,
    decompose,
    planner_status,
    split_shape,
)
from fftscope.model.work_area import work_bytes

# Trial division of a longer length would be felt in a live plot.
_LONGEST_FACTORED = 2**28


def reasons(transform: Transform, calibration: Calibration) -> list[str]:
    """A few short sentences, from the same decomposition as `plan_cost`'s figures."""
    plan = decompose(transform, calibration)
    work = work_bytes(plan)
    lost_kernel = _kernel_lost_to_layout(plan, calibration)
    sentences = [*_refusal(plan), *lost_kernel, *_packing(plan, is_explained=bool(lost_kernel))]
    sentences += [_padding(axis) for axis in plan.axes if axis.padded_length]
    methods = {axis.method for axis in plan.axes}
    if Method.PADDED in methods:
        sentences.append("The work area holds two padded copies of the data.")
    elif Method.PASSES in methods:
        sentences.append(_passes(plan, calibration, is_explained=bool(lost_kernel)))
    elif plan.packing is Packing.NONE:
        sentences.append(_one_kernel(plan))
    if work_bytes(decompose(transform, calibration, wary=True)) > 1.25 * work:
        sentences.append("No plan quite like this was measured, so it may need a larger work area.")
    return list(dict.fromkeys(sentences))


def _refusal(plan: Decomposition) -> list[str]:
    answer = planner_status(plan)
    if answer == status.SUCCESS:
        return []
    if answer == status.INVALID_PLAN:
        limit = "pad a length of 2^31 or more"
    elif plan.transform.precision == "half":
        limit = "take 2^31 complex points or more in half precision"
    else:
        limit = "pad inside a kernel when there are 2^31 complex points or more"
    gaps = ", counting the gaps" if reach(plan.transform) > plan.transform.points else ""
    return [f"cuFFT refuses this plan with {answer}: it cannot {limit}{gaps}."]


def _kernel_lost_to_layout(plan: Decomposition, calibration: Calibration) -> list[str]:
    if plan.access is Access.DENSE or _has_last_kernel(plan):
        return []
    if not _has_last_kernel(decompose(contiguous(plan.transform), calibration)):
        return []
    length = split_shape(plan.transform)[1]
    where = "for columns" if plan.access is Access.COLUMNS else "with a pitch, stride or gap"
    columns = calibration.tables(plan.transform.precision).kernels("columns")
    if plan.access is Access.COLUMNS and plan.transform.kind == "c2c" and length in columns:
        is_few = plan.last_lines < LONG_COLUMN_LINES
        where = f"for fewer than about {LONG_COLUMN_LINES} columns" if is_few else where
    return [f"Length {length:,} has a kernel for contiguous data, but cuFFT uses none {where}."]


def _has_last_kernel(plan: Decomposition) -> bool:
    return plan.packing is Packing.NONE and plan.last.method is not Method.PASSES


def _one_kernel(plan: Decomposition) -> str:
    if not plan.generation.always_has_work_area:
        return "Every axis fits in one kernel, so no work area is needed."
    if plan.transform.kind == "c2c":
        return "Every axis fits in one kernel, so the work area is only a point for each transform."
    return (
        "Every axis fits in one kernel, but before CUDA 12.9 (cuFFT 11.4) a real transform "
        "always takes a work area the size of its spectrum."
    )


def _packing(plan: Decomposition, is_explained: bool) -> list[str]:
    if plan.packing is Packing.NONE:
        return []
    length = plan.transform.shape[-1]
    subject = f"The odd length {length:,}" if length % 2 else f"Length {length:,}"
    cause = "So it" if is_explained else f"{subject} gets no real kernel, so cuFFT"
    if plan.packing is Packing.PAIRED:
        alone = " A batch of 1 pays for a pair." if plan.transform.batch == 1 else ""
        return [
            f"{cause} packs real transforms in pairs into complex ones, in the work area.{alone}"
        ]
    buffers = "two copies" if plan.second_buffer else "a copy"
    return [
        f"{cause} transforms it as {plan.last.length:,} complex points, through {buffers} of the "
        "data."
    ]


def _padding(axis: Axis) -> str:
    if axis.length > _LONGEST_FACTORED:
        cause = f"has a prime factor above {LARGEST_KERNEL_PRIME}"
    else:
        prime = prime_factors(axis.length)[-1]
        cause = "is prime" if prime == axis.length else f"has the large prime factor {prime:,}"
    return (
        f"{axis.length:,} {cause}, so cuFFT pads it to {axis.padded_length:,} "
        "and keeps tables of that length."
    )


def _passes(plan: Decomposition, calibration: Calibration, is_explained: bool) -> str:
    axis = next(axis for axis in reversed(plan.axes) if axis.method is Method.PASSES)
    tables = calibration.tables(plan.transform.precision)
    is_last = axis is plan.last
    if is_last and is_explained and plan.packing is Packing.NONE:
        return "So it makes several passes through a copy of the data."
    if axis.length in (tables.contiguous if is_last else tables.strided):
        huge = reach(plan.transform) >= INDEX_LIMIT
        needs = "under 2^31 points" if huge else f"{LONG_KERNEL_LINES} lines or more"
        cause = f"The kernel for length {axis.length:,} is used only with {needs}"
    else:
        where = "" if is_last else " on an outer axis"
        cause = f"No single kernel covers length {axis.length:,}{where}"
    return f"{cause}, so cuFFT makes several passes through a copy of the data."
