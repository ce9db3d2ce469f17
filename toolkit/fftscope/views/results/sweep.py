"""Memory and time over several sizes or batches."""

import math
from collections.abc import Iterator

from fftscope.core.amounts import format_bytes, format_seconds, format_shape
from fftscope.core.provenance import MEASURED
from fftscope.core.text import counted
from fftscope.core.transform import Transform
from fftscope.tools.sweep.result import SweepResult, SweepRow
from fftscope.views.blocks import Block, Box, Details, Notes, Paragraph, Plot, Table, Tone
from fftscope.views.kinds import ResultView
from fftscope.views.parts import bullets, bytes_or_dash, origin, size_and_batch, summary_box

_MOST_UNFOLDED_ROWS = 12


def describe(result: SweepResult) -> Iterator[Block]:
    def draw() -> object:
        from fftscope.views.figures.sweep import sweep_figure

        return sweep_figure(result)

    yield sweep_box(result)
    if result.rows:
        yield Plot("Memory and time of each transform", draw)
    yield from describe_rows(result)


def describe_rows(result: SweepResult) -> Iterator[Block]:
    table = _table(result)
    yield table if len(result.rows) <= _MOST_UNFOLDED_ROWS else Details("Rows", [table])
    failed = [row for row in result.rows if row.problem]
    # Rows that fail in one way read alike, so the first of each stands for them.
    first_of_each = {row_outcome(row): row for row in reversed(failed)}
    examples = sorted(first_of_each.values(), key=failed.index)
    yield bullets(f"{size_and_batch(row.transform)}: {row.problem}" for row in examples)
    more = len(failed) - len(examples)
    yield Notes(
        [f"The CSV and the record explain {counted(more, 'more failure')}."] if more else []
    )
    yield Notes(result.notes)


def sweep_outcome(result: SweepResult) -> str:
    fitting = sum(row.fits is True for row in result.rows)
    lost = sum(row.fits is None for row in result.rows)
    text = f"{fitting:,} of {len(result.rows):,} {'ran' if result.source == MEASURED else 'fit'}"
    text += f", {lost:,} failed for another cause than memory" if lost else ""
    return (
        text
        if result.complete
        else f"Stopped after {len(result.rows):,} of {result.asked:,}: {text}"
    )


def sweep_subject(result: SweepResult) -> str:
    """What the rows have in common."""
    count = counted(len(result.rows), "transform")
    if not result.rows:
        return count
    if not _are_alike(result):
        return f"{count} of several types"
    shapes = sorted((row.shape for row in result.rows), key=math.prod)
    batches = sorted(row.batch for row in result.rows)
    sizes = " to ".join(dict.fromkeys(map(format_shape, (shapes[0], shapes[-1]))))
    if batches[-1] > 1:
        sizes += ", batch " + " to ".join(dict.fromkeys(f"{batches[n]:,}" for n in (0, -1)))
    return f"{count} ({_type(result.rows[0].transform)}): {sizes}"


def spread_text(row: SweepRow) -> str:
    if row.execute_min_seconds is None or row.execute_max_seconds is None:
        return "–"
    half_range = (row.execute_max_seconds - row.execute_min_seconds) / 2
    return f"±{half_range / (row.execute_seconds or 1):.1%}"


def sweep_notice(result: SweepResult) -> str:
    """For a panel, whose plots show the rest."""
    how = "" if result.source == MEASURED else " Without a GPU, these points are modelled."
    return f"{sweep_outcome(result)}.{how} Result has the rows."


def sweep_box(result: SweepResult) -> Box:
    if result.source == MEASURED:
        method = (
            f"Each time is the median of {result.repeats} warm executions, and its spread is half "
            "their range. The output was not checked: fftscope run does that."
        )
    else:
        method = "Nothing was run: memory and time are the model's."
    tone: Tone = "close" if _is_bad_news(result) else "good"
    about = origin(result.source, result.provenance.device), Paragraph(sweep_subject(result))
    headline = f"{sweep_outcome(result)} in {format_bytes(result.budget_bytes)}."
    return summary_box(headline, tone, [*about, Notes([method])])


def _table(result: SweepResult) -> Table:
    is_measured, are_alike = result.source == MEASURED, _are_alike(result)
    columns = [">Shape" if are_alike else "Transform", ">Batch", "Outcome", ">Peak", ">Work area"]
    columns += (
        [">Plan", ">Execute", ">Spread", ">Modelled"] if is_measured else [">Need", ">Execute"]
    )
    if result.time_inferred:
        columns[-1] = ">Inferred" if is_measured else ">Execute (inferred)"
    rows = []
    for row in result.rows:
        name = format_shape(row.shape)
        cells = [name if are_alike else f"{name} {_type(row.transform)}", f"{row.batch:,}"]
        cells += row_outcome(row), bytes_or_dash(row.peak_bytes), bytes_or_dash(row.work_bytes)
        if is_measured:
            cells += format_seconds(row.plan_seconds), format_seconds(row.execute_seconds)
            cells += spread_text(row), format_seconds(row.estimated_seconds)
        else:
            cells += format_bytes(row.estimated_needed_bytes), format_seconds(row.execute_seconds)
        rows.append(cells)
    return Table(columns, rows, {index for index, row in enumerate(result.rows) if not row.fits})


def row_outcome(row: SweepRow) -> str:
    if row.fits:
        return "ran" if row.source == MEASURED else "fits"
    if row.execute_seconds is not None:
        return "spilled"
    if row.status and row.source != MEASURED:
        return f"would give {row.status}"
    return row.status or ("worker lost" if row.fits is None else "over budget")


def _type(transform: Transform) -> str:
    strided = ", strided" if transform.is_strided else ""
    return transform.type_in_words + strided


def _are_alike(result: SweepResult) -> bool:
    return len({(row.kind, row.precision, row.inplace) for row in result.rows}) <= 1


def _is_bad_news(result: SweepResult) -> bool:
    return not (result.complete and all(row.fits for row in result.rows))


VIEW = ResultView(SweepResult, "A sweep", describe, _is_bad_news)
