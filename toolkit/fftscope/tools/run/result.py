"""What a run reports. docs/records.md describes each field."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from fftscope.core.events import Step
from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.core.transform import Transform
from fftscope.devices.budget import Enforcement
from fftscope.model.pages import round_up


@dataclass(frozen=True)
class Failure:
    step: str
    status: str | None
    cause: str
    message: str
    advice: tuple[str, ...]
    wanted_bytes: int | None = None
    wanted_source: Source | None = None
    free_bytes: int | None = None


@dataclass(frozen=True)
class RunResult(Record):
    record_kind: ClassVar[str] = "run"

    ok: bool
    source: Source
    transform: Transform
    work_area: str
    budget_bytes: int
    enforcement: Enforcement
    data_bytes: int
    work_bytes: int
    plan_bytes: int
    plan_source: Source
    needed_bytes: int
    provenance: Provenance
    peak_bytes: int = 0
    leaked_bytes: int = 0
    kernel_bytes: int = 0
    first_plan_seconds: float | None = None
    execute_seconds: float | None = None
    relative_error: float | None = None
    tolerance: float | None = None
    rows_equal: bool | None = None
    rows_difference: float | None = None
    seed: int = 0
    steps: tuple[Step, ...] = ()
    failed_step: str | None = None
    failure: Failure | None = None
    notes: tuple[str, ...] = ()
    spilled_bytes: int | None = None
    gaps_untouched: bool | None = None


class MemorySplit(NamedTuple):
    data: int
    work: int
    tables: int


def memory_splits(steps: tuple[Step, ...]) -> list[MemorySplit]:
    """Each step's reading, divided by which step took the memory."""
    splits = []
    data = work = own_work = used = 0
    for step in steps:
        change, used = step.used_bytes - used, step.used_bytes
        if step.role == "work":
            work += change
        elif step.role is not None:
            data += change
        elif step.plan and step.plan.auto_allocation and step.ok:
            own_work = min(change, round_up(step.plan.work_bytes or 0))
        elif step.name == "destroy":
            own_work = 0
        # A shared page is freed with its last user, who may not be the one that took it.
        data = max(0, min(data, used))
        work = max(0, min(work, used - data))
        total_work = max(0, min(work + own_work, used - data))
        splits.append(MemorySplit(data, total_work, max(0, used - data - total_work)))
    return splits
