"""Random layouts, and their addresses by the formula in NVIDIA's manual."""

import math

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from fftscope import InputError, Transform
from fftscope.core.transform import KINDS

_LENGTHS = {1: (2, 7, 16, 39, 100, 131, 1296, 6000), 2: (1, 2, 5, 8, 12, 34), 3: (1, 2, 3, 4, 6)}


def addresses(shape, batch, embedding, stride, distance):
    """The element that each [b, x, y, z] lies at."""
    rows, *indices = np.indices((batch, *shape))
    offset = 0
    for index, pitch in zip(indices, embedding, strict=True):
        offset = offset * pitch + index
    return rows * distance + offset * stride


def side_shapes(shape, kind):
    half = (*shape[:-1], shape[-1] // 2 + 1)
    return {"c2c": (shape, shape), "r2c": (shape, half), "c2r": (half, shape)}[kind]


def addresses_of(transform):
    """For the input and the output."""
    shapes = side_shapes(transform.shape, transform.kind)
    return [
        addresses(shape, transform.batch, side.embedding, side.stride, side.distance)
        for shape, side in zip(shapes, transform.buffer_shapes, strict=True)
    ]


@st.composite
def sides(draw, shape, batch):
    """An embedding, a stride and a distance, which may overlap."""
    embedding = tuple(length + draw(st.sampled_from((0, 0, 1, 2, 5))) for length in shape)
    points = math.prod(embedding)
    style = draw(st.sampled_from(("rows", "columns", "windows", "tiles", "anything")))
    spare = draw(st.integers(0, 3))
    if style == "rows":
        stride = draw(st.integers(1, 3))
        return embedding, stride, stride * points + spare
    if style == "columns":
        return embedding, batch + spare, 1
    if style == "windows":
        return embedding, 1, draw(st.integers(1, points))
    if style == "tiles":
        return (*embedding[:-1], batch * embedding[-1] + spare), 1, embedding[-1]
    return embedding, draw(st.integers(1, 9)), draw(st.integers(1, 40))


@st.composite
def layout_arguments(draw, precisions=("single", "double", "half"), placements=(False, True)):
    """The keywords of a Transform, which it may refuse."""
    rank, batch = draw(st.integers(1, 3)), draw(st.integers(1, 9))
    kind, precision = draw(st.sampled_from(KINDS)), draw(st.sampled_from(precisions))
    lengths = (2, 4, 16) if precision == "half" else _LENGTHS[rank]
    shape = tuple(draw(st.sampled_from(lengths)) for _ in range(rank))
    source, target = (draw(sides(each, batch)) for each in side_shapes(shape, kind))
    if inplace := draw(st.sampled_from(placements)):
        embedding, stride, distance = spectrum = target if kind == "r2c" else source
        real = (*embedding[:-1], 2 * embedding[-1]), stride, 2 * distance
        source, target = real if kind == "r2c" else spectrum, real if kind == "c2r" else spectrum
    names = ("inembed", "istride", "idist", "onembed", "ostride", "odist")
    described = {"shape": shape, "batch": batch, "kind": kind, "precision": precision}
    return described | {"inplace": inplace} | dict(zip(names, source + target, strict=True))


@st.composite
def transforms_with_layouts(draw):
    try:
        return Transform(**draw(layout_arguments()))
    except InputError:
        return assume(False)
