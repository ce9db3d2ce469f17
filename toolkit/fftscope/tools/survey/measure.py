"""Inside the worker: one trial on one device."""

from contextlib import ExitStack
from typing import NamedTuple

from fftscope.core.amounts import format_bytes
from fftscope.core.status import MEMORY_STATUSES, succeeded
from fftscope.core.transform import Transform
from fftscope.devices.baseline import MemoryBaseline
from fftscope.devices.planning import new_plan, query_planner
from fftscope.devices.protocol import Device
from fftscope.findings.shortage import was_it_memory
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.model.calibration import ManyPlansMeasurement, Measurement
from fftscope.model.cost import plan_cost
from fftscope.model.pages import PAGE_BYTES, usable_bytes
from fftscope.model.profile import SkippedPlan, SkipReason, TrialKind, TrialOutcome

_ATTEMPTS = 4
_LARGEST_CROWD = 600
# Tables and code open pages at different times, which only a longer run evens out.
_LEAST_COUNTED_WITH_TABLES = 100
_DISTURBED = "The memory readings did not repeat: another process may be using the card."


class SurveyTrial(NamedTuple):
    trial: TrialKind
    transform: Transform

    def passed_over(self, cause: SkipReason, message: str) -> SkippedPlan:
        return SkippedPlan.of(self.transform, trial=self.trial, cause=cause, message=message)


def measure(choice: DeviceChoice, job: Job, task: SurveyTrial, budget: int | None) -> TrialOutcome:
    device, cost = choice.open(), plan_cost(task.transform, choice.model.calibration)
    job.is_followed = True
    free = usable_bytes(device.memory().free_bytes)
    # Whoever shares the card may be about to allocate too.
    room = min(budget or free, free // 2 if device.why_shared() else free)
    needed = cost.planning_bytes
    if needed > room:
        message = f"Its tables need {format_bytes(needed)}, and {format_bytes(room)} may be used."
        return task.passed_over("memory", message)
    if task.trial == "plan":
        return _measure_plan(device, task)
    return measure_crowd(device, task, room - needed, has_tables=bool(cost.allocations))


def _measure_plan(device: Device, task: SurveyTrial) -> TrialOutcome:
    """Believe a reading that repeats and leaves nothing behind: a neighbour's may show in it."""
    previous = None
    for _ in range(_ATTEMPTS):
        baseline = MemoryBaseline(device)
        probe = query_planner(device, task.transform)
        if probe.status in MEMORY_STATUSES:
            return _failed(task, probe.status)
        found = Measurement.of(
            task.transform,
            status=probe.status,
            work_bytes=probe.work_bytes,
            plan_bytes=probe.plan_bytes,
        )
        if found == previous and baseline.used_bytes() == 0:
            return found
        previous = found
    return task.passed_over("disturbed", _DISTURBED)


def measure_crowd(device: Device, task: SurveyTrial, room: int, has_tables: bool) -> TrialOutcome:
    """Count the plans from one page's opening to another's, which is exact to one plan."""
    least = _LEAST_COUNTED_WITH_TABLES if has_tables else 1
    query_planner(device, task.transform)  # loads the kernels that stay
    baseline = MemoryBaseline(device)
    openings: list[tuple[int, int]] = []  # plans alive, bytes used
    used = 0
    with ExitStack() as alive:
        for count in range(1, _LARGEST_CROWD + 1):
            plan = new_plan(
                device, task.transform, False, lambda h: alive.callback(device.destroy, h)
            )
            if not succeeded(plan.status):
                return _failed(task, plan.status)
            before, used = used, baseline.used_bytes()
            if used < before:
                return task.passed_over("disturbed", _DISTURBED)
            # The first page may be shared with what was there, so counting starts after it.
            if used > before and count > 1:
                openings.append((count, used))
                if count - openings[0][0] >= least:
                    break
            if used > room:
                return task.passed_over("memory", f"{count} of them filled the memory allowed.")
    if not baseline.by_process and abs(baseline.used_bytes()) > PAGE_BYTES:
        return task.passed_over("disturbed", _DISTURBED)
    if len(openings) < 2:
        return ManyPlansMeasurement.of(task.transform, plans=_LARGEST_CROWD, held_bytes=used)
    (first, start), (last, end) = openings[0], openings[-1]
    return ManyPlansMeasurement.of(task.transform, plans=last - first, held_bytes=end - start)


def _failed(task: SurveyTrial, answer: str) -> SkippedPlan:
    cause: SkipReason = "refused" if was_it_memory(answer) is False else "memory"
    return task.passed_over(cause, f"cuFFT answered {answer}.")
