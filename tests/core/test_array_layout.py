"""Layouts that follow from an array's axes and strides."""

import math
from itertools import permutations

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import fftscope
from fftscope import InputError, Transform
from fftscope.core.layout import Layout
from tests.support.layouts import addresses_of


def numbered(shape, dtype=np.complex64):
    """Each element holds its own address."""
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def as_lines(values, shape):
    """Each transform's elements, whatever the order of the batch and of the axes."""
    return sorted(sorted(row) for row in values.real.reshape(-1, math.prod(shape)).tolist())


def assert_reads(transform, view, axes):
    others = [axis for axis in range(view.ndim) if axis not in axes]
    wanted = view.transpose(*others, *axes) - view.flat[0]
    assert as_lines(addresses_of(transform)[0], transform.shape) == as_lines(
        wanted, transform.shape
    )
    assert sorted(transform.shape) == sorted(view.shape[axis] for axis in axes)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("shape", [(4, 5, 6), (3, 1, 5), (2, 3, 4, 5), (1, 4, 1, 3)])
def test_axes_give_a_plan_whenever_the_others_are_neighbours(shape, count):
    for axes in permutations(range(len(shape)), count):
        long = [axis for axis in range(len(shape)) if shape[axis] > 1]
        others = [place for place, axis in enumerate(long) if axis not in axes]
        if others and others[-1] - others[0] >= len(others):
            with pytest.raises(InputError, match="Loop over ax"):
                Transform(shape, axes=axes)
        else:
            assert_reads(Transform(shape, axes=axes), numbered(shape), axes)


@pytest.mark.parametrize("inplace", [True, False])
@pytest.mark.parametrize("kind", ["c2c", "r2c", "c2r"])
def test_the_last_axes_are_contiguous(kind, inplace):
    by_axes = Transform("3x4x5x6", kind=kind, inplace=inplace, axes="-2,-1")
    assert by_axes == Transform((5, 6), 12, kind, inplace=inplace)


@pytest.mark.parametrize("precision", ["half", "single"])
@pytest.mark.parametrize(
    ("array", "axes", "kind", "shape", "batch"),
    [
        ("1x64", 1, "r2c", 64, 1),
        (4096, 0, "r2c", 4096, 1),
        ("64x1x32", (1, 2), "c2r", (1, 32), 64),
        ("64x32x1", (1, 2), "c2c", (32, 1), 64),
    ],
)
def test_an_axis_of_length_one_makes_no_layout(array, axes, kind, shape, batch, precision):
    assert Transform(array, 1, kind, precision, axes=axes) == Transform(
        shape, batch, kind, precision
    )


@pytest.mark.parametrize(
    ("shape", "advice"),
    [((64, 501, 301), "would misalign the real data"), ((640, 500, 301), "Loop over axis 0")],
)
def test_no_loop_is_advised_that_misaligns_real_data(shape, advice):
    with pytest.raises(InputError, match=advice):
        Transform(shape, kind="r2c", inplace=False, axes=1)


def test_an_array_that_is_its_own_output_is_transformed_in_place():
    array = np.zeros((8, 6), "c8")
    assert Transform.from_array(array, 0, out=array) == Transform((8, 6), axes=0)


def test_a_shape_may_be_held_in_an_array():
    assert Transform(np.array([64, 32], object)) == Transform(np.array(["64", "32"]))
    with pytest.raises(InputError, match="whole number"):
        fftscope.fit(np.array([4096.0, 4096.0]))


def test_real_columns_halve_their_own_axis():
    transform = Transform((100, 7), kind="r2c", inplace=False, axes=0)
    assert transform.layout == Layout((100,), 7, 1, (51,), 7, 1)
    assert transform.buffer_bytes == (100 * 7 * 4, 51 * 7 * 8)


def test_a_real_transform_over_outer_and_last_axes_works_in_place():
    assert Transform((4, 5, 6), kind="r2c", axes=(0, 2)).buffer_bytes == (4 * 5 * 4 * 8,)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (
            {"axes": 1},
            "Loop over axis 0: plan a batch of 42 along axes 2, 3, and execute it 4 times",
        ),
        ({"axes": (0, 1, 2, 3)}, "axes 1, 2, 3 as C2C and then axis 0 as C2C"),
        ({"axes": (3, 2), "kind": "r2c"}, "Name axis 3 last.*axis 2 as R2C and then axis 3 as C2C"),
        ({"axes": (3, 2), "kind": "c2r"}, "axis 3 as C2C and then axis 2 as C2R"),
        ({"axes": 0, "kind": "r2c"}, "out of place"),
        ({"axes": 0, "batch": 2}, "make the batch one of its axes"),
        ({"axes": 0, "idist": 2}, "either axes or idist"),
        ({"axes": 4}, "out of range"),
    ],
)
def test_where_no_plan_will_do_the_message_says_what_would(given, advice):
    with pytest.raises(InputError, match=advice):
        Transform((4, 5, 6, 7), **given)


@pytest.mark.parametrize(
    ("view", "axes"),
    [
        (numbered((6, 8)).T, (0,)),
        (numbered((6, 8)).T, (0, 1)),
        (numbered((6, 20))[1:5, 2:12], (1,)),
        (numbered((6, 20))[:, ::2], (0, 1)),
        (numbered((5, 6, 8, 3))[..., 1], (1, 2)),
        (numbered((5, 6, 8))[:, None, :4], (1, 3, 2)),
        (sliding_window_view(numbered((50,)), 16)[::4], (1,)),
        (numbered((6, 20), np.float64)[:, :15], (1,)),
    ],
)
def test_an_array_is_read_where_it_lies(view, axes):
    assert_reads(Transform.from_array(view, axes), view, axes)


@pytest.mark.parametrize(
    ("array", "given", "expected"),
    [
        (np.zeros((4, 6), "c16"), {}, Transform((4, 6), precision="double")),
        (np.zeros((4, 6), "c8", order="F"), {}, Transform((6, 4))),
        (np.zeros((4, 8), "f2"), {"axes": 1}, Transform(8, 4, "r2c", "half", False)),
        (np.zeros((4, 6), "c8"), {"kind": "C2R"}, Transform((4, 10), 1, "c2r", inplace=False)),
        (np.zeros(6, "c8"), {"out": np.zeros(11, "f4")}, Transform(11, 1, "c2r", inplace=False)),
        (
            np.zeros((4, 6), "c8"),
            {"axes": 1, "out": np.zeros((6, 4), "c8").T},
            Transform(6, 4, inplace=False, ostride=4, odist=1),
        ),
    ],
)
def test_an_array_gives_the_kind_precision_and_placement(array, given, expected):
    assert Transform.from_array(array, **given) == expected


def test_a_tensor_counts_its_strides_in_elements():
    class Tensor:
        shape, ndim, dtype = (8, 4), 2, "torch.complex32"

        def data_ptr(self):
            return 512

        def stride(self):
            return 1, 8

    assert Transform.from_array(Tensor(), 1) == Transform((4, 8), precision="half", axes=0)


@pytest.mark.parametrize(
    ("array", "given", "cause"),
    [
        (numbered((4, 6))[::-1], {}, "Axis 0 runs backwards.*copy"),
        (np.broadcast_to(numbered((6,)), (4, 6)), {}, "Axis 0 is broadcast"),
        (numbered((4, 7))[:, ::2], {}, "axis 1 as C2C and then axis 0 as C2C"),
        (np.zeros(4, [("a", "c8"), ("b", "f4")])["a"], {}, "not whole elements"),
        (np.zeros((4, 4), "i2"), {}, "takes no int16"),
        (np.zeros((4, 4), ">f4"), {}, "takes no >f4"),
        (np.zeros((0, 4), "c8"), {}, "at least 1"),
        (np.zeros(4, "f4"), {"kind": "c2c"}, "takes complex values"),
        (np.zeros(4, "f4"), {"inplace": True}, "pad each real line"),
        (np.zeros(4, "f4"), {"out": np.zeros(4, "c8")}, "out must be 3, complex"),
        (np.zeros((8, 3), "f4")[:, 1], {}, "starts at an odd element"),
        ([1.0, 2.0], {}, "not list"),
    ],
)
def test_an_array_that_no_plan_can_read_says_why(array, given, cause):
    with pytest.raises(InputError, match=cause):
        Transform.from_array(array, **given)


def test_commands_take_an_array_in_place_of_a_shape():
    array = np.zeros((100, 8), "c8")
    assert fftscope.fit(array, axes=0).transform == Transform((100, 8), axes=0)
    with pytest.raises(InputError, match="its own precision"):
        fftscope.fit(array, precision="double")
    with pytest.raises(InputError, match="from_array"):
        Transform(array)


@pytest.mark.gpu
@pytest.mark.parametrize("framework", ["cupy", "torch"])
def test_device_arrays_give_the_plan_that_numpys_do(framework):
    module = pytest.importorskip(framework)
    array = module.zeros((6, 20, 3), dtype=module.complex64)
    expected = Transform.from_array(np.zeros((6, 20, 3), "c8")[:, :16, 1], 0)
    assert Transform.from_array(array[:, :16, 1], 0) == expected
