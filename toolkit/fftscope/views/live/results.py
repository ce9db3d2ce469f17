"""The figures of a run, a correlation and a sweep, with spots to read."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fftscope.core.amounts import format_bytes
from fftscope.tools.run.correlation import Correlation
from fftscope.tools.run.result import RunResult, memory_splits
from fftscope.tools.sweep.result import SweepResult
from fftscope.views.figures import style
from fftscope.views.figures.correlation import correlation_figure, drawn_heights
from fftscope.views.figures.run_steps import comparison_figure, cycle_figure
from fftscope.views.figures.sweep import row_places, sweep_figure
from fftscope.views.live.frame import Frame, Reading, Spots
from fftscope.views.live.marks import run_mark, sweep_marks
from fftscope.views.live.sheet import places_of

_HALF_WIDTH, _WIDTH = 3.7, 7.4  # in inches
_MOST_SPOTS = 4096


def _spots(
    figure: Figure, pane: int, xs: ArrayLike, ys: ArrayLike, read: Callable[[int], Reading]
) -> Spots:
    pixels = figure.axes[pane].transData.transform(np.column_stack([xs, ys]))
    return Spots(places_of(figure, pixels), read)


def cycle_frame(result: RunResult) -> Frame:
    figure, splits = cycle_figure(result, _HALF_WIDTH), memory_splits(result.steps)

    def read(index: int) -> Reading:
        step, names = result.steps[index], (name for name, _ in style.PARTS)
        parts = (f"{name} {format_bytes(n)}" for name, n in zip(names, splits[index], strict=True))
        return Reading(
            f"After {step.name.replace('_', ' ')}: {', '.join(parts)} ({result.source})."
        )

    # Several to a bar, so that any part of its column reads it.
    steps, heights = np.meshgrid(range(len(splits)), np.linspace(*figure.axes[0].get_ylim(), 12))
    spots = _spots(figure, 0, steps.flat, heights.flat, lambda index: read(index % len(splits)))
    return Frame(style.to_png(figure), "png", "Memory through the cycle", [spots])


def correlation_frame(correlation: Correlation) -> Frame:
    figure, heights = correlation_figure(correlation, _HALF_WIDTH), drawn_heights(correlation)
    # The highest, since those are what a reader looks for. The peak comes first.
    chosen = np.argsort(-heights, axis=None)[:_MOST_SPOTS]
    indices = np.unravel_index(chosen, heights.shape)

    def read(index: int) -> Reading:
        shift = ", ".join(f"{axis[index]:,}" for axis in indices)
        return Reading(f"At a shift of {shift}: {heights.flat[chosen[index]]:.3f}.")

    ys = heights[indices] if heights.ndim == 1 else indices[0]
    spots = _spots(figure, 0, indices[-1], ys, read)
    return Frame(style.to_png(figure), "png", "The correlation's output", [spots])


def sweep_frame(result: SweepResult) -> Frame:
    figure, marks, places = sweep_figure(result, _WIDTH), sweep_marks(result), row_places(result)
    heights = [mark.nbytes for mark in marks], [mark.seconds or 0 for mark in marks]
    spots = [
        _spots(figure, pane, places, heights[pane], lambda index: marks[index].reading())
        for pane in range(2)
    ]
    return Frame(style.to_png(figure), "png", "Memory and time of each transform", spots)


def comparison_frame(runs: Mapping[int, RunResult]) -> Frame:
    figure, marks = comparison_figure(runs, _WIDTH), [run_mark(run) for run in runs.values()]
    rows, lengths = np.meshgrid(range(len(runs)), np.linspace(*figure.axes[0].get_xlim(), 24))
    spots = _spots(figure, 0, lengths.flat, rows.flat, lambda n: marks[n % len(runs)].reading())
    return Frame(style.to_png(figure), "png", "The peaks of the runs", [spots])
