"""Takes out what terminals, schedulers and Markdown add to a log. Lines keep their numbers."""

import re
from collections.abc import Iterable, Iterator

from fftscope.core.pasted_text import unescaped, without_colours
from fftscope.core.text import with_plain_line_ends
from fftscope.tools.explain.window import ESCAPED_BREAK

_LONGEST_HELD = 512

_WRAPPED_COLOUR = re.compile(r"\x1b(?:\n\[|\[[0-9;]{0,20}\n)[0-9;]{0,20}[mMkK]")
# The escape character also arrives spelled out: by JSON, by `cat -v`, by syslog, or lost.
_SPELLED_COLOUR = re.compile(r"(?:\\u001b|\\x1b|\\033|\\e|#033|\^\[|␛|�)?\[[0-9;]{1,20}[mK]", re.I)
_SPELLED_HINT = re.compile(r"\[[0-9;]{1,20}[mMkK]")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff⏎↵]+"
)
_CONTROLS = dict.fromkeys(code for code in range(128) if _INVISIBLE.match(chr(code)))
_WIDE_SPACE = re.compile("[\xa0\u2000-\u200a\u2028\u2029\u202f\u2500-\u259f\u3000]+")
_SPACES = re.compile("  +")
# Only a whole, valid string counts, since the \n of a Windows path is no line break.
_JSON_STRING = re.compile(r'(?:": ?|\n *+)"(?:[^"\\\n]++|\\["\\/bfnrtu])*+"')
_JSON_ESCAPE = re.compile(r'\\\\|(?:\\r)?\\n(?!")(?: |\\t)*+|\\t')
_POWER = re.compile(r"\*\*(?:(?<=[0-9]\*\*)|(?<=[0-9] \*\*)(?= ))(?= ?[0-9])")  # and not bold type
_REPLACED = (
    ("\t", " "),
    ('\\"', '"'),
    ("**", ""),
    ("`", ""),
    ("İ", "I"),  # the one letter whose lower case is longer
)
_PREFIX = re.compile(
    r"""\n(?:
        [ >|]++
      | (?:\d{4}[-/]\d\d[-/]\d\d[T_ ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?:?
        (?:\ std(?:out|err)\ [FP]\ )?
      | \[(?![^\]\n]{0,60}fft)(?=[^\]\n]{0,60}\d)[^\]\n]{1,60}+\](?:<std(?:out|err)>)?(?:[: ]|\Z)
      | \([\w.]{0,40}\ ?pid=\d[^)\n]{0,40}\)
      | (?:rank\ ?)?\d{1,5}:(?![^\ \n]|\ ['"])
      | [a-z]{3}\ \d\d?\ \d\d:\d\d:\d\d\ \S{1,60}\ \S{1,60}:
      | [a-z][\w.]{0,30}[-_]\d{1,3}\ \|
    )++""",
    re.VERBOSE | re.IGNORECASE,
)


def cleaned(chunks: Iterable[str]) -> Iterator[str]:
    """The text, with a line break put before its first line as before every other."""
    held = "\n"
    for chunk in chunks:
        text = held + chunk
        cut = _safe_cut(text)
        held = text[cut:]
        yield _clean(text[:cut])
    yield _clean(held)


def _safe_cut(text: str) -> int:
    """A place near the end that splits no line ending, prefix or colour code."""
    floor = max(0, len(text) - _LONGEST_HELD)
    for mark in "\n\r\x1b ":
        if (cut := text.rfind(mark, floor)) >= 0:
            if mark in "\n\r" and (escape := text.rfind("\x1b", max(0, cut - 40), cut)) >= 0:
                cut = escape  # a wrap may lie inside the colour code
            while cut > floor and text[cut - 1] in " \r\0":
                cut -= 1
            return cut
    return len(text) if floor else 0


def _clean(text: str) -> str:
    text = with_plain_line_ends(text.replace("\0", ""))
    text = _WRAPPED_COLOUR.sub("\n", without_colours(text))
    if _SPELLED_HINT.search(text):
        text = _SPELLED_COLOUR.sub("", text)
    if text.isascii():
        text = text.translate(_CONTROLS)  # the same, and much faster
    else:
        text = _WIDE_SPACE.sub(" ", _INVISIBLE.sub("", text))
    if "\\" in text:
        text = _JSON_STRING.sub(lambda string: _JSON_ESCAPE.sub(_unescape, string[0]), text)
    text = _POWER.sub("^", text)
    for old, new in _REPLACED:
        if old[0] in text:  # far faster than looking for the whole
            text = text.replace(old, new)
    return _PREFIX.sub("\n", _SPACES.sub(" ", unescaped(text))).replace(" \n", "\n")


def _unescape(escape: re.Match[str]) -> str:
    return {"\\\\": escape[0], "\\t": " "}.get(escape[0], ESCAPED_BREAK)
