"""Finds the code in a post, an issue or a log, and makes it whole enough to parse."""

import re
from typing import NamedTuple

from fftscope.core.pasted_text import without_colours
from fftscope.tools.lint.pasted_lines import Line, Role, classify, mended_lines

PASTED_NAME = "<text>"  # in place of a file's

_CALL = re.compile(r"cufft[A-Z]\w{0,40}\s{0,40}\(")
_BRACE = re.compile(r"[{}]")
_STATEMENT_ENDS = re.compile(r";[^\w\n]{0,40}(?:$|//|/\*|\[/code|<|\u2190)", re.MULTILINE)
# What follows the cut is unknown, so no path may seem to leave the function there.
_CUT = "abort();"
_OUTSIDE = 0  # the region of all lines that are in no function


class PastedCode(NamedTuple):
    text: str  # with the lines where they were, and all else blank
    shown: dict[int, str]  # each line of code by its number, without what was added to close it
    gaps: dict[int, int]  # for a line, the first at which code is left out of its function
    passed_over: tuple[int, ...]  # lines that look like cuFFT statements, but were taken for prose


def mentions_a_call(text: str) -> bool:
    return bool(_CALL.search(text))


def find_code(text: str) -> PastedCode | None:
    """None unless there is a C statement, and a call of cuFFT."""
    if not mentions_a_call(text := without_colours(text)) or not _STATEMENT_ENDS.search(text):
        return None
    lines = classify(mended_lines(text))
    passages = _passages(lines)
    kept = [index for passage in passages for index in passage]
    bare = "\n".join(lines[index].bare for index in kept)
    shown = {index + 1: lines[index].text for index in kept}
    if ";" not in bare or not any(map(_CALL.search, shown.values())):
        return None
    code = [""] * (len(lines) + 1)  # with a line to close the last function on
    for index in kept:
        code[index] = "" if lines[index].role is Role.ELISION else lines[index].text
    closers = _close(lines, passages, code)
    passed_over = tuple(
        number
        for number, line in enumerate(lines, 1)
        if number not in shown and _CALL.search(line.bare) and ");" in line.bare
    )
    return PastedCode("\n".join(code), shown, _gaps(lines, passages, closers), passed_over)


def _passages(lines: list[Line]) -> list[list[int]]:
    """The runs of code between prose. A statement that prose cuts short is left out."""
    passages: list[list[int]] = [[]]
    waiting: list[int] = []
    depth = parentheses = 0

    def end_passage() -> None:
        passages[-1] += (i for i in waiting if lines[i].role in (Role.ASIDE, Role.ELISION))
        waiting.clear()
        if passages[-1]:
            passages.append([])

    for index, (role, _, bare) in enumerate(lines):
        if role is Role.UNSURE and not (depth or parentheses or _leads_on(lines, index)):
            role = Role.PROSE
        if role is Role.PROSE:
            end_passage()
            parentheses = 0
        elif role is not Role.BLANK:
            waiting.append(index)
            depth = max(0, depth + bare.count("{") - bare.count("}"))
            parentheses = max(0, parentheses + bare.count("(") - bare.count(")"))
            if role is Role.END:
                passages[-1] += waiting
                waiting.clear()
    end_passage()
    return passages[:-1]


def _leads_on(lines: list[Line], index: int) -> bool:
    """Whether it opens a bracket, or is a head such as `class Filter` that the next line joins."""
    bare = lines[index].bare
    following = next((line.bare for line in lines[index + 1 : index + 4] if line.bare), "")
    is_open = bare.count("(") > bare.count(")") or "{" in bare
    return is_open or (following.startswith(("{", ":", ",", "=")) and not bare.endswith(":"))


def _close(lines: list[Line], passages: list[list[int]], code: list[str]) -> dict[int, int]:
    """Close after each passage the braces that no later one closes. Returns how many, by line."""
    closers: dict[int, int] = {}
    strays: list[int] = []  # the lines of closing braces that still lack an opening, first last
    for passage in reversed(passages):
        depth, own_strays = 0, []
        for index in passage:
            for brace in _BRACE.findall(lines[index].bare):
                if brace == "}" and not depth:
                    own_strays.append(index)
                else:
                    depth += 1 if brace == "{" else -1
        while depth and strays:
            strays.pop()
            depth -= 1
        if depth:
            closers[passage[-1]] = depth
            code[passage[-1] + 1] = _CUT + "}" * depth
        strays += reversed(own_strays)
    for index in strays:
        code[index] = code[index].replace("}", " ", 1)
    return closers


def _gaps(lines: list[Line], passages: list[list[int]], closers: dict[int, int]) -> dict[int, int]:
    """Code may be missing at an ellipsis, and wherever prose interrupts it."""
    regions: dict[int, int] = {}
    first_gaps: dict[int, int] = {}
    depth, region = 0, _OUTSIDE
    for passage in passages:
        for index in passage:
            line = lines[index]
            if not depth:
                region = index + 1 if "{" in line.bare else _OUTSIDE
            regions[index + 1] = region
            if line.role is Role.ELISION:
                first_gaps.setdefault(region, index + 1)
            depth = max(0, depth + line.bare.count("{") - line.bare.count("}"))
        depth = max(0, depth - closers.get(passage[-1], 0))
        if passage is not passages[-1] and (depth or region == _OUTSIDE):
            first_gaps.setdefault(region, passage[-1] + 2)
    return {number: first_gaps[at] for number, at in regions.items() if at in first_gaps}
