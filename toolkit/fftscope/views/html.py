"""Blocks as HTML. Every value is escaped."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from fftscope.core.text import printable
from fftscope.views.blocks import Block, Box, Listing, Plot, Remark, Tone, is_empty, spans

_CONTEXT = 4  # lines on each side of a remark that are never folded

_SourceLine = tuple[int, str, list[Remark]]


def data_url(image: bytes, encoding: str = "png") -> str:
    return f"data:image/{encoding};base64,{base64.b64encode(image).decode()}"


def _drawn(plot: Plot) -> str:
    from fftscope.views.figures.style import DRAWING, to_png

    with DRAWING:
        return data_url(to_png(plot.draw()))


def _stretches(listing: Listing) -> Iterator[tuple[bool, list[_SourceLine]]]:
    """The lines in runs, and whether each run is folded away for being far from any remark."""
    remarks: dict[int, list[Remark]] = defaultdict(list)
    for remark in listing.remarks:
        remarks[remark.line].append(remark)
    numbers, near = sorted(listing.lines), set[int]()
    for index, number in enumerate(numbers):
        if number in remarks:
            near.update(numbers[max(0, index - _CONTEXT) : index + _CONTEXT + 1])
    for is_near, run in groupby(numbers, key=near.__contains__):
        rows = [(number, listing.lines[number], remarks.get(number, [])) for number in run]
        yield not is_near and len(rows) > _CONTEXT, rows


templates = Environment(
    loader=PackageLoader("fftscope.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(data_uri=_drawn, spans=spans, kind=lambda value: type(value).__name__)
templates.globals.update(is_empty=is_empty, stretches=_stretches)


@cache
def stylesheet() -> str:
    css = files("fftscope.views").joinpath("style.css").read_text(encoding="utf-8")
    return f"<style>{css}</style>"


def fragment(*blocks: Block, links: bool = True) -> str:
    """Without `links` for a page, since the notebooks that they lead to do not travel with it."""
    return printable(templates.get_template("blocks.html").render(described=blocks, links=links))


def message(text: str, tone: Tone = "quiet") -> str:
    return fragment(Box(text, tone=tone, role="message"))
