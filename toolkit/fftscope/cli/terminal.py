"""Results on standard output, progress on standard error, and Ctrl-C."""

import io
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from rich.console import Console
from rich.text import Text

from fftscope.core.errors import CancelledError, InputError
from fftscope.core.text import printable
from fftscope.views.blocks import Block
from fftscope.views.text import styled_text

_NARROWEST = 40


def show(*blocks: Block, stderr: bool = False) -> None:
    """Lines stay whole in a pipe or a file, so that they can be searched."""
    console = Console(stderr=stderr)
    width = max(_NARROWEST, console.width) if console.file.isatty() else None
    if text := styled_text(blocks, width):
        console.print(text, soft_wrap=True)


def standard_input(what: str) -> IO[bytes]:
    """A terminal is read now, before the spinner starts, which would draw over the paste."""
    if sys.stdin is None:
        raise InputError(f"Standard input is closed. Give the {what} as a file.")
    if not sys.stdin.isatty():
        return sys.stdin.buffer
    end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
    print(f"Paste the {what}, then press {end} on a new line.", file=sys.stderr)
    return io.BytesIO(sys.stdin.buffer.read())


@contextmanager
def spinner() -> Iterator[Callable[[str], None]]:
    with Console(stderr=True).status("starting") as status:
        yield lambda activity: status.update(Text(printable(activity)))


@contextmanager
def ctrl_c_as_cancel() -> Iterator[threading.Event]:
    """Python drops a KeyboardInterrupt that lands in a finalizer, and a long job runs thousands.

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
