"""Says in plain words why a step failed, and what to do."""

from dataclasses import replace

from fftscope.core import status
from fftscope.core.amounts import format_bytes, format_shape
from fftscope.core.events import MODELLED, Event
from fftscope.core.primes import largest_prime_factor, smooth_at_least
from fftscope.core.transform import Transform
from fftscope.cycle.result import Failure
from fftscope.devices.budget import Budget
from fftscope.model.footprint import Footprint, modelled_footprint
from fftscope.model.pages import RESERVE_BYTES, round_up, usable_bytes

_LOWER_PRECISION = {"double": "single", "single": "half"}
_REFUSALS = {
    status.INVALID_SIZE: "cuFFT does not support this size with this batch",
    status.NOT_SUPPORTED: "this card or this cuFFT does not support the transform",
    status.INVALID_PLAN: "cuFFT has no plan for this size",
}
_RETRY = "The worker has been replaced, so run it again."


def diagnose(
    step: Event,
    transform: Transform,
    footprint: Footprint,
    budget: Budget,
    context_status: str,
) -> Failure:
    """Explain the failed `step`. `context_status` is what synchronising gave afterwards."""
    advice: tuple[str, ...]
    if not status.succeeded(context_status):
        message = (
            f"The {step.name} step returned {step.status}, because a kernel faulted "
            f"({context_status}). After that, every CUDA call in the same process fails."
        )
        advice = (_RETRY, "If it recurs, look in dmesg for Xid errors from the card.")
        return Failure(step.name, step.status, "poisoned_context", message, advice)
    if step.status is None or step.status in status.MEMORY_STATUSES:
        free = max(0, budget.nbytes - step.used_bytes)
        shortage = _memory_failure(step, transform, footprint, free)
        assert shortage.wanted_bytes is not None
        # INTERNAL_ERROR has other causes, so it counts as memory only when the sums say so.
        if step.status != status.INTERNAL_ERROR or shortage.wanted_bytes > usable_bytes(free):
            return replace(shortage, advice=_memory_advice(transform, footprint))
    if step.name == "plan" and step.status in _REFUSALS:
        message = f"Planning returned {step.status}: {_REFUSALS[step.status]}. It is not memory."
        advice = ("Split the batch, or use sizes whose prime factors are 2, 3, 5 and 7.",)
        return Failure(step.name, step.status, "unsupported", message, advice)
    message = f"The {step.name} step returned {step.status}, and free memory does not explain it."
    advice = (
        "Try a tiny transform. If that fails too, the driver, the card and cuFFT do not match: "
        "fftscope devices shows their versions.",
    )
    return Failure(step.name, step.status, "unexplained", message, advice)


def lost_worker(step: str, reason: str) -> Failure:
    message = f"The run ended in the {step} step. {reason} Its device memory has been released."
    advice = (_RETRY, "If the step is merely slow, raise the timeout.")
    return Failure(step, None, "worker_lost", message, advice)


def wrong_output(message: str) -> Failure:
    advice = (
        "Run it again. If it stays wrong, try another cuFFT version; if it comes and goes, "
        "suspect the card.",
    )
    return Failure("check", None, "wrong_output", message, advice)


def _memory_failure(step: Event, transform: Transform, footprint: Footprint, free: int) -> Failure:
    source = None if step.name == "allocate" else footprint.source
    if step.nbytes is not None:
        wanted = step.nbytes
        what = "the work area" if step.role == "work" else f"the {step.role} buffer"
    elif step.plan and step.plan.auto_allocation and footprint.work_bytes:
        wanted = footprint.plan_bytes + round_up(footprint.work_bytes)
        what = (
            f"a work area of {format_bytes(footprint.work_bytes)} and "
            f"{format_bytes(footprint.plan_bytes)} of plan tables"
        )
    else:
        wanted, what = footprint.plan_bytes, "the plan's tables"
    if step.plan and wanted <= usable_bytes(free) < footprint.planning_bytes:
        wanted, what, source = footprint.planning_bytes, "the tables that planning builds", MODELLED

    label = " (modelled)" if source == MODELLED else ""
    sentences = [
        f"Out of memory: the {step.name} step wants {format_bytes(wanted)}{label} for {what}, "
        f"and {format_bytes(free)} is free."
    ]
    if usable_bytes(free) < round_up(wanted) and wanted <= free:
        sentences.append(
            f"CUDA hands out whole 2 MiB pages, and keeps about {format_bytes(RESERVE_BYTES)} back."
        )
    if step.status is None:
        sentences.append("The budget refused it by accounting, so CUDA gave no status.")
    elif step.status == status.INTERNAL_ERROR:
        sentences.append(f"cuFFT calls this {step.status}, but the cause is memory.")
    else:
        sentences.append(f"The status is {step.status}.")
    return Failure(step.name, step.status, "memory", " ".join(sentences), (), wanted, source, free)


def _memory_advice(transform: Transform, footprint: Footprint) -> tuple[str, ...]:
    advice = [f"Have {format_bytes(footprint.needed_bytes)} free: the whole run needs that much."]
    if transform.batch > 1:
        advice.append("Split the batch, and run the parts through one smaller plan.")
    if not transform.inplace:
        advice.append("Transform in place, which drops the output buffer.")
    smooth = tuple(map(smooth_at_least, transform.shape))
    if smooth != transform.shape:
        padded = modelled_footprint(replace(transform, shape=smooth)).peak_bytes
        if padded < footprint.peak_bytes:
            prime = max(map(largest_prime_factor, transform.shape))
            advice.append(
                f"Avoid the prime factor {prime}: padding to {format_shape(smooth)} takes "
                f"{format_bytes(padded)} (modelled). It changes the result, and is wrong for "
                "circular correlation."
            )
    lower = _LOWER_PRECISION.get(transform.precision)
    if lower == "single" or (lower and all(n & (n - 1) == 0 for n in transform.shape)):
        advice.append(f"Use {lower} precision, if it is accurate enough: it halves the data.")
    return tuple(advice)
