"""The model of time, against stored timings from an H100."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import data, time_accuracy
from benchmarks.draws import draw_transforms
from benchmarks.timing_sets import draw_awkward, smooth_neighbours
from fftscope import Transform
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.model.faster import padded_neighbours
from fftscope.model.known_cards import known_cards
from fftscope.model.remedies import transform_context
from tests.support.model import MODEL, model_of

LARGE = Transform(4096, 65536)


@pytest.mark.parametrize(("name", "least"), [("usual", 0.95), ("small", 0.9), ("others", 0.8)])
def test_unseen_times_are_within_a_quarter(name, least):
    errors = time_accuracy.errors(data.timings(f"unseen-{name}"))
    assert time_accuracy.share_within(errors, 0.25) >= least


def test_the_pick_is_near_the_fastest_where_the_next_smooth_size_is_not():
    picks, nearest = time_accuracy.pick_losses()
    assert time_accuracy.share_within(picks, 0.1) >= 0.93
    assert time_accuracy.share_within(nearest, 0.1) < 0.7


def test_one_edge_at_a_time_finds_what_trying_every_shape_does():
    for awkward in draw_awkward(7, 60):
        context = transform_context(awkward, MODEL.footprint, MODEL, 2**40)
        best = min(map(MODEL.seconds, smooth_neighbours(awkward)))
        assert padded_neighbours(context)[0].seconds <= 1.05 * best, awkward


@given(st.integers(0, 10**6), st.sampled_from(PRESETS), st.sampled_from(["10.9", "11.2", "12.5"]))
def test_any_transform_has_a_time_near_a_copys_or_above_and_a_reason(seed, preset, cufft):
    (transform,) = draw_transforms(seed, 1)
    duration = model_of(cufft).duration(with_preset(transform, preset))
    assert 0.3 * duration.copy_seconds < duration.seconds < 1e-3 + 1000 * duration.copy_seconds
    assert duration.reason.endswith(".")


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        (LARGE, "for the kernel of length 4,096."),
        (Transform((997, 997, 307), kind="r2c"), "for padding 997 to 2,048 on 2 axes"),
        (Transform(10**6, 64, "r2c"), "for several passes of length 500,000"),
        (Transform(6000, 8192, "r2c"), "for packing real data as complex"),
        (with_preset(LARGE, "interleaved"), "for reaching across the layout"),
        (Transform(64), "launching 1 kernel."),
    ],
    ids=str,
)
def test_the_reason_names_where_the_time_goes(transform, words):
    assert words in MODEL.duration(transform).reason


@pytest.mark.parametrize("card", known_cards(), ids=lambda card: card.name)
def test_another_card_scales_by_its_bandwidth_and_says_so(card):
    model = model_of(card=card.name)
    assert model.seconds(LARGE) / MODEL.seconds(LARGE) == pytest.approx(
        3352 / card.gigabytes_a_second, rel=0.01
    )
    notes = " ".join(model.time_notes([LARGE]))
    assert model.is_time_inferred == ("inferred" in notes) == (card.name != "H100")


def test_what_bandwidth_does_not_cover_is_said():
    double = [Transform(64, precision="double")]
    assert "slow in double" in model_of(card="rtx 4090").time_notes(double)[0]
    assert "slow in double" not in model_of(card="a100").time_notes(double)[0]
    assert "inferred" in model_of("11.2").time_notes(double)[0]
    assert "rough" in MODEL.time_notes([with_preset(LARGE, "columns")])[0]
