"""A table of runs and sweeps."""

from collections.abc import Sequence

from fftscope.core.amounts import format_bytes, format_seconds
from fftscope.tools.run.result import RunResult
from fftscope.tools.sweep.result import SweepResult
from fftscope.views.blocks import Phrase, Span, Table
from fftscope.views.results.run import peak_or_shortage, run_outcome, run_settings
from fftscope.views.results.sweep import sweep_outcome, sweep_subject


def history_table(records: Sequence[tuple[int, RunResult | SweepResult]]) -> Table:
    """One row for each numbered record."""
    rows: list[list[Phrase]] = []
    failed = set()
    for number, record in records:
        if isinstance(record, RunResult):
            peak = ("peak " if record.ok else "") + peak_or_shortage(record)
            what, outcome = run_settings(record), f"{run_outcome(record)}: {peak}"
            if record.execute_seconds:
                outcome += f", {format_seconds(record.execute_seconds)}"
            if not record.ok:
                failed.add(len(rows))
        else:
            what, outcome = f"Sweep of {sweep_subject(record)}", sweep_outcome(record)
        device = record.provenance.device.name.removeprefix("NVIDIA ")
        origin: Phrase = [Span(record.source, "badge"), " ", Span(device, "quiet")]
        rows.append([str(number), what, format_bytes(record.budget_bytes), outcome, origin])
    return Table(("#", "What", ">Budget", "Outcome", "Figures"), rows, failed)
