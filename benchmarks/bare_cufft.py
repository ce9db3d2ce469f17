"""Any libcufft through ctypes, so that one environment can measure every version."""

import ctypes
import os
from ctypes import byref, c_int, c_longlong, c_size_t

from fftscope.core.status import cufft_status
from fftscope.core.transform import Transform
from fftscope.devices.cards import all_cards
from fftscope.devices.driver import CudaDriver
from fftscope.devices.protocol import MemoryReading

_DATA_TYPES = {"half": (2, 6), "single": (0, 4), "double": (1, 5)}  # real and complex


def _longs(values: tuple[int, ...]) -> ctypes.Array[c_longlong]:
    return (c_longlong * len(values))(*values)


class BareCufft:
    """As much of a `Device` as planning takes, on a machine with one card."""

    def __init__(self, path: str) -> None:
        driver = CudaDriver()
        if error := driver.start() or driver.open_context(0):
            raise RuntimeError(f"CUDA cannot start: {error}")
        self.library = ctypes.CDLL(path)
        (self._card,) = all_cards()
        if self._card.process_bytes() is None:
            raise RuntimeError(f"NVML does not list process {os.getpid()} under its own id.")
        _, handle = self.create()
        self.make_plan(handle, Transform(64))  # loads the kernels that stay
        self.destroy(handle)

    def create(self) -> tuple[str, int]:
        handle = c_int()
        return cufft_status(self.library.cufftCreate(byref(handle))), handle.value

    def set_auto_allocation(self, handle: int, enabled: bool) -> str:
        return cufft_status(self.library.cufftSetAutoAllocation(handle, int(enabled)))

    def make_plan(self, handle: int, transform: Transform) -> tuple[str, int]:
        return self._plan("cufftXtMakePlanMany", handle, transform)

    def work_size(self, transform: Transform) -> tuple[str, int]:
        _, handle = self.create()
        found = self._plan("cufftXtGetSizeMany", handle, transform)
        self.destroy(handle)
        return found

    def _plan(self, function: str, handle: int, transform: Transform) -> tuple[str, int]:
        real, complex_ = _DATA_TYPES[transform.precision]
        source = target = (None, c_longlong(1), c_longlong(0))
        if layout := transform.layout:
            source = _longs(layout.inembed), c_longlong(layout.istride), c_longlong(layout.idist)
            target = _longs(layout.onembed), c_longlong(layout.ostride), c_longlong(layout.odist)
        work_bytes = c_size_t()
        answer = getattr(self.library, function)(
            handle,
            transform.rank,
            _longs(transform.shape),
            *source,
            real if transform.kind == "r2c" else complex_,
            *target,
            real if transform.kind == "c2r" else complex_,
            c_longlong(transform.batch),
            byref(work_bytes),
            complex_,
        )
        return cufft_status(answer), 0 if answer else work_bytes.value

    def destroy(self, handle: int) -> str:
        return cufft_status(self.library.cufftDestroy(handle))

    def memory(self) -> MemoryReading:
        return MemoryReading(0, None, self._card.process_bytes())

    def why_shared(self) -> str:
        return "several surveys share the card"

    def clock(self) -> None:
        return None
