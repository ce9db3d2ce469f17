from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import pytest

from benchmarks import framework_accuracy as accuracy
from fftscope.core import status
from fftscope.core.amounts import MIB
from fftscope.core.errors import InputError
from fftscope.core.provenance import MEASURED, MODELLED
from fftscope.core.transform import Transform, with_layout
from fftscope.jobs.worker import stop_workers
from fftscope.model.footprint import Footprint
from fftscope.model.frameworks import cupy_nvmath_rules
from fftscope.model.frameworks import cupy_rules as cupy_fft
from fftscope.model.frameworks import torch_rules as torch_fft
from fftscope.model.frameworks.allocation_sequence import (
    Allocation,
    AllocationSequence,
    Deallocation,
)
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.pool import CachingAllocator
from fftscope.model.frameworks.predict import CUPY_BY_NVMATH, PREDICTED_FRAMEWORKS, predict_call
from fftscope.model.frameworks.usage import least_bytes, play
from tests.support.model import (
    MODEL,
    model_of,
    open_device,
)

DATA = Path(accuracy.__file__).parent / "data"
MEASURED_CALLS = accuracy.read_calls(DATA / "frameworks-h100.csv")
CALLS_BY_NVMATH = accuracy.read_calls(DATA / "frameworks-h100-cupy-14.3.csv")
CUBE = (256, 256, 256)  # 128 MiB, and no plan for it has a work area


def predict(via, *call):
    return predict_call(via, ArrayFft(*call), MODEL.footprint)


def measured_calls(via):
    return [(call, row) for call, row in MEASURED_CALLS if row["via"] == via]


def test_negative_axes_are_normalised_in_order():
    call = ArrayFft((4, 6, 9), (-1, 0), "r2c", "single")
    assert call.axes == (2, 0)
    assert call.spectrum_shape == (3, 6, 9)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((8, 8), (1, -1)), "Axis 1 is repeated"),
        (((8, 8), (2,)), "out of range"),
        (((8, 8), (-3,)), "out of range"),
        (((8, 8), ()), "at least one axis"),
        (((8, 8), (0.5,)), "whole numbers"),
        (((8, 0), (0,)), "at least 1"),
        (((2,) * 9, (0,)), "1 to 8 axes"),
        (((2**20, 2**20, 2), (0,)), r"2\^40"),
        (((8,), (0,), "r2r"), "kind"),
    ],
)
def test_a_bad_call_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ArrayFft(*arguments)


@pytest.mark.parametrize(
    ("via", "call", "cause"),
    [
        ("jax", ((8,), (0,)), "cupy, torch"),
        ("cupy", ((1024,), (0,), "c2c", "half"), "no complex type"),
        ("cupy", ((2**31,), (0,)), "32-bit"),
        ("torch", ((1000, 8), (0,), "r2c", "half"), "powers of two"),
    ],
)
def test_what_a_framework_refuses_is_refused(via, call, cause):
    with pytest.raises(InputError, match=cause):
        predict(via, *call)


def test_cupy_widens_half_precision_and_torch_does_not():
    call = ((1000, 1024), (1,), "r2c", "half")
    assert [plan.precision for plan in predict("cupy", *call).plans] == ["single"]
    assert predict("cupy", *call).output_bytes == 2 * predict("torch", *call).output_bytes


@pytest.mark.parametrize(
    ("via", "axes", "copies"),
    [
        ("cupy", (0, 1, 2), 0),
        ("cupy", (0,), 1),
        ("cupy", (0, 2), 2),
        ("torch", (0,), 0),
        ("torch", (1,), 1),
        ("torch", (0, 2), 0),
    ],
)
def test_hidden_copies_depend_on_the_axes(via, axes, copies):
    peak = predict(via, CUBE, axes)
    assert peak.copy_bytes == copies * 128 * MIB
    assert any("copies" in reason for reason in peak.reasons) == bool(copies)


@pytest.mark.parametrize("via", PREDICTED_FRAMEWORKS)
def test_peaks_match_those_measured(via):
    errors = [
        predict_call(via, call, MODEL.footprint).footprint.peak_bytes / int(row["peak_bytes"]) - 1
        for call, row in measured_calls(via)
    ]
    assert len(errors) > 200
    assert sum(abs(error) <= 0.1 for error in errors) >= 0.985 * len(errors)


@pytest.mark.parametrize(("via", "write"), [("cupy", cupy_fft.write), ("torch", torch_fft.write)])
def test_every_array_was_really_requested_in_that_order(via, write):
    for call, row in measured_calls(via):
        script = AllocationSequence(MODEL.footprint)
        script.take(call.input_bytes)
        write(call, script)
        requests = iter(accuracy.split(row["requests"]))
        for step in script.steps:
            if isinstance(step, Allocation) and not step.is_work:
                assert any(0 <= size - step.nbytes < 512 for size in requests), str(call)


@pytest.mark.parametrize("via", PREDICTED_FRAMEWORKS)
def test_input_and_output_are_among_the_buffers(via):
    for call, _ in measured_calls(via):
        peak = predict_call(via, call, MODEL.footprint)
        assert {peak.input_bytes, peak.output_bytes} <= set(peak.footprint.buffer_bytes)
        assert min(peak.footprint.buffer_bytes) > 0
        assert peak.copy_bytes >= 0


def test_cupy_14_3s_peaks_match_those_measured():
    price, errors = model_of("11.4").footprint, {"c2c": [], "r2c": [], "c2r": []}
    for call, row in CALLS_BY_NVMATH:
        footprint, measured = (
            predict_call(CUPY_BY_NVMATH, call, price).footprint,
            int(row["peak_bytes"]),
        )
        errors[call.kind].append(abs(footprint.peak_bytes / measured - 1))
        assert measured <= footprint.upper_bytes + 8 * MIB, str(call)
    for kind, share in [("c2c", 0.985), ("r2c", 0.985), ("c2r", 0.85)]:
        assert sum(error <= 0.1 for error in errors[kind]) >= share * len(errors[kind]) > 100


def test_every_array_of_cupy_14_3_was_really_requested_in_that_order():
    for call, row in CALLS_BY_NVMATH:
        script = AllocationSequence(MODEL.footprint)
        script.take(call.input_bytes)
        (cupy_fft if cupy_nvmath_rules.why_not(call) else cupy_nvmath_rules).write(call, script)
        requests = iter(accuracy.split(row["requests"]))
        for step in script.steps:
            if isinstance(step, Allocation) and not step.is_work:
                assert any(0 <= size - step.nbytes < 512 for size in requests), str(call)


@pytest.mark.parametrize(
    ("call", "is_native"),
    [
        (((8, 8, 8, 8), (0, 1, 2, 3)), False),
        (((8, 8, 8, 8), (0, 1, 2, 3), "r2c"), True),
        (((8, 9), (1,), "c2r"), True),
        (((8, 802), (1,), "c2r"), False),
        (((8, 29112), (1,), "c2r"), True),
        (((29112, 8), (0, 1), "c2r"), False),
    ],
)
def test_cupy_14_3_leaves_some_calls_to_its_own_plans(call, is_native):
    peak = predict(CUPY_BY_NVMATH, *call)
    assert (peak.footprint == predict("cupy", *call).footprint) or not is_native
    assert any("its own plans" in reason for reason in peak.reasons) == is_native


def test_a_plan_with_a_callback_is_never_said_to_be_measured():
    def measured(transform):
        return replace(MODEL.footprint(transform), source=MEASURED)

    sources = [
        predict_call(CUPY_BY_NVMATH, ArrayFft((64, 64), (1,), kind), measured).footprint.source
        for kind in ("r2c", "c2r")
    ]
    assert sources == [MEASURED, MODELLED]


def test_cupy_keeps_a_work_area_for_each_plan_and_torch_and_nvmath_reuse_one():
    last = itemgetter(-1)
    call = ArrayFft((7001, 2, 2, 7013), (0, 1, 2, 3))
    for via, combine in [("cupy", sum), ("torch", last), (CUPY_BY_NVMATH, last)]:
        peak = predict_call(via, call, MODEL.footprint)
        areas = [MODEL.footprint(plan).work_bytes for plan in peak.plans]
        assert sum(map(bool, areas)) == 2
        assert peak.footprint.work_bytes == combine(areas)


def test_a_call_fits_below_its_peak_when_idle_blocks_can_go():
    peak = predict("torch", (114, 78476), (0, 1), "c2r", "double")
    assert peak.footprint.fits(peak.footprint.peak_bytes - 32 * MIB)
    assert not peak.footprint.fits(peak.footprint.peak_bytes - 128 * MIB)
    assert "idle pool blocks" in peak.reasons[-1]


def test_only_cupy_frees_idle_blocks_to_make_a_plan():
    scratch = Allocation(100 * MIB)
    plan = Footprint(MODELLED, status.SUCCESS, (), 0, 50 * MIB, 80 * MIB)
    steps = [scratch, Deallocation(scratch), plan]
    assert play(steps, cupy_fft.POOL).most_bytes == 180 * MIB
    assert least_bytes(steps, cupy_fft.POOL) == 100 * MIB
    assert least_bytes(steps, torch_fft.POOL) == 180 * MIB


def test_a_block_in_use_pins_its_whole_segment():
    pool = CachingAllocator(cupy_fft.POOL)
    large, small = object(), object()
    pool.take(large, 100 * MIB)
    pool.release(large)
    pool.take(small, 4 * MIB)
    pool.free_idle()
    assert pool.device_bytes == 100 * MIB
    pool.release(small)
    assert pool.growth_bytes(100 * MIB) == 0
    pool.free_idle()
    assert pool.device_bytes == 0


@pytest.mark.parametrize(
    ("transform", "copies"),
    [
        (Transform(3125, 3500, inplace=False), 1),
        (Transform(1680, 3500, inplace=False), 0),
        (Transform(16384, 256, inplace=False), 0),
        (Transform(1024, 4096, "r2c", inplace=False), 0),
        (Transform(2048, 10500, "r2c", inplace=False), 1),
        (Transform(2048, 6907, "r2c", inplace=False), 2),
    ],
)
def test_a_stride_can_cost_a_work_area(transform, copies):
    assert MODEL.footprint(transform).work_bytes == 0
    strided = MODEL.footprint(with_layout(transform, istride=transform.batch, idist=1))
    assert strided.work_bytes == copies * transform.buffer_bytes[0]


def test_source_and_status_come_from_the_prices():
    def measured(transform):
        return replace(MODEL.footprint(transform), source=MEASURED)

    columns = ArrayFft((3125, 3500), (0,))
    assert predict_call("torch", columns, measured).footprint.source == MEASURED
    assert predict_call("torch", columns, MODEL.footprint).footprint.source == MODELLED
    refused = predict("torch", (2**22, 1021), (1,)).footprint
    assert refused.status == status.INVALID_SIZE
    assert not refused.fits(2**50)


@pytest.mark.gpu
@pytest.mark.parametrize("via", PREDICTED_FRAMEWORKS)
@pytest.mark.parametrize(
    "call",
    [
        ArrayFft((200, 300, 100), (1,)),
        ArrayFft((114, 78476), (0, 1), "c2r", "double"),
        ArrayFft((2048, 60, 131), (2, 0), "r2c"),
        ArrayFft((4_000_037,), (0,)),
    ],
    ids=str,
)
def test_the_real_call_takes_and_needs_what_is_predicted(via, call):
    pytest.importorskip(via)
    stop_workers()  # a warm worker would count as another user of the card
    runner, device = accuracy.RUNNERS[via](), open_device("cufft")
    if reason := device.why_shared():
        pytest.skip(f"needs a card of its own: {reason}")
    peak, _, _ = accuracy.measure_call(runner, device, call)
    footprint = predict_call(runner.rules, call, accuracy.planner_price(device)).footprint
    assert footprint.peak_bytes == pytest.approx(peak, rel=0.03)
    assert accuracy.runs_within(runner, device, call, footprint.needed_bytes + 4 * MIB)
    assert not accuracy.runs_within(runner, device, call, int(0.9 * footprint.needed_bytes))
