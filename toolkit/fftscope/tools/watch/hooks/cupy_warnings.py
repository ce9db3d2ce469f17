"""Keeps the hooks from adding to CuPy's warnings, or from taking the blame for them."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import SimpleNamespace
from typing import Any

_PASSED_OVER = ("cupy.fft.", "fftscope.tools.watch.")


def warn_of_fallback(_: Callable[..., None], message: str, *more: Any, **named: Any) -> None:
    """CuPy names the first line outside its own FFT functions, which would now be a hook's."""
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in walk_stack(sys._getframe()))
    outside = (level for level, name in enumerate(modules, 1) if not name.startswith(_PASSED_OVER))
    warnings.warn(message, RuntimeWarning, stacklevel=next(outside, 1))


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
