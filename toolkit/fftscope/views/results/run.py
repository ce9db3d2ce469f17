"""One transform, run and checked, with its memory at each step."""

from collections.abc import Iterator

from fftscope.core.amounts import MIB, format_bytes, format_seconds
from fftscope.core.events import Step
from fftscope.core.plan_call import layout_arguments
from fftscope.tools.run.result import RunResult
from fftscope.views import blocks
from fftscope.views.blocks import Block, Box, Paragraph, Span, Tone
from fftscope.views.kinds import ResultView
from fftscope.views.parts import bullets, bytes_or_dash, layout_blocks, origin, peak_text

_ENFORCEMENT = {
    "ballast": "held by a ballast allocation",
    "account": "enforced by accounting",
    "card": "all that the device has",
}
_MARKS = {"good": "✓", "close": "!", "bad": "✕"}


def describe(result: RunResult) -> Iterator[Block]:
    def draw() -> object:
        from fftscope.views.figures.run_steps import cycle_figure

        return cycle_figure(result)

    yield run_box(result)
    yield blocks.Plot("Memory through the cycle", draw, "half")
    yield from layout_blocks(result.transform)


def run_box(result: RunResult) -> Box:
    inner: list[Block] = [origin(result.source, result.provenance.device)]
    if result.failure:
        inner += Paragraph(result.failure.message), bullets(result.failure.advice)
    steps = blocks.Table(
        ("Step", "Status", ">In use", ">NVML, whole card", ">Time"),
        [_step_row(step, result) for step in result.steps],
        failed_rows={index for index, step in enumerate(result.steps) if not step.ok},
    )
    inner += (
        blocks.Facts(list(_facts(result))),
        blocks.Notes(result.notes),
        blocks.Details("Steps", [steps]),
    )
    tone: Tone = "bad" if not result.ok else "close" if result.spilled_bytes else "good"
    verdict = Span(f"{_MARKS[tone]} {run_outcome(result)}:", "strong")
    return Box([verdict, f" {result.transform}"], inner, tone, "summary")


def run_settings(run: RunResult) -> str:
    parts = [str(run.transform)]
    if layout := run.transform.layout:
        parts[0] += f" ({layout_arguments(layout).replace('--', '')})"
    if run.work_area == "manual":
        parts.append("manual work area")
    return ", ".join(parts)


def run_outcome(result: RunResult) -> str:
    if result.failure:
        return f"Failed at {result.failure.step.replace('_', ' ')}"
    if result.spilled_bytes:
        return "Ran, but spilled to host memory"
    return "Fits, output not computed" if result.relative_error is None else "Ran and checked"


def _step_row(step: Step, result: RunResult) -> list[str]:
    label = step.name.replace("_", " ")
    if step.role and step.name in ("allocate", "free"):
        label += f" ({step.role})"
    status = step.status or ("wrong output" if step.name == "check" else "refused by accounting")
    if step.name in ("fill", "check") and result.ok and result.relative_error is None:
        status = "not computed"
    used, whole_card = format_bytes(step.used_bytes), bytes_or_dash(step.nvml_used_bytes)
    return [label, status, used, whole_card, format_seconds(step.seconds)]


def _stopped_short(result: RunResult) -> bool:
    return bool(result.failure and result.failure.cause == "memory")


def _wanted(result: RunResult) -> str:
    """The peak that `fit` gives."""
    mixed = f" ({result.plan_source})" if result.plan_source != result.source else ""
    return format_bytes(result.data_bytes + result.work_bytes + result.plan_bytes) + mixed


def peak_or_shortage(result: RunResult) -> str:
    if _stopped_short(result):
        return f"reached {format_bytes(result.peak_bytes)}, wanted {_wanted(result)}"
    return peak_text(result.peak_bytes, result.spilled_bytes)


def _facts(result: RunResult) -> Iterator[tuple[str, str]]:
    if _stopped_short(result):
        yield "Reached before it failed", format_bytes(result.peak_bytes)
        yield "Wanted in all", _wanted(result)
    else:
        yield "Peak", peak_text(result.peak_bytes, result.spilled_bytes)
    yield "Budget", f"{format_bytes(result.budget_bytes)} free, {_ENFORCEMENT[result.enforcement]}"
    yield "Data", format_bytes(result.data_bytes)
    if not (result.failure and result.failure.cause == "unsupported"):
        mixed = f" ({result.plan_source})" if result.plan_source != result.source else ""
        yield "Work area", format_bytes(result.work_bytes) + mixed
        yield "Plan tables", format_bytes(result.plan_bytes) + mixed
    yield "Left held", format_bytes(result.leaked_bytes)
    if result.needed_bytes > 1.05 * result.peak_bytes + 16 * MIB and result.ok:
        yield "Needs while planning", f"{format_bytes(result.needed_bytes, up=True)} (modelled)"
    if result.relative_error is not None:
        yield "Error", f"{result.relative_error:.1e} (tolerance {result.tolerance:.1e})"
    if result.rows_equal is not None:
        agreement = "agree within tolerance" if result.rows_difference else "bit-identical"
        yield "Equal rows", agreement if result.rows_equal else "differ"
    if result.gaps_untouched is not None:
        yield "Gaps", "untouched" if result.gaps_untouched else "overwritten"
    if result.first_plan_seconds is not None:
        yield "First plan", format_seconds(result.first_plan_seconds)
    if result.execute_seconds is not None:
        yield "Execute", format_seconds(result.execute_seconds)


VIEW = ResultView(RunResult, "One transform", describe, lambda result: not result.ok)
