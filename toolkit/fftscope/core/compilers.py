"""Finds the machine's compilers, and runs one."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from fftscope.core.processes import ends_within, kill_with_children

_POLL_SECONDS = 0.02


def compilers_on_path(variable: str, names: Iterable[str]) -> Iterator[list[str]]:
    """Each as a command: the one that the variable names, and then those of the usual names."""
    try:
        chosen = shlex.split(os.environ.get(variable, ""), posix=os.name == "posix")
    except ValueError:
        chosen = []
    for command in (chosen, *([name] for name in names)):
        if command and (found := shutil.which(command[0])):
            yield [str(Path(found).absolute()), *command[1:]]  # it runs in another folder


def run_compiler(
    command: Sequence[str | Path],
    folder: Path,
    seconds: float,
    raise_if_cancelled: Callable[[], None] = lambda: None,
) -> str | None:
    """What it printed, in English, if it failed. It writes in `folder` alone."""
    deadline, log = time.monotonic() + seconds, folder / "compiler.log"
    try:
        with log.open("wb") as printed:
            compiler = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | {"LC_ALL": "C", "TMPDIR": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
    except OSError as error:
        return str(error)
    try:
        while not ends_within(compiler, _POLL_SECONDS):
            raise_if_cancelled()
            if time.monotonic() > deadline:
                return f"The compiler was still running after {seconds} s."
    finally:
        if compiler.poll() is None:
            kill_with_children(compiler)
    if not compiler.returncode:
        return None
    return log.read_text("utf-8", "replace").strip() or f"exit code {compiler.returncode}"


def first_error(printed: str) -> str:
    lines = printed.splitlines()
    return next((line for line in lines if "error" in line), lines[-1]).strip()[:300]
