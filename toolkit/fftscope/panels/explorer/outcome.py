"""The result view: one run, with a correlation through the same device, or one sweep."""

from collections.abc import Callable

import ipywidgets as widgets

from fftscope.core.gps_codes import PRNS
from fftscope.core.transform import Transform
from fftscope.panels.plot_widget import PlotWidget
from fftscope.panels.widgets import show, styled, toggles
from fftscope.tools.run.correlation import Correlation
from fftscope.tools.run.result import RunResult
from fftscope.tools.run.scene import Scene, scene_for
from fftscope.tools.sweep.result import SweepResult
from fftscope.views.blocks import Block, Box
from fftscope.views.figures.style import DRAWING
from fftscope.views.html import fragment, message
from fftscope.views.live.results import correlation_frame, cycle_frame, sweep_frame
from fftscope.views.results import sweep
from fftscope.views.results.run import run_box


class OutcomeView:
    def __init__(
        self, scene_changed: Callable[[], None], picked: Callable[[Transform], None]
    ) -> None:
        self.result: RunResult | SweepResult | None = None
        self.correlation: Correlation | None = None
        self.work_area = toggles("Work area", [("cuFFT's", "auto"), ("manual", "manual")], "auto")
        self.earlier = styled(widgets.HTML(), "fs-earlier")
        self.summary = styled(
            widgets.HTML(message("Run plans, executes and checks this transform.")), "fs-summary"
        )
        self.details = styled(widgets.HTML(), "fs-run-details")
        self.cycle_plot = PlotWidget("fs-cycle", "fs-pair")
        self.correlation_plot = PlotWidget("fs-correlation")
        self.sweep_plot = PlotWidget("fs-sweep-plot", picked=picked)
        self._caption = widgets.HTML()
        slider = {"continuous_update": False, "layout": {"width": "auto"}}
        self.prn = widgets.IntSlider(7, PRNS[0], PRNS[-1], description="PRN", **slider)
        self.delay = widgets.IntSlider(30, 0, 99, description="Delay (%)", **slider)
        self.snr = widgets.IntSlider(-15, -60, 10, description="SNR (dB)", **slider)
        self._sliders = widgets.VBox([self.prn, styled(self.delay, "fs-delay"), self.snr])
        show(self._sliders, False)
        beside = widgets.VBox([self.correlation_plot, self._sliders, self._caption])
        self._plots = styled(widgets.HBox([self.cycle_plot, styled(beside, "fs-pair")]), "fs-wrap")
        show(self._plots, False)
        self.box = widgets.VBox(
            [self.earlier, self.summary, self._plots, self.sweep_plot, self.details]
        )
        for control in self._sliders.children:
            control.observe(lambda _: scene_changed(), "value")

    def scene(self, transform: Transform) -> Scene:
        return scene_for(transform, self.prn.value, self.delay.value / 100, self.snr.value)

    def mark_earlier(self, is_earlier: bool) -> None:
        what = "run" if isinstance(self.result, RunResult) else "sweep"
        text = f"An earlier {what}: the controls have changed since."
        self.earlier.value = message(text, "close") if is_earlier and self.result else ""

    def show_run(self, result: RunResult) -> None:
        self._show(result, run_box(result))
        with DRAWING:
            self.cycle_plot.show(cycle_frame(result))
        self.correlation_plot.show(None)
        self.sweep_plot.show(None)
        show(self._sliders, result.ok)
        self.prn.description = "PRN" if result.transform.rank == 1 else "Pattern"
        self._caption.value = "" if result.ok else message("No correlation: the transform failed.")

    def show_sweep(self, result: SweepResult) -> None:
        self._show(result, sweep.sweep_box(result), *sweep.describe_rows(result))
        with DRAWING:
            self.sweep_plot.show(sweep_frame(result))

    def show_correlation(self, correlation: Correlation) -> None:
        self.correlation = correlation
        with DRAWING:
            self.correlation_plot.show(correlation_frame(correlation))
        used = Transform(correlation.scene.shape, precision=correlation.scene.precision)
        resized = isinstance(self.result, RunResult) and used.shape != self.result.transform.shape
        self._caption.value = message(
            f"Forward, multiply, inverse: {used}"
            f"{', the nearest size that can be drawn' if resized else ''}. SNR is per sample."
        )

    def _show(self, result: RunResult | SweepResult, box: Box, *others: Block) -> None:
        """The headline and its origin go above the plots, and the rest below."""
        self.result, self.correlation = result, None
        self.summary.value = fragment(box._replace(blocks=box.blocks[:1]))
        self.details.value = fragment(*box.blocks[1:], *others)
        show(self._plots, isinstance(result, RunResult))
