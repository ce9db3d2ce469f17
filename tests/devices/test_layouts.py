"""Both devices transform any layout as NumPy transforms the gathered data."""

import math
from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from fftscope import Transform
from fftscope.core import status
from fftscope.core.layout import Layout
from fftscope.core.transform import as_planned, unchecked
from fftscope.devices.host_arrays import REAL_DTYPES
from fftscope.devices.planning import new_plan, query_planner
from fftscope.devices.signal import evaluate, signal_pair
from tests.support.layouts import addresses_of, transforms_with_layouts

TOLERANCES = {"half": 1e-2, "single": 1e-5, "double": 1e-13}
UNTOUCHED = 77
on_a_device = settings(max_examples=120, suppress_health_check=list(HealthCheck))


def real_addresses(elements, is_complex):
    return np.stack([2 * elements, 2 * elements + 1], -1) if is_complex else elements[..., None]


def gather(reals, where):
    values = reals[where].astype(np.float64)
    return values[..., 0] + 1j * values[..., 1] if where.shape[-1] == 2 else values[..., 0]


def execute(device, transform, buffers):
    """What the buffers hold afterwards."""
    with ExitStack() as held:
        pointers = []
        for values in buffers:
            pointers.append(device.malloc(values.nbytes)[1])
            held.callback(device.free, pointers[-1])
            assert device.upload(pointers[-1], values) == status.CUDA_SUCCESS
        plan = new_plan(
            device, as_planned(transform), True, lambda h: held.callback(device.destroy, h)
        )
        assert plan.status == status.SUCCESS
        answer = device.execute(plan.handle, pointers[0], pointers[-1], transform.direction)
        assert answer == status.SUCCESS
        return [
            device.download(p, b.size, b.dtype)[1] for p, b in zip(pointers, buffers, strict=True)
        ]


def numpy_transform(transform, values):
    axes = tuple(range(1, transform.rank + 1))
    if transform.kind == "c2r":
        return np.fft.irfftn(values, transform.shape, axes, norm="forward")
    return (np.fft.rfftn if transform.kind == "r2c" else np.fft.fftn)(values, axes=axes)


@on_a_device
@given(transform=transforms_with_layouts())
def test_any_layout_agrees_with_numpy_and_leaves_its_gaps(device, transform):
    random, dtype = np.random.default_rng(0), np.dtype(REAL_DTYPES[transform.precision])
    reads, writes = map(
        real_addresses, addresses_of(transform), (transform.kind != "r2c", transform.kind != "c2r")
    )
    sizes = [reads.max() + 1, writes.max() + 1]
    sizes = [max(sizes)] if transform.inplace else sizes
    assert transform.buffer_bytes == tuple(size * dtype.itemsize for size in sizes)

    buffers = [np.full(size + 64, UNTOUCHED, dtype) for size in sizes]
    if transform.kind == "c2r":  # which needs a true spectrum
        signal = random.normal(size=(transform.batch, *transform.shape))
        spectrum = np.fft.rfftn(signal, axes=range(1, signal.ndim)) / math.prod(transform.shape)
        buffers[0][reads] = np.stack([spectrum.real, spectrum.imag], -1)
    else:
        buffers[0][reads] = random.normal(size=reads.shape)
    expected = numpy_transform(transform, gather(buffers[0], reads))

    after = execute(device, transform, buffers)
    error = np.linalg.norm(gather(after[-1], writes) - expected)
    assert error <= TOLERANCES[transform.precision] * np.linalg.norm(expected)
    after[0][reads] = after[-1][writes] = UNTOUCHED
    assert all((values == UNTOUCHED).all() for values in after)


@pytest.mark.parametrize("kind", ["c2c", "r2c"])
@pytest.mark.parametrize(("shape", "idist"), [((1,), 1), ((50,), 7), ((6, 9), 4), ((3, 4, 5), 11)])
def test_overlapping_inputs_have_a_known_transform(device, shape, idist, kind):
    transform = Transform((*shape[:-1], shape[-1] + 1), 13, kind, "double", False, idist=idist)
    source, target = signal_pair(transform, seed=9)
    values, expected = (
        evaluate(s, range(13), range(s.buffer_shape.shape[0])) for s in (source, target)
    )
    values = values.real if kind == "r2c" else values
    np.testing.assert_allclose(numpy_transform(transform, values), expected, atol=1e-13)

    _, pointer = device.malloc(target.buffer_shape.nbytes)
    try:
        for signal, where, wanted in zip(
            (source, target), addresses_of(transform), (values, expected), strict=True
        ):
            assert device.kernels.fill(pointer, signal) == status.CUDA_SUCCESS
            dtype = np.complex128 if signal.buffer_shape.is_complex else np.float64
            found = device.download(pointer, signal.buffer_shape.extent, dtype)[1]
            np.testing.assert_allclose(found[where], wanted, atol=1e-13)
    finally:
        device.free(pointer)


@pytest.mark.parametrize("name", ["istride", "idist", "ostride", "odist"])
@pytest.mark.parametrize("batch", [1, 3])
def test_a_step_below_one_is_refused(device, name, batch):
    steps = {"istride": 1, "idist": 16, "ostride": 1, "odist": 16} | {name: 0}
    transform = unchecked(
        Transform(16, batch), layout=Layout(inembed=(16,), onembed=(16,), **steps)
    )
    assert query_planner(device, transform).status == status.INVALID_VALUE


@pytest.mark.parametrize(
    "layout",
    [
        Layout((8, 16), 1, 128, (8, 12), 1, 128),
        Layout((8, 16), 1, 128, (8, 16), 1, 64),
    ],
    ids=["a small embedding", "overlapping outputs"],
)
def test_what_fftscope_refuses_cufft_plans_and_gets_wrong(device, layout):
    transform = unchecked(Transform((8, 16), 3, inplace=False), layout=layout)
    reads, writes = (real_addresses(each, True) for each in addresses_of(transform))
    source = np.random.default_rng(0).normal(size=1024).astype(np.float32)
    _, target = execute(device, transform, [source, np.zeros(1024, np.float32)])
    expected = numpy_transform(transform, gather(source, reads))
    assert np.linalg.norm(gather(target, writes) - expected) > 0.1 * np.linalg.norm(expected)
