"""What one plan costs, predicted without a GPU."""

import math
from typing import NamedTuple

from fftscope.core.transform import Transform
from fftscope.model.calibration import Calibration
from fftscope.model.decomposition import decompose, planner_status
from fftscope.model.kernel_code_size import code_bytes
from fftscope.model.plan_tables import allocations, held_bytes
from fftscope.model.work_area import packing_slack, work_bytes


class PlanCost(NamedTuple):
    status: str  # what the planner answers, given enough memory
    work_bytes: int
    allocations: tuple[int, ...]  # the planner's own, in order; a negative one frees that size
    code_bytes: int  # the plan's kernels, which share pages with those of other plans
    plan_bytes: int  # the fall in free memory across planning, work area aside
    planning_bytes: int  # the most that planning holds at any moment, work area aside
    work_upper_bytes: int
    plan_upper_bytes: int


def plan_cost(transform: Transform, calibration: Calibration) -> PlanCost:
    """Predict the plan for a valid `transform`. A refused one is priced too."""
    plan = decompose(transform, calibration)
    work = work_bytes(plan)
    sizes = allocations(plan, calibration)
    kept_bytes, most_bytes = held_bytes(sizes, calibration.generation.keeps_page_open)
    plan_bytes = calibration.plain_plan_bytes + kept_bytes

    wary = decompose(transform, calibration, wary=True)
    work_upper = (work if wary == plan else max(work, work_bytes(wary))) + packing_slack(wary)
    return PlanCost(
        status=planner_status(plan),
        work_bytes=work,
        allocations=sizes,
        code_bytes=code_bytes(plan, calibration.code),
        plan_bytes=plan_bytes,
        planning_bytes=calibration.plain_plan_bytes + most_bytes,
        work_upper_bytes=math.ceil(work_upper * calibration.work_margin),
        plan_upper_bytes=plan_bytes + calibration.plan_margin_bytes,
    )
