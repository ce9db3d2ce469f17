"""A panel's layout view: the presets, and under them the arguments, the picture and the call."""

import ipywidgets as widgets

from fftscope.core.errors import InputError
from fftscope.core.layout import INPUT_ARGUMENTS, OUTPUT_ARGUMENTS
from fftscope.core.plan_call import plan_call
from fftscope.core.transform import Transform
from fftscope.panels.controls import TransformControls
from fftscope.panels.layout_fields import CUSTOM, ROWS
from fftscope.panels.widgets import plot, row, set_plot, show, styled, wide
from fftscope.views.blocks import Paragraph
from fftscope.views.figures.layout import layout_figure
from fftscope.views.figures.style import DRAWING, to_png
from fftscope.views.html import fragment, message
from fftscope.views.parts import buffer_sizes

_MEANINGS = {
    ROWS: "Each transform follows the one before, with no gap.",
    "columns": "The batch is the fastest axis, as it is for the columns of a matrix.",
    "pitched": "Each line is padded to the next multiple of 512 bytes, much as by cudaMallocPitch.",
    "interleaved": "One channel of three, in a buffer that holds them all.",
    CUSTOM: "The arguments count elements. They follow the size and the batch in their pattern.",
}


class LayoutView:
    def __init__(self, controls: TransformControls) -> None:
        self._controls, self._fields = controls, controls.layout
        self._drawn: Transform | None = None
        self._preset = ROWS
        self.opener = widgets.ToggleButton(
            description="Buffers", icon="caret-right", tooltip="Show or hide the layout's details"
        )
        self.hint = styled(widgets.HTML(), "fs-layout-hint")
        self.picture = plot("fs-layout-picture")
        self.call = styled(widgets.HTML(), "fs-call")
        sides = (
            row(*(self._fields.fields[name] for name in names))
            for names in (INPUT_ARGUMENTS, OUTPUT_ARGUMENTS)
        )
        self._details = widgets.VBox([*sides, self.hint, wide(self.picture), self.call])
        show(self._details, False)
        self._fields.preset.layout.flex = "1 1 420px"
        top = row(self._fields.preset, styled(self.opener, "fs-opener"))
        self.box = styled(widgets.VBox([top, self._details]), "fs-group", "fs-layout")
        self.opener.observe(lambda _: self._opened_or_closed(), "value")

    def refresh(self) -> None:
        """It opens when a layout is first chosen. Closed, it draws nothing, to keep frames fast."""
        before, self._preset = self._preset, self._fields.preset.value
        if self.opener.value:
            self._fill()
        elif before == ROWS != self._preset:
            self.opener.value = True

    def _fill(self) -> None:
        try:
            asked = self._controls.unchecked_transform
            self._fields.follow(asked)
            self._draw(asked)
        except InputError:
            self._drawn = None
            set_plot(self.picture, None)
        try:
            transform = self._controls.transform
        except InputError as error:
            self.hint.value, self.call.value = message(str(error), "bad"), ""
        else:
            self.hint.value = fragment(Paragraph(self._hint(transform), "note"))
            self.call.value = fragment(
                Paragraph(plan_call(transform), "copy"), buffer_sizes(transform)
            )

    def _draw(self, transform: Transform) -> None:
        if transform != self._drawn:
            with DRAWING:
                set_plot(self.picture, to_png(layout_figure(transform)))
            self._drawn = transform

    def _hint(self, transform: Transform) -> str:
        preset = self._fields.preset.value
        sentences = [_MEANINGS[preset]]
        if preset == "columns" and transform.batch == 1:
            sentences.append("Raise the batch to have more than one column.")
        if preset == "columns" and transform.kind != "c2c":
            sentences.append("Real columns cannot be transformed in place.")
        return " ".join(sentences)

    def _opened_or_closed(self) -> None:
        self.opener.icon = "caret-down" if self.opener.value else "caret-right"
        show(self._details, self.opener.value)
        self.refresh()
