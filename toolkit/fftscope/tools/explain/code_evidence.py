"""The source code that came with a log, and what its findings say about the causes."""

import re
from collections.abc import Iterable, Iterator

from fftscope.core import status
from fftscope.core.amounts import MIB, format_bytes
from fftscope.findings.catalogue import catalogue
from fftscope.findings.finding import LEAKS, Finding
from fftscope.model.model import Model
from fftscope.tools.explain.evidence import CollectedEvidence
from fftscope.tools.explain.ranking import Evidence
from fftscope.tools.lint.pasted import PastedCode, find_code
from fftscope.tools.lint.result import FoundTransform, LintResult

_MOST_SEARCHED = MIB  # characters: no post is longer, and a log's memory must stay constant
_PLANNING = re.compile(r"^[^/\"]*\bcufft(?:Xt)?(?:Make)?Plan\w+\s*\(")
_DOUBTFUL_WEIGHT = 0.4  # which leaves any finding short of deciding
_SHORTAGES = {status.ALLOC_FAILED, status.CUDA_OUT_OF_MEMORY, "memory-climbs"}
_NOT_FROM_A_LEAK = {"first-call", "some-sizes"}


class CodeSearch:
    """Keeps the start of a log as it passes, to look for code in it afterwards."""

    def __init__(self) -> None:
        self._kept = ""
        self._is_cut = False

    def follow(self, chunks: Iterable[str]) -> Iterator[str]:
        for chunk in chunks:
            room = _MOST_SEARCHED - len(self._kept)
            self._kept += chunk[:room]
            self._is_cut |= len(chunk) > room
            yield chunk

    def code(self, case: CollectedEvidence) -> PastedCode | None:
        found = find_code(self._kept)
        if found and self._is_cut:
            case.notes.append(
                f"Only the first {format_bytes(_MOST_SEARCHED)} was searched for code. "
                "fftscope lint reads more."
            )
        return found


def lint_code(name: str, code: PastedCode, model: Model) -> LintResult:
    from fftscope.tools.lint.summary import LintSummary  # a plain log does not wait for the parser

    summary = LintSummary(model)
    summary.files += 1
    summary.add_pasted(name, code)
    return summary.result()


def heaviest_transform(code: PastedCode, linted: LintResult) -> FoundTransform | None:
    """None if the code also plans a size that is not known, which may be the one that failed."""
    planning = sum(bool(_PLANNING.match(text)) for text in code.shown.values())
    if planning > len({each.line for each in linted.transforms}):
        return None
    return max(linted.transforms, key=lambda each: each.needed_bytes, default=None)


def code_evidence(code: PastedCode, linted: LintResult, case: CollectedEvidence) -> list[Evidence]:
    """One piece for each cause, from the finding that speaks best for it."""
    best: dict[str | None, Evidence] = {}
    rare = _rare_leaks(code, linted)
    for finding in linted.findings:
        reads = f"{finding.kind} on line {finding.line} of the code"
        weight = _DOUBTFUL_WEIGHT if finding in rare else _weight(finding, case)
        piece = Evidence("code", finding.kind, reads, weight)
        if finding.cause not in best or piece.weight > best[finding.cause].weight:
            best[finding.cause] = piece
    return list(best.values())


def _rare_leaks(code: PastedCode, linted: LintResult) -> set[Finding]:
    """An exit under an `if` mostly follows a failure, so what it leaks did not cause the first."""
    from fftscope.tools.lint.exits import conditional_exits

    leaks = [found for found in linted.findings if found.kind in LEAKS]
    exits = conditional_exits(code.text) if leaks else set()
    return {
        found
        for found in leaks
        # A plan that no path destroys is named where it is made, which may be beside an exit.
        if found.line in exits
        and not (found.kind == "leaked_plan" and _PLANNING.match(found.code or ""))
    }


def _weight(finding: Finding, case: CollectedEvidence) -> float:
    is_doubted = finding.severity != catalogue()[finding.cause or ""].severity
    return _DOUBTFUL_WEIGHT if is_doubted or not _can_explain(finding, case) else 1.0


def _can_explain(finding: Finding, case: CollectedEvidence) -> bool:
    """A real mistake need not be the one that was reported. Only a leak makes memory run out."""
    failures = {error.name for error in case.errors if not error.follows} | set(case.symptoms)
    if finding.kind not in LEAKS:
        return not failures or not failures <= _SHORTAGES
    if any(piece.kind == "when" and piece.name in _NOT_FROM_A_LEAK for piece in case.evidence):
        return False
    return bool(failures & {*_SHORTAGES, *status.MEMORY_STATUSES})
