"""Keeps a learner's checks in a folder, across restarts.

Each exercise has a file for its latest pass and one for its latest failure, in each language. A
check replaces one file and reads none, so kernels need no lock, and a failure cannot erase a pass.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from fftscope.core.errors import RecordError
from fftscope.core.provenance import Source, now
from fftscope.core.records import read_record, user_path
from fftscope.core.text import printable
from fftscope.core.version import __version__
from fftscope.course.progress.attempt import Attempt, Language

VARIABLE = "FFTSCOPE_PROGRESS"
DEFAULT_FOLDER = "fftscope-progress"
_LONGEST_PROBLEM = 2000  # characters; an exception may quote a whole array


def store_folder() -> Path:
    return user_path(os.environ.get(VARIABLE) or DEFAULT_FOLDER)


def remember(
    name: str,
    language: Language,
    code: str | None,
    passed: bool,
    problems: Iterable[str],
    source: Source,
) -> str | None:
    """Keep one check. If that fails, returns a note that says why."""
    attempt = Attempt(
        exercise=name,
        language=language,
        passed=passed,
        checked=now(),
        source=source,
        problems=tuple(_encodable(_shortened(problem)) for problem in problems),
        code=None if code is None else _encodable(code),
        fftscope_version=__version__,
    )
    folder = store_folder()
    outcome = "passed" if passed else "failed"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        attempt.save(folder / f"{name}-{language}-{outcome}.json", overwrite=True)
    except OSError as error:
        reason = f"Cannot make the folder {folder}: {error.strerror}."
    except RecordError as error:
        reason = str(error)
    else:
        return None
    return printable(
        f"This check is not in your progress. {reason} Mend that, or set {VARIABLE} to another "
        "folder, and check again."
    )


def recall(folder: Path) -> tuple[list[Attempt], list[str]]:
    """The attempts in `folder`, and what is wrong with each file that gave none."""
    try:
        paths = sorted(folder.iterdir())
    except FileNotFoundError:
        return [], []
    except OSError as error:
        raise RecordError(f"Cannot read your progress in {folder}: {error.strerror}.") from error
    attempts, unread = [], []
    for path in paths:
        if path.suffix != ".json" or path.name.startswith("."):  # such as a write under way
            continue
        try:
            attempts.append(read_record(path, {Attempt.record_kind: Attempt}))
        except RecordError as error:
            unread.append(printable(str(error)))
    return attempts, unread


def _shortened(problem: str) -> str:
    return problem if len(problem) <= _LONGEST_PROBLEM else f"{problem[:_LONGEST_PROBLEM]}…"


def _encodable(text: str) -> str:
    """Bytes that were not UTF-8 leave halves of surrogate pairs, which no record can hold."""
    return text.encode(errors="backslashreplace").decode()
