"""Other programs: their command lines, and ending them."""

import os
import shlex
import signal
import subprocess
from contextlib import suppress
from typing import Any

from fftscope.core.errors import InputError


def command_words(given: Any, what: str) -> list[str]:
    """Text is split as a shell would. A path is one word. `what` names them in a refusal."""
    try:
        if isinstance(given, str | bytes):
            return shlex.split(os.fsdecode(given))
        return [_word(each) for each in ([given] if isinstance(given, os.PathLike) else given)]
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be text or a list of words: {error}.") from error


def _word(given: Any) -> str:
    return os.fsdecode(given) if isinstance(given, bytes | os.PathLike) else str(given)


def ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """It must lead a session of its own. Windows has none, so there its children live on."""
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
