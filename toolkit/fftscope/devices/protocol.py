"""A device, shaped like the C API: handles and pointers are integers, and statuses are values."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from fftscope.core.amounts import MIB
from fftscope.core.layout import BufferShape
from fftscope.core.provenance import DeviceInfo
from fftscope.core.transform import Transform
from fftscope.devices.platform import Platform

if TYPE_CHECKING:  # a question that the model answers needs no NumPy
    from numpy.typing import DTypeLike, NDArray

    from fftscope.devices.signal import Signal

# Up to this much outside every process is the driver's own. An H200 shows 9 MiB, or 14 with two.
DRIVER_BYTES = 64 * MIB


class MemoryReading(NamedTuple):
    free_bytes: int  # by cudaMemGetInfo
    nvml_used_bytes: int | None = None  # the whole card
    nvml_process_bytes: int | None = None  # this process, where NVML lists it under its own id
    platform: Platform = Platform()  # which says what the figures mean


class Difference(NamedTuple):
    """Sums over a whole buffer, in float64. Any NaN in the buffer makes `worst` infinite."""

    error_energy: float
    expected_energy: float
    worst: float


class ElementwiseOps(Protocol):
    """The element-wise work around an FFT. None of it allocates device memory."""

    def fill(self, pointer: int, signal: Signal) -> str: ...

    def fill_noise(self, pointer: int, nbytes: int, precision: str) -> str:
        """Set every value to one from -1 to 1, which is much quicker than `fill`."""

    def poison(self, pointer: int, nbytes: int) -> str:
        """Set every value to NaN, so that an output left unwritten cannot pass."""

    def poison_elements(self, pointer: int, buffer_shape: BufferShape) -> str:
        """The same for the elements that it addresses, and not for its gaps."""

    def count_written(self, pointer: int, buffer_shape: BufferShape) -> tuple[str, int]:
        """How many of its elements no longer hold the poison, bit for bit."""

    def compare(self, pointer: int, signal: Signal) -> tuple[str, Difference]: ...

    def compare_rows(self, pointer: int, buffer_shape: BufferShape) -> tuple[str, Difference]:
        """Compare every row with row 0."""

    def multiply_conjugate(
        self, target: int, other: int, buffer_shape: BufferShape, scale: float
    ) -> str:
        """target *= conj(other) * scale, for complex buffers."""


class DeviceCalls(Protocol):
    """The C calls of a plan's life."""

    @property
    def info(self) -> DeviceInfo: ...

    def malloc(self, nbytes: int) -> tuple[str, int]: ...

    def free(self, pointer: int) -> str: ...

    def upload(self, pointer: int, values: NDArray[Any]) -> str: ...

    def download(self, pointer: int, count: int, dtype: DTypeLike) -> tuple[str, NDArray[Any]]: ...

    def create(self) -> tuple[str, int]: ...

    def set_auto_allocation(self, handle: int, enabled: bool) -> str: ...

    def make_plan(self, handle: int, transform: Transform, /) -> tuple[str, int]:
        """Plan with the 64-bit planner. Returns the status and the work area's size."""

    def set_work_area(self, handle: int, pointer: int) -> str: ...

    def use_current_stream(self, handle: int) -> tuple[str, int]:
        """Bind the plan to CuPy's current stream. Returns the status and that stream."""

    def execute(
        self, handle: int, source: int, target: int, direction: int, as_type: str | None = None
    ) -> str:
        """cufftXtExec, or the typed function that `as_type` names, such as "R2C"."""

    def destroy(self, handle: int) -> str: ...

    def synchronize(self) -> str:
        """Wait for the device. An error here is sticky: the context is of no further use."""


class Device(DeviceCalls, Protocol):
    """The calls, and what it takes to measure and check them."""

    @property
    def kernels(self) -> ElementwiseOps: ...

    def clock(self) -> float | None:
        """Host seconds, for timing a blocking call; None where they say nothing about a GPU."""

    def timed(self, launch: Callable[[], str]) -> tuple[str, float | None]:
        """Run `launch` to completion. Returns its status and its time on the device."""

    def timed_warm(self, launch: Callable[[], str], repeats: int) -> tuple[str, list[float]]:
        """The same for `repeats` launches in a row, after one that is not timed."""

    def memory(self) -> MemoryReading: ...

    def why_shared(self) -> str | None:
        """Why others, or the host, may need this memory. None if it is known to be ours alone."""

    def why_not_computed(self, transform: Transform) -> str | None:
        """Why executing it would only be accounted for, or None if it gives a real output."""
