"""Leak, cache, pool or another process, on stand-in frameworks."""

import inspect
import threading

import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB
from fftscope.tools.watch import advice
from tests.tools.watch.machine import CONTEXT_BYTES, DRIVER_BYTES, table_bytes

PRIME = 1_000_003
ODD_LENGTHS = range(PRIME, PRIME + 400, 2)


def line_above(lines=1):
    return f"test_diagnoses.py:{inspect.currentframe().f_back.f_lineno - lines}"


def held(seen):
    """The parts that hold anything, once they are seen to add up."""
    assert sum(part.bytes for part in seen.breakdown.values()) == seen.nvml_used_bytes
    assert not [note for note in seen.notes if "could not" in note or "cannot be" in note]
    return {name: part.bytes for name, part in seen.breakdown.items() if part.bytes}


def given_back(machine, remedy, **modules):
    before = machine.cards[0].used
    exec(remedy.code, modules)
    return before - machine.cards[0].used


def test_pytorchs_growing_cache_is_named_with_its_line_and_its_cure(machine, torch):
    with fftscope.watch() as seen:
        for length in ODD_LENGTHS:
            torch.fft.fft(torch.Tensor(length))
        where = line_above()
        torch.cuda.empty_cache()
    tables = sum(map(table_bytes, ODD_LENGTHS))
    assert held(seen) == {
        "plan_tables": tables,
        "context": CONTEXT_BYTES,
        "unexplained": DRIVER_BYTES,
    }
    assert (seen.cause, seen.executions, seen.nvml_used_bytes) == (
        "cache",
        200,
        machine.cards[0].used,
    )
    assert seen.summary == "A plan cache: PyTorch's 200 cached plans hold 5.962 GiB."
    assert [(f.kind, f.where, f.count) for f in seen.findings] == [("cache_growth", where, 200)]
    assert (seen.lines[0].plans, seen.lines[0].code) == (200, "torch.fft.fft(torch.Tensor(length))")
    assert seen.breakdown["plan_tables"].source == "measured"
    assert seen.breakdown["context"].source == "modelled"
    assert given_back(machine, seen.remedies[1], torch=torch) == seen.cache_bytes == tables


def test_cupys_cache_holds_work_areas_and_tables(machine, cupy):
    fft = cupy.fft.fft  # an alias from before the watch
    lengths = range(4_000_037, 4_000_037 + 40, 2)
    with fftscope.watch() as seen:
        for length in lengths:
            fft(cupy.ndarray(length))
        cupy.get_default_memory_pool().free_all_blocks()
    kept = sum(map(table_bytes, lengths[-16:]))
    assert (held(seen)["work_areas"], held(seen)["plan_tables"]) == (kept, kept)
    assert (seen.cause, [f.kind for f in seen.findings]) == ("cache", ["cache_growth"])
    assert (seen.lines[0].plans, seen.lines[0].live_plans) == (20, 16)
    assert given_back(machine, seen.remedies[1], cupy=cupy) == seen.remedies[1].bytes == 2 * kept


def test_only_the_framework_whose_cache_holds_the_memory_is_to_be_cleared(cupy, torch):
    with fftscope.watch() as seen:
        cupy.fft.fft(cupy.ndarray(PRIME)), torch.fft.fft(torch.Tensor(64))
    assert (seen.cause, [remedy.code[:5] for remedy in seen.remedies]) == ("cache", ["cupy."])


def test_correct_loops_in_both_frameworks_give_no_finding(cupy, torch):
    array, tensor = cupy.ndarray(2**22), torch.Tensor(PRIME)
    with fftscope.watch() as seen:
        for _ in range(300):
            latest = cupy.fft.fft(array), torch.fft.fft(tensor)
    assert (seen.findings, seen.executions, len(latest)) == ((), 600, 2)
    assert seen.summary.startswith("No leak and no growing cache in 600 FFT calls.")
    assert held(seen)["arrays"] == 16 * (2**22 + PRIME)
    assert {line.framework: line.plans for line in seen.lines} == {"cupy": 1, "torch": 1}


def test_plans_that_the_user_keeps_are_a_leak(machine, cupy, cufft):
    kept = []
    with fftscope.watch() as seen:
        for _ in range(12):
            kept.append(cufft.Plan1d(PRIME, cufft.CUFFT_C2C, 1))
            where = line_above()
            cupy.fft.fft(cupy.ndarray(PRIME), kept[-1])
    (leak,) = seen.findings
    assert (seen.cause, leak.kind, leak.where, leak.count) == ("leak", "leaked_plan", where, 12)
    assert held(seen)["own_plans"] == 24 * table_bytes(PRIME)
    assert leak.bytes == pytest.approx(24 * table_bytes(PRIME), rel=1e-6)
    assert "cufftDestroy" not in leak.fix


@pytest.mark.parametrize("lengths", [[PRIME], [PRIME, PRIME], [101, 103, 105, 107]])
def test_a_few_plans_made_ahead_are_no_leak(cupy, cufft, lengths):
    with fftscope.watch() as seen:
        plans = [cufft.Plan1d(length, cufft.CUFFT_C2C, 1) for length in lengths]
        for plan, length in 20 * list(zip(plans, lengths, strict=True)):
            cupy.fft.fft(cupy.ndarray(length), plan)
    assert (seen.findings, held(seen)["own_plans"]) == ((), 2 * sum(map(table_bytes, lengths)))


def test_a_cache_that_is_switched_off_plans_every_time(cupy, torch):
    cupy.fft.config.get_plan_cache().size = torch.settings.max_size = 0
    for transform, array in (cupy.fft.fft, cupy.ndarray(PRIME)), (torch.fft.fft, torch.Tensor(101)):
        with fftscope.watch() as seen:
            for _ in range(20):
                transform(array)
        assert [(f.kind, f.count) for f in seen.findings] == [("replanned", 20)]
        assert (seen.cache_bytes, "made again and again" in seen.summary) == (0, True)


def test_a_bounded_pytorch_cache_is_followed_through_its_evictions(machine, torch):
    torch.settings.max_size = 4
    with fftscope.watch() as seen:
        for length in (1001, 3001, 5001, 7001, 1001, 9001, 11001, 1001):
            torch.fft.fft(torch.Tensor(length))
    assert seen.cache_bytes == sum(map(table_bytes, (7001, 9001, 11001, 1001)))
    assert (seen.lines[0].plans, seen.lines[0].live_plans, seen.findings) == (6, 4, ())


def test_a_cache_cleared_in_the_block_holds_nothing(torch):
    with fftscope.watch() as seen:
        for length in ODD_LENGTHS[:40]:
            torch.fft.fft(torch.Tensor(length))
        torch.backends.cuda.cufft_plan_cache[0].clear()
    assert (seen.cache_bytes, seen.peak_bytes > GIB) == (0, True)
    assert "has since been released" in seen.summary


def test_a_cache_cleared_before_more_work_is_judged_at_its_peak(cupy):
    lengths = range(4_800_001, 4_800_033, 2)
    with fftscope.watch() as seen:
        for length in lengths:
            cupy.fft.fft(cupy.ndarray(length))
        cupy.fft.config.get_plan_cache().clear()
        for _ in range(200):
            cupy.fft.fft(cupy.ndarray(64))
    (finding,) = seen.findings
    assert (finding.kind, finding.count, seen.ok) == ("cache_growth", 16, False)
    assert finding.bytes == pytest.approx(2 * sum(map(table_bytes, lengths)), rel=0.02)


def test_kernels_that_a_first_plan_loads_are_not_charged_to_the_cache(machine, torch, monkeypatch):
    tensor, card = torch.Tensor(PRIME), machine.cards[0]
    monkeypatch.setattr(torch, "table_bytes", lambda _: 32 * MIB)
    take, loads = card.take, [0, 14 * MIB]  # with the output, and then with the plan
    monkeypatch.setattr(card, "take", lambda n: take(n + (loads.pop(0) if loads else 0)))
    with fftscope.watch() as seen:
        torch.fft.fft(tensor)
    assert (seen.cache_bytes, seen.breakdown["unexplained"].change_bytes) == (32 * MIB, 14 * MIB)
    assert "14 MiB more than the model's tables" in seen.notes[0]


def test_idle_blocks_are_the_pools(machine, cupy):
    with fftscope.watch() as seen:
        cupy.fft.fft(cupy.ndarray(2**26))
    assert (seen.cause, seen.findings, held(seen)["pool"]) == ("pool", (), GIB)
    assert given_back(machine, seen.remedies[0], cupy=cupy) == GIB


def test_arrays_that_accumulate_are_told_from_those_that_grow_longer(cupy):
    with fftscope.watch() as seen:
        spectra = [cupy.fft.fft(cupy.ndarray(2**20)) for _ in range(50)]
    assert seen.summary == "Arrays accumulate: 400 MiB more are alive, 8 MiB a call."
    assert seen.cause == "arrays"
    spectra.clear()
    with fftscope.watch() as seen:
        for length in range(2**20, 13 * 2**20, 2**20):
            spectra = cupy.fft.fft(cupy.ndarray(length))
    assert seen.summary.startswith("No leak")


def test_growth_outside_every_pool_is_not_charged_to_plans(machine, cupy):
    with fftscope.watch() as seen:
        for _ in range(40):
            machine.cards[0].take(10 * MIB)
            cupy.fft.fft(cupy.ndarray(1024))
    assert (seen.cause, seen.cache_bytes) == ("unexplained", 0)
    assert "grows by 10 MiB a call" in seen.summary


def test_another_process_is_named(machine, cupy):
    machine.cards[0].others[4242] = 9 * GIB
    with fftscope.watch() as seen:
        cupy.fft.fft(cupy.ndarray(1024))
    others = seen.breakdown["other_processes"]
    assert (seen.cause, others.bytes // GIB, others.change_bytes) == ("other_process", 9, 0)
    assert "4242 (9 GiB)" in seen.remedies[0].advice


def test_fftscopes_own_worker_is_owned_up_to(machine, monkeypatch):
    monkeypatch.setattr(advice, "worker_pids", lambda: {77})
    machine.cards[0].others.update({77: 500 * MIB, 78: GIB})
    with fftscope.watch() as seen:
        pass
    assert any("500 MiB is fftscope's own worker's" in note for note in seen.notes)


def test_without_figures_by_process_others_are_not_guessed(machine, torch):
    machine.tells_processes, machine.cards[0].others[4242] = False, 9 * GIB
    tensor = torch.Tensor(PRIME)
    with fftscope.watch() as seen:
        torch.fft.fft(tensor)
    assert "other_processes" not in seen.breakdown
    assert (seen.cause, held(seen)["unexplained"] > 8 * GIB) == ("unexplained", True)
    assert "cannot tell this process from others" in seen.notes[0]


def test_a_reading_that_another_process_moved_gives_way_to_the_model(machine, torch, monkeypatch):
    machine.tells_processes, card, tensor = False, machine.cards[0], torch.Tensor(PRIME)
    take = card.take
    monkeypatch.setattr(card, "take", lambda n: card.others.update({7: GIB}) or take(n))
    with fftscope.watch() as seen:
        torch.fft.fft(tensor)
    assert seen.breakdown["plan_tables"].source == "modelled"
    assert seen.cache_bytes == pytest.approx(table_bytes(PRIME), rel=0.1)


@pytest.mark.parametrize("is_cached", [True, False])
def test_modelled_tables_are_owned_up_to_in_findings_too(machine, cupy, cufft, is_cached):
    machine.tells_processes, kept = False, []
    with fftscope.watch() as seen, pytest.MonkeyPatch.context() as patch:
        card, take = machine.cards[0], machine.cards[0].take
        patch.setattr(card, "take", lambda n: card.others.update({len(kept): GIB // 4}) or take(n))
        for length in ODD_LENGTHS[:12]:
            array = cupy.ndarray(length if is_cached else PRIME)
            kept.append(None)  # another process comes while the plan is made
            kept[-1] = None if is_cached else cufft.Plan1d(PRIME, cufft.CUFFT_C2C, 1)
            cupy.fft.fft(array, kept[-1])
    (finding,) = seen.findings
    assert finding.message.endswith("The memory held is partly modelled.")
    assert "(partly modelled)" in seen.summary


def test_a_modelled_part_that_was_given_back_is_still_modelled(cupy):
    cupy.fft.fft(cupy.ndarray(PRIME))
    with fftscope.watch() as seen:
        cupy.fft.config.get_plan_cache().clear()
    tables = seen.breakdown["plan_tables"]
    assert (tables.bytes, tables.change_bytes < 0, tables.source) == (0, True, "modelled")


def test_cupys_earlier_plans_have_measured_work_areas_and_modelled_tables(cupy):
    for length in ODD_LENGTHS[:8]:
        cupy.fft.fft(cupy.ndarray(length))
    with fftscope.watch() as seen:
        pass
    work, tables = seen.breakdown["work_areas"], seen.breakdown["plan_tables"]
    assert (work.bytes, work.source) == (sum(map(table_bytes, ODD_LENGTHS[:8])), "measured")
    assert (tables.source, tables.change_bytes, seen.cause) == ("modelled", 0, "cache")
    assert seen.summary.startswith("No FFT call was seen.")
    assert "(partly modelled)" in seen.summary


def test_pytorchs_earlier_plans_are_unexplained_until_they_are_used_again(torch):
    def work():
        for length in ODD_LENGTHS[:50]:
            torch.fft.fft(torch.Tensor(length))

    work()
    with fftscope.watch() as seen:
        pass
    assert (seen.cause, seen.cache_bytes, seen.remedies[0].bytes) == ("unexplained", 0, None)
    assert "50 plans that PyTorch cached earlier" in seen.summary
    with fftscope.watch() as seen:
        work()
    assert (seen.cause, seen.breakdown["plan_tables"].source) == ("cache", "modelled")
    assert seen.cache_bytes == pytest.approx(sum(map(table_bytes, ODD_LENGTHS[:50])), rel=0.05)
    with fftscope.watch() as seen:
        torch.backends.cuda.cufft_plan_cache[0].clear()
    assert "The block gave back 1.49 GiB." in seen.summary


def test_the_next_watch_knows_this_ones_plans_unless_the_cache_changed_between(cupy, torch):
    with fftscope.watch() as first:
        cupy.fft.fft(cupy.ndarray(PRIME)), torch.fft.fft(torch.Tensor(PRIME))
    with fftscope.watch() as second:
        pass
    assert second.breakdown["plan_tables"].source == "measured"
    assert second.cache_bytes == first.cache_bytes == 3 * table_bytes(PRIME)
    cupy.fft.config.get_plan_cache().clear()
    torch.backends.cuda.cufft_plan_cache[0].clear()
    with fftscope.watch() as third:
        pass
    assert (third.cache_bytes, held(third)["unexplained"]) == (0, DRIVER_BYTES)


def test_a_cache_refilled_unwatched_with_as_many_plans_is_not_taken_for_the_old_one(torch):
    with fftscope.watch() as first:
        torch.fft.fft(torch.Tensor(PRIME))
    torch.backends.cuda.cufft_plan_cache[0].clear()
    torch.fft.fft(torch.Tensor(64))
    with fftscope.watch() as second:
        pass
    assert (first.cache_bytes, second.cache_bytes) == (table_bytes(PRIME), 0)


def test_evicting_a_large_plan_for_a_small_one_leaves_the_context_as_it_was(torch):
    torch.settings.max_size = 1
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(9 * PRIME)), torch.fft.fft(torch.Tensor(64))
    assert (held(seen)["context"], seen.cache_bytes) == (CONTEXT_BYTES, 0)


def test_the_users_own_growing_cache_is_not_called_the_frameworks(cupy, cufft):
    plans = {}
    with fftscope.watch() as seen:
        for length in ODD_LENGTHS[:20]:
            plans[length] = cufft.Plan1d(length, cufft.CUFFT_C2C, 1)
            for used in (PRIME, length):
                cupy.fft.fft(cupy.ndarray(used), plans[used])
    assert (seen.cause, [f.kind for f in seen.findings]) == ("plans", ["cache_growth"])
    assert seen.summary.startswith("A plan cache of your own")


def test_each_threads_cache_is_counted(cupy):
    def work():
        for _ in range(50):
            cupy.fft.fft(cupy.ndarray(PRIME))

    cupy.ndarray(1)
    with fftscope.watch() as seen:
        for number in range(3):
            (thread := threading.Thread(target=work, name=f"reader {number}")).start()
            thread.join()
    assert (seen.executions, seen.findings, seen.cache_bytes) == (150, (), 6 * table_bytes(PRIME))
    assert seen.summary == "Threads that have ended left 3 cached plans, holding 183.1 MiB."
    assert "reader 0, reader 1, reader 2" in seen.remedies[0].advice


def test_the_device_with_most_to_report_is_chosen_and_the_other_is_noted(machine, torch):
    with fftscope.watch(device=0) as chosen, fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(1024))
        for length in ODD_LENGTHS[:40]:
            torch.fft.fft(torch.Tensor(length, device=1))
    assert (seen.provenance.device.index, seen.nvml_used_bytes) == (1, machine.cards[1].used)
    assert seen.remedies[1].code == "torch.backends.cuda.cufft_plan_cache[1].clear()"
    assert (chosen.executions, chosen.findings) == (1, ())
    assert chosen.notes[0] == "Device 1 had 40 FFT calls and 1 finding. watch(device=1) shows it."


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_a_peak_between_two_ffts_is_seen(cupy, torch, library):
    make, empty = {
        "cupy": (cupy.ndarray, cupy.get_default_memory_pool().free_all_blocks),
        "torch": (torch.Tensor, torch.cuda.empty_cache),
    }[library]
    with fftscope.watch() as seen:
        make(2**27)
        empty()
    assert (seen.peak_bytes, held(seen).get("pool")) == (GIB, None)
