"""Makes a plan, and asks a device's planner what one costs."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from fftscope.core.status import MEMORY_STATUSES, succeeded
from fftscope.core.transform import Transform, as_planned
from fftscope.devices.baseline import MemoryBaseline, Stopwatch
from fftscope.devices.budget import spare_bytes
from fftscope.devices.protocol import Device, DeviceCalls
from fftscope.model.footprint import Footprint, FootprintOf
from fftscope.model.model import Model
from fftscope.model.pages import PAGE_BYTES


class NewPlan(NamedTuple):
    status: str
    handle: int
    work_bytes: int


def new_plan(
    device: DeviceCalls, transform: Transform, auto_allocation: bool, own: Callable[[int], object]
) -> NewPlan:
    """Create a handle and plan it. `own` gets the handle at once, and must see it destroyed."""
    answer, handle = device.create()
    if not succeeded(answer):
        return NewPlan(answer, 0, 0)
    own(handle)
    answer, work_bytes = device.set_auto_allocation(handle, auto_allocation), 0
    if succeeded(answer):
        answer, work_bytes = device.make_plan(handle, transform)
    return NewPlan(answer, handle, work_bytes)


@dataclass(frozen=True)
class PlannerAnswer:
    status: str
    work_bytes: int
    plan_bytes: int
    kernel_bytes: int  # loaded once for this process, and kept after the plan is destroyed
    seconds: float | None


def query_planner(device: Device, transform: Transform) -> PlannerAnswer:
    """It allocates neither data nor work area."""
    baseline, stopwatch = MemoryBaseline(device), Stopwatch(device)
    with ExitStack() as held:
        plan = new_plan(device, transform, False, lambda h: held.callback(device.destroy, h))
        seconds, alive = stopwatch.seconds, baseline.used_bytes()
    kept = baseline.used_bytes()
    return PlannerAnswer(plan.status, plan.work_bytes, max(0, alive - kept), max(0, kept), seconds)


def planner_footprint(
    device: Device, model: Model, transform: Transform, budget: int
) -> tuple[Footprint, PlannerAnswer | None]:
    """The planner's own figures, or the model's where the plan could not be made."""
    modelled = model.footprint(transform)
    if modelled.plan_bytes > min(budget, spare_bytes(device.memory())) and device.why_shared():
        return modelled, None  # tables this large would squeeze the card's other users, or spill
    answer = query_planner(device, as_planned(transform))
    if answer.status in MEMORY_STATUSES:
        return modelled, answer
    if not succeeded(answer.status):
        return replace(modelled, status=answer.status), answer
    # Temporary tables come and go inside one call, where no reading can see them.
    temporary = modelled.planning_bytes - modelled.plan_bytes
    measured = replace(
        modelled,
        source=device.info.source,
        status=answer.status,
        work_bytes=answer.work_bytes,
        plan_bytes=answer.plan_bytes,
        planning_bytes=answer.plan_bytes + temporary,
        doubt_bytes=PAGE_BYTES,
    )
    return measured, answer


def planner_prices(device: Device, model: Model, budget: int) -> FootprintOf:
    """The planner is asked once for each transform, with its own layout."""
    return cache(lambda transform: planner_footprint(device, model, transform, budget)[0])
