"""See where cuFFT's memory goes and why a plan fails, with or without a GPU.

The names in `__all__` are the public interface; every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fftscope.core.errors import (
    CancelledError,
    FftscopeError,
    InputError,
    RecordError,
    UnavailableError,
    WorkerLostError,
)
from fftscope.core.transform import Transform
from fftscope.core.version import __version__

if TYPE_CHECKING:
    from fftscope.cycle.result import RunResult
    from fftscope.cycle.run import run
    from fftscope.limits.fit import FitResult, fit
    from fftscope.limits.limit import LimitResult, limit
    from fftscope.limits.profile import Profile
    from fftscope.limits.reproducers import export
    from fftscope.limits.survey.run import survey
    from fftscope.loading import load
    from fftscope.views.explorer.panel import explorer
    from fftscope.views.limits_panel import limits_explorer
    from fftscope.worker.targets import list_devices

# Loaded on first use, so that importing fftscope costs neither NumPy, Matplotlib nor a driver.
_LAZY = {
    "FitResult": "limits.fit",
    "LimitResult": "limits.limit",
    "Profile": "limits.profile",
    "export": "limits.reproducers",
    "fit": "limits.fit",
    "limit": "limits.limit",
    "limits_explorer": "views.limits_panel",
    "survey": "limits.survey.run",
    "RunResult": "cycle.result",
    "explorer": "views.explorer.panel",
    "list_devices": "worker.targets",
    "load": "loading",
    "run": "cycle.run",
}

__all__ = [
    "CancelledError",
    "FftscopeError",
    "FitResult",
    "InputError",
    "LimitResult",
    "Profile",
    "RecordError",
    "RunResult",
    "Transform",
    "UnavailableError",
    "WorkerLostError",
    "__version__",
    "explorer",
    "export",
    "fit",
    "limit",
    "limits_explorer",
    "list_devices",
    "load",
    "run",
    "survey",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'fftscope' has no attribute {name!r}")
        return getattr(import_module(f"fftscope.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
