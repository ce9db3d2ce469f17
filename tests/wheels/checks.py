"""Run one of these as `python -m tests.wheels.checks NAME`. None makes a CUDA context."""

import importlib
import inspect
import itertools
import math
import pickle
import random
import re
import sys
import warnings
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import fftscope
from fftscope.core.transform import KINDS, Transform
from fftscope.model.frameworks import cupy_nvmath_rules
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.predict import CUPY_BY_NVMATH, predict_call
from fftscope.tools.watch.hooks import cupy_cache, cupy_plans
from fftscope.tools.watch.hooks.cupy_hooks import CupyHooks
from fftscope.tools.watch.hooks.torch_hooks import TorchHooks
from fftscope.tools.watch.sessions import sessions
from tests.support.model import MODEL


@contextmanager
def hooked():
    with sessions().opened(MODEL) as session:
        yield
    assert session.troubles == set()


def has_nvmath_route():
    return importlib.util.find_spec("cupy.fft._fft_nvmath") is not None


def hooked_owners():
    import cupy
    import cupyx.scipy.fft
    import cupyx.scipy.fftpack

    owners = [cupy.fft, cupy.fft._fft, cupy.cuda.cufft, cupyx.scipy.fft, cupyx.scipy.fftpack]
    if has_nvmath_route():
        owners.append(importlib.import_module("cupy.fft._fft_nvmath").CachedFFT)
    return owners


def cupy_takes_every_hook_and_is_left_as_it_was():
    owners = hooked_owners()
    before = [dict(vars(owner)) for owner in owners]
    with hooked():
        assert all(vars(owner) != names for owner, names in zip(owners, before, strict=True))
        function = owners[0].rfftn
        assert pickle.loads(pickle.dumps(function)) is function
        assert inspect.signature(function) == inspect.signature(before[0]["rfftn"])
    assert [vars(owner) for owner in owners] == before


def cupy_imported_inside_a_watch_is_hooked():
    with hooked():
        owners = hooked_owners()
        during = [dict(vars(owner)) for owner in owners]
    assert all(vars(owner) != names for owner, names in zip(owners, during, strict=True))


def cupy_has_no_route_to_a_plan_but_those_hooked():
    import cupy

    root, found = Path(cupy.__file__).parents[1], set()
    for path in (*root.glob("cupy/fft/*.py"), *root.glob("cupyx/scipy/fft*/*.py")):
        pattern = r"= (cufft\.\w*Plan[\w.]*|[\w.]*FFT)\("
        found |= set(re.findall(pattern, path.read_text()))
    if has_nvmath_route():
        assert found == {"cufft.Plan1d._create", "cufft.PlanNd._create", "CachedFFT"}, found
    else:
        assert found == {"cufft.Plan1d", "cufft.PlanNd"}, found


def cupy_s_own_planning_reaches_the_hooks_and_warns_of_nothing():
    """CuPy's real functions, up to where they would call cuFFT."""
    import cupy

    class Planned(BaseException):
        pass

    def measure(hooks, make, plan, device, transform, is_cached):
        with suppress(cufft.CuFFTError):  # the real constructor, as far as cufftCreate
            if not cupy.is_available():
                make()
        raise Planned(transform, is_cached)

    inner, cufft, flags = cupy.fft._fft, cupy.cuda.cufft, SimpleNamespace(c_contiguous=True)
    array = mock.Mock(
        shape=(3, 8, 16), ndim=3, size=384, dtype=np.dtype("F"), base=None, flags=flags
    )
    common = {"direction": -1, "value_type": "C2C", "norm": "backward", "overwrite_x": False}
    calls = {
        Transform(16, 24, inplace=False): lambda: inner._exec_fft(array, axis=-1, **common),
        Transform((8, 16), 3, inplace=False): lambda: inner._exec_fftn(
            array, axes=(1, 2), **common
        ),
    }
    with (
        warnings.catch_warnings(action="error"),
        mock.patch.object(CupyHooks, "_device", return_value=0),
        mock.patch.object(CupyHooks, "_measure", measure),
        mock.patch.object(cupy.cuda.runtime, "free"),
        mock.patch.object(cupy.cuda.stream, "get_current_stream"),
        mock.patch.object(inner, "get_plan_cache", return_value={}),
        hooked(),
    ):
        for expected, call in calls.items():
            with pytest.raises(Planned) as planned:
                call()
            assert planned.value.args == (expected, True), planned


def cupy_s_cache_can_be_read_and_frees_what_it_drops():
    if not has_nvmath_route():
        return "this release has no nvmath route"
    from cupy.fft import _cache, _fft_nvmath

    def planned(length):
        """As the constructor leaves it, but with no handle."""
        plan = object.__new__(_fft_nvmath.CachedFFT)
        vars(plan).update(dict.fromkeys(["workspace", "handle", "fft_abstract_type"]))
        vars(plan).update(execution_space="cuda", memory_space="cuda", valid_state=True)
        vars(plan).update(_device_scope=nullcontext(), logger=mock.Mock())
        plan.plan_args_from_user_operand = nvmath_key((length,), (0,), "C2C", np.dtype("F"))[0][0]
        return plan

    cache, gone, plans = _cache.PlanCache(size=2, dev=0), [], [planned(n) for n in (8, 16, 32)]
    for plan in plans:
        transform = cupy_plans.nvmath_transform(plan)
        cupy_cache.follow(plan, transform, SimpleNamespace(gone=gone.append))
        cache["nvmath", transform] = plan
    cache.get(("nvmath", Transform(16, inplace=False)))
    read = [cupy_plans.cached_transform(key, node.plan).shape for key, node in cache]
    assert (read, [each.shape for each in gone]) == ([(16,), (32,)], [(8,)]), (read, gone)
    return None


def nvmath_key(shape, axes, kind, dtype, strides=None, overwrite=False):
    """What CuPy 14.3 and nvmath would plan. They ask cuFFT for nothing but its version."""
    from cupy.fft import _fft_nvmath
    from nvmath.bindings import cufft
    from nvmath.fft import _exec_utils

    strides = strides or dense_strides(shape)
    in_bytes = tuple(dtype.itemsize * each for each in strides)
    with (
        mock.patch.object(_exec_utils, "IS_EXEC_GPU_AVAILABLE", True),
        mock.patch.object(cufft, "get_version", return_value=11400),
    ):
        return _fft_nvmath._create_key_from_metadata_uncached(
            shape, in_bytes, dtype, 0, axes, kind, 0, overwrite
        )


def dense_strides(shape):
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def nvmath_passes(call):
    """Each plan of a call, and whether its input is copied."""
    from nvmath.bindings import cufft
    from nvmath.fft import _common, _fft_impl

    shape = call.spectrum_shape if call.kind == "c2r" else call.shape
    dtype = np.dtype("F" if call.kind != "r2c" else "e" if call.precision == "half" else "f")
    strides, kind, chunks = dense_strides(shape), call.kind.upper(), [call.axes]
    if len(call.axes) > 3:
        ordered = sorted(call.axes, key=lambda axis: (strides[axis], axis))
        chunks = [tuple(sorted(ordered[k : k + 3])) for k in range(0, len(ordered), 3)]
    for index, axes in enumerate(chunks):
        key, _, order, _, _, is_copied = nvmath_key(shape, axes, kind, dtype, strides, index > 0)
        yield cupy_plans.transform_of(cupy_plans.NVMATH, key[0], {}), is_copied
        if is_copied:
            order = order or range(len(shape))
            moved = dense_strides([shape[axis] for axis in order])
            strides = tuple(moved[order.index(axis)] for axis in range(len(shape)))
        elif index == 0 and len(chunks) > 1:
            options = "cuda", kind, "even", "optimized", _common.NULL_PLAN_TRAITS_LOGGER
            with mock.patch.object(cufft, "get_version", return_value=11400):
                traits = _fft_impl.compute_plan_traits(
                    shape, strides, axes, 8, dtype.name, *options
                )
            strides = tuple(traits.result_strides)


def nvmath_s_plans_are_those_predicted():
    if not has_nvmath_route():
        return "this release has no nvmath route"
    rng, wrong = random.Random(1), []
    for rank, kind, _ in itertools.product(range(1, 9), KINDS, range(60)):
        shape = tuple(rng.choices((2, 4, 6, 7, 9), k=rank))
        axes = tuple(rng.sample(range(rank), rng.randint(1, rank)))
        precision = rng.choice(("half", "single")) if kind == "r2c" else "single"
        if cupy_nvmath_rules.why_not(call := ArrayFft(shape, axes, kind, precision)):
            continue
        plans, copied = zip(*nvmath_passes(call), strict=True)
        peak = predict_call(CUPY_BY_NVMATH, call, MODEL.footprint)
        says_copied = any(re.match("CuPy (copies|computes)", line) for line in peak.reasons)
        if (peak.executed, says_copied) != (plans, any(copied)):
            wrong.append((call, peak.executed, plans))
    assert not wrong, (len(wrong), wrong[:3])
    return None


def fit_describes_this_cupy():
    described = fftscope.fit(4096, via="cupy", backend="emulated").framework_version
    import cupy

    uses_nvmath = has_nvmath_route() and cupy.fft._fft._use_nvmath()
    assert described == ("14.3" if uses_nvmath else "14.2"), described
    assert fftscope.fit(4096, via="cupy", backend="emulated").framework_version == described


def torch_s_functions_reach_the_hooks_undisturbed():
    import torch
    from torch.overrides import TorchFunctionMode
    from torch.utils._python_dispatch import TorchDispatchMode

    class Functions(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            heard.append(function)

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            heard.append(function)

    def missed():
        hooks = TorchHooks(sessions().observer)
        with hooks.on_operators(torch):
            return hooks._proof.missed

    heard, state = [], torch.random.get_rng_state()
    with warnings.catch_warnings(action="error"), Functions(), Operators():
        assert missed() == [], missed()
    assert (heard, torch.cuda.is_initialized()) == ([], False), heard
    assert torch.equal(state, torch.random.get_rng_state())
    with mock.patch.object(torch.fft, "rfft2", torch.clone):
        assert missed() == ["torch.fft.rfft2"]
    signal = torch.rand(4, 8)
    with hooked():
        watched = torch.fft.rfft2(signal)
    assert torch.equal(watched, torch.fft.rfft2(signal))


if __name__ == "__main__":
    if reason := globals()[sys.argv[1]]():
        print(f"skip: {reason}")
