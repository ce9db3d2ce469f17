"""The explorer's views, of which one at a time is shown and drawn."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from fftscope.core.transform import Transform
from fftscope.panels.plot_widget import PlotWidget
from fftscope.panels.widgets import row, show, styled, toggles
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit.quoted_limits import quoted_limits
from fftscope.views.blocks import Details
from fftscope.views.figures.style import DRAWING
from fftscope.views.html import fragment
from fftscope.views.live.limits import curves_frame, map_frame, sawtooth_frame
from fftscope.views.live.setting import Setting
from fftscope.views.live.speed import speed_frame
from fftscope.views.results.limit import QUOTED_TITLE, describe_quoted

LIMITS, SPEED, LAYOUT, RESULT, HISTORY = VIEWS = "Limits", "Speed", "Layout", "Result", "History"
_LIMIT_PLOTS = {"curves": curves_frame, "sawtooth": sawtooth_frame, "map": map_frame}
_HINT = "Point to read a value, and click to go there. Arrow keys and Enter do the same."


class Tabs:
    def __init__(self, changed: Callable[[], None], picked: Callable[[Transform], None]) -> None:
        self.view = styled(toggles("", VIEWS, LIMITS), "fs-views")
        self.limits = styled(toggles("", _LIMIT_PLOTS.keys(), "curves"), "fs-plots")
        self.plot = PlotWidget("fs-live", hint=_HINT, picked=picked)
        self.quoted = widgets.HTML()
        self._parts: list[tuple[Any, tuple[str, ...]]] = []
        self.bar = styled(row(self.view, self.limits), "fs-tabs")
        self._changed = changed
        self.view.observe(lambda _: self._switched(), "value")
        self.limits.observe(lambda _: changed(), "value")
        self.plot.observe(lambda _: changed(), "is_fine")
        self.only_in(self.limits, LIMITS)

    def only_in(self, widget: Any, *views: str) -> Any:
        self._parts.append((widget, views))
        show(widget, self.view.value in views)
        return widget

    @property
    def has_plot(self) -> bool:
        return self.view.value in (LIMITS, SPEED)

    def draw(self, setting: Setting | None) -> None:
        if setting is None:
            self.plot.show(None)
        elif self.has_plot:
            frame = speed_frame if self.view.value == SPEED else _LIMIT_PLOTS[self.limits.value]
            with DRAWING:
                self.plot.show(frame(setting))
            if self.view.value == LIMITS:
                # It has budgets of its own, so it is asked under one that never changes.
                asked = Estimator.modelled(setting.estimator.model, None)
                self.quoted.value = setting.slow.get(_quoted_table, asked) or ""

    def _switched(self) -> None:
        self._changed()  # first, so that the last view's plot is never seen in this one
        for widget, views in self._parts:
            show(widget, self.view.value in views)


def _quoted_table(estimator: Estimator) -> str:
    rows = quoted_limits(estimator.model, estimator.job)
    return fragment(Details(QUOTED_TITLE, list(describe_quoted(rows))))
