"""The layout's picture. A slider seldom changes its cells, so only its text is drawn again."""

from functools import lru_cache

from PIL import Image

from fftscope.core.transform import Transform
from fftscope.views.figures.layout import Sketch, draw_cells_and_lines, sketch_layout
from fftscope.views.live.frame import Frame, Reading, Spots
from fftscope.views.live.sheet import pixels_of, stamped_jpeg

_WIDTH = 7.6  # in inches


@lru_cache(maxsize=24)
def _background(sketch: Sketch, dpi: int) -> Image.Image:
    figure = draw_cells_and_lines(sketch, dpi)
    figure.canvas.draw()
    return pixels_of(figure)


def layout_frame(transform: Transform, pixels: int) -> Frame:
    dpi = round(pixels / _WIDTH)
    sketch, labels = sketch_layout(transform, _WIDTH)
    in_pixels = (each._replace(x=each.x * dpi, y=each.y * dpi) for each in labels)
    image = stamped_jpeg(_background(sketch, dpi).copy(), in_pixels, dpi)
    centres, texts = sketch.cells()
    spots = Spots(centres / _WIDTH, lambda index: Reading(texts(index)))
    return Frame(image, "jpeg", "Which elements each transform reads and writes", [spots])
