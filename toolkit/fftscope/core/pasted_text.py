"""What terminals and forums do to text on its way to being pasted, in a log and in code alike."""

import re

_ESCAPES = {
    "\\_": "_",
    "&nbsp;": " ",
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": '"',
    "\u2018": "'",
    "\u2019": "'",
    "&amp;": "&",
}
_COLOUR = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,200}\x07?|\(B)")


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def unescaped(text: str) -> str:
    for written, meant in _ESCAPES.items():
        if written[0] in text:  # far faster than looking for the whole
            text = text.replace(written, meant)
    return text


def unquoted(path: str) -> str:
    """Windows' "Copy as path" puts quotes around it, as does dropping a file on a terminal."""
    path = path.strip()
    return path[1:-1] if len(path) > 1 and path[0] == path[-1] and path[0] in "\"'" else path
