"""The few calls to the CUDA driver that need neither CuPy nor cuFFT."""

import ctypes
import sys
import uuid
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p, create_string_buffer
from pathlib import Path

from fftscope.devices.platform import Platform

_NOT_FOUND = 500  # CUDA_ERROR_NOT_FOUND
# cuda.h's CU_DEVICE_ATTRIBUTE_ numbers. A driver older than CUDA 12.3 refuses the last.
_ATTRIBUTES = {
    "INTEGRATED": 18,
    "COMPUTE_MODE": 20,
    "TCC_DRIVER": 35,
    "MEMORY_CLOCK_RATE": 36,
    "GLOBAL_MEMORY_BUS_WIDTH": 37,
    "COMPUTE_CAPABILITY_MAJOR": 75,
    "COMPUTE_CAPABILITY_MINOR": 76,
    "MPS_ENABLED": 133,
}
_PROHIBITED, _EXCLUSIVE_PROCESS = 2, 3
_EAGER_LOADING = 1
_WSL_DEVICE = Path("/dev/dxg")


def is_wsl() -> bool:
    """Whether Windows drives the cards of this Linux, which holds in its containers too."""
    return _WSL_DEVICE.exists()


class CudaDriver:
    """Only `start` and `open_context` change anything. An error is returned as its name.

    Until something in this process starts CUDA, the driver refuses every question about a device.
    """

    def __init__(self) -> None:
        name = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
        try:
            self._library: ctypes.CDLL | None = ctypes.CDLL(name)
        except OSError:
            self._library = None
        self.is_installed = self._library is not None

    def start(self) -> str | None:
        return self._error(
            self._call("cuInit", 0) or self._call("cuDeviceGetCount", byref(c_int()))
        )

    def open_context(self, index: int) -> str | None:
        context = c_void_p()
        code = self._call("cuDevicePrimaryCtxRetain", byref(context), index)
        return self._error(code or self._call("cuCtxSetCurrent", context))

    def cuda_version(self) -> int | None:
        return self._integer("cuDriverGetVersion")

    def device_count(self) -> int:
        return self._integer("cuDeviceGetCount") or 0

    def current_device(self) -> int | None:
        """The device of this thread's current context."""
        return self._integer("cuCtxGetDevice")

    def has_context(self, index: int) -> bool:
        active = c_int()
        code = self._call("cuDevicePrimaryCtxGetState", index, byref(c_uint()), byref(active))
        return not code and bool(active.value)

    def memory(self) -> tuple[str | None, int, int]:
        """Any error, and the free and total bytes of the current device."""
        free, total = c_size_t(), c_size_t()
        code = self._call("cuMemGetInfo_v2", byref(free), byref(total))
        return self._error(code), free.value, total.value

    def uuid(self, index: int) -> str | None:
        """Only version 2 tells a MIG slice from its card. Either is given the prefix GPU-."""
        raw = create_string_buffer(16)
        for function in ("cuDeviceGetUuid_v2", "cuDeviceGetUuid"):
            if not self._call(function, raw, index):
                return f"GPU-{uuid.UUID(bytes=raw.raw)}"
        return None

    def capability(self, index: int) -> tuple[int, int] | None:
        major = self._attribute("COMPUTE_CAPABILITY_MAJOR", index)
        return (major, self._attribute("COMPUTE_CAPABILITY_MINOR", index)) if major else None

    def bandwidth(self, index: int) -> int | None:
        """Bytes a second, from a clock in kHz on both of whose edges the bus moves its bits."""
        kilohertz = self._attribute("MEMORY_CLOCK_RATE", index)
        return 2 * 1000 * kilohertz * self._attribute("GLOBAL_MEMORY_BUS_WIDTH", index) // 8 or None

    def platform(self, index: int) -> Platform:
        mode = self._attribute("COMPUTE_MODE", index)
        has_mps = bool(self._attribute("MPS_ENABLED", index))
        is_wddm = sys.platform == "win32" and not self._attribute("TCC_DRIVER", index)
        return Platform(
            is_integrated=bool(self._attribute("INTEGRATED", index)),
            can_spill=is_wddm or is_wsl(),
            has_mps=has_mps,
            is_exclusive=mode == _EXCLUSIVE_PROCESS and not has_mps,  # its server admits many
            is_prohibited=mode == _PROHIBITED,
            loads_eagerly=self._integer("cuModuleGetLoadingMode") == _EAGER_LOADING,
        )

    def name(self, index: int) -> str:
        return self._text("cuDeviceGetName", index)

    def pci_bus_id(self, index: int) -> str:
        return self._text("cuDeviceGetPCIBusId", index)

    def _call(self, function: str, *arguments: object) -> int:
        call = getattr(self._library, function, None)
        return _NOT_FOUND if call is None else int(call(*arguments))

    def _integer(self, function: str, *arguments: int) -> int | None:
        answer = c_int()
        return None if self._call(function, byref(answer), *arguments) else answer.value

    def _attribute(self, name: str, index: int) -> int:
        return self._integer("cuDeviceGetAttribute", _ATTRIBUTES[name], index) or 0

    def _text(self, function: str, index: int) -> str:
        answer = create_string_buffer(256)
        self._call(function, answer, len(answer), index)
        return answer.value.decode(errors="replace")

    def _error(self, code: int) -> str | None:
        if not code:
            return None
        name = c_char_p()
        self._call("cuGetErrorName", code, byref(name))
        return name.value.decode() if name.value else f"CUDA error {code}"
