"""Compiles the interposer on first use, and keeps it in the user's cache."""

import hashlib
import os
import platform
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fftscope.core.compilers import compilers_on_path, first_error, run_compiler
from fftscope.core.disk import require_room
from fftscope.core.errors import UnavailableError
from fftscope.core.records import user_path

_SOURCES = Path(__file__).with_name("interposer")
# The stand-in for dlsym relies on a tail call.
_FLAGS = (
    "-std=gnu11",
    "-O2",
    "-foptimize-sibling-calls",
    "-fvisibility=hidden",
    "-fPIC",
    "-shared",
)
_LIBRARIES = ("-ldl", "-pthread")
_UNSAFE_IN_PRELOAD = frozenset(" :$\t\n")  # LD_PRELOAD has no way to quote them
_COMPILE_SECONDS = 120


def interposer() -> Path:
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        raise UnavailableError(
            "Tracing needs Linux with glibc. For CuPy or PyTorch code, use fftscope.watch()."
        )
    sources = sorted(_SOURCES.glob("*.[ch]"))
    key = hashlib.sha256(repr((_FLAGS, platform.machine(), platform.libc_ver())).encode())
    for source in sources:
        key.update(source.read_bytes())
    library = _cache_folder() / f"interposer-{key.hexdigest()[:16]}.so"
    if not _is_whole(library):
        _compile([source for source in sources if source.suffix == ".c"], library)
    return library


def _cache_candidates() -> Iterator[Path]:
    own = f"fftscope-{os.getuid()}"
    yield Path(os.environ.get("XDG_CACHE_HOME") or user_path("~/.cache"), "fftscope")
    with suppress(OSError):  # there is none that can be written to
        yield Path(tempfile.gettempdir(), own)
    yield Path("/var/tmp", own)


def _cache_folder() -> Path:
    for folder in _cache_candidates():
        if folder.is_absolute() and _UNSAFE_IN_PRELOAD.isdisjoint(str(folder)) and _is_safe(folder):
            return folder
    raise UnavailableError(
        "There is nowhere to keep the tracer's library. Set XDG_CACHE_HOME to a folder that only "
        "you can write to, on a disk that is not full and allows programs to run, and whose path "
        "has no space or colon."
    )


def _is_safe(folder: Path) -> bool:
    """What is kept here gets loaded into programs, so nobody else may be able to replace it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.lstat()
        return (
            found.st_uid == os.getuid()
            and not found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
            and not os.statvfs(folder).f_flag & os.ST_NOEXEC
            and os.access(folder, os.W_OK)
        )
    except OSError:
        return False


def _is_whole(library: Path) -> bool:
    """A library ends with the digest of the rest of it, which the loader ignores."""
    try:
        content = library.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


def _compiler() -> list[str]:
    if found := next(compilers_on_path("CC", ("cc", "gcc", "clang")), None):
        return found
    raise UnavailableError(
        "Tracing needs a C compiler once, to build its small interposer, and there is no cc, gcc "
        "or clang on PATH. Install one (apt install gcc, dnf install gcc), or name it in CC."
    )


def _compile(sources: list[Path], library: Path) -> None:
    compiler = _compiler()
    try:
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            draft = Path(folder, library.name)
            command: list[str | Path] = [*compiler, *_FLAGS, *sources, "-o", draft, *_LIBRARIES]
            printed = run_compiler(command, Path(folder), _COMPILE_SECONDS)
            if printed is None:
                content = draft.read_bytes()
                draft.write_bytes(content + hashlib.sha256(content).digest())
                draft.replace(library)
                return
        problem = first_error(printed)
    except OSError as error:
        problem = str(error)
    require_room(library.parent, "Free some space, or set XDG_CACHE_HOME to another folder.")
    raise UnavailableError(
        f"{compiler[0]} could not build the tracer's interposer ({problem}). Install gcc and the "
        "C library's headers (libc6-dev or glibc-devel), or name another compiler in CC."
    )
