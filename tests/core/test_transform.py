from dataclasses import replace

import numpy as np
import pytest

import fftscope
from fftscope import InputError, Transform
from fftscope.core.primes import format_factors, has_large_prime, smooth_at_least, smooth_at_most
from fftscope.core.transform import with_layout


@pytest.mark.parametrize(
    ("transform", "buffers"),
    [
        (Transform((4096, 4096)), (2**27,)),
        (Transform(1024, 3, precision="half", inplace=False), (12288, 12288)),
        (Transform((6, 10), kind="r2c"), (6 * 12 * 4,)),
        (Transform((6, 9), kind="c2r", precision="double"), (6 * 10 * 8,)),
        (Transform((6, 10), kind="r2c", inplace=False), (6 * 10 * 4, 6 * 6 * 8)),
        (Transform((6, 10), kind="c2r", inplace=False), (6 * 6 * 8, 6 * 10 * 4)),
    ],
)
def test_buffer_sizes(transform, buffers):
    assert transform.buffer_bytes == buffers


def test_numpy_sizes_become_integers_that_cannot_overflow():
    transform = Transform(np.array([65536, 65536], np.int32), np.int32(2), "C2C")
    assert transform.data_bytes == 2**36


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0,), "at least 1, not 0"),
        (((8, -8),), "at least 1, not -8"),
        ((8, 0), "batch must be at least 1"),
        (((2, 2, 2, 2),), "rank 4"),
        (((),), "rank 0"),
        (("100000x100000x100000",), "too large"),
        ((8, 1, "dct"), "Unknown kind"),
        ((1000, 1, "c2c", "half"), "power of two.*512 or 1024"),
        ((8, 1, "c2c", "single", "no"), "True or False"),
    ],
)
def test_bad_transforms_name_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Transform(*arguments)


def test_factors():
    assert [format_factors(n) for n in (1, 7001, 7000)] == ["1", "prime", "2³ × 5³ × 7"]
    assert [has_large_prime(n) for n in (127 * 127, 131 * 2)] == [False, True]
    assert (smooth_at_most(7001), smooth_at_least(7001)) == (7000, 7056)


def test_layouts_that_address_the_same_elements_are_equal():
    plain = Transform((8, 16), 4, inplace=False)
    assert with_layout(plain, inembed=(999, 16), istride=1, idist=128) == plain
    assert with_layout(replace(plain, batch=1), idist=7).layout is None
    assert with_layout(plain, inembed=(8, 20)) != with_layout(plain, inembed=(8, 24))


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize(("pitch", "is_strided"), [(16, False), (18, False), (20, True)])
def test_the_padding_of_a_real_transform_in_place_is_no_stride(batch, pitch, is_strided):
    traced = Transform((8, 16), batch, "r2c", inplace=False)
    assert with_layout(traced, inembed=(8, pitch), idist=8 * pitch).is_strided is is_strided


def test_a_layout_must_be_one():
    with pytest.raises(fftscope.InputError, match="layout"):
        Transform(8, layout={"istride": 2})


@pytest.mark.parametrize(
    ("typed", "precision"), [("FP16", "half"), ("complex64", "single"), ("float64", "double")]
)
def test_a_precision_may_be_named_as_a_type(typed, precision):
    assert Transform(64, precision=typed) == Transform(64, precision=precision)


def test_a_double_type_given_as_a_kind_says_how_to_write_it():
    with pytest.raises(InputError, match="the kind r2c and the precision double"):
        Transform(64, kind="d2z")
