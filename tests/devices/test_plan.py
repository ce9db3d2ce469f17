import copy
import gc

import numpy as np
import pytest

from fftscope import Buffer, DeviceError, InputError, Plan, Transform, WorkArea
from fftscope.core.amounts import MIB
from tests.support.model import (
    local_scope,
)


@pytest.fixture
def gpu(device):
    """A scope in which nothing may be left held, whatever the test did."""
    with local_scope(device, 256 * MIB, None) as opened:
        yield opened
    assert [f for f in opened.report().findings if f.kind != "failed_plan"] == []


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_a_round_trip(gpu):
    with Buffer((3, 1000), on=gpu) as data, Plan(Transform(1000, 3), on=gpu) as plan:
        data.upload(noise(3, 1000))
        plan.execute(data)
        np.testing.assert_allclose(data.download(), np.fft.fft(noise(3, 1000)), atol=1e-3)
        plan.execute(data, inverse=True)
        np.testing.assert_allclose(data.download() / 1000, noise(3, 1000), atol=1e-5)


def test_real_data_out_of_place(gpu):
    with (
        Buffer((6, 10), np.float64, on=gpu) as real,
        Buffer((6, 6), np.complex128, on=gpu) as spectrum,
        Plan(Transform((6, 10), 1, "r2c", "double", inplace=False), on=gpu) as plan,
    ):
        real.upload(noise(6, 10))
        plan.execute(real, spectrum)
        np.testing.assert_allclose(spectrum.download(), np.fft.rfft2(noise(6, 10)), atol=1e-12)
        with pytest.raises(InputError, match="always forward"):
            plan.execute(real, spectrum, inverse=True)
        with pytest.raises(InputError, match="needs a target"):
            plan.execute(real)


@pytest.mark.parametrize(
    ("transform", "shape", "dtype", "cause"),
    [
        (Transform(1024), 1023, np.complex64, "must have shape"),
        (Transform(1024), 1024, np.complex128, "is complex64, not complex128"),
        (Transform(1024), 2048, np.float32, "is complex64, not float32"),
        (Transform((16, 64)), (64, 16), np.complex64, "must have shape"),
        (Transform(1024, 2, "r2c"), (2, 1024), np.float32, r"\(2, 1026\).*padded"),
        (Transform(64, precision="half"), 64, np.float16, r"\(64, 2\)"),
    ],
)
def test_what_cufft_would_let_pass_is_refused(gpu, transform, shape, dtype, cause):
    with (
        Buffer(shape, dtype, on=gpu) as data,
        Plan(transform, on=gpu) as plan,
        pytest.raises(InputError, match=cause),
    ):
        plan.execute(data)


def test_a_closed_plan_cannot_reach_the_plan_that_took_its_number(gpu):
    with Plan(1024, on=gpu) as old:
        pass
    with Buffer(1024, on=gpu) as data, Plan(1024, on=gpu) as new:
        with pytest.raises(InputError, match="Plan has been closed"):
            old.execute(data)
        old.close()
        new.execute(data)
        data.close()
        with pytest.raises(InputError, match="Buffer has been closed"):
            new.execute(data)
        with pytest.raises(InputError, match="one owner"):
            copy.copy(new)


def test_overlap_and_host_arrays_are_refused(gpu):
    with Buffer(64, on=gpu) as data, Plan(Transform(64, inplace=False), on=gpu) as plan:
        with pytest.raises(InputError, match="overlap"):
            plan.execute(data, data)
        with pytest.raises(InputError, match="not ndarray"):
            plan.execute(np.zeros(64, np.complex64), data)


def test_every_path_releases(gpu):
    with pytest.raises(ZeroDivisionError), Buffer(2**20, on=gpu), Plan(2**20, on=gpu):
        _ = 1 / 0
    with pytest.raises(DeviceError, match=r"Allocating 1\.502 GiB"):
        Plan((7001, 7001), on=gpu)
    with pytest.raises(DeviceError, match=r"tables need about .* \(modelled\)"):
        Plan(100_000_007, on=gpu)


def test_a_budget_kept_by_accounting_says_what_was_too_much(device):
    message = r"would go over the budget\. Its tables need about .* \(modelled\)"
    with (
        local_scope(device, 256 * MIB, "account") as gpu,
        pytest.raises(DeviceError, match=message),
    ):
        Plan(100_000_007, on=gpu)


def test_plans_share_a_work_area_that_grows(gpu):
    with (
        WorkArea(on=gpu) as area,
        Plan(2**20, work_area=area, on=gpu) as small,
        Buffer(2**20, on=gpu) as data,
    ):
        data.upload(np.ones(2**20))
        small.execute(data)
        with Plan(2**22, work_area=area, on=gpu) as large:
            assert area.nbytes == large.work_bytes == 4 * small.work_bytes
        with pytest.raises(DeviceError):
            Plan((7001, 7001), work_area=area, on=gpu)
        small.execute(data, inverse=True)
        np.testing.assert_allclose(data.download(), 2**20, rtol=1e-5)
    assert gpu.report().peak_bytes < 64 * MIB


@pytest.mark.gpu
def test_cupy_arrays_on_two_streams():
    import cupy

    signals = [cupy.asarray(noise(8, 2**18).astype(np.complex64) + k) for k in range(2)]
    expected = [np.fft.fft(signal.get()) for signal in signals]
    transform = Transform(2**18, 8)
    with (
        WorkArea() as area,
        Plan(transform, work_area=area) as first,
        Plan(transform, work_area=area) as second,
    ):
        streams = [cupy.cuda.Stream(non_blocking=True) for _ in signals]
        for stream, plan, signal in zip(streams, (first, second), signals, strict=True):
            with stream:
                plan.execute(signal)
        cupy.cuda.runtime.deviceSynchronize()
        with pytest.raises(InputError, match="C-contiguous"):
            first.execute(signals[0][:, ::2])
    for signal, spectrum in zip(signals, expected, strict=True):
        assert np.linalg.norm(signal.get() - spectrum) < 1e-5 * np.linalg.norm(spectrum)


@pytest.mark.gpu
def test_a_misaligned_slice_is_refused_and_a_forgotten_buffer_is_freed():
    import cupy

    with Plan(Transform(64, kind="r2c")) as plan, pytest.raises(InputError, match="aligned"):
        plan.execute(cupy.asarray(np.zeros(67, np.float32))[1:])
    before = cupy.cuda.runtime.memGetInfo()[0]
    view = Buffer(2**24).array
    gc.collect()
    assert before - cupy.cuda.runtime.memGetInfo()[0] == view.nbytes
    del view
    assert cupy.cuda.runtime.memGetInfo()[0] == before
