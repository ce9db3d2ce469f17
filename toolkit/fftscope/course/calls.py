"""cuFFT's C calls as a learner makes them: every mistake is possible, and recorded."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fftscope.core.amounts import format_bytes, parse_shape
from fftscope.core.callsite import UNKNOWN_SITE, CallSites
from fftscope.core.errors import InputError
from fftscope.core.events import Event, HandleEvent
from fftscope.core.provenance import DeviceInfo
from fftscope.core.status import CUDA_CODES, CUFFT_STATUSES, SUCCESS, succeeded
from fftscope.core.transform import (
    FORWARD,
    INVERSE,
    MAX_POINTS,
    TYPES,
    Transform,
    unchecked,
    with_padding_stated,
)
from fftscope.devices.listeners import scope_listeners
from fftscope.devices.owned import parse_dtype

Samples = NDArray[np.complex64]

REFUSED = "refused by fftscope"
_MOST_EVENTS = 2_000_000
_MOST_DOWNLOAD_BYTES = 2**30


class Status(str):
    """A status by its name. As in C, success is false and 0, and a failure is true."""

    def __bool__(self) -> bool:
        return not succeeded(self)

    def __index__(self) -> int:
        if self in CUFFT_STATUSES:
            return CUFFT_STATUSES.index(self)
        return CUDA_CODES.get(self, -1 if self else 0)

    def __eq__(self, other: object) -> bool:
        return self.__index__() == other if isinstance(other, int) else str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __repr__(self) -> str:
        return str(self)


class Handle(int):
    """A plan's number. Its identity lets the ledger see a stale one, which cuFFT cannot."""


def _integer(value: Any, what: str, bits: int = 63) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        hint = " Calls return (status, value): unpack both." if isinstance(value, tuple) else ""
        raise InputError(
            f"The {what} must be an integer, not {type(value).__name__}.{hint}"
        ) from None
    if abs(number) >= 2**bits:
        raise InputError(f"The {what} is {number}, which does not fit its C type.")
    return number


def _pointer(value: Any) -> int:
    return _integer(value, "pointer") % 2**63


def _transform(shape: Any, type_: str, batch: int) -> Transform:
    if isinstance(shape, Transform):
        if (type_, batch) != ("C2C", 1):
            raise InputError("A Transform has its own type and batch. Leave those arguments out.")
        return shape
    if not isinstance(type_, str):
        raise InputError(f"A plan's type comes after its shape, and is one of {', '.join(TYPES)}.")
    kind, precision = TYPES.get(type_.upper().removeprefix("CUFFT_"), ("", "single"))
    lengths, count = (
        tuple(_integer(n, "size") for n in parse_shape(shape)),
        _integer(batch, "batch"),
    )
    transform = unchecked(shape=lengths, batch=count, kind=kind, precision=precision)
    if abs(transform.points) > MAX_POINTS:
        raise InputError("This plan is too large: size × batch is over 2^40 points.")
    return transform


class RecordedCalls:
    """Each method is named after its C function, and returns the status first."""

    FORWARD, INVERSE = FORWARD, INVERSE

    def __init__(self, perform: Callable[..., Any], info: DeviceInfo) -> None:
        self._perform, self.info = perform, info
        self._events: list[Event] = []
        self._sites = CallSites()
        self._handles: dict[int, Handle] = {}
        self._after_execute: Callable[[int], None] | None = None

    def malloc(self, nbytes: int) -> tuple[Status, int]:
        event = self._record("malloc", _integer(nbytes, "size"))
        return _status(event), event.pointer

    def free(self, pointer: int) -> Status:
        return _status(self._record("free", _pointer(pointer)))

    def upload(self, pointer: int, values: ArrayLike) -> Status:
        """Copy an array's bytes to the device, as they are: nothing converts their type."""
        array = np.ascontiguousarray(values)
        if array.dtype.kind not in "biufc":
            raise InputError(f"upload takes an array of numbers, not of {array.dtype}.")
        return self._checked("upload", self._perform("upload", _pointer(pointer), array))

    def download(
        self, pointer: int, count: int, dtype: DTypeLike = np.complex64
    ) -> tuple[Status, NDArray[Any]]:
        count, dtype = _integer(count, "count"), parse_dtype(dtype)
        if not 0 <= count * dtype.itemsize <= _MOST_DOWNLOAD_BYTES:
            raise InputError(
                f"download takes up to {format_bytes(_MOST_DOWNLOAD_BYTES)} of numbers."
            )
        answer, values = self._perform("download", _pointer(pointer), count, dtype)
        status = self._checked("download", answer)
        return status, np.zeros(count, dtype) if status else values

    def multiply_conjugate(self, target: int, other: int, count: int) -> Status:
        """target[i] *= conj(other[i]), for `count` complex64 values."""
        arguments = _pointer(target), _pointer(other), _integer(count, "count")
        return self._checked("multiply", self._perform("multiply_conjugate", *arguments))

    def plan(
        self, shape: int | Iterable[int], type: str = "C2C", batch: int = 1
    ) -> tuple[Status, int]:
        """cufftPlanMany: create a handle and plan it. On failure the handle is 0."""
        return self._issue(self._record("plan_many", _transform(shape, type, batch)))

    def create(self) -> tuple[Status, int]:
        return self._issue(self._record("create"))

    def set_auto_allocation(self, handle: int, enabled: bool) -> Status:
        return Status(
            self._perform("set_auto_allocation", _integer(handle, "plan", 31), bool(enabled))
        )

    def make_plan(
        self, handle: int, shape: Any, padded: bool = False, *, type: str = "C2C", batch: int = 1
    ) -> tuple[Status, int]:
        """cufftMakePlanMany: plan a created handle. Returns the work area's size."""
        if not isinstance(padded, bool):
            raise InputError('Give make_plan its type and batch by name: type="C2C", batch=8.')
        transform = _transform(shape, type, batch)
        if padded and transform.is_valid:
            transform = with_padding_stated(transform)
        event = self._on_handle("make_plan", handle, transform)
        return _status(event), event.work_bytes or 0

    def set_work_area(self, handle: int, pointer: int) -> Status:
        return _status(self._on_handle("set_work_area", handle, _pointer(pointer)))

    def execute(
        self, handle: int, source: int, target: int, direction: int, as_type: str | None = None
    ) -> Status:
        """cufftXtExec, or the cufftExec function that `as_type` names."""
        pointers = _pointer(source), _pointer(target)
        event = self._on_handle(
            "execute", handle, *pointers, _integer(direction, "direction", 31), as_type
        )
        if event.ok and self._after_execute:
            self._after_execute(pointers[1])
        return _status(event)

    def exec_c2c(self, handle: int, source: int, target: int, direction: int) -> Status:
        return self.execute(handle, source, target, direction, "C2C")

    def exec_r2c(self, handle: int, source: int, target: int) -> Status:
        return self.execute(handle, source, target, FORWARD, "R2C")

    def exec_c2r(self, handle: int, source: int, target: int) -> Status:
        return self.execute(handle, source, target, INVERSE, "C2R")

    def exec_z2z(self, handle: int, source: int, target: int, direction: int) -> Status:
        return self.execute(handle, source, target, direction, "Z2Z")

    def exec_d2z(self, handle: int, source: int, target: int) -> Status:
        return self.execute(handle, source, target, FORWARD, "D2Z")

    def exec_z2d(self, handle: int, source: int, target: int) -> Status:
        return self.execute(handle, source, target, INVERSE, "Z2D")

    def destroy(self, handle: int) -> Status:
        event = self._on_handle("destroy", handle)
        self._handles.pop(event.handle, None)
        return _status(event)

    def synchronize(self) -> Status:
        return Status(self._perform("synchronize"))

    def room_bytes(self) -> int:
        """How much of the budget can still be allocated."""
        return int(self._perform("room_bytes"))

    def use_current_stream(self, handle: int) -> tuple[str, int]:
        return SUCCESS, 0

    def _checked(self, name: str, answer: str) -> Status:
        return (
            Status(answer)
            if succeeded(answer)
            else _status(self._record("other_call", name, answer))
        )

    def _issue(self, event: HandleEvent) -> tuple[Status, int]:
        if not event.ok:
            return _status(event), 0
        handle = self._handles[event.handle] = Handle(event.handle)
        return _status(event), handle

    def _on_handle(self, call: str, handle: int, *arguments: object) -> Any:
        stale = isinstance(handle, Handle) and self._handles.get(handle, handle) is not handle
        return self._record(call, _integer(handle, "plan", 31), *arguments, stale=stale)

    def _record(self, call: str, *arguments: object, stale: bool = False) -> Any:
        if len(self._events) >= _MOST_EVENTS:
            raise InputError(f"A scope records {_MOST_EVENTS:,} calls at most. Is a loop endless?")
        event = self._perform(call, *arguments)
        event.site = self._sites.running() or UNKNOWN_SITE
        if stale:
            event.stale = True
        self._events.append(event)
        for listener in scope_listeners:
            listener(self.info, self._events)
        return event


def _status(event: Event) -> Status:
    return Status(event.status or REFUSED)


def corrupt_row(gpu: RecordedCalls, row: int, points: int) -> str:
    """After every execution, spoil one value of `row`. Returns the label to show with it."""

    def spoil(output: int) -> None:
        gpu.upload(output + 8 * (row * points + points // 3), np.complex64(1e3))

    gpu._after_execute = spoil
    return f"Injected fault: fftscope overwrites one value in row {row}. It is not cuFFT's doing."
