"""A simulated program: what it printed, how it ended, and the mistakes in its calls."""

from collections.abc import Iterable, Iterator

from fftscope.core.amounts import format_bytes
from fftscope.core.text import counted
from fftscope.course.simulate.result import Problem, SimulateResult
from fftscope.views import parts
from fftscope.views.blocks import Block, Box, Details, Facts, Notes, Paragraph, Span, Tone
from fftscope.views.kinds import ResultView

_LINES_AT_EACH_END, _LONGEST_LINE = 20, 400
_TITLES = {
    "compile_error": "Compile error",
    "unsupported": "Not supported",
    "crash": "Crash",
    "device_pointer": "Device pointer on the host",
    "timed_out": "Time limit",
    "too_much_output": "Too much output",
    "stopped": "Stopped",
}


def describe(result: SimulateResult) -> Iterator[Block]:
    yield parts.summary_box(_headline(result), _tone(result), _about(result))
    yield from problem_boxes(result.problems)
    yield from output_blocks(result.output)
    yield from parts.finding_boxes(result.findings)
    yield from parts.timeline_plots(result.timeline, result.budget_bytes, result.source)


def problem_boxes(problems: Iterable[Problem]) -> Iterator[Block]:
    for problem in problems:
        place = f" at {problem.where}" if problem.where else ""
        blocks = [Paragraph(problem.code or "", "code"), Paragraph(problem.message)]
        yield Box([Span(_TITLES[problem.kind], "strong"), place], blocks, "bad")


def output_blocks(output: str) -> Iterator[Block]:
    lines = [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
        for line in output.rstrip("\n").split("\n")
    ]
    if not any(lines):
        return
    yield Paragraph("Output", "heading")
    if len(lines) <= 3 * _LINES_AT_EACH_END:
        yield Paragraph("\n".join(lines), "code")
        return
    between = lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    yield Paragraph("\n".join(lines[:_LINES_AT_EACH_END]), "code")
    title = f"{counted(len(between), 'more line')}, which the record's output holds."
    yield Details(title, [Paragraph("\n".join(between), "code")], title_only=True)
    yield Paragraph("\n".join(lines[-_LINES_AT_EACH_END:]), "code")


def _has_run(result: SimulateResult) -> bool:
    is_unbuilt = all(each.kind in ("compile_error", "unsupported") for each in result.problems)
    return bool(result.calls or not result.problems or not is_unbuilt)


def _headline(result: SimulateResult) -> str:
    if not _has_run(result):
        return "The program was not run, so nothing was checked"
    text = parts.findings_in(result.findings, result.calls)
    if result.problems:
        so_far = f". {text} until then" if result.findings else ""
        return f"The program did not reach its end{so_far}"
    if not result.calls:
        return "No CUDA or cuFFT call was made, so nothing was checked"
    if result.findings or result.ok:
        return text
    if result.other_failures:
        return f"{text}, but {parts.how_many_failed(result.other_failures)}"
    return f"{text}, but the program failed"


def _tone(result: SimulateResult) -> Tone:
    if result.problems or result.other_failures:
        return "bad"
    if result.findings:
        return parts.findings_tone(result.findings)
    return "close" if not result.ok else "good" if result.calls else "plain"


def _about(result: SimulateResult) -> Iterator[Block]:
    yield parts.origin(result.source, result.provenance.device)
    if not _has_run(result):
        return
    peak = parts.peak_text(result.peak_bytes, result.spilled_bytes)
    facts = [("Peak", f"{peak}, of {format_bytes(result.budget_bytes)} free")]
    if not result.problems:
        facts.insert(0, ("Exit code", str(result.exit_code)))
    yield Facts(facts)
    yield from parts.first_failures(result.other_failures)
    if result.calls and not result.problems and parts.has_no_error(result.findings):
        yield parts.not_checked(result.unchecked)
    yield Notes(result.notes)


VIEW = ResultView(SimulateResult, "A simulated program", describe, lambda result: not result.ok)
