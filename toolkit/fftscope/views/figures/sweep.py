"""A sweep's memory and time, over what the model expects of each row."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from fftscope.core.amounts import format_shape
from fftscope.core.provenance import MEASURED, time_source
from fftscope.tools.sweep.result import SweepResult, SweepRow
from fftscope.views.figures import style
from fftscope.views.figures.units import BYTES, COUNT, SECONDS, Unit

_WIDEST_LINEAR_RANGE = 30  # as a ratio


def row_places(result: SweepResult) -> Sequence[int]:
    """Where each row stands on the horizontal axis."""
    return _positions(result.rows)[0] or range(len(result.rows))


def sweep_figure(result: SweepResult, width: float = 9.6) -> Figure:
    across, label = _positions(result.rows)
    placed = sorted(zip(row_places(result), result.rows, strict=True), key=_place)
    places = [place for place, _ in placed]
    is_measured, figure = result.source == MEASURED, style.new_figure(width, 3.4)
    origin, timed = result.source, time_source(result.source, result.time_inferred)
    memory = style.add_axes(figure, (0.085, 0.24, 0.385, 0.67), f"Memory ({origin})", label, "")
    time = style.add_axes(figure, (0.585, 0.24, 0.39, 0.67), f"One execution ({timed})", label, "")

    needed = [row.estimated_needed_bytes for _, row in placed]
    expected = [row.estimated_seconds for _, row in placed]
    look: dict[str, Any] = style.MODEL_CURVE | {"color": style.BLUE, "marker": "."}
    handles = memory.plot(places, needed, label="model (need, and time)", **look)
    time.plot(places, expected, **look)
    ran = [(place, row) for place, row in placed if is_measured and row.execute_seconds]
    if ran:
        at, look = [place for place, _ in ran], style.MARKERS["measured"]
        label = f"measured (peak; median and range of {result.repeats})"
        handles += memory.plot(at, [row.peak_bytes or 0 for _, row in ran], label=label, **look)
        time.plot(at, [row.execute_seconds or 0 for _, row in ran], **look)
        least = [row.execute_min_seconds or 0 for _, row in ran]
        time.vlines(at, least, [row.execute_max_seconds or 0 for _, row in ran], style.GREEN)
    if failed := [(place, row) for place, row in placed if not row.fits]:
        at, name = [place for place, _ in failed], "failed" if is_measured else "would fail"
        heights = [row.estimated_needed_bytes for _, row in failed]
        label = f"{name} (drawn at the model's figures)" if is_measured else name
        handles += memory.plot(at, heights, label=label, **style.MARKERS[name])
        time.plot(at, [row.estimated_seconds for _, row in failed], **style.MARKERS[name])

    shows_budget = result.budget_bytes <= 4 * max(needed)
    if shows_budget:
        style.draw_budget(memory, result.budget_bytes, result.budget_bytes, "left")
    else:
        style.note_budget_off_scale(memory, result.budget_bytes, 0.01, 0.95, "left")
    _scale_up(memory, needed, BYTES)
    _scale_up(time, expected, SECONDS)
    for axes in (memory, time):
        _scale_across(axes, across, result.rows)
        axes.grid(color=style.GRID, linewidth=0.6)
    style.add_legend(figure, handles)
    return figure


def _place(placed: tuple[int, SweepRow]) -> int:
    return placed[0]


def _positions(rows: Sequence[SweepRow]) -> tuple[list[int] | None, str]:
    """The one number that tells the rows apart, if there is one."""
    if len({(len(row.shape), row.kind, row.precision, row.inplace) for row in rows}) == 1:
        axes = list(zip(*(row.shape for row in rows), strict=True))
        moving = [axis for axis, edges in enumerate(axes) if len(set(edges)) > 1]
        batches = [row.batch for row in rows]
        if not moving and len(set(batches)) > 1:
            return batches, "batch (transforms)"
        if len({axes[axis] for axis in moving}) == 1:
            return list(axes[moving[0]]), style.size_label(len(axes), tuple(moving))
    return None, ""


def _scale_up(axes: Axes, values: Sequence[float], unit: Unit) -> None:
    is_wide = max(values) > _WIDEST_LINEAR_RANGE * min(values)
    if is_wide:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    bottom, top = axes.get_ylim()
    span = (bottom, 1.5 * top) if is_wide else (0, 1.1 * top)
    ticks = unit.ticks(span[0], span[1], is_wide)
    axes.set_yticks(list(ticks), ticks.values())
    axes.set_ylim(*span)


def _scale_across(axes: Axes, across: list[int] | None, rows: Sequence[SweepRow]) -> None:
    if across is None:
        shown = range(0, len(rows), -(-len(rows) // 6))
        names = [format_shape(rows[index].shape) for index in shown]
        axes.set_xticks(shown, names, rotation=15, ha="right")
    elif max(across) > _WIDEST_LINEAR_RANGE * min(across):
        axes.set_xscale("log", base=2)
        ticks = COUNT.ticks(*axes.get_xlim(), is_log=True, most=5)
        axes.set_xticks(list(ticks), ticks.values())
    else:
        steps = 5 if max(across) < 10**6 else 3  # long numbers need the room
        axes.xaxis.set_major_locator(MaxNLocator(steps, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")
