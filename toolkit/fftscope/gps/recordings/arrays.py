"""Arrays, in host or device memory, and .npy files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fftscope.core.array_files import map_npy, parts_of_pair, plain_tensor
from fftscope.core.errors import InputError
from fftscope.devices.cuda_stack import load_cuda
from fftscope.gps.recordings.encodings import Encoding, from_parts
from fftscope.gps.recordings.raw import raw_recording
from fftscope.gps.recordings.recording import Recording

NPY_MAGIC = b"\x93NUMPY"


def as_device_array(values: object) -> Any:
    """A CuPy view of an array that is on a GPU, or None."""
    if hasattr(values, "detach"):
        values = plain_tensor(values)
    return load_cuda().cupy.asarray(values) if hasattr(values, "__cuda_array_interface__") else None


def open_npy(path: Path, encoding: Encoding | None) -> Recording:
    return open_array(map_npy(path), encoding, path.name)


def open_array(values: object, encoding: Encoding | None, name: str = "the array") -> Recording:
    """Samples, or I and Q as two columns or rows. With `encoding`, a raw file's content."""
    array = _as_array(values, name)
    if array.ndim == 1 and (pair := parts_of_pair(array)):
        parts = list(pair)
    elif array.ndim == 2 and 2 in array.shape and array.dtype.kind != "c":
        parts = list(array.T if array.shape[1] == 2 else array)
    else:
        parts = [array]
    if any(part.ndim != 1 or part.dtype.kind not in "iufc" for part in parts):
        raise InputError(
            f"Cannot read {name}, of shape {array.shape} and type {array.dtype}, as samples. "
            "Give one row of complex or real numbers, or I and Q as two columns."
        )
    is_complex = len(parts) == 2 or array.dtype.kind == "c"
    if encoding and not is_complex:
        return _as_raw(array, encoding, name)
    if encoding and not encoding.is_complex:
        raise InputError(f"The format {encoding.name} is real, but {name} holds I and Q.")

    def read(first: int, count: int) -> NDArray[Any]:
        pieces = [_on_host(part[first : first + count]) for part in parts]
        return from_parts(*pieces) if len(pieces) == 2 else pieces[0]

    number = parts[0].dtype.name
    return Recording(name, f"{number} pairs" if len(parts) == 2 else number, len(parts[0]), read)


def _as_array(values: object, name: str) -> Any:
    if isinstance(values, bytes | bytearray):
        return np.frombuffer(values, np.uint8)
    try:
        array = as_device_array(values)
        array = np.asarray(values) if array is None else array
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read {name} as samples: {error}") from error
    return array.reshape(-1) if array.ndim > 1 and array.size in array.shape else array


def _on_host(array: Any) -> NDArray[Any]:
    return np.asarray(array if isinstance(array, np.ndarray) else array.get())


def _as_raw(array: Any, encoding: Encoding, name: str) -> Recording:
    if array.dtype not in (np.dtype(encoding.dtype), np.uint8):
        raise InputError(
            f"The format {encoding.name} is made of {np.dtype(encoding.dtype).name}, but {name} "
            f"holds {array.dtype}. Leave the format out to read it as real samples."
        )

    def read(first: int, count: int) -> bytes:
        size = array.itemsize
        return _on_host(array[first // size : (first + count) // size]).tobytes()

    return raw_recording(name, read, array.nbytes, encoding)
