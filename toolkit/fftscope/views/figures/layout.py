"""The input and the output buffer of a transform, element by element."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from numpy.typing import NDArray

from fftscope.core.amounts import format_bytes, format_shape
from fftscope.core.errors import InputError
from fftscope.core.layout import INPUT_ARGUMENTS, OUTPUT_ARGUMENTS
from fftscope.core.layout_rules import check_layout
from fftscope.core.transform import Transform
from fftscope.views.figures import style
from fftscope.views.figures.buffer_grid import BufferGrid, Measure, Use, buffer_grids
from fftscope.views.figures.miniature import miniature
from fftscope.views.figures.style import Label

# Tints of the shared colours, light enough to write on. A letter says the same as each.
_TINTS = ("#a6d3f0", "#f7d488", "#9adbc5", "#e3b9dc")
_GAP: dict[str, Any] = {"facecolor": "#f1f2f4", "edgecolor": "#c3c9d1", "linewidth": 0.5}
_BORROWED: dict[str, Any] = _GAP | {"edgecolor": "#8c959f", "hatch": "/////"}
_MOST_STRIPES = 4

# In inches, which are also the axes' units, from the top left.
_MARGIN, _HEADER, _TITLES, _LEGEND = 0.1, 0.36, 0.58, 0.36
_NARROWEST, _WIDEST, _ROW, _STRIPE, _TIER = 0.22, 0.4, 0.23, 0.16, 0.19
_ADDRESSES, _SIDE_LABELS, _SIDE_TIER = 0.28, 0.85, 0.1


class _Buffer(NamedTuple):
    grid: BufferGrid
    titles: tuple[str, str, str]
    is_exact: bool
    overlap_is_wrong: bool

    @property
    def across(self) -> list[Measure]:
        return [measure for measure in self.grid.measures if measure.cells <= self.grid.columns]

    @property
    def down(self) -> list[Measure]:
        return [measure for measure in self.grid.measures if measure.cells > self.grid.columns]

    @property
    def indent(self) -> float:
        measures = _SIDE_LABELS + _SIDE_TIER * len(self.down) if self.down else 0
        return measures + (_ADDRESSES if self.is_exact else 0)

    @property
    def row_height(self) -> float:
        return max(_ROW, _STRIPE * min(self.grid.depth, _MOST_STRIPES))

    @property
    def shared_look(self) -> dict[str, Any]:
        colour = style.RED if self.overlap_is_wrong else style.INK
        return {"facecolor": "none", "edgecolor": colour, "linewidth": 1.5}


class _Place(NamedTuple):
    """Where a grid's cells are."""

    left: float
    top: float
    width: float
    height: float
    columns: int

    def corner(self, address: int) -> tuple[float, float]:
        row, column = divmod(address, self.columns)
        return self.left + column * self.width, self.top + row * self.height

    def middle(self, address: int) -> tuple[float, float]:
        x, y = self.corner(address)
        return x + self.width / 2, y + self.height / 2

    def cell(self, address: int, stripe: int = 0, stripes: int = 1) -> Path:
        (x, y), height, square = self.corner(address), self.height / stripes, Path.unit_rectangle()
        corner = x, y + stripe * height
        return Path(np.multiply(square.vertices, (self.width, height)) + corner, square.codes)


class _Line(NamedTuple):
    points: tuple[tuple[float, float], ...]
    marker: str = ""
    marker_size: float = 0


@dataclass(frozen=True)
class Sketch:
    """The picture without its text. Those of two sizes are equal where only the text differs."""

    small: Transform
    width: float
    height: float
    places: tuple[_Place, ...]
    lines: tuple[_Line, ...]
    wrong_overlaps: tuple[bool, ...]
    buffers: tuple[_Buffer, ...] = field(compare=False)

    def cells(self) -> tuple[NDArray[np.float64], Callable[[int], str]]:
        """The middle of each cell, and what lies in the cell of an index."""
        cells = [
            (side, at) for side, each in enumerate(self.buffers) for at in range(each.grid.length)
        ]

        def text(index: int) -> str:
            side, address = cells[index]
            buffer = self.buffers[side]
            uses = [
                f"element {use.place} of transform {use.transform}"
                for use in buffer.grid.uses.get(address, ())
            ]
            unused = "room for the spectrum" if address in buffer.grid.borrowed else "a gap"
            where = f"offset {address}" + ("" if buffer.is_exact else " of the miniature")
            return f"{'Output' if side else 'Input'}, {where}: {' and '.join(uses) or unused}."

        return np.array([self.places[side].middle(address) for side, address in cells]), text


def layout_figure(transform: Transform) -> Figure:
    sketch, labels = sketch_layout(transform, 9.6)
    figure = draw_cells_and_lines(sketch)
    for each in labels:
        figure.axes[0].text(
            each.x,
            each.y,
            each.text,
            color=each.colour,
            fontsize=each.size,
            weight="bold" if each.is_bold else "normal",
            ha=each.side,
            va="center",
            bbox=style.BACKING | {"alpha": 1, "pad": 2} if each.is_backed else None,
        )
    return figure


def sketch_layout(transform: Transform, width: float) -> tuple[Sketch, list[Label]]:
    """It takes a layout that cannot work, unless that leaves an element with no address."""
    works = _works(transform)
    small = miniature(transform)
    buffers = [
        _Buffer(
            grid,
            _titles(transform, is_output=bool(index)),
            is_exact=small is transform,
            overlap_is_wrong=not works and not _may_overlap(transform, is_output=bool(index)),
        )
        for index, grid in enumerate(buffer_grids(transform, small))
    ]
    places, corners, height = _arrange(buffers, width)
    parts: list[Label | _Line] = [Label(_scale_note(transform, small), _MARGIN, 0.15, style.MUTED)]
    if not works:
        warning = "✕ This layout cannot work"
        parts.append(
            Label(warning, width - _MARGIN, 0.15, style.RED, "right", is_bold=True, is_backed=True)
        )
    for buffer, place, (left, top) in zip(buffers, places, corners, strict=True):
        title, *details = buffer.titles
        parts.append(Label(title, left, top + 0.08, size=style.NORMAL, is_bold=True))
        for line, detail in enumerate(details):
            parts.append(Label(detail, left, top + 0.26 + 0.16 * line, style.MUTED))
        parts += *_offsets(buffer, place), *_across(buffer, place), *_down(buffer, place)
    lines = tuple(part for part in parts if isinstance(part, _Line))
    wrong_overlaps = tuple(buffer.overlap_is_wrong for buffer in buffers)
    sketch = Sketch(small, width, height, tuple(places), lines, wrong_overlaps, tuple(buffers))
    return sketch, [part for part in parts if isinstance(part, Label)]


def draw_cells_and_lines(sketch: Sketch, dpi: int = 150) -> Figure:
    figure = style.new_figure(sketch.width, sketch.height, dpi)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, sketch.width), ylim=(sketch.height, 0))
    axes.set_axis_off()
    for buffer, place in zip(sketch.buffers, sketch.places, strict=True):
        _draw_cells(axes, buffer, place)
    for points, marker, size in sketch.lines:
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, color=style.INK, linewidth=0.8, marker=marker, markersize=size)
    style.add_legend(figure, _legend(sketch.buffers, sketch.small))
    return figure


def _works(transform: Transform) -> bool:
    if transform.layout is None:
        return True
    sides = transform.buffer_shapes
    try:
        check_layout(*sides, transform.inplace)
    except InputError:
        if any(len(side.embedding) != transform.rank or min(side.steps) < 1 for side in sides):
            raise
        return False
    return True


def _may_overlap(transform: Transform, is_output: bool) -> bool:
    """Whether this side's shared elements are only read, and each by a different transform."""
    if is_output or transform.inplace or transform.kind == "c2r":
        return False
    return not transform.buffer_shapes[0]._replace(batch=1).overlaps


def _scale_note(transform: Transform, small: Transform) -> str:
    if small is transform:
        return "Every element is drawn. The number before a row is its first element's offset."
    batch = f", batch {small.batch}" if small.batch > 1 else ""
    return (
        f"Not to scale: drawn as size {format_shape(small.shape)}{batch}, in the same pattern. "
        "The arguments have their true values."
    )


def _titles(transform: Transform, is_output: bool) -> tuple[str, str, str]:
    side = transform.buffer_shapes[is_output]
    if transform.inplace and is_output:
        title = "Output, written to the same buffer"
    else:
        size = format_bytes(transform.buffer_bytes[is_output])
        title = f"{'Output, written to' if is_output else 'Input, read from'} a buffer of {size}"
    values = f"{format_shape(side.shape)} {'complex' if side.is_complex else 'real'} values"
    if side.is_complex and transform.kind != "c2c":
        values += f" ({transform.shape[-1]}/2 + 1 bins)"
    embed, stride, distance = OUTPUT_ARGUMENTS if is_output else INPUT_ARGUMENTS
    if transform.layout is None:
        arguments = f"{embed} NULL, so cuFFT sets {stride} and {distance} itself"
    else:
        arguments = (
            f"{embed} {format_shape(side.embedding)}, {stride} {side.stride}, "
            f"{distance} {side.distance}"
        )
    return title, f"{values}, batch {side.batch}", arguments


def _arrange(
    buffers: list[_Buffer], width: float
) -> tuple[list[_Place], list[tuple[float, float]], float]:
    """Side by side if there is room. Returns the grids, their titles' corners and the height."""
    indent = max(buffer.indent for buffer in buffers)
    widest = max(buffer.grid.width for buffer in buffers)
    unit = min((width / 2 - 3 * _MARGIN - each.indent) / each.grid.width for each in buffers)
    is_stacked = unit < _NARROWEST
    if is_stacked:
        unit = (width - 2 * _MARGIN - indent) / widest
    places, corners, bottom = [], [], _HEADER
    for index, buffer in enumerate(buffers):
        if is_stacked:
            left, top, tiers = _MARGIN, bottom + 0.15 * index, len(buffer.across)
        else:
            left, top = _MARGIN + index * width / 2, _HEADER
            indent, tiers = buffer.indent, max(len(each.across) for each in buffers)
        grid, grid_top = buffer.grid, top + _TITLES + _TIER * tiers
        cell_width = min(unit, _WIDEST) * grid.cell_width
        places.append(_Place(left + indent, grid_top, cell_width, buffer.row_height, grid.columns))
        corners.append((left, top))
        bottom = max(bottom, grid_top + grid.rows * buffer.row_height)
    return places, corners, bottom + _LEGEND


def _name(use: Use) -> str:
    return f"{ascii_uppercase[use.transform]}{use.place}"


@lru_cache(maxsize=1024)
def _outline(name: str, is_bold: bool) -> Path:
    """One unit high and centred. As text, the cells' names would be most of the drawing's time."""
    font = FontProperties(weight="bold" if is_bold else "normal")
    path = TextPath((0, 0), name, size=1, prop=font)
    points = np.asarray(path.vertices)
    middle = points[:, 0].max() / 2 + 0.02, 0.36
    return Path((points - middle) * (1, -1), path.codes)


def _fill(axes: Axes, paths: list[Path], **look: Any) -> None:
    axes.add_collection(PathCollection(paths, **look), autolim=False)


def _draw_cells(axes: Axes, buffer: _Buffer, place: _Place) -> None:
    grid = buffer.grid
    gaps = set(range(grid.length)) - grid.uses.keys() - grid.borrowed
    _fill(axes, list(map(place.cell, gaps)), **_GAP)
    _fill(axes, list(map(place.cell, grid.borrowed)), **_BORROWED)
    stripes, tints, outlines = [], [], []
    longest = max(len(_name(use)) for uses in grid.uses.values() for use in uses)
    size = min(style.SMALL / 72, 1.2 * place.width / longest)
    for address, uses in grid.uses.items():
        (x, y), shown = place.corner(address), uses[:_MOST_STRIPES]
        names = list(map(_name, shown))
        if len(uses) > len(shown):
            names[-1] = f"+{len(uses) - len(shown) + 1}"
        for row, (use, name) in enumerate(zip(shown, names, strict=True)):
            stripes.append(place.cell(address, row, len(shown)))
            tints.append(_TINTS[use.transform % len(_TINTS)])
            outline = _outline(name, is_bold=use.place == 0)
            middle = x + place.width / 2, y + (row + 0.5) * place.height / len(shown)
            outlines.append(Path(np.multiply(outline.vertices, size) + middle, outline.codes))
    _fill(axes, stripes, facecolor=tints, edgecolor="white", linewidth=0.8)
    _fill(axes, outlines, facecolor=style.INK, linewidth=0, snap=False)
    shared = [place.cell(address) for address, uses in grid.uses.items() if len(uses) > 1]
    _fill(axes, shared, **buffer.shared_look)


def _offsets(buffer: _Buffer, place: _Place) -> Iterator[Label]:
    for address in range(0, buffer.grid.length, buffer.grid.columns) if buffer.is_exact else ():
        x, y = place.corner(address)
        yield Label(
            str(address), x - 0.05, y + place.height / 2, style.MUTED, "right", style.SMALL - 1
        )


def _across(buffer: _Buffer, place: _Place) -> Iterator[Label | _Line]:
    """Steps that end in the first row, as dimension lines above it."""
    for tier, measure in enumerate(buffer.across):
        y, end = place.top - _TIER * (tier + 0.55), place.left + measure.cells * place.width
        yield _Line(((place.left, y), (end, y)), "|", 6)
        text = f"{measure.name} = {measure.value}"
        if end - place.left > 0.07 * len(text) + 0.2:
            yield Label(text, (place.left + end) / 2, y, side="center", is_backed=True)
        else:
            yield Label(text, end + 0.06, y)


def _down(buffer: _Buffer, place: _Place) -> Iterator[Label | _Line]:
    """Longer steps, as arrows from the first element to the one that they lead to."""
    edge = place.left - (_ADDRESSES if buffer.is_exact else 0)
    start, label_y = place.top + place.height / 2, place.top - place.height
    for tier, measure in enumerate(buffer.down):
        x = edge - _SIDE_TIER * (len(buffer.down) - tier) - 0.04
        end, y = place.corner(measure.cells)
        if measure.cells % place.columns:  # in mid-row, so go between the rows
            yield _Line(((edge - 0.02, start), (x, start), (x, y), (end + place.width / 2, y)))
            yield _Line(((end + place.width / 2, y + 0.01),), "v", 4)
        else:
            y += place.height / 2
            yield _Line(((edge - 0.02, start), (x, start), (x, y), (edge - 0.05, y)))
            yield _Line(((edge - 0.05, y),), ">", 4)
        text = f"{measure.name}\n= {measure.value}".replace(" × ", "\n× ")
        label_y = max(y - 0.1, label_y + 0.3)
        size = min(style.SMALL, 96 / max(map(len, text.splitlines())))
        yield Label(text, x - 0.05, label_y, side="right", size=size)


def _legend(buffers: Sequence[_Buffer], small: Transform) -> list[Patch]:
    order = ", last axis fastest" if small.rank > 1 else ""
    handles = [Patch(facecolor=_TINTS[0], label=f"A0, A1, …: the first transform{order}")]
    if small.batch > 1:
        handles.append(Patch(facecolor=_TINTS[1], label="B0, B1, …: the second"))
    if any(buffer.grid.has_gaps for buffer in buffers):
        handles.append(Patch(label="gap", **_GAP))
    if any(buffer.grid.borrowed for buffer in buffers):
        handles.append(Patch(label="room for the spectrum", **_BORROWED))
    shared = {buffer.overlap_is_wrong: buffer for buffer in buffers if buffer.grid.depth > 1}
    for is_wrong, buffer in shared.items():
        label = "shared, and must not be" if is_wrong else "shared"
        handles.append(Patch(label=label, **buffer.shared_look))
    return handles
