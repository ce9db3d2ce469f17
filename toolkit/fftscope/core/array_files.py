"""Users' arrays, and their .npy files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fftscope.core.errors import InputError


def map_npy(path: Path) -> NDArray[Any]:
    """The file's array, unread until it is used. Nothing is unpickled, since that runs code."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder, a pipe or a device. Give a .npy file.")
        mapped = np.lib.format.open_memmap(path, mode="r")
        with path.open("rb") as file:
            # Its header ends in a newline. NumPy does not look, and would read shifted bytes.
            if file.read(mapped.offset).endswith(b"\r"):
                raise InputError(
                    f"{path} is damaged: it was written or copied as text, which changed its "
                    'bytes. Write it in binary mode, as with fopen(name, "wb").'
                )
        return np.asarray(mapped)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # its header is Python text, which fails in many ways
        raise InputError(
            f"{path} is damaged, or is no .npy file of numbers: {error!s:.200}. Pickled files, "
            "archives, text and raw bytes are not read: write the array with numpy.save."
        ) from error


def parts_of_pair(array: Any) -> tuple[Any, Any] | None:
    """The real and the imaginary field of a struct of two, such as float2, by their names."""
    names = array.dtype.names or ()
    if len(names) != 2:
        return None
    real, imaginary = sorted(names, key=lambda name: name.lower().startswith(("q", "im")))
    return array[real], array[imaginary]


def plain_tensor(tensor: Any) -> Any:
    """A PyTorch tensor shares no memory that autograd has touched, and conj() only sets a flag."""
    return tensor.detach().resolve_conj().resolve_neg()
