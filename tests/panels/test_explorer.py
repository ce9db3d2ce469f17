import re
from dataclasses import replace

import pytest

import fftscope
from fftscope import Transform
from fftscope.jobs.choice import DeviceChoice
from fftscope.views.figures.correlation import drawn_heights
from tests.support import jobs
from tests.support.explorer import PLOTS, plot_of, readings


@pytest.fixture
def explorer(backend):
    return fftscope.explorer((64, 64), backend=backend)


@pytest.fixture
def emulated():
    return fftscope.explorer((64, 64), backend="emulated")


@pytest.mark.parametrize("shape", ["4096", "48x40", "16x20x24"])
def test_a_run_shows_its_result_and_lies_over_the_curves(explorer, shape):
    explorer.transform = Transform(shape, 2)
    explorer.run()
    (result,), outcome = explorer.history, explorer._outcome
    assert (result.ok, result.transform) == (True, Transform(shape, 2))
    assert (explorer._tabs.view.value, outcome.correlation.found) == ("Result", True)
    assert outcome.correlation.source == result.source
    assert "After plan: data 2 MiB" in " ".join(readings(outcome.cycle_plot))
    peak = ", ".join(f"{shift:,}" for shift in outcome.correlation.peak[-2:])
    assert readings(outcome.correlation_plot)[0].startswith(f"At a shift of {peak}:")
    assert any("ran and checked" in text for text in readings(plot_of(explorer, "curves")))


def test_no_correlation_passes_a_perfect_match(emulated):
    emulated.transform = 1024
    emulated._outcome.snr.value = -60
    emulated._runner.wait()
    emulated.run()
    assert emulated._outcome.correlation.magnitude.max() > 8  # in units of the buried signal
    assert 0 < drawn_heights(emulated._outcome.correlation).max() < 1


def test_a_result_is_marked_once_the_controls_leave_it(emulated):
    emulated.run()
    marks = [emulated._outcome.earlier.value]
    for control, other in (
        (emulated._controls.kind, "r2c"),
        (emulated._budget.text, "lots"),
        (emulated._chooser.fields.card, "T4"),
        (emulated._outcome.work_area, "manual"),
    ):
        for value in (other, control.value):
            control.value = value
            marks.append(emulated._outcome.earlier.value)
    assert ["An earlier run" in mark for mark in marks] == [False, *[True, False] * 4]


def test_a_failure_is_explained_and_can_be_recalled(explorer):
    explorer.transform = (7001, 7001)
    explorer._budget.set("1GiB")
    explorer.run()
    explorer.transform = 64
    explorer._budget.set(None)
    explorer.run()
    assert [result.ok for result in explorer.history] == [False, True]
    explorer._history.chooser.value = 1
    explorer._history.recall_button.click()
    explorer._runner.wait()
    assert (explorer.transform, explorer._budget.value) == (Transform((7001, 7001)), 2**30)
    assert "Out of memory" in explorer._outcome.details.value
    assert "Peak" not in explorer._outcome.details.value
    # A real planner keeps a page of tables when it fails.
    assert re.search(r"reached 37[46] MiB, wanted 1\.8", explorer._history._table.value)


@pytest.mark.parametrize(
    ("size", "precision", "budget", "cause"),
    [
        ("0", "single", "", "at least 1"),
        ("", "single", "", "empty"),
        ("10^15", "single", "", "too large"),
        ("1000", "half", "", "power of two"),
        ("64", "single", "lots", "Cannot read the budget"),
        ("<img src=x>", "single", "", "&lt;img"),
    ],
)
def test_bad_input_is_named_and_blocks_run(emulated, size, precision, budget, cause):
    emulated._controls.sizes[0].text.value = size
    emulated._controls.precision.value = precision
    emulated._budget.text.value = budget
    assert cause in emulated._verdict.headline.value
    assert (emulated._runner.button.disabled, emulated._tabs.plot.shown) == (True, None)
    with pytest.raises(fftscope.InputError):
        emulated.run()
    emulated.transform = 64
    emulated._budget.set(None)
    assert not emulated._runner.button.disabled


@pytest.mark.parametrize("budget", ["1", "5MiB", "12MiB", "80g", "900TiB"])
@pytest.mark.parametrize(
    "transform",
    [
        Transform(1),
        Transform(2**40),
        Transform((1, 5), 3, "c2r"),
        Transform((1, 3, 2), 2**37, "c2r"),
        Transform((8, 16, 32), 2**28, "r2c", "half"),
    ],
    ids=str,
)
def test_extreme_choices_still_draw(emulated, transform, budget):
    emulated._budget.set(budget)
    emulated.transform = transform
    assert "modelled" in emulated._verdict.headline.value
    for name in PLOTS:
        assert plot_of(emulated, name, settled=False).shown.image.startswith(b"\xff\xd8")


def test_axes_move_together_until_unlinked_and_each_rank_keeps_its_sizes(emulated):
    controls = emulated._controls
    controls.sizes[1].slider.value -= 1
    assert emulated.transform.shape == (56, 56)
    controls.linked.value = False
    controls.sizes[1].text.value = "7001"
    assert (emulated.transform.shape, controls.varied_axes) == ((56, 7001), (1,))
    controls.rank.value = 3
    controls.rank.value = 2
    assert emulated.transform.shape == (56, 7001)


def test_edges_that_are_typed_stay_as_typed(emulated):
    emulated._controls.rank.value = 3
    for field, text in zip(emulated._controls.sizes, ("128", "64", "32"), strict=True):
        field.text.value = text
    assert (emulated.transform.shape, emulated._controls.linked.value) == ((128, 64, 32), False)


def test_a_remedy_can_be_applied_and_undone_but_a_part_of_one_cannot(backend):
    panel = fftscope.limits_explorer((7001, 7001), "1GiB", backend=backend)
    slabs, padding = panel._verdict.memory.rows
    assert slabs.button.layout.display == "none"
    padding.button.click()
    assert (panel.transform, panel._verdict.result.fits) == (Transform((7168, 7168)), True)
    panel._back.click()
    assert (panel.transform, panel._back.disabled) == (Transform((7001, 7001)), True)


def test_the_search_button(backend):
    panel = fftscope.limits_explorer((7001, 7001), "1GiB", backend=backend)
    panel._runner.press_and_wait("Largest size")
    assert "Largest in 1 GiB: 8151×8151" in panel._found.value


@pytest.mark.gpu
def test_the_confirm_button():
    panel = fftscope.limits_explorer((7001, 7001), "1GiB", backend="cufft")
    panel._runner.press_and_wait("Confirm on GPU")
    assert panel._verdict.result.source == "measured"
    assert panel._verdict.result.remedies[0].confirmed


def test_cancel_leaves_the_explorer_usable(emulated, monkeypatch):
    def hanging(choice, job, _, request):
        emulated._runner.cancel_button.click()
        return run_work(choice, job, jobs.cycle_that_stops_at, request, "plan", "hang")

    run_work = DeviceChoice.run
    monkeypatch.setattr(DeviceChoice, "run", hanging)
    emulated.run()
    assert "Cancelled" in emulated._runner.problem.value
    monkeypatch.undo()
    emulated.run()
    assert [result.ok for result in emulated.history] == [True]


def test_text_in_a_record_stays_text():
    result = replace(fftscope.run(64, backend="emulated"), notes=("<script>alert(1)</script>",))
    assert "<script>" not in result._repr_html_()
    assert "&lt;script&gt;" in result._repr_html_()
