"""Times a fit's transform, its faster sizes and its remedies on the GPU."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fftscope.core.amounts import format_shape
from fftscope.core.provenance import MEASURED
from fftscope.core.transform import Transform
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.model.remedies import rank_remedies
from fftscope.model.remedy import Remedy
from fftscope.tools.fit.result import FitResult
from fftscope.tools.fit.speed import FasterSize
from fftscope.tools.sweep.result import SweepRow
from fftscope.tools.sweep.sweep import run_sweep


def with_times_measured(choice: DeviceChoice, job: Job, result: FitResult) -> FitResult:
    """Nothing is run outside the budget, so a transform that does not fit keeps its estimate."""
    own = result.transform if result.fits else None
    wanted = [own, *(each.transform for each in result.faster or ())]
    wanted += (part for each in result.remedies if each.confirmed for part in each.parts)
    transforms = list(dict.fromkeys(filter(None, wanted)))
    if not transforms:
        return replace(result, notes=(*result.notes, "Nothing was timed: no one plan could run."))
    budgeted = replace(choice, budget=result.budget_bytes)
    swept = run_sweep(budgeted, job.part("timing"), transforms, raises_if_stopped=True)
    timed = {row.transform: row for row in swept.rows if row.fits}
    seconds = timed[own].execute_seconds if own in timed else None
    faster = sorted(_measured_sizes(result, timed, seconds), key=lambda each: -each.speedup)
    notes = [f"{row.transform} was not timed. {row.problem}" for row in swept.rows if not row.fits]
    if not swept.complete:
        notes += (f"Only {len(swept.rows)} of {swept.asked} were tried.", *swept.notes)
    if slower := [each.transform for each in faster if each.speedup <= 1 and each.transform]:
        shapes = ", ".join(format_shape(each.shape) for each in slower)
        notes.append(f"The model expected {shapes} to be faster, but it measured no faster.")
    if faster and own is None:
        notes.append("The faster sizes' figures stay modelled: there is no run to compare with.")
    return replace(
        result,
        measured_seconds=seconds,
        faster=tuple(each for each in faster if each.speedup > 1),
        remedies=rank_remedies(_measured_remedy(each, timed) for each in result.remedies),
        notes=(*result.notes, *notes),
    )


def _measured_sizes(
    result: FitResult, timed: Mapping[Transform, SweepRow], seconds: float | None
) -> Iterator[FasterSize]:
    for each in result.faster or ():
        row = timed.get(each.transform) if each.transform else None
        if seconds and row and row.execute_seconds and row.peak_bytes:
            speedup = seconds / row.execute_seconds
            yield FasterSize(each.transform, speedup, row.peak_bytes, MEASURED, row.execute_seconds)
        else:
            yield each


def _measured_remedy(remedy: Remedy, timed: Mapping[Transform, SweepRow]) -> Remedy:
    if not (remedy.executions and all(part in timed for part in remedy.parts)):
        return remedy
    counted = zip(remedy.executions, remedy.parts, strict=True)
    seconds = sum(count * (timed[part].execute_seconds or 0) for count, part in counted)
    return replace(remedy, seconds=seconds, seconds_source=MEASURED)
