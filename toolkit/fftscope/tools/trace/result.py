"""What a trace found."""

from dataclasses import dataclass, field
from typing import ClassVar

from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.core.timeline import Timeline
from fftscope.findings.finding import FailedCalls, FailOn, Finding
from fftscope.findings.inventory import PlanUsage


@dataclass(frozen=True)
class TraceResult(Record):
    """docs/records.md describes each field."""

    record_kind: ClassVar[str] = "trace"

    ok: bool
    source: Source
    command: tuple[str, ...]
    exit_code: int
    seconds: float
    findings: tuple[Finding, ...]
    other_failures: tuple[FailedCalls, ...]
    calls: int
    plans: int
    executions: int
    processes: int
    budget_bytes: int | None
    peak_bytes: int | None
    cache_bytes: int
    timeline: Timeline = field(repr=False)
    provenance: Provenance | None
    notes: tuple[str, ...] = ()
    # Each of the rest is None in a record from fftscope 1.0.
    fail_on: FailOn | None = None
    inventory: tuple[PlanUsage, ...] | None = None
    unchecked: tuple[str, ...] | None = None
    recording: bytes | None = field(default=None, repr=False)
