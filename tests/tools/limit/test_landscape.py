import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fftscope import Transform
from fftscope.core.amounts import GIB, MIB
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.core.primes import has_large_prime, is_smooth
from fftscope.core.transform import KINDS, PRECISIONS
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.landscape import at_size_and_batch, fit_map, mixed_sizes
from tests.support.model import MODEL, model_of

SQUARES = TransformRange.around(Transform((8, 8)), (0, 1))


def column_at(columns, size):
    return next(each for each in columns if each.first <= size <= each.last)


@pytest.mark.parametrize(("size", "batch"), [(10_000, 1), (10_001, 1), (1100, 160), (1099, 160)])
def test_where_neighbours_differ_the_map_says_mixed(size, batch):
    columns = fit_map(Estimator.modelled(MODEL, 3 * GIB // 2), SQUARES, 2**15, 2**27)
    assert column_at(columns, size).all_fit_up_to < batch <= column_at(columns, size).none_fit_above


@settings(max_examples=40)
@given(
    st.integers(1, 3),
    st.sampled_from(KINDS),
    st.sampled_from(PRECISIONS),
    st.sampled_from(PRESETS),
    st.sampled_from(["10.9", "12.0"]),
    st.integers(12 * MIB, 200 * GIB),
    st.randoms(use_true_random=False),
)
def test_the_map_never_contradicts_the_verdict(rank, kind, precision, preset, cufft, budget, rng):
    example = with_preset(Transform((16,) * rank, 4, kind, precision), preset)
    sizes, model = TransformRange.around(example, tuple(range(rank))), model_of(cufft)
    top_batch = 2**32
    for column in fit_map(Estimator.modelled(model, budget), sizes, 2 ** (30 // rank), top_batch):
        for size in (column.first, rng.randint(column.first, column.last), column.last):
            for batch, fits in ((column.all_fit_up_to, True), (column.none_fit_above + 1, False)):
                member = at_size_and_batch(sizes, size, max(batch, 1))
                if 0 < batch <= top_batch and member.is_valid:
                    assert model.footprint(member).fits(budget) == fits, member


def test_the_map_carries_the_layout_to_every_batch():
    def most(preset):
        sizes = TransformRange.around(with_preset(Transform(1024, 16), preset), (0,))
        columns = fit_map(Estimator.modelled(MODEL, 2**28), sizes, 2**20, 2**25)
        return column_at(columns, 1024).none_fit_above

    assert 0 < most("interleaved") < most("rows") == most("columns")


@pytest.mark.parametrize("top", [1300, 10_000, 2**27])
def test_a_sample_of_sizes_has_every_sort(top):
    sizes = mixed_sizes(SQUARES, 1, top, 60)
    assert 20 <= len(sizes) <= 64
    assert {size % 2 for size in sizes} == set(map(is_smooth, sizes)) == {0, 1}
    assert any(map(has_large_prime, sizes))


def test_a_family_knows_its_members():
    family = TransformRange.around(Transform((64, 32), 2), (1,))
    others = Transform((64, 99), 2), Transform((65, 99), 2), Transform((64, 99)), Transform(64, 2)
    assert [family.number_of(other) for other in others] == [99, None, None, None]
