"""What `fit` reports. docs/records.md describes each field."""

from dataclasses import dataclass
from typing import ClassVar

from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.core.transform import Transform
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.pipeline import Stage
from fftscope.model.remedy import Remedy
from fftscope.tools.fit.speed import FasterSize


@dataclass(frozen=True)
class FitResult(Record):
    record_kind: ClassVar[str] = "fit"

    fits: bool
    close: bool
    source: Source
    status: str
    via: str
    transform: Transform | None
    call: ArrayFft | None
    plans: int
    budget_bytes: int
    data_bytes: int
    copy_bytes: int
    work_bytes: int
    plan_bytes: int
    plan_source: Source
    peak_bytes: int
    upper_bytes: int
    needed_bytes: int
    reasons: tuple[str, ...]
    remedies: tuple[Remedy, ...]
    provenance: Provenance
    notes: tuple[str, ...] = ()
    buffer_bytes: tuple[int, ...] | None = None
    plan_call: str | None = None
    stages: tuple[Stage, ...] | None = None
    estimated_seconds: float | None = None
    time_inferred: bool | None = None
    time_reason: str | None = None
    measured_seconds: float | None = None
    faster: tuple[FasterSize, ...] | None = None
    framework_version: str | None = None
