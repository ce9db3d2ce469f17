"""A fit's verdict, its reasons, and its remedies as buttons."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from fftscope.core.transform import Transform
from fftscope.model.remedy import Remedy
from fftscope.panels.widgets import show, styled
from fftscope.tools.fit.fit import FitResult
from fftscope.views.blocks import Notes, Paragraph
from fftscope.views.html import fragment, message
from fftscope.views.results.fit import remedy_lines, verdict_box


class _RemedyRow:
    def __init__(self, apply: Callable[[Transform], None]) -> None:
        self._parts: Sequence[Transform] = []
        self.button, self._text = widgets.Button(), widgets.HTML()
        self.box = styled(widgets.HBox([self.button, self._text]), "fs-remedy")
        self.button.on_click(lambda _: apply(self._parts[0]))

    def set(self, remedy: Remedy | None) -> None:
        show(self.box, remedy is not None)
        if remedy:
            self._parts = remedy.parts
            advice, outcome, *remarks = remedy_lines(remedy)
            lines = [Paragraph([advice, " ", outcome]), *(Paragraph(r, "note") for r in remarks)]
            self._text.value = fragment(*lines)
            self.button.description = "Show a part" if remedy.chunk else "Apply"
            self.button.layout.visibility = None if remedy.parts else "hidden"


class FitWidget:
    def __init__(self, apply: Callable[[Transform], None]) -> None:
        self.result: FitResult | None = None
        self.headline = styled(widgets.HTML(), "fs-forecast")
        self._reasons = styled(widgets.HTML(), "fs-reasons")
        self._apply = apply
        self.rows: list[_RemedyRow] = []
        self.details: Any = widgets.VBox([self._reasons])

    def set(self, result: FitResult) -> None:
        self.result = result
        self.headline.value = fragment(verdict_box(result))
        self._reasons.value = fragment(Paragraph(" ".join(result.reasons)), Notes(result.notes))
        while len(self.rows) < len(result.remedies):
            self.rows.append(_RemedyRow(self._apply))
        for index, row in enumerate(self.rows):
            row.set(result.remedies[index] if index < len(result.remedies) else None)
        self.details.children = [self._reasons, *(row.box for row in self.rows)]
        show(self.details, True)

    def refuse(self, problem: str) -> None:
        self.result, self.headline.value = None, message(problem, "bad")
        show(self.details, False)
