"""`fftscope survey`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

import fftscope
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag
from fftscope.core.errors import CancelledError
from fftscope.core.records import user_path
from fftscope.core.text import printable
from fftscope.tools.survey.survey import DEFAULT_PLANS

_PATH = Option("--output", "-o", metavar="PROFILE", help="The profile to write or resume.")


@contextmanager
def _ctrl_c_as_cancel() -> Iterator[threading.Event]:
    """Python drops a KeyboardInterrupt that lands in a finalizer, and a survey runs thousands.

    So the first Ctrl-C only sets the event. A second one interrupts as usual.
    """
    cancel, before = threading.Event(), signal.getsignal(signal.SIGINT)

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        cancel.set()

    if before is not signal.default_int_handler:  # as in a background job, which ignores Ctrl-C
        yield cancel
        return
    signal.signal(signal.SIGINT, stop)
    try:
        yield cancel
    except CancelledError:
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGINT, before)


@command(
    fftscope.survey,
    output=None,
    plans=Flag(f"How many random plans; {DEFAULT_PLANS} in a new profile.", "N"),
    seed=Flag("Chooses the plans; 0 in a new profile.", "N"),
    budget=Flag("Pass over plans whose tables need more, such as 2g.", "AMOUNT"),
    timeout=Flag("Pass over a plan after this long.", "SECONDS", float),
)
def survey(call: Invocation, path: Annotated[Path, _PATH]) -> object:
    """Measure this card into a profile, with which the model can speak for it anywhere."""
    try:
        with _ctrl_c_as_cancel() as cancel:
            profile = call(path, cancel=cancel)
    except KeyboardInterrupt:
        if user_path(path).exists():
            resume = f"Saved so far in {path}. The same command resumes it."
            print(printable(resume), file=sys.stderr)
        raise
    if not call.json:
        print(printable(f"Saved in {path}"))
    return profile
