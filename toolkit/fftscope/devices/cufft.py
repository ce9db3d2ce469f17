"""The real device: cuFFT's C API and plain cudaMalloc, with no pool, plan cache or retry."""

import time
import uuid
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fftscope.core import status
from fftscope.core.errors import UnavailableError
from fftscope.core.provenance import (
    MEASURED,
    DeviceInfo,
    format_cuda_version,
    format_cufft_version,
    require_device,
)
from fftscope.core.transform import DATA_TYPE_CODES, KINDS, TYPES, Transform
from fftscope.devices.cards import NvmlCard
from fftscope.devices.cuda_kernels import CudaKernels
from fftscope.devices.cuda_stack import CudaStack, first_line, load_cuda, why_cannot_start
from fftscope.devices.driver import CudaDriver
from fftscope.devices.protocol import MemoryReading

_UNKNOWN_TYPE = 0x7F
_NULL = 0
_DEFAULT_LAYOUT = (_NULL, 1, 0)  # with a stride and a distance that cuFFT then ignores
# Ample time for the host to queue an execution. A plan's first may have kernels to load.
_LAUNCH_SECONDS, _FIRST_LAUNCH_SECONDS = 50e-6, 1e-3


def list_cards() -> list[DeviceInfo]:
    """Every visible card. This creates no context, so it takes no device memory."""
    stack = load_cuda()
    return [_describe_card(stack, index)[0] for index in range(stack.device_count)]


def _describe_card(stack: CudaStack, index: int) -> tuple[DeviceInfo, NvmlCard]:
    runtime = stack.cupy.cuda.runtime
    properties = runtime.getDeviceProperties(index)
    # CuPy reads the UUID as a C string: it may be cut short at a zero byte, or run on.
    raw_uuid = properties["uuid"][:16].ljust(16, b"\0")
    nvml = NvmlCard(f"GPU-{uuid.UUID(bytes=raw_uuid)}", runtime.deviceGetPCIBusId(index))
    info = DeviceInfo(
        backend="cufft",
        index=index,
        name=properties["name"].decode(errors="replace"),
        source=MEASURED,
        total_bytes=properties["totalGlobalMem"],
        free_bytes=nvml.free_bytes(),
        cufft_version=format_cufft_version(stack.cufft.get_version()),
        compute_capability=f"{properties['major']}.{properties['minor']}",
        driver_version=nvml.driver_version,
        cuda_version=format_cuda_version(runtime.driverGetVersion()),
        bandwidth=CudaDriver().bandwidth(index),
    )
    return info, nvml


class CufftDevice:
    def __init__(self, index: int) -> None:
        stack = load_cuda()
        require_device(index, stack.device_count)
        self._cupy, self._cufft = stack.cupy, stack.cufft
        self._runtime = stack.cupy.cuda.runtime
        self.info, self._nvml = _describe_card(stack, index)
        self._platform = CudaDriver().platform(index)
        self._last_free_bytes = 0
        try:
            self._runtime.setDevice(index)
            self._runtime.free(0)  # creates the context
            self._events = [self._cupy.cuda.Event(), self._cupy.cuda.Event()]
            self.kernels = CudaKernels(self._cupy, self._cuda)
        except Exception as error:
            raise UnavailableError(
                f"Cannot start CUDA on device {index}, {self.info.name} ({first_line(error)}). "
                f"{self._platform.why_locked() or why_cannot_start(stack, index)}"
            ) from error
        # The first plan in a process loads kernels that stay. Budgets count from after that.
        _, handle = self.create()
        self.make_plan(handle, Transform(64))
        self.destroy(handle)

    def malloc(self, nbytes: int) -> tuple[str, int]:
        answer, pointer = self._cuda_value(lambda: self._runtime.malloc(nbytes % 2**64))
        return answer, pointer or 0

    def free(self, pointer: int) -> str:
        return self._cuda(lambda: self._runtime.free(pointer))

    def upload(self, pointer: int, values: NDArray[Any]) -> str:
        packed = np.ascontiguousarray(values)
        return self._copy(pointer, packed.ctypes.data, packed.nbytes, "memcpyHostToDevice")

    def download(self, pointer: int, count: int, dtype: DTypeLike) -> tuple[str, NDArray[Any]]:
        values = np.empty(count, dtype)
        answer = self._copy(values.ctypes.data, pointer, values.nbytes, "memcpyDeviceToHost")
        return answer, values if status.succeeded(answer) else values[:0]

    def create(self) -> tuple[str, int]:
        return self._call(self._cufft.create)

    def set_auto_allocation(self, handle: int, enabled: bool) -> str:
        return self._call(self._cufft.set_auto_allocation, handle, int(enabled))[0]

    def make_plan(self, handle: int, transform: Transform) -> tuple[str, int]:
        if transform.kind not in KINDS or transform.precision not in DATA_TYPE_CODES:
            # No cudaDataType stands for this, so ask the planner that takes a cufftType.
            untyped = (*_DEFAULT_LAYOUT, *_DEFAULT_LAYOUT, _UNKNOWN_TYPE)
            return self._call(self._cufft.make_plan_many64, handle, 1, [1], *untyped, 1)
        if not transform.shape:
            return status.INVALID_VALUE, 0
        real, complex_ = DATA_TYPE_CODES[transform.precision]
        source: tuple[Any, ...] = _DEFAULT_LAYOUT
        target: tuple[Any, ...] = _DEFAULT_LAYOUT
        if layout := transform.layout:
            source = list(layout.inembed) or _NULL, layout.istride, layout.idist
            target = list(layout.onembed) or _NULL, layout.ostride, layout.odist
        source += (real if transform.kind == "r2c" else complex_,)
        target += (real if transform.kind == "c2r" else complex_,)
        arguments = (transform.rank, list(transform.shape), *source, *target, transform.batch)
        return self._call(self._cufft.xt_make_plan_many, handle, *arguments, complex_)

    def set_work_area(self, handle: int, pointer: int) -> str:
        return self._call(self._cufft.set_work_area, handle, pointer)[0]

    def use_current_stream(self, handle: int) -> tuple[str, int]:
        stream = self._cupy.cuda.get_current_stream().ptr
        return self._call(self._cufft.set_stream, handle, stream)[0], stream

    def execute(
        self, handle: int, source: int, target: int, direction: int, as_type: str | None = None
    ) -> str:
        function = getattr(self._cufft, f"exec_{as_type.lower()}" if as_type else "xt_exec")
        directed = as_type is None or TYPES[as_type][0] == "c2c"
        return self._call(function, handle, source, target, *[direction] * directed)[0]

    def destroy(self, handle: int) -> str:
        return self._call(self._cufft.destroy, handle)[0]

    def synchronize(self) -> str:
        return self._cuda(self._runtime.deviceSynchronize)

    def clock(self) -> float | None:
        return time.perf_counter()

    def timed(self, launch: Callable[[], str]) -> tuple[str, float | None]:
        answer, seconds = self._time(launch, 1, _FIRST_LAUNCH_SECONDS)
        return answer, seconds[0] if seconds else None

    def timed_warm(self, launch: Callable[[], str], repeats: int) -> tuple[str, list[float]]:
        if not status.succeeded(answer := launch()):
            return answer, []
        return self._time(launch, repeats, repeats * _LAUNCH_SECONDS)

    def _time(
        self, launch: Callable[[], str], repeats: int, queueing_seconds: float
    ) -> tuple[str, list[float]]:
        while len(self._events) <= repeats:
            self._events.append(self._cupy.cuda.Event())
        events, answer = self._events[: repeats + 1], status.SUCCESS
        self._cuda(lambda: self.kernels.stall(queueing_seconds))
        self._cuda(events[0].record)
        for event in events[1:]:
            if not status.succeeded(answer := launch()):
                break
            self._cuda(event.record)
        for outcome in (answer, self.synchronize()):
            if not status.succeeded(outcome):
                return outcome, []
        elapsed = self._cupy.cuda.get_elapsed_time
        return answer, [elapsed(start, stop) / 1000 for start, stop in pairwise(events)]

    def memory(self) -> MemoryReading:
        # A poisoned context cannot be read, and can neither take nor release memory.
        if reading := self._cuda_value(self._runtime.memGetInfo)[1]:
            self._last_free_bytes = reading[0]
        used, own = self._nvml.used_bytes(), self._nvml.process_bytes()
        return MemoryReading(self._last_free_bytes, used, own, self._platform)

    def why_shared(self) -> str | None:
        return self._platform.why_shared() or self._nvml.why_shared()

    def why_not_computed(self, transform: Transform) -> str | None:
        return None

    def _call(self, function: Callable[..., int | None], *arguments: object) -> tuple[str, int]:
        try:
            return status.SUCCESS, function(*arguments) or 0
        except self._cufft.cuFFTError as error:
            return status.cufft_status(int(error.status)), 0
        except KeyError as error:  # nvmath cannot build its error for a status newer than itself
            return status.cufft_status(int(error.args[0])), 0

    def _copy(self, target: int, source: int, nbytes: int, way: str) -> str:
        kind = getattr(self._runtime, way)
        return self._cuda(lambda: self._runtime.memcpy(target, source, nbytes, kind))

    def _cuda(self, call: Callable[[], object]) -> str:
        return self._cuda_value(call)[0]

    def _cuda_value(self, call: Callable[[], Any]) -> tuple[str, Any]:
        try:
            return status.CUDA_SUCCESS, call()
        except (self._runtime.CUDARuntimeError, self._cupy.cuda.driver.CUDADriverError) as error:
            return str(error).partition(":")[0], None  # CuPy writes "name: description"


@cache
def open_card(index: int) -> CufftDevice:
    return CufftDevice(index)
