"""Each missing piece of CUDA gets its own message."""

import importlib.machinery
import sys
import types

import pytest

from fftscope import UnavailableError
from fftscope.devices import cuda_stack


class CudaError(Exception):
    def __init__(self, status):
        super().__init__(f"status {status}")
        self.status = status


def raising(error):
    def call():
        raise error

    return call


@pytest.fixture
def machine(monkeypatch):
    """A healthy stand-in, for each test to break."""

    def module(name, **attributes):
        made = types.ModuleType(name)
        made.__dict__.update(attributes, __spec__=importlib.machinery.ModuleSpec(name, None))
        monkeypatch.setitem(sys.modules, name, made)
        return made

    runtime = types.SimpleNamespace(
        CUDARuntimeError=CudaError, getDeviceCount=lambda: 2, driverGetVersion=lambda: 11040
    )
    module("cupy", cuda=types.SimpleNamespace(runtime=runtime))
    module("nvmath")
    cufft = module("nvmath.bindings.cufft", get_version=lambda: 12000)
    monkeypatch.setattr(cuda_stack, "has_driver", lambda: True)
    return types.SimpleNamespace(runtime=runtime, cufft=cufft)


def assert_refused(pattern):
    with pytest.raises(UnavailableError, match=pattern):
        cuda_stack.load_cuda()


def test_healthy(machine):
    assert cuda_stack.load_cuda().device_count == 2


def test_no_cupy(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_refused("CuPy is not installed.*cuda13")


def test_no_driver(machine, monkeypatch):
    monkeypatch.setattr(cuda_stack, "has_driver", lambda: False)
    assert_refused("No NVIDIA driver")


def test_old_driver(machine):
    machine.runtime.getDeviceCount = raising(CudaError(35))
    assert_refused("supports CUDA 11.4")


def test_no_library(machine):
    machine.cufft.get_version = raising(RuntimeError("cannot open shared object file"))
    assert_refused("libcufft.*cannot open shared object")


def test_no_visible_device(machine, monkeypatch):
    machine.runtime.getDeviceCount = raising(CudaError(100))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    assert_refused("no CUDA device is visible.*CUDA_VISIBLE_DEVICES is '7'")
