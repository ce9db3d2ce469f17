"""`fftscope explain`."""

import io
import os
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

import fftscope
from fftscope.cli import terminal
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import LAYOUT, TRANSFORM, Flag
from fftscope.core.errors import InputError
from fftscope.core.records import user_path
from fftscope.core.transform import Transform, as_transform
from fftscope.tools.explain.circumstances import WHENS
from fftscope.tools.explain.log_source import LOG_NAME, Log
from fftscope.tools.explain.questions import ANSWERS
from fftscope.tools.explain.status_names import bare_name, bare_number
from fftscope.tools.explain.symptoms import SYMPTOMS

_ONE_WORD_MESSAGE = re.compile(r"cufft.{0,80}[:(=]|\.cufft\.cufft", re.IGNORECASE)
_WORDS = Argument(
    metavar="[FILE]",
    help="A log, or a post with code; standard input by default. Or a status by name or number, "
    "or the message or symptom itself in quotes.",
)


@command(
    fftscope.explain,
    when=Flag(f"When it fails: {', '.join(WHENS)}.", "TIME"),
    symptom=Flag(f"What goes wrong, in words or as: {', '.join(SYMPTOMS)}.", "NAME", list[str]),
    answer=Flag(f"Answer a question that it asked: {', '.join(ANSWERS)}.", "NAME", list[str]),
    probe=Flag("Run the deciding checks on this machine."),
    shape=Flag("The transform that failed.", "SHAPE"),
    **TRANSFORM,
    **LAYOUT,
    budget=Flag("The device memory that was free for it.", "AMOUNT"),
)
def explain(call: Invocation, words: Annotated[list[str] | None, _WORDS] = None) -> object:
    """Find the cuFFT errors in a log, and rank their causes."""
    shape = call.keywords.pop("shape")
    described = {name: call.keywords.pop(name) for name in TRANSFORM | LAYOUT}
    if not shape and any(described[name] for name in LAYOUT):
        raise InputError("--axes and the flags of a layout need --shape.")
    transform = as_transform(shape or "1", **described)
    if not shape and transform != Transform(1):
        raise InputError("--batch, --kind, --precision and --out-of-place need --shape.")
    is_optional = any(call.keywords[name] for name in ("symptom", "answer", "probe"))
    log = _named_log(words) if words and words != ["-"] else _input(is_optional)
    call.will_read(log)
    return call(log, transform=transform if shape else None)


def _input(is_optional: bool) -> Log | None:
    if sys.stdin is None or (sys.stdin.isatty() and is_optional):
        return None
    return terminal.standard_input("log")


def _named_log(words: list[str]) -> Log:
    """A file, or the text itself. A mistyped name must not pass for a log with no errors."""
    text = " ".join(words)
    if bare_name(text) or bare_number(text) is not None:
        return io.StringIO(text)
    if os.path.lexists(user_path(text)):
        return Path(text)
    if len(words) > 1 and all(os.path.lexists(user_path(word)) for word in words):
        raise InputError("Give one log at a time, or join them: cat FILE... | fftscope explain")
    is_message = len(text.split()) > 1 or _ONE_WORD_MESSAGE.search(text)
    if (is_message and not LOG_NAME.fullmatch(text)) or text in SYMPTOMS:
        return io.StringIO(text)
    raise InputError(
        f"There is no file {text!r}, and it is no cuFFT status. Give a log file, a status such as "
        "CUFFT_ALLOC_FAILED or 2, or the message in quotes."
    )
