"""Memory through one run's cycle, and the peaks of several runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.provenance import MEASURED
from fftscope.tools.run.result import MemorySplit, RunResult, memory_splits
from fftscope.views.figures import style

_BUDGET_IN_VIEW = 5  # a budget further above the peak than this would flatten the bars
_WANTED: dict[str, Any] = {"facecolor": "none", "edgecolor": style.RED, "hatch": "////", "lw": 0.8}


def _part_patches() -> list[Patch]:
    return [Patch(facecolor=colour, label=name) for name, colour in style.PARTS]


def _wanted_bytes(result: RunResult) -> int:
    return (result.failure and result.failure.wanted_bytes) or 0


def _wanted_is_only_modelled(result: RunResult) -> bool:
    return bool(result.failure and result.failure.wanted_source not in (None, result.source))


def _origin(result: RunResult) -> str:
    return "spilled" if result.spilled_bytes else result.source


def cycle_figure(result: RunResult, width: float = 4.8) -> Figure:
    names = [step.name.replace("_", " ") for step in result.steps]
    splits = memory_splits(result.steps)
    failed = next((index for index, step in enumerate(result.steps) if not step.ok), None)
    if result.failure and failed is None:  # the worker was lost before the step was recorded
        failed = len(names)
        names.append(result.failure.step)
        splits.append(splits[-1] if splits else MemorySplit(0, 0, 0))
    wanted = _wanted_bytes(result)
    highest = max(result.peak_bytes, MIB, 0 if failed is None else sum(splits[failed]) + wanted)
    budget_in_view = result.budget_bytes <= _BUDGET_IN_VIEW * highest
    top = 1.22 * max(highest, result.budget_bytes if budget_in_view else 0)

    figure = style.new_figure(width, 3.0)
    title = f"Memory through the cycle ({_origin(result)})"
    box = (0.62 / width, 0.25, 1 - 0.7 / width, 0.66)
    axes, unit = style.memory_axes(figure, box, title, "", top, grid="y")
    totals = np.zeros(len(names))
    for part, (_, colour) in enumerate(style.PARTS):
        heights = np.array([split[part] for split in splits]) / unit
        axes.bar(range(len(names)), heights, 0.72, bottom=totals, color=colour)
        totals = totals + heights
    axes.set_xticks(range(len(names)), names, rotation=35 if len(names) > 1.7 * width else 0)
    axes.set_xlim(-0.6, max(len(names), 4) - 0.4)

    handles = _part_patches()
    if budget_in_view:
        style.draw_budget(axes, result.budget_bytes / unit, result.budget_bytes)
    else:
        style.note_budget_off_scale(axes, result.budget_bytes, 0.01, 0.95, "left")
    if failed is None:
        _label(axes, int(totals.argmax()), totals.max(), f"peak {format_bytes(result.peak_bytes)}")
    else:
        if wanted:
            axes.bar(failed, wanted / unit, 0.72, bottom=totals[failed], **_WANTED)
            label = "wanted\n(modelled)" if _wanted_is_only_modelled(result) else "wanted"
            handles.append(Patch(label=label, **_WANTED))
        status = (result.failure and result.failure.status) or "failed"
        _label(axes, failed, totals[failed] + wanted / unit, f"✕ {status}", style.RED)
        axes.get_xticklabels()[failed].set(color=style.RED, fontweight="bold")
    style.add_legend(figure, handles)
    return figure


def _label(axes: Axes, step: float, height: float, text: str, colour: str = style.INK) -> None:
    # Centred on the first bar, it would cross the axis.
    x, side = (step - 0.36, "left") if step < 1 else (step, "center")
    look = {"fontweight": "bold", "color": colour, "bbox": style.BACKING}
    style.annotate(axes, text, (x, height), (0, 4), ha=side, **look)


def comparison_figure(runs: Mapping[int, RunResult], width: float) -> Figure:
    """One bar for each numbered run, at its peak."""
    height = 1.15 + 0.24 * len(runs)
    figure = style.new_figure(width, height)
    highest = max(max(r.peak_bytes + _wanted_bytes(r) for r in runs.values()), MIB)
    unit, unit_name = style.unit_for(highest)
    box = (0.13, 0.68 / height, 0.85, 1 - 0.98 / height)
    axes = style.add_axes(figure, box, "Runs compared", f"reached, and wanted ({unit_name})", "")
    axes.grid(axis="x", color=style.GRID, linewidth=0.6)
    for row, result in enumerate(runs.values()):
        peak = max(memory_splits(result.steps), key=sum, default=MemorySplit(0, 0, 0))
        left, opacity = 0.0, 1.0 if result.source == MEASURED else 0.75
        for nbytes, (_, colour) in zip(peak, style.PARTS, strict=True):
            axes.barh(row, nbytes / unit, 0.6, left=left, color=colour, alpha=opacity)
            left += nbytes / unit
        if wanted := _wanted_bytes(result):
            axes.barh(row, wanted / unit, 0.6, left=left, **_WANTED)
            if _wanted_is_only_modelled(result):
                axes.text(
                    left, row, " modelled", va="center", fontsize=style.SMALL, bbox=style.BACKING
                )
        axes.vlines(result.budget_bytes / unit, row - 0.45, row + 0.45, color=style.RED)
    axes.set_yticks(range(len(runs)), [f"#{n} {_origin(result)}" for n, result in runs.items()])
    axes.set_xlim(0, 1.05 * highest / unit)
    axes.set_ylim(len(runs) - 0.4, -0.6)
    extras = [
        Patch(label="wanted", **_WANTED),
        Line2D([], [], color=style.RED, marker="|", markersize=9, linestyle="", label="budget"),
    ]
    style.add_legend(figure, [*_part_patches(), *extras])
    return figure
