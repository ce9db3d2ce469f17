"""What the explorer and the limits explorer share: a verdict that follows the controls."""

import threading
from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets

from fftscope.core.errors import InputError
from fftscope.core.transform import Transform, TransformLike, as_transform
from fftscope.model.choose import ModelOptions
from fftscope.panels.chooser import TransformChooser
from fftscope.panels.fit_widget import FitWidget
from fftscope.panels.runner import RunControls


class TransformPanel(widgets.VBox):  # type: ignore[misc]
    _runner: RunControls

    def __init__(
        self, backend: str, asked: ModelOptions, more_controls: Sequence[Any] = ()
    ) -> None:
        super().__init__()
        self.add_class("fftscope")
        self._refreshing = threading.RLock()
        self._chooser = TransformChooser(backend, asked, self._refresh, more_controls)
        self._controls, self._budget = self._chooser.controls, self._chooser.budget
        self._verdict = FitWidget(self._controls.set)

    @property
    def transform(self) -> Transform:
        """What the controls show. Assign to it to move them."""
        return self._controls.transform

    @transform.setter
    def transform(self, transform: TransformLike) -> None:
        self._controls.set(as_transform(transform))

    def _open(self, transform: Transform, budget: int | str | None, rows: Sequence[Any]) -> None:
        """Put `rows` under the controls, and draw for the first time."""
        self._budget.set(budget)
        self.children = [*self._chooser.rows, *rows]
        self._controls.set(transform)

    def _refresh(self) -> None:
        if not self.children:  # not open yet
            return
        with self._refreshing:
            try:
                self._draw(self.transform)
            except InputError as error:
                self._verdict.refuse(str(error))
            self._show_plots(self._verdict.result is not None)
            self._runner.allow(self._verdict.result is not None)
            self._chooser.layout_view.refresh()

    def _draw(self, transform: Transform) -> None:
        raise NotImplementedError

    def _show_plots(self, visible: bool) -> None:
        raise NotImplementedError
