"""Seeded random transforms with a layout. A longer draw starts with the shorter one."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice

from fftscope.core.layout import BufferShape, Layout
from fftscope.core.transform import KINDS, PRECISIONS, Transform, with_layout
from fftscope.tools.survey.draw import draw_edge

# The input's style and the output's, each pair as often as it should be drawn.
USUAL_STYLES = (
    *[("channel", "dense")] * 3,
    *[("columns", "columns")] * 4,
    *[("columns", "dense"), ("dense", "columns"), ("pitched", "dense"), ("pitched", "pitched")] * 2,
    *[("dense", "dense")] * 2,
)
_RARER_STYLES = (
    ("dense", "pitched"),
    ("dense", "channel"),
    ("channel", "channel"),
    ("windows", "dense"),
    ("gapped", "gapped"),
    ("gapped", "dense"),
    ("dense", "gapped"),
    ("pitched", "columns"),
    ("columns", "pitched"),
    ("block", "block"),
    ("block", "dense"),
    ("dense", "block"),
    ("some columns", "some columns"),
)
_USUAL_TYPES = {
    ("c2c", "single"): 107,
    ("r2c", "single"): 89,
    ("c2r", "single"): 40,
    ("r2c", "double"): 33,
    ("c2c", "double"): 31,
}
# Powers of two between which an edge is drawn, by rank.
_USUAL_EDGES = {1: (4, 18), 2: (4, 13), 3: (4, 9)}
_EXTREME_EDGES = {1: (1, 22), 2: (1, 16), 3: (1, 11)}


def draw_layouts(seed: int, count: int, wide: bool = False) -> list[Transform]:
    """Out of place. A `wide` draw adds rarer styles, every type, extreme edges and tiny batches.

    Some are contiguous after all, and C2R on windows can be planned but not run.
    """
    return list(islice(_layouts(random.Random(f"layouts {seed}"), wide), count))


def _layouts(rng: random.Random, wide: bool) -> Iterator[Transform]:
    styles = USUAL_STYLES + _RARER_STYLES if wide else USUAL_STYLES
    while True:
        rank = rng.choices((1, 2, 3), (52, 30, 18))[0]
        kind, precision = rng.choices(list(_USUAL_TYPES), list(_USUAL_TYPES.values()))[0]
        if wide:
            kind, precision = rng.choice(KINDS), rng.choices(PRECISIONS, (8, 55, 37))[0]
        powers = (_EXTREME_EDGES if wide and rng.random() < 0.15 else _USUAL_EDGES)[rank]
        shape = tuple(draw_edge(rng, powers, precision == "half") for _ in range(rank))
        batch = int(2 ** rng.uniform(22, 27)) // math.prod(shape)
        if wide and rng.random() < 0.2:
            batch = min(batch, rng.choice((1, 1, 2, 3, 8, 50)))
        if batch >= (1 if wide else 2):
            plain = Transform(shape, batch, kind, precision, inplace=False)
            yield in_styles(rng, plain, rng.choice(styles))


def in_styles(rng: random.Random, plain: Transform, styles: Sequence[str]) -> Transform:
    source, target = (_styled(rng, *pair) for pair in zip(plain.dense_shapes, styles, strict=True))
    return with_layout(plain, **vars(Layout.of(source, target)))


def _styled(rng: random.Random, side: BufferShape, style: str) -> BufferShape:
    shape, points, line = side.shape, side.distance, side.shape[-1]
    match style:
        case "columns":
            return side.laid_out(shape, side.batch, 1)
        case "some columns":
            return side.laid_out(shape, side.batch + rng.choice((1, 2, 8, 32)), 1)
        case "channel":
            channels = rng.choice((2, 3, 3, 4))
            return side.laid_out(shape, channels, channels * points)
        case "pitched":
            pads = (2, 8, 32, rng.randint(1, 9), 16 - line % 16)
            embedding = (*shape[:-1], line + rng.choice(pads))
            return side.laid_out(embedding, 1, math.prod(embedding))
        case "block":
            embedding = tuple(length + rng.choice((0, 1, 2, length)) for length in shape)
            return side.laid_out(embedding, 1, math.prod(embedding))
        case "gapped":
            return side.laid_out(shape, 1, points + rng.choice((1, 2, 8, 64, points)))
        case "windows":
            return side.laid_out(shape, 1, max(1, points // rng.choice((2, 4, 3))))
    return side
