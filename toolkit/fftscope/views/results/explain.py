"""The errors in a log, and their causes in order."""

from collections.abc import Iterator, Sequence

from fftscope.core.amounts import format_bytes
from fftscope.core.provenance import MEASURED
from fftscope.core.status import succeeded
from fftscope.core.text import counted
from fftscope.tools.explain.circumstances import WHENS
from fftscope.tools.explain.log_patterns import FRAMEWORK_PATTERNS
from fftscope.tools.explain.log_reader import MOST_COUNTED
from fftscope.tools.explain.result import (
    ExplainResult,
    LoggedError,
    Probe,
    Question,
    RankedCause,
    RuledOut,
)
from fftscope.tools.fit.result import FitResult
from fftscope.tools.lint.result import LintResult
from fftscope.views import blocks
from fftscope.views.blocks import Block, Box, Paragraph, Phrase, Span, Tone
from fftscope.views.kinds import ResultView
from fftscope.views.parts import bullets, origin, repeats, summary_box
from fftscope.views.results import lint
from fftscope.views.results.fit import remedy_lines

_IN_FULL = 3  # the causes after these get one line each
# For each tool that can settle a cause: what it needs, and how it is called.
_TOOLS = {
    "compare": (
        "give what went in and what came out to fftscope.compare, or save both and run",
        "fftscope compare INPUT.npy OUTPUT.npy",
    ),
    "lint": ("have the C or CUDA source read by", "fftscope lint FILE"),
    "trace": ("run the program under", "fftscope trace -- COMMAND"),
}


def describe(result: ExplainResult) -> Iterator[Block]:
    yield headline(result)
    yield from _question_blocks(result.questions or ())
    yield from details(result)


def headline(result: ExplainResult) -> Box:
    is_well = not result.causes or result.causes[0].id == "harmless_noise"
    is_well &= result.lint is None or result.lint.ok
    is_well &= not (result.question or result.ruled_out)
    tone: Tone = "good" if is_well else "bad" if result.decided else "close"
    asks_when = result.question and not _has_open_questions(result)
    hint = f"Answer with --when {'|'.join(WHENS)}" if asks_when else ""
    verdict = Paragraph(_verdict(result)), Paragraph(hint, "terminal"), Paragraph(_tool(result))
    return summary_box(f"{result.summary}.", tone, verdict)


def details(result: ExplainResult) -> Iterator[Block]:
    """All that follows the questions, which a panel shows as buttons."""
    yield from map(_error_box, result.errors)
    if result.lint:
        yield from _code_blocks(result.lint, result.fit)
    if result.fit and _is_size_of_interest(result):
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
    yield _ruled_out_box(result.ruled_out or ())
    framework = None if result.framework == "c" else FRAMEWORK_PATTERNS.get(result.framework or "")
    if framework and result.causes:
        yield blocks.Notes([f"The fixes are for {framework.reads}."])


def _has_open_questions(result: ExplainResult) -> bool:
    return any(question.answer is None for question in result.questions or ())


def _tool(result: ExplainResult) -> Phrase:
    if result.settled_by not in _TOOLS:
        return ""
    advice, command = _TOOLS[result.settled_by]
    aim = "To confirm it" if result.decided else "To test the first cause"
    return [f"{aim}, {advice} ", Span(command, "code")]


def _question_blocks(questions: Sequence[Question]) -> Iterator[Block]:
    if not questions:
        return
    yield Paragraph("Questions", "heading")
    yield blocks.Items([[Span(each.text, "strong"), _choices(each)] for each in questions])
    if example := next((each.choices[0].id for each in questions if not each.answer), None):
        yield Paragraph(
            f'Answer those that you can, as in --answer {example}, or answer=["{example}"] in '
            "Python.",
            "note",
        )


def _choices(question: Question) -> str:
    shown = [each for each in question.choices if question.answer in (None, each.id)]
    offered = ", ".join(f"{each.id} ({each.label})" for each in shown)
    return f"You answered {offered}" if question.answer else offered


def _ruled_out_box(causes: Sequence[RuledOut]) -> Block:
    by_reason: dict[str, list[str]] = {}
    for cause in causes:
        by_reason.setdefault(cause.by, []).append(cause.id)
    lines = [f"{', '.join(names)}: {reason}." for reason, names in by_reason.items()]
    return blocks.Details("Ruled out", [bullets(lines)])


def _is_size_of_interest(result: ExplainResult) -> bool:
    """The memory that a transform needs says nothing about most wrong results."""
    is_listed = any(cause.id in ("too_big", "awkward_size") for cause in result.causes)
    return is_listed or result.budget_bytes is not None or result.settled_by != "compare"


def _verdict(result: ExplainResult) -> str:
    if not result.causes:
        if result.question:
            return (
                "So nothing was checked. Say what goes wrong, or give the log. If a transform is "
                "only slow, fftscope fit SIZE gives its time and faster sizes."
            )
        if result.ruled_out:
            return "What is known rules out every cause that fftscope has for it."
        if result.errors or result.probe:
            return ""
        return "If the job runs and its output is wrong, or memory climbs, give that symptom."
    if result.decided:
        return f"The evidence points to one cause. {result.causes[0].title}."
    if _has_open_questions(result):
        return "This alone cannot decide the cause. The questions below narrow it."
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
    subject = f"{fit.via}.fft.{fit.call}, with its copies," if fit.call else fit.transform
    need = f"{subject} needs {format_bytes(fit.needed_bytes, up=True)} ({fit.source})"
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
