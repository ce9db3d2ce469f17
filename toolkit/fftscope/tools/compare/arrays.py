"""The user's arrays, from any library or a file, as NumPy arrays on the host."""

import math
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fftscope.core.array_files import map_npy, parts_of_pair, plain_tensor
from fftscope.core.errors import InputError
from fftscope.core.records import user_path
from fftscope.core.text import counted

Values = NDArray[Any]

MAX_ELEMENTS = 2**26


class UserArray(NamedTuple):
    values: Values  # float32 or wider, real or complex, with the strides that it came with
    precision: str | None  # None for integers, which any precision holds


def read_array(given: object, role: str, most: int = MAX_ELEMENTS) -> UserArray:
    array: Any = map_npy(user_path(given)) if isinstance(given, str | os.PathLike) else given
    if isinstance(array, np.ma.MaskedArray):
        raise InputError(f"The {role} is a masked array. Give its filled() values.")
    try:
        if not hasattr(array, "shape"):
            array = np.asarray(array)
        _check_size(tuple(array.shape), role, most)  # before it is copied from a device or a disk
        is_half = str(getattr(array, "dtype", "")).removeprefix("torch.") == "complex32"
        values = _paired(_on_host(array, is_half))
    except InputError:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read the {role} as an array of numbers: {error}") from error
    if values.dtype.kind in "biu":
        return UserArray(values.astype(np.promote_types(values.dtype, np.float32)), None)
    if values.dtype.kind not in "fc":
        raise InputError(f"The {role} holds {values.dtype}, and not numbers.")
    bits = np.finfo(values.dtype).bits
    precision = "half" if is_half or bits == 16 else "single" if bits == 32 else "double"
    return UserArray(values.astype(dtype_of(precision, is_complex(values)), copy=False), precision)


def _check_size(shape: tuple[int, ...], role: str, most: int) -> None:
    if not shape:
        raise InputError(f"The {role} is a single value. Give an array, or a .npy file's path.")
    if not (size := math.prod(shape)):
        raise InputError(f"The {role} is empty: its shape is {shape}.")
    if size > most:
        raise InputError(
            f"The {role} has {counted(size, 'element')}, and the most is {most:,}. Compare some "
            "rows of a batch, or run the program at a smaller size."
        )


def _on_host(array: Any, is_complex32: bool) -> Values:
    if hasattr(array, "detach"):
        tensor = plain_tensor(array).cpu()
        return np.asarray((tensor.cfloat() if is_complex32 else tensor).numpy())
    if type(array).__module__.partition(".")[0] == "cupy":
        return np.asarray(array.get(order="A"))
    return np.asarray(array)


def _paired(values: Values) -> Values:
    """A struct of two floats, such as float2, is a complex value."""
    parts = parts_of_pair(values)
    if not parts or any(part.dtype.kind != "f" for part in parts):
        return values
    real, imaginary = parts
    return np.asarray(real + 1j * imaginary)


def with_pairs_joined(source: UserArray, target: UserArray) -> UserArray:
    """A real input's last axis of 2 holds the two parts, if the output's size or shape says so."""
    values, output = source.values, target.values
    if is_complex(values) or values.ndim < 2 or values.shape[-1] != 2:
        return source
    is_of_pairs = (
        2 * output.size == values.size if is_complex(output) else output.shape == values.shape
    )
    return source._replace(values=values[..., 0] + 1j * values[..., 1]) if is_of_pairs else source


def is_complex(values: Values) -> bool:
    return values.dtype.kind == "c"


def is_real_valued(values: Values) -> bool:
    return not (is_complex(values) and values.imag.any())


def dtype_of(precision: str, wants_complex: bool) -> np.dtype[Any]:
    """Half precision is held as single: NumPy has no complex32."""
    real = np.dtype(np.float64 if precision == "double" else np.float32)
    return np.promote_types(real, np.complex64) if wants_complex else real


def precision_of(values: Values) -> str:
    return "double" if np.finfo(values.dtype).bits == 64 else "single"


def reread(memory: Values, precision: str, as_complex: bool) -> Values:
    """A flat array's bytes as another type. An element that they do not fill is left out."""
    dtype = dtype_of(precision, as_complex)
    return memory.view(np.uint8)[: memory.nbytes - memory.nbytes % dtype.itemsize].view(dtype)


def leading(memory: Values, shape: tuple[int, ...]) -> Values:
    """The start of a flat array in that shape, with zeros where it is too short."""
    size = math.prod(shape)
    filled = memory[:size] if memory.size >= size else np.pad(memory, (0, size - memory.size))
    return filled.reshape(shape)


def in_memory_order(values: Values) -> Values:
    return np.ascontiguousarray(values.ravel(order="K"))


def mirrored(values: Values, axes: tuple[int, ...]) -> Values:
    """With each index k along the axes at -k."""
    return np.roll(np.flip(values, axes), 1, axes) if axes else values
