"""Which lengths keep their kernel under a layout, inferred from measured work areas."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from fftscope.core.transform import PRECISIONS, contiguous
from fftscope.model.access import last_axis_access, last_axis_role
from fftscope.model.calibration import LAYOUT_ROLES, Calibration, KernelLengths, Measurement
from fftscope.model.decomposition import decompose, split_shape
from fftscope.model.kernel_evidence import Kernel
from fftscope.model.work_area import work_bytes

# Of the data: the least by which the two answers must differ, and twice the most to miss one by.
_TELLING_SHARE = 0.4


def refit_layout_kernels(plans: Sequence[Measurement], base: Calibration) -> Calibration:
    """A length that was measured follows its plans, and is doubted where they disagree."""
    votes: dict[Kernel, list[bool]] = defaultdict(list)
    for plan in plans:
        transform = plan.transform
        role = last_axis_role(transform, last_axis_access(transform))
        kernel = Kernel(plan.precision, role, split_shape(transform)[1])
        if role in LAYOUT_ROLES and (found := _has_kernel(plan, kernel, base)) is not None:
            votes[kernel].append(found)
    fitted = base
    for precision, role in product(PRECISIONS, LAYOUT_ROLES):
        seen = {k.length: each for k, each in votes.items() if k[:2] == (precision, role)}
        known = base.tables(precision).kernels(role)
        sure = {length for length, each in seen.items() if all(each)}
        likely = {length for length, each in seen.items() if 2 * sum(each) >= len(each)}
        measured = known.measured - seen.keys() | sure
        presumed = (known.presumed - seen.keys() | likely) - sure
        kernels = KernelLengths(frozenset(measured), frozenset(presumed))
        fitted = fitted.with_kernels(precision, role, kernels)
    return fitted


def _has_kernel(plan: Measurement, kernel: Kernel, base: Calibration) -> bool | None:
    """Which of the two the work area shows, or None if it shows neither or could not differ."""

    def predicted(lengths: frozenset[int]) -> int:
        assumed = base.with_kernels(plan.precision, kernel.role, KernelLengths(lengths))
        return work_bytes(decompose(plan.transform, assumed))

    with_kernel, without = predicted(frozenset({kernel.length})), predicted(frozenset())
    margin = _TELLING_SHARE * contiguous(plan.transform).buffer_bytes[0]
    if without - with_kernel < margin:
        return None
    for expected, answer in ((with_kernel, True), (without, False)):
        if abs(plan.work_bytes - expected) <= margin / 2:
            return answer
    return None
