"""Runs and the rows of sweeps, as the points that they make on the live plots."""

from collections.abc import Iterable
from typing import NamedTuple

from fftscope.core.amounts import format_bytes, format_seconds
from fftscope.core.provenance import MEASURED, time_source
from fftscope.core.transform import Transform
from fftscope.model.model import Model
from fftscope.tools.run.result import RunResult
from fftscope.tools.sweep.result import SweepResult, SweepRow
from fftscope.views.live.frame import Reading
from fftscope.views.parts import size_and_batch
from fftscope.views.results.run import peak_or_shortage, run_outcome
from fftscope.views.results.sweep import row_outcome, spread_text

_SAME_BUDGET = 0.98  # a card's free memory moves a little between runs


class Mark(NamedTuple):
    transform: Transform
    marker: str  # a name in style.MARKERS
    nbytes: int  # its peak, or for a failure what it needs
    seconds: float | None  # for a failure, what the model expects
    record: RunResult | SweepRow

    @property
    def seconds_range(self) -> tuple[float, float] | None:
        row = self.record
        if isinstance(row, SweepRow) and row.execute_min_seconds and row.execute_max_seconds:
            return row.execute_min_seconds, row.execute_max_seconds
        return None

    def reading(self) -> Reading:
        record = self.record
        source: str = record.source
        if isinstance(record, RunResult):
            parts = [
                run_outcome(record).lower(),
                ("peak " if record.ok else "") + peak_or_shortage(record),
            ]
            if record.execute_seconds:
                parts.append(f"first execution {format_seconds(record.execute_seconds)}")
        elif record.fits:
            source = time_source(source, record.time_inferred)
            parts = [f"peak {format_bytes(self.nbytes)}", format_seconds(record.execute_seconds)]
            if self.seconds_range:
                parts[-1] += f" {spread_text(record)}"
                parts.append(f"planned in {format_seconds(record.plan_seconds)}")
        else:
            parts = [f"failed: {row_outcome(record)}"]
        text = f"{size_and_batch(self.transform)}: {', '.join(parts)} ({source})."
        return Reading(text, self.transform)


def marks_of(records: Iterable[RunResult | SweepResult], model: Model, budget: int) -> list[Mark]:
    """The last run and row of each transform that say something about this card and budget."""
    found: dict[tuple[Transform, str, str], Mark] = {}
    for record in records:
        if model.speaks_for(record.provenance.device):
            had_as_much = record.budget_bytes >= _SAME_BUDGET * budget
            for mark in (
                [run_mark(record)] if isinstance(record, RunResult) else sweep_marks(record)
            ):
                if had_as_much or "fail" not in mark.marker:
                    found[mark.transform, record.source, record.record_kind] = mark
    return list(found.values())


def _marker(source: str, has_run: bool) -> str:
    if source == MEASURED:
        return "measured" if has_run else "failed"
    return "modelled" if has_run else "would fail"


def run_mark(run: RunResult) -> Mark:
    has_run = run.ok and not run.spilled_bytes
    nbytes = run.peak_bytes if has_run else run.needed_bytes
    seconds = run.execute_seconds if has_run else None
    return Mark(run.transform, _marker(run.source, has_run), nbytes, seconds, run)


def sweep_marks(sweep: SweepResult) -> list[Mark]:
    return [
        Mark(
            row.transform,
            _marker(row.source, bool(row.fits)),
            (row.fits and row.peak_bytes) or row.estimated_needed_bytes,
            (row.fits and row.execute_seconds) or row.estimated_seconds,
            row,
        )
        for row in sweep.rows
    ]
