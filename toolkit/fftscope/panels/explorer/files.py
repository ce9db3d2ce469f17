"""What Export, Save and Load do in the explorer's folder. No file is ever replaced."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fftscope.core.amounts import typed_shape
from fftscope.core.errors import InputError, RecordError
from fftscope.core.pasted_text import unquoted
from fftscope.core.records import user_path, write_atomically
from fftscope.core.transform import Transform
from fftscope.loading import load
from fftscope.tools.export.export import export
from fftscope.tools.run.result import RunResult
from fftscope.tools.sweep.result import SweepResult

Kept = RunResult | SweepResult


class Loaded(NamedTuple):
    records: list[Kept]  # oldest first
    problems: list[str]


def typed_path(text: str) -> Path:
    if not (name := unquoted(text)):
        raise InputError("The folder is empty. Give one, such as fftscope-runs.")
    return user_path(name).absolute()


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecordError(f"Cannot use {folder} as a folder: {error.strerror}.") from error


def _write_once(folder: Path, stem: str, contents: dict[str, str]) -> list[Path]:
    """A file for each suffix, under the first name that is free or already holds the same."""
    for name in (stem if number == 1 else f"{stem}-{number}" for number in count(1)):
        files = {folder / f"{name}{suffix}": text for suffix, text in contents.items()}
        if all(not path.exists() or _holds(path, text) for path, text in files.items()):
            break
    for path, text in files.items():
        if not path.exists():
            write_atomically(path, text, overwrite=False)
    return list(files)


def _holds(path: Path, text: str) -> bool:
    try:
        return path.read_bytes() == text.encode()
    except OSError:
        return False


def export_programs(folder: Path, transform: Transform, budget: int | None) -> list[Path]:
    _make_folder(folder)
    programs = {
        ".cu": export(transform, budget, to="c"),
        ".py": export(transform, budget, to="cupy"),
    }
    return _write_once(folder, f"reproduce-{typed_shape(transform.shape)}", programs)


def save_records(folder: Path, records: Sequence[Kept]) -> None:
    """A sweep gets a CSV beside its record."""
    _make_folder(folder)
    there = load_records(folder).records
    for number, record in enumerate(records, start=1):
        if record not in there:
            stamp = re.sub(r"\D", "", record.provenance.created)[:14]
            contents = {".json": record.to_json() + "\n"}
            if isinstance(record, SweepResult):
                contents[".csv"] = record.to_csv()
            _write_once(folder, f"{record.record_kind}-{stamp}-{number:03}", contents)


def load_records(path: Path) -> Loaded:
    """From one record's file, or from each in a folder. One bad file does not stop the rest."""
    found = Loaded([], [])
    for file in _record_files(path):
        try:
            record = load(file)
        except RecordError as error:
            found.problems.append(str(error))
            continue
        if isinstance(record, SweepResult) and not record.rows:
            found.problems.append(f"{file} holds a sweep that was stopped before its first row.")
        elif isinstance(record, Kept):
            found.records.append(record)
        else:
            found.problems.append(
                f"{file} holds a {record.record_kind} record, not a run or a sweep."
            )
    found.records.sort(key=lambda record: record.provenance.created)
    return found


def _record_files(path: Path) -> list[Path]:
    try:
        if path.is_file():
            return [path]
        files = [each for each in path.iterdir() if each.suffix.lower() == ".json"]
        # After its kind, a saved name has its number, which orders those of the same second.
        return sorted(files, key=lambda file: (file.name.partition("-")[2], file.name))
    except OSError as error:
        raise RecordError(f"Cannot read {path}: {error.strerror}.") from error
