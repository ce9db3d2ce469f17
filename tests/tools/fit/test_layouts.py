"""`fit` with a layout, and with a pipeline."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings

import fftscope
from fftscope import InputError, Transform
from fftscope.core.amounts import MIB
from fftscope.core.layout_pattern import varied
from fftscope.devices.planning import planner_prices
from fftscope.model.pages import RESERVE_BYTES
from tests.support.cli import fftscope_command
from tests.support.layouts import transforms_with_layouts
from tests.support.model import MODEL

COLUMNS = Transform((10000, 4096), axes=0)
FORWARD = Transform((4096, 7000), kind="r2c", inplace=False)
BACK = replace(FORWARD, kind="c2r")
PRIME = Transform(7001, 2000)


def remedy(result, name):
    return next((each for each in result.remedies if each.id == name), None)


def test_columns_need_the_work_area_that_rows_do_not(backend):
    result = fftscope.fit(COLUMNS, "600MiB", backend=backend, confirm=True)
    assert (result.fits, result.work_bytes) == (False, 10000 * 4096 * 8)
    assert result.source == ("measured" if backend == "cufft" else "modelled")
    assert "none for columns" in result.reasons[0]
    split, transposed = remedy(result, "split_batch"), remedy(result, "transpose")
    assert split.parts == (replace(COLUMNS, batch=2048),)
    assert (transposed.fits, transposed.parts) == (True, (Transform(10000, 4096),))
    assert (result.remedies[0], transposed.seconds) == (split, None)  # transposing is not free
    assert split.confirmed is transposed.confirmed is (True if backend == "cufft" else None)
    assert fftscope.fit(10000, "600MiB", batch=4096, backend=backend).work_bytes == 0


def test_the_planner_is_asked_about_the_true_layout(device, monkeypatch):
    asked, make_plan = [], device.make_plan
    monkeypatch.setattr(device, "make_plan", lambda h, t: asked.append(t) or make_plan(h, t))
    planner_prices(device, MODEL, 2**30)(COLUMNS)
    assert asked == [COLUMNS]


def test_no_transpose_is_offered_where_it_saves_nothing():
    result = fftscope.fit("4096x4096", "100MiB", axes=0, backend="emulated")
    assert (result.fits, remedy(result, "transpose")) == (False, None)


def test_a_split_keeps_real_data_aligned():
    result = fftscope.fit(7001, "200MiB", batch=2025, kind="r2c", inplace=False, backend="emulated")
    split = remedy(result, "split_batch")
    assert "stays on the card" in split.advice
    assert split.chunk % 2 == 0


@settings(max_examples=150)
@given(transforms_with_layouts())
def test_every_remedy_for_any_layout_is_a_transform_that_needs_less(small):
    transform = varied(small, batch=max(2, 2**25 * small.batch // small.points))
    needed = fftscope.fit(transform, backend="emulated").needed_bytes
    result = fftscope.fit(transform, needed * 3 // 4, backend="emulated")
    assert result.remedies
    for each in result.remedies:
        assert all(part == replace(part) for part in each.parts)
        assert each.peak_bytes is None or each.peak_bytes < needed


def test_the_command_spells_out_the_call_and_the_buffers():
    flags = [10000, "--batch=4096", "--out-of-place", "--istride=4096", "--idist=1"]
    flags.append("--backend=emulated")
    call = "cufftPlanMany(&plan, 1, n, inembed, 4096, 1, onembed, 1, 10000, CUFFT_C2C, 4096);"
    text = fftscope_command("fit", *flags).out
    assert call in text
    assert "Output buffer  327,680,000 bytes" in text
    answer = json.loads(fftscope_command("fit", *flags, "--json").out)
    assert answer["plan_call"].endswith(call)
    assert answer["buffer_bytes"] == [327_680_000] * 2


@pytest.mark.parametrize("given", [{"transform": COLUMNS}, {"transform": 64, "idist": 70}])
def test_a_framework_takes_no_layout(given):
    with pytest.raises(InputError, match="lays out its own plans"):
        fftscope.fit(via="torch", **given)


def test_a_framework_is_priced_by_the_same_rules():
    through_torch = fftscope.fit("10000x4096", via="torch", axes=0, backend="emulated")
    assert through_torch.work_bytes == 10000 * 4096 * 8
    assert any("none for columns" in reason for reason in through_torch.reasons)


def test_a_pipeline_shares_buffers_and_one_work_area(backend, tmp_path):
    stages = [FORWARD, Transform((4096, 3501), axes=0), BACK, PRIME]
    result = fftscope.fit(stages[0], "600MiB", then=stages[1:], backend=backend)
    alone = [fftscope.fit(stage, backend=backend) for stage in stages]
    assert result.buffer_bytes == FORWARD.buffer_bytes
    assert [(s.input_buffer, s.output_buffer) for s in result.stages] == [
        (0, 1),
        (1, 1),
        (1, 0),
        (0, 0),
    ]
    assert result.work_bytes == max(each.work_bytes for each in alone) == alone[3].work_bytes
    assert result.plan_bytes == sum(stage.plan_bytes for stage in result.stages)
    assert result.peak_bytes == result.data_bytes + result.work_bytes + result.plan_bytes
    assert not result.fits
    assert "in stage 4, plan for 1,000" in remedy(result, "split_batch").advice
    assert remedy(result, "split_batch").fits
    assert fftscope.load(result.save(tmp_path / "pipeline.json")) == result


def test_a_pipeline_needs_what_its_plans_really_take(backend):
    stages = [FORWARD, BACK, Transform(1_000_003, 10)]
    result = fftscope.fit(stages[0], then=stages[1:], backend=backend)
    with fftscope.scope(result.upper_bytes + RESERVE_BYTES, backend=backend) as gpu:
        assert not any(gpu.malloc(nbytes)[0] for nbytes in result.buffer_bytes)
        areas = []
        for stage in stages:
            _, handle = gpu.create()
            gpu.set_auto_allocation(handle, False)
            answer, work_bytes = gpu.make_plan(handle, stage)
            assert not answer
            areas.append(work_bytes)
        assert not gpu.malloc(max(areas))[0]
        assert gpu.report().peak_bytes == pytest.approx(result.peak_bytes, abs=10 * MIB)


def test_a_pipeline_splits_a_prime_batch_and_can_work_in_place():
    split = remedy(
        fftscope.fit(7001, "200MiB", batch=2003, then="64", backend="emulated"), "split_batch"
    )
    assert split.fits
    assert int(split.advice.removesuffix(".").rpartition(" ")[2]) > 250
    result = fftscope.fit(FORWARD, "300MiB", then=BACK, backend="emulated")
    assert (result.fits, remedy(result, "in_place").fits) == (False, True)


def test_a_remedy_gives_the_layout_that_it_priced():
    pitched = {"inembed": "7001x7040", "onembed": "7001x7040", "backend": "emulated"}
    padded = remedy(fftscope.fit("7001x7001", "1GiB", **pitched), "smooth_size")
    assert "--inembed 7056x7095" in padded.caveat
    split = remedy(fftscope.fit(COLUMNS, "600MiB", backend="emulated"), "split_batch")
    assert "the input moves by 2,048 elements" in split.caveat


def test_like_stages_share_a_plan():
    twice = fftscope.fit(PRIME, then=PRIME, backend="emulated")
    assert twice.peak_bytes == fftscope.fit(PRIME, backend="emulated").peak_bytes


def test_large_tables_are_kept_one_plan_at_a_time():
    result = fftscope.fit(10_000_019, "1700MiB", then=["10000079", "10000103"], backend="emulated")
    assert (result.fits, remedy(result, "one_plan_at_a_time").fits) == (False, True)


def test_a_refused_stage_refuses_the_pipeline():
    result = fftscope.fit(64, "100GiB", then=Transform(1021, 2**22), backend="emulated")
    assert (result.fits, result.status) == (False, "CUFFT_INVALID_SIZE")
    assert any(reason.startswith("Stage 2: cuFFT refuses") for reason in result.reasons)
    assert remedy(result, "split_batch").fits


def test_the_command_takes_each_stage_in_quotes():
    flags = ["--then", "4096 x 7000 --kind c2r --out-of-place", "--then", "7001 --batch 2000"]
    done = fftscope_command("fit", "64", *flags, "--backend", "emulated", "--json")
    shown = [stage["transform"] for stage in json.loads(done.out)["stages"]]
    assert [(each["shape"], each["inplace"]) for each in shown] == [
        ([64], True),
        ([4096, 7000], False),
        ([7001], True),
    ]


@pytest.mark.parametrize(
    ("stage", "cause"),
    [("64 --budget 1g", "--budget"), ("64 --ostride 0", "ostride"), ("'64", "quot"), ("", "SHAPE")],
)
def test_a_bad_stage_is_named(stage, cause):
    done = fftscope_command("fit", "64", "--then", stage)
    assert done.code == 2
    assert "In --then" in done.err
    assert cause in done.err


@pytest.mark.parametrize("given", [{"then": (64, 64)}, {"then": "64", "plans": 2}])
def test_an_unclear_pipeline_is_refused(given):
    with pytest.raises(InputError, match=r"stage|pipeline"):
        fftscope.fit(64, **given)


@pytest.mark.parametrize("via", ["cufft", "torch"])
def test_columns_that_need_a_work_area_are_never_said_to_need_none(via):
    result = fftscope.fit((10000, 4096), axes=0, via=via, backend="emulated")
    assert result.work_bytes == 312.5 * MIB
    assert "no work area" not in str(result)


def test_of_a_calls_two_plans_the_one_that_needs_no_work_area_is_named():
    result = fftscope.fit((10000, 4096), axes=(0, 1), kind="r2c", via="torch", backend="emulated")
    (reason,) = (each for each in result.reasons if "no work area" in each)
    assert result.work_bytes > 150 * MIB
    assert reason.startswith("Plan 1 of 2 (4096 R2C")
