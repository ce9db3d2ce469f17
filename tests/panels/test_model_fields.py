"""The card and the version of CUDA, in the panels."""

from dataclasses import replace

import pytest

import fftscope
from fftscope import Transform
from fftscope.core.amounts import GIB, MIB
from fftscope.core.provenance import MEASURED, DeviceInfo
from fftscope.model.choose import ModelOptions
from fftscope.model.known_cards import find_card
from fftscope.panels import chooser

CUBE = Transform("512x512x512", kind="r2c")
OLD = "CUDA 12.4 (cuFFT 11.2)"


@pytest.mark.parametrize("open_panel", [fftscope.explorer, fftscope.limits_explorer])
def test_the_verdict_follows_the_fields(open_panel):
    panel = open_panel(CUBE, card="t4", cufft="11.2")
    fields, verdict = panel._chooser.fields, panel._verdict
    assert (fields.card.value, fields.version.value) == ("T4", OLD)
    assert verdict.result.work_bytes == 514 * MIB
    assert verdict.result.budget_bytes == find_card("t4").usable_bytes
    fields.version.value = "CUDA 13.0 (cuFFT 12.0)"
    assert verdict.result.work_bytes == 0
    fields.card.value = "V100 16GB"
    assert (verdict.result, "9.0 to 12.9" in verdict.headline.value) == (None, True)


def test_a_run_is_made_and_recalled_with_its_card_and_version():
    panel = fftscope.explorer(CUBE, "600MiB", cuda="12.4", card="l4")
    panel.run()
    assert panel.history[0].failed_step == "plan"
    panel._chooser.fields.clear()
    panel._recall(panel.history[0])
    panel._runner.wait()
    assert panel._chooser.state[1:] == ("L4", OLD, "600MiB")


def test_the_error_explorer_judges_a_size_by_the_chosen_card():
    panel = fftscope.error_explorer("CUFFT_ALLOC_FAILED", card="rtx 4060")
    panel._batch.value, panel._shape.value = "20000", "32768"
    panel._runner.wait()
    assert not panel.result.fit.fits
    panel._model.card.value = "A100 40GB"
    panel._runner.wait()
    assert panel.result.fit.work_bytes == 0


def test_a_gpu_and_a_chosen_card_exclude_each_other(monkeypatch):
    card = DeviceInfo("cufft", 0, "Tesla T4", MEASURED, 15 * GIB, 15 * GIB, "11.2.1", "7.5")
    emulated = fftscope.list_devices("emulated")
    listed = {"auto": replace(emulated, source=MEASURED, devices=(card,)), "emulated": emulated}
    monkeypatch.setattr(chooser, "list_devices", lambda backend, profile: listed[backend])
    changes = []
    choice = chooser.DeviceChooser("auto", ModelOptions(), lambda: changes.append(choice.options))
    assert choice.model.calibration.rules == "11.2"
    choice.fields.card.value = "H200"
    choice.device.value = card
    assert [(each["backend"], each["card"]) for each in changes] == [
        ("emulated", "H200"),
        ("cufft", None),
    ]
