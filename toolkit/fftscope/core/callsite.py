"""Which of the user's lines made a call, beneath however many libraries."""

import linecache
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import NamedTuple

from fftscope.core.shell import current_shell
from fftscope.core.text import printable

UNKNOWN_LINE = "an unknown line"
INSTALLED_PATH = r"[/\\](?:site|dist)-packages[/\\]|/lib(?:64)?/python3[.0-9t]*/"
FFT_PACKAGES = ("cupy", "cupyx", "cupy_backends", "nvmath", "torch", "jax", "jaxlib")

_THIS_PYTHON = tuple(
    folder + os.sep
    for folder in (*map(sysconfig.get_path, ("stdlib", "scripts")), *site.getsitepackages())
)
# fftscope's code here plays the user's part.
_PROGRAMS = tuple(
    str(Path(__file__).parents[1] / "course" / name)
    for name in ("replay/programs", "exercises/solutions.py")
)
_NEVER_NAMED = frozenset({"fftscope", "pytest_fftscope", *FFT_PACKAGES})
_LAUNCHERS = frozenset({"IPython", "ipykernel", "_pytest", "pluggy", *sys.stdlib_module_names})
_USERS, _LIBRARY, _HIDDEN = range(3)
_MOST_CODE = 200  # characters


class CallSite(NamedTuple):
    where: str = UNKNOWN_LINE  # as it is shown, such as main.cu:12
    file: str | None = None
    line: int | None = None
    code: str | None = None
    caller: str | None = None  # the next of the user's lines up the stack
    framework: str | None = None  # whose plan cache keeps a plan that is made here


UNKNOWN_SITE = CallSite()

PythonFrame = tuple[str, int, str]  # its file, line and module


def is_installed(path: str) -> bool:
    return path.startswith(_THIS_PYTHON) or bool(re.search(INSTALLED_PATH, path))


@lru_cache(maxsize=4096)
def _owner(path: str, module: str) -> int:
    package = module.partition(".")[0]
    if path.startswith(_PROGRAMS):
        return _USERS
    if package in _NEVER_NAMED or path.startswith("<frozen"):
        return _HIDDEN
    if not is_installed(path) and not path.endswith((".pyx", ".pxi")):
        return _USERS
    return _HIDDEN if package in _LAUNCHERS else _LIBRARY


def users_lines(frames: Iterable[PythonFrame]) -> Iterator[tuple[str, int]]:
    """The user's own lines among `frames`, or if there is none, those of an installed program."""
    installed, has_own = [], False
    for path, line, module in frames:
        if (owner := _owner(path, module)) == _USERS:
            has_own = True
            yield path, line
        elif owner == _LIBRARY:
            installed.append((path, line))
    yield from () if has_own else installed


def cell_name(path: str) -> str | None:
    shell = current_shell()
    label = shell and getattr(shell.compile, "format_code_name", None)  # not in IPython 7
    cell = label and label(path)
    return f"cell {cell[1].removeprefix('In')}" if cell else None


class CallSites:
    """Names lines for one recording, since files are edited and cells renumbered between them."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self.at = lru_cache(maxsize=4096)(self._at)

    def _at(self, path: str, line: int) -> CallSite:
        cell, name = cell_name(path), Path(path).name
        if path.startswith(_PROGRAMS):
            name = f"{Path(path).parent.name}/{name}"
        elif self._paths.setdefault(name, path) != path:  # a second file of the same name
            name = path
        where = printable(f"{cell or name}:{line}")
        return CallSite(where, printable(cell or path), line, _source_line(path, line))

    def first(self, frames: Iterable[tuple[FrameType, int]]) -> CallSite | None:
        described = ((f.f_code.co_filename, n, str(f.f_globals.get("__name__"))) for f, n in frames)
        found = next(users_lines(described), None)
        return self.at(*found) if found else None

    def running(self, frame: FrameType | None = None) -> CallSite | None:
        """The user's line that led to `frame`, or by default to this call."""
        return self.first(walk_stack(frame or sys._getframe(1)))


def _source_line(path: str, line: int) -> str | None:
    text = ""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
                text = next(islice(file, max(0, line - 1), None), "")
        elif path in linecache.cache:  # a cell
            text = linecache.getline(path, line)
    return shown_code(text)


def shown_code(line: str) -> str | None:
    """A line of source, as a finding quotes it."""
    return printable(line.strip().expandtabs(1))[:_MOST_CODE] or None
