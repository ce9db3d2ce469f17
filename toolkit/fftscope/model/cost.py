"""What one plan costs, predicted without a GPU."""

from typing import NamedTuple

from fftscope.core import status
from fftscope.core.amounts import KIB
from fftscope.core.primes import has_large_prime, smooth_at_least
from fftscope.core.transform import REAL_BYTES, PlanSpec
from fftscope.model.pages import PAGE_BYTES, round_up


class PlanCost(NamedTuple):
    status: str  # what the planner answers, given enough memory
    work_bytes: int
    allocations: tuple[int, ...]  # the planner's own, in order; a negative one frees that size
    code_bytes: int  # the plan's kernels, which share pages with those of other plans
    plan_bytes: int  # the fall in free memory across planning, work area aside
    planning_bytes: int  # the most that planning holds at any moment, work area aside
    work_upper_bytes: int
    plan_upper_bytes: int


def plan_cost(spec: PlanSpec) -> PlanCost:
    """Predict the plan for a valid `spec`."""
    element = 2 * REAL_BYTES[spec.precision]
    work = spec.points * element // (1 if spec.kind == "c2c" else 2) * (max(spec.shape) > 4096)
    tables: list[int] = []
    for length in filter(has_large_prime, spec.shape):
        padded = smooth_at_least(2 * length - 1)
        tables += [padded * element] * 2
        work = max(work, 2 * padded * element * spec.points // length)
    plan = PAGE_BYTES + round_up(sum(tables))
    return PlanCost(status.SUCCESS, work, tuple(tables), 40 * KIB, plan, plan, 2 * work, 2 * plan)
