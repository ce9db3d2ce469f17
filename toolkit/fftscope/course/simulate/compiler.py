"""Finds a C++ compiler, and builds a program against fftscope's own headers."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fftscope.core.compilers import compilers_on_path, first_error, run_compiler
from fftscope.core.disk import SET_TMPDIR, require_room, scratch_folder
from fftscope.core.errors import UnavailableError
from fftscope.core.releases import Version
from fftscope.course.simulate.headers import RUNTIME, write_headers
from fftscope.course.simulate.source import Dialect, ProgramText
from fftscope.jobs.job import Job

_COMPILE_SECONDS = 600  # the wheel's compiler builds its C++ library the first time
_STANDARDS = {"c": "-std=gnu11", "c++": "-std=gnu++17"}
# As nvcc's default, which does not optimise. Zig would otherwise trap where a GPU's host wraps.
_FLAGS = ("-O0", "-g0", "-fwrapv", "-fno-sanitize=undefined", "-D_USE_MATH_DEFINES")
_C_FLAGS = ("-Werror=implicit-function-declaration",)
_NO_COMPILER = (
    "C programs need a C++ compiler, and {}. In fftscope's folder, "
    'pip install ".[compiler]" adds one. The Python lessons work without it.'
)


class _BrokenCompilerError(Exception):
    """Another may work, which is not so when the disk is full."""


class Compiler(NamedTuple):
    command: tuple[str, ...]
    runtime: bytes  # the object file of runtime.c

    @property
    def name(self) -> str:
        return "zig c++" if "ziglang" in self.command else Path(self.command[0]).name


def find_compiler() -> Compiler:
    """The first that works: on a Mac, c++ may only be an offer to install one."""
    problem = "this machine has none"
    for command in _candidates():
        try:
            return _with_runtime(command)
        except _BrokenCompilerError as error:
            problem = str(error)
    raise UnavailableError(_NO_COMPILER.format(problem))


def _candidates() -> Iterator[tuple[str, ...]]:
    yield from map(tuple, compilers_on_path("CXX", ("c++", "g++", "clang++")))
    if find_spec("ziglang"):
        yield sys.executable, "-m", "ziglang", "c++"


@cache
def _with_runtime(command: tuple[str, ...]) -> Compiler:
    with scratch_folder("fftscope-") as folder:
        arguments = ["-x", "c", *_FLAGS, "-c", str(RUNTIME / "runtime.c"), "-o", "runtime.o"]
        complaints = _run(command, arguments, Path(folder), Job())
        if complaints is None:
            return Compiler(command, Path(folder, "runtime.o").read_bytes())
    problem = first_error(complaints)
    raise _BrokenCompilerError(f"{Path(command[0]).name} does not work here ({problem})")


def _run(command: Sequence[str], arguments: Sequence[str], folder: Path, job: Job) -> str | None:
    """What it printed, if it failed."""
    printed = run_compiler([*command, *arguments], folder, _COMPILE_SECONDS, job.raise_if_cancelled)
    if printed is not None:
        require_room(folder, SET_TMPDIR)
    return printed


class Build:
    """One program's files, in a folder that the caller removes."""

    def __init__(
        self, compiler: Compiler, source: ProgramText, cufft: Version, folder: Path, job: Job
    ) -> None:
        self._job = job
        self._compiler, self._source, self.folder = compiler, source, folder
        self.program = folder / ("program.exe" if os.name == "nt" else "program")
        self.declared = write_headers(folder / "include", cufft)
        (folder / "runtime.o").write_bytes(compiler.runtime)

    def compile(self, code: bytes, language: Dialect, has_sites: bool = True) -> str | None:
        """What the compiler printed, if it failed."""
        source = self._source
        name = "program.c" if language == "c" else "program.cpp"
        (self.folder / name).write_bytes(
            b'#line 1 "%s"\n%s\n' % (source.compiled_name.encode(), code)
        )
        arguments = [_STANDARDS[language], *_FLAGS, *(_C_FLAGS if language == "c" else ())]
        arguments += [
            "-Iinclude",
            "-iquote",
            str(source.folder),
            "-include",
            str(RUNTIME / "runtime.h"),
        ]
        if not has_sites:
            arguments.append("-DFFTSCOPE_NO_SITES")
        if source.is_for_nvcc:
            arguments += ["-DFFTSCOPE_AS_NVCC", "-include", "fftscope_cuda.h"]
        arguments += ["runtime.o", "-x", language, name, "-pthread", "-o", self.program.name]
        return _run(self._compiler.command, arguments, self.folder, self._job)
