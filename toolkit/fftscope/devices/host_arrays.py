"""NumPy values to and from a transform's memory layout, half precision included."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fftscope.core.layout import BufferShape

REAL_DTYPES = {"half": np.float16, "single": np.float32, "double": np.float64}


def arrange(raw: NDArray[np.uint8], buffer_shape: BufferShape) -> NDArray[Any]:
    """A view of bytes as (batch, *shape, parts), without the gaps. NumPy has no complex32."""
    dtype = np.dtype(REAL_DTYPES[buffer_shape.precision])
    parts = 2 if buffer_shape.is_complex else 1
    strides = (*(step * buffer_shape.element_bytes for step in buffer_shape.steps), dtype.itemsize)
    return np.ndarray((*buffer_shape.counts, parts), dtype, raw, strides=strides)


def read(cells: NDArray[Any]) -> NDArray[Any]:
    """The numbers in an arranged view, at single precision or better."""
    widened = cells.astype(np.promote_types(cells.dtype, np.float32), copy=False)
    if cells.shape[-1] == 2:
        widened = widened.view(np.promote_types(widened.dtype, np.complex64))
    return widened[..., 0]


def write(cells: NDArray[Any], values: NDArray[Any]) -> None:
    with np.errstate(over="ignore"):  # half precision overflows to infinity, as on a GPU
        cells[..., 0] = values.real
        if cells.shape[-1] == 2:
            cells[..., 1] = values.imag
