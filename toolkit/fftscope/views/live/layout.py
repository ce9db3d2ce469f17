"""The layout's picture. A slider seldom changes its cells, so only its text is drawn again."""

from functools import lru_cache

from PIL import Image

from fftscope.core.transform import Transform
from fftscope.views.figures.layout import Sketch, draw_cells_and_lines, sketch_layout
from fftscope.views.live.frame import Frame, Reading, Spots
from fftscope.views.live.sheet import pixels_of, stamped_jpeg

_WIDTH, _DPI = 7.6, 110  # as many pixels across as the other live plots have


@lru_cache(maxsize=24)
def _background(sketch: Sketch) -> Image.Image:
    figure = draw_cells_and_lines(sketch, _DPI)
    figure.canvas.draw()
    return pixels_of(figure)


def layout_frame(transform: Transform) -> Frame:
    sketch, labels = sketch_layout(transform, _WIDTH)
    in_pixels = (each._replace(x=each.x * _DPI, y=each.y * _DPI) for each in labels)
    image = stamped_jpeg(_background(sketch).copy(), in_pixels, _DPI)
    centres, texts = sketch.cells()
    spots = Spots(centres / _WIDTH, lambda index: Reading(texts(index)))
    return Frame(image, "jpeg", "Which elements each transform reads and writes", [spots])
