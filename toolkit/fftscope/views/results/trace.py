"""A traced program, and the mistakes in its cuFFT calls."""

import shlex
import signal
from collections.abc import Iterator

from fftscope.core.amounts import format_bytes, format_seconds
from fftscope.core.text import counted
from fftscope.tools.trace.result import TraceResult
from fftscope.views import parts
from fftscope.views.blocks import Block, Details, Facts, Notes, Origin, Paragraph, Tone
from fftscope.views.kinds import ResultView

_MOST_COMMAND = 200  # characters
_MOST_SHOWN = 8


def describe(result: TraceResult) -> Iterator[Block]:
    yield parts.summary_box(_headline(result), _tone(result), _about(result))
    # Warnings are the first to be folded away, and then what costs least.
    ranked = sorted(result.findings, key=lambda found: (found.severity == "warning", -found.bytes))
    yield from parts.finding_boxes(f for f in result.findings if f in ranked[:_MOST_SHOWN])
    rest = parts.finding_boxes(ranked[_MOST_SHOWN:])
    yield Details(f"And {len(rest):,} more, which --json and -o FILE list.", rest, title_only=True)
    yield from parts.inventory_blocks(result.inventory)
    yield from parts.timeline_plots(result.timeline, result.budget_bytes, result.source)


def _headline(result: TraceResult) -> str:
    if not result.calls:
        return "No cuFFT call was seen, so nothing was checked"
    text = parts.findings_in(result.findings, result.calls, "cuFFT call")
    if result.findings or result.ok:
        return text
    if result.other_failures:
        return f"{text}, but {parts.how_many_failed(result.other_failures)}"
    return f"{text}, but {'the program failed' if result.exit_code else 'the trace is incomplete'}"


def _tone(result: TraceResult) -> Tone:
    if result.other_failures:
        return "bad"
    return parts.findings_tone(result.findings) if result.findings or result.ok else "close"


def _about(result: TraceResult) -> Iterator[Block]:
    command = shlex.join(result.command)
    if len(command) > _MOST_COMMAND:
        command = f"{command[:_MOST_COMMAND]}…"
    yield Paragraph(command, "code")
    if result.calls and result.provenance and result.provenance.device.total_bytes:
        yield parts.origin(result.source, result.provenance.device)
    elif result.calls:
        yield Origin(result.source, "with no reading of device memory")
    yield Facts(list(_facts(result)))
    yield from parts.first_failures(result.other_failures)
    if result.calls and parts.has_no_error(result.findings):
        yield parts.not_checked(result.unchecked)
    yield Notes(result.notes)


def _facts(result: TraceResult) -> Iterator[tuple[str, str]]:
    code = result.exit_code
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    ending = f"exit code {code}" if code >= 0 else f"killed by {name}"
    yield "Ended", f"{ending} after {format_seconds(result.seconds)}"
    if result.calls:
        yield "Calls", f"{counted(result.plans, 'plan')}, {counted(result.executions, 'execution')}"
    if result.peak_bytes:
        yield "Peak", f"{format_bytes(result.peak_bytes)} above the first cuFFT call"
    if result.cache_bytes:
        yield "Plan cache", f"up to {format_bytes(result.cache_bytes)}"


VIEW = ResultView(TraceResult, "A traced program", describe, lambda result: not result.ok)
