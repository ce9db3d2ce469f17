"""What each mistake returns, on both devices, and what the ledger makes of it."""

import subprocess
import sys

import numpy as np
import pytest

import fftscope
from fftscope import Transform
from fftscope.core.amounts import GIB, MIB
from fftscope.course.scope import scope_on
from tests.support.model import (
    choice_of,
    generation_of,
    local_scope,
    unchecked_transform,
)


@pytest.fixture
def gpu(device):
    with local_scope(device, None, None) as opened:
        yield opened


@pytest.fixture
def generation(device):
    return generation_of(device)


@pytest.fixture
def data(gpu):
    return gpu.malloc(16 * MIB)[1]


def mistakes(gpu):
    return [f.kind for f in gpu.report().findings if not f.kind.startswith("leaked")]


@pytest.mark.parametrize(("shape", "answer"), [((7001, 7001), 5), (100_000_007, 2)])
def test_no_room(unshared_device, shape, answer):
    with local_scope(unshared_device, GIB, None) as gpu:
        status, plan = gpu.plan(shape)
        later = gpu.exec_c2c(plan, 0, 0, gpu.FORWARD), gpu.destroy(plan)
    assert ([each.__index__() for each in (status, *later)], plan) == ([answer, 1, 1], 0)
    assert mistakes(gpu) == ["failed_plan"]


def test_bad_handles(gpu, data, generation):
    _, unplanned = gpu.create()
    _, plan = gpu.plan(1024)
    answers = [gpu.exec_c2c(12345, data, data, gpu.FORWARD)]
    expected = generation.executing_unplanned or "refused by fftscope"
    assert gpu.exec_c2c(unplanned, data, data, gpu.FORWARD) == expected
    answers += [gpu.make_plan(plan, 8)[0]]
    assert gpu.destroy(plan) == "CUFFT_SUCCESS"
    answers += [gpu.exec_c2c(plan, data, data, gpu.FORWARD)]
    answers += [gpu.destroy(plan)]
    assert answers == ["CUFFT_INVALID_PLAN"] * 4
    assert mistakes(gpu) == [
        *["unknown_handle"] * 2,
        "failed_plan",
        "use_after_destroy",
        "double_destroy",
    ]


def test_destroying_the_null_plan(gpu, generation):
    assert gpu.destroy(-1) == generation.destroying_null_plan
    assert mistakes(gpu) == []


def test_a_handle_with_no_plan_never_reaches_a_cufft_that_would_crash():
    with fftscope.scope(cuda="12.1") as gpu:
        (_, data), (_, handle) = gpu.malloc(64), gpu.create()
        assert gpu.execute(handle, data, data, gpu.FORWARD) == "refused by fftscope"
        gpu.make_plan(handle, 8)
        assert gpu.execute(handle, data, data, gpu.FORWARD) == "CUFFT_SUCCESS"
    assert mistakes(gpu) == ["unknown_handle"]


def test_a_stale_handle_runs_the_other_plan(gpu, data):
    _, old = gpu.plan(1024)
    gpu.destroy(old)
    _, new = gpu.plan(8)
    gpu.upload(data, np.ones(1024, np.complex64))
    assert (old, gpu.exec_c2c(old, data, data, gpu.FORWARD)) == (new, "CUFFT_SUCCESS")
    assert gpu.download(data, 1)[1] == [8]
    assert mistakes(gpu) == ["use_after_destroy"]


def test_the_wrong_type_is_found_whatever_cufft_answers(gpu, data, generation):
    (_, plan), answer = gpu.plan(1024), generation.executing_as_another_type or "CUFFT_SUCCESS"
    assert gpu.exec_r2c(plan, data, data + MIB) == answer
    assert gpu.exec_z2z(plan, data, data + MIB, gpu.FORWARD) == answer
    assert mistakes(gpu) == ["wrong_type"] * 2


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ((8, "C2C", 0), 8),
        ((8, "DCT"), 3),
        (((4, 4, 4, 4),), 4),
        ((1024, "C2C", 2**22), 0),
        ((1000, "C2C", 2**22), 0),
        ((unchecked_transform((1000,), precision="half"),), 16),
    ],
)
def test_bad_plans(gpu, arguments, answer):
    assert gpu.plan(*arguments)[0].__index__() == answer


def test_bad_plans_that_versions_answer_differently(gpu, generation):
    assert [gpu.plan(0)[0], gpu.plan(-4)[0]] == [generation.length_below_one] * 2
    assert gpu.plan(1021, "C2C", 2**22)[0].__index__() == 8 * generation.refuses_huge_fused


def test_bad_executions(gpu, data, generation):
    (_, complex_plan), (_, real_plan), (_, manual) = (
        gpu.plan(1024),
        gpu.plan(1024, "R2C"),
        gpu.create(),
    )
    gpu.set_auto_allocation(manual, False)
    gpu.make_plan(manual, 2**20)
    answers = [
        gpu.exec_c2c(complex_plan, data, data, 0),
        gpu.exec_r2c(real_plan, data + 4, data + MIB),
        gpu.exec_c2c(manual, data, data, gpu.FORWARD),
    ]
    assert [answer.__index__() for answer in answers] == [4, 4, 13]
    if generation.checks_null_data:  # an older one would poison this process
        assert gpu.exec_c2c(complex_plan, 0, 0, gpu.FORWARD) == "CUFFT_EXEC_FAILED"
    assert mistakes(gpu) == ["missing_work_area"]


@pytest.mark.parametrize(
    ("shape", "kept"), [((1024,), True), ((64, 64), False), ((16, 16, 16), False)]
)
def test_c2r_overwrites_its_input_above_one_dimension(gpu, data, shape, kept):
    spectrum = (
        np.fft.rfftn(np.random.default_rng(0).normal(size=shape)).astype(np.complex64).ravel()
    )
    gpu.upload(data, spectrum)
    gpu.exec_c2r(gpu.plan(shape, "C2R")[1], data, data + MIB)
    assert np.array_equal(gpu.download(data, spectrum.size)[1], spectrum) == kept


@pytest.mark.parametrize("batch", [2, 31, 128, 256])
def test_equal_rows_are_bit_identical(gpu, data, batch):
    gpu.upload(data, np.tile(np.sqrt(np.arange(8192), dtype=np.float32) * np.float32(1e-4), batch))
    gpu.exec_c2c(gpu.plan(4096, "C2C", batch)[1], data, data, gpu.INVERSE)
    rows = gpu.download(data, 4096 * batch, np.uint64)[1].reshape(batch, -1)
    assert (rows == rows[0]).all()


@pytest.mark.parametrize("backend", ["emulated"])
@pytest.mark.parametrize("shape", [(400,), (1000,), (3, 1024), (1024, 3)])
@pytest.mark.parametrize("pairs", [3, 9])
def test_the_last_emulated_rows_equal_their_twins(gpu, data, shape, pairs):
    pair = np.random.default_rng(0).normal(size=(2, *shape, 2)).astype(np.float32).ravel()
    gpu.upload(data, np.tile(pair, pairs))
    gpu.exec_c2c(gpu.plan(shape, "C2C", 2 * pairs)[1], data, data, gpu.FORWARD)
    outputs = gpu.download(data, pair.size * pairs, np.uint32)[1].reshape(pairs, -1)
    assert (outputs == outputs[0]).all()
    assert not np.array_equal(outputs[0], pair.view(np.uint32))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("backend", ["emulated"])
@pytest.mark.parametrize("value", [np.inf, 3e38])
def test_an_emulated_overflow_is_silent(gpu, data, value):
    gpu.upload(data, np.full(2 * 64, value, np.complex64))
    gpu.exec_c2c(gpu.plan(64, "C2C", 2)[1], data, data, gpu.FORWARD)
    assert not np.isfinite(gpu.download(data, 1)[1]).any()


def test_a_handle_whose_planning_failed_is_never_executed(gpu, data):
    _, handle = gpu.create()
    gpu.make_plan(handle, unchecked_transform((1000,), precision="half"))
    assert gpu.execute(handle, data, data, gpu.FORWARD) == "refused by fftscope"
    assert mistakes(gpu) == ["failed_plan"]


def in_a_process_of_its_own(lines, root):
    prelude = (
        "import os\n"
        "from fftscope.core.transform import Transform\n"
        "from fftscope.devices.cufft import CufftDevice\n"
        "device = CufftDevice(0)\n"
        "def plan():\n"
        "    answer, handle = device.create()\n"
        "    made = answer == 'CUFFT_SUCCESS'\n"
        "    return device.make_plan(handle, Transform((512,)))[0] if made else answer, handle\n"
    )
    return subprocess.check_output(
        [sys.executable, "-c", prelude + lines], text=True, cwd=root
    ).split()


@pytest.mark.gpu
def test_after_a_device_side_assert(pytestconfig):
    lines = (
        "from tests.support.jobs import trip_device_assert\n"
        "data, handle = device.malloc(4096)[1], plan()[1]\n"
        "trip_device_assert(device)\n"
        "print(device.execute(handle, data, data, -1), plan()[0])"
    )
    answers = in_a_process_of_its_own(lines, pytestconfig.rootpath)
    assert answers[-2:] == ["CUFFT_EXEC_FAILED", "CUFFT_INTERNAL_ERROR"]


@pytest.mark.gpu
def test_planning_in_a_forked_child(pytestconfig):
    lines = "if os.fork() == 0:\n    print(plan()[0], flush=True)\n    os._exit(0)\nos.wait()"
    assert in_a_process_of_its_own(lines, pytestconfig.rootpath) == ["CUFFT_INTERNAL_ERROR"]


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["cufft"])
def test_the_one_call_planners_agree(unshared_device):
    from nvmath.bindings import cufft

    handle = np.full(1, 77, np.int32)
    cufft.plan1d(handle.ctypes.data, 1000, cufft.Type.C2C, 2**22)
    cufft.destroy(int(handle[0]))
    if generation_of(unshared_device).refuses_huge_fused:
        with pytest.raises(cufft.cuFFTError, match="INVALID_SIZE"):
            cufft.plan1d(handle.ctypes.data, 1021, cufft.Type.C2C, 2**22)
    with local_scope(unshared_device, GIB, None), pytest.raises(cufft.cuFFTError, match="INTERNAL"):
        cufft.plan2d(handle.ctypes.data, 7001, 7001, cufft.Type.C2C)
    assert handle[0] == 0


@pytest.mark.parametrize("enforce", ["ballast", "account"])
def test_a_scope_binds_its_budget_and_releases_everything(unshared_device, enforce):
    def careless():
        with local_scope(unshared_device, 64 * MIB, enforce, (Transform(2**20),)) as gpu:
            answers = [bool(gpu.malloc(40 * MIB)[0]), bool(gpu.plan(2**20)[0])]
            answers += [bool(gpu.malloc(40 * MIB)[0]), bool(gpu.plan(2**20, "C2C", 4)[0])]
        return answers

    careless()
    before = unshared_device.memory().free_bytes
    assert careless() == [False, False, True, True]
    assert unshared_device.memory().free_bytes == before


def test_a_scope_in_the_worker_names_this_line_and_survives_its_loss(backend):
    choice = choice_of(backend, 64 * MIB)
    with scope_on(choice, in_worker=True) as gpu:
        line = sys._getframe().f_lineno + 1
        gpu.plan(64)
        choice.worker.stop()
        with pytest.raises(fftscope.WorkerLostError, match="Open a new scope"):
            gpu.plan(64)
    (finding,) = gpu.report().findings
    assert (finding.where, finding.code) == (f"test_mistakes.py:{line}", "gpu.plan(64)")
    assert (finding.file, finding.line) == (__file__, line)
    with pytest.raises(fftscope.InputError, match="has ended"):
        gpu.malloc(8)
    with fftscope.scope(backend=backend) as again:
        assert not again.plan(64)[0]


@pytest.mark.gpu
def test_running_past_a_buffer_does_not_break_the_next_scope():
    with fftscope.scope(backend="cufft") as gpu:
        _, data = gpu.malloc(8)
        gpu.exec_c2c(gpu.plan(1024, "C2C", 2**16)[1], data, data, gpu.FORWARD)
        with pytest.raises(fftscope.WorkerLostError, match="a kernel faulted"):
            gpu.malloc(8)
    with fftscope.scope(backend="cufft") as again:
        assert not again.plan(64)[0]


def test_a_handle_can_be_planned_again_after_running_short(backend):
    with fftscope.scope("64MiB", backend=backend) as gpu:
        (_, data), (_, plan) = gpu.malloc(MIB), gpu.create()
        assert gpu.make_plan(plan, 2**24)[0] != 0
        assert gpu.make_plan(plan, 8)[0] == 0
        gpu.upload(data, np.ones(8, np.complex64))
        gpu.exec_c2c(plan, data, data, gpu.FORWARD)
        assert gpu.download(data, 1)[1] == [8]


def test_a_failure_that_is_no_finding_is_still_shown(gpu):
    _, data = gpu.malloc(64)
    gpu.free(data)
    gpu.free(data)
    report = gpu.report()
    assert [(call.name, call.status) for call in report.other_failures] == [
        ("free", "cudaErrorInvalidValue")
    ]
    assert "free at test_mistakes.py" in report._repr_html_()


def test_running_out_of_memory_has_the_runtimes_number():
    with fftscope.scope("16MiB", backend="emulated") as gpu:
        answer, _ = gpu.malloc(2**30)
        assert (answer, answer.__index__()) == ("cudaErrorMemoryAllocation", 2)
        with pytest.raises(fftscope.InputError, match="own type and batch"):
            gpu.plan(fftscope.Transform(64), "R2C", 8)


def test_a_scope_with_no_finding_says_what_it_did_not_check():
    with fftscope.scope(backend="emulated") as gpu:
        gpu.destroy(gpu.plan(64)[1])
    assert "Not checked: the values" in str(gpu.report())
