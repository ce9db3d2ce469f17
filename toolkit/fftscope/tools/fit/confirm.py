"""Confirms a prediction by running it."""

from dataclasses import replace

from fftscope.core.amounts import GIB, MIB
from fftscope.core.provenance import DeviceInfo
from fftscope.core.transform import Transform
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.model.remedy import Remedy
from fftscope.tools.run.cycle import RunRequest
from fftscope.tools.run.result import RunResult
from fftscope.tools.run.run import run_on

_ONE_PLANS_KERNELS = 32 * MIB  # what one plan may load
_KERNEL_ROOM = GIB  # more than the kernels that any search loads


def make_room(choice: DeviceChoice, budget: int, device: DeviceInfo) -> None:
    """Kernels loaded on the way would come out of a budget near all that is free."""
    if budget > (device.free_bytes or 0) - _KERNEL_ROOM:
        choice.worker.stop()


def confirm_run(choice: DeviceChoice, job: Job, transform: Transform, budget: int) -> RunResult:
    part = job.part(f"running {transform}")
    return run_on(replace(choice, budget=budget), part, RunRequest(transform))


def had_too_little(result: RunResult, budget: int) -> bool:
    """Whether the card could not give the run its budget, so that a shortage proves nothing."""
    return result.budget_bytes < min(budget, result.needed_bytes) - _ONE_PLANS_KERNELS


def confirm_remedy(choice: DeviceChoice, job: Job, remedy: Remedy, budget: int) -> Remedy:
    """Run each of the remedy's parts in what its other buffers leave of the budget."""
    if not (remedy.fits and remedy.parts):
        return remedy
    room = budget - remedy.resident_bytes
    for part in remedy.parts:
        result = confirm_run(choice, job, part, room)
        if result.spilled_bytes:
            return replace(remedy, confirmation="Not confirmed: it spilled to host memory.")
        if result.failure is None:
            continue
        if result.failure.cause == "memory" and had_too_little(result, room):
            return replace(remedy, confirmation="Not run: this card has too little free.")
        return replace(remedy, confirmed=False, confirmation=result.failure.message)
    ran = "It ran" if len(remedy.parts) == 1 and not remedy.chunk else "One part of each kind ran"
    return replace(
        remedy, confirmed=True, confirmation=f"{ran} within the budget, and was checked."
    )
