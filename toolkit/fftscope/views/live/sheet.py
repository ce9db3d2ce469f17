"""Draws a frame in a few milliseconds, where a whole Matplotlib figure takes a hundred.

The titles, axes and legend are drawn once. Each frame restores them, draws its lines in pixels,
and has Pillow stamp its text.
"""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from fftscope.views.figures import style
from fftscope.views.figures.style import Label
from fftscope.views.figures.units import Unit
from fftscope.views.live.frame import Frame, Places, Reading, Spots

_WIDTH, _HEIGHT = 6.4, 2.9  # in inches
_GRID = {"color": style.GRID, "linewidth": 0.6}
_GAP_INCHES = 0.046  # between the axes and their numbers


@cache
def _font(pixels: float, is_bold: bool) -> ImageFont.FreeTypeFont:
    properties = FontProperties(family="DejaVu Sans", weight="bold" if is_bold else "normal")
    return ImageFont.truetype(findfont(properties), pixels, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=2048)
def _lettering(text: str, pixels: float, is_bold: bool) -> Image.Image:
    font, lines = _font(pixels, is_bold), text.split("\n")
    width, height = round(max(map(font.getlength, lines))) + 2, sum(font.getmetrics())
    mask = Image.new("L", (width, height * len(lines)))
    for number, line in enumerate(lines):
        ImageDraw.Draw(mask).text((width - 1, number * height), line, 255, font, anchor="ra")
    return mask


def pixels_of(figure: Figure) -> Image.Image:
    """What its canvas holds now."""
    canvas = style.canvas_of(figure)
    return Image.frombytes("RGB", canvas.get_width_height(), canvas.buffer_rgba(), "raw", "RGBX")


def stamped_jpeg(image: Image.Image, stamps: Iterable[Label], dpi: float) -> bytes:
    """It changes `image`, in whose pixels the labels are placed.

    A near-lossless JPEG takes a tenth of the time of a PNG.
    """
    for each in stamps:
        mask = _lettering(each.text, each.size * dpi / 72, each.is_bold)
        left = each.x - mask.width * {"left": 0, "center": 0.5, "right": 1}[each.side]
        corner = round(min(max(left, 0), image.width - mask.width)), round(each.y - mask.height / 2)
        box = (*corner, corner[0] + mask.width, corner[1] + mask.height)
        if each.is_backed:
            image.paste("white", box)
        image.paste(each.colour, box, mask)
    stream = io.BytesIO()
    image.save(stream, "jpeg", quality=88, subsampling=0)
    return stream.getvalue()


class Scale(NamedTuple):
    low: float
    high: float
    unit: Unit
    is_log: bool = False

    def shares(self, values: ArrayLike) -> NDArray[np.float64]:
        low, high, numbers = self.low, self.high, np.asarray(values, float)
        if self.is_log:
            low, high, numbers = np.log(low), np.log(high), np.log(np.maximum(numbers, 1e-30))
        return np.asarray((numbers - low) / (high - low))


class Pane:
    """One pair of axes on a sheet, for one frame."""

    def __init__(self, sheet: "Sheet", axes: Axes, across: Scale, up: Scale, ticks: int) -> None:
        self._sheet, self._axes, self.across, self.up = sheet, axes, across, up
        self._box, self._gap = axes.bbox.frozen(), _GAP_INCHES * sheet.figure.dpi
        self._notes: Counter[str] = Counter()
        self._draw_grid(ticks)

    def _draw_grid(self, most_across: int) -> None:
        across, up, box = self.across, self.up, self._box
        columns = across.unit.ticks(across.low, across.high, across.is_log, most_across)
        rows = up.unit.ticks(up.low, up.high, up.is_log)
        xs, ys = self._pixels(list(columns), list(rows))
        grid = [(x, y) for x in xs for y in (box.y0, box.y1, np.nan)]
        grid += [(x, y) for y in ys for x in (box.x0, box.x1, np.nan)]
        grid_xs, grid_ys = np.reshape(grid, (-1, 2)).T
        self._sheet.draw_line(self._axes, grid_xs, grid_ys, _GRID)
        for text, x in zip(columns.values(), xs, strict=True):
            self._stamp(text, x, box.y0 - 2.2 * self._gap, style.MUTED, "center")
        for text, y in zip(rows.values(), ys, strict=True):
            self._stamp(text, box.x0 - self._gap, y, style.MUTED, "right")

    def plot(
        self,
        numbers: ArrayLike,
        heights: ArrayLike,
        look: dict[str, Any],
        read: Callable[[int], Reading] | None = None,
    ) -> None:
        """What is drawn later lies on top, and is read first."""
        xs, ys = self._pixels(numbers, heights)
        if len(xs):
            shown = self._is_inside(xs, ys) if look.get("linestyle") == "" else slice(None)
            self._sheet.draw_line(self._axes, xs[shown], ys[shown], look)
        if read:
            self.add_spots(numbers, heights, read)

    def add_spots(
        self, numbers: ArrayLike, heights: ArrayLike, read: Callable[[int], Reading]
    ) -> None:
        xs, ys = self._pixels(numbers, heights)
        inside = np.flatnonzero(self._is_inside(xs, ys))
        places = places_of(self._sheet.figure, np.column_stack([xs, ys])[inside])
        self._sheet.spots.insert(0, Spots(places, lambda index: read(int(inside[index]))))

    def start_keys_at(self, number: float, height: float) -> None:
        """The first pane that says so has its way."""
        x, y = places_of(self._sheet.figure, self._pixels([number], [height]))[0]
        self._sheet.start = self._sheet.start or (x, y)

    def holds(self, number: float, height: float) -> bool:
        return bool(self._is_inside(*self._pixels([number], [height])).all())

    def fill_below(self, numbers: Sequence[float], heights: Sequence[float], colour: str) -> None:
        xs, ys = self._pixels([numbers[0], *numbers, numbers[-1]], [0, *heights, 0])
        corners = np.column_stack([xs, np.maximum(ys, self._box.y0)])
        area = Polygon(corners, facecolor=colour, linewidth=0, transform=IdentityTransform())
        area.set(figure=self._sheet.figure, clip_box=self._box)
        self._axes.draw_artist(area)

    def rule_at_height(self, height: float, colour: str, text: str) -> None:
        ends = self.across.low, self.across.high
        self.plot(ends, (height, height), {"color": colour, "linewidth": 1.3})
        (x, _), (y,) = self._pixels(ends, [height])
        self._stamp(text, x + self._gap, y + 2 * self._gap, colour, "left", is_backed=True)

    def rule_at_number(self, number: float, colour: str) -> None:
        look = {"color": colour, "linewidth": 1.1, "linestyle": ":"}
        self.plot((number, number), self.up[:2], look)

    def note(self, text: str, colour: str = style.INK, corner: str = "lower right") -> None:
        """A line of text. Each goes further from the edge than the last."""
        box, offset = self._box, (2.3 + 3.2 * self._notes[corner]) * self._gap
        level, side = corner.split()
        x = box.x1 - 2 if side == "right" else box.x0 + self._gap
        y = box.y0 + offset if level == "lower" else box.y1 - offset
        self._notes[corner] += 1
        self._stamp(text, x, y, colour, side, is_backed=True)

    def heading(self, text: str) -> None:
        """Opposite the title."""
        self._stamp(text, self._box.x1, self._box.y1 + 3 * self._gap, style.MUTED, "right")

    def _stamp(self, text: str, x: float, y: float, colour: str, side: str, **look: Any) -> None:
        down = self._sheet.figure.bbox.height - y
        self._sheet.stamps.append(Label(text, x, down, colour, side, **look))

    def _pixels(self, numbers: ArrayLike, heights: ArrayLike) -> tuple[Places, Places]:
        box = self._box
        xs = box.x0 + box.width * self.across.shares(numbers)
        # Far off scale, a dashed line would have millions of dashes to clip.
        return xs, box.y0 + box.height * np.clip(self.up.shares(heights), -20, 20)

    def _is_inside(self, xs: Places, ys: Places) -> NDArray[np.bool_]:
        box = self._box.padded(0.5)
        return np.asarray((box.x0 <= xs) & (xs <= box.x1) & (box.y0 <= ys) & (ys <= box.y1))


def places_of(figure: Figure, pixels: ArrayLike) -> Places:
    """Matplotlib's pixels count upward."""
    xs, ys = np.reshape(pixels, (-1, 2)).T
    return np.asarray(np.column_stack([xs, figure.bbox.height - ys]) / figure.bbox.width)


class PaneTitles(NamedTuple):
    title: str
    across: str
    share: float = 1.0  # of the sheet's width


class Sheet:
    """Hold `style.DRAWING` from `begin` to `finish`."""

    def __init__(self, panes: Sequence[PaneTitles], legend: Sequence[Any], pixels: int) -> None:
        self.figure = style.new_figure(_WIDTH, _HEIGHT, round(pixels / _WIDTH))
        self._axes, left = [], 0.0
        for title, across, share in panes:
            box = (left + 0.088, 0.215, share - 0.103, 0.695)
            axes = style.add_axes(self.figure, box, title, across, "")
            axes.set(xticks=[], yticks=[])
            axes.xaxis.labelpad = 14
            self._axes.append(axes)
            left += share
        style.add_legend(self.figure, list(legend))
        self.figure.canvas.draw()
        self._background = style.canvas_of(self.figure).copy_from_bbox(self.figure.bbox)
        self._lines: dict[tuple[Axes, str], Line2D] = {}
        self.stamps: list[Label] = []
        self.spots: list[Spots] = []
        self.start: tuple[float, float] | None = None

    def begin(self) -> None:
        style.canvas_of(self.figure).restore_region(self._background)
        self.stamps, self.spots, self.start = [], [], None

    def pane(self, index: int, across: Scale, up: Scale, ticks: int = 5) -> Pane:
        return Pane(self, self._axes[index], across, up, ticks)

    def draw_line(self, axes: Axes, xs: Places, ys: Places, look: dict[str, Any]) -> None:
        key = axes, str(look)
        if key not in self._lines:
            line = self._lines[key] = Line2D([], [], transform=IdentityTransform(), **look)
            line.set(figure=self.figure, clip_box=axes.bbox, clip_on=look.get("linestyle") != "")
        self._lines[key].set_data(xs, ys)
        axes.draw_artist(self._lines[key])

    def finish(self, description: str) -> Frame:
        image = stamped_jpeg(pixels_of(self.figure), self.stamps, self.figure.dpi)
        return Frame(image, "jpeg", description, self.spots, self.start)


def key_for(look: dict[str, Any], label: str) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, **look)
