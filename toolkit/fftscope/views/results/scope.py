"""A scope's calls, and the mistakes in them."""

from collections.abc import Iterator

from fftscope.core.text import counted
from fftscope.course.scope import ScopeResult
from fftscope.views import parts
from fftscope.views.blocks import Block, Notes
from fftscope.views.kinds import ResultView

_UNCHECKED = "The values and the order of dimensions were not checked."


def describe(result: ScopeResult) -> Iterator[Block]:
    tone = "bad" if result.other_failures else parts.findings_tone(result.findings)
    origin = parts.origin(result.source, result.provenance.device)
    failures = parts.failed_calls(result.other_failures)
    notes = Notes(result.notes if result.findings else (_UNCHECKED, *result.notes))
    yield parts.summary_box(_headline(result), tone, [origin, *failures, notes])
    yield from parts.finding_boxes(result.findings)
    yield from parts.timeline_plots(result.timeline, result.budget_bytes, result.source)


def _headline(result: ScopeResult) -> str:
    if not result.events:
        return "No call was made"
    found = counted(len(result.findings), "finding") if result.findings else "No findings"
    found += f" in {counted(len(result.events), 'call')}"
    if failed := sum(not event.ok for event in result.events):
        found += f", of which {failed:,} failed"
    return f"{found}; peak {parts.peak_text(result.peak_bytes, result.spilled_bytes)}"


VIEW = ResultView(ScopeResult, "A scope's calls", describe)
