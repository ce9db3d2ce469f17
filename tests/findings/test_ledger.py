"""The ledger, fed by real calls on the emulated device."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fftscope import Buffer, Plan, WorkArea
from fftscope.core.amounts import GIB, MIB
from fftscope.core.callsite import CallSite
from fftscope.core.events import Allocate, MakePlan
from fftscope.core.transform import Transform
from fftscope.course.replay.leak_story import forecast_after
from fftscope.findings.ledger import Ledger
from tests.support.events import event_of
from tests.support.model import (
    local_scope,
    open_device,
)

TYPES = ["C2C", "R2C", "Z2Z"]
MISTAKES = [
    "leaked_plan",
    "leaked_buffer",
    "replanned",
    "failed_plan",
    "unknown_handle",
    "use_after_destroy",
    "double_destroy",
    "wrong_type",
    "missing_work_area",
]


def emulated(budget=8 * GIB):
    return local_scope(open_device(free_bytes=budget), budget, None)


def life(gpu, length, type_, manual, uses, mistake=None):
    """One plan's life, pausing after each call so that lives can interleave."""
    _, data = gpu.malloc(16 * (2**17 if mistake == "missing_work_area" else length) + 16)
    yield
    work = 0
    if manual or mistake == "missing_work_area":
        _, plan = gpu.create()
        yield
        gpu.set_auto_allocation(plan, False)
        _, size = gpu.make_plan(
            plan, 2**17 if mistake == "missing_work_area" else length, type=type_
        )
        yield
        if size and mistake != "missing_work_area":
            _, work = gpu.malloc(size)
            gpu.set_work_area(plan, work)
    else:
        _, plan = gpu.plan(length, type_)
    yield
    for _ in range(uses):
        gpu.execute(plan, data, data, gpu.FORWARD, type_)
        yield
    if mistake == "wrong_type":
        gpu.execute(plan, data, data, gpu.FORWARD, TYPES[TYPES.index(type_) - 1])
    elif mistake == "unknown_handle":
        gpu.execute(9999, data, data, gpu.FORWARD, type_)
    elif mistake == "failed_plan":
        gpu.destroy(gpu.plan(0)[1])
    elif mistake == "replanned":
        for _ in range(20):
            gpu.destroy(gpu.plan(length)[1])
    yield
    if mistake != "leaked_plan":
        gpu.destroy(plan)
    yield
    if mistake == "use_after_destroy":
        gpu.execute(plan, data, data, gpu.FORWARD, type_)
    elif mistake == "double_destroy":
        gpu.destroy(plan)
    yield
    gpu.free(work)
    if mistake != "leaked_buffer":
        gpu.free(data)


lives = st.lists(
    st.tuples(
        st.sampled_from([8, 1000, 4099, 38192, 2**17]),
        st.sampled_from(TYPES),
        st.booleans(),
        st.integers(1, 3),
    ),
    min_size=1,
    max_size=8,
    unique_by=lambda each: each[:2],
)


def interleave(specs, random, mistake=None):
    with emulated() as gpu:
        running = [life(gpu, *spec, mistake if n == 0 else None) for n, spec in enumerate(specs)]
        while running:
            chosen = random.choice(running)
            if next(chosen, "done"):
                running.remove(chosen)
    return gpu.report().findings


@settings(max_examples=150, deadline=None)
@given(lives, st.randoms())
def test_correct_programs_have_no_finding(specs, random):
    assert interleave(specs, random) == ()


@pytest.mark.parametrize("mistake", MISTAKES)
@settings(max_examples=40, deadline=None)
@given(lives, st.randoms())
def test_a_planted_mistake_is_the_one_finding(mistake, specs, random):
    kinds = [finding.kind for finding in interleave(specs, random, mistake)]
    # A second destroy can hit another life's plan, after which that life is wrong in any way.
    assert kinds[0] == mistake if mistake == "double_destroy" else set(kinds) == {mistake}


def leak_until_failure(gpu, length):
    for call in range(1, 10_000):
        status, data = gpu.malloc(8 * length)
        if status:
            return call
        status, plan = gpu.plan(length)
        if status:
            return call
        gpu.exec_c2c(plan, data, data, gpu.FORWARD)
    raise AssertionError("memory never ran out")


@pytest.mark.parametrize(
    ("length", "mebibytes"),
    [(38192, 1024), (16368, 512), (4000, 64), (5714, 256), (12276, 96), (9973, 512), (65536, 384)],
)
def test_the_forecast_after_200_calls(device, length, mebibytes):
    with local_scope(device, mebibytes * MIB, None, (Transform((length,)),)) as gpu:
        failed_at = leak_until_failure(gpu, length)
    report = gpu.report()
    print(f"length {length}: forecast {forecast_after(gpu, 200)}, failed at {failed_at}")
    assert forecast_after(gpu, 200) == pytest.approx(failed_at, rel=0.05)
    buffers, plans = report.findings
    assert (buffers.bytes_per_call, plans.count) == (8 * length, failed_at - 1)
    assert [call.count for f in report.findings for call in f.consequences] == [1]


def test_a_leak_on_one_path_of_a_loop():
    with emulated() as gpu:
        for call in range(300):
            _, data = gpu.malloc(MIB * 2)
            if call % 3:
                gpu.free(data)
    (finding,) = gpu.report().findings
    assert (finding.count, finding.bytes) == (100, 200 * MIB)
    assert finding.forecast_call == pytest.approx(3 * 4096, rel=0.02)


def test_a_managed_buffer_is_forecast_by_the_part_that_reaches_the_card():
    ledger = Ledger(capacity_bytes=GIB)
    for call in range(1, 51):
        reading = {"used_bytes": call * 2 * MIB, "free_bytes": GIB - call * 2 * MIB}
        ledger.add(Allocate(status="cudaSuccess", pointer=call * GIB, nbytes=64 * MIB, **reading))
    (finding,) = ledger.findings()
    assert finding.bytes_per_call == 64 * MIB
    assert finding.forecast_call == pytest.approx(512, rel=0.01)


def test_a_thousand_repeats_are_one_finding():
    with emulated() as gpu:
        for _ in range(1000):
            gpu.destroy(77)
    assert [(f.kind, f.count) for f in gpu.report().findings] == [("unknown_handle", 1000)]


@pytest.mark.parametrize(("most", "expected"), [(4, []), (1000, ["cache_growth"])])
def test_a_cache_is_a_finding_only_while_it_grows(most, expected):
    with emulated() as gpu:
        _, data = gpu.malloc(MIB)
        cache = {}
        for length in (n for other in range(100, 160) for n in (64, other)):
            if length not in cache and len(cache) == most:
                gpu.destroy(cache.pop(next(iter(cache))))
            cache[length] = cache.pop(length, None) or gpu.plan(length)[1]
            gpu.exec_c2c(cache[length], data, data, gpu.FORWARD)
        gpu.free(data)
    assert [finding.kind for finding in gpu.report().findings] == expected


def test_kernels_that_stay_are_no_leak():
    with emulated() as gpu:
        gpu.destroy(gpu.plan(64)[1])
    loaded = [replace(step, used_bytes=step.used_bytes + 8 * MIB) for step in gpu.report().events]
    assert Ledger.of(map(event_of, loaded)).findings() == ()


@pytest.mark.parametrize(
    ("shrink", "free_early", "cause"), [(2, False, "has only"), (1, True, "freed")]
)
def test_a_short_or_freed_work_area(shrink, free_early, cause):
    with emulated() as gpu:
        (_, data), (_, plan) = gpu.malloc(8 * MIB), gpu.create()
        gpu.set_auto_allocation(plan, False)
        _, work = gpu.malloc(gpu.make_plan(plan, 2**20)[1] // shrink)
        gpu.set_work_area(plan, work)
        gpu.free(work if free_early else 0)
        gpu.exec_c2c(plan, data, data, gpu.FORWARD)
    (finding,) = [f for f in gpu.report().findings if f.kind == "missing_work_area"]
    assert cause in finding.message


def found(gpu):
    return [(finding.kind, finding.count) for finding in gpu.report().findings]


def test_plans_from_one_helper_are_no_cache():
    with emulated() as gpu:
        _, data = gpu.malloc(MIB)
        plans = [gpu.plan(length)[1] for length in (64, 128)]
        for plan in plans * 20:
            gpu.exec_c2c(plan, data, data, gpu.FORWARD)
        gpu.free(data)
    assert found(gpu) == [("leaked_plan", 2)]


@pytest.mark.parametrize(("reused", "expected"), [(1, [("leaked_plan", 20)]), (20, [])])
def test_a_cache_that_levels_off_must_use_what_it_keeps(reused, expected):
    with emulated() as gpu:
        (_, data), cache, lengths = gpu.malloc(MIB), {}, list(range(100, 120))
        for length in lengths + lengths[:reused] * 100:
            cache[length] = cache.get(length) or gpu.plan(length)[1]
            gpu.exec_c2c(cache[length], data, data, gpu.FORWARD)
        gpu.free(data)
    assert found(gpu) == expected


def test_plans_hoarded_until_memory_runs_out_are_the_cause():
    with emulated(64 * MIB) as gpu:
        plans = []
        while plan := gpu.plan(38192)[1]:
            plans.append(plan)
        for plan in plans:
            gpu.destroy(plan)
    (finding,) = gpu.report().findings
    assert (finding.kind, finding.count) == ("leaked_plan", len(plans))
    assert [call.name for call in finding.consequences] == ["plan"]


def test_a_line_that_stopped_long_ago_has_no_forecast():
    with emulated(256 * MIB) as gpu:
        buffers = [gpu.malloc(4 * MIB)[1] for _ in range(12)]
        _, plan = gpu.plan(64)
        for _ in range(100):
            gpu.exec_c2c(plan, buffers[0], buffers[0], gpu.FORWARD)
        gpu.destroy(plan)
    assert [(f.count, f.forecast_call) for f in gpu.report().findings] == [(12, None)]


def test_a_work_area_set_before_planning_is_checked():
    with emulated() as gpu:
        (_, data), (_, plan) = gpu.malloc(8 * MIB), gpu.create()
        gpu.set_auto_allocation(plan, False)
        gpu.set_work_area(plan, gpu.malloc(16)[1])
        gpu.make_plan(plan, 2**20)
        gpu.exec_c2c(plan, data, data, gpu.FORWARD)
    assert ("missing_work_area", 1) in found(gpu)


def test_a_work_area_allocated_again_at_its_address_is_sound():
    device = open_device(free_bytes=256 * MIB)
    with (
        local_scope(device, None, None) as gpu,
        Buffer(2**20, on=gpu) as data,
        WorkArea(on=gpu) as area,
        Plan(2**20, work_area=area, on=gpu) as plan,
    ):
        plan.execute(data)
        device._memory._next_address = address = area._pointer  # as cudaMalloc often does
        Plan(2**22, work_area=area, on=gpu).close()
        plan.execute(data)
        assert area._pointer == address
    assert gpu.report().findings == ()


@pytest.mark.parametrize(("batches", "remarks"), [([900, 900], 0), ([900, 800, 700], 1)])
def test_failures_of_several_sizes_are_not_put_down_to_the_first(batches, remarks):
    def failure(batch):
        return MakePlan(
            status="CUFFT_ALLOC_FAILED",
            used_bytes=0,
            free_bytes=0,
            site=CallSite("job.c:7"),
            handle=0,
            transform=Transform(1024, batch),
        )

    (finding,) = Ledger.of(map(failure, batches)).findings()
    assert finding.message.count("Other sizes failed here too.") == remarks


def test_placement_does_not_make_another_plan():
    with emulated() as gpu:
        for inplace in (True, False) * 3:
            gpu.destroy(gpu.plan(Transform(64, inplace=inplace))[1])
    assert found(gpu) == [("replanned", 6)]
