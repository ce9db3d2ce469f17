"""What a watch found. docs/records.md describes each field."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal

from fftscope.core.amounts import format_bytes
from fftscope.core.errors import InputError
from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.findings.finding import Finding
from fftscope.findings.inventory import PlanUsage

PartName = Literal[
    "arrays",
    "pool",
    "work_areas",
    "plan_tables",
    "own_plans",
    "context",
    "other_processes",
    "unexplained",
]
WatchCause = Literal[
    "leak", "cache", "pool", "arrays", "plans", "other_process", "unexplained", "work_area"
]


@dataclass(frozen=True)
class MemoryPart:
    bytes: int
    source: Source
    change_bytes: int  # since the watch began


@dataclass(frozen=True)
class LineUsage:
    """One of the user's lines, and the plans that it made."""

    where: str
    code: str
    framework: str
    executions: int
    plans: int
    live_plans: int
    bytes: int
    source: Source


@dataclass(frozen=True)
class MemoryRelease:
    """A way to get memory back, or not to take it."""

    id: str
    advice: str
    code: str | None
    bytes: int | None  # None where the watch cannot know
    source: Source | None


@dataclass(frozen=True)
class RaisedError:
    """The exception that ended the block."""

    type: str
    text: str
    where: str | None
    status: str | None
    message: str


@dataclass(frozen=True)
class MemoryHistory:
    """Each part at the start, after a sample of the FFT calls, and at the end."""

    executions: tuple[int, ...]
    breakdown: dict[PartName, tuple[int, ...]]

    def __post_init__(self) -> None:
        if any(len(series) != len(self.executions) for series in self.breakdown.values()):
            raise ValueError("each part of the history must have one value for each reading")


@dataclass(frozen=True)
class WatchResult(Record):
    record_kind: ClassVar[str] = "watch"

    source: Source
    cause: WatchCause | None
    summary: str
    executions: int
    nvml_used_bytes: int | None
    peak_bytes: int | None
    cache_bytes: int | None
    breakdown: dict[PartName, MemoryPart]
    findings: tuple[Finding, ...]
    lines: tuple[LineUsage, ...]
    remedies: tuple[MemoryRelease, ...]
    failure: RaisedError | None
    history: MemoryHistory = field(repr=False)
    provenance: Provenance | None
    notes: tuple[str, ...]
    # Whether FFT calls were seen, all were watched, and nothing leaked, grew or failed.
    ok: bool | None = None
    inventory: tuple[PlanUsage, ...] | None = field(default=None, repr=False)
    unchecked: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if sum(part.bytes for part in self.breakdown.values()) != (self.nvml_used_bytes or 0):
            raise ValueError("the breakdown must add up to nvml_used_bytes")


class PendingResult(WatchResult):
    """What `with watch() as seen` hands out. It turns into a `WatchResult` when the block ends."""

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"'WatchResult' object has no attribute {name!r}")

    def __getattribute__(self, name: str) -> Any:
        # Not __getattr__, which a field's default would hide.
        if name in (each.name for each in fields(WatchResult)):
            raise InputError("This watch is still running. Read it after its with block.")
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return "<a watch that is still running>"

    def become(self, result: WatchResult) -> None:
        vars(self).update(vars(result))
        object.__setattr__(self, "__class__", WatchResult)


FRAMEWORK_NAMES = {"cupy": "CuPy", "torch": "PyTorch"}  # as records name them, and as people do
LABELS: dict[PartName, str] = {
    "arrays": "Live arrays",
    "pool": "Free pool",
    "work_areas": "Cached work areas",
    "plan_tables": "Plan tables",
    "own_plans": "Your own plans",
    "context": "Context",
    "other_processes": "Other processes",
    "unexplained": "Unexplained",
}


def partly_modelled(nbytes: int, is_modelled: object) -> str:
    return f"{format_bytes(nbytes)} (partly modelled)" if is_modelled else format_bytes(nbytes)
