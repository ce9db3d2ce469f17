"""`Plan` with a layout: the arrays that it takes, and those that it refuses."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fftscope import Buffer, InputError, Plan, Transform
from fftscope.devices.operands import PlanSide
from tests.support.model import local_scope

COLUMNS = Transform((4, 8), axes=0)
PITCHED = Transform(3, 4, idist=8, odist=8)
IMAGE = Transform((4, 6), inembed=(4, 8), onembed=(4, 8))
CHANNEL = Transform(5, 4, istride=3, idist=15, ostride=3, odist=15)
HALF_COLUMNS = Transform((4, 8), axes=0, precision="half")
REAL_IN_PLACE = Transform(8, 2, "r2c", idist=16, odist=8)


def noise(*shape, dtype=np.complex64):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)


def windows(signal):
    """Windows of 16 values, 4 apart."""
    return np.lib.stride_tricks.sliding_window_view(signal, 16)[::4]


@pytest.fixture
def gpu(device):
    with local_scope(device) as opened:
        yield opened
    assert opened.report().findings == ()


@pytest.fixture
def on_device(device, backend, monkeypatch):
    """Uploads an array. Gives its Buffer, and a CuPy view like the one that `cut` makes of it.

    On the emulated device the view is a stand-in, with what a plan reads of a CuPy array.
    """
    if backend == "emulated":
        monkeypatch.setattr("fftscope.devices.owned.current_card", lambda: device)

    def place(values, cut):
        buffer, view = held.enter_context(Buffer(values.shape, values.dtype)), cut(values)
        buffer.upload(values)
        offset = view.ctypes.data - values.ctypes.data
        if backend == "cufft":
            import cupy

            return buffer, cupy.ndarray(
                view.shape, view.dtype, buffer.array.data + offset, view.strides
            )
        names = ("shape", "strides", "dtype", "ndim", "itemsize", "flags")
        return buffer, SimpleNamespace(
            **{name: getattr(view, name) for name in names},
            __cuda_array_interface__={},
            device=SimpleNamespace(id=device.info.index),
            data=SimpleNamespace(ptr=buffer.pointer + offset),
        )

    with ExitStack() as held:
        yield place


@pytest.mark.parametrize(
    ("shape", "cut", "axes"),
    [
        ((16, 8), lambda x: x, (0,)),
        ((16, 8), lambda x: x.T, (0,)),
        ((16, 8), lambda x: x.T, (1,)),
        ((16, 8), lambda x: x[::2, 2:6], (0,)),
        ((16, 12), lambda x: x[4:12, :8], (0, 1)),
        ((2, 4, 8, 3), lambda x: x[..., 1], (2,)),
    ],
    ids=["columns", "transposed", "transposed rows", "sliced", "pitched", "one channel"],
)
def test_a_view_is_transformed_where_it_lies(on_device, shape, cut, axes):
    expected = noise(*shape)
    buffer, view = on_device(expected, cut)
    with Plan(Transform.from_array(view, axes)) as plan:
        plan.execute(view)
        found = buffer.download()
    cut(expected)[...] = np.fft.fftn(cut(expected), axes=axes)
    assert_close(found, expected)


def test_sliding_windows_need_no_copy(on_device):
    signal = noise(64, dtype=np.float32)
    _, view = on_device(signal, windows)
    with Plan(Transform.from_array(view, axes=1)) as plan, Buffer((13, 9)) as spectra:
        plan.execute(view, spectra)
        assert_close(spectra.download(), np.fft.rfft(windows(signal)))


@pytest.mark.parametrize(
    ("transform", "values", "cut", "cause"),
    [
        (COLUMNS, noise(4, 16), lambda x: x[:, :8], r"strides \(16, 1\).*strides \(1, 8\)"),
        (COLUMNS, noise(4, 8), lambda x: x[:, :7], r"shape \(4, 7\).*needs shape \(8, 4\)"),
        (COLUMNS, noise(4, 8), lambda x: x[::-1], r"strides \(-8, 1\)"),
        (PITCHED, noise(4, 8, dtype=complex), lambda x: x[:, :3], "complex64, not complex128"),
        (REAL_IN_PLACE, noise(2, 16, dtype=np.float32), lambda x: x[:, :8], "the whole array"),
        (Transform(8, 4), noise(4, 16), lambda x: x[:, :8], r"ascontiguousarray\.$"),
        (Transform(8, 8), noise(8, 8), lambda x: x.T, "not C-contiguous.*transpose it back"),
    ],
)
def test_a_view_that_is_not_the_plans_is_refused(on_device, transform, values, cut, cause):
    _, view = on_device(values, cut)
    with Plan(transform) as plan, pytest.raises(InputError, match=cause):
        plan.execute(view)


def test_views_that_reach_into_each_other_are_refused(on_device):
    # The gaps count too: the input's own 96 bytes would end before the output starts.
    buffer, view = on_device(noise(6, 8), lambda x: x[2:, :3])
    transform = Transform(3, 4, inplace=False, idist=8, odist=8)
    with Plan(transform) as plan, pytest.raises(InputError, match="overlap"):
        plan.execute(buffer, view)


def test_buffers_hold_columns_and_pitched_rows(gpu):
    transform = Transform(16, 4, inplace=False, istride=4, idist=1, odist=20)
    with (
        Buffer((16, 4), on=gpu) as matrix,
        Buffer((4, 20), on=gpu) as pitched,
        Plan(transform, on=gpu) as plan,
    ):
        expected = noise(4, 20)
        matrix.upload(noise(16, 4))
        pitched.upload(expected)
        plan.execute(matrix, pitched)
        expected[:, :16] = np.fft.fft(noise(16, 4).T)
        assert_close(pitched.download(), expected)
        with pytest.raises(InputError, match=r"output is too small.*odist 20.*reaches 76"):
            plan.execute(matrix, matrix)


def test_real_rows_in_place_with_a_pitch(gpu):
    rows = noise(2, 16, dtype=np.float32)
    with Buffer(rows.shape, rows.dtype, on=gpu) as data, Plan(REAL_IN_PLACE, on=gpu) as plan:
        data.upload(rows)
        plan.execute(data)
        assert_close(data.download().view(np.complex64)[:, :5], np.fft.rfft(rows[:, :8]))


@pytest.mark.parametrize(
    ("transform", "shape", "dtype", "cause"),
    [
        (COLUMNS, 31, np.complex64, "has 31 values, and with istride 8 and idist 1 .* reaches 32"),
        (COLUMNS, (8, 4), np.complex64, r"shape \(8, 4\), which contradicts istride 8"),
        (COLUMNS, (4, 9), np.complex64, "contradicts"),
        (COLUMNS, (2, 32), np.complex64, "contradicts"),
        (COLUMNS, (4, 8), np.complex128, "is complex64, not complex128"),
        (PITCHED, (4, 3), np.complex64, "too small"),
        (PITCHED, (8, 4), np.complex64, "contradicts"),
        (IMAGE, (8, 4), np.complex64, r"contradicts inembed \(4, 8\)"),
        (IMAGE, (2, 4, 8), np.complex64, "contradicts"),
        (REAL_IN_PLACE, 24, np.float32, "reaches 26, counting the output"),
    ],
)
def test_a_buffer_that_cufft_would_let_pass_is_refused(gpu, transform, shape, dtype, cause):
    with (
        Buffer(shape, dtype, on=gpu) as data,
        Plan(transform, on=gpu) as plan,
        pytest.raises(InputError, match=cause),
    ):
        plan.execute(data)


def takes(transform, array, role="input"):
    side = PlanSide(transform, role)
    try:
        side.check_whole(array) if array.flags.c_contiguous else side.check_view(array)
    except InputError:
        return False
    return True


@pytest.mark.parametrize(
    ("transform", "shapes"),
    [
        (COLUMNS, [32, 100, (4, 8), (5, 8), (1, 4, 8), (4, 2, 4)]),
        (PITCHED, [27, (4, 8), (2, 2, 8)]),
        (IMAGE, [30, (4, 8), (9, 8)]),
        (CHANNEL, [58, (4, 15), (4, 5, 3)]),
    ],
)
def test_any_array_that_holds_the_layout_is_taken(transform, shapes):
    refused = [shape for shape in shapes if not takes(transform, np.zeros(shape, np.complex64))]
    assert refused == []


def test_half_precision_comes_in_pairs():
    shapes = [64, (32, 2), (4, 8, 2), 63, (8, 4, 2), (2, 4, 8)]
    taken = [takes(HALF_COLUMNS, np.zeros(shape, np.float16)) for shape in shapes]
    assert taken == [True] * 3 + [False] * 3
    whole, some_columns = (
        np.zeros((4, 8, 2), np.float16),
        Transform(4, 3, precision="half", istride=8, idist=1, ostride=8, odist=1),
    )
    assert takes(some_columns, whole[:, :3])
    assert not takes(some_columns, whole[:, :3, 0])


@given(st.data())
def test_the_plan_of_a_view_takes_it_and_no_part_of_it(data):
    shape = data.draw(st.lists(st.integers(3, 6), min_size=1, max_size=4))
    cuts = st.sampled_from([slice(None), slice(1, None), slice(None, None, 2)])
    view = np.zeros(shape, np.complex64)[tuple(data.draw(cuts) for _ in shape)]
    view = view.transpose(data.draw(st.permutations(range(len(shape)))))
    axes = data.draw(st.sets(st.integers(0, len(shape) - 1), min_size=1, max_size=3))
    try:
        transform = Transform.from_array(view, sorted(axes))
    except InputError:
        assume(False)
    is_square = view.shape[-transform.rank :] == transform.shape and not view.flags.c_contiguous
    assert takes(transform, view) or (is_square and transform.layout is None)
    assert not takes(transform, view[1:])
