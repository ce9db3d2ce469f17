import json

import pytest

import fftscope
from fftscope.findings.catalogue import cause_of
from tests.support.cli import fftscope_command
from tests.support.model import model_of

SQUARE = fftscope.Transform((4096, 4096))


def kinds(trial):
    return sorted(finding.kind for finding in trial.findings)


def test_the_leak_as_reported(backend):
    assert_the_leak_is_as_reported(fftscope.replay("leak", backend=backend))


def test_the_leak_under_cuda_12():
    assert_the_leak_is_as_reported(fftscope.replay("leak", cuda="12.4"))


def assert_the_leak_is_as_reported(result):
    original, fixed, replanning, with_tables = result.trials
    assert (result.reproduced, kinds(original)) == (True, ["leaked_buffer", "leaked_plan"])
    assert result.failed_at_call == pytest.approx(1420, rel=0.1)
    # Whichever call next needs a page dies. Under cuFFT 11.0 that is the plan.
    assert original.status in ("cudaErrorMemoryAllocation", "CUFFT_INTERNAL_ERROR")
    assert sum(finding.bytes for finding in result.findings) == pytest.approx(2**30, rel=0.03)
    assert (fixed.ok, fixed.findings, fixed.plans) == (True, (), 1)
    assert fixed.peak_bytes <= 8 * 2**20
    assert "1,900 of 1,900 delays were right" in fixed.story
    assert kinds(replanning) == ["replanned"]
    assert (
        (replanning.planning_seconds is None)
        == ("(modelled" in replanning.story)
        == (result.source == "modelled")
    )
    is_cuda_13 = result.provenance.device.cufft_version.startswith("12.")
    answer = "CUFFT_ALLOC_FAILED" if is_cuda_13 else "CUFFT_INTERNAL_ERROR"
    assert (with_tables.failed_step, with_tables.status) == ("plan", answer)
    assert with_tables.failed_at_call == pytest.approx(525, rel=0.1)
    assert "The leak beside its fix" in result._repr_html_()


def test_a_leak_that_memory_outlasts_is_found_but_not_reproduced():
    result = fftscope.replay("leak", calls=50, backend="emulated")
    assert (result.reproduced, result.failed_at_call) == (False, None)
    assert all(1300 < finding.forecast_call < 1600 for finding in result.findings)


@pytest.mark.parametrize("name", ["batch", "square"])
def test_sizes_that_work_today_show_the_nearest_failure(backend, name):
    result = fftscope.replay(name, backend=backend)
    original, nearest = result.trials
    assert (result.reproduced, result.findings) == (False, ())
    has_none = not model_of(result.provenance.device.cufft_version).footprint(SQUARE).work_bytes
    assert ("no work area" in original.story) == has_none
    (finding,) = nearest.findings
    assert (finding.kind, nearest.status) == ("failed_plan", "CUFFT_INTERNAL_ERROR")
    assert finding.cause == cause_of("run", "memory").id
    assert finding.wanted_bytes > finding.free_bytes
    assert "(modelled)" in finding.message
    assert [(call.name, call.status) for call in finding.consequences] == [
        ("execute", "CUFFT_INVALID_PLAN"),
        ("destroy", "CUFFT_INVALID_PLAN"),
    ]


def test_rows_do_not_differ_until_a_fault_is_injected(backend):
    result = fftscope.replay("rows", backend=backend)
    assert [(trial.ok, trial.injected) for trial in result.trials] == [(True, False), (False, True)]
    assert not result.reproduced
    assert result.trials[1].story.endswith("137.")


def test_the_overwritten_handle_is_one_finding(backend):
    result = fftscope.replay("handle", backend=backend)
    (finding,) = result.findings
    assert (result.reproduced, finding.kind) == (True, "unknown_handle")
    assert finding.code.startswith("gpu.exec_c2c(plan")
    assert "its handle was lost" in finding.message


@pytest.mark.parametrize("name", ["leak", "batch", "rows", "handle", "square"])
def test_every_fix_is_clean(backend, name):
    options = {"calls": 100} if name == "leak" else {}
    result = fftscope.replay(name, fixed=True, backend=backend, **options)
    assert (result.reproduced, result.findings, result.failed_at_call) == (False, (), None)
    assert [trial.ok for trial in result.trials] == [True]


@pytest.mark.parametrize("name", ["leak", "batch", "rows", "handle", "square"])
def test_a_budget_too_small_for_anything_reproduces_nothing(name):
    result = fftscope.replay(
        name, "1KiB", backend="emulated", **({"calls": 5} if name == "leak" else {})
    )
    assert (result.reproduced, result.trials[0].failed_step) == (False, "allocate")
    assert "not reproduced" in result._repr_html_()


def test_the_command_exits_0_and_its_record_loads(tmp_path):
    done = fftscope_command(
        "replay", "handle", "--backend=emulated", "--json", "-o", tmp_path / "r.json"
    )
    assert (done.code, json.loads(done.out)["findings"][0]["kind"]) == (0, "unknown_handle")
    assert fftscope.load(tmp_path / "r.json").to_dict() == json.loads(done.out)
    assert (
        "Because of this: destroy" in fftscope_command("replay", "handle", "--backend=emulated").out
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("crash", "Unknown replay"),
        ("rows --calls 3", "Only the leak"),
        ("leak --length 0", "from 16"),
    ],
)
def test_bad_input(arguments, cause):
    done = fftscope_command("replay", *arguments.split())
    assert (done.code, cause in done.err) == (2, True)
