"""The probe on a real card. These need the card to themselves, so they must not run in parallel."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB
from fftscope.jobs.worker import stop_workers

pytestmark = pytest.mark.gpu

LOG = "RuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR"
HOLDER = """
import sys
from cupy.cuda import runtime
runtime.malloc(runtime.memGetInfo()[0] - int(sys.argv[1]))
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def no_warm_worker():
    stop_workers()


@contextmanager
def card_held_but_for(nbytes):
    command = [sys.executable, "-c", HOLDER, str(nbytes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"\n"
        yield


def checks(result):
    return {check.name: check.ok for check in result.probe.checks}


# The probe runs cuFFT alone, so a need that counts PyTorch's copies must not pass for measured.
@pytest.mark.parametrize(
    ("log", "via", "source"),
    [("CUFFT_INTERNAL_ERROR", "cufft", "measured"), (LOG, "torch", "modelled")],
)
def test_a_healthy_card_runs_both_transforms(log, via, source):
    result = fftscope.explain(log, probe=True, transform="7001x7001")
    assert (result.probe.state, result.source) == ("healthy", "measured")
    assert (result.fit.via, result.fit.source) == (via, source)
    assert all(checks(result)[name] for name in ("memory", "tiny transform", "your transform"))
    assert result.causes[0].id not in ("other_process", "no_device", "too_big")
    assert not result.decided


def test_a_hidden_device(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = fftscope.explain(LOG, probe=True)
    assert (result.probe.state, result.causes[0].id, result.decided) == (
        "hidden",
        "no_device",
        True,
    )


def test_a_card_too_full_for_a_context():
    with card_held_but_for(32 * MIB):
        result = fftscope.explain(LOG, probe=True, when="first-call")
    assert (result.probe.state, result.causes[0].id) == ("full", "other_process")
    assert checks(result)["context"] is False


def test_a_card_with_room_for_a_tiny_transform_only():
    with card_held_but_for(3 * GIB // 2):
        result = fftscope.explain(LOG, probe=True, transform="7001x7001")
    assert (result.probe.state, result.causes[0].id) == ("full", "other_process")
    assert (checks(result)["tiny transform"], checks(result)["your transform"]) == (True, False)


def test_the_exceptions_of_the_real_bindings():
    from cupy.cuda.cufft import CuFFTError
    from nvmath.bindings.cufft import cuFFTError

    for kind in (CuFFTError, cuFFTError):
        assert fftscope.explain(kind(5)).statuses == ("CUFFT_INTERNAL_ERROR",)
    with pytest.raises(Exception) as unknown_to_cupy:  # noqa: PT011 - its type is CuPy's accident
        raise CuFFTError(19)
    assert fftscope.explain(unknown_to_cupy.value).statuses == ("CUFFT_NVJITLINK_FAILURE",)
