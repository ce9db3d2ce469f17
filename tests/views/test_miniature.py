import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fftscope import Transform
from fftscope.core.layout import Layout
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.core.layout_rules import check_layout
from fftscope.core.transform import KINDS, unchecked
from fftscope.views.figures.miniature import MOST_CELLS, Pattern, miniature


def plain_transforms(longest=300):
    edges = st.integers(1, 7) | st.integers(1, longest)
    return st.builds(
        Transform,
        st.lists(edges, min_size=1, max_size=3),
        edges,
        st.sampled_from(KINDS),
        inplace=st.booleans(),
    )


@st.composite
def laid_out(draw, side):
    """Rows, columns, tiles, windows and steps that mesh, whether they can work or not."""
    pads = st.sampled_from([0, 0, 0, 1, 2, 50, -1, -20])
    embedding = [max(1, length + draw(pads)) for length in side.shape]
    stride = draw(st.sampled_from([1, 1, 2, 3, 40, side.batch, 2 * side.batch + 1]))
    span = side.laid_out(embedding, stride, 1).span
    if len(embedding) > 1 and draw(st.booleans()):
        axis = draw(st.integers(1, len(embedding) - 1))
        distance = math.prod(embedding[axis:]) * stride
        embedding[axis] = embedding[axis] * side.batch + draw(st.sampled_from([0, 9]))
    else:
        distance = draw(st.sampled_from([1, 2, span, span + 1, 9 * span]) | st.integers(1, span))
    return side.laid_out(tuple(embedding), stride, distance)


@st.composite
def any_layouts(draw, longest=300):
    plain = draw(plain_transforms(longest))
    return unchecked(plain, layout=Layout.of(*(draw(laid_out(s)) for s in plain.dense_shapes)))


def presets():
    return st.builds(with_preset, plain_transforms(), st.sampled_from(PRESETS))


def pattern_by_counting(side):
    addresses = np.tensordot(side.steps, np.indices(side.counts), 1)
    distinct = len(np.unique(addresses))
    return Pattern(distinct <= addresses.max(), distinct < addresses.size, side.is_interleaved)


@given(any_layouts(longest=20))
def test_a_pattern_is_what_counting_the_addresses_finds(transform):
    for side in transform.buffer_shapes:
        assert Pattern.of(side) == pattern_by_counting(side)


@settings(max_examples=max(500, settings().max_examples))
@given(any_layouts() | presets())
@example(Transform(2**40))
@example(Transform(2**20, 2**10, inplace=False, istride=2**10 + 1, idist=2**20 + 1))
def test_a_miniature_is_small_and_keeps_the_pattern(transform):
    small = miniature(transform)
    assert (small.rank, small.kind) == (transform.rank, transform.kind)
    assert (small.layout is None) == (transform.layout is None)
    for shrunk, side in zip(small.buffer_shapes, transform.buffer_shapes, strict=True):
        assert max(shrunk.extent, shrunk.elements) <= MOST_CELLS
        assert pattern_by_counting(shrunk) == Pattern.of(side)


@given(presets())
def test_the_miniature_of_a_preset_still_works(transform):
    small = miniature(transform)
    assert check_layout(*small.buffer_shapes, small.inplace) is None


def test_a_small_layout_is_left_as_it_is():
    transform = Transform((3, 5), 4, inplace=False, inembed=(4, 9), idist=41, ostride=4, odist=1)
    assert miniature(transform) is transform


@pytest.mark.parametrize(
    ("shape", "batch", "given", "steps"),
    [
        pytest.param(4096, 500, {"istride": 500, "idist": 1}, (1, 4), id="columns"),
        pytest.param(4096, 500, {"istride": 512, "idist": 1}, (1, 6), id="some columns"),
        pytest.param(1000, 500, {"idist": 1024}, (10, 1), id="pitched"),
        pytest.param(1000, 2, {"istride": 3, "idist": 3000}, (24, 3), id="three channels"),
        pytest.param(1000, 2, {"istride": 64, "idist": 64000}, (32, 4), id="many channels"),
        pytest.param(1024, 500, {"idist": 512}, (4, 1), id="half overlap"),
        pytest.param(1024, 500, {"idist": 1023}, (7, 1), id="slight overlap"),
        pytest.param((64, 64), 16, {"inembed": (64, 1024), "idist": 64}, (6, 18, 1), id="tiles"),
    ],
)
def test_familiar_layouts_look_familiar(shape, batch, given, steps):
    small = miniature(Transform(shape, batch, inplace=False, **given))
    assert small.buffer_shapes[0].steps == steps


@pytest.mark.parametrize(("length", "padding"), [(1024, 2), (1023, 1)])
def test_a_real_line_keeps_its_padding_in_place(length, padding):
    real, _ = miniature(Transform(length, 100, "r2c")).buffer_shapes
    assert real.distance - real.shape[0] == padding
