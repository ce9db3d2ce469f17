"""Whether an array suits one side of a plan. cuFFT sees only a pointer, so it cannot tell."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fftscope.core.array_layout import StridedArray
from fftscope.core.errors import InputError
from fftscope.core.layout import INPUT_ARGUMENTS, OUTPUT_ARGUMENTS, BufferShape
from fftscope.core.transform import Transform


class _Axis(NamedTuple):
    length: int
    step: int  # in values of the array's own type


class PlanSide:
    """A plan's "input" or "output", as `role` says."""

    def __init__(self, transform: Transform, role: str) -> None:
        self.role, self._transform = role, transform
        is_input = role == "input"
        side = self._side = transform.buffer_shapes[0 if is_input else 1]
        self._names = INPUT_ARGUMENTS if is_input else OUTPUT_ARGUMENTS
        self._as_pairs = side.is_complex and side.precision == "half"  # there is no complex32
        self._dtype = np.dtype(
            np.float16
            if self._as_pairs
            else f"{'c' if side.is_complex else 'f'}{side.element_bytes}"
        )
        self._batch, self._axes = _axes_of(side, self._as_pairs)
        # From the first value that the plan touches to the last.
        self.nbytes = transform.buffer_bytes[0 if is_input else -1]

    def check_whole(self, array: Any) -> None:
        """A C-contiguous array or a `Buffer`, which must hold all that the plan reaches."""
        self._check_dtype(array)
        shape = tuple(array.shape)
        if self._transform.layout is None:
            self._check_dense_shape(shape)
            return
        needed = self.nbytes // self._dtype.itemsize
        if math.prod(shape) < needed:
            both = self._transform.inplace and self._transform.kind != "c2c"
            raise InputError(
                f"The {self.role} is too small: it has {math.prod(shape):,} values, and with "
                f"{self._arguments()} the plan reaches {needed:,}"
                f"{', counting the output that it writes in place' if both else ''}."
            )
        if not self._lies_along(shape):
            raise InputError(
                f"The {self.role} has shape {shape}, which contradicts {self._arguments()}: the "
                "plan would not follow its axes. Is it transposed, or of another width? "
                "If this is what you mean, pass it flat."
            )

    def check_view(self, array: Any) -> None:
        """An array that is not C-contiguous, which must be exactly the plan's elements."""
        transform, shape = self._transform, tuple(array.shape)
        # A real transform in place writes to padding that a view of its input leaves out.
        needs_padding = transform.inplace and transform.kind != "c2c"
        matches = self._is_same_elements(shape, array.strides) and not needs_padding
        if transform.layout is None:
            # A square's transpose has the plan's shape, so its rows could be the ones meant.
            if not matches or self._is_dense_shape(shape):
                hint = " Or, to transform it as it lies, transpose it back." if matches else ""
                raise InputError(
                    f"The {self.role} is not C-contiguous. Use cupy.ascontiguousarray.{hint}"
                )
        elif needs_padding:
            raise InputError(
                f"The {self.role} is a strided view, and a real transform in place needs the "
                "padding too. Pass the whole array."
            )
        self._check_dtype(array)
        if not matches:
            lengths, steps = zip(self._batch, *self._axes, strict=True)
            found = tuple(stride // self._dtype.itemsize for stride in array.strides)
            raise InputError(
                f"The {self.role} has shape {shape} and strides {found}, in elements. With "
                f"{self._arguments()} the plan needs shape {lengths} and strides {steps}, in any "
                "order of the axes. Transform.from_array gives the plan for a view."
            )

    def _check_dtype(self, array: Any) -> None:
        if array.dtype != self._dtype:
            raise InputError(
                f"The {self.role} of {self._transform} is {self._dtype}, not {array.dtype}."
            )

    @property
    def _dense_row(self) -> tuple[int, ...]:
        return (*self._side.embedding, 2) if self._as_pairs else self._side.embedding

    def _is_dense_shape(self, shape: tuple[int, ...]) -> bool:
        """A flat array has no shape to get wrong; any other must end in the plan's own axes."""
        row = self._dense_row
        has_size = math.prod(shape) == self._side.batch * math.prod(row)
        return has_size and (len(shape) <= 1 or shape[-len(row) :] == row)

    def _check_dense_shape(self, shape: tuple[int, ...]) -> None:
        if not self._is_dense_shape(shape):
            side, row = self._side, self._dense_row
            wanted = (side.batch, *row) if side.batch > 1 else row
            padding = "" if side.embedding == side.shape else " In place, each real line is padded."
            raise InputError(f"The {self.role} must have shape {wanted}, not {shape}.{padding}")

    def _is_same_elements(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
        """The view's axes may come in any order, and several of them may make up the batch."""
        size = self._dtype.itemsize
        if any(stride % size for stride in strides):
            return False
        others = [_Axis(n, stride // size) for n, stride in zip(shape, strides, strict=True)]
        for axis in self._axes:
            if axis.length > 1:
                if axis not in others:
                    return False
                others.remove(axis)
        batch = 1
        for length, step in sorted(others, key=lambda axis: axis.step):
            if length != 1 and step != batch * self._batch.step:
                return False
            batch *= length
        return batch == self._batch.length

    def _lies_along(self, shape: tuple[int, ...]) -> bool:
        """Whether each of the plan's axes walks one of the array's, or stays within a line."""
        array = StridedArray.dense([length for length in shape if length > 1])
        is_flat_pairs = self._as_pairs and array.shape[1:] == (2,)
        if len(array.shape) <= 1 or is_flat_pairs:
            return True
        reaches = [0] * len(array.shape)
        for length, step in (*_spread_over(array, self._batch), *self._axes):
            axis = array.steps.index(step) if step in array.steps else -1
            reaches[axis] += (length - 1) * step // array.steps[axis]
        is_inside = all(reach < n for reach, n in zip(reaches, array.shape, strict=True))
        return is_inside and reaches[0] > 0

    def _arguments(self) -> str:
        side, (embed_name, stride_name, distance_name) = self._side, self._names
        steps = f"{stride_name} {side.stride} and {distance_name} {side.distance}"
        return steps if len(side.shape) == 1 else f"{embed_name} {side.embedding}, {steps}"


def _axes_of(side: BufferShape, as_pairs: bool) -> tuple[_Axis, list[_Axis]]:
    """The batch, and the axes of one transform."""
    parts = 2 if as_pairs else 1
    batch, *axes = (_Axis(n, step * parts) for n, step in zip(side.counts, side.steps, strict=True))
    return batch, [*axes, _Axis(2, 1)] if as_pairs else axes


def _spread_over(array: StridedArray, batch: _Axis) -> Iterator[_Axis]:
    """A batch may run through several whole axes of a contiguous array."""
    remaining, step = batch
    for length, axis_step in zip(reversed(array.shape), reversed(array.steps), strict=True):
        if axis_step == step and remaining % length == 0:
            yield _Axis(length, step)
            remaining, step = remaining // length, step * length
    yield _Axis(remaining, step)
