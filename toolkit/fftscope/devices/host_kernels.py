"""The emulated device's kernels, in blocks small enough to add no buffer of the data's size."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fftscope.core.layout import REAL_BYTES, BufferShape
from fftscope.core.status import CUDA_SUCCESS
from fftscope.devices.host_arrays import arrange, read, write
from fftscope.devices.protocol import Difference
from fftscope.devices.signal import Signal, evaluate

BLOCK_POINTS = 2**16
_POISON = -1  # all ones, as an integer of any width


def _blocks(buffer_shape: BufferShape) -> Iterator[tuple[range, range]]:
    """Ranges of rows and of the first axis that cover the layout."""
    row_step = max(1, BLOCK_POINTS // math.prod(buffer_shape.shape))
    slab_step = max(1, BLOCK_POINTS // math.prod(buffer_shape.shape[1:]))
    for row in range(0, buffer_shape.batch, row_step):
        for start in range(0, buffer_shape.shape[0], slab_step):
            yield (
                range(row, min(row + row_step, buffer_shape.batch)),
                range(start, min(start + slab_step, buffer_shape.shape[0])),
            )


def _part(cells: NDArray[Any], rows: range, slab: range) -> NDArray[Any]:
    return cells[rows.start : rows.stop, slab.start : slab.stop]


class HostKernels:
    def __init__(self, bytes_at: Callable[[int], NDArray[np.uint8]]) -> None:
        self._bytes_at = bytes_at

    def fill(self, pointer: int, signal: Signal) -> str:
        cells = self._cells(pointer, signal.buffer_shape)
        for rows, slab in _blocks(signal.buffer_shape):
            write(_part(cells, rows, slab), evaluate(signal, rows, slab))
        return CUDA_SUCCESS

    def fill_noise(self, pointer: int, nbytes: int, precision: str) -> str:
        values = self._bytes_at(pointer)[:nbytes].view(f"f{REAL_BYTES[precision]}")
        generator = np.random.default_rng(0)
        for start in range(0, len(values), BLOCK_POINTS):
            block = values[start : start + BLOCK_POINTS]
            block[:] = generator.uniform(-1, 1, len(block))
        return CUDA_SUCCESS

    def poison(self, pointer: int, nbytes: int) -> str:
        self._bytes_at(pointer)[:nbytes] = 0xFF
        return CUDA_SUCCESS

    def poison_elements(self, pointer: int, buffer_shape: BufferShape) -> str:
        self._bits(pointer, buffer_shape)[...] = _POISON
        return CUDA_SUCCESS

    def count_written(self, pointer: int, buffer_shape: BufferShape) -> tuple[str, int]:
        bits = self._bits(pointer, buffer_shape)
        parts = (_part(bits, *block) for block in _blocks(buffer_shape))
        return CUDA_SUCCESS, sum(int((part != _POISON).any(axis=-1).sum()) for part in parts)

    def compare(self, pointer: int, signal: Signal) -> tuple[str, Difference]:
        return self._reduce(
            pointer, signal.buffer_shape, lambda rows, slab: evaluate(signal, rows, slab)
        )

    def compare_rows(self, pointer: int, buffer_shape: BufferShape) -> tuple[str, Difference]:
        cells = self._cells(pointer, buffer_shape)
        return self._reduce(
            pointer, buffer_shape, lambda _, slab: read(_part(cells, range(1), slab))
        )

    def multiply_conjugate(
        self, target: int, other: int, buffer_shape: BufferShape, scale: float
    ) -> str:
        cells, factors = self._cells(target, buffer_shape), self._cells(other, buffer_shape)
        for block in _blocks(buffer_shape):
            product = read(_part(cells, *block)) * read(_part(factors, *block)).conj()
            write(_part(cells, *block), product * scale)
        return CUDA_SUCCESS

    def _cells(self, pointer: int, buffer_shape: BufferShape) -> NDArray[Any]:
        return arrange(self._bytes_at(pointer), buffer_shape)

    def _bits(self, pointer: int, buffer_shape: BufferShape) -> NDArray[Any]:
        cells = self._cells(pointer, buffer_shape)
        return cells.view(f"i{cells.itemsize}")

    def _reduce(
        self,
        pointer: int,
        buffer_shape: BufferShape,
        expect: Callable[[range, range], NDArray[Any]],
    ) -> tuple[str, Difference]:
        cells = self._cells(pointer, buffer_shape)
        error_energy = expected_energy = worst = 0.0
        with np.errstate(invalid="ignore", over="ignore"):
            for block in _blocks(buffer_shape):
                found = read(_part(cells, *block))
                expected = np.broadcast_to(expect(*block).astype(np.complex128), found.shape)
                errors = np.abs(found - expected)
                error_energy += float(np.square(errors).sum())
                expected_energy += float(np.square(np.abs(expected)).sum())
                worst = max(worst, float(errors.max()))
        if math.isnan(error_energy):
            worst = math.inf
        return CUDA_SUCCESS, Difference(error_energy, expected_energy, worst)
