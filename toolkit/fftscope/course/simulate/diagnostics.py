"""A compiler's errors, each at the program's own line."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice

from fftscope.core.text import printable
from fftscope.course.simulate.compiler import Build
from fftscope.course.simulate.result import Problem, not_supported
from fftscope.course.simulate.source import ProgramText, SourceSites

_MOST_ERRORS, _LONGEST, _ALIKE = 5, 400, 0.88
_PLACE = re.compile(r"(?:In file included from |\s+from )?(\S.*?):(\d+)[:,](?:\d+:)? *(.*)")
_ERROR = re.compile(r"(?:fatal )?error: (.*)")
_QUOTED = re.compile(r"'([\w./]+)'|^([\w./]+):")
_OF_CUDA = re.compile(
    r"(?:cu(?:da|fft|blas|rand|solver|sparse|dnn)|cu[A-Z]|CU[A-Z]*_|nv(?:tx|ml|rtc)|npp|sdk[A-Z]).*"
    r"|(?:thrust|cub|cooperative_groups)\b.*|helper_\w+\.h|cutil\w*\.h|__\w+__|_*half2?|(?:make_)?(?:double|u?char|u?short)[1-4]"
    r"|(?:thread|block|grid)(?:Idx|Dim)"
)
_MAY_BE_THE_USERS = re.compile(
    r"(?:cuda(?!Error|DevAttr)|cufft|CUFFT_)\w*(?<!_t)"
)  # as cufftStatus is
_UNKNOWN_FIELD = re.compile(
    r"cudaDeviceProp'.* member named '(\w+)'|named '(\w+)' in '[\w ]*cudaDeviceProp"
)
_UNDEFINED = re.compile(r"undefined (?:reference to|symbol:) [`']?([^'\n]+)")


def compile_problems(printed: str, source: ProgramText, build: Build) -> tuple[Problem, ...]:
    sites = SourceSites(source)
    found: dict[str | None, Problem] = {}
    for message, file, line in _errors(printed, source):
        site = sites.at(line, file)
        if name := _unsupported_name(message, site.code or "", build.declared):
            alike = get_close_matches(name, _with_digits_of(name, build.declared), 1, _ALIKE)
            found.setdefault(site.where, not_supported(site, name, *alike))
        else:
            found.setdefault(site.where, Problem.at(site, "compile_error", message))
    if found:
        return tuple(islice(found.values(), _MOST_ERRORS))
    if names := list(dict.fromkeys(_UNDEFINED.findall(printed))):
        message = f"{names[0]} is declared, but not defined. simulate builds one file alone."
    else:
        message = printed.replace(str(build.folder), "").strip()
    return (Problem.at(sites.at(0), "compile_error", printable(message)[:_LONGEST]),)


def _with_digits_of(name: str, names: Iterable[str]) -> list[str]:
    """CUDA_C_16F is no slip for CUDA_C_64F."""
    digits = re.findall(r"\d+", name)
    return sorted(each for each in names if re.findall(r"\d+", each) == digits)


def _errors(printed: str, source: ProgramText) -> Iterator[tuple[str, str, int]]:
    """An error inside a header that is not the user's is placed by the lines around it."""
    places = [found for line in printed.splitlines() if (found := _PLACE.fullmatch(line))]
    for index, place in enumerate(places):
        if not (error := _ERROR.fullmatch(place[3])):
            continue
        notes = []
        for later in places[index + 1 :]:
            if _ERROR.fullmatch(later[3]):
                break
            notes.append(later)
        nearest = (place, *notes, *reversed(places[:index]))
        own = next((each for each in nearest if _is_users(each[1], source)), None)
        message = printable(error[1])[:_LONGEST]
        yield (message, own[1], int(own[2])) if own else (message, "", 0)


def _is_users(file: str, source: ProgramText) -> bool:
    is_beside = file.startswith(str(source.folder)) and "/include/c++/" not in file
    return file == source.compiled_name or (is_beside and not file.endswith("runtime.h"))


def _unsupported_name(message: str, code: str, declared: frozenset[str]) -> str | None:
    """The CUDA name or header that the error is about, if fftscope's headers lack it."""
    if field := _UNKNOWN_FIELD.search(message):
        return f"{field[1] or field[2]} in cudaDeviceProp"
    quoted = _QUOTED.search(message)
    name = (quoted[1] or quoted[2]) if quoted else ""
    is_called = re.search(rf"{re.escape(name)}\s*[(<]", code)
    if _MAY_BE_THE_USERS.fullmatch(name) and not is_called:
        return None
    return name if _OF_CUDA.fullmatch(name) and name not in declared else None
