"""Measure, and the explorer's Export, Save and Load."""

import shutil
import threading
from pathlib import Path

import pytest

import fftscope
from fftscope import Transform
from fftscope.panels.explorer import actions
from tests.support.explorer import plot_of, readings

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def panel(tmp_path):
    explorer = fftscope.explorer((1021, 1021), backend="emulated")
    explorer._files.folder.value = str(tmp_path)
    return explorer


def press(panel, label):
    panel._files.runner.buttons[label].click()
    panel._files.runner.wait()
    return panel._files.outcome.value


def test_measure_takes_the_sizes_that_the_plot_shows(backend):
    panel = fftscope.explorer((1021, 1021), "64MiB", backend=backend)
    plot_of(panel, "speed")
    panel.measure()
    plot_of(panel, "sawtooth")
    panel.measure()
    nearby, to_the_limit = ([row.shape[0] for row in each.rows] for each in panel.sweeps)
    assert {1021, 1024, 1120} <= set(nearby) <= set(range(980, 1150))
    assert min(to_the_limit) < 100 < 2896 < max(to_the_limit)
    texts = readings(plot_of(panel, "sawtooth"))
    source = "measured" if backend == "cufft" else "modelled"
    for outcome in (": peak ", ": failed"):
        assert any(outcome in text and text.endswith(f"({source}).") for text in texts)
    assert ("these points are modelled" in panel._runner.problem.value) == (backend == "emulated")


@pytest.mark.parametrize(
    ("vary", "text", "expected"),
    [
        ("sizes", "30 to 32", [(30, 1), (31, 1), (32, 1)]),
        ("sizes", " 30..31", [(30, 1), (31, 1)]),
        ("sizes", "30-31", [(30, 1), (31, 1)]),
        ("sizes", "2^6, 1024,2048", [(64, 1), (1024, 1), (2048, 1)]),
        ("batches", "1,000 to 1,001", [(1021, 1000), (1021, 1001)]),
    ],
)
def test_measure_takes_what_is_typed(panel, vary, text, expected):
    panel._sweep_fields.vary.value, panel._sweep_fields.numbers.value = vary, text
    panel.measure()
    assert [(row.shape[0], row.batch) for row in panel.sweeps[0].rows] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,024", "ambiguous"), ("9 to 3", "must rise"), ("<b>", "&lt;b"), ("0", "at least 1")],
)
def test_a_bad_range_is_named(panel, text, cause):
    panel._sweep_fields.numbers.value = text
    panel.measure()
    assert (cause in panel._runner.problem.value, panel.sweeps) == (True, ())


def test_points_appear_as_they_come_and_cancel_keeps_them(panel, monkeypatch):
    monkeypatch.setattr(actions, "_SECONDS_BETWEEN_FRAMES", -1)
    plot, counts = plot_of(panel, "speed"), []

    def count_points(_):
        counts.append(len({text for text in readings(plot) if ": peak " in text}))
        if counts[-1] == 3:
            panel._runner.cancel_button.click()

    plot.observe(count_points, "frame")
    panel._sweep_fields.numbers.value = "1030 to 1040"
    panel.measure()
    assert counts[:3] == [1, 2, 3]
    assert (len(panel.sweeps[0].rows), panel.sweeps[0].complete) == (3, False)
    assert "Stopped after 3 of 11" in panel._runner.problem.value


def test_what_is_saved_comes_back_once_with_its_controls(panel, tmp_path):
    assert "nothing to save" in press(panel, "Save")
    panel._chooser.fields.card.value = "RTX 4060"
    panel._chooser.fields.version.value = "CUDA 12.4 (cuFFT 11.2)"
    panel._budget.set("1.5GB")
    for action in (panel.run, panel.measure):
        action()
        press(panel, "Save")
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".csv", ".json", ".json"]

    later = fftscope.explorer(backend="emulated")
    later._files.folder.value = f' "{tmp_path}" '
    assert "Loaded 2 records" in press(later, "Load")
    assert "already had 2" in press(later, "Load")
    press(later, "Save")
    assert (later.history, later.sweeps) == (panel.history, panel.sweeps)
    assert len(list(tmp_path.iterdir())) == 3
    later._recall(later.history[0])
    later._runner.wait()
    assert (later.transform, later._budget.value) == (Transform((1021, 1021)), 1_500_000_000)
    assert later._chooser.state[1:3] == panel._chooser.state[1:3]
    assert (later._outcome.earlier.value, later._outcome.correlation.found) == ("", True)


def test_a_gpus_run_from_the_first_release_is_shown_without_one(panel, tmp_path):
    shutil.copy(SAMPLES / "v1-run-measured.json", tmp_path)
    shutil.copy(SAMPLES / "v1-fit.json", tmp_path)
    (tmp_path / "<cut>.json").write_text("{")
    said = press(panel, "Load")
    assert all(words in said for words in ("Loaded 1 record", "&lt;cut&gt;", "holds a fit record"))
    panel._history.recall_button.click()
    panel._runner.wait()
    assert "measured" in panel._outcome.summary.value
    assert (panel.transform, panel._runner.problem.value) == (panel.history[0].transform, "")


def test_export_writes_both_programs_and_replaces_nothing(panel, tmp_path):
    panel._budget.set("1GiB")
    (tmp_path / "reproduce-1021x1021.py").write_text("mine")
    assert "reproduce-1021x1021-2.cu and" in press(panel, "Export")
    press(panel, "Export")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "reproduce-1021x1021.py": "mine",
        "reproduce-1021x1021-2.cu": fftscope.export((1021, 1021), "1GiB"),
        "reproduce-1021x1021-2.py": fftscope.export((1021, 1021), "1GiB", to="cupy"),
    }


@pytest.mark.parametrize("label", ["Export", "Save", "Load"])
def test_a_folder_that_cannot_be_used_is_named(panel, tmp_path, label):
    panel.measure()
    (tmp_path / "file").touch()
    panel._files.folder.value = str(tmp_path / "file" / "below")
    assert "Not a directory" in press(panel, label)
    panel._files.folder.value = " "
    assert "Give one" in press(panel, label)


def test_save_does_not_wait_for_other_work_and_equal_runs_come_back_each(panel):
    panel._history.add([fftscope.run(64, backend="emulated")] * 2)
    may_end = threading.Event()
    panel._runner.start(may_end.wait)
    assert "Saved 2 records" in press(panel, "Save")
    may_end.set()
    later = fftscope.explorer(backend="emulated")
    later._files.folder.value = panel._files.folder.value
    press(later, "Load")
    assert later.history == panel.history


def test_a_late_correlation_does_not_go_under_another_run(panel, monkeypatch):
    failed = fftscope.run((7001, 7001), budget="1GiB", backend="emulated")
    correlate = actions.DeviceWork.correlate

    def overtaken(device, scene):
        panel._show_result(failed)
        return correlate(device, scene)

    monkeypatch.setattr(actions.DeviceWork, "correlate", overtaken)
    panel.run()
    assert (panel._outcome.result, panel._outcome.correlation) == (failed, None)


def test_a_sweeps_marks_keep_the_label_of_an_inferred_time(panel):
    panel._chooser.fields.card.value, panel._sweep_fields.numbers.value = "T4", "1024"
    panel.measure()
    marks = [text for text in readings(plot_of(panel, "speed")) if ": peak " in text]
    assert {text.split()[-1] for text in marks} == {"(inferred)."}
    assert panel.sweeps[0].to_csv().splitlines()[1].endswith(",True")
