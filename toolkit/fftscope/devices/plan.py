"""`Plan`: a cuFFT plan that is always released, and refuses what cuFFT lets pass."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from fftscope.core.amounts import format_bytes
from fftscope.core.errors import InputError
from fftscope.core.layout import REAL_BYTES
from fftscope.core.status import MEMORY_STATUSES, REFUSED
from fftscope.core.transform import FORWARD, INVERSE, TransformLike, as_planned, as_transform
from fftscope.devices.operands import PlanSide
from fftscope.devices.owned import Buffer, Owner, WorkArea, require
from fftscope.devices.planning import new_plan
from fftscope.devices.protocol import DeviceCalls
from fftscope.model.choose import choose_model
from fftscope.model.model import Model
from fftscope.model.profile import ProfileLike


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
        self._input = PlanSide(self.transform, "input")
        self._output = PlanSide(self.transform, "output")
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
        if made.status in (*MEMORY_STATUSES, REFUSED):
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

        Neither direction is scaled, and an out-of-place C2R may overwrite `source`. With a layout,
        give a view that has the plan's strides, or the whole contiguous array.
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
        first = self._pointer(source, self._input)
        if self.transform.inplace:
            if target is not None and self._pointer(target, self._output) != first:
                raise InputError(
                    "This plan is in place. For a second array, plan with inplace=False."
                )
            return first, first
        if target is None:
            raise InputError("This plan is out of place, so it needs a target.")
        second = self._pointer(target, self._output)
        if first < second + self._output.nbytes and second < first + self._input.nbytes:
            raise InputError("The input and the output overlap. Use two arrays, or plan in place.")
        return first, second

    def _pointer(self, array: Any, side: PlanSide) -> int:
        role = side.role
        if isinstance(array, Buffer):
            if array._calls is not self._calls:
                raise InputError(f"The {role} Buffer is on another device than the plan.")
            pointer, is_whole = array.pointer, True
        elif (
            self._is_local
            and hasattr(array, "__cuda_array_interface__")
            and hasattr(array, "flags")
        ):
            if array.device.id != self._calls.info.index:
                raise InputError(f"The {role} is on GPU {array.device.id}, and the plan is not.")
            pointer, is_whole = array.data.ptr, array.flags.c_contiguous
        else:
            wanted = "a CuPy array or a Buffer" if self._is_local else "a Buffer"
            raise InputError(f"The {role} must be {wanted}, not {type(array).__name__}.")
        if is_whole:
            side.check_whole(array)
        else:
            side.check_view(array)
        if pointer % (2 * REAL_BYTES[self.transform.precision]):
            raise InputError(f"The {role} is not aligned to a complex value. Pass a copy of it.")
        return pointer
