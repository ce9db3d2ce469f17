"""Device memory with an owner: `Buffer` and `WorkArea`, released on every path."""

import math
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fftscope.core.amounts import format_bytes, parse_shape
from fftscope.core.errors import DeviceError, InputError, UnavailableError
from fftscope.core.status import REFUSED, succeeded
from fftscope.devices.cuda_stack import load_cuda
from fftscope.devices.cufft import open_card
from fftscope.devices.listeners import OwnerListener, ResourceRole, owner_listeners
from fftscope.devices.protocol import Device, DeviceCalls

_POOL_ADVICE = "cupy.get_default_memory_pool().free_all_blocks() returns CuPy's idle memory."


@cache
def _runtime() -> Any:
    try:
        return load_cuda().cupy.cuda.runtime
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Without a GPU, pass on=gpu inside fftscope.scope."
        ) from error


def current_card() -> Device:
    """CuPy's current device, in this process."""
    return open_card(_runtime().getDevice())


def parse_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    with suppress(TypeError):
        if (parsed := np.dtype(dtype)).kind in "biufc":
            return parsed
    raise InputError(f"{dtype!r} is not a numeric data type, such as numpy.complex64.")


def require(answer: str | None, doing: str, advice: str = "") -> None:
    if not succeeded(answer):
        outcome = "would go over the budget" if answer == REFUSED else f"failed with {answer}"
        raise DeviceError(f"{doing} {outcome}. {advice}".strip(), str(answer))


class Owner:
    """Releases once: on leaving `with`, on `close`, or failing those when it is collected."""

    _role: ResourceRole = "buffer"

    def __init__(self, on: DeviceCalls | None) -> None:
        self._calls: DeviceCalls = current_card() if on is None else on
        self._is_local = on is None
        self._lock = threading.RLock()
        self._release: Callable[[], object] | None = None
        self.closed = False

    def _own(self, release: Callable[[int], str], number: int) -> None:
        self._when_released: list[Callable[[], object]] = [partial(release, number)]
        if self._is_local:
            finalizer = self._release = weakref.finalize(self, _call_each, self._when_released)
            finalizer.atexit = False  # CUDA may have shut down by then
        else:  # a scope releases what is left, and a collection must not call into its worker
            self._release = lambda: release(number)

    @property
    def _listeners(self) -> Sequence[OwnerListener]:
        return owner_listeners if self._is_local else ()

    @property
    def _pool_advice(self) -> str:
        return _POOL_ADVICE if self._is_local else ""

    def _disown(self) -> None:
        release, self._release = self._release, None
        if release:
            release()

    def _require_usable(self) -> None:
        name = type(self).__name__
        if self.closed:
            raise InputError(f"This {name} has been closed. Use it inside its with block.")
        if self._is_local and self._calls is not current_card():
            raise InputError(f"This {name} belongs to another GPU than CuPy's current one.")

    def close(self) -> None:
        with self._lock:
            self.closed = True
            self._disown()

    def __enter__(self) -> Self:
        self._require_usable()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        try:
            self.close()
        except Exception as second:
            if error is None:
                raise
            error.add_note(f"Releasing the {type(self).__name__} failed too: {second}")

    def __reduce__(self) -> Any:
        raise InputError(
            f"A {type(self).__name__} has one owner, so it cannot be copied or pickled."
        )

    def _allocate(self, nbytes: int) -> int:
        answer, pointer = self._calls.malloc(nbytes)
        require(answer, f"Allocating {format_bytes(nbytes)}", self._pool_advice)
        self._own(self._calls.free, pointer)
        for listener in self._listeners:
            released = listener.allocated(self._calls.info.index, nbytes, self._role)
            self._when_released.append(released)
        return pointer


def _call_each(calls: Iterable[Callable[[], object]]) -> None:
    for call in calls:
        call()


class Buffer(Owner):
    """An array's worth of device memory, from cudaMalloc. `on` is a scope; by default the GPU."""

    def __init__(
        self,
        shape: int | tuple[int, ...],
        dtype: DTypeLike = np.complex64,
        *,
        on: DeviceCalls | None = None,
    ) -> None:
        self.shape, self.dtype = parse_shape(shape), parse_dtype(dtype)
        if min(self.shape, default=0) < 1:
            raise InputError(f"A Buffer holds one number or more, not the shape {self.shape}.")
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        super().__init__(on)
        self._pointer = self._allocate(self.nbytes)

    @property
    def pointer(self) -> int:
        self._require_usable()
        return self._pointer

    @property
    def array(self) -> Any:
        """A CuPy array over the buffer. It must not be used once the buffer is closed."""
        if not self._is_local:
            raise InputError("A scope's memory is not in this process. Use upload and download.")
        cupy = load_cuda().cupy
        memory = cupy.cuda.UnownedMemory(self.pointer, self.nbytes, self)
        return cupy.ndarray(self.shape, self.dtype, cupy.cuda.MemoryPointer(memory, 0))

    def upload(self, values: ArrayLike) -> None:
        given = np.asarray(values)
        if given.shape != self.shape or not np.can_cast(given.dtype, self.dtype, "same_kind"):
            raise InputError(
                f"This Buffer holds {self.shape} of {self.dtype}, "
                f"not {given.shape} of {given.dtype}."
            )
        self._wait()
        require(
            self._calls.upload(self.pointer, given.astype(self.dtype, copy=False)), "The upload"
        )

    def download(self) -> NDArray[Any]:
        self._wait()
        answer, values = self._calls.download(self.pointer, math.prod(self.shape), self.dtype)
        require(answer, "The download")
        return values.reshape(self.shape)

    def _wait(self) -> None:
        """A plain copy does not wait for work on a non-blocking stream."""
        self._require_usable()
        require(self._calls.synchronize(), "Earlier work on the device")


class WorkArea(Owner):
    """One work area for several plans. It grows to the largest need, and they take turns in it."""

    _role: ResourceRole = "work"

    def __init__(self, *, on: DeviceCalls | None = None) -> None:
        super().__init__(on)
        self.nbytes = self._pointer = 0
        self._stream: int | None = None

    def _reserve(self, nbytes: int) -> int:
        with self._lock:
            self._require_usable()
            if nbytes > self.nbytes:
                # Free first, so that both are never held. After a failure the next user retries.
                self._disown()
                self.nbytes = self._pointer = 0
                self._pointer = self._allocate(nbytes)
                self.nbytes = nbytes
            return self._pointer

    def _take_turn(self, stream: int) -> None:
        """Work on one stream is ordered; another stream must wait for it."""
        if self._stream not in (None, stream):
            require(self._calls.synchronize(), "Earlier work on the device")
        self._stream = stream
