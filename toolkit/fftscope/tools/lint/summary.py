"""Reads one text after another, and gathers what they show into a result."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from fftscope.core.plan_call import fit_command
from fftscope.core.provenance import MODELLED, Provenance
from fftscope.core.text import printable
from fftscope.findings.finding import LEAKS, FailOn, Finding, any_fails
from fftscope.model.model import Model
from fftscope.tools.lint.analysis import analyse
from fftscope.tools.lint.pasted import PastedCode
from fftscope.tools.lint.report import ConstantPlan, FileReport, SourceText
from fftscope.tools.lint.result import Excerpt, FoundTransform, LintResult

_NEVER_CHECKED = (
    "sizes that are known only at run time",
    "what other files do with a handle or a buffer",
    "the values, and the order of work on streams",
)
_UNTYPED = "the buffers of plans in half precision, or whose type is not known here"
_KEPT_WHOLE, _CONTEXT = 200, 8  # lines
_LONGEST_LINE = 300


class LintSummary:
    def __init__(self, model: Model) -> None:
        self.files = 0
        self.unread: list[str] = []
        self._model = model
        self._reports: list[FileReport] = []
        self._excerpts: list[Excerpt] = []

    def add_source(self, source: SourceText, header: SourceText | None) -> None:
        report = analyse(source, header)
        lines = source.text.rstrip().split("\n") if report.findings or report.plans else []
        self._add(source.name, report, dict(enumerate(lines, 1)))

    def add_pasted(self, name: str, code: PastedCode) -> None:
        report = analyse(SourceText(name, code.text), is_fragment=True)
        unread = (
            f"{name}:{n}: a cuFFT call on a line that reads as prose" for n in code.passed_over
        )
        report = report._replace(
            findings=tuple(_doubted(each, code.gaps) for each in report.findings),
            unread=(*report.unread, *unread),
        )
        self._add(name, report, code.shown)

    def _add(self, name: str, report: FileReport, lines: Mapping[int, str]) -> None:
        self._reports.append(report)
        self.unread += report.unread
        marked = [each.line for each in report.findings] + [plan.site.line for plan in report.plans]
        self._excerpts += _excerpts(name, lines, [line for line in marked if line])

    def result(self, fail_on: FailOn = "warning", allow_no_cufft: bool = False) -> LintResult:
        reports, device = self._reports, self._model.emulated_device()
        findings = tuple(finding for report in reports for finding in report.findings)
        transforms = tuple(self._priced(plan) for report in reports for plan in report.plans)
        calls = sum(report.calls for report in reports)
        unread = tuple(dict.fromkeys(self.unread))  # a header is read for its file, and for itself
        untyped = [_UNTYPED] if any(report.has_untyped_plans for report in reports) else []
        return LintResult(
            ok=(calls > 0 or allow_no_cufft) and not (unread or any_fails(findings, fail_on)),
            source=MODELLED,
            findings=findings,
            transforms=transforms,
            unchecked=(*unread, *untyped, *_NEVER_CHECKED),
            unread=unread,
            files=self.files,
            cufft_files=sum(report.calls > 0 for report in reports),
            calls=calls,
            silenced=sum(report.silenced for report in reports),
            fail_on=fail_on,
            excerpts=tuple(self._excerpts),
            provenance=Provenance(device),
            notes=self._model.notes(device) if transforms else (),
        )

    def _priced(self, plan: ConstantPlan) -> FoundTransform:
        footprint = self._model.footprint(plan.transform)
        return FoundTransform.of(
            plan.transform,
            inplace=plan.transform.inplace,
            where=plan.site.where,
            file=plan.site.file,
            line=plan.site.line,
            status=footprint.status,
            data_bytes=footprint.data_bytes,
            work_bytes=footprint.work_bytes,
            plan_bytes=footprint.plan_bytes,
            peak_bytes=footprint.peak_bytes,
            needed_bytes=footprint.needed_bytes,
            source=footprint.source,
            fit_command=fit_command(plan.transform),
        )


def _doubted(finding: Finding, gaps: Mapping[int, int]) -> Finding:
    """The call that seems to be missing may be in the code that was left out."""
    line = finding.line or 0
    gap = gaps.get(line)
    if gap and (finding.kind in LEAKS or (finding.kind == "unknown_handle" and gap < line)):
        message = f"{finding.message} Code left out at line {gap} may put this right."
        return replace(finding, severity="warning", message=message)
    return finding


def _excerpts(name: str, lines: Mapping[int, str], marked: list[int]) -> Iterator[Excerpt]:
    """All of a short text, and of a long one the lines around those that are marked."""
    if not marked:
        return
    kept = set(lines)
    if len(kept) > _KEPT_WHOLE:
        kept &= {near for line in marked for near in range(line - _CONTEXT, line + _CONTEXT + 1)}
    for _, run in groupby(enumerate(sorted(kept)), key=lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        texts = (printable(lines[n][:_LONGEST_LINE].expandtabs(4).rstrip()) for n in numbers)
        yield Excerpt(name, numbers[0], tuple(texts))
