import tracemalloc
from functools import partial

import pytest

from fftscope import Transform
from fftscope.core import status
from fftscope.core.amounts import GIB, MIB, parse_amount
from fftscope.devices.protocol import MemoryReading
from fftscope.tools.run.result import memory_splits
from tests.support.model import (
    generation_of,
    open_device,
)
from tests.tools.run.cycles import cycle

AWKWARD = Transform((7001, 7001))


def names(result):
    return " ".join(step.name for step in result.steps)


@pytest.mark.parametrize("inplace", [True, False])
@pytest.mark.parametrize("kind", ["c2c", "r2c", "c2r"])
@pytest.mark.parametrize(
    ("shape", "precision"),
    [
        *(
            (shape, precision)
            for shape in ("1", "2", "1000", "5003", "38192", "127x33", "8x1", "1x8", "5x131x6")
            for precision in ("single", "double")
        ),
        *((shape, "half") for shape in ("1", "2", "2^14", "2^17", "4x2^15", "64x128", "8x16x32")),
    ],
)
def test_every_kind_of_transform_passes(device, shape, precision, kind, inplace):
    result = cycle(device, Transform(shape, 3, kind, precision, inplace))
    assert (result.failure, result.ok, result.rows_equal, result.leaked_bytes) == (
        None,
        True,
        True,
        0,
    )
    assert result.relative_error < result.tolerance
    assert result.tolerance < {"half": 0.03, "single": 1e-5, "double": 2e-14}[precision]


def test_steps_and_their_memory(device):
    result = cycle(device, Transform(2**20, 4))
    assert names(result) == "allocate fill plan execute check destroy free"
    splits = memory_splits(result.steps)
    assert [split.data // MIB for split in splits] == [32] * 6 + [0]
    assert [split.work // MIB for split in splits] == [0, 0, 32, 32, 32, 0, 0]
    assert 64 * MIB <= result.peak_bytes <= 66 * MIB
    timed = {step.seconds is not None and step.seconds > 0 for step in result.steps}
    assert timed == {result.source == "measured"}


def test_a_manual_work_area_is_its_own_step(device):
    result = cycle(device, Transform(2**20, 4, inplace=False), work_area="manual")
    assert result.ok
    assert (
        names(result)
        == "allocate allocate fill plan work_area execute check destroy free free free"
    )
    work = [split.work // MIB for split in memory_splits(result.steps)]
    assert work == [0, 0, 0, 0, 32, 32, 32, 32, 0, 0, 0]


@pytest.mark.parametrize(
    ("transform", "budget", "work_area", "enforce", "step", "answer", "wanted_mib"),
    [
        (AWKWARD, 256 * MIB, "auto", None, "allocate", status.CUDA_OUT_OF_MEMORY, 374),
        (AWKWARD, 1, "auto", None, "allocate", status.CUDA_OUT_OF_MEMORY, 374),
        # 1540 for the work area. Its code and tables take two pages, or find room in open ones.
        (AWKWARD, GIB, "auto", None, "plan", status.INTERNAL_ERROR, 1542),
        (AWKWARD, GIB, "manual", None, "work_area", status.CUDA_OUT_OF_MEMORY, 1538),
        (Transform(100_000_007), 2 * GIB, "auto", None, "plan", status.ALLOC_FAILED, 6146),
        (AWKWARD, 256 * MIB, "auto", "account", "allocate", None, 374),
        (AWKWARD, GIB, "auto", "account", "plan", None, 1542),
        (AWKWARD, GIB, "manual", "account", "work_area", None, 1538),
    ],
)
def test_running_out_of_memory(
    unshared_device, transform, budget, work_area, enforce, step, answer, wanted_mib
):
    run = partial(cycle, unshared_device, transform, budget, work_area=work_area, enforce=enforce)
    run()  # loads this size's kernels, which stay
    before = unshared_device.memory().free_bytes
    result = run()
    failure = result.failure
    assert (result.ok, result.failed_step, failure.status) == (False, step, answer)
    assert failure.cause == "memory"
    open_page = 2 * generation_of(unshared_device).keeps_page_open
    assert failure.wanted_bytes / MIB == pytest.approx(wanted_mib, abs=3 + open_page)
    assert failure.free_bytes < failure.wanted_bytes
    assert ("accounting" in failure.message) == (answer is None)
    assert result.leaked_bytes == 0
    assert unshared_device.memory().free_bytes == before


@pytest.mark.parametrize("enforce", ["ballast", "account"])
@pytest.mark.parametrize("transform", [AWKWARD, Transform("5000x5000", inplace=False)], ids=str)
def test_needed_bytes_is_the_threshold(unshared_device, transform, enforce):
    needed = cycle(unshared_device, transform).needed_bytes
    budgets = needed, needed - 2 * MIB
    results = [cycle(unshared_device, transform, b, enforce=enforce) for b in budgets]
    assert [result.ok for result in results] == [True, False]


def test_no_ballast_on_a_shared_card(device, monkeypatch):
    monkeypatch.setattr(device, "why_shared", lambda: "1 other process is using this card")
    result = cycle(device, AWKWARD, GIB, enforce="ballast")
    assert (result.enforcement, result.failed_step) == ("account", "plan")
    assert result.failure.status is None
    assert "1 other process" in result.notes[0]
    assert min(step.free_bytes for step in result.steps) > GIB


def test_a_budget_above_the_card_is_cut_to_it(device):
    result = cycle(device, Transform(64), 2**45)
    assert result.budget_bytes <= device.info.total_bytes
    assert "has only" in result.notes[0]


def test_a_refused_size_is_not_called_memory():
    result = cycle(open_device(free_bytes=80 * GIB), Transform(1021, 2**22))
    assert (result.failure.status, result.failure.cause) == (status.INVALID_SIZE, "unsupported")


def test_internal_error_with_room_to_spare_is_not_called_memory(device, monkeypatch):
    monkeypatch.setattr(device, "make_plan", lambda *_: (status.INTERNAL_ERROR, 0))
    assert cycle(device, Transform(64)).failure.cause == "unexplained"


def test_a_leak_is_reported(unshared_device, monkeypatch):
    kept = []
    monkeypatch.setattr(unshared_device, "free", lambda p: kept.append(p) or status.CUDA_SUCCESS)
    result = cycle(unshared_device, Transform(1024, 1024))
    monkeypatch.undo()
    unshared_device.free(*kept)
    assert result.leaked_bytes == 8 * MIB


def test_an_exception_releases_everything(unshared_device, monkeypatch):
    run = partial(cycle, unshared_device, Transform(2**20), GIB)
    run()
    before = unshared_device.memory().free_bytes
    monkeypatch.setattr(unshared_device, "execute", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run()
    assert unshared_device.memory().free_bytes == before


@pytest.mark.parametrize("transform", [Transform(1024, 2**22), Transform(16_777_213)], ids=str)
def test_the_emulated_device_only_accounts_for_large_transforms(transform):
    tracemalloc.start()
    result = cycle(open_device(free_bytes=80 * GIB), transform)
    _, host_peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (result.ok, result.relative_error) == (True, None)
    assert result.peak_bytes > transform.data_bytes
    assert "not computed" in result.notes[-1]
    assert host_peak < 32 * MIB


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["cufft"])
@pytest.mark.parametrize(
    "transform",
    [
        Transform(1024, 2**21 + 3),
        Transform(2**32, kind="r2c"),
        Transform((1300, 1300, 1300)),
        Transform(2**28, precision="half"),
        Transform(30_000_001, 2, "c2r", "double"),
    ],
    ids=str,
)
def test_very_large_transforms(device, transform):
    result = cycle(device, transform)
    if result.needed_bytes > result.budget_bytes:
        pytest.skip("needs a larger card")
    assert (result.failure, result.leaked_bytes) == (None, 0)
    assert result.relative_error < result.tolerance


def test_memory_taken_by_a_neighbour_in_mid_run_is_named():
    device = open_device(free_bytes=8 * GIB)
    reading, neighbour = device.memory, []

    def memory():
        free = reading().free_bytes
        return MemoryReading(free, None, 8 * GIB - free - 7000 * MIB * len(neighbour))

    def announce(step):
        if step == "plan":
            neighbour.append(device.malloc(7000 * MIB))

    device.memory, device.why_shared = memory, lambda: "1 other process is using this card"
    failure = cycle(device, AWKWARD, progress=announce).failure
    assert (failure.cause, failure.free_bytes) == ("memory", 818 * MIB)
    assert "Another process took" in failure.message


@pytest.mark.parametrize("edge", range(5297, 5320, 3))
def test_having_the_advised_amount_free_is_enough(edge):
    transform = Transform((edge, edge))
    advice = cycle(open_device(free_bytes=100 * MIB), transform).failure.advice[0]
    amount = parse_amount(" ".join(advice.split()[1:3]))
    assert cycle(open_device(free_bytes=amount), transform).ok


def test_more_memory_is_not_advised_for_a_plan_that_is_refused():
    failure = cycle(open_device(free_bytes=GIB), Transform(4_294_967_311)).failure
    assert "would not help" in failure.advice[0]
