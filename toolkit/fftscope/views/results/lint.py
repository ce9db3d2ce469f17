"""Source code with its findings at their lines, and the transforms that it plans."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fftscope.core.amounts import format_bytes
from fftscope.core.status import succeeded
from fftscope.core.text import counted
from fftscope.findings.finding import Finding
from fftscope.tools.lint.result import FoundTransform, LintResult
from fftscope.views import parts
from fftscope.views.blocks import (
    Block,
    Details,
    Facts,
    Listing,
    Notes,
    Paragraph,
    Remark,
    Span,
    Table,
    Tone,
)
from fftscope.views.kinds import ResultView

_MOST_TRANSFORMS = 10


def describe(result: LintResult) -> Iterator[Block]:
    yield parts.summary_box(_headline(result), _tone(result), _about(result))
    yield from listings(result)
    yield from transform_blocks(result)
    yield Notes(result.notes)


def tally(findings: Sequence[Finding]) -> str:
    warnings = sum(finding.severity == "warning" for finding in findings)
    counts = {"error": len(findings) - warnings, "warning": warnings}
    return " and ".join(counted(n, noun) for noun, n in counts.items() if n) or "No findings"


def _headline(result: LintResult) -> str:
    if not (result.calls or result.findings):
        return "No cuFFT call was seen, so nothing was checked"
    text = f"{tally(result.findings)} in {counted(result.calls, 'cuFFT call')}"
    return f"{text}, but not all could be read" if result.unread else text


def _tone(result: LintResult) -> Tone:
    if result.findings:
        return parts.findings_tone(result.findings)
    return "close" if not result.ok else "good" if result.calls else "plain"


def _about(result: LintResult) -> Iterator[Block]:
    facts = [("Read", f"{counted(result.files, 'file')}, {result.cufft_files:,} with cuFFT calls")]
    if result.silenced:
        facts.append(("Silenced", f"{counted(result.silenced, 'finding')}, by comments"))
    yield Facts(facts)
    yield from unread_lines(result)
    if result.calls and parts.has_no_error(result.findings):
        yield not_checked(result)


def not_checked(result: LintResult) -> Block:
    unread = set(result.unread)  # which have lines of their own
    return parts.not_checked([each for each in result.unchecked if each not in unread])


def unread_lines(result: LintResult) -> list[Block]:
    return [Paragraph(Span(f"Not read: {each}", "failed")) for each in result.unread]


def listings(result: LintResult) -> list[Block]:
    """One for each file that has findings. A fix is given once in each."""
    lines: dict[str, dict[int, str]] = defaultdict(dict)
    for excerpt in result.excerpts:
        lines[excerpt.file].update(enumerate(excerpt.lines, excerpt.first_line))
    remarks: dict[str, list[Remark]] = defaultdict(list)
    given: set[tuple[str, str]] = set()
    for found in result.findings:
        name, line = found.file or "", found.line or 0
        fix = "" if (name, found.fix) in given else found.fix
        given.add((name, found.fix))
        lines[name].setdefault(line, found.code or "")
        remarks[name].append(
            Remark(line, found.severity or "error", found.kind, found.message, fix)
        )
    return [Listing(name, lines[name], remarks[name]) for name in remarks]


def transform_blocks(result: LintResult) -> list[Block]:
    """Those that need most memory first, and how to price the first."""
    rows = sorted(result.transforms, key=lambda row: -row.needed_bytes)
    if not rows:
        return []
    shown, rest = rows[:_MOST_TRANSFORMS], rows[_MOST_TRANSFORMS:]
    more = f"And {counted(len(rest), 'lighter transform')}, which the record lists."
    first = "it" if len(rows) == 1 else "the first"
    return [
        Paragraph("Transforms of constant size", "heading"),
        parts.origin(result.source, result.provenance.device),
        _transform_table(shown),
        Details(more, [_transform_table(rest)], title_only=True),
        Paragraph([f"To see whether {first} fits:", Span(rows[0].fit_command, "code")]),
    ]


def _transform_table(rows: Sequence[FoundTransform]) -> Table:
    def cells(row: FoundTransform) -> list[str]:
        named = [row.where, str(row.transform), format_bytes(row.data_bytes)]
        if not succeeded(row.status):
            return [*named, "–", row.status]
        return [*named, format_bytes(row.work_bytes), format_bytes(row.needed_bytes, up=True)]

    refused = [index for index, row in enumerate(rows) if not succeeded(row.status)]
    columns = ["Line", "Transform", ">Data", ">Work area", ">Needs"]
    return Table(columns, [cells(row) for row in rows], refused, aside_column=3)


VIEW = ResultView(LintResult, "Source code, read", describe, lambda result: not result.ok)
