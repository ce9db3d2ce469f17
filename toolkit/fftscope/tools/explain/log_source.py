"""Whatever a caller hands over as a log, as a stream of text."""

import json
import os
import re
import traceback
from collections.abc import Iterator
from functools import partial
from itertools import chain, takewhile
from typing import IO, Any, SupportsIndex

from fftscope.core.errors import InputError, chain_of
from fftscope.core.records import StrPath, user_path
from fftscope.core.text_sources import UnreadableError, decoded

Log = StrPath | bytes | bytearray | BaseException | int | IO[Any]

CHUNK = 1 << 18
_MESSAGE = r"(?=.*\s).*\bcufft(?:_| error )"
# Text that is plainly meant to name a log file, whether or not there is one.
LOG_NAME = re.compile(
    rf"(?!{_MESSAGE})(?:[a-z]:)?[^:]+\.(?:log|txt|out|err|md|ipynb)", re.IGNORECASE
)


def text_of(log: Log) -> Iterator[str]:
    if isinstance(log, str):
        return (log[start : start + CHUNK] for start in range(0, len(log), CHUNK))
    if isinstance(log, bytes | bytearray):
        return _decode(bytes(log[start : start + CHUNK]) for start in range(0, len(log), CHUNK))
    if isinstance(log, os.PathLike):
        return _file(log)
    if isinstance(log, BaseException):
        return text_of("\n".join(_exception_lines(log, set())))
    if isinstance(log, SupportsIndex) and not isinstance(log, bool) and abs(int(log)) < 2**64:
        return text_of(str(int(log)))
    if hasattr(log, "read"):
        return _stream(log)
    raise InputError(
        f"Cannot explain this {type(log).__name__}. Give a log as text, bytes, a Path or an open "
        "file, or an exception, or a status by name or number."
    )


def _file(path: StrPath) -> Iterator[str]:
    try:
        with user_path(path).open("rb") as file:
            is_notebook = os.fspath(path).lower().endswith(".ipynb")
            yield from text_of(_outputs(file)) if is_notebook else _stream(file)
    except OSError as error:
        raise InputError(
            f"Cannot read {os.fspath(path)!r}: {error.strerror}. Give a log file."
        ) from error


def _outputs(notebook: IO[bytes]) -> str:
    """What its cells printed or raised. A status in their source, or in prose, is no error."""
    try:
        cells = json.load(notebook)["cells"]
        text = "".join(_printed(output) for cell in cells for output in cell.get("outputs", ()))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            "This is no whole notebook of format 4. Paste the output that shows the failure."
        ) from error
    if not text.strip():
        raise InputError("This notebook was saved without outputs. Run it, and save it again.")
    return text


def _printed(output: dict[str, Any]) -> str:
    if output["output_type"] == "error":
        return "\n".join(output["traceback"] or [f"{output['ename']}: {output['evalue']}"]) + "\n"
    text = "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
    return text.removesuffix("\n") + "\n"


def _stream(file: Any) -> Iterator[str]:
    try:
        first = file.read(CHUNK)
        pieces = chain([first], iter(partial(file.read, CHUNK), first[:0]) if first else ())
        yield from pieces if isinstance(first, str) else _decode(pieces)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the log: {error}. Give its path instead.") from error


def _decode(pieces: Iterator[bytes]) -> Iterator[str]:
    try:
        return decoded(pieces)
    except UnreadableError:
        raise InputError(
            "This is not text. If it is compressed, unpack it, as in: zcat FILE | fftscope explain"
        ) from None


def _exception_lines(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Oldest first, as Python prints them, but without the source lines."""
    links = list(takewhile(lambda link: id(link) not in seen, chain_of(error)))
    seen.update(map(id, links))
    for link in reversed(links):
        for frame, line in traceback.walk_tb(link.__traceback__):
            yield f'File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
        yield "".join(traceback.format_exception_only(link)).rstrip()
        if isinstance(status := getattr(link, "status", None), str) and status not in str(link):
            yield f"status: {status}"
        if isinstance(link, BaseExceptionGroup):
            for member in link.exceptions:
                yield from _exception_lines(member, seen)
