"""What `limit` reports. docs/records.md describes each field."""

from dataclasses import dataclass
from typing import ClassVar

from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.core.transform import Transform


@dataclass(frozen=True)
class LimitResult(Record):
    record_kind: ClassVar[str] = "limit"

    largest: int | None
    all_fit_up_to: int | None
    source: Source  # of `largest`
    all_fit_source: Source
    confirmed: bool
    vary: str
    smallest: Transform  # the family's member with the varied number at 1
    transform: Transform | None
    budget_bytes: int
    needed_bytes: int  # of the largest, or of the smallest if nothing fits
    method: tuple[str, ...]
    provenance: Provenance
    notes: tuple[str, ...] = ()
