"""The history view: past runs and sweeps, and a comparison of the runs."""

import threading
from collections.abc import Callable, Iterable

import ipywidgets as widgets

from fftscope.core.transform import Transform
from fftscope.panels.explorer.files import Kept
from fftscope.panels.plot_widget import PlotWidget
from fftscope.panels.widgets import row, show, styled
from fftscope.tools.run.result import RunResult
from fftscope.views.figures.style import DRAWING
from fftscope.views.history import history_table
from fftscope.views.html import fragment, message
from fftscope.views.live.results import comparison_frame

_COMPARED_RUNS = 10


class HistoryView:
    def __init__(self, recall: Callable[[Kept], None], picked: Callable[[Transform], None]) -> None:
        self.records: tuple[Kept, ...] = ()
        self._adding = threading.Lock()  # Load and a run may end together
        empty = message("Runs and sweeps gather here. Load brings back those that were saved.")
        self._table = widgets.HTML(empty, layout={"max_height": "220px", "overflow": "auto"})
        self.comparison = PlotWidget("fs-comparison", picked=picked)
        self.chooser = widgets.Dropdown(description="Number", layout={"width": "150px"})
        self.recall_button = widgets.Button(
            description="Show again", tooltip="Bring back its controls and its result"
        )
        self._actions = row(self.chooser, self.recall_button)
        show(self._actions, False)
        self.box = styled(widgets.VBox([self._actions, self._table, self.comparison]), "fs-history")
        self.recall_button.on_click(lambda _: recall(self.records[self.chooser.value - 1]))

    def add(self, records: Iterable[Kept]) -> None:
        with self._adding:
            self.records += tuple(records)
            self._show()

    def _show(self) -> None:
        numbered = list(enumerate(self.records, start=1))
        if not numbered:
            return
        self._table.value = fragment(history_table(numbered[::-1]))
        self.chooser.options = [(f"#{number}", number) for number, _ in numbered]
        self.chooser.value = len(numbered)
        show(self._actions, True)
        runs = [(number, each) for number, each in numbered if isinstance(each, RunResult)]
        if len(runs) > 1:
            with DRAWING:
                self.comparison.show(comparison_frame(dict(reversed(runs[-_COMPARED_RUNS:]))))
