"""See where cuFFT's memory goes and why a plan fails, with or without a GPU.

The names in `__all__` are the public interface; every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fftscope.core.errors import (
    CancelledError,
    DeviceError,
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
    from fftscope.devices.owned import Buffer, WorkArea
    from fftscope.devices.plan import Plan
    from fftscope.lessons.exercise import CheckResult, exercise
    from fftscope.lessons.replay import ReplayResult, replay
    from fftscope.lessons.scope import ScopeReport, scope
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
    "Buffer": "devices.owned",
    "CheckResult": "lessons.exercise",
    "FitResult": "limits.fit",
    "LimitResult": "limits.limit",
    "Plan": "devices.plan",
    "Profile": "limits.profile",
    "ReplayResult": "lessons.replay",
    "RunResult": "cycle.result",
    "ScopeReport": "lessons.scope",
    "WorkArea": "devices.owned",
    "exercise": "lessons.exercise",
    "explorer": "views.explorer.panel",
    "export": "limits.reproducers",
    "fit": "limits.fit",
    "limit": "limits.limit",
    "limits_explorer": "views.limits_panel",
    "list_devices": "worker.targets",
    "load": "loading",
    "replay": "lessons.replay",
    "run": "cycle.run",
    "scope": "lessons.scope",
    "survey": "limits.survey.run",
}

__all__ = [
    "Buffer",
    "CancelledError",
    "CheckResult",
    "DeviceError",
    "FftscopeError",
    "FitResult",
    "InputError",
    "LimitResult",
    "Plan",
    "Profile",
    "RecordError",
    "ReplayResult",
    "RunResult",
    "ScopeReport",
    "Transform",
    "UnavailableError",
    "WorkArea",
    "WorkerLostError",
    "__version__",
    "exercise",
    "explorer",
    "export",
    "fit",
    "limit",
    "limits_explorer",
    "list_devices",
    "load",
    "replay",
    "run",
    "scope",
    "survey",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'fftscope' has no attribute {name!r}")
        return getattr(import_module(f"fftscope.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
