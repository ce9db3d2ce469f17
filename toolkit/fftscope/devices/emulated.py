"""A device for machines with no GPU: the host's FFTs, the model's memory and cuFFT's statuses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import DTypeLike, NDArray

from fftscope.core import status
from fftscope.core.amounts import format_bytes
from fftscope.core.layout import MAX_RANK, REAL_BYTES, BufferShape
from fftscope.core.primes import has_large_prime, is_power_of_two
from fftscope.core.transform import FORWARD, INVERSE, KINDS, PRECISIONS, TYPES, Transform, unchecked
from fftscope.devices.host_arrays import arrange, read, write
from fftscope.devices.host_kernels import HostKernels
from fftscope.devices.host_memory import HOST_BYTES_LIMIT, HostMemory
from fftscope.devices.protocol import MemoryReading
from fftscope.model.cost import plan_cost
from fftscope.model.generations import Generation
from fftscope.model.model import Model
from fftscope.model.pages import PAGE_BYTES, Block, PageAccount, usable_bytes
from fftscope.model.plan_tables import is_temporary

MAX_COMPUTED_POINTS = 2**24
MAX_COMPUTED_AWKWARD_LENGTH = 2**22  # SciPy pads these too, at several times the memory
_NULL_PLAN = -1
_DIRECTIONS = {"c2c": (FORWARD, INVERSE), "r2c": (FORWARD,), "c2r": (INVERSE,)}


@dataclass
class _EmulatedPlan:
    auto_allocation: bool = True
    transform: Transform | None = None
    work_bytes: int = 0
    tables: list[Block] = field(default_factory=list)
    own_work_area: Block | None = None
    given_work_area: int = 0


def _refusal(transform: Transform, generation: Generation) -> str | None:
    if transform.kind not in KINDS or transform.precision not in PRECISIONS:
        return status.INVALID_TYPE
    if not 1 <= len(transform.shape) <= MAX_RANK:
        return status.INVALID_VALUE
    if min(transform.shape) < 1:
        return generation.length_below_one
    if transform.batch < 1:
        return status.INVALID_SIZE
    if transform.layout and not transform.layout.is_accepted:
        return status.INVALID_VALUE
    if transform.precision == "half" and not all(map(is_power_of_two, transform.shape)):
        return status.NOT_SUPPORTED
    return None


class EmulatedDevice:
    def __init__(self, model: Model, free_bytes: int | None = None) -> None:
        self._model, self.info = model, model.emulated_device(free_bytes)
        self._pages = PageAccount(usable_bytes(self.info.total_bytes))
        self._generation = model.calibration.generation
        self._table_pool = "tables" if self._generation.keeps_page_open else "data"
        if self._generation.keeps_page_open:
            self._pages.lend_page("tables")
            self._pages.lend_page("code")
        self._fault: str | None = None  # as on a GPU, it stays
        self._memory = HostMemory(self._pages)
        self._plans: dict[int, _EmulatedPlan] = {}
        self._spare_handles: list[int] = []
        self.kernels = HostKernels(self._memory.bytes_at)

    def malloc(self, nbytes: int) -> tuple[str, int]:
        if self._fault:
            return self._fault, 0
        # A negative size is a huge one once it is a size_t.
        pointer = self._memory.allocate(nbytes) if nbytes > 0 else None if nbytes else 0
        return (status.CUDA_OUT_OF_MEMORY, 0) if pointer is None else (status.CUDA_SUCCESS, pointer)

    def free(self, pointer: int) -> str:
        freed = pointer == 0 or self._memory.release(pointer)
        return status.CUDA_SUCCESS if freed else status.CUDA_INVALID_VALUE

    def upload(self, pointer: int, values: NDArray[Any]) -> str:
        if self._fault:
            return self._fault
        if values.nbytes > self._memory.bytes_left(pointer):
            return status.CUDA_INVALID_VALUE
        self._view(pointer, values.shape, values.dtype)[...] = values
        return status.CUDA_SUCCESS

    def download(self, pointer: int, count: int, dtype: DTypeLike) -> tuple[str, NDArray[Any]]:
        if self._fault:
            return self._fault, np.zeros(0, dtype)
        if count * np.dtype(dtype).itemsize > self._memory.bytes_left(pointer):
            return status.CUDA_INVALID_VALUE, np.zeros(0, dtype)
        return status.CUDA_SUCCESS, self._view(pointer, (count,), dtype).copy()

    def _view(self, pointer: int, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        return self._memory.bytes_at(pointer)[:nbytes].view(dtype).reshape(shape)

    def create(self) -> tuple[str, int]:
        # The lowest free number, as in cuFFT: this is how a stale handle finds another plan.
        handle = heappop(self._spare_handles) if self._spare_handles else len(self._plans) + 1
        self._plans[handle] = _EmulatedPlan()
        return status.SUCCESS, handle

    def set_auto_allocation(self, handle: int, enabled: bool) -> str:
        if handle not in self._plans:
            return status.INVALID_PLAN
        self._plans[handle].auto_allocation = enabled
        return status.SUCCESS

    def make_plan(self, handle: int, transform: Transform) -> tuple[str, int]:
        plan = self._plans.get(handle)
        if plan is None or plan.transform is not None:
            return status.INVALID_PLAN, 0
        if self._fault:
            return status.INTERNAL_ERROR, 0
        if refusal := _refusal(transform, self._generation):
            return refusal, 0
        cost = plan_cost(transform, self._model.calibration)
        if cost.status != status.SUCCESS:
            return cost.status, 0
        # On some cards a lone plan takes more than the page that its code opens.
        extra = self._model.calibration.plain_plan_bytes - PAGE_BYTES
        is_lone = extra > 0 and not any(other.transform for other in self._plans.values())
        allocations = (extra, *cost.allocations) if is_lone else cost.allocations
        if answer := self._take_tables(plan, allocations):
            return self._abandon(plan, answer)
        if (code := self._pages.take(cost.code_bytes, pool="code")) is None:
            return self._abandon(plan, status.INTERNAL_ERROR)
        plan.tables.append(code)
        if plan.auto_allocation and cost.work_bytes:
            plan.own_work_area = self._pages.take(cost.work_bytes)
            if plan.own_work_area is None:
                return self._abandon(plan, status.INTERNAL_ERROR)
        plan.transform, plan.work_bytes = transform, cost.work_bytes
        return status.SUCCESS, cost.work_bytes

    def set_work_area(self, handle: int, pointer: int) -> str:
        if (plan := self._plans.get(handle)) is None:
            return status.INVALID_PLAN
        self._release_work_area(plan)
        plan.given_work_area = pointer
        return status.SUCCESS

    def use_current_stream(self, handle: int) -> tuple[str, int]:
        return status.SUCCESS, 0

    def execute(
        self, handle: int, source: int, target: int, direction: int, as_type: str | None = None
    ) -> str:
        plan, generation = self._plans.get(handle), self._generation
        if plan is None:
            return status.INVALID_PLAN
        if (transform := plan.transform) is None:
            return generation.executing_unplanned or status.INVALID_PLAN  # in place of a crash
        # Newer versions run the plan, whichever function is called.
        is_mistyped = as_type and TYPES.get(as_type) != (transform.kind, transform.precision)
        if is_mistyped and generation.executing_as_another_type:
            return generation.executing_as_another_type
        alignment = 2 * REAL_BYTES[transform.precision]
        if direction not in _DIRECTIONS[transform.kind] or source % alignment or target % alignment:
            return status.INVALID_VALUE
        if plan.work_bytes and not (plan.own_work_area or plan.given_work_area):
            return status.NO_WORKSPACE
        if self._fault or (generation.checks_null_data and not (source and target)):
            return status.EXEC_FAILED
        if not (source and target):
            self._fault = status.CUDA_ILLEGAL_ADDRESS
            return status.SUCCESS
        # Zeros transform to zeros, so buffers that were never written need no host memory.
        written = self._memory.is_written(source) or self._memory.is_written(target)
        if written and self.why_not_computed(transform) is None:
            self._compute(transform, source, target, direction)
        return status.SUCCESS

    def destroy(self, handle: int) -> str:
        if (plan := self._plans.pop(handle, None)) is None:
            is_null = handle == _NULL_PLAN
            return self._generation.destroying_null_plan if is_null else status.INVALID_PLAN
        self._release(plan)
        heappush(self._spare_handles, handle)
        return status.SUCCESS

    def synchronize(self) -> str:
        return self._fault or status.CUDA_SUCCESS

    def clock(self) -> float | None:
        return None

    def timed(self, launch: Callable[[], str]) -> tuple[str, float | None]:
        return launch(), None

    def timed_warm(self, launch: Callable[[], str], repeats: int) -> tuple[str, list[float]]:
        return launch(), []

    def memory(self) -> MemoryReading:
        return MemoryReading(self.info.total_bytes - self._pages.used_bytes)

    def why_shared(self) -> str | None:
        return None

    def why_not_computed(self, transform: Transform) -> str | None:
        if transform.points > MAX_COMPUTED_POINTS:
            return f"the emulated device computes up to {MAX_COMPUTED_POINTS:,} points (4096²)"
        if transform.data_bytes > HOST_BYTES_LIMIT:
            return f"the emulated device keeps up to {format_bytes(HOST_BYTES_LIMIT)} of buffers"
        if any(n > MAX_COMPUTED_AWKWARD_LENGTH and has_large_prime(n) for n in transform.shape):
            return (
                "the emulated device computes lengths with a large prime factor up to "
                f"{MAX_COMPUTED_AWKWARD_LENGTH:,}"
            )
        return None

    def _take_tables(self, plan: _EmulatedPlan, allocations: tuple[int, ...]) -> str | None:
        """The planner's answer if one finds no room."""
        sizes: list[int] = []
        for index, nbytes in enumerate(allocations):
            if nbytes < 0:
                newest = len(sizes) - 1 - sizes[::-1].index(-nbytes)
                del sizes[newest]
                self._pages.release(plan.tables.pop(newest))
            elif block := self._pages.take(nbytes, self._table_pool):
                sizes.append(nbytes)
                plan.tables.append(block)
            elif is_temporary(allocations, index):
                return self._generation.no_room_to_compute_tables
            else:
                return status.ALLOC_FAILED
        return None

    def _abandon(self, plan: _EmulatedPlan, answer: str) -> tuple[str, int]:
        self._release(plan)
        return answer, 0

    def _release(self, plan: _EmulatedPlan) -> None:
        self._release_work_area(plan)
        while plan.tables:
            self._pages.release(plan.tables.pop())

    def _release_work_area(self, plan: _EmulatedPlan) -> None:
        if plan.own_work_area:
            self._pages.release(plan.own_work_area)
            plan.own_work_area = None

    def _compute(self, transform: Transform, source: int, target: int, direction: int) -> None:
        source_shape, target_shape = unchecked(transform, inplace=source == target).buffer_shapes
        values = read(arrange(self._span(source, source_shape), source_shape))
        axes = tuple(range(1, len(transform.shape) + 1))
        # Equal rows must give equal bits, as in cuFFT. SciPy is faster, but from 1.18 it rounds
        # the last rows of a batch differently.
        fft = scipy.fft if transform.batch == 1 else np.fft
        # cuFFT scales neither direction; norm="forward" is the unscaled inverse.
        with np.errstate(all="ignore"):  # nor does it warn of NaNs or overflow
            if transform.kind == "r2c":
                result = fft.rfftn(values, axes=axes)
            elif transform.kind == "c2r":
                if axes[:-1]:
                    values = fft.ifftn(values, axes=axes[:-1], norm="forward")
                    self._store(source, source_shape, values)  # cuFFT works in its input too
                result = fft.irfft(values, n=transform.shape[-1], norm="forward")
            elif direction == FORWARD:
                result = fft.fftn(values, axes=axes)
            else:
                result = fft.ifftn(values, axes=axes, norm="forward")
        self._store(target, target_shape, result)

    def _span(self, pointer: int, buffer_shape: BufferShape) -> NDArray[np.uint8]:
        """cuFFT never learns a buffer's size, so past its end this reads zeros, with no error."""
        raw = self._memory.bytes_at(pointer)
        return (
            raw
            if len(raw) >= buffer_shape.nbytes
            else np.pad(raw, (0, buffer_shape.nbytes - len(raw)))
        )

    def _store(self, pointer: int, buffer_shape: BufferShape, values: NDArray[Any]) -> None:
        raw, span = self._memory.bytes_at(pointer), self._span(pointer, buffer_shape)
        write(arrange(span, buffer_shape), values)
        if len(span) > len(raw):
            raw[:] = span[: len(raw)]
