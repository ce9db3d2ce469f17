"""Why a plan failed, as far as its arguments and the driver show it."""

from typing import NamedTuple

from fftscope.core import status
from fftscope.core.amounts import format_bytes, format_shape
from fftscope.core.plan_call import INT_MAX, fit_command, layout_arguments
from fftscope.core.primes import is_power_of_two
from fftscope.core.transform import Transform, unchecked
from fftscope.findings.shortage import was_it_memory


class FailedPlan(NamedTuple):
    answer: str | None  # None for a refusal by fftscope's own accounting
    transform: Transform | None
    wanted_bytes: int | None = None  # modelled
    free_bytes: int | None = None
    refused_bytes: int | None = None  # measured
    driver_problem: str | None = None
    uncreated_handle: int | None = None

    @property
    def was_memory(self) -> bool:
        modelled = was_it_memory(self.answer, self.wanted_bytes, self.free_bytes)
        return bool(self.refused_bytes or modelled)


class Reason(NamedTuple):
    text: str
    cause: str | None = None  # its entry in the catalogue


_DRIVER_PROBLEMS = {
    status.CUDA_NO_DEVICE: Reason(
        "The process sees no GPU: there is no NVIDIA driver, or no card is visible to it.",
        "no_device",
    ),
    status.CUDA_STUB_LIBRARY: Reason(
        "The process sees no GPU: it has loaded the toolkit's stub in place of the driver.",
        "no_device",
    ),
    status.CUDA_NOT_INITIALISED: Reason(
        "CUDA cannot start in this process, as happens in a child that was forked after CUDA had.",
        "fork",
    ),
    status.CUDA_DRIVER_MISMATCH: Reason(
        "The driver's library and its kernel module are of different versions.", "version_mismatch"
    ),
}


def explain_failure(failed: FailedPlan) -> Reason:
    transform = failed.transform
    size = f" {format_shape(transform.shape)}" if transform else ""
    if transform and transform.batch != 1:
        size += f" with batch {transform.batch:,}"
    opening = f"Planning{size} failed with {failed.answer or 'a refusal by accounting'}."
    reason = _of_process(failed) or (transform and _of_arguments(failed.answer, transform))
    text, cause = reason or _of_memory(failed)
    return Reason(f"{opening} {text}".strip(), cause)


def _of_process(failed: FailedPlan) -> Reason | None:
    if failed.uncreated_handle is not None:
        text = (
            f"Handle {failed.uncreated_handle} was never created, and cufftMakePlan* needs one "
            "from cufftCreate."
        )
        return Reason(text, "bad_handle")
    if failed.driver_problem in status.FAULTS:
        why = status.reason_for_fault(failed.driver_problem)
        return Reason(f"Before it, {why} ({failed.driver_problem}).", "earlier_failure")
    return _DRIVER_PROBLEMS.get(failed.driver_problem or "")


def _of_arguments(answer: str | None, transform: Transform) -> Reason | None:
    if answer in (None, *status.MEMORY_STATUSES) and transform.is_valid:
        return None
    for name, value in (*(("length", n) for n in transform.shape), ("batch", transform.batch)):
        if value < 0:
            text = (
                f"A {name} of {value:,} is what a count becomes when it overflows a 32-bit int, so "
                "look at the arithmetic that gave it."
            )
            return Reason(text, "int32_overflow")
        if value == 0:
            return Reason(f"Its {name} is 0, and cuFFT cannot plan for nothing.", "empty_input")
    if transform.layout and not transform.layout.is_accepted:
        text = "cuFFT takes no stride or distance below 1, and no lone NULL embedding."
        return Reason(text, "bad_argument")
    if transform.precision == "half" and not all(map(is_power_of_two, transform.shape)):
        return Reason("In half precision every length must be a power of two.", "half_precision")
    if answer == status.INVALID_SIZE and transform.points > INT_MAX:
        text = f"Its {transform.points:,} points are more than a 32-bit int counts."
        return Reason(text, "unsupported" if transform.is_valid else "int32_overflow")
    # INVALID_PLAN may as well mean a bad handle.
    if answer in (status.INVALID_SIZE, status.NOT_SUPPORTED) and transform.is_valid:
        return Reason(_layout_of(transform), "unsupported")
    return None


def _of_memory(failed: FailedPlan) -> Reason:
    transform, wanted, free = failed.transform, failed.wanted_bytes, failed.free_bytes
    sentences = []
    if failed.refused_bytes:
        left = "" if free is None else f", with {format_bytes(free)} free"
        sentences.append(f"It was refused {format_bytes(failed.refused_bytes)}{left}.")
    if wanted is not None and free is not None:
        needs = f"It wants {format_bytes(wanted)} (modelled) for its work area and tables"
        verdict = "so this is memory" if failed.was_memory else "so the model cannot blame memory"
        compared = "" if sentences else f", and {format_bytes(free)} is free"
        sentences.append(f"{needs}{compared}, {verdict}.")
    if transform and transform.is_valid and failed.was_memory:
        # A layout that was planned suits separate buffers, whether or not it suits one.
        priced = unchecked(transform, inplace=transform.layout is None)
        sentences.append(f"To price it, add your --budget to: {fit_command(priced)}.")
    elif transform:
        sentences.append(_layout_of(transform))
    return Reason(" ".join(sentences), "too_big" if failed.was_memory else None)


def _layout_of(transform: Transform) -> str:
    layout = transform.layout
    return f"Its layout: {layout_arguments(layout)}." if layout and transform.is_strided else ""
