"""Says in plain words why a step failed, and what to do."""

from collections.abc import Iterator
from dataclasses import replace

from fftscope.core import status
from fftscope.core.amounts import format_bytes
from fftscope.core.events import Allocate, Event, MakePlan, SetWorkArea
from fftscope.core.provenance import MODELLED, Source
from fftscope.core.transform import Transform
from fftscope.devices.recorder import Recorder
from fftscope.findings.catalogue import cause_of
from fftscope.findings.shortage import was_it_memory
from fftscope.model import remedies
from fftscope.model.footprint import Footprint
from fftscope.model.model import Model
from fftscope.model.pages import RESERVE_BYTES, round_up, usable_bytes
from fftscope.tools.run.result import Failure

_MOST_REMEDIES = 3


def failure_of(cause: str, step: str, answer: str | None, message: str, *advice: str) -> Failure:
    return Failure(step, answer, cause, message, (*advice, cause_of("run", cause).fix_for("run")))


def diagnose(
    event: Event, recorder: Recorder, transform: Transform, footprint: Footprint
) -> Failure:
    name, answer = event.name, event.status
    if not status.succeeded(fault := recorder.device.synchronize()):
        message = (
            f"The {name} step returned {answer}, because {status.reason_for_fault(fault)} "
            f"({fault}). After that, every CUDA call in the same process fails."
        )
        cause = "watchdog" if fault == status.LAUNCH_TIMEOUT else "poisoned_context"
        return failure_of(cause, name, answer, message)
    free, budget = recorder.available_bytes(event), recorder.budget.nbytes
    wanted, what, source = _wanted(event, footprint, free)
    if was_it_memory(answer, wanted, free):
        message = " ".join(_describe_shortage(event, wanted, what, source, free, budget))
        advice = _need(footprint), *_remedies(transform, recorder.model, budget)
        failure = failure_of("memory", name, answer, message, *advice)
        return replace(failure, wanted_bytes=wanted, wanted_source=source, free_bytes=free)
    if isinstance(event, MakePlan) and answer in status.REFUSALS:
        message = f"Planning returned {answer}: {status.REFUSALS[answer]}. It is not memory."
        changes = _remedies(transform, recorder.model, budget)
        return failure_of("unsupported", name, answer, message, *changes)
    message = f"The {name} step returned {answer}, and free memory does not explain it."
    return failure_of("unexplained", name, answer, message)


def _wanted(event: Event, footprint: Footprint, free: int) -> tuple[int, str, Source | None]:
    """How much the step asked for, for what, and where that figure is from."""
    if isinstance(event, Allocate):
        return event.nbytes or 0, f"the {event.role} buffer", None
    if isinstance(event, SetWorkArea):
        return event.nbytes or 0, "the work area", footprint.source
    automatic = isinstance(event, MakePlan) and event.auto_allocation
    wanted = footprint.wanted_to_plan(automatic, free)
    if wanted == footprint.planning_bytes > footprint.plan_bytes:
        return wanted, "the tables that planning builds", MODELLED
    if automatic and footprint.work_bytes:
        work, tables = format_bytes(footprint.work_bytes), format_bytes(footprint.plan_bytes)
        return wanted, f"a work area of {work} and {tables} of plan tables", footprint.source
    return wanted, "the plan's tables", footprint.source


def _describe_shortage(
    event: Event, wanted: int, what: str, source: Source | None, free: int, budget: int
) -> Iterator[str]:
    label = " (modelled)" if source == MODELLED else ""
    yield (
        f"Out of memory: the {event.name} step wants {format_bytes(wanted)}{label} for {what}, "
        f"and {format_bytes(free)} is free."
    )
    if usable_bytes(free) < round_up(wanted) and wanted <= free:
        yield (
            "Not all that is free can be allocated. On an H100, memory comes in whole 2 MiB pages "
            f"and the last {format_bytes(RESERVE_BYTES)} cannot be counted on, so fftscope assumes "
            "that of any card."
        )
    if event.status is None:
        yield "The budget refused it by accounting, so CUDA gave no status."
    elif event.status == status.INTERNAL_ERROR:
        yield f"cuFFT calls this {event.status}, but the cause is memory."
    else:
        yield f"The status is {event.status}."
    if (taken := budget - event.used_bytes - free) > 2 * RESERVE_BYTES:
        yield f"Another process took {format_bytes(taken)} of the budget during the run."


def _need(footprint: Footprint) -> str:
    if not status.succeeded(footprint.status):
        return f"More memory would not help: cuFFT refuses this plan with {footprint.status}."
    is_modelled = footprint.source == MODELLED or footprint.planning_sets_need
    label = " (modelled)" if is_modelled else ""
    amount = format_bytes(footprint.needed_bytes, up=True)
    return f"Have {amount}{label} free: the whole run needs that much."


def _remedies(transform: Transform, model: Model, budget: int) -> Iterator[str]:
    """The first of `fit`'s that are enough, or else the one that saves most."""
    offers = remedies.for_transform(transform, model.footprint, model, budget)
    priced = [remedy for remedy in remedies.rank_remedies(offers) if remedy.peak_bytes]
    enough = [remedy for remedy in priced if remedy.fits][:_MOST_REMEDIES]
    for remedy in enough or sorted(priced, key=lambda each: each.peak_bytes or 0)[:1]:
        verdict = "" if remedy.fits else ", which is still too much"
        peak = f"Its peak is {format_bytes(remedy.peak_bytes or 0)} (modelled){verdict}."
        yield " ".join(filter(None, (remedy.advice, peak, remedy.caveat)))
