"""A plot that reads out the point under the pointer, and passes on a click."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from fftscope.core.transform import Transform
from fftscope.panels.widgets import styled
from fftscope.views.html import data_url
from fftscope.views.live.frame import FINE_PIXELS, PLAIN_PIXELS, Frame, Pointed


def _as_sent(frame: Frame) -> dict[str, str]:
    """A data URL is quicker to show than a blob, which goes by way of the browser's own process."""
    return {"source": data_url(frame.image, frame.encoding), "description": frame.description}


class PlotWidget(anywidget.AnyWidget):
    _esm = files("fftscope.panels").joinpath("plot_widget.js").read_text(encoding="utf-8")
    frame = traitlets.Dict().tag(sync=True)
    pointed = traitlets.Dict().tag(sync=True)
    hint = traitlets.Unicode().tag(sync=True)
    plain_pixels = traitlets.Int(PLAIN_PIXELS).tag(sync=True)
    is_fine = traitlets.Bool().tag(sync=True)  # the page says whether it would stretch a plain one

    def __init__(
        self, *classes: str, hint: str = "", picked: Callable[[Transform], None] | None = None
    ) -> None:
        super().__init__(hint=hint)
        styled(self, *classes)
        self._picked = picked
        self.shown: Frame | None = None
        self._pointed: Pointed | None = None
        self.on_msg(lambda _, message, buffers: self.answer(message))

    @property
    def pixels(self) -> int:
        """How wide a live picture should be."""
        return FINE_PIXELS if self.is_fine else PLAIN_PIXELS

    def show(self, frame: Frame | None) -> None:
        """None hides it. A reading moves to what is now nearest to its place."""
        self.shown, before = frame, self._pointed
        with self.hold_sync():
            self.frame = _as_sent(frame) if frame else {}
            self._point(frame.nearest(before.x, before.y) if frame and before else None)

    def answer(self, message: dict[str, Any]) -> None:
        frame, action = self.shown, message["action"]
        if frame is None or action == "leave":
            self._point(None)
        elif action == "step":
            pointed = self._pointed or frame.first()
            for _ in range(message["count"] if self._pointed else 0):
                pointed = pointed and (
                    frame.next_from(pointed, message["right"], message["down"]) or pointed
                )
            self._point(pointed)
        elif "x" in message:
            self._point(frame.nearest(message["x"], message["y"]))
        target = self._pointed and self._pointed.reading.transform
        if action == "pick" and self._picked and target:
            self._picked(target)

    def _point(self, pointed: Pointed | None) -> None:
        self._pointed = pointed
        if pointed is None:
            self.pointed = {}
        else:
            x, y, (text, transform) = pointed
            self.pointed = {
                "x": x,
                "y": y,
                "text": text,
                "can_pick": bool(self._picked and transform),
            }
