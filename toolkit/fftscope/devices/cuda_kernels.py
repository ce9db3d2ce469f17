"""Launches kernels.cu."""

import math
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

from fftscope.core.layout import MAX_RANK, REAL_BYTES, BufferShape
from fftscope.core.status import CUDA_SUCCESS
from fftscope.devices.protocol import Difference
from fftscope.devices.signal import Signal

_THREADS, _MAX_BLOCKS = 256, 2048
_CYCLES_A_SECOND = 2e9  # roughly
_AXES = ("extent", "length", "step", "tone_rate")
_NUMBERS = ("batch", "distance", "row_tone_rate", "real_bytes")
_FLAGS = ("is_dense", "is_complex", "is_spectrum", "is_real", "equal_rows", "is_windows")
_SIGNAL = np.dtype(
    [
        *((name, "i8", MAX_RANK) for name in _AXES),
        *((name, "i8") for name in _NUMBERS + _FLAGS),
        ("seed", "u8"),
        ("wave_gain", "f8"),
        ("spike_gain", "f8"),
    ]
)


def _describe(buffer_shape: BufferShape, signal: Signal | None = None) -> Any:
    """The `Signal` struct. Kernels that only address memory need no more than the layout."""
    signal = signal or Signal(buffer_shape, buffer_shape.shape, False, False, 0.0, 0.0, 0, False)
    absent = (1,) * (MAX_RANK - len(buffer_shape.shape))
    distance, *steps = buffer_shape.steps
    row_rate, *rates = signal.tone_rates or (0,) * len(buffer_shape.steps)
    described = np.zeros(1, _SIGNAL)
    for name, value in {
        "extent": buffer_shape.shape + absent,
        "length": signal.shape + absent,
        "step": (*steps, *absent),
        "tone_rate": (*rates, *absent),
        "batch": buffer_shape.batch,
        "distance": distance,
        "row_tone_rate": row_rate,
        "real_bytes": REAL_BYTES[buffer_shape.precision],
        "is_dense": buffer_shape.is_dense,
        "is_complex": buffer_shape.is_complex,
        "is_spectrum": signal.is_spectrum,
        "is_real": signal.is_real,
        "equal_rows": signal.equal_rows,
        "is_windows": bool(signal.tone_rates),
        "seed": signal.seed,
        "wave_gain": signal.wave_gain,
        "spike_gain": signal.spike_gain,
    }.items():
        described[name] = value
    return described


def _blocks(buffer_shape: BufferShape) -> int:
    return min(
        _MAX_BLOCKS, math.ceil(buffer_shape.batch * math.prod(buffer_shape.shape) / _THREADS)
    )


class CudaKernels:
    def __init__(self, cupy: Any, status_of: Callable[[Callable[[], object]], str]) -> None:
        self._runtime = cupy.cuda.runtime
        self._status_of = status_of
        source = files(__package__).joinpath("kernels.cu").read_text(encoding="utf-8")
        self._module = cupy.RawModule(code=source)
        # Fetching each function loads it now, before any memory is counted.
        names = (
            "fill",
            "fill_noise",
            "compare",
            "poison_elements",
            "count_written",
            "multiply_conjugate",
            "stall",
        )
        self._functions = {name: self._module.get_function(name) for name in names}
        self._partials = self._module.get_global("partials")

    def fill(self, pointer: int, signal: Signal) -> str:
        described = _describe(signal.buffer_shape, signal)
        return self._run("fill", signal.buffer_shape, np.uint64(pointer), described)

    def fill_noise(self, pointer: int, nbytes: int, precision: str) -> str:
        real_bytes = REAL_BYTES[precision]
        arguments = np.uint64(pointer), np.int64(nbytes // real_bytes), np.int64(real_bytes)
        launch = self._functions["fill_noise"]
        return self._status_of(lambda: launch((_MAX_BLOCKS,), (_THREADS,), arguments))

    def poison(self, pointer: int, nbytes: int) -> str:
        return self._status_of(lambda: self._runtime.memset(pointer, 0xFF, nbytes))

    def poison_elements(self, pointer: int, buffer_shape: BufferShape) -> str:
        arguments = np.uint64(pointer), _describe(buffer_shape)
        return self._run("poison_elements", buffer_shape, *arguments)

    def count_written(self, pointer: int, buffer_shape: BufferShape) -> tuple[str, int]:
        arguments = np.uint64(pointer), _describe(buffer_shape)
        status, partials = self._reduce("count_written", buffer_shape, *arguments)
        return status, int(partials[:, 0].sum()) if status == CUDA_SUCCESS else 0

    def compare(self, pointer: int, signal: Signal) -> tuple[str, Difference]:
        return self._compare(pointer, signal.buffer_shape, signal)

    def compare_rows(self, pointer: int, buffer_shape: BufferShape) -> tuple[str, Difference]:
        return self._compare(pointer, buffer_shape, None)

    def multiply_conjugate(
        self, target: int, other: int, buffer_shape: BufferShape, scale: float
    ) -> str:
        pointers = np.uint64(target), np.uint64(other)
        return self._run(
            "multiply_conjugate",
            buffer_shape,
            *pointers,
            _describe(buffer_shape),
            np.float64(scale),
        )

    def stall(self, seconds: float) -> None:
        """Keep the GPU busy while the host queues timed work, so launch delay is not timed."""
        self._functions["stall"]((1,), (1,), (np.int64(seconds * _CYCLES_A_SECOND),))

    def _run(self, name: str, buffer_shape: BufferShape, *arguments: object) -> str:
        def launch() -> None:
            self._functions[name]((_blocks(buffer_shape),), (_THREADS,), arguments)
            self._runtime.deviceSynchronize()

        return self._status_of(launch)

    def _reduce(self, name: str, buffer_shape: BufferShape, *arguments: object) -> tuple[str, Any]:
        """Run a kernel that leaves three figures for each block."""
        partials = np.full((_blocks(buffer_shape), 3), np.nan)
        status = self._run(name, buffer_shape, *arguments)
        if status == CUDA_SUCCESS:
            copy = self._partials.copy_to_host
            status = self._status_of(lambda: copy(partials.ctypes.data, partials.nbytes))
        return status, partials

    def _compare(
        self, pointer: int, buffer_shape: BufferShape, signal: Signal | None
    ) -> tuple[str, Difference]:
        arguments = np.uint64(pointer), _describe(buffer_shape, signal), np.int64(signal is None)
        status, partials = self._reduce("compare", buffer_shape, *arguments)
        error, energy = partials[:, :2].sum(axis=0).tolist()
        worst = math.inf if math.isnan(error) else math.sqrt(partials[:, 2].max())
        return status, Difference(error, energy, worst)
