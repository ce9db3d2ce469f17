import threading

import pytest

import fftscope
from fftscope import Transform
from fftscope.core.amounts import GIB, MIB
from fftscope.core.layout_pattern import with_preset
from fftscope.jobs.job import Job
from fftscope.tools.sweep import measure
from fftscope.tools.sweep.sweep import run_sweep
from tests.support.model import MODEL, choice_on
from tests.support.sweeps import FAULTY_LENGTH, CardChoice

LENGTHS = [Transform(length, 64) for length in (512, FAULTY_LENGTH, 1024)]


def swept(backend, transforms, budget=None, fault=None, job=None, **more):
    choice = CardChoice(
        backend, MODEL, budget=budget, enforce=more.pop("enforce", None), fault=fault
    )
    return run_sweep(choice, job or Job(), transforms, **more)


def test_a_time_is_the_median_with_its_range():
    result = swept("emulated", [Transform(6000, 1024, "r2c")])
    (row,) = result.rows
    assert (row.execute_min_seconds, row.execute_seconds, row.execute_max_seconds) == (
        0.001,
        0.003,
        0.009,
    )
    assert (row.source, row.fits, row.status) == ("measured", True, "CUFFT_SUCCESS")
    assert row.peak_bytes == MODEL.footprint(row.transform).paged_peak_bytes
    assert "±133.3%" in str(result)
    assert "output was not checked" in str(result)


@pytest.mark.parametrize("enforce", ["ballast", "account"])
def test_it_goes_on_past_a_shortage_and_holds_nothing(backend, enforce):
    sizes = [Transform((n, n)) for n in (2048, 4099, 9000, 2048)]
    rows = swept(backend, sizes, 512 * MIB, enforce=enforce).rows
    assert [row.fits for row in rows] == [True, False, False, True]
    assert ["plan step" in rows[1].problem, "allocate step" in rows[2].problem] == [True, True]
    assert rows[3].peak_bytes == pytest.approx(rows[0].peak_bytes, abs=2 * MIB)
    for row in rows[1:3]:  # the model's figures do not pass for a measurement
        assert (row.peak_bytes, row.execute_seconds) == (None, None)
        assert row.estimated_needed_bytes > 512 * MIB


@pytest.mark.parametrize(
    ("fault", "cause"), [("crash", "signal 11"), ("hang", "no sign"), ("poison", "every CUDA call")]
)
def test_it_goes_on_past_a_size_that_takes_the_worker_with_it(backend, fault, cause):
    result = swept(backend, LENGTHS, fault=fault, job=Job(timeout=5))
    assert [row.fits for row in result.rows] == [True, None, True]
    assert cause in result.rows[1].problem
    assert result.complete
    assert "1 failed for another cause than memory" in str(result)


def test_a_crash_in_the_last_size_ends_it():
    assert [row.fits for row in swept("emulated", LENGTHS[:2], fault="crash").rows] == [True, None]


@pytest.mark.parametrize("by_interrupt", [False, True])
def test_stopping_keeps_the_rows_so_far(backend, by_interrupt):
    cancel, seen = threading.Event(), []

    def stop(result):
        seen.append(len(result.rows))
        if by_interrupt:
            raise KeyboardInterrupt
        cancel.set()

    result = swept(backend, LENGTHS, fault="hang", job=Job(cancel=cancel), grown=stop)
    assert (seen, len(result.rows), result.asked, result.complete) == ([1], 1, 3, False)
    assert "Stopped after 1 of 3" in str(result)


def test_kernels_that_earlier_plans_loaded_do_not_cost_a_later_one_its_budget():
    device, loaded = CardChoice("emulated", MODEL).open(), []
    plan = device.make_plan

    def loading(handle, transform):
        if transform.shape == (512,):
            loaded.append(device.malloc(64 * MIB))
        return plan(handle, transform)

    device.make_plan = loading
    rows, job = [], Job(lambda _: rows.append(job.so_far))
    measure.measure_rows(
        choice_on(device, 160 * MIB), job, [Transform(512), Transform((4096, 4096))]
    )
    assert len(loaded) == 1
    assert [(row["fits"], row["peak_bytes"] // MIB) for row in rows[1:]] == [(True, 4), (True, 130)]


@pytest.mark.gpu
def test_real_rows_agree_with_a_run_and_with_the_model():
    transforms = [
        Transform(4096, 8192),
        Transform((7001, 7001)),
        Transform((300, 300, 300), 2, "r2c", "double"),
        Transform(6000, 8192, "c2r", inplace=False),
        Transform(1024, 65536, "r2c", "half"),
        with_preset(Transform(10_000, 4096), "columns"),
    ]
    result = fftscope.sweep(transforms, backend="cufft")
    assert (result.source, result.provenance.device.bandwidth > 10**11) == ("measured", True)
    for row in result.rows:
        run = fftscope.run(row.transform, backend="cufft")
        assert row.work_bytes == run.work_bytes
        assert row.peak_bytes == pytest.approx(run.peak_bytes, abs=4 * MIB)
        assert 0 < row.execute_min_seconds <= row.execute_seconds <= row.execute_max_seconds
        assert row.plan_seconds > 0


@pytest.mark.gpu
def test_a_real_shortage_has_the_status_that_the_model_expects():
    asked = {"budget": GIB, "vary": "size", "from_": 6999, "to": 7001}
    real, modelled = (fftscope.sweep((8, 8), backend=b, **asked) for b in ("cufft", "emulated"))
    assert [row.fits for row in real.rows] == [row.fits for row in modelled.rows]
    for row, expected in zip(real.rows, modelled.rows, strict=True):
        assert row.status in (expected.status, None)  # None where the card is shared
