"""A user's bytes as text."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.text import with_plain_line_ends

MOST_SOURCE_BYTES = 8 * MIB
_SAMPLED_BYTES = 1 << 18
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")  # none that a terminal is sent


class UnreadableError(Exception):
    """Its text says why, and follows the file's name."""


def decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    first = next(pieces, b"")
    is_wide = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else "utf-8-sig"
    if _is_binary(first[:_SAMPLED_BYTES].decode(encoding, "replace")):
        raise UnreadableError("not text, so it was skipped")
    return codecs.iterdecode(chain([first], pieces), encoding, "replace")


def _is_binary(start: str) -> bool:
    """Text may have stray controls, or be in another encoding, but is not thick with both."""
    length = len(start) - start.count("\0")
    return start.count("\ufffd") > length / 50 and len(_CONTROL.findall(start)) > length / 100


def read_source_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return read_source_stream(file)
    except OSError as error:
        raise UnreadableError(why_unreadable(error)) from error


def read_source_stream(file: IO[Any]) -> str:
    try:
        content = file.read(MOST_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UnreadableError(f"cannot be read ({error})") from error
    if len(content) > MOST_SOURCE_BYTES:
        raise UnreadableError(f"over {format_bytes(MOST_SOURCE_BYTES)}, so it was skipped")
    text = content if isinstance(content, str) else "".join(decoded(iter([content])))
    if "\0" in text.rstrip("\0"):
        raise UnreadableError("binary, or UTF-16 with no byte-order mark, so it was skipped")
    return with_plain_line_ends(text)


def why_unreadable(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"
