"""Collects one file's findings, less those that a comment silences."""

import re

from fftscope.core.callsite import CallSite, shown_code
from fftscope.core.text import printable
from fftscope.findings.finding import Finding, FindingBuilder
from fftscope.tools.lint.report import SourceText

_SILENCE = re.compile(r"(?://|/\*).*?fftscope: *ignore\b(.*)")


class FileFindings:
    def __init__(self, source: SourceText) -> None:
        self._name, self._lines = printable(source.name), source.text.split("\n")
        self._found: dict[tuple[int, str], FindingBuilder] = {}

    def site(self, line: int) -> CallSite:
        code = shown_code(self._line(line))
        return CallSite(f"{self._name}:{line}", self._name, line, code)

    def add(
        self,
        kind: str,
        line: int,
        message: str,
        *,
        is_warning: bool = False,
        situation: str | None = None,
        cause: str | None = None,
        nbytes: int = 0,
    ) -> None:
        """One finding for each kind and line, with an error's message before a warning's."""
        known = self._found.get((line, kind))
        if known is None or (known.is_warning and not is_warning):
            self._found[line, kind] = FindingBuilder(
                kind,
                self.site(line),
                printable(message),
                position=line,
                count=1,
                nbytes=nbytes,
                situation=situation,
                cause=cause,
                is_warning=is_warning,
            )

    def by_line(self) -> tuple[tuple[Finding, ...], int]:
        """And how many were silenced."""
        heard = [key for key in sorted(self._found) if not self.is_silenced(*key)]
        findings = tuple(self._found[key].finding(in_python=False) for key in heard)
        return findings, len(self._found) - len(heard)

    def is_silenced(self, line: int, kind: str | None = None) -> bool:
        above = self._line(line - 1).lstrip()
        for text in (self._line(line), above if above.startswith(("//", "/*")) else ""):
            if "fftscope" in text and (found := _SILENCE.search(text)):
                words = re.findall(r"\w+", found[1].partition("*/")[0].replace("-", "_"))
                if not words or kind in words:
                    return True
        return False

    def _line(self, number: int) -> str:
        return self._lines[number - 1] if 0 < number <= len(self._lines) else ""
