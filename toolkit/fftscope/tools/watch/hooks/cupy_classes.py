"""Subclasses of CuPy's plan classes, which are compiled and take no patch or weak reference."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

PLAN_CLASSES = ("Plan1d", "PlanNd", "XtPlanNd")


class _StandsIn(type):
    """CuPy checks a plan's class, and must still accept those made before the watch."""

    def __instancecheck__(cls, instance: object) -> bool:
        original = vars(cls).get("_original")
        return isinstance(instance, original) if original else super().__instancecheck__(instance)


@cache
def followable(original: type) -> type:
    members = {"_original": original, "__module__": original.__module__}
    return _StandsIn(original.__name__, (original,), members)


class Deprecations(threading.local):
    """From 14.3, a plan's constructor warns that it is deprecated, and CuPy avoids it.

    Only the constructor can build a subclass, so the watch calls it in CuPy's place, unheard.
    `warnings.catch_warnings` would change the filters of every thread.
    """

    are_muted = False

    @contextmanager
    def routed(self, cufft: Any) -> Iterator[None]:
        def warn(message: Any, category: Any = None, stacklevel: int = 1, **options: Any) -> None:
            if not (self.are_muted and category is DeprecationWarning):
                warnings.warn(message, category, stacklevel + 1, **options)

        if vars(cufft).get("warnings") is not warnings:
            yield
            return
        try:
            cufft.warnings = SimpleNamespace(**vars(warnings) | {"warn": warn})
            yield
        finally:
            cufft.warnings = warnings

    @contextmanager
    def muted(self) -> Iterator[None]:
        try:
            self.are_muted = True
            yield
        finally:
            self.are_muted = False
