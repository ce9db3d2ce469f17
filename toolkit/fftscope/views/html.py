"""Blocks as HTML. Every value is escaped."""

import base64
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from fftscope.core.text import printable
from fftscope.views.blocks import Block, Box, Plot, Tone, is_empty, spans


def data_url(image: bytes, encoding: str = "png") -> str:
    return f"data:image/{encoding};base64,{base64.b64encode(image).decode()}"


def _drawn(plot: Plot) -> str:
    from fftscope.views.figures.style import DRAWING, to_png

    with DRAWING:
        return data_url(to_png(plot.draw()))


templates = Environment(
    loader=PackageLoader("fftscope.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(data_uri=_drawn, spans=spans, kind=lambda value: type(value).__name__)
templates.globals.update(is_empty=is_empty)


@cache
def stylesheet() -> str:
    css = files("fftscope.views").joinpath("style.css").read_text(encoding="utf-8")
    return f"<style>{css}</style>"


def fragment(*blocks: Block, links: bool = True) -> str:
    """Without `links` for a page, since the notebooks that they lead to do not travel with it."""
    return printable(templates.get_template("blocks.html").render(described=blocks, links=links))


def message(text: str, tone: Tone = "quiet") -> str:
    return fragment(Box(text, tone=tone, role="message"))
