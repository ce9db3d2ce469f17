"""Small pieces that panels are built from."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from html import escape
from typing import Any

import ipywidgets as widgets

from fftscope.views.html import stylesheet

FIELD_LAYOUT = {"width": "auto", "flex": "1 1 300px", "min_width": "0"}


def styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(name)
    return widget


def style_widget() -> Any:
    return widgets.HTML(stylesheet(), layout={"display": "none"})


def heading(text: str) -> Any:
    return styled(widgets.HTML(escape(text)), "fs-heading")


def group(title: str, children: Iterable[Any], flex: str) -> Any:
    return styled(widgets.VBox([heading(title), *children], layout={"flex": flex}), "fs-group")


def row(*children: Any) -> Any:
    return styled(widgets.HBox(children), "fs-row")


def toggles(description: str, options: Iterable[Any], value: object) -> Any:
    return widgets.ToggleButtons(
        description=description, options=list(options), value=value, layout={"width": "auto"}
    )


def plot(*classes: str) -> Any:
    """An image that stays hidden until it has something to show."""
    return styled(widgets.Image(format="png", layout={"display": "none"}), "fs-plot", *classes)


def wide(image: Any) -> Any:
    """A two-panel figure scrolls in a narrow window, where shrinking would make it unreadable."""
    return styled(widgets.Box([image]), "fs-wide")


@contextmanager
def sent_afterwards(held: Iterable[Any]) -> Iterator[None]:
    """Changes that reach the page together are painted once, and not each in its turn."""
    with ExitStack() as stack:
        for widget in held:
            stack.enter_context(widget.hold_sync())
        yield


class Muted:
    """True inside `with`, for callbacks to ignore the changes that their own panel makes."""

    def __init__(self) -> None:
        self._depth = 0

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1

    def __bool__(self) -> bool:
        return self._depth > 0


def show(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


def set_plot(image: Any, content: bytes | None) -> None:
    if content is not None:
        image.value = content
    show(image, content is not None)
