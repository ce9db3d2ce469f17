"""cuFFT's C calls as a learner makes them: every mistake is possible, and recorded."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fftscope.core.amounts import format_bytes
from fftscope.core.callsite import UNKNOWN_SITE, CallSite, CallSites
from fftscope.core.errors import InputError
from fftscope.core.events import (
    DEFAULT_STREAM,
    Copy,
    DeviceFinished,
    Event,
    HandleEvent,
    StreamEvent,
)
from fftscope.core.provenance import DeviceInfo
from fftscope.core.status import CUDA_CODES, CUFFT_STATUSES, REFUSED, SUCCESS, succeeded
from fftscope.core.transform import FORWARD, INVERSE, Transform, with_padding_stated
from fftscope.course.arguments import (
    INT_BITS,
    read_integer,
    read_plan,
    read_plan_many,
    read_pointer,
)
from fftscope.devices.listeners import scope_listeners
from fftscope.devices.owned import parse_dtype

Samples = NDArray[np.complex64]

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


class Upload(NamedTuple):
    where: str
    nbytes: int
    dtype: np.dtype[Any] | None  # None in C, where a copy has no type


class RecordedCalls:
    """Each method is named after its C function, and returns the status first."""

    FORWARD, INVERSE = FORWARD, INVERSE

    def __init__(self, perform: Callable[..., Any], info: DeviceInfo) -> None:
        self._perform, self.info = perform, info
        self._events: list[Event] = []
        self._find_site: Callable[[], CallSite | None] = CallSites().running
        self._handles: dict[int, Handle] = {}
        self._plan_streams: dict[int, int] = {}
        self._after_execute: Callable[[int], None] | None = None
        # Told of the values that pass between host and device, and whether they go up.
        self._on_crossing: Callable[[NDArray[Any], bool], None] = lambda values, is_upload: None
        self._uploads: list[Upload] = []
        self._stream_events = 0

    def malloc(self, nbytes: int) -> tuple[Status, int]:
        event = self._record("malloc", read_integer(nbytes, "size"))
        return _status(event), event.pointer

    def free(self, pointer: int) -> Status:
        event = self._record("free", read_pointer(pointer))
        self._order(DeviceFinished())  # as cudaFree waits for the device
        return _status(event)

    def upload(self, pointer: int, values: ArrayLike) -> Status:
        """Copy an array's bytes to the device, as they are: nothing converts their type."""
        array = np.ascontiguousarray(values)
        if array.dtype.kind not in "biufc":
            raise InputError(f"upload takes an array of numbers, not of {array.dtype}.")
        target = read_pointer(pointer)
        answer = self._perform("upload", target, array)
        status = self._copied("upload", answer, Copy(source=0, target=target, nbytes=array.nbytes))
        self._on_crossing(array, True)
        self._uploads.append(Upload(self._events[-1].site.where, array.nbytes, array.dtype))
        return status

    def download(
        self, pointer: int, count: int, dtype: DTypeLike = np.complex64
    ) -> tuple[Status, NDArray[Any]]:
        count, dtype = read_integer(count, "count"), parse_dtype(dtype)
        if not 0 <= count * dtype.itemsize <= _MOST_DOWNLOAD_BYTES:
            raise InputError(
                f"download takes up to {format_bytes(_MOST_DOWNLOAD_BYTES)} of numbers."
            )
        source = read_pointer(pointer)
        answer, values = self._perform("download", source, count, dtype)
        copy = Copy(source=source, target=0, nbytes=count * dtype.itemsize)
        status = self._copied("download", answer, copy)
        self._on_crossing(values, False)
        return status, np.zeros(count, dtype) if status else values

    def multiply_conjugate(self, target: int, other: int, count: int) -> Status:
        """target[i] *= conj(other[i]), for `count` complex64 values."""
        target, other = read_pointer(target), read_pointer(other)
        count = read_integer(count, "count")
        answer = self._perform("multiply_conjugate", target, other, count)
        return self._copied("multiply", answer, Copy(source=other, target=target, nbytes=8 * count))

    def plan(
        self, shape: Transform | int | Iterable[int], type: str = "C2C", batch: int = 1
    ) -> tuple[Status, int]:
        """cufftPlanMany: create a handle and plan it. On failure the handle is 0."""
        return self._issue(self._record("plan_many", read_plan(shape, type, batch)))

    def plan_many(
        self,
        rank: int,
        n: Iterable[int],
        inembed: Iterable[int] | None,
        istride: int,
        idist: int,
        onembed: Iterable[int] | None,
        ostride: int,
        odist: int,
        type: str,
        batch: int,
    ) -> tuple[Status, int]:
        """cufftPlanMany with its own arguments, and None for NULL. No layout is corrected."""
        reads, writes = (inembed, istride, idist), (onembed, ostride, odist)
        transform, ignored = read_plan_many(rank, n, reads, writes, type, batch)
        return self._issue(self._record("plan_many", transform, ignored_layout=ignored))

    def create(self) -> tuple[Status, int]:
        return self._issue(self._record("create"))

    def set_auto_allocation(self, handle: int, enabled: bool) -> Status:
        return Status(
            self._perform(
                "set_auto_allocation", read_integer(handle, "plan", INT_BITS), bool(enabled)
            )
        )

    def make_plan(
        self, handle: int, shape: Any, padded: bool = False, *, type: str = "C2C", batch: int = 1
    ) -> tuple[Status, int]:
        """cufftMakePlanMany: plan a created handle. Returns the work area's size."""
        if not isinstance(padded, bool):
            raise InputError('Give make_plan its type and batch by name: type="C2C", batch=8.')
        transform = read_plan(shape, type, batch)
        if padded and transform.layout:
            raise InputError("A layout states its own padding. Leave padded out.")
        if padded and transform.is_valid:
            transform = with_padding_stated(transform)
        event = self._on_handle("make_plan", handle, transform)
        return _status(event), event.work_bytes or 0

    def set_work_area(self, handle: int, pointer: int) -> Status:
        return _status(self._on_handle("set_work_area", handle, read_pointer(pointer)))

    def execute(
        self, handle: int, source: int, target: int, direction: int, as_type: str | None = None
    ) -> Status:
        """cufftXtExec, or the cufftExec function that `as_type` names."""
        pointers = read_pointer(source), read_pointer(target)
        direction = read_integer(direction, "direction", INT_BITS)
        return self._execute(handle, *pointers, direction, as_type)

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
        self._plan_streams.pop(event.handle, None)
        return _status(event)

    def synchronize(self) -> Status:
        answer = Status(self._perform("synchronize"))
        self._order(DeviceFinished())
        return answer

    def room_bytes(self) -> int:
        """How much of the budget can still be allocated."""
        return int(self._perform("room_bytes"))

    def use_current_stream(self, handle: int) -> tuple[str, int]:
        return SUCCESS, 0

    def _execute(self, handle: int, *arguments: object, **known_here: object) -> Status:
        event = self._on_handle("execute", handle, *arguments, **known_here)
        event.stream = self._plan_streams.get(event.handle, DEFAULT_STREAM)
        if event.ok and self._after_execute:
            self._after_execute(event.target)
        return _status(event)

    def _copied(self, name: str, answer: str, copy: Copy) -> Status:
        return self._order(copy) if succeeded(answer) else self._failed(name, answer)

    def _failed(self, name: str, answer: str) -> Status:
        return _status(self._record("other_call", name, answer))

    def _order(self, event: StreamEvent) -> Status:
        """Keep what the rules need to know of a stream's work. It is no step of the report."""
        if self._stream_events >= _MOST_EVENTS:
            raise InputError(
                f"A scope records {_MOST_EVENTS:,} copies and waits at most. Is a loop endless?"
            )
        self._stream_events += 1
        event.used_bytes = self._events[-1].used_bytes if self._events else 0
        self._keep(event)
        return _status(event)

    def _issue(self, event: HandleEvent) -> tuple[Status, int]:
        if not event.ok:
            return _status(event), 0
        handle = self._handles[event.handle] = Handle(event.handle)
        return _status(event), handle

    def _on_handle(self, call: str, handle: int, *arguments: object, **known_here: object) -> Any:
        stale = isinstance(handle, Handle) and self._handles.get(handle, handle) is not handle
        number = read_integer(handle, "plan", INT_BITS)
        return self._record(call, number, *arguments, stale=stale, **known_here)

    def _record(self, call: str, *arguments: object, **known_here: object) -> Any:
        if len(self._events) - self._stream_events >= _MOST_EVENTS:
            raise InputError(f"A scope records {_MOST_EVENTS:,} calls at most. Is a loop endless?")
        event = self._perform(call, *arguments)
        for name, value in known_here.items():
            setattr(event, name, value)
        self._keep(event)
        return event

    def _keep(self, event: Event) -> None:
        event.site = self._find_site() or UNKNOWN_SITE
        self._events.append(event)
        for listener in scope_listeners:
            listener(self.info, self._events)


def _status(event: Event) -> Status:
    return Status(event.status or REFUSED)


def corrupt_row(gpu: RecordedCalls, row: int, points: int) -> str:
    """After every execution, spoil one value of `row`. Returns the label to show with it."""

    def spoil(output: int) -> None:
        gpu.upload(output + 8 * (row * points + points // 3), np.complex64(1e3))

    gpu._after_execute = spoil
    return f"Injected fault: fftscope overwrites one value in row {row}. It is not cuFFT's doing."
