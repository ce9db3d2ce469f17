"""Words the plans and buffers of one function that some path never releases."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple

from fftscope.core.text import listed
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.made import Made

Loss = Literal["return", "throw", "continue", "break", "end", "replaced", "next turn"]

_MOST_LINES_NAMED = 4
_RELEASE = re.compile(r"\b(cufftDestroy|cudaFree(?:Async)?)\s*\(([^;]{0,200})")


class Leak(NamedTuple):
    made: Made
    loss: Loss
    line: int
    is_bare: bool = False  # a handle with no plan
    is_parameter: bool = False
    spared_at: int = 0


def report_leaks(
    findings: FileFindings,
    leaks: list[Leak],
    code: str,
    first_line: int,
    reached: set[int],
    is_main: bool,
) -> None:
    """`code` is the function's, and `reached` has the lines of the releases that a path reaches."""
    by_resource: defaultdict[Made, list[Leak]] = defaultdict(list)
    for leak in sorted(leaks, key=lambda leak: (leak.made.line, leak.made.name, leak.line)):
        if leak.made.is_plan or leak.made.is_transformed:
            by_resource[leak.made].append(leak)
    releases = _releases(code, first_line) if by_resource else {}
    skipped: defaultdict[tuple[bool, int], list[tuple[Made, list[int]]]] = defaultdict(list)
    for made, own in by_resource.items():
        lines = releases.get((made.is_plan, _root(made.name)), [])
        again = (
            leak for leak in own if leak.loss in ("replaced", "next turn") and not leak.spared_at
        )
        if first := next(again, None):
            _report_again(findings, first)
        elif own[0].is_parameter:
            message = (
                f"{made.name} is passed by value, so the caller never gets the plan that is made "
                "here, and its own handle stays unset."
            )
            findings.add("leaked_plan", made.line, message, situation="by_value")
        elif not lines:
            harmless = " The program's end releases it." if is_main else ""
            message = f"The {_noun(made)} in {made.name} is never {_verb(made)}.{harmless}"
            findings.add(_kind(made), made.line, message, is_warning=is_main)
        elif all(leak.spared_at for leak in own):
            message = (
                f"The {_noun(made)} in {made.name} (line {made.line}) is {_verb(made)} on only "
                "some of the paths from here. It leaks if another can be taken."
            )
            if not is_main:
                findings.add(_kind(made), own[0].spared_at, message, is_warning=True)
        elif not is_main or reached.isdisjoint(lines):  # its early ends release everything
            sure = [leak for leak in own if not leak.spared_at]
            exits = sorted({leak.line for leak in sure if leak.loss != "throw"} or {sure[0].line})
            skipped[made.is_plan, exits[0]].append((made, exits))
    for (_, line), lost in skipped.items():
        made = lost[0][0]
        loss = next(leak.loss for leak in by_resource[made] if leak.line == line)
        lines = releases[made.is_plan, _root(made.name)]
        message = _describe_skip(lost, loss, [each for each in lines if each > line], reached)
        findings.add(_kind(made), line, message, is_warning=is_main or loss == "throw")


def _describe_skip(
    lost: list[tuple[Made, list[int]]], loss: Loss, later: list[int], reached: set[int]
) -> str:
    made, exits = lost[0]
    names = listed(f"{each.name} (line {each.line})" for each, _ in lost)
    what = f"the {_noun(made)}{'s' if len(lost) > 1 else ''} in {names}"
    if loss == "end":
        return f"On some path the function ends with {what} not {_verb(made)}."
    message = f"This {loss} leaves {what} not {_verb(made)}."
    if later and reached.isdisjoint(later):
        message += f" The clean-up at line {later[0]} comes after it, and can never be reached."
    if others := exits[1:]:
        more = " and others" if len(others) > _MOST_LINES_NAMED else ""
        numbers = ", ".join(map(str, others[:_MOST_LINES_NAMED]))
        message += f" So {'does line' if len(others) == 1 else 'do lines'} {numbers}{more}."
    return message


def _report_again(findings: FileFindings, leak: Leak) -> None:
    made, situation = leak.made, "bare" if leak.is_bare else None
    if leak.is_bare and leak.loss == "replaced":
        message = (
            f"This gives {made.name} a new handle, so the one that cufftCreate made at line "
            f"{made.line} is lost."
        )
    elif leak.loss == "replaced" and leak.line != made.line:
        message = (
            f"This overwrites {made.name}, whose {_noun(made)} from line {made.line} was not "
            f"{_verb(made)}."
        )
    else:
        message = (
            f"Each turn of the loop makes a new {_noun(made)} in {made.name}, and the one before "
            f"is not {_verb(made)}."
        )
    findings.add(
        _kind(made),
        leak.line if leak.loss == "replaced" else made.line,
        message,
        situation=situation,
    )


def _releases(code: str, first_line: int) -> dict[tuple[bool, str], list[int]]:
    """Read from the text, so that it has those that no path reaches."""
    found = defaultdict(list)
    for number, text in enumerate(code.split("\n"), first_line):
        for function, arguments in _RELEASE.findall(text):
            for name in set(re.findall(r"\w+", arguments)):
                found[function == "cufftDestroy", name].append(number)
    return found


def _root(name: str) -> str:
    found = re.search(r"\w+", name)
    return found[0] if found else name


def _kind(made: Made) -> str:
    return f"leaked_{_noun(made)}"


def _noun(made: Made) -> str:
    return "plan" if made.is_plan else "buffer"


def _verb(made: Made) -> str:
    return "destroyed" if made.is_plan else "freed"
