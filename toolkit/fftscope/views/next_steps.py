"""How one answer leads to the next: the last line of a result, where it has none of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fftscope.core.provenance import MEASURED
from fftscope.core.records import Record
from fftscope.core.status import CUFFT_STATUSES
from fftscope.views.blocks import Paragraph, Span

if TYPE_CHECKING:
    import fftscope

_VALUES = "If its values are wrong, fftscope compare INPUT.npy OUTPUT.npy finds the mistake."
_FOR_PYTHON = "For Python, use fftscope.watch(), or fftscope trace -- python FILE."


def next_step(result: Record) -> Paragraph:
    step = _STEPS[result.record_kind](result) if result.record_kind in _STEPS else None
    return Paragraph([Span("Next:", "strong"), f" {step}"] if step else "", "apart")


def _explain(result: fftscope.ExplainResult) -> str | None:
    first = next(iter(result.causes), None)
    if first is None or result.question or first.settled_by or first.id == "harmless_noise":
        return None  # its summary has the step
    return "Apply the fix." if result.decided else "Make the first cause's check."


def _compare(result: fftscope.CompareResult) -> str:
    if result.matches and result.is_in_other_order:
        return "To judge it by its indices, compare numpy.ascontiguousarray(output)."
    if result.matches:
        return (
            "If the program still goes wrong now and then, fftscope trace -- COMMAND finds races."
        )
    if result.causes and result.causes[0].id in ("normalisation", "reference_mismatch"):
        return "If you meant that convention, nothing is wrong. If not, apply the fix."
    if result.causes:
        return "Apply the fix, and compare again."
    return "fftscope trace -- COMMAND checks the program's buffers and streams."


def _lint(result: fftscope.LintResult) -> str | None:
    if result.findings:
        return "Apply each fix, and lint again."
    if result.calls:
        return "Run it under fftscope trace, or with no GPU under simulate, to check its sizes."
    return None if result.unread else f"lint reads C, C++ and CUDA. {_FOR_PYTHON}"


def _trace(result: fftscope.TraceResult | fftscope.SimulateResult) -> str | None:
    if len(result.findings) > 1:
        return "Mend the first finding and run it again, since the others may follow from it."
    if result.findings:
        return "Apply the fix, and run it again."
    if status := next((each.status for each in result.other_failures), None):
        return f"fftscope explain {status} ranks its causes." if status in CUFFT_STATUSES else None
    return _VALUES if result.calls else None


def _simulate(result: fftscope.SimulateResult) -> str | None:
    if result.problems:
        return f"simulate runs C and C++. {_FOR_PYTHON}" if result.program.endswith(".py") else None
    if not (result.values_are_real or result.findings or result.other_failures):
        return "For real values, run it at a smaller size, or on a GPU."
    return _trace(result)


def _fit(result: fftscope.FitResult) -> str | None:
    if not result.fits and any(remedy.fits for remedy in result.remedies):
        return "Take the first remedy that suits your data."
    if not result.fits and result.call:  # limit would leave out the framework's copies
        return "Ask again with a smaller size or batch."
    if not result.fits:
        return "fftscope limit finds the largest size or batch that does fit."
    if result.source != MEASURED and (result.close or result.upper_bytes > result.budget_bytes):
        return "Ask again on your GPU, where the planner's own figures replace the model's."
    if result.faster:
        return "Pad to the faster size, if that suits your data."
    return "fftscope sweep shows its memory and time beside those of other sizes."


def _limit(result: fftscope.LimitResult) -> str:
    if result.largest is None:
        return "Raise the budget, or lower the batch or the precision."
    return "Smaller is not always safer, so give the size that you choose to fftscope fit."


def _run(result: fftscope.RunResult) -> str | None:
    return "fftscope sweep shows how memory and time change with the size." if result.ok else None


def _sweep(result: fftscope.SweepResult) -> str:
    return "fftscope fit says why a size is large or slow, and what to use in its place."


def _replay(result: fftscope.ReplayResult) -> str | None:
    from fftscope.course.exercises.tasks import TASKS

    task = TASKS.get(result.name)
    return f"Fix it yourself, in the exercise of {task.lesson}." if task else None


_STEPS: dict[str, Callable[[Any], str | None]] = {
    "explain": _explain,
    "compare": _compare,
    "lint": _lint,
    "trace": _trace,
    "simulate": _simulate,
    "fit": _fit,
    "limit": _limit,
    "run": _run,
    "sweep": _sweep,
    "replay": _replay,
}
