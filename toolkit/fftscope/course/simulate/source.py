"""A program's text, and the names of its lines."""

import io
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any, Literal, Self

from fftscope.core.callsite import UNKNOWN_SITE, CallSite, CallSites, shown_code
from fftscope.core.errors import InputError
from fftscope.core.records import StrPath, user_path
from fftscope.core.text import printable
from fftscope.core.text_sources import UnreadableError, read_source_file, read_source_stream

Dialect = Literal["c", "c++"]
_ENDS_A_STATEMENT = re.compile(r"[;{}]\s*$|^\s*#|\*/")
_NOT_IN_A_C_STRING = re.compile(r'[^ -~]|["\\?]')


@dataclass(frozen=True)
class ProgramText:
    text: str
    name: str  # as it is shown
    path: Path | None = None

    @classmethod
    def of_file(cls, path: StrPath) -> Self:
        found = user_path(path)
        if found.is_dir() or not found.exists():
            raise InputError(f"There is no file {str(path)!r:.200}. In Python, give code as text=.")
        try:
            return cls(read_source_file(found), printable(found.name), found.absolute())
        except UnreadableError as error:
            raise InputError(f"{found}: {error}.") from error

    @classmethod
    def of_text(cls, text: str, name: str = "<text>") -> Self:
        return cls.of_stream(io.StringIO(text.removeprefix("\ufeff"), newline=""), name)

    @classmethod
    def of_stream(cls, stream: IO[Any], name: str) -> Self:
        try:
            return cls(read_source_stream(stream), name)
        except UnreadableError as error:
            raise InputError(f"{name}: {error}.") from error

    @property
    def dialects(self) -> tuple[Dialect, ...]:
        """Text has no suffix, and may be C that is no C++, such as a malloc with no cast."""
        if self.path is None:
            return "c++", "c"
        return ("c",) if self.path.suffix == ".c" else ("c++",)

    @property
    def is_for_nvcc(self) -> bool:
        """nvcc includes the runtime's header by itself, but only in a .cu file."""
        return self.path is None or self.path.suffix.lower() not in (".c", ".cc", ".cpp", ".cxx")

    @property
    def folder(self) -> Path:
        """Where its own headers are."""
        return self.path.parent if self.path else Path.cwd()

    @cached_property
    def compiled_name(self) -> str:
        """What the compiler and __FILE__ call it."""
        return _NOT_IN_A_C_STRING.sub("_", self.name)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


class SourceSites:
    """Names the lines of one program, and of its own headers."""

    def __init__(self, source: ProgramText) -> None:
        self._source, self._headers = source, CallSites()
        self.at = lru_cache(maxsize=4096)(self._at)

    def _at(self, line: int, file: str = "", caller: int = 0, function: str = "") -> CallSite:
        source = self._source
        if file and file != source.compiled_name:
            # Only the main file's statements are marked, so that is the line of the call.
            return self._headers.at(file, line)
        if not 0 < line <= len(source.lines):
            return UNKNOWN_SITE
        line = self._start_of_call(line, function)
        code = shown_code(source.lines[line - 1])
        path = printable(str(source.path)) if source.path else source.name
        reached_from = f"{source.name}:{caller}" if 0 < caller <= len(source.lines) else None
        return CallSite(f"{source.name}:{line}", path, line, code, reached_from)

    def _start_of_call(self, line: int, function: str) -> int:
        """Clang gives the last line of a call that has several, and GCC the first."""
        for earlier in range(line, 0, -1):
            text = self._source.lines[earlier - 1].partition("//")[0]
            if earlier < line and _ENDS_A_STATEMENT.search(text):
                break
            if function in text:
                return earlier
        return line
