"""Tells from the text which names hold plans and buffers, to choose what is worth following."""

import re

from fftscope.tools.lint import call_names
from fftscope.tools.lint.source_file import SourceFile
from fftscope.tools.lint.syntax import NAME, text_of

_FIRST_ARGUMENT = r"\w*\s*\((?:\s*\([\w\s]+\*[\s*]*\))?([^,;]{0,200})"
_PLANNED = re.compile(r"cufft(?:Xt)?(?:Create|(?:Make)?Plan|Destroy)" + _FIRST_ARGUMENT)
_ALLOCATED = re.compile("cudaMalloc" + _FIRST_ARGUMENT)
_CALL = re.compile(r"\b(\w+) ?\(")
_TAKES_BUFFERS = re.compile(f"{call_names.EXECUTES.pattern}|cufftSetWorkArea")
_POINTER_COPY = re.compile(r"=([^=;]{0,200});")
_NO_VARIABLES = {"void", "reinterpret_cast", "static_cast", "this", "cufftComplex", "cufftReal"}


def _names(texts: list[str]) -> set[str]:
    return set(NAME.findall(" ".join(texts))) - _NO_VARIABLES


def made_in(code: str) -> set[str]:
    """The names that a plan or a buffer is put in."""
    return _names(_PLANNED.findall(code) + _ALLOCATED.findall(code))


def allocates_any(code: str, names: set[str]) -> bool:
    return not names.isdisjoint(_names(_ALLOCATED.findall(code)))


def buffers_of(file: SourceFile) -> set[str]:
    """The names of those that cuFFT may be given: directly, in a copy, or by a function here."""
    if "cudaMalloc" not in (code := text_of(file.root)):
        return set()
    users = {each.name for each in file.functions if call_names.EXECUTES.search(text_of(each.body))}
    given = _names(
        [
            code[call.end() : call.end() + 400].partition(";")[0].partition("{")[0]
            for call in _CALL.finditer(code)
            if call[1] in users or _TAKES_BUFFERS.match(call[1])
        ]
    )
    copied = [
        found[1]
        for found in _POINTER_COPY.finditer(code)
        if given.intersection(NAME.findall(code, max(0, found.start() - 60), found.start())[-1:])
    ]
    return (given | _names(copied)) & _names(_ALLOCATED.findall(code))
