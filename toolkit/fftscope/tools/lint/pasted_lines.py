"""Tells the lines of C in pasted text from prose and messages, and mends what forums did."""

import re
from enum import Enum, auto
from typing import NamedTuple

from fftscope.core.pasted_text import unescaped
from fftscope.core.text import with_plain_line_ends

_LONGEST_MACRO = 80  # lines
_CHARACTERS = str.maketrans(
    dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\xad", "")
    | {"\u2026": "...", "\u2212": "-"}
)
_QUOTING = re.compile(r"^(?:> ?){1,4}(?![>(=])")
_CODE_TAG = re.compile(r"\[/?code(?:box)?\]|</?(?:code|pre)>", re.IGNORECASE)
_FENCE = re.compile(r"\s*```+ ?[\w+-]*")
_POINTER = re.compile(r";\s*+(?=<[-=<]|\u2190)")  # as in: destroy(plan); <-- fails here
_GUTTER = re.compile(r" {0,8}(\d{1,6})(?:[.:]| ?\|)?(?:[ \t]|$)")

_NOT_CODE = re.compile(
    r"""//.* | /\*.*?(?:\*/|$) | "(?:[^"\\]|\\.)*+(?:"|\\?$) | '(?:[^'\\]|\\\w{1,4}|\\.)'""",
    re.VERBOSE,
)
_DIRECTIVE = re.compile(
    r"""\#\s*(?: include\s*[<"] | define\s+\w | (?:ifn?def|undef)\s+\w+$ | (?:else|endif)$ )
      | \#(?: if | elif | pragma | error )\b | \#\s+(?:el)?if\s+(?:!|\(|defined|[A-Z_\d]{2})""",
    re.VERBOSE,
)
_DEFINE = re.compile(r"#\s*define\s+\w+(?:\(([^)]*)\))?(.*)")
_BARE_IF = re.compile(r"if\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*+\))*+\)")
_ELISION = re.compile(r"(?://|/\*|[\[(<])? ?(?:\.{2,}|(?:\. ){2,}\.|:|\.|\u22ee)[ \]);>*/]*")
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        "auto bool case char class const constexpr delete do double else enum explicit extern "
        "final float friend goto inline int long mutable namespace new noexcept operator override "
        "private protected public register return short signed static struct template throw try "
        "typedef typename union unsigned using virtual void volatile",
    )
)
_WORD = re.compile(r"\w+")
_WORDS_IN_A_ROW = re.compile(r"\b[^\W\d]\w*+(?:\s++[^\W\d]\w*+){2,}")
_PLAIN_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]*")
_TYPE_NAME = re.compile(r"__\w+|\w+_t|cu(?:fft|da)[A-Z]\w+")
# A place in a file, a level or a time, Markdown, or the end of a sentence.
_MESSAGE = re.compile(
    r"""\.(?:cu|cuh|c|cc|cpp|h|hpp|py)(?::|\()\d | \d:\d\d:\d | [`@$\#] | ^\[(?!\[) | ^[-=~_*]{3}
      | ^\d+\s+[\w|] | [^\W\d][.?!]$ | ^File\s""",
    re.VERBOSE,
)
_TITLED = re.compile(r"(?!(?:public|private|protected|case|default)\b)\w[\w ]*+:(?!:)")
_CONTINUED = (*",()=+-*/&|<>?\\", "const", "):", ") :")


class Role(Enum):
    BLANK = auto()
    ASIDE = auto()  # a comment or a directive, which belongs to no statement
    ELISION = auto()  # stands for code that was left out
    PROSE = auto()
    UNSURE = auto()  # code inside a function, but not outside one
    PART = auto()  # of a statement, if the end of one follows
    END = auto()


class Line(NamedTuple):
    role: Role
    text: str
    bare: str  # without its comments and the insides of its strings


def mended_lines(text: str) -> list[str]:
    text = text if text.isascii() else text.translate(_CHARACTERS)
    text = unescaped(_CODE_TAG.sub("", text))
    return _without_gutter([_unmarked(line) for line in with_plain_line_ends(text).split("\n")])


def _unmarked(line: str) -> str:
    line = _QUOTING.sub("", line).rstrip()
    if "`" in line and not _FENCE.fullmatch(line):
        line = line.lstrip().strip("`") if line.lstrip()[0] == "`" else line.removesuffix("```")
    return _POINTER.sub("; //", line)


def _without_gutter(lines: list[str]) -> list[str]:
    """A listing's line numbers count up. One number alone is a debugger's or a compiler's."""
    found = [_GUTTER.match(line) for line in lines]
    numbers = [int(gutter[1]) if gutter else None for gutter in found]
    in_listing: set[int] = set()
    for index, first in enumerate(numbers):
        if first is not None and numbers[index : index + 3] == [first, first + 1, first + 2]:
            in_listing.update(range(index, index + 3))
    return [
        line[gutter.end() :] if gutter and index in in_listing else line
        for index, (line, gutter) in enumerate(zip(lines, found, strict=True))
    ]


def classify(lines: list[str]) -> list[Line]:
    classified: list[Line] = []
    in_comment = False
    while len(classified) < len(lines):
        text = rest = lines[len(classified)]
        if in_comment:
            _, end, rest = text.partition("*/")
            in_comment = not end
        bare = _bare(rest)
        if _DIRECTIVE.match(bare):
            classified += (
                Line(Role.ASIDE, part, "") for part in _directive(lines, len(classified))
            )
            role = Role.ASIDE
        else:
            role = _role(text.strip(), bare)
            classified.append(Line(role, text, bare))
        if role is not Role.PROSE and "/*" in rest:
            last = _NOT_CODE.findall(rest)[-1]
            in_comment = last.startswith("/*") and not last[2:].endswith("*/")
    return classified


def _bare(text: str) -> str:
    return _NOT_CODE.sub(lambda found: " " if found[0][0] == "/" else '""', text).strip()


def _role(text: str, bare: str) -> Role:
    if not text:
        return Role.BLANK
    if _ELISION.fullmatch(text):
        return Role.ELISION
    if not bare:
        return Role.ASIDE
    if _MESSAGE.search(bare) or any(map(_is_sentence, _WORDS_IN_A_ROW.findall(bare))):
        return Role.PROSE
    if _TITLED.match(bare):  # a label, or "Error: ..."
        is_label = bare.endswith((":", ";")) and " " not in bare.partition(":")[0].strip()
        return Role.UNSURE if is_label else Role.PROSE
    if bare.endswith((";", "{", "}")):
        return Role.END
    words = _WORD.findall(bare)
    is_type = all(word in _KEYWORDS or _TYPE_NAME.fullmatch(word) for word in words)
    return Role.PART if is_type or bare.endswith(_CONTINUED) else Role.UNSURE


def _is_sentence(words: str) -> bool:
    """A declaration has at most two plain words that are no keywords: a type and a name."""
    plain = [word for word in words.split() if _PLAIN_WORD.fullmatch(word)]
    return sum(word not in _KEYWORDS for word in plain) > 2


def _directive(lines: list[str], start: int) -> list[str]:
    """Its lines, each but the last ending in the backslash that a forum may have eaten."""
    end = start
    while end + 1 < len(lines) and lines[end].endswith("\\"):
        end += 1
    end = max(end, _end_of_macro(lines, start))
    return [line.removesuffix("\\") + "\\" for line in lines[start:end]] + [lines[end]]


def _end_of_macro(lines: list[str], start: int) -> int:
    """Where its brackets balance. A macro with no body takes a line plainly meant as one."""
    define = _DEFINE.match(_bare(lines[start].removesuffix("\\")))
    if not define:
        return start
    parameters, body = set(_WORD.findall(define[1] or "")), define[2].strip()
    if not body and define[1] is None and not lines[start].endswith("\\"):
        return start
    end = start
    for index in range(start + 1, min(start + _LONGEST_MACRO, len(lines))):
        if _is_whole(body):
            break
        more = _bare(lines[index].removesuffix("\\"))
        if not more:
            continue
        is_body = re.match(r"do\b|[{(]", more) or parameters & set(_WORD.findall(more))
        if _DIRECTIVE.match(more) or not (body or is_body):
            break
        body, end = f"{body} {more}".strip(), index
    return end if _is_whole(body) else start


def _is_whole(body: str) -> bool:
    if not body or body.count("{") > body.count("}") or body.count("(") > body.count(")"):
        return False
    if re.match(r"do\b", body):
        return "while" in body.rpartition("}")[2]
    return not _BARE_IF.fullmatch(body)
