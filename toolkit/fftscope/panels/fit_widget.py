"""A fit's verdict, its reasons, and its remedies and faster sizes as buttons."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from fftscope.core.reading_notes import readings_apart
from fftscope.core.transform import Transform
from fftscope.model.remedies import RESIZING_CAVEAT
from fftscope.model.remedy import Remedy
from fftscope.panels.flag_words import refusal, with_panel_notes
from fftscope.panels.widgets import show, styled
from fftscope.tools.fit.result import FitResult
from fftscope.views.blocks import Notes, Paragraph, Span
from fftscope.views.html import fragment
from fftscope.views.results import fit

Advice = tuple[list[str | Span], Transform | None]  # its lines, and where Apply goes


class _AdviceRow:
    def __init__(self, apply: Callable[[Transform], None]) -> None:
        self._target: Transform | None = None
        self.button, self._text = widgets.Button(description="Apply"), widgets.HTML()
        self.box = styled(widgets.HBox([self.button, self._text]), "fs-remedy")
        self.button.on_click(lambda _: self._target and apply(self._target))

    def set(self, advice: Advice | None) -> None:
        show(self.box, advice is not None)
        if advice:
            (what, outcome, *remarks), self._target = advice
            lines = [Paragraph([what, " ", outcome]), *(Paragraph(r, "note") for r in remarks)]
            self._text.value = fragment(*lines)
            show(self.button, self._target is not None)


class AdviceList(widgets.VBox):  # type: ignore[misc]
    """Its rows are kept and reused, since making a widget takes a good part of a frame's time."""

    def __init__(self, apply: Callable[[Transform], None]) -> None:
        self.reasons = styled(widgets.HTML(), "fs-reasons")
        super().__init__([self.reasons])
        self._apply = apply
        self.rows: list[_AdviceRow] = []

    def set(self, reasons: str, notes: Sequence[str], advice: Sequence[Advice]) -> None:
        self.reasons.value = fragment(Paragraph(reasons), *with_panel_notes([Notes(notes)]))
        while len(self.rows) < len(advice):
            self.rows.append(_AdviceRow(self._apply))
        for index, row in enumerate(self.rows):
            row.set(advice[index] if index < len(advice) else None)
        self.children: Any = [*(row.box for row in self.rows), self.reasons]


class FitWidget:
    def __init__(self, apply: Callable[[Transform], None]) -> None:
        self.result: FitResult | None = None
        self.problem = ""  # why there is no result
        self.headline = styled(widgets.HTML(), "fs-forecast")
        self.memory, self.speed = AdviceList(apply), AdviceList(apply)

    def set(self, result: FitResult) -> None:
        self.result, self.headline.value = result, fragment(fit.verdict_box(result))

    def refuse(self, problem: str) -> None:
        self.result, self.problem, self.headline.value = None, problem, refusal(problem)

    def show_advice(self, of_memory: bool, of_speed: bool) -> None:
        result = self.result and readings_apart(self.result)[1]  # the verdict shows those
        if result is None:
            self.memory.set("", (), ())
            self.speed.set("", (), ())
        elif of_memory:
            remedies = [(fit.remedy_lines(result, r), _whole_of(r)) for r in result.remedies]
            self.memory.set(" ".join(result.reasons), result.notes, remedies)
        elif of_speed:
            sizes = [
                (fit.faster_lines(result, each), each.transform) for each in result.faster or ()
            ]
            notes = [RESIZING_CAVEAT, *result.notes] if sizes else result.notes
            self.speed.set(fit.time_reason(result), notes, sizes)


def _whole_of(remedy: Remedy) -> Transform | None:
    """The controls cannot show data that stays on the card beside a part, so that has no button."""
    return remedy.parts[0] if len(remedy.parts) == 1 and not remedy.resident_bytes else None
