"""The sizes that a line is told to pad to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fftscope.core.primes import is_smooth
from fftscope.core.transform import Transform
from fftscope.findings.padding import SizesSeen


def paddings(transforms):
    seen = SizesSeen()
    for transform in transforms:
        seen.add(transform)
    return seen.paddings()


@given(st.sets(st.integers(1, 10**7), min_size=51, max_size=80))
def test_they_are_few_and_smooth_and_cover_every_length(lengths):
    (padding,) = paddings(map(Transform, lengths))
    assert (padding.least, padding.most) == (min(lengths), max(lengths))
    assert len(padding.sizes) <= 4
    assert all(map(is_smooth, padding.sizes))
    assert max(lengths) <= padding.sizes[-1] <= 1.25 * max(lengths)
    for length in (each for each in lengths if each > padding.sizes[0]):
        assert next(size for size in padding.sizes if size >= length) < 2 * length


def test_lengths_that_come_after_thousands_of_others_are_covered():
    (padding,) = paddings(map(Transform, range(3000, 15_000)))
    assert (padding.most, padding.sizes) == (14_999, (4096, 8192, 16_384))


def test_only_what_varies_is_padded():
    (padding,) = paddings(Transform((421, n), 32 - n % 2) for n in range(900, 1000))
    assert (padding.name, padding.sizes) == ("second axis", (1024,))


@pytest.mark.parametrize(
    "transforms",
    [
        [Transform(2**power) for power in range(8, 26)],
        [Transform(64, 2, inplace=False, istride=stride, idist=1) for stride in range(2, 50)],
    ],
)
def test_none_is_offered_where_padding_would_save_no_plans(transforms):
    assert paddings(transforms) == ()
