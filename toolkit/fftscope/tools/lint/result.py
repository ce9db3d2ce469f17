"""What `lint` reports. docs/records.md describes each field."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.core.stored_transform import StoredTransform
from fftscope.core.transform import Transform
from fftscope.findings.finding import FailOn, Finding


@dataclass(frozen=True)
class FoundTransform(StoredTransform):
    """A plan whose sizes are constants, and what the model says that it takes."""

    inplace: bool
    where: str
    file: str | None
    line: int | None
    status: str
    data_bytes: int
    work_bytes: int
    plan_bytes: int
    peak_bytes: int
    needed_bytes: int
    source: Source
    fit_command: str

    @property
    def transform(self) -> Transform:
        return replace(super().transform, inplace=self.inplace)


@dataclass(frozen=True)
class Excerpt:
    """Lines of source that follow one another."""

    file: str
    first_line: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class LintResult(Record):
    record_kind: ClassVar[str] = "lint"

    ok: bool
    source: Source
    findings: tuple[Finding, ...]
    transforms: tuple[FoundTransform, ...]
    unchecked: tuple[str, ...]
    unread: tuple[str, ...]
    files: int
    cufft_files: int
    calls: int
    silenced: int
    fail_on: FailOn
    excerpts: tuple[Excerpt, ...] = field(repr=False)
    provenance: Provenance
    notes: tuple[str, ...] = ()
