"""The errors in a log, and their causes in order."""

from collections.abc import Iterator

from fftscope.core.amounts import format_bytes
from fftscope.core.provenance import MEASURED
from fftscope.core.status import succeeded
from fftscope.core.text import counted
from fftscope.tools.explain.log_patterns import FRAMEWORK_PATTERNS
from fftscope.tools.explain.log_reader import MOST_COUNTED
from fftscope.tools.explain.result import ExplainResult, LoggedError, Probe, RankedCause
from fftscope.tools.explain.symptoms import WHENS
from fftscope.tools.fit.result import FitResult
from fftscope.tools.lint.result import LintResult
from fftscope.views import blocks
from fftscope.views.blocks import Block, Box, Paragraph, Phrase, Span, Tone
from fftscope.views.kinds import ResultView
from fftscope.views.parts import origin, repeats, summary_box
from fftscope.views.results import lint
from fftscope.views.results.fit import remedy_lines

_IN_FULL = 3  # the causes after these get one line each


def describe(result: ExplainResult) -> Iterator[Block]:
    is_well = not result.causes or result.causes[0].id == "harmless_noise"
    is_well &= result.lint is None or result.lint.ok
    tone: Tone = "good" if is_well else "bad" if result.decided else "close"
    hint = f"Answer with --when {'|'.join(WHENS)}" if result.question else ""
    verdict = Paragraph(_verdict(result)), Paragraph(hint, "terminal")
    yield summary_box(f"{result.summary}.", tone, verdict)
    yield from map(_error_box, result.errors)
    if result.lint:
        yield from _code_blocks(result.lint, result.fit)
    if result.fit:
        yield Box(Span("Size", "strong"), list(_size_blocks(result.fit, result.budget_bytes)))
    if result.probe:
        yield _probe_box(result.probe, result.source)
    yield blocks.Notes(result.notes)
    in_full = 1 if result.decided else _IN_FULL
    for index, cause in enumerate(result.causes):
        title, facts = (
            f"{index + 1}. {cause.title}",
            [blocks.Facts(_cause_facts(cause), stacked=True)],
        )
        if index == 0:
            yield Paragraph("Causes, likeliest first", "heading")
        if index == in_full:
            yield Paragraph("Less likely (--json has their checks and fixes)", "terminal")
        if index < in_full:
            named: Phrase = [Span(title, "strong"), Span(f" ({cause.id})", "quiet")]
            yield Box(named, facts, "plain" if index else "good")
        else:
            yield blocks.Details(f"{title} ({cause.id})", facts, title_only=True)
    framework = None if result.framework == "c" else FRAMEWORK_PATTERNS.get(result.framework or "")
    if framework and result.causes:
        yield blocks.Notes([f"The fixes are for {framework.reads}."])


def _verdict(result: ExplainResult) -> str:
    if not result.causes:
        if result.errors or result.probe:
            return ""
        return "If the job runs and its output is wrong, or memory climbs, give that symptom."
    if result.decided:
        return f"The evidence points to one cause. {result.causes[0].title}."
    if result.question:
        return f"This alone cannot decide the cause. {result.question}"
    return "This cannot decide the cause, so take the checks below in order."


def _error_box(error: LoggedError) -> Box:
    place = f", line {error.line}{repeats(error.count or 1)}" if error.line else ""
    if error.count and error.count >= MOST_COUNTED:
        place = f", line {error.line}, {MOST_COUNTED:,} times or more"
    remark = f"Follows from {error.follows}." if error.follows else error.meaning
    title: Phrase = [Span(error.name, "strong"), f"{place}. {remark}"]
    return Box(title, [Paragraph(error.text or "", "code")], "quiet" if error.follows else "plain")


def _code_blocks(linted: LintResult, fit: FitResult | None) -> Iterator[Block]:
    calls = counted(linted.calls, "call")
    yield Paragraph(f"The code: {lint.tally(linted.findings).lower()} in {calls}", "heading")
    yield from lint.unread_lines(linted)
    yield from lint.listings(linted) or [lint.not_checked(linted)]
    if not fit or any(each.transform != fit.transform for each in linted.transforms):
        yield from lint.transform_blocks(linted)


def _size_blocks(fit: FitResult, budget: int | None) -> Iterator[Block]:
    """What `fit` found, with no verdict unless the free memory is known."""
    yield origin(fit.source, fit.provenance.device)
    need = f"{fit.transform} needs {format_bytes(fit.needed_bytes, up=True)} ({fit.source})"
    if not succeeded(fit.status):
        yield Paragraph(f"{fit.transform}: cuFFT refuses it with {fit.status}.")
    elif budget is None:
        yield Paragraph(f"{need}. The free memory is not known; give a budget to have it judged.")
    else:
        free = format_bytes(fit.budget_bytes if fit.source == MEASURED else budget)
        outcome = "is close to" if fit.close else "fits in" if fit.fits else "does not fit in"
        yield Paragraph(f"{need}, which {outcome} the {free} free.")
        yield blocks.Items(
            [remedy_lines(fit, remedy)[:2] for remedy in fit.remedies[:2] if remedy.fits]
        )


def _probe_box(probe: Probe, source: str) -> Box:
    checks: list[tuple[Phrase, Phrase]] = []
    for check in probe.checks:
        if check.ok is False:
            checks.append((Span(f"✕ {check.name}", "failed"), Span(check.detail, "failed")))
        else:
            checks.append((f"{'✓' if check.ok else '–'} {check.name}", check.detail))
    where = [blocks.Origin(source, "on this machine")] if source == MEASURED else []
    return Box(
        Span(f"Probe: {probe.summary}", "strong"), [*where, blocks.Facts(checks, stacked=True)]
    )


def _cause_facts(cause: RankedCause) -> list[tuple[str, Phrase]]:
    facts: list[tuple[str, Phrase]] = [
        ("Why", cause.why),
        ("Check", cause.check),
        ("Fix", cause.fix),
    ]
    for side, pieces in (("For", cause.evidence), ("Against", cause.against)):
        if pieces:
            facts.append((side, Span(f"{'; '.join(pieces)}.", "quiet")))
    if cause.lesson:
        facts.append(("Lesson", [Span(cause.lesson, "link"), ", in fftscope lab"]))
    return facts


VIEW = ResultView(ExplainResult, "An error, explained", describe)
