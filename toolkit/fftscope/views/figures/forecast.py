"""Memory against size and against batch. Only what moves is redrawn, over a cached background."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.provenance import MEASURED
from fftscope.core.transform import Transform
from fftscope.model.model import Model
from fftscope.tools.limit.curves import Curve, awkward_curve, batch_curve, smooth_curve
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.run.result import RunResult
from fftscope.views.figures import style

_SIZE_SPANS = {1: (4, 2**36), 2: (4, 2**18), 3: (4, 2**12)}  # by how many axes vary
_BATCH_SPAN = (1, 2**28)
_INT32_POINTS = 2**31
_CURVE: dict[str, Any] = {"linestyle": (0, (4, 1.5)), "linewidth": 1.5}
_MARKERS: dict[str, dict[str, Any]] = {
    "your choice": {"marker": "o", "markersize": 11, "markerfacecolor": "none", "mew": 1.6},
    "run, measured": {"marker": "D", "markersize": 5, "color": style.GREEN},
    "run, modelled": {"marker": "D", "markersize": 5, "color": style.GREEN, "mfc": "white"},
    "failed, measured": {"marker": "X", "markersize": 7, "color": style.RED},
    "failed, modelled": {"marker": "X", "markersize": 7, "color": style.RED, "mfc": "white"},
}


def _marker(name: str) -> dict[str, Any]:
    return {"linestyle": "", "color": style.INK, "label": name} | _MARKERS[name]


class _Panel:
    """The moving artists of one pair of axes."""

    def __init__(self, axes: Axes, curve_colours: Sequence[str]) -> None:
        self._axes = axes
        self._curves = [axes.plot([], [], color=colour, **_CURVE)[0] for colour in curve_colours]
        self._limits = [
            axes.axvline(1, color=colour, linewidth=1.1, linestyle=":")
            for colour in (style.MUTED, *curve_colours)
        ]
        self._markers = {
            name: axes.plot([], [], clip_on=False, **_marker(name))[0] for name in _MARKERS
        }
        self._artists = [*self._curves, *self._limits, *self._markers.values()]
        for artist in self._artists:
            artist.set_animated(True)

    def draw(
        self,
        family: TransformRange,
        curves: Sequence[tuple[Curve, str]],
        choice: Transform,
        peak: int,
        runs: Sequence[RunResult],
    ) -> list[style.Label]:
        """Draw the curves, limits and markers. Returns the limits' labels."""
        limits: list[tuple[int | None, str]] = [
            (family.most_within(_INT32_POINTS), "2³¹ points at ")
        ]
        for line, (curve, label) in zip(self._curves, curves, strict=True):
            line.set_data(curve.numbers, curve.peak_bytes)
            limits.append((curve.limit, label))
        labels = []
        corner = self._axes.bbox  # the lower right, which a rising curve leaves empty
        for row, (line, (number, label)) in enumerate(zip(self._limits, limits, strict=True)):
            line.set_data([number or 1] * 2, [0, 1 if number else 0])
            if number:
                place = corner.x1 - 2, corner.y0 + corner.height * (0.035 + 0.085 * row)
                labels.append(
                    style.Label(label + style.format_count(number), place, str(line.get_color()))
                )

        points: dict[str, list[tuple[int | None, int]]] = {name: [] for name in _MARKERS}
        chosen = choice.shape[family.axes[0]] if family.axes else choice.batch
        points["your choice"].append((chosen, peak))
        for run in runs:
            # A failed run is drawn where it would have peaked, which only a planner can measure.
            measured = (run.source if run.ok else run.plan_source) == MEASURED
            measured = measured and not run.spilled_bytes
            name = ("run" if run.ok else "failed") + (", measured" if measured else ", modelled")
            height = run.peak_bytes if run.ok else run.data_bytes + run.work_bytes + run.plan_bytes
            number = chosen if run.transform == choice else family.number_of(run.transform)
            points[name].append((number, height))
        (left, right), (bottom, top) = self._axes.get_xlim(), self._axes.get_ylim()
        for name, marker in self._markers.items():
            shown = [
                (x, y) for x, y in points[name] if x and left <= x <= right and bottom <= y <= top
            ]
            marker.set_data([x for x, _ in shown], [y for _, y in shown])
        if not len(self._markers["your choice"].get_xydata()):  # type: ignore[arg-type]
            text = f"your choice is off scale: {format_bytes(peak)}"
            labels.append(style.Label(text, (corner.x1 - 2, corner.y1 - 12), style.INK))
        for artist in self._artists:
            self._axes.draw_artist(artist)
        return labels


class _Frame:
    """A figure whose axes, labels and legend are drawn once."""

    def __init__(self, size_title: str, varied_axes: int, budget: int) -> None:
        self.figure = style.new_figure(9.6, 3.0, dpi=120)
        self.size_span = _SIZE_SPANS[varied_axes]
        memory_span = (MIB, max(16 * budget, 64 * MIB))
        panels = []
        for left, title, label, span, colours in (
            (0.08, "size", size_title, self.size_span, (style.BLUE, style.PURPLE)),
            (0.58, "batch", "batch (transforms)", _BATCH_SPAN, (style.INK,)),
        ):
            box, title = (left, 0.23, 0.4, 0.68), f"Memory against {title} (curves modelled)"
            axes = style.add_axes(self.figure, box, title, label, "peak memory")
            style.log_axes(axes, span, memory_span)
            style.draw_budget(axes, budget, budget, "right" if span is _BATCH_SPAN else "left")
            panels.append(_Panel(axes, colours))
        self.size_panel, self.batch_panel = panels
        legend = [
            Line2D([], [], color=style.BLUE, label="smooth (factors ≤ 7)", **_CURVE),
            Line2D([], [], color=style.PURPLE, label="awkward (factor > 127)", **_CURVE),
            *(Line2D([], [], **_marker(name)) for name in _MARKERS),
        ]
        style.add_legend(self.figure, legend)
        self.figure.canvas.draw()
        self.background = style.canvas_of(self.figure).copy_from_bbox(self.figure.bbox)


_frame = lru_cache(maxsize=12)(_Frame)


def size_label(rank: int, axes: tuple[int, ...]) -> str:
    if rank == 1:
        return "length (points)"
    return f"size of {'every axis' if len(axes) > 1 else f'axis {axes[0]}'} (points)"


def forecast_jpeg(
    model: Model, choice: Transform, axes: tuple[int, ...], budget: int, runs: Sequence[RunResult]
) -> bytes:
    """Both panels for `choice`. The size panel varies `axes` together."""
    sizes, batches = TransformRange.around(choice, axes), TransformRange.around(choice, ())
    peak = model.footprint(choice).paged_peak_bytes
    with style.DRAWING:
        frame = _frame(size_label(choice.rank, axes), len(axes), budget)
        style.canvas_of(frame.figure).restore_region(frame.background)
        size_curves = [
            (smooth_curve(model, sizes, frame.size_span[1], budget), "largest smooth: "),
            (awkward_curve(model, sizes, frame.size_span[1], budget), "largest awkward: ≈"),
        ]
        labels = frame.size_panel.draw(sizes, size_curves, choice, peak, runs)
        batch_curves = [(batch_curve(model, batches, _BATCH_SPAN[1], budget), "largest batch: ")]
        labels += frame.batch_panel.draw(batches, batch_curves, choice, peak, runs)
        return style.encode_frame(frame.figure, labels)
