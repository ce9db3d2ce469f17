"""A release that goes round the hooks gets no all-clear, though other calls are seen."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

import pytest

import fftscope
from fftscope.tools.watch.marks import observe

PRIME = 1_000_003


@pytest.fixture(params=["this thread", "a new thread", "an older thread"])
def run(request):
    with ThreadPoolExecutor(1) as pool:
        if request.param == "an older thread":
            pool.submit(int).result()
        if request.param == "this thread":
            yield lambda work: work()
        else:
            yield lambda work: pool.submit(work).result()


def is_incomplete(seen):
    return seen.summary.startswith("The watch was incomplete") and not seen.ok


def reroute_calls(cupy, cufft):
    """As 14.3 did with nvmath, but only for large arrays."""
    inner, usual = cupy.fft._fft, cupy.fft._fft._route
    inner._route = lambda array, *more, **named: (
        cupy.ndarray(array.size) if array.size > 64 else usual(array, *more, **named)
    )


def reroute_plans(cupy, cufft, is_cached=True):
    """As 14.3 did with `_create`."""
    inner, usual, make = cupy.fft._fft, cupy.fft._fft._exec_fft, partial(cufft.Plan1d)

    def execute(array, plan=None):
        if array.size <= 64:
            return usual(array)
        made = make(array.size, cufft.CUFFT_C2C, 1)
        if is_cached:
            inner.get_plan_cache().keep((array.size, cufft.CUFFT_C2C, 1, None), made)
        return usual(array, made)

    inner._exec_fft = execute


@pytest.mark.parametrize("cache_size", [16, 0])
@pytest.mark.parametrize(
    "reroute", [reroute_calls, reroute_plans, partial(reroute_plans, is_cached=False)]
)
def test_a_new_route_in_cupy(cupy, cufft, run, reroute, cache_size):
    def work():
        cupy.fft.config.get_plan_cache().size = cache_size
        for length in (64, PRIME):
            cupy.fft.fft(cupy.ndarray(length))
        cupy.fft.config.get_plan_cache().clear()

    cupy.fft.fft(cupy.ndarray(64))
    with fftscope.watch() as control:
        run(work)
    reroute(cupy, cufft)
    cupy.fft.fft(cupy.ndarray(64))  # an earlier plan must not be taken for the one that was used
    with fftscope.watch() as seen:
        run(work)
    assert (control.ok, is_incomplete(seen), seen.executions > 0) == (True, True, True)


def test_a_function_that_was_imported_by_name_is_checked_too(cupy, cufft, monkeypatch):
    user = type(sys)("user")
    monkeypatch.setitem(sys.modules, "user", user)
    original = user.fft = cupy.fft.fft
    reroute_calls(cupy, cufft)
    with fftscope.watch() as seen:
        user.fft(cupy.ndarray(64)), user.fft(cupy.ndarray(PRIME))
    assert (is_incomplete(seen), user.fft) == (True, original)


@pytest.mark.parametrize("method", ["plan", "execute"])
def test_a_new_route_through_nvmath(machine, run, method):
    def try_use_nvmath(array, is_scaled):
        if array.size <= 64:
            return usual(array, is_scaled)
        plan = inner.CachedFFT(array)
        (inner.FFT if method == "plan" else inner.CachedFFT).plan(plan)
        result = (inner.FFT if method == "execute" else inner.CachedFFT).execute(plan, array)
        plan.free()
        return result

    machine.cupy_release = (14, 3)
    cupy, inner = import_module("cupy"), import_module("cupy.fft._fft_nvmath")
    usual, inner._try_use_nvmath = inner._try_use_nvmath, try_use_nvmath
    bound_earlier = cupy.fft.fft
    with fftscope.watch() as seen:
        run(lambda: [bound_earlier(cupy.ndarray(length)) for length in (64, PRIME)])
    assert is_incomplete(seen)


def test_a_plan_that_cupy_hands_out_unseen(cupy, cufft):
    make = partial(cufft.Plan1d)
    cupy.fft.get_fft_plan = lambda array: make(array.size, cufft.CUFFT_C2C, 1)
    with fftscope.watch() as seen:
        array = cupy.ndarray(PRIME)
        cupy.fft.fft(array, cupy.fft.get_fft_plan(array))
    assert is_incomplete(seen)


def test_a_marked_test_is_told_that_it_was_not_checked(cupy, cufft):
    reroute_calls(cupy, cufft)
    seen = observe(lambda: [cupy.fft.fft(cupy.ndarray(length)) for length in (64, PRIME)])
    assert "this test is unchecked" in seen.problems({"leaked_plan"}, None)


def unhooked(torch):
    return lambda tensor: torch.ops.aten._fft_c2c.default.redispatch(1, tensor, [0], 0, True)


@pytest.mark.parametrize("cache_size", [4096, 0])
def test_a_pytorch_function_with_a_new_operator(machine, torch, run, cache_size):
    torch.settings.max_size, torch.fft.ifft = cache_size, unhooked(torch)
    with fftscope.watch() as seen:
        run(lambda: torch.fft.ifft(torch.fft.fft(torch.Tensor(PRIME))))
    assert (is_incomplete(seen), seen.executions) == (True, 1)
    assert "torch.fft.ifft" in seen.notes[0]


def test_a_pytorch_that_leaves_the_gpu_alone_spoils_nothing(cupy, torch):
    torch.fft.ifft, torch.cuda.is_initialized = unhooked(torch), lambda: False
    with fftscope.watch() as seen:
        cupy.fft.fft(cupy.ndarray(64))
    assert seen.ok


@pytest.mark.parametrize("has_earlier_plans", [False, True])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_plan_that_enters_pytorchs_cache_unseen(torch, run, has_earlier_plans, is_first):
    if has_earlier_plans:
        torch.fft.fft(torch.Tensor(32))
    calls = [torch.fft.fft, unhooked(torch)]
    with fftscope.watch() as seen:
        for call, length in zip(calls[::-1] if is_first else calls, (64, PRIME), strict=True):
            run(partial(call, torch.Tensor(length)))
    assert is_incomplete(seen)


def test_a_pytorch_that_keeps_its_plans_elsewhere(torch):
    torch._cufft_get_plan_cache_size = lambda device: 0
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(PRIME))
    assert is_incomplete(seen)


def test_a_second_plan_for_a_call_that_was_seen_is_no_bypass(torch):
    with fftscope.watch() as seen:
        tensor = torch.Tensor(64)
        torch.fft.fft(tensor)
        tensor.numel = lambda: 128  # PyTorch's key differs, where the watch's does not
        torch.fft.fft(tensor)
    assert (seen.ok, torch._cufft_get_plan_cache_size(0)) == (True, 2)
