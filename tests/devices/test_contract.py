"""What every device must do. Each test runs on the emulated device and on a real GPU."""

from contextlib import ExitStack

import numpy as np
import pytest
import scipy.fft

from fftscope import Transform
from fftscope.core import status
from fftscope.core.amounts import GIB, MIB
from fftscope.core.transform import FORWARD, INVERSE, as_planned
from fftscope.devices.budget import choose_budget, enforced
from fftscope.devices.host_arrays import arrange, read, write
from fftscope.devices.planning import query_planner
from fftscope.devices.signal import evaluate, signal_pair
from fftscope.model.pages import usable_bytes
from tests.support.model import (
    generation_of,
    unchecked_transform,
)


@pytest.fixture
def held():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def buffer(device, held):
    def allocate(nbytes):
        answer, pointer = device.malloc(nbytes)
        assert answer == status.CUDA_SUCCESS
        held.callback(device.free, pointer)
        return pointer

    return allocate


@pytest.fixture
def handle(device, held):
    _, number = device.create()
    held.callback(device.destroy, number)
    return number


def contents(device, pointer, layout):
    return read(arrange(device.download(pointer, layout.nbytes, np.uint8)[1], layout))


def upload(device, pointer, layout, values):
    raw = np.zeros(layout.nbytes, np.uint8)
    write(arrange(raw, layout), values)
    assert device.upload(pointer, raw) == status.CUDA_SUCCESS


@pytest.mark.parametrize("inplace", [True, False])
@pytest.mark.parametrize("kind", ["c2c", "r2c", "c2r"])
@pytest.mark.parametrize(
    ("shape", "precision", "tolerance"),
    [((131,), "double", 1e-14), ((6, 10), "single", 1e-6), ((4, 8, 16), "half", 5e-3)],
)
def test_transforms_match_scipy(device, buffer, handle, shape, precision, tolerance, kind, inplace):
    transform = Transform(shape, 3, kind, precision, inplace)
    axes, random = tuple(range(1, len(shape) + 1)), np.random.default_rng(1)
    values = random.normal(size=(3, *shape))
    if kind == "c2c":
        values = values + 1j * random.normal(size=values.shape)
        expected = scipy.fft.fftn(values, axes=axes)
    elif kind == "r2c":
        expected = scipy.fft.rfftn(values, axes=axes)
    else:
        values, expected = scipy.fft.rfftn(values, axes=axes), values * np.prod(shape)
    pointers = [buffer(nbytes) for nbytes in transform.buffer_bytes]
    upload(device, pointers[0], transform.buffer_shapes[0], values)
    assert device.make_plan(handle, as_planned(transform))[0] == status.SUCCESS
    assert device.execute(handle, pointers[0], pointers[-1], transform.direction) == status.SUCCESS
    found = contents(device, pointers[-1], transform.buffer_shapes[1])
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


def test_the_inverse_is_unscaled(device, buffer, handle):
    pointer = buffer(64 * 8)
    device.upload(pointer, np.arange(64, dtype=np.complex64))
    device.make_plan(handle, Transform((64,)))
    for direction in (FORWARD, INVERSE):
        device.execute(handle, pointer, pointer, direction)
    _, found = device.download(pointer, 64, np.complex64)
    np.testing.assert_allclose(found, 64 * np.arange(64), atol=1e-2)


@pytest.mark.parametrize("kind", ["c2c", "r2c", "c2r"])
@pytest.mark.parametrize("shape", [(1,), (2,), (9,), (5, 1), (4, 6), (3, 4, 5)])
def test_kernels_fill_and_compare_the_defined_signal(device, buffer, shape, kind):
    for signal in signal_pair(Transform(shape, 40, kind, "double"), seed=5):
        layout, pointer = signal.buffer_shape, buffer(signal.buffer_shape.nbytes)
        expected = evaluate(signal, range(layout.batch), range(layout.shape[0]))
        assert device.kernels.fill(pointer, signal) == status.CUDA_SUCCESS
        np.testing.assert_allclose(contents(device, pointer, layout), expected, atol=1e-13)
        upload(device, pointer, layout, expected + 0.5)
        _, difference = device.kernels.compare(pointer, signal)
        energy = np.sum(np.abs(expected) ** 2)
        assert difference == pytest.approx((0.25 * expected.size, energy, 0.5))


@pytest.mark.parametrize(
    ("transform", "answer"),
    [
        (unchecked_transform((8,), -1), status.INVALID_SIZE),
        (unchecked_transform((4, 4, 4, 4)), status.INVALID_VALUE),
        (unchecked_transform((8,), kind="dct"), status.INVALID_TYPE),
        (unchecked_transform((1000,), precision="half"), status.NOT_SUPPORTED),
        (Transform((1024,), 2**22), status.SUCCESS),
        (Transform((1000,), 2**22), status.SUCCESS),
    ],
)
def test_the_planner_answers(device, transform, answer):
    assert query_planner(device, transform).status == answer


def test_the_planner_answers_as_its_version_does(device):
    generation = generation_of(device)
    assert query_planner(device, unchecked_transform((0,))).status == generation.length_below_one
    refused = query_planner(device, Transform((1021,), 2**22)).status == status.INVALID_SIZE
    assert refused == generation.refuses_huge_fused


def test_executing_a_handle_that_has_no_plan(device, buffer, handle):
    generation, pointer = generation_of(device), buffer(8192)
    if generation.executing_unplanned is None:
        pytest.skip("this cuFFT crashes")
    assert device.execute(handle, pointer, pointer, FORWARD) == generation.executing_unplanned


def test_handles(device, buffer):
    pointer = buffer(8192)
    _, first = device.create()
    assert device.make_plan(first, Transform((1024,)))[0] == status.SUCCESS
    assert device.make_plan(first, Transform((8,)))[0] == status.INVALID_PLAN
    assert device.destroy(first) == status.SUCCESS
    assert device.execute(first, pointer, pointer, FORWARD) == status.INVALID_PLAN
    assert [device.destroy(number) for number in (first, 0, 9999)] == [status.INVALID_PLAN] * 3
    assert device.destroy(-1) == generation_of(device).destroying_null_plan
    _, second = device.create()
    device.destroy(second)
    assert second == first


def test_bad_execution_arguments(device, buffer, handle):
    pointer = buffer(16384)
    device.make_plan(handle, Transform((1024,)))
    assert device.execute(handle, pointer, pointer, 0) == status.INVALID_VALUE
    assert device.execute(handle, pointer + 4, pointer + 4, FORWARD) == status.INVALID_VALUE
    if generation_of(device).checks_null_data:  # an older one would poison this process
        assert device.execute(handle, 0, 0, FORWARD) == status.EXEC_FAILED


def test_a_manual_work_area_must_be_set(device, buffer, handle):
    pointer = buffer(8 * MIB)
    device.set_auto_allocation(handle, False)
    _, work_bytes = device.make_plan(handle, Transform((2**20,)))
    assert device.execute(handle, pointer, pointer, FORWARD) == status.NO_WORKSPACE
    assert device.set_work_area(handle, buffer(work_bytes)) == status.SUCCESS
    assert device.execute(handle, pointer, pointer, FORWARD) == status.SUCCESS


def test_memory_is_taken_in_pages_and_given_back(unshared_device):
    device = unshared_device
    start = device.memory().free_bytes
    _, pointer = device.malloc(5 * MIB)
    assert start - device.memory().free_bytes == 6 * MIB
    assert device.free(pointer) == status.CUDA_SUCCESS
    assert device.free(pointer) == status.CUDA_INVALID_VALUE
    assert device.malloc(2**50) == (status.CUDA_OUT_OF_MEMORY, 0)
    assert device.memory().free_bytes == start


def test_a_ballast_leaves_exactly_the_budget_and_is_released(unshared_device):
    device = unshared_device
    start = device.memory().free_bytes
    with enforced(device, choose_budget(device, GIB, None)):
        assert device.malloc(usable_bytes(GIB) + 2 * MIB)[0] == status.CUDA_OUT_OF_MEMORY
        answer, pointer = device.malloc(usable_bytes(GIB))
        device.free(pointer)
    assert answer == status.CUDA_SUCCESS
    assert device.memory().free_bytes == start


@pytest.mark.parametrize(
    ("shape", "answer"),
    [((7001, 7001), status.INTERNAL_ERROR), ((100_000_007,), status.ALLOC_FAILED)],
)
def test_a_plan_with_no_room(unshared_device, handle, shape, answer):
    with enforced(unshared_device, choose_budget(unshared_device, GIB, None)):
        assert unshared_device.make_plan(handle, Transform(shape))[0] == answer


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_noise_fills_just_the_bytes_that_it_is_given(device, buffer, dtype):
    count, size = 1_000_001, np.dtype(dtype).itemsize
    pointer, precision = buffer((count + 1) * size), {2: "half", 4: "single", 8: "double"}[size]
    device.kernels.poison(pointer, (count + 1) * size)
    assert device.kernels.fill_noise(pointer, count * size, precision) == status.CUDA_SUCCESS
    *values, after = device.download(pointer, count + 1, dtype)[1].astype(float)
    assert np.isnan(after)
    assert (np.mean(values), np.std(values)) == pytest.approx((0, 3**-0.5), abs=0.01)


def test_warm_timing_has_a_time_for_each_repeat_and_none_after_a_failure(device):
    answer, seconds = device.timed_warm(lambda: status.SUCCESS, 3)
    assert (answer, len(seconds)) == (status.SUCCESS, 3 if device.info.source == "measured" else 0)
    assert device.timed_warm(lambda: status.INVALID_PLAN, 3) == (status.INVALID_PLAN, [])
