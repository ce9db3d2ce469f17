"""Phrases that the terminal and the notebook share."""

from fftscope.core.amounts import format_bytes, format_seconds
from fftscope.core.events import MEASURED, Event
from fftscope.core.provenance import DeviceInfo
from fftscope.cycle.result import RunResult

_ENFORCEMENT = {
    "ballast": "held by a ballast allocation",
    "account": "enforced by accounting",
    "card": "all that the device has",
}


def origin(device: DeviceInfo) -> str:
    if device.source == MEASURED:
        return f"on {device.name} (device {device.index}), cuFFT {device.cufft_version}"
    return f"by the emulated device, calibrated on one H100 with cuFFT {device.cufft_version}"


def run_headline(result: RunResult) -> str:
    if result.failure:
        return f"Failed at {result.failure.step.replace('_', ' ')}"
    return "Fits, output not computed" if result.relative_error is None else "Ran and checked"


def step_label(step: Event) -> str:
    role = f" ({step.role})" if step.role and step.name in ("allocate", "free") else ""
    return step.name.replace("_", " ") + role


def step_status(step: Event) -> str:
    return step.status or ("wrong output" if step.name == "check" else "refused by accounting")


def run_facts(result: RunResult) -> list[tuple[str, str]]:
    """The figures of a run, as labels and values."""
    mixed = f" ({result.plan_source})" if result.plan_source != result.source else ""
    facts = [
        ("Peak", format_bytes(result.peak_bytes)),
        ("Budget", f"{format_bytes(result.budget_bytes)} free, {_ENFORCEMENT[result.enforcement]}"),
        ("Data", format_bytes(result.data_bytes)),
        ("Work area", format_bytes(result.work_bytes) + mixed),
        ("Plan tables", format_bytes(result.plan_bytes) + mixed),
        ("Left held", format_bytes(result.leaked_bytes)),
    ]
    if result.relative_error is not None:
        facts.append(("Error", f"{result.relative_error:.1e} (tolerance {result.tolerance:.1e})"))
    if result.rows_equal is not None:
        agreement = "agree within tolerance" if result.rows_difference else "bit-identical"
        facts.append(("Equal rows", agreement if result.rows_equal else "differ"))
    if result.first_plan_seconds is not None:
        facts.append(("First plan", format_seconds(result.first_plan_seconds)))
    if result.execute_seconds is not None:
        facts.append(("Execute", format_seconds(result.execute_seconds)))
    return facts
