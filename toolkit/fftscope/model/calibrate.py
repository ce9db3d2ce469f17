"""Refit the model's tables to measurements of a card."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median_high

from fftscope.core import status
from fftscope.core.transform import PRECISIONS
from fftscope.model.axes import needs_padding
from fftscope.model.calibration import (
    MAX_WORK_MARGIN,
    Calibration,
    ManyPlansMeasurement,
    Measurement,
)
from fftscope.model.code_evidence import refit_code
from fftscope.model.cost import plan_cost
from fftscope.model.kernel_evidence import refit_kernels
from fftscope.model.layout_evidence import refit_layout_kernels
from fftscope.model.pages import PAGE_BYTES, round_up

_FUSED_LIMITS = (0, *(2**power for power in range(8, 15)))
_FEWEST_PLANS = 20  # to move a figure that stands for all plans
_MARGIN_COVERS = 0.999


def calibrate(
    measurements: Iterable[Measurement],
    card: str,
    compute_capability: str,
    cufft_version: int,
    base: Calibration,
    crowds: Iterable[ManyPlansMeasurement] = (),
) -> Calibration:
    """Fit one under the rules of `base`, keeping its tables where the measurements say nothing."""
    planned = [plan for plan in measurements if plan.status == status.SUCCESS]
    plans = [plan for plan in planned if plan.layout is None]
    fitted = replace(
        base,
        card=card,
        compute_capability=compute_capability,
        cufft_version=cufft_version,
    )
    for precision in PRECISIONS:
        fitted = _refit_longest_fused(plans, precision, fitted)
    fitted = refit_code(crowds, refit_kernels(plans, fitted))
    fitted = refit_layout_kernels([plan for plan in planned if plan.layout], fitted)
    return _widen_margins(plans, _refit_plain_plan(plans, fitted))


def _refit_longest_fused(
    plans: Sequence[Measurement], precision: str, base: Calibration
) -> Calibration:
    """Choose the limit that explains the most work areas; of equals, the nearest to the old one."""
    tables = base.tables(precision)
    telling = [
        plan
        for plan in plans
        if plan.precision == precision
        and any(length <= 2 * _FUSED_LIMITS[-1] and needs_padding(length) for length in plan.shape)
    ]

    def with_limit(limit: int) -> Calibration:
        return base.with_tables(precision, replace(tables, longest_fused=limit))

    def misfit(limit: int) -> tuple[int, int]:
        trial = with_limit(limit)
        misses = sum(
            not math.isclose(
                plan_cost(plan.transform, trial).work_bytes, plan.work_bytes, rel_tol=0.3
            )
            for plan in telling
        )
        return misses, abs(limit - tables.longest_fused)

    return with_limit(min((tables.longest_fused, *_FUSED_LIMITS), key=misfit))


def _refit_plain_plan(plans: Sequence[Measurement], base: Calibration) -> Calibration:
    plain = [plan.plan_bytes for plan in plans if not any(map(needs_padding, plan.shape))]
    if len(plain) < _FEWEST_PLANS:
        return base
    # A plan that seems free put its code in a page that was already open.
    least = 0 if base.generation.keeps_page_open else PAGE_BYTES
    return replace(base, plain_plan_bytes=max(least, round_up(median_high(plain))))


def _widen_margins(plans: Sequence[Measurement], base: Calibration) -> Calibration:
    """Widen the upper bounds to cover what the rules leave unexplained."""
    if len(plans) < _FEWEST_PLANS:
        return base
    bare = replace(base, work_margin=1.0)
    plan_excesses, work_ratios = [], [1.0]
    for plan in plans:
        cost = plan_cost(plan.transform, bare)
        plan_excesses.append(plan.plan_bytes - cost.plan_bytes)
        if cost.work_upper_bytes >= PAGE_BYTES:
            work_ratios.append(plan.work_bytes / cost.work_upper_bytes)
    work_margin = min(math.ceil(100 * _near_top(work_ratios)) / 100, MAX_WORK_MARGIN)
    return replace(
        base,
        plan_margin_bytes=max(base.plan_margin_bytes, round_up(int(_near_top(plan_excesses)))),
        work_margin=max(base.work_margin, work_margin),
    )


def _near_top(values: Sequence[float]) -> float:
    """A high quantile, short of the top so that one disturbed reading does not set it."""
    return sorted(values)[int(_MARGIN_COVERS * (len(values) - 1))]
