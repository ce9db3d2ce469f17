"""Says to restart a notebook's kernel after Stop has cut an import short.

Python cannot undo half an import. NumPy then fails in later cells with errors, such as
RecursionError, that do not point to their cause. Every `import fftscope` in IPython loads this.
"""

import sys
import traceback
from typing import Any

from fftscope.core.errors import chain_of


class _Reminder:
    def __init__(self) -> None:
        # The Stop may have come before fftscope was imported.
        self._package = _cut_package(getattr(sys, "last_value", None))

    def after_cell(self, result: Any) -> None:
        error = getattr(result, "error_in_exec", None)
        if error is None:
            return
        self._package = self._package or _cut_package(error)
        if self._package:
            print(
                f"fftscope: {self._package} was stopped while it was being imported, so it may "
                "fail in odd ways. Restart the kernel (Kernel › Restart Kernel), and run the "
                "cells again.",
                file=sys.stderr,
            )


def remind_to_restart(shell: Any) -> None:
    callbacks = shell.events.callbacks["post_run_cell"]
    if not any(isinstance(getattr(each, "__self__", None), _Reminder) for each in callbacks):
        shell.events.register("post_run_cell", _Reminder().after_cell)


def _cut_package(error: BaseException | None) -> str | None:
    """The innermost library whose import an interrupt ended, even if it raised another error."""
    chain = list(chain_of(error))
    if not any(isinstance(each, KeyboardInterrupt) for each in chain):
        return None
    packages = [
        str(frame.f_globals["__name__"]).partition(".")[0]
        for each in chain
        for frame, _ in traceback.walk_tb(each.__traceback__)
        # A lone module is simply run again. A package keeps the parts that it had finished.
        if frame.f_code.co_name == "<module>" and "__path__" in frame.f_globals
    ]
    return packages[-1] if packages else None
