"""Carries "this was read as ..." from a parser to the notes of the result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import wraps
from typing import ParamSpec, TypeVar

from fftscope.core.errors import InputError, UnsavedError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_READINGS = "_readings"
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())


def note_reading(sentence: str) -> None:
    """A parser calls this when a value could have been meant in another way."""
    for notes in _collectors.get():
        if sentence not in notes:
            notes.append(sentence)


@contextmanager
def reading_notes(*, held_back: bool = False) -> Iterator[list[str]]:
    """The sentences that parsers give meanwhile. A refusal gets them, as they may be its cause.

    Outer blocks hear them too, unless they are `held_back`, for a value that may not be used.
    """
    notes: list[str] = []
    token = _collectors.set((notes,) if held_back else (*_collectors.get(), notes))
    try:
        yield notes
    except InputError as error:
        if unsaid := [note for note in notes if note not in str(error)]:
            error.args = (" ".join([str(error), *unsaid]),)
        raise
    finally:
        _collectors.reset(token)


def with_notes_first(result: Result, notes: Sequence[str]) -> Result:
    """A copy that keeps what is no field, such as the samples of an acquisition."""
    if not notes:
        return result
    noted, own = copy(result), vars(result)["notes"]
    vars(noted)["notes"] = (*(note for note in notes if note not in own), *own)
    vars(noted)[_READINGS] = tuple(notes)
    return noted


def readings_apart(result: Result) -> tuple[tuple[str, ...], Result]:
    """Those of its notes that parsers gave, and it without them. A stored record cannot tell."""
    if not (readings := vars(result).get(_READINGS, ())):
        return (), result
    rest = copy(result)
    vars(rest)["notes"] = tuple(note for note in vars(result)["notes"] if note not in readings)
    return readings, rest


def says_how_it_read(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function that takes a shape, an amount or a frequency, and returns a record."""

    @wraps(function)
    def noting(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with reading_notes() as notes:
            try:
                return with_notes_first(function(*arguments, **keywords), notes)
            except UnsavedError as error:
                error.result = with_notes_first(error.result, notes)
                raise

    return noting
