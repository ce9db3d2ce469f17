"""A button for each transform in pasted code, and the explorer that it opens."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from fftscope.core.errors import InputError
from fftscope.core.transform import Transform
from fftscope.panels.widgets import row, show
from fftscope.tools.lint.result import LintResult

_MOST_OFFERED = 4


class FoundTransforms:
    """`options` gives the explorer's keywords, and `tell` shows why it cannot be opened."""

    def __init__(self, options: Callable[[], dict[str, Any]], tell: Callable[[str], None]) -> None:
        self.explorer: Any = None
        self.buttons: dict[Transform, Any] = {}
        self._options, self._tell = options, tell
        self._made_with: dict[str, Any] | None = None
        self._open: Transform | None = None
        self._row = row()
        self.box = widgets.VBox([self._row])

    def offer(self, linted: LintResult | None) -> None:
        rows = sorted(linted.transforms if linted else (), key=lambda each: -each.needed_bytes)
        found = list(dict.fromkeys(each.transform for each in rows))[:_MOST_OFFERED]
        earlier = self.buttons
        self.buttons = {each: earlier.pop(each, None) or self._button(each) for each in found}
        self._row.children = list(self.buttons.values())
        for button in earlier.values():
            button.close()
        self._show(self._open if self._open in found else None)

    def _button(self, transform: Transform) -> Any:
        button = widgets.Button(description=f"Explore {transform}", layout={"width": "auto"})
        button.tooltip = "Open this transform from the code in the explorer, or close it"
        button.on_click(lambda _: self._press(transform))
        return button

    def _press(self, transform: Transform) -> None:
        if transform == self._open:
            self._show(None)
            return
        try:
            self._load(transform)
        except InputError as error:
            self._tell(str(error))
        else:
            self._show(transform)

    def _load(self, transform: Transform) -> None:
        from fftscope.panels.explorer.panel import explorer  # whose plots are slow to import

        options = self._options()
        if options == self._made_with:  # so it keeps its history
            self.explorer.transform = transform
        else:
            self.explorer, self._made_with = explorer(transform, **options), options
            self.box.children = [self._row, self.explorer]

    def _show(self, transform: Transform | None) -> None:
        self._open = transform
        for each, button in self.buttons.items():
            button.icon = "caret-down" if each == transform else "caret-right"
        if self.explorer:
            show(self.explorer, transform is not None)
