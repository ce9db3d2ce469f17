"""A correlation's output, with its peak against the true shift."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fftscope.core.amounts import format_shape
from fftscope.core.provenance import MEASURED
from fftscope.tools.run.correlation import Correlation
from fftscope.views.figures import style

_MAX_LINE_POINTS = 2048
_HEIGHT_LABEL = "|correlation| (1 = perfect match)"


def drawn_heights(correlation: Correlation) -> NDArray[Any]:
    """The line, or the plane that has the peak. No value passes 1, which takes no noise at all."""
    return np.asarray(correlation.magnitude[correlation.peak[:-2]] * correlation.scene.amplitude)


def correlation_figure(correlation: Correlation, width: float) -> Figure:
    figure = style.new_figure(width, 3.0)
    origin = "measured" if correlation.source == MEASURED else "on the CPU"
    draw = _draw_line if correlation.magnitude.ndim == 1 else _draw_surface
    style.add_legend(figure, draw(figure, correlation, origin))
    return figure


def _draw_line(figure: Figure, correlation: Correlation, origin: str) -> list[Any]:
    scene, magnitude = correlation.scene, drawn_heights(correlation)
    title = f"GPS PRN {scene.prn} correlation ({origin})"
    xlabel = f"delay (samples, of {len(magnitude):,} in one code period)"
    axes = style.add_axes(figure, (0.17, 0.25, 0.78, 0.66), title, xlabel, _HEIGHT_LABEL)
    # Each drawn point is the largest of its stretch, so that no peak is skipped.
    starts = np.arange(0, len(magnitude), -(-len(magnitude) // _MAX_LINE_POINTS))
    axes.plot(starts, np.maximum.reduceat(magnitude, starts), color=style.BLUE, linewidth=0.7)
    axes.set_xlim(0, len(magnitude))
    axes.set_ylim(0, 1.15 * max(scene.amplitude, float(magnitude.max())))
    (shift,), (peak,) = scene.shift, correlation.peak
    truth = axes.axvline(
        shift, color=style.RED, linewidth=1.2, linestyle=":", label=f"true delay {shift:,}"
    )
    return [truth, _mark_peak(axes, correlation, peak, float(magnitude[peak]))]


def _draw_surface(figure: Figure, correlation: Correlation, origin: str) -> list[Any]:
    scene, peak = correlation.scene, correlation.peak
    rank = len(scene.shape)
    plane = f", in plane {peak[0]} of axis 0" if rank == 3 else ""
    axes = style.add_axes(
        figure,
        (0.15, 0.24, 0.63, 0.66),
        f"{format_shape(scene.shape)} correlation ({origin})",
        f"shift on axis {rank - 1} (samples){plane}",
        f"shift on axis {rank - 2} (samples)",
    )
    surface = drawn_heights(correlation)
    top = max(scene.amplitude, float(surface.max()))
    image = axes.imshow(surface, cmap="Blues", origin="lower", aspect="auto", vmin=0, vmax=top)
    bar = figure.colorbar(image, cax=figure.add_axes((0.8, 0.24, 0.025, 0.66)))
    bar.set_label(_HEIGHT_LABEL, fontsize=style.SMALL, color=style.MUTED)
    bar.ax.tick_params(labelsize=style.SMALL, colors=style.MUTED, length=2)
    guide: dict[str, Any] = {"color": style.RED, "linewidth": 0.9, "linestyle": ":"}
    axes.axvline(scene.shift[-1], **guide)
    truth = axes.axhline(scene.shift[-2], label=f"true {scene.shift}", **guide)
    return [truth, _mark_peak(axes, correlation, peak[-1], peak[-2])]


def _mark_peak(axes: Axes, correlation: Correlation, x: float, y: float) -> Any:
    peak = correlation.peak
    where = f"{peak[0]:,}" if len(peak) == 1 else str(peak)
    return axes.plot(
        x,
        y,
        "o",
        markersize=11,
        markerfacecolor="none",
        markeredgecolor=style.INK if correlation.found else style.RED,
        clip_on=False,
        label=f"peak {where}: {'found' if correlation.found else 'lost'}",
    )[0]
