"""Which files to read, the header that belongs to each, and their text."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from fftscope.core.errors import InputError
from fftscope.core.text import printable
from fftscope.core.text_sources import why_unreadable

HEADER_SUFFIXES = (".cuh", ".h", ".hpp", ".hh", ".hxx", ".h++")
_BODY_SUFFIXES = (
    ".cu",
    ".c",
    ".cpp",
    ".cc",
    ".cxx",
    ".c++",
    ".inl",
    ".ipp",
    ".tpp",
    ".tcc",
    ".txx",
)
SUFFIXES = HEADER_SUFFIXES + _BODY_SUFFIXES


def is_source(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def name_of(path: Path) -> str:
    return printable(str(path)).replace("\n", r"\n")


class SourceFiles:
    """The files given, and the sources in the folders given, each once."""

    def __init__(self, given: Iterable[Path]) -> None:
        self.unread: list[str] = []
        found: dict[str, Path] = {}
        for path in given:
            if not os.path.lexists(path):
                raise InputError(
                    f"There is no file or folder {str(path)!r:.200}. In Python, give code as text=."
                )
            for each in self._walk(path) if os.path.isdir(path) else [path]:  # noqa: PTH112
                found.setdefault(os.path.realpath(each), each)
        self.paths = list(found.values())
        self._headers: dict[str, list[Path]] = defaultdict(list)
        for path in self.paths:
            if path.suffix.lower() in HEADER_SUFFIXES:
                self._headers[path.stem].append(path)

    def _walk(self, top: Path) -> Iterator[Path]:
        """Neither hidden folders, such as .git and .venv, nor links to folders are entered."""

        def refused(error: OSError) -> None:
            self.unread.append(f"{name_of(Path(error.filename))}: {why_unreadable(error)}")

        for folder, inner, names in os.walk(top, onerror=refused):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            # Editors and macOS leave hidden files beside a source, with its suffix.
            visible = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            for path in filter(is_source, visible):
                if os.path.isfile(path):  # noqa: PTH113
                    yield path
                else:  # a pipe would never end
                    self.unread.append(f"{name_of(path)}: a broken link, or no ordinary file")

    def header_of(self, path: Path) -> Path | None:
        """The header of the same stem: beside it, or else the nearest one that was given."""
        if path.suffix.lower() not in _BODY_SUFFIXES:
            return None
        for suffix in HEADER_SUFFIXES:
            if os.path.isfile(beside := path.with_suffix(suffix)):  # noqa: PTH113
                return beside

        def nearness(header: Path) -> int:
            return len({*header.absolute().parents} & {*path.absolute().parents})

        return max(self._headers.get(path.stem, ()), key=nearness, default=None)
