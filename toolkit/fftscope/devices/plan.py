"""`Plan`: a cuFFT plan that is always released, and refuses what cuFFT lets pass."""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fftscope.core.amounts import format_bytes
from fftscope.core.errors import InputError
from fftscope.core.layout import REAL_BYTES, BufferShape
from fftscope.core.status import MEMORY_STATUSES
from fftscope.core.transform import FORWARD, INVERSE, TransformLike, as_planned, as_transform
from fftscope.devices.owned import Buffer, Owner, WorkArea, require
from fftscope.devices.planning import new_plan
from fftscope.devices.protocol import DeviceCalls
from fftscope.model.choose import choose_model
from fftscope.model.model import Model
from fftscope.model.profile import ProfileLike


class _Operand(NamedTuple):
    pointer: int
    nbytes: int


class Plan(Owner):
    """A plan for CuPy arrays or `Buffer`s. `on` is a scope; by default CuPy's current GPU."""

    def __init__(
        self,
        transform: TransformLike,
        *,
        work_area: WorkArea | None = None,
        on: DeviceCalls | None = None,
        profile: ProfileLike = None,
    ) -> None:
        self.transform, model = as_transform(transform), choose_model(profile)
        super().__init__(on)
        if work_area is not None and getattr(work_area, "_calls", None) is not self._calls:
            raise InputError("work_area must be a WorkArea on the same device as the plan.")
        self._area, self._owns_area = work_area or WorkArea(on=on), work_area is None
        if self._owns_area:
            self._area._role = "own"
        self._work_pointer, index = 0, self._calls.info.index
        try:
            with ExitStack() as heard:
                when_released = [
                    heard.enter_context(listener.planning(self, index, self._owns_area))
                    for listener in self._listeners
                ]
                self._make(model.on(self._calls.info))
                self._when_released += when_released
            self._area._reserve(self.work_bytes)
        except BaseException:
            self.close()
            raise

    def _make(self, model: Model) -> None:
        own = partial(self._own, self._calls.destroy)
        made = new_plan(self._calls, as_planned(self.transform), False, own)
        self._handle, self.work_bytes, advice = made.handle, made.work_bytes, ""
        if made.status in MEMORY_STATUSES:
            tables = format_bytes(model.footprint(self.transform).planning_bytes)
            advice = f"Its tables need about {tables} (modelled). {self._pool_advice}"
        require(made.status, f"Planning {self.transform}", advice)

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._owns_area:
                self._area.close()

    def execute(self, source: Any, target: Any = None, *, inverse: bool | None = None) -> None:
        """Transform `source`, into `target` if the plan is out of place, on CuPy's current stream.

        Neither direction is scaled, and an out-of-place C2R may overwrite `source`.
        """
        with self._lock, self._area._lock:
            self._require_usable()
            direction = self._direction(inverse)
            pointers = self._pointers(source, target)
            work_pointer = self._area._reserve(self.work_bytes)
            if self.work_bytes and work_pointer != self._work_pointer:
                require(
                    self._calls.set_work_area(self._handle, work_pointer), "Setting the work area"
                )
                self._work_pointer = work_pointer
            answer, stream = self._calls.use_current_stream(self._handle)
            require(answer, "Setting the stream")
            if self.work_bytes:
                self._area._take_turn(stream)
            require(
                self._calls.execute(self._handle, *pointers, direction),
                f"Executing {self.transform}",
            )
        for listener in self._listeners:
            listener.executed(self, self._calls.info.index)

    def _direction(self, inverse: bool | None) -> int:
        if inverse is None:
            return self.transform.direction
        direction = INVERSE if inverse else FORWARD
        if self.transform.kind != "c2c" and direction != self.transform.direction:
            raise InputError("R2C is always forward and C2R always inverse. Plan the other kind.")
        return direction

    def _pointers(self, source: Any, target: Any) -> tuple[int, int]:
        source_shape, target_shape = self.transform.buffer_shapes
        first = self._operand(source, source_shape, "input")
        if self.transform.inplace:
            if target is not None and self._operand(target, target_shape, "output") != first:
                raise InputError(
                    "This plan is in place. For a second array, plan with inplace=False."
                )
            return first.pointer, first.pointer
        if target is None:
            raise InputError("This plan is out of place, so it needs a target.")
        second = self._operand(target, target_shape, "output")
        if (
            first.pointer < second.pointer + second.nbytes
            and second.pointer < first.pointer + first.nbytes
        ):
            raise InputError("The input and the output overlap. Use two arrays, or plan in place.")
        return first.pointer, second.pointer

    def _operand(self, array: Any, buffer_shape: BufferShape, role: str) -> _Operand:
        if isinstance(array, Buffer):
            if array._calls is not self._calls:
                raise InputError(f"The {role} Buffer is on another device than the plan.")
            pointer = array.pointer
        elif (
            self._is_local
            and hasattr(array, "__cuda_array_interface__")
            and hasattr(array, "flags")
        ):
            if not array.flags.c_contiguous:
                raise InputError(f"The {role} is not C-contiguous. Use cupy.ascontiguousarray.")
            if array.device.id != self._calls.info.index:
                raise InputError(f"The {role} is on GPU {array.device.id}, and the plan is not.")
            pointer = array.data.ptr
        else:
            wanted = "a CuPy array or a Buffer" if self._is_local else "a Buffer"
            raise InputError(f"The {role} must be {wanted}, not {type(array).__name__}.")
        self._check_shape(array, buffer_shape, role)
        if pointer % (2 * REAL_BYTES[buffer_shape.precision]):
            raise InputError(f"The {role} is not aligned to a complex value. Pass a copy of it.")
        return _Operand(pointer, array.nbytes)

    def _check_shape(self, array: Any, buffer_shape: BufferShape, role: str) -> None:
        as_pairs = (
            buffer_shape.is_complex and buffer_shape.precision == "half"
        )  # there is no complex32
        letter = "c" if buffer_shape.is_complex and not as_pairs else "f"
        dtype = np.dtype(f"{letter}{buffer_shape.element_bytes // (2 if as_pairs else 1)}")
        if array.dtype != dtype:
            raise InputError(f"The {role} of {self.transform} is {dtype}, not {array.dtype}.")
        padding = (
            ""
            if buffer_shape.embedding == buffer_shape.shape
            else " In place, each real line is padded."
        )
        row = (*buffer_shape.embedding, 2) if as_pairs else buffer_shape.embedding
        wanted = (buffer_shape.batch, *row) if buffer_shape.batch > 1 else row
        # A flat array has no shape to get wrong; any other must end in the plan's own axes.
        shape = tuple(array.shape)
        if math.prod(shape) != math.prod(wanted) or (len(shape) > 1 and shape[-len(row) :] != row):
            raise InputError(f"The {role} must have shape {wanted}, not {shape}.{padding}")
