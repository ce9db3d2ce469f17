"""Each version of cuFFT against what was measured under it."""

from dataclasses import replace
from pathlib import Path

import pytest

import fftscope
from benchmarks import data
from benchmarks.layout_accuracy import score_layouts
from fftscope import Transform
from fftscope.core import status
from fftscope.core.amounts import GIB, MIB
from fftscope.core.transform import FORWARD
from fftscope.devices.emulated import EmulatedDevice
from fftscope.devices.planning import query_planner
from fftscope.model.accuracy import score
from fftscope.model.calibration import Measurement
from fftscope.model.choose import choose_model
from fftscope.model.cost import plan_cost
from fftscope.model.generations import GENERATIONS
from fftscope.model.profile import fitted
from fftscope.tools.survey.draw import draw_plans
from tests.support.model import CALIBRATION, model_of, unchecked_transform


def plans_of(cufft):
    return data.held_out(cufft)


@pytest.mark.parametrize("cufft", GENERATIONS)
def test_a_version_predicts_plans_that_it_was_not_fitted_to(cufft):
    plans, calibration = plans_of(cufft), model_of(cufft).calibration
    accuracy = score(plans, calibration)
    assert accuracy.plans > 1500
    assert accuracy.within_5_percent >= 0.99
    assert accuracy.upper_holds >= 0.999
    assert accuracy.wrong_statuses <= 1
    grids = [plan for plan in plans if plan.kind != "c2c" and len(plan.shape) > 1]
    assert score(grids, calibration).within_5_percent >= 0.98


@pytest.mark.parametrize("cufft", ["10.9", "11.0", "11.2", "11.3", "11.4", "12.5"])
def test_a_version_predicts_its_own_plans(cufft):
    accuracy = score(data.survey(cufft=cufft), model_of(cufft).calibration)
    assert accuracy.within_5_percent >= 0.99
    assert accuracy.upper_holds == 1
    assert accuracy.wrong_statuses <= (1 if cufft == "11.0" else 0)  # docs/versions.md names it


@pytest.mark.parametrize("cufft", ["10.9", "11.0", "11.2", "11.3", "12.5"])
def test_a_version_needs_its_own_rules(cufft):
    own, default = (score(plans_of(cufft), c) for c in (model_of(cufft).calibration, CALIBRATION))
    assert own.within_5_percent > default.within_5_percent


@pytest.mark.parametrize("cufft", ["11.2", "11.3", "11.4", "12.5"])
def test_the_versions_that_share_a_list_of_kernels_have_those_kernels(cufft):
    calibration = model_of(cufft).calibration
    swept = [plan for plan in data.survey(cufft=cufft) if plan.batch == 256 and plan.kind == "c2c"]
    assert len(swept) > 500
    assert [
        p for p in swept if plan_cost(p.transform, calibration).work_bytes != p.work_bytes
    ] == []


@pytest.mark.parametrize("cufft", GENERATIONS)
def test_a_version_predicts_layouts_that_it_was_not_fitted_to(cufft):
    found = score_layouts(data.unseen_layouts(cufft), model_of(cufft).calibration)
    assert found.plans >= 800
    assert found.within >= 0.99
    assert found.differing_within >= 0.9
    assert found.upper_holds == 1


@pytest.mark.parametrize(
    ("transform", "cufft", "work_bytes"),
    [
        (Transform("512x512x512", kind="r2c"), "11.3", 514 * MIB),
        (Transform("512x512x512", kind="r2c"), "11.4", 0),
        (Transform(1024, 90_000), "11.2", 720_000),
        (Transform(1024, 90_000), "12.0", 0),
        (Transform(4000, 13_120), "10.9", 4000 * 13_120 * 8),
        (Transform(4000, 13_120), "11.0", 13_120 * 8),
        (Transform(3000, 19_582, "c2r"), "12.5", 3000 * 19_582 * 4),
        (Transform(1021, 3, idist=2**32, odist=2**32), "12.5", 98304),
        (Transform(6000, 3, idist=2**32, odist=2**32), "12.0", 144000),
        (Transform(9072, 7809, inplace=False, inembed=9104), "12.0", 9072 * 7809 * 8),
        (Transform((4096, 4096), kind="r2c", inplace=False, axes=0), "12.0", 64 * MIB),
        (Transform(4096, 4096, "r2c", inplace=False, istride=3), "12.0", 0),
        (Transform((16, 6000), 40, inplace=False, istride=40), "12.0", 0),
        (Transform((16, 6000), 40, inplace=False, ostride=40), "12.0", 16 * 6000 * 40 * 8),
        (Transform((8192, 100), axes=0), "12.0", 8192 * 100 * 8),
        (Transform((8192, 131), axes=0), "12.0", 0),
        (Transform((32768, 2), precision="half", axes=0), "12.0", 0),
        (Transform(16384, 2712, "r2c", inembed=16386), "12.0", 0),
    ],
)
def test_work_areas_that_differ(transform, cufft, work_bytes):
    assert model_of(cufft).footprint(transform).work_bytes == work_bytes


def test_c2r_holds_its_buffer_beside_padding_from_11_3():
    transform = Transform((7001, 7000), kind="c2r")
    older, newer = (model_of(name).footprint(transform).work_bytes for name in ("11.2", "11.3"))
    assert newer - older == pytest.approx(transform.data_bytes, rel=0.001)


def answers(cufft):
    device = EmulatedDevice(model_of(cufft), GIB)
    (_, pointer), (_, handle) = device.malloc(MIB), device.create()
    found = [query_planner(device, unchecked_transform((0,))).status, device.destroy(-1)]
    found.append(device.execute(handle, pointer, pointer, FORWARD))
    device.make_plan(handle, Transform(64))
    found.append(device.execute(handle, pointer, pointer, FORWARD, "Z2Z"))
    # Its kept tables fit in the 1 GiB, and those that compute them do not.
    found.append(query_planner(device, Transform(20_000_003)).status)
    found.append(device.execute(handle, 0, 0, FORWARD))
    return [status.CUFFT_STATUSES.index(name) for name in found], device.synchronize()


@pytest.mark.parametrize(
    ("cufft", "numbers", "afterwards"),
    [
        ("10.9", [4, 1, 1, 1, 5, 0], "cudaErrorIllegalAddress"),
        ("11.0", [4, 1, 1, 1, 5, 0], "cudaErrorIllegalAddress"),
        ("11.2", [8, 1, 10, 0, 5, 0], "cudaErrorIllegalAddress"),
        ("11.3", [8, 1, 10, 0, 5, 0], "cudaErrorIllegalAddress"),
        ("11.4", [8, 1, 10, 0, 5, 6], "cudaSuccess"),
        ("12.0", [8, 0, 1, 0, 2, 6], "cudaSuccess"),
        ("12.5", [8, 0, 1, 0, 2, 6], "cudaSuccess"),
    ],
)
def test_the_emulated_device_answers_mistakes_as_its_version_does(cufft, numbers, afterwards):
    assert answers(cufft) == (numbers, afterwards)


@pytest.mark.parametrize("cufft", GENERATIONS)
def test_what_is_said_to_be_needed_is_enough_for_the_emulated_planner(cufft):
    model = model_of(cufft)
    for transform in draw_plans(seed=3, count=150):
        footprint = model.footprint(transform)
        device = EmulatedDevice(model, footprint.needed_bytes)
        assert device.malloc(footprint.data_bytes)[0] == status.CUDA_SUCCESS
        assert device.make_plan(device.create()[1], transform)[0] == footprint.status, transform


def profile_under(cufft, measurements):
    """As it would have been stored with a calibration that was fitted under 12.0's rules."""
    sample = fftscope.load(Path(__file__).parents[1] / "samples/v1-profile-measured.json")
    device = replace(sample.provenance.device, cufft_version=f"{cufft}.1")
    provenance = replace(sample.provenance, device=device)
    return replace(sample, provenance=provenance, measurements=tuple(measurements), crowds=())


@pytest.mark.parametrize("cufft", GENERATIONS)
def test_a_survey_refits_to_the_shipped_accuracy_or_better(cufft):
    plans = plans_of(cufft)
    profile = fitted(profile_under(cufft, plans[::2]))
    shipped = score(plans[1::2], model_of(cufft).calibration)
    refitted = score(plans[1::2], choose_model(profile).calibration)
    assert refitted.within_5_percent >= shipped.within_5_percent
    assert refitted.upper_holds >= shipped.upper_holds


def test_a_survey_finds_a_missing_kernel_behind_the_token_work_area():
    without = profile_under("11.3", data.survey(cufft="10.9")[:5000])
    assert 4000 in model_of("11.3").calibration.single.contiguous
    assert 4000 not in fitted(without).calibration.single.contiguous


def test_an_early_profile_of_another_version_gets_that_versions_rules():
    stored = profile_under("11.3", plans_of("11.3"))
    assert stored.calibration.rules is None
    assert fftscope.fit("512x512x512", kind="r2c", profile=stored).work_bytes == 514 * MIB


def test_a_profile_without_layouts_takes_the_shipped_kernels_for_them():
    stored = fftscope.load(Path(__file__).parents[1] / "samples/v1-profile-measured.json")
    assert stored.calibration.single.columns is None
    for length, work_bytes in ((4096, 0), (10000, 10000 * 300 * 8)):
        assert fftscope.fit((length, 300), axes=0, profile=stored).work_bytes == work_bytes


def test_a_survey_finds_that_a_card_lacks_a_kernel_for_columns():
    columns = Transform((4096, 300), axes=0, inplace=False)
    seen = Measurement.of(
        columns, status=status.SUCCESS, work_bytes=columns.buffer_bytes[0], plan_bytes=2 * MIB
    )
    model = choose_model(fitted(profile_under("12.0", [seen])))
    assert model.footprint(columns).work_bytes == seen.work_bytes
    assert model.footprint(Transform(4096, 300)).work_bytes == 0
