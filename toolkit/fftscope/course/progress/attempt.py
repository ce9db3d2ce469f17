"""One check of one answer, as it is kept. docs/records.md describes each field."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar, Literal

from fftscope.core.provenance import Source
from fftscope.core.records import Record

Language = Literal["python", "c"]


@dataclass(frozen=True)
class Attempt(Record):
    record_kind: ClassVar[str] = "attempt"

    exercise: str
    language: Language
    passed: bool
    checked: str
    source: Source
    problems: tuple[str, ...]
    code: str | None
    fftscope_version: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "checked", in_utc(self.checked))


def in_utc(time: str) -> str:
    """A stored time in one spelling, so that times sort as text. ValueError if it is none."""
    try:
        moment = datetime.fromisoformat(time)
        if moment.tzinfo is not None:
            return moment.astimezone(UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{time!r:.40} is not a time such as 2026-01-31T09:30:00+00:00")
