"""Runs the deciding checks on this machine, in workers, and gathers what they saw."""

from dataclasses import dataclass, field, replace

from fftscope.core.errors import UnavailableError, WorkerLostError
from fftscope.core.provenance import require_device
from fftscope.core.transform import Transform
from fftscope.devices.cuda_stack import require_packages
from fftscope.devices.inventory import (
    ContextAttempt,
    Inventory,
    open_context,
    take_inventory,
    uses_cuda,
)
from fftscope.devices.libraries import Library, find_cufft
from fftscope.jobs.choice import DeviceChoice, describe_device
from fftscope.jobs.job import Job
from fftscope.jobs.worker import Worker
from fftscope.tools.fit.estimator import estimate
from fftscope.tools.fit.fit import answer_fit
from fftscope.tools.fit.question import FitQuestion
from fftscope.tools.fit.result import FitResult
from fftscope.tools.run.cycle import RunRequest
from fftscope.tools.run.result import RunResult
from fftscope.tools.run.run import run_on

TINY = Transform(1024)


@dataclass
class MachineChecks:
    """A step that was not reached stays None."""

    index: int
    caller_uses_cuda: bool = False
    libraries: list[Library] = field(default_factory=list)
    inventory: Inventory | None = None
    context: ContextAttempt | None = None
    tiny: RunResult | None = None
    fit: FitResult | None = None
    transform_run: RunResult | None = None
    obstacle: str | None = None  # why the next step could not be taken


def check_machine(
    choice: DeviceChoice, job: Job, transform: Transform | None, question: FitQuestion | None
) -> MachineChecks:
    """`question` prices `transform`, with the copies of the framework that asked for it."""
    seen = MachineChecks(choice.index, uses_cuda(), find_cufft())
    was_warm = choice.worker.pid is not None
    try:
        _read_driver(seen, job)
        if seen.context and not seen.context.error:
            require_packages()
            _try_transforms(seen, choice, job, transform, question)
    except (UnavailableError, WorkerLostError) as error:
        seen.obstacle = str(error)
    finally:
        if not was_warm:  # its context would be one more holder of a card that may be short
            choice.worker.stop()
    return seen


def _read_driver(seen: MachineChecks, job: Job) -> None:
    """In a new process, since CUDA remembers how its first start went."""
    worker = Worker()
    try:
        job.report("reading the driver and the cards")
        seen.inventory = worker.call(job, _take_inventory)
        if visible := seen.inventory.visible:
            require_device(seen.index, len(visible))
            job.report("starting CUDA")
            seen.context = worker.call(job, _open_context, seen.index)
    finally:
        worker.stop()


def _try_transforms(
    seen: MachineChecks,
    choice: DeviceChoice,
    job: Job,
    transform: Transform | None,
    question: FitQuestion | None,
) -> None:
    whole_card = replace(choice, budget=None)
    choice.run(job.starting(), describe_device)
    seen.tiny = run_on(whole_card, job.part("running a tiny transform"), RunRequest(TINY))
    if transform is None or question is None or not seen.tiny.ok:
        return
    seen.fit = estimate(choice, job.part("your transform"), answer_fit, question)
    # One that is bound to fail would only squeeze the card's other users.
    if seen.fit.fits and seen.fit.needed_bytes < seen.tiny.budget_bytes:
        running = job.part("running your transform")
        seen.transform_run = run_on(whole_card, running, RunRequest(transform))


def _take_inventory(job: Job) -> Inventory:
    return take_inventory()


def _open_context(job: Job, index: int) -> ContextAttempt:
    return open_context(index)
