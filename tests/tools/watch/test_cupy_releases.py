"""Each route by which a release of CuPy carries out an FFT is watched alike."""

import ctypes
import pickle
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB
from fftscope.tools.watch.marks import observe
from tests.tools.watch.machine import table_bytes

PRIME = 1_000_003
LENGTHS = range(PRIME, PRIME + 40, 2)


@pytest.fixture(params=["14.2", "14.3 native", "14.3 nvmath"])
def route(request):
    return request.param


@pytest.fixture
def cupy(machine, route):
    machine.cupy_release = (14, 2) if route == "14.2" else (14, 3)
    module = import_module("cupy")
    if route == "14.3 native":
        module.fft._fft.accelerators.clear()
    return module


only_nvmath = pytest.mark.parametrize("route", ["14.3 nvmath"])


def transform_each(cupy, lengths):
    for length in lengths:
        cupy.fft.fft(cupy.ndarray(length))


def test_a_growing_cache_is_found_with_its_line_and_bytes(cupy, route):
    with fftscope.watch() as seen:
        transform_each(cupy, LENGTHS)
    (finding,), (line,) = seen.findings, seen.lines
    assert (finding.kind, finding.framework, finding.where) == ("cache_growth", "cupy", line.where)
    assert (line.code, line.executions) == ("cupy.fft.fft(cupy.ndarray(length))", 20)
    assert (line.plans, line.live_plans) == (20, 16)
    tables, areas = seen.breakdown["plan_tables"], seen.breakdown["work_areas"]
    assert (tables.bytes, tables.source) == (sum(map(table_bytes, LENGTHS[4:])), "measured")
    assert areas.bytes == (0 if route == "14.3 nvmath" else tables.bytes)


def test_correct_code_is_cleared_and_hears_no_warning(cupy):
    with warnings.catch_warnings(action="error"), fftscope.watch() as seen:
        for _ in range(30):
            cupy.fft.ifft(cupy.fft.fft(cupy.ndarray(PRIME)))
    assert (seen.ok, seen.executions) == (True, 60)


def test_a_cache_that_is_off_shows_as_replanning(cupy):
    cupy.fft.config.get_plan_cache().size = 0
    with fftscope.watch() as seen:
        transform_each(cupy, [PRIME] * 30)
    assert [(f.kind, f.count) for f in seen.findings] == [("replanned", 30)]
    assert (seen.cache_bytes, seen.summary.startswith("No leak")) == (0, True)


@pytest.mark.parametrize("is_other_thread", [False, True])
def test_plans_from_before_the_watch_are_modelled_and_no_trouble(cupy, is_other_thread):
    with ThreadPoolExecutor(1) as pool:

        def work():
            if is_other_thread:
                pool.submit(transform_each, cupy, LENGTHS[:3]).result()
            else:
                transform_each(cupy, LENGTHS[:3])

        work()
        with fftscope.watch() as seen:
            work()
    tables = seen.breakdown["plan_tables"]
    assert (seen.ok, seen.lines[0].plans, tables.source) == (True, 0, "modelled")
    assert tables.bytes > 64 * MIB


def test_a_plan_is_remembered_between_watches_until_it_is_cleared(cupy):
    with fftscope.watch() as first:
        transform_each(cupy, [PRIME])
    with fftscope.watch() as second:
        transform_each(cupy, [PRIME])
    cupy.fft.config.get_plan_cache().clear()
    with fftscope.watch() as third:
        pass
    assert (second.ok, second.cache_bytes, third.cache_bytes) == (True, first.cache_bytes, 0)
    assert second.breakdown["plan_tables"].source == "measured"


@pytest.mark.filterwarnings("ignore:nvmath refused")
def test_a_plan_that_fails_is_counted_once(cupy):
    with fftscope.watch() as seen, pytest.raises(RuntimeError, match="ALLOC_FAILED"):
        transform_each(cupy, [600_000_001])
    assert [(f.kind, f.count) for f in seen.findings] == [("failed_plan", 1)]


def test_a_work_area_that_does_not_fit_is_not_ok(machine, cupy):
    with fftscope.watch() as seen:
        transform_each(cupy, [64])
        with pytest.raises(MemoryError):
            transform_each(cupy, [300_000_001])
    assert (seen.ok, seen.cache_bytes) == (False, 0)


def test_a_refused_work_area_is_named(machine, cupy):
    length, card = 4_194_301, machine.cards[0]  # the stand-in's work area is then the model's
    array = cupy.ndarray(length)
    card.others[7] = card.total - card.used - table_bytes(length) - MIB
    with pytest.raises(MemoryError), fftscope.watch() as seen:
        cupy.fft.fft(array)
    assert "is the FFT's work area (4194301 C2C)" in seen.summary


@only_nvmath
def test_a_refusal_that_cupy_gets_over_is_no_failure(cupy, monkeypatch):
    def refuse(_):
        raise inner.cuFFTError("CUFFT_NOT_SUPPORTED")

    inner = import_module("cupy.fft._fft_nvmath")
    monkeypatch.setattr(inner.FFT, "plan", refuse)
    with fftscope.watch() as seen:
        with pytest.warns(RuntimeWarning, match="refused") as heard:
            transform_each(cupy, [PRIME])
        with pytest.raises(ValueError, match="expected a Plan1d"):
            cupy.fft._fft._exec_fft(cupy.ndarray(8), plan="none")
    assert (seen.ok, seen.executions, seen.lines[0].plans) == (True, 1, 1)
    assert [each.filename for each in heard] == [__file__]


@only_nvmath
@pytest.mark.filterwarnings("ignore:nvmath refused")
def test_a_refusal_of_what_only_nvmath_can_plan_is_the_failure(machine, cupy):
    machine.cards[0].total = 40 * GIB
    with fftscope.watch() as seen, pytest.raises(OverflowError):
        transform_each(cupy, [2**31 + 1])
    assert [(f.kind, f.count) for f in seen.findings] == [("failed_plan", 1)]


@only_nvmath
def test_the_users_own_nvmath_objects_are_not_taken_for_the_cache(cupy):
    with fftscope.watch() as seen:
        plan = import_module("cupy.fft._fft_nvmath").FFT(cupy.ndarray(PRIME))
        plan.plan()
    assert (seen.cache_bytes, seen.ok) == (0, False)


@pytest.mark.parametrize("route", ["14.3 native"])
def test_the_users_own_call_of_a_deprecated_constructor_still_warns(cupy, cufft):
    with fftscope.watch() as seen, pytest.warns(DeprecationWarning, match="Plan1d"):
        plans = [cufft.Plan1d(PRIME, cufft.CUFFT_C2C, 1) for _ in range(3)]
    assert [(f.kind, f.count) for f in seen.findings] == [("leaked_plan", len(plans))]


@pytest.mark.parametrize("route", ["14.3 native"])
def test_a_release_that_drops_the_constructor_still_runs(cupy, cufft, monkeypatch):
    monkeypatch.setattr(cufft.Plan1d, "__init__", lambda self: None)
    with fftscope.watch() as seen:
        assert cupy.fft.fft(cupy.ndarray(PRIME)).size == PRIME
    assert seen.summary.startswith("The watch was incomplete")


@pytest.mark.parametrize("length", [2, 16, 40, 100])
def test_the_names_of_callbacks_outlive_the_hooks_work(cupy, cufft, length):
    def set_callback(plan, name):
        addresses[plan] = id(name.encode())  # as cuFFT keeps it, and CuPy then frees it

    names, addresses = ["l" * length, "s" * length], [0, 0]
    cufft.setJITCallback = set_callback
    with fftscope.watch() as _:
        cufft.setJITCallback(0, names[0])
        cufft.setJITCallback(1, names[1])
        others = [bytes(length) for _ in range(1000)]
        start = sys.getsizeof(others[0]) - length - 1
        assert [ctypes.string_at(each + start).decode() for each in addresses] == names


def test_the_marks_see_growth_and_pass_correct_code(cupy):
    growing = observe(lambda: transform_each(cupy, LENGTHS))
    steady = observe(lambda: transform_each(cupy, [PRIME] * 20))
    assert "cache_growth" in growing.problems({"cache_growth"}, None)
    assert (steady.has_seen_ffts, steady.problems({"cache_growth"}, 200 * MIB)) == (True, "")
    assert "over the limit" in steady.problems(set(), 50 * MIB)


def test_every_name_is_put_back_and_a_kept_wrapper_is_harmless(cupy, cufft):
    def names():
        owners = cupy.fft, cupy.fft._fft, cufft, import_module("cupy.fft._fft_nvmath").CachedFFT
        return [dict(vars(owner)) for owner in owners]

    before = names()
    with fftscope.watch() as _:
        kept = cupy.fft.fft
        assert pickle.loads(pickle.dumps(kept)) is kept
    assert names() == before
    assert kept(cupy.ndarray(64)).size == 64
    with fftscope.watch() as seen:
        kept(cupy.ndarray(64))
    assert (seen.ok, seen.executions) == (True, 1)


def test_a_call_that_began_before_the_watch_is_not_held_against_it(cupy, monkeypatch):
    def slow(*arguments, **options):
        started.set(), opened.wait()
        return original(*arguments, **options)

    started, opened, original = threading.Event(), threading.Event(), cupy.fft._fft._route
    with fftscope.watch() as _:
        kept = cupy.fft.fft
    thread = threading.Thread(target=kept, args=(cupy.ndarray(64),))
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["cupy.fft._fft"], "_route", slow)
        thread.start(), started.wait()
    with fftscope.watch() as seen:
        opened.set(), thread.join()
    assert (seen.ok, seen.executions) == (True, 1)
