"""The explorer's live plots: their figures, the pointer and the keys, and what is slow."""

import re
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fftscope
from fftscope import Transform
from fftscope.core.amounts import GIB, MIB, format_need_and_budget, format_seconds
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.core.transform import KINDS
from fftscope.panels.explorer.actions import DeviceWork
from fftscope.views.live import limits
from tests.support.explorer import PLOTS, plot_of, readings, spots_of


@st.composite
def transforms(draw):
    rank = draw(st.integers(1, 3))
    edge = draw(st.integers(2, {1: 10**6, 2: 9000, 3: 500}[rank]))
    precision = draw(st.sampled_from(["single", "double", "half"]))
    plain = Transform(
        (1 << edge.bit_length() if precision == "half" else edge,) * rank,
        draw(st.sampled_from([1, 3, 180])),
        draw(st.sampled_from(KINDS)),
        precision,
        draw(st.booleans()),
    )
    return with_preset(plain, draw(st.sampled_from(PRESETS))) if plain.batch > 1 else plain


@pytest.fixture(scope="module")
def shared():
    return fftscope.explorer(backend="emulated")


def written(result):
    numbers = (result.all_fit_up_to, result.largest)
    return tuple(f"{number:,}" if number else "none" for number in numbers)


@settings(max_examples=15)
@example(Transform(44100, kind="r2c"), 2 * GIB, "")
@example(Transform((10000, 10000)), 3 * GIB // 2, "")
@given(transforms(), st.integers(16 * MIB, 24 * GIB), st.sampled_from(["", "T4"]))
def test_every_figure_is_that_of_fit_or_limit(shared, transform, budget, card):
    shared._budget.set(budget)
    shared._chooser.fields.card.value, shared.transform = card, transform
    options = {"budget": budget, "backend": "emulated", "card": card or None}
    shown, fit = shared._verdict.result.to_dict(), fftscope.fit(transform, **options).to_dict()
    assert shown | {"provenance": None, "notes": None} == fit | {"provenance": None, "notes": None}

    by_size, by_batch = (fftscope.limit(transform, vary=v, **options) for v in ("size", "batch"))
    figures = r"fit up to ([\d,]+\d|\w+), largest ([\d,]+\d|\w+)"
    said = {
        name: re.findall(figures, plot_of(shared, name).shown.description) for name in PLOTS[:2]
    }
    assert said == {"curves": [written(by_size), written(by_batch)], "sawtooth": [written(by_size)]}

    for name in PLOTS:
        for spots in plot_of(shared, name).shown.spots:
            for index in range(0, len(spots.places), 1 + len(spots.places) // 3):
                text, member = spots.read(index)
                if member and (own := fftscope.fit(member, **options)).estimated_seconds:
                    needed, _ = format_need_and_budget(own.needed_bytes, budget)
                    verdict = "fits" if own.fits else "does not fit"
                    assert f"{needed}, {verdict}; {format_seconds(own.estimated_seconds)}" in text


def test_a_point_stands_at_the_height_of_its_figure():
    panel = fftscope.limits_explorer((7001, 7001), "1GiB", backend="emulated")
    spots = spots_of(plot_of(panel, "sawtooth"))[::20]
    sizes = [reading.transform.shape[0] for _, reading in spots]
    needs = [
        fftscope.fit(reading.transform, backend="emulated").needed_bytes for _, reading in spots
    ]
    across, down = np.transpose([place for place, _ in spots])
    assert np.corrcoef(sizes, across)[0, 1] == pytest.approx(1, abs=1e-9)
    assert np.corrcoef(needs, down)[0, 1] == pytest.approx(-1, abs=1e-9)


@pytest.mark.parametrize("name", PLOTS)
def test_pointing_reads_and_a_click_goes_there(name):
    panel = fftscope.explorer((7001, 7001), "1GiB", backend="emulated")
    plot = plot_of(panel, name)
    (x, y) = [place for place, reading in spots_of(plot) if reading.transform][-3]
    plot.answer({"action": "point", "x": x, "y": y})
    text = plot.pointed["text"]
    assert panel.transform == Transform((7001, 7001))
    plot.answer({"action": "pick", "x": x, "y": y})
    assert panel.transform != Transform((7001, 7001))
    assert text.startswith("×".join(map(str, panel.transform.shape)))
    plot.answer({"action": "pick", "x": 0, "y": 0})  # where there is nothing
    assert (plot.pointed, len(panel._way_back)) == ({}, 1)


def test_the_keys_start_at_the_choice_and_follow_a_curve():
    panel = fftscope.limits_explorer((7001, 7001), "1GiB", backend="emulated")
    plot, right = plot_of(panel, "sawtooth"), {"action": "step", "right": 1, "down": 0, "count": 10}
    plot.answer(right)
    assert plot.pointed["text"].startswith("7001×7001 (prime): needs 1.878 GiB, does not fit")
    plot.answer(right)
    plot.answer({"action": "pick"})
    assert 7001 < panel.transform.shape[0] < 7400
    assert panel._verdict.result.needed_bytes > 1.878 * GIB


def test_a_search_holds_up_no_control_and_its_answer_is_never_stale(monkeypatch):
    started, may_answer, answer = threading.Event(), threading.Event(), limits.answer_limit

    def waiting(estimator, family):
        started.set()
        may_answer.wait()
        return answer(estimator, family)

    monkeypatch.setattr(limits, "answer_limit", waiting)
    panel = fftscope.limits_explorer((7001, 7001), "1GiB", backend="emulated")
    assert started.wait(60)
    panel._budget.set("512MiB")
    assert "Does not fit in 512 MiB" in panel._verdict.headline.value
    assert "largest …" in panel._tabs.plot.shown.description
    may_answer.set()
    assert "largest 6,859" in plot_of(panel, "sawtooth").shown.description


def measured_sizes(panel, name):
    texts = readings(plot_of(panel, name))
    return {text.partition(":")[0] for text in texts if "(measured)" in text}


def test_measurements_lie_only_over_the_card_and_budget_that_they_speak_for():
    panel = fftscope.explorer((7001, 7001), "1GiB", backend="emulated")
    panel._history.add([fftscope.load(Path(__file__).parents[1] / "samples/v1-sweep.json")])
    panel._redraw()
    ran = {"7000×7000", "7168×7168"}
    for name in PLOTS:
        assert measured_sizes(panel, name) == {*ran, "7001×7001"}
    panel._budget.set("4GiB")  # in which 7001 would not have failed
    assert measured_sizes(panel, "speed") == ran
    for card in ("T4", "H200"):
        panel._chooser.fields.card.value = card
        assert measured_sizes(panel, "speed") == set()


def test_a_run_from_the_first_release_is_known_by_its_cards_name():
    run = fftscope.load(Path(__file__).parents[1] / "samples/v1-run-measured.json")
    panel = fftscope.explorer(run.transform, run.budget_bytes, backend="emulated")
    panel._history.add([run])
    panel._redraw()
    assert measured_sizes(panel, "curves")
    panel._chooser.fields.card.value = "H200"
    assert not measured_sizes(panel, "curves")


def test_a_frame_that_asks_the_same_does_not_start_a_search_again(monkeypatch):
    jobs, started, may_answer = [], threading.Event(), threading.Event()

    def waiting(estimator, _):
        jobs.append(estimator.job)
        started.set()
        may_answer.wait()

    monkeypatch.setattr(limits, "answer_limit", waiting)
    panel = fftscope.limits_explorer(backend="emulated")
    assert started.wait(60)
    panel._redraw()
    assert not jobs[0].cancel.is_set()
    panel._budget.set("512MiB")
    assert jobs[0].cancel.is_set()
    may_answer.set()


def test_an_answer_to_an_earlier_question_is_not_shown(monkeypatch):
    panel, search = fftscope.limits_explorer(backend="emulated"), DeviceWork.search

    def overtaken(device, family):
        panel._controls.linked.value = False
        return search(device, family)

    monkeypatch.setattr(DeviceWork, "search", overtaken)
    panel._runner.press_and_wait("Largest size")
    assert (panel._found.value, "not shown" in panel._runner.problem.value) == ("", True)


def test_the_star_follows_what_confirming_found(monkeypatch):
    panel = fftscope.limits_explorer(backend="emulated")
    starred = len(spots_of(plot_of(panel, "speed")))
    none_faster = replace(panel._verdict.result, faster=())
    monkeypatch.setattr(DeviceWork, "confirm", lambda *_: none_faster)
    panel._runner.press_and_wait("Confirm on GPU")
    assert len(spots_of(plot_of(panel, "speed"))) == starred - 1


@pytest.mark.parametrize("name", ["curves", "speed"])
def test_the_keys_start_in_the_pane_of_sizes(name):
    panel = fftscope.explorer((7001, 7001), backend="emulated")
    plot, right = plot_of(panel, name), {"action": "step", "right": 1, "down": 0, "count": 1}
    for message in (right, right, right, {"action": "pick"}):
        plot.answer(message)
    assert (panel.transform.shape[0] > 7001, panel.transform.batch) == (True, 1)


def test_pointing_anywhere_on_a_measured_mark_reads_it_and_not_the_model_beneath():
    panel = fftscope.explorer((7001, 7001), "1GiB", backend="emulated")
    panel._history.add([fftscope.load(Path(__file__).parents[1] / "samples/v1-sweep.json")])
    plot = plot_of(panel, "speed")
    x, y = min(place for place, each in spots_of(plot) if ": failed" in each.text)
    plot.answer({"action": "point", "x": x + 0.004, "y": y})
    assert plot.pointed["text"].endswith("(measured).")
