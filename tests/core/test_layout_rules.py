"""What the six arguments mean, and which layouts are refused."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings

from fftscope import InputError, Transform
from fftscope.core.layout import Layout
from fftscope.core.layout_pattern import PRESETS, varied, with_preset
from fftscope.core.plan_call import plan_call
from fftscope.core.transform import KINDS, as_transform, with_layout
from tests.support.layouts import (
    addresses,
    addresses_of,
    layout_arguments,
    side_shapes,
    transforms_with_layouts,
)
from tests.support.model import MODEL


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"inembed": "8x20"}, ((8, 20), 1, 160)),
        ({"inembed": "10 × 16"}, ((10, 16), 1, 160)),
        ({"inembed": (0, 20)}, ((8, 20), 1, 160)),
        ({"idist": "2^8"}, ((8, 16), 1, 256)),
        ({"istride": 3}, ((8, 16), 3, 384)),
        ({"istride": 5}, ((8, 16), 5, 1)),
        ({"istride": np.int32(9), "idist": 1}, ((8, 16), 9, 1)),
    ],
)
def test_what_is_left_out_is_what_was_plainly_meant(given, expected):
    layout = Transform((8, 16), 5, inplace=False, **given).layout
    assert layout == Layout(*expected, (8, 16), 1, 128)


def test_a_dense_layout_is_none():
    assert Transform(16, 4, inembed=16, istride=1, idist=16, odist=16) == Transform(16, 4)


def test_a_distance_survives_a_batch_of_one():
    assert as_transform(Transform(16, idist=20, odist=20), batch=4).buffer_bytes == (76 * 8,)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"inembed": "8x12"}, "inembed 8×12 is smaller than the size, 8×16"),
        ({"inembed": "16x8"}, "inembed 16×8 is smaller"),
        ({"onembed": "4x16"}, "onembed 4×16 is smaller"),
        ({"kind": "r2c", "onembed": "8x8"}, "onembed 8×8 is smaller than the half spectrum, 8×9"),
        ({"inembed": 128}, "inembed needs one number for each axis"),
        ({"onembed": "eight"}, "In onembed"),
        ({"ostride": 0}, "ostride must be at least 1"),
        ({"idist": -128}, "idist must be at least 1"),
        ({"istride": 1.5}, "istride must be a whole number"),
        ({"istride": 9}, "give idist too: 1 if .* or 1152"),
        ({"odist": 2**50}, "odist reach over 2\\^44"),
        ({"odist": 100}, "outputs overlap: with odist 100 .* at least 128"),
        ({"ostride": 4, "odist": 1}, "outputs overlap: .* ostride of at least the batch, 5"),
        ({"kind": "c2r", "idist": 9}, "C2R works in its input.*idist 9"),
        ({"inplace": True, "idist": 64}, "inputs overlap.*idist 64.*out of place"),
        ({"inplace": True, "kind": "r2c", "idist": 64}, "inputs overlap.*out of place"),
        ({"inplace": True, "kind": "r2c", "inembed": "8x32"}, "give onembed 8x16 and odist 128"),
        ({"inembed": "NULL", "istride": 5}, "cuFFT ignores the strides.*only inembed"),
        ({"inplace": True, "istride": 5, "idist": 1}, "ostride 5, odist 1"),
        ({"inplace": True, "kind": "r2c", "inembed": "8x16"}, "give inembed 8x18 and idist 144"),
        ({"inplace": True, "kind": "c2r", "onembed": "8x16"}, "give onembed 8x18 and odist 144"),
        (
            {"inplace": True, "kind": "r2c", "istride": 5, "ostride": 5, "idist": 1, "odist": 1},
            "With istride 5, idist 1.*out of place",
        ),
    ],
)
def test_a_layout_that_cannot_work_names_its_argument(given, cause):
    with pytest.raises(InputError, match=cause):
        Transform((8, 16), 5, **{"inplace": False} | given)


def test_overriding_one_argument_keeps_a_distance_that_was_chosen():
    windows = Transform(1000, 300, inplace=False, idist=256)
    assert as_transform(windows, istride=1) == windows
    assert as_transform(windows, inembed=1024).layout.idist == 256
    assert as_transform(Transform(1000, 300, inplace=False), inembed=1024).layout.idist == 1024


def test_strided_real_lines_of_one_half_precision_value_are_refused():
    with pytest.raises(InputError, match="writes past the buffer"):
        Transform((8, 1), 4, "r2c", "half", False, istride=2)


@pytest.mark.parametrize("inembed", [(8,), (8, -8)])
def test_a_programs_unreadable_embedding_is_not_priced(inembed):
    asked = with_layout(Transform((8, 8), 4), inembed=inembed, istride=2)
    assert MODEL.footprint_if_valid(asked) is None


def test_real_values_may_lie_in_the_places_of_complex_columns():
    transform = Transform(16, 5, "r2c", istride=10, idist=2, ostride=5, odist=1)
    assert transform.buffer_bytes == ((15 * 10 + 4 * 2 + 1) * 4,)


@settings(max_examples=600)
@given(layout_arguments(precisions=["single"], placements=[False]))
def test_exactly_the_layouts_that_write_an_element_twice_are_refused(given):
    def repeats(shape, *names):
        where = addresses(shape, given["batch"], *(given[name] for name in names))
        return np.unique(where).size < where.size

    source, target = side_shapes(given["shape"], given["kind"])
    cannot_work = repeats(target, "onembed", "ostride", "odist") or (
        given["kind"] == "c2r" and repeats(source, "inembed", "istride", "idist")
    )
    if cannot_work:
        with pytest.raises(InputError, match="overlap"):
            Transform(**given)
    else:
        assert Transform(**given).batch == given["batch"]


@settings(max_examples=300)
@given(layout_arguments(precisions=["single"], placements=[True]))
def test_in_place_no_line_that_is_accepted_reaches_another(given):
    try:
        transform = Transform(**given)
    except InputError:
        return
    owners = {}
    for where, side in zip(addresses_of(transform), transform.buffer_shapes, strict=True):
        for line, elements in enumerate(where.reshape(-1, where.shape[-1])):
            reals = [*2 * elements, *2 * elements + 1] if side.is_complex else elements
            assert {owners.setdefault(real, line) for real in reals} == {line}


@pytest.mark.parametrize("inplace", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("preset", ["rows", "columns", "interleaved"])
def test_a_preset_follows_the_size_and_the_batch(preset, kind, inplace):
    small, large = (Transform(n, b, kind, inplace=inplace) for n, b in (((4, 6), 3), ((9, 50), 70)))
    assert varied(with_preset(small, preset), shape=(9, 50), batch=70) == with_preset(large, preset)


def test_the_presets_differ():
    assert len({with_preset(Transform(100, 8), preset) for preset in PRESETS}) == len(PRESETS)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"inembed": 108}, ((208,), 1, 208)),
        ({"istride": 10, "idist": 1}, ((200,), 22, 1)),
        ({"idist": 25}, ((200,), 1, 50)),
    ],
)
def test_padding_spare_columns_and_overlap_are_kept(given, expected):
    layout = varied(Transform(100, 8, inplace=False, **given), shape=(200,), batch=20).layout
    assert (layout.inembed, layout.istride, layout.idist) == expected


def test_tiles_keep_the_rest_of_their_image():
    tiles = Transform((8, 8), 4, inplace=False, inembed=(8, 100), idist=8)
    assert varied(tiles) == tiles
    assert varied(tiles, shape=(16, 16), batch=5).layout.inembed == (16, 5 * 16 + 68)


@settings(max_examples=300)
@given(transforms_with_layouts())
def test_any_pattern_works_at_a_larger_size(transform):
    assume(transform.shape[-1] > 1)  # or its stride shows no pattern
    larger = varied(
        transform, shape=tuple(2 * n for n in transform.shape), batch=transform.batch + 3
    )
    assert larger == replace(larger)
    assert larger.data_bytes > transform.data_bytes / 2


@pytest.mark.parametrize(
    ("transform", "call"),
    [
        (
            Transform((10000, 4096), axes=0),
            "cufftPlanMany(&plan, 1, n, inembed, 4096, 1, onembed, 4096, 1, CUFFT_C2C, 4096);",
        ),
        (
            Transform((8, 6), 2, "c2r", "double"),
            "cufftPlanMany(&plan, 2, n, NULL, 1, 0, NULL, 1, 0, CUFFT_Z2D, 2);",
        ),
        (
            Transform(64, 2, idist=2**32, odist=2**32),
            "cufftMakePlanMany64(plan, 1, n, inembed, 1, 4294967296, onembed, 1, 4294967296, "
            "CUFFT_C2C, 2, &work_bytes);",
        ),
        (
            Transform(64, 2, "r2c", "half"),
            "cufftXtMakePlanMany(plan, 1, n, inembed, 1, 66, CUDA_R_16F, onembed, 1, 33, "
            "CUDA_C_16F, 2, &work_bytes, CUDA_C_16F);",
        ),
    ],
)
def test_the_call_is_spelt_out(transform, call):
    assert plan_call(transform).splitlines()[-1] == call
