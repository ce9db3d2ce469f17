import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fftscope
from benchmarks.draws import draw_transforms
from fftscope import Transform
from fftscope.core.amounts import GIB, format_need_and_budget, parse_amount
from fftscope.core.primes import is_smooth
from fftscope.jobs.job import Job
from fftscope.tools.fit.confirm_times import with_times_measured
from tests.support.model import MODEL
from tests.support.sweeps import CardChoice

AWKWARD = Transform((997, 997, 307), kind="r2c")


def modelled(*given, **options):
    return fftscope.fit(*given, backend="emulated", **options)


def test_a_transform_that_fits_is_told_of_faster_sizes():
    result = modelled(AWKWARD)
    assert (result.fits, result.remedies, result.time_inferred) == (True, (), False)
    assert result.estimated_seconds == pytest.approx(0.01446, rel=0.25)  # as measured
    assert result.faster[0].speedup == pytest.approx(4.4, rel=0.2)
    assert result.peak_bytes / result.faster[-1].peak_bytes == pytest.approx(4.8, abs=0.05)
    assert f"{result.faster[0].speedup:.1f} times slower than size 1000×1000×" in str(result)


def test_a_size_that_is_already_fast_is_told_of_none():
    assert modelled((4096, 4096)).faster == ()


@given(st.integers(0, 10**6), st.floats(0.3, 4))
def test_faster_sizes_fit_and_remedies_come_fastest_first(seed, share):
    (transform,) = draw_transforms(seed, 1)
    budget = int(share * MODEL.footprint(transform).needed_bytes)
    result = modelled(transform, budget)
    assert result.upper_bytes >= result.needed_bytes
    for each in result.faster:
        own = modelled(each.transform, budget)
        assert (own.fits, own.peak_bytes, own.estimated_seconds) == (
            True,
            each.peak_bytes,
            each.seconds,
        )
        assert each.speedup == result.estimated_seconds / each.seconds > 1
        edges = zip(transform.shape, each.transform.shape, strict=True)
        assert all(is_smooth(new) and old <= new <= 1.125 * old for old, new in edges)
    same = [r.seconds or math.inf for r in result.remedies if r.fits and not r.changes_result]
    assert same == sorted(same)


def test_the_padding_remedy_is_the_fastest_size_that_fits():
    result = modelled((7001, 7001), "1GiB")
    (padding,) = (each for each in result.remedies if each.id == "smooth_size")
    assert padding.parts == (result.faster[0].transform,) == (Transform((7168, 7168)),)
    tighter = modelled((7001, 7001), "780MiB")
    assert tighter.faster[0].transform == Transform((7056, 7056))


def test_a_size_that_costs_nothing_is_not_cropped():
    result = modelled(1024, "1GiB", batch=131_000)
    assert not result.fits
    assert "smooth_size" not in {each.id for each in result.remedies}


def test_a_split_takes_the_time_of_all_its_parts_and_a_trip_to_the_host_is_not_guessed():
    on_card, by_host = (
        next(r for r in modelled(7001, budget, batch=5001).remedies if r.id == "split_batch")
        for budget in ("600MiB", "200MiB")
    )
    parts = list(zip(on_card.executions, on_card.parts, strict=True))
    assert sum(count * part.batch for count, part in parts) == 5001
    assert on_card.seconds == pytest.approx(sum(n * MODEL.seconds(part) for n, part in parts))
    assert (by_host.seconds, "to the card and back" in by_host.advice) == (None, True)


@pytest.mark.parametrize("via", ["cupy", "torch"])
def test_a_frameworks_call_is_timed_as_its_plans(via):
    result = modelled((64, 1021, 1021), via=via, axes=(1, 2))
    plan = Transform((1021, 1021), 64, inplace=False)
    assert result.estimated_seconds == pytest.approx(MODEL.seconds(plan))
    assert (result.faster[0].call.shape, result.faster[0].transform) == ((64, 1024, 1024), None)
    assert "cuFFT's part alone" in result.time_reason


def test_a_pipeline_takes_the_sum_and_a_refused_plan_no_time():
    stages = Transform(1024, 4096), Transform(7001, 4096)
    result = modelled(stages[0], then=stages[1])
    assert result.estimated_seconds == pytest.approx(sum(map(MODEL.seconds, stages)))
    assert "Stage 2 is the slowest" in result.time_reason
    assert modelled(1021, batch=2**22).estimated_seconds is None


def test_another_cards_times_are_called_inferred():
    text = str(modelled(AWKWARD, card="t4"))
    assert "ms (inferred)" in text
    assert "ms (modelled)" not in text


@given(st.integers(1, 2**45), st.integers(-(2**22), 2**22))
def test_the_written_need_and_budget_agree_with_the_verdict(budget, more):
    needed = max(1, budget + more)
    written_need, written_budget = map(parse_amount, format_need_and_budget(needed, budget))
    assert (written_need <= written_budget) == (needed <= budget)
    assert written_need >= needed


def test_a_bound_is_shown_only_where_it_says_more_than_the_need():
    assert "At worst" not in str(modelled((7001, 7001), "1GiB"))
    assert "At worst it needs" in str(modelled((4096, 4096), card="t4"))


def test_a_size_that_measures_no_faster_is_dropped_and_named():
    result = replace(modelled(1021, GIB, batch=4096), notes=())
    timed = with_times_measured(CardChoice("emulated", MODEL), Job(), result)  # all take 3 ms
    assert (timed.measured_seconds, timed.faster) == (0.003, ())
    assert "expected 1024 to be faster" in timed.notes[0]
    assert "3.00 ms (measured)" in str(timed)


@pytest.mark.gpu
def test_confirming_times_the_transform_and_its_faster_sizes():
    result = fftscope.fit(AWKWARD, confirm=True, backend="cufft")
    assert {each.source for each in result.faster} == {"measured"}
    for each in result.faster:
        assert each.speedup == result.measured_seconds / each.seconds


@pytest.mark.gpu
def test_confirming_times_the_remedies_and_ranks_them_again():
    result = fftscope.fit(7001, "600MiB", batch=5001, confirm=True, backend="cufft")
    confirmed = [each for each in result.remedies if each.confirmed]
    assert {each.seconds_source for each in confirmed} == {"measured"}
    assert (result.measured_seconds, {each.source for each in result.faster}) == (
        None,
        {"modelled"},
    )


def test_timing_that_cannot_go_on_keeps_what_it_has(monkeypatch):
    def one_then_no_cuda(sweeping):
        sweeping._add_measured({"fits": True, "execute_seconds": 0.002})
        raise fftscope.UnavailableError("CUDA does not start.")

    monkeypatch.setattr("fftscope.tools.sweep.sweep._Sweep.measure", one_then_no_cuda)
    asked = replace(modelled(1021, GIB, batch=4096), notes=())
    timed = with_times_measured(CardChoice("emulated", MODEL), Job(), asked)
    assert (timed.measured_seconds, timed.faster) == (0.002, asked.faster)
    assert timed.notes == ("Only 1 of 2 were tried.", "It could not go on. CUDA does not start.")


def test_a_faster_size_that_does_not_fit_is_only_a_note():
    result = modelled((7001, 7001), "500MiB")
    assert result.faster == ()
    assert "Padding to 7168×7168 would be 8." in " ".join(result.notes)


def test_a_microsecond_is_no_reason_to_pad():
    assert modelled(1009).faster == () != modelled(1009, batch=10_000).faster
