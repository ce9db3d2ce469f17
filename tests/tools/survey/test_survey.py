import multiprocessing
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import pytest

import fftscope
from benchmarks.draws import draw_transforms
from fftscope import CancelledError, InputError, RecordError, UnavailableError, WorkerLostError
from fftscope.core import status
from fftscope.core.amounts import GIB, MIB
from fftscope.core.transform import KINDS, PRECISIONS, Transform
from fftscope.devices.protocol import MemoryReading
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.model.cost import plan_cost
from fftscope.model.profile import read_profile
from fftscope.tools.survey import checkpoint as logbook
from fftscope.tools.survey import local_runner as station
from fftscope.tools.survey.draw import draw_plans
from fftscope.tools.survey.draw_layouts import draw_layouts
from fftscope.tools.survey.measure import SurveyTrial, measure
from tests.support import jobs
from tests.support.model import (
    CALIBRATION,
    choice_on,
    generation_of,
    open_device,
)

PLANS = 50
LAYOUTS = [each for each in draw_layouts(0, PLANS // 5) if each.layout]
TRIALS = PLANS + 1 + len(LAYOUTS)  # the one is a crowd


def survey(path, plans=PLANS, **options):
    return fftscope.survey(path, plans, backend="emulated", **options)


def measure_on(device, task):
    return measure(choice_on(device), Job(), task, None)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return survey(tmp_path_factory.mktemp("survey") / "whole.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "card.json"


def test_a_draw_is_seeded_varied_and_a_prefix_of_a_longer_one():
    drawn = draw_transforms(1, 400)
    assert drawn[:50] == draw_transforms(1, 50) != draw_transforms(2, 50)
    assert len({replace(t, inplace=True) for t in drawn}) == 400
    assert {(t.kind, t.precision) for t in drawn} == {(k, p) for k in KINDS for p in PRECISIONS}
    assert min(Counter((t.rank, t.inplace) for t in drawn).values()) > 10


def test_an_emulated_survey_is_saved_and_labelled_modelled(whole, path):
    assert survey(path) == read_profile(path)
    assert (whole.source, whole.complete, len(whole.crowds)) == ("modelled", True, 1)
    assert whole.calibration.card == "Emulated device"
    assert len(whole.outcomes) == TRIALS
    assert [plan.transform for plan in whole.measurements if plan.layout] == LAYOUTS
    assert 0 < whole.refitted_accuracy.plans < whole.shipped_accuracy.plans


@pytest.mark.parametrize("stop", [CancelledError, KeyboardInterrupt])
def test_a_stopped_survey_loses_nothing_and_resumes(whole, path, stop):
    cancel, seen = threading.Event(), []

    def stop_at_20(text):
        if text.startswith("20 of "):
            cancel.set()
            if stop is KeyboardInterrupt:
                raise stop

    with pytest.raises(stop):
        survey(path, progress=stop_at_20, cancel=cancel)
    assert (read_profile(path).complete, len(read_profile(path).outcomes)) == (False, 20)
    resumed = survey(path, None, progress=seen.append)
    assert seen[0] == f"20 of {TRIALS}"
    assert replace(resumed, provenance=whole.provenance) == whole


def test_outcomes_reach_the_file_while_the_survey_runs(path, monkeypatch):
    monkeypatch.setattr(logbook, "SAVE_EVERY_SECONDS", 0)
    saved = []
    survey(path, 3, progress=lambda *_: saved.append(len(read_profile(path).outcomes)))
    assert saved == [0, 1, 2, 3]


def test_plans_over_the_budget_are_passed_over_and_retried_later(whole, path):
    tight = survey(path, budget="4MiB")
    drawn = draw_plans(0, PLANS) + LAYOUTS
    over = {s for s in drawn if plan_cost(s, CALIBRATION).planning_bytes > 4 * MIB}
    assert over
    assert {p.transform for p in tight.passed_over if p.trial == "plan"} == over
    assert survey(path).outcomes == whole.outcomes


def test_a_profile_can_be_extended_but_never_shrinks(whole, path):
    survey(path, 10)
    assert survey(path).outcomes == survey(path, 5).outcomes == whole.outcomes


@pytest.mark.parametrize(("fault", "words"), [(jobs.segfault, "died"), (jobs.hang, "no sign")])
def test_a_plan_that_takes_the_worker_down_is_recorded_once(path, monkeypatch, fault, words):
    bad, faults, run = draw_plans(0, 3)[1], [], DeviceChoice.run

    def faulty_run(choice, job, work, *arguments):
        if arguments[:1] == (SurveyTrial("plan", bad),):
            faults.append(bad)
            return choice.worker.call(Job(timeout=1), fault)
        return run(choice, job, work, *arguments)

    monkeypatch.setattr(DeviceChoice, "run", faulty_run)
    survey(path, 3)
    profile = survey(path, 3)
    (lost,) = profile.passed_over
    assert (lost.transform, lost.cause, len(profile.measurements), faults) == (
        bad,
        "lost",
        2,
        [bad],
    )
    assert words in lost.message


def test_no_other_file_is_overwritten(whole, path):
    other_card = whole.to_json().replace("Emulated device", "Another device")
    run = fftscope.run(64, backend="emulated").to_json()
    for text, options in [
        ("notes", {}),
        (run, {}),
        (other_card, {}),
        (whole.to_json(), {"seed": 1}),
    ]:
        path.write_text(text, encoding="utf-8")
        with pytest.raises(RecordError, match="choose another name"):
            survey(path, **options)
        assert path.read_text(encoding="utf-8") == text


def test_without_a_gpu_auto_refuses(path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(UnavailableError, match="--backend emulated"):
        fftscope.survey(path)
    assert not path.exists()


@pytest.mark.parametrize(
    "bad",
    [
        {"plans": 0},
        {"plans": "2^40"},
        {"seed": -1},
        {"budget": "x"},
        {"executor": 4},
        {"device": 3},
    ],
    ids=str,
)
def test_bad_input_leaves_no_file(path, bad):
    with pytest.raises(InputError):
        survey(path, **bad)
    assert not path.exists()


@pytest.mark.parametrize(
    "pool",
    [
        lambda: ThreadPoolExecutor(4),
        lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
    ],
    ids=["threads", "processes"],
)
def test_an_executor_gives_the_same_profile(whole, path, pool):
    with pool() as executor:
        assert replace(survey(path, executor=executor), provenance=whole.provenance) == whole


def test_a_dask_cluster_gives_the_same_profile(whole, path, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        (address,) = client.nthreads()
        profile = survey(path, executor=client.get_executor(workers=[address]))
    assert replace(profile, provenance=whole.provenance) == whole


def test_answers_from_another_model_of_card_are_never_mixed_in(whole, path, monkeypatch):
    card, calls = whole.provenance.device, count()

    def describe(self, job):
        return card if next(calls) < 2 else replace(card, name="Another card")

    monkeypatch.setattr(station.LocalSurveyRunner, "describe", describe)
    with ThreadPoolExecutor(1) as executor, pytest.raises(InputError, match="Another card"):
        survey(path, executor=executor)
    assert len(read_profile(path).outcomes) == 8


def test_a_broken_executor_gets_a_clear_error(path):
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    with pytest.raises(WorkerLostError, match="executor failed"):
        survey(path, executor=executor)


@pytest.mark.parametrize("trial", ["plan", "crowd"])
def test_a_neighbours_allocations_are_not_taken_for_the_plans(trial):
    device, readings = open_device(free_bytes=GIB), count()
    own = device.memory
    device.memory = lambda: MemoryReading(own().free_bytes + next(readings) * 4 * MIB)
    assert measure_on(device, SurveyTrial(trial, Transform((4000,)))).cause == "disturbed"


def test_a_refusal_is_a_measurement(device):
    found = measure_on(device, SurveyTrial("plan", Transform((1021,), 2**22)))
    is_refused = generation_of(device).refuses_huge_fused
    assert found.status == (status.INVALID_SIZE if is_refused else status.SUCCESS)


def test_a_crowd_shows_what_pages_hide_and_is_released(unshared_device):
    task = SurveyTrial("crowd", Transform((4000,)))
    measure_on(unshared_device, task._replace(trial="plan"))
    before = unshared_device.memory().free_bytes
    crowd = measure_on(unshared_device, task)
    assert crowd.held_bytes / crowd.plans == pytest.approx(
        plan_cost(task.transform, CALIBRATION).code_bytes, rel=0.3
    )
    assert unshared_device.memory().free_bytes == before


@pytest.mark.gpu
def test_threads_on_one_card_read_what_a_lone_survey_reads(path, tmp_path):
    alone = fftscope.survey(path, 12, backend="cufft")
    with ThreadPoolExecutor(2) as executor:
        pooled = fftscope.survey(tmp_path / "pooled.json", 12, backend="cufft", executor=executor)
    assert (alone.source, len(alone.measurements)) == ("measured", 13)  # one has a layout
    for one, other in zip(alone.measurements, pooled.measurements, strict=True):
        assert one.work_bytes == other.work_bytes
        assert abs(one.plan_bytes - other.plan_bytes) <= 2 * MIB


def test_layouts_are_counted_apart_from_the_plans_asked_for(whole):
    assert f"{PLANS} of {PLANS}" in str(whole)
    assert f"Plans with a layout    {len(LAYOUTS)}" in str(whole)
