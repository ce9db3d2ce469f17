"""A run checks every element of a layout, and its gaps."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

import fftscope
from fftscope import Transform
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.core.transform import KINDS
from tests.support.layouts import addresses_of, transforms_with_layouts
from tests.tools.run.cycles import cycle


def has_gaps(transform):
    """By listing the bytes of every element."""
    used = [
        np.unique(where.reshape(-1, 1) * side.element_bytes + np.arange(side.element_bytes))
        for where, side in zip(addresses_of(transform), transform.buffer_shapes, strict=True)
    ]
    counts = [np.union1d(*used).size] if transform.inplace else [each.size for each in used]
    return tuple(counts) != transform.buffer_bytes


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(transform=transforms_with_layouts())
def test_any_layout_runs_and_is_checked(device, transform):
    result = cycle(device, transform)
    assert result.ok, result.failure
    assert result.relative_error <= result.tolerance
    assert result.gaps_untouched is True or not has_gaps(transform)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("preset", PRESETS)
def test_large_presets_run(device, preset, kind):
    result = cycle(device, with_preset(Transform(6000, 300, kind), preset))
    assert (result.ok, result.rows_equal, result.leaked_bytes) == (True, True, 0)
    assert result.gaps_untouched is (True if preset in ("pitched", "interleaved") else None)


@pytest.mark.parametrize("precision", ["half", "single", "double"])
@pytest.mark.parametrize("kind", ["c2c", "r2c"])
@pytest.mark.parametrize(("length", "batch", "hop"), [(1024, 2000, 256), (2**19, 3, 5)])
def test_a_spectrogram_runs(device, length, batch, hop, kind, precision):
    result = cycle(device, Transform(length, batch, kind, precision, False, idist=hop))
    assert (result.ok, result.rows_equal) == (True, None), result.failure


@pytest.mark.parametrize(
    ("inplace", "spoils_input", "role"),
    [(True, False, "data"), (False, False, "output"), (False, True, "input")],
)
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_one_value_written_in_a_gap_fails(device, monkeypatch, inplace, spoils_input, role, value):
    execute = device.execute

    def faulty(handle, source, target, direction):
        answer = execute(handle, source, target, direction)
        device.upload((source if spoils_input else target) + 8 * (5 * 40 + 33), np.float32([value]))
        return answer

    monkeypatch.setattr(device, "execute", faulty)
    result = cycle(device, Transform(32, 9, inplace=inplace, idist=40, odist=40))
    assert (result.ok, result.gaps_untouched) == (False, False)
    assert result.relative_error < result.tolerance
    assert result.failure.message == f"cuFFT wrote 1 value into the gaps of the {role} buffer."


@pytest.mark.parametrize("given", [{"istride": 9, "idist": 1}, {"idist": 40}, {"idist": 8}])
def test_a_plan_that_ignores_its_layout_fails(device, monkeypatch, given):
    make_plan, plain = device.make_plan, Transform(32, 9, inplace=False)
    monkeypatch.setattr(device, "make_plan", lambda handle, _: make_plan(handle, plain))
    assert cycle(device, Transform(32, 9, inplace=False, **given)).failed_step == "check"


def test_columns_fail_where_rows_run(backend):
    columns = fftscope.run("10000x4096", "600MiB", axes=0, backend=backend)
    assert (columns.failed_step, columns.failure.cause) == ("plan", "memory")
    assert columns.work_bytes == 10000 * 4096 * 8
    assert fftscope.run(10000, "600MiB", batch=4096, backend=backend).ok


def test_a_run_with_a_layout_is_stored_whole(tmp_path):
    result = fftscope.run(100, batch=8, inembed=128, onembed=128, backend="emulated")
    assert fftscope.load(result.save(tmp_path / "run.json")) == result
    assert next(step.plan for step in result.steps if step.plan).layout.idist == 128


def test_wide_gaps_are_not_said_to_be_checked_where_they_cannot_be():
    result = fftscope.run(4, batch=2, idist=2**27, odist=2**27, backend="emulated")
    assert (result.ok, result.relative_error, result.gaps_untouched) == (True, None, None)
