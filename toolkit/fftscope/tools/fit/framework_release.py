"""Which release of a framework `fit` describes."""

import importlib.util
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fftscope.core.releases import Version
from fftscope.model.frameworks.predict import CUPY_BY_NVMATH

_LAST_NATIVE, _FIRST_BY_NVMATH = Version(14, 2), Version(14, 3)
_NAMED = {f"cupy-{release}": release for release in (_LAST_NATIVE, _FIRST_BY_NVMATH)}
NAMED_RELEASES = tuple(_NAMED)


class FrameworkRelease(NamedTuple):
    via: str
    rules: str  # as `predict_call` names them
    version: str | None = None  # the one that those rules were measured with
    note: str | None = None


def choose_release(via: str) -> FrameworkRelease:
    if via in _NAMED:
        return _cupy(_NAMED[via], None)
    if via != "cupy":
        return FrameworkRelease(via, via)
    if not (installed := _installed_cupy()):
        return _cupy(
            _LAST_NATIVE,
            f"No CuPy was found, so this describes {_LAST_NATIVE}. {_FIRST_BY_NVMATH} makes other "
            f"copies: --via cupy-{_FIRST_BY_NVMATH} describes that.",
        )
    is_new = installed.series >= _FIRST_BY_NVMATH.series
    if is_new and (reason := _why_no_nvmath()):
        note = f"CuPy {installed} is installed, but {reason}, so it plans as {_LAST_NATIVE} does."
        return _cupy(_LAST_NATIVE, note)
    nearest = _FIRST_BY_NVMATH if is_new else _LAST_NATIVE
    if installed.series == nearest.series:
        return _cupy(nearest, f"This describes CuPy {nearest}, which is installed.")
    return _cupy(
        nearest,
        f"This describes CuPy {nearest}, the nearest that was measured. {installed} is installed, "
        "and may make other copies.",
    )


def _cupy(release: Version, note: str | None) -> FrameworkRelease:
    rules = CUPY_BY_NVMATH if release == _FIRST_BY_NVMATH else "cupy"
    return FrameworkRelease("cupy", rules, str(release), note)


def _installed_cupy() -> Version | None:
    """Read from the files that `import cupy` would load, which takes a second and may fail."""
    with suppress(OSError, ValueError):
        if (spec := importlib.util.find_spec("cupy")) and spec.origin:
            text = Path(spec.origin).with_name("_version.py").read_text(encoding="utf-8")
            if found := re.search(r"__version__ = ['\"](\d+\.\d+)", text):
                return Version.parse(found[1])
    return None


def _why_no_nvmath() -> str | None:
    # Only a CuPy that is loaded can tell how it was built, and what was switched off since.
    if uses_nvmath := getattr(sys.modules.get("cupy.fft._fft"), "_use_nvmath", None):
        return None if uses_nvmath() else "it does not use nvmath here"
    if "nvmath" not in os.environ.get("CUPY_ACCELERATORS", "nvmath").split(","):
        return "CUPY_ACCELERATORS leaves out nvmath"
    return None if importlib.util.find_spec("nvmath") else "nvmath-python is not"
