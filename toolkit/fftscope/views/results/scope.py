"""A scope's calls, and the mistakes in them."""

from collections.abc import Iterator

from fftscope.course.scope import NEVER_CHECKED, ScopeResult
from fftscope.views import parts
from fftscope.views.blocks import Block, Notes
from fftscope.views.kinds import ResultView


def describe(result: ScopeResult) -> Iterator[Block]:
    tone = "bad" if result.other_failures else parts.findings_tone(result.findings)
    origin = parts.origin(result.source, result.provenance.device)
    about = [origin, *parts.first_failures(result.other_failures)]
    if parts.has_no_error(result.findings):
        about.append(parts.not_checked(result.unchecked or NEVER_CHECKED))  # an old record has none
    yield parts.summary_box(_headline(result), tone, [*about, Notes(result.notes)])
    yield from parts.finding_boxes(result.findings)
    yield from parts.timeline_plots(result.timeline, result.budget_bytes, result.source)


def _headline(result: ScopeResult) -> str:
    if not result.events:
        return "No call was made"
    found = parts.findings_in(result.findings, len(result.events))
    if failed := sum(not event.ok for event in result.events):
        found += f", of which {failed:,} failed"
    return f"{found}; peak {parts.peak_text(result.peak_bytes, result.spilled_bytes)}"


VIEW = ResultView(ScopeResult, "A scope's calls", describe)
