"""Blocks as text, for the terminal and for `str`. Nothing is read as markup."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import cast

from rich import table as rich
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from fftscope.core.text import printable
from fftscope.views import blocks
from fftscope.views.blocks import Block, Phrase, Span

_UNWRAPPED = 1_000_000  # columns
_STYLES = {
    "strong": "bold",
    "heading": "bold",
    "quiet": "dim",
    "note": "dim",
    "terminal": "dim",
    "failed": "red",
    "good": "green",
    "close": "yellow",
    "bad": "red",
}


def styled_text(described: Iterable[Block], width: int | None = None) -> Text:
    """Lines are wrapped only if there is a `width`. The result's `plain` has no colour."""
    drawn: list[Text] = []
    for is_listing, run in groupby(described, key=lambda block: isinstance(block, blocks.Listing)):
        if is_listing:
            drawn += map(_listing, cast(Iterable[blocks.Listing], run))
        else:
            drawn.append(_wrapped(list(run), width))
    return Text("\n\n").join(filter(None, drawn))


def _listing(listing: blocks.Listing) -> Text:
    lines = []
    for line, severity, kind, message, fix in listing.remarks:
        place = _text(f"{listing.name}:{line}: ", "strong")
        level = _text(f"{severity}: ", "close" if severity == "warning" else "bad")
        lines.append(Text.assemble(place, level, _text(f"{message} [{kind}]")))
        if code := listing.lines.get(line, "").strip():
            lines.append(_text(f"    {code}"))
        if fix:
            lines.append(_text(f"  Fix: {fix}", "note"))
    return Text("\n").join(lines)


def _wrapped(described: Iterable[Block], width: int | None) -> Text:
    console = Console(file=io.StringIO(), width=width or _UNWRAPPED, height=1, force_jupyter=False)
    lines = []
    for segments in console.render_lines(_group(described), pad=False):
        lines.append(Text.assemble(*((part.text, part.style or "") for part in segments)))
        lines[-1].rstrip()
    return Text("\n").join(lines)


def _group(described: Iterable[Block]) -> Group:
    drawn: list[RenderableType] = []
    wants_gap = False
    for block in described:
        if blocks.is_empty(block) or not (parts := list(_draw(block))):
            continue
        is_heading = isinstance(block, blocks.Paragraph) and block.style in ("heading", "apart")
        is_folded = isinstance(block, blocks.Details) and block.title_only
        is_apart = isinstance(block, blocks.Box | blocks.Table | blocks.Details) and not is_folded
        if drawn and (wants_gap or is_apart or is_heading):
            drawn.append(Text())
        drawn += parts
        wants_gap = is_apart
    return Group(*drawn)


def _draw(block: Block) -> Iterator[RenderableType]:
    match block:
        case blocks.Box(title, inner, tone, role):
            yield _text(title, tone)
            yield Padding(_group(inner), (0, 0, 0, 0 if role == "summary" else 2), expand=False)
        case blocks.Details(is_secret=True):
            return
        case blocks.Details(title, _, True):
            yield _text(title)
        case blocks.Details(title, inner) if (group := _group(inner)).renderables:
            yield from (_text(title, "heading"), group)
        case blocks.Paragraph(text, "code" | "copy"):
            yield Padding(_text(text), (0, 0, 0, 2), expand=False)
        case blocks.Paragraph(text, style):
            yield _text(text, style)
        case blocks.Origin(source, text):
            yield _text(f"{source.capitalize()} {text}")
        case blocks.Facts(facts):
            yield _labelled([(_text(label, "quiet"), _text(value)) for label, value in facts], 2)
        case blocks.Items(items, numbered):
            marks = [Text(f"  {n}." if numbered else "  -") for n in range(1, len(items) + 1)]
            texts = [Text("\n").join(_text(line) for line in item if line) for item in items]
            yield _labelled(list(zip(marks, texts, strict=True)), 1)
        case blocks.Notes(notes):
            yield _labelled([(_text("Note:", "note"), _text(note, "note")) for note in notes], 1)
        case blocks.Table(columns, rows, failed_rows):
            table = rich.Table(box=None, pad_edge=False)
            for title in columns:
                table.add_column(
                    _text(title.lstrip(">")),
                    justify="right" if title.startswith(">") else "left",
                    overflow="fold",
                )
            for index, row in enumerate(rows):
                table.add_row(*map(_text, row), style="red" if index in failed_rows else None)
            yield table


def _labelled(rows: Sequence[tuple[Text, Text]], gap: int) -> rich.Table:
    columns = rich.Column(no_wrap=True), rich.Column(overflow="fold")
    grid = rich.Table.grid(*columns, padding=(0, gap, 0, 0))
    for row in rows:
        grid.add_row(*row)
    return grid


def _text(phrase: Phrase, style: str = "plain") -> Text:
    text = Text(style=_STYLES.get(style, ""), overflow="fold")
    for span in blocks.spans(phrase):
        words = printable(span if isinstance(span, str) else span.text)
        look = span.style if isinstance(span, Span) else "plain"
        if look != "aside":
            text.append(f"\n  {words}" if look == "code" else words, _STYLES.get(look))
    return text
