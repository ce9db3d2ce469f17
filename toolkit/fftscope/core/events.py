"""What happens on a device: one type for each call, with the memory reading taken after it."""

from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct, structs

from fftscope.core.callsite import UNKNOWN_SITE, CallSite
from fftscope.core.status import succeeded
from fftscope.core.stored_transform import StoredTransform
from fftscope.core.transform import Transform


class Event(Struct, kw_only=True):
    name: ClassVar[str]

    status: str | None  # None where fftscope itself refused the call
    used_bytes: int  # since the recording began
    free_bytes: int
    site: CallSite = UNKNOWN_SITE
    times: int = 1  # like calls in a row
    seconds: float | None = None
    nvml_used_bytes: int | None = None
    nvml_process_bytes: int | None = None
    spilled_bytes: int = 0  # the part of `used_bytes` that is in host memory

    @property
    def ok(self) -> bool:
        return succeeded(self.status)


class BufferEvent(Event, kw_only=True):
    pointer: int
    nbytes: int | None = None
    role: str | None = None  # data, input, output or work, where that is known


class Allocate(BufferEvent):
    name = "allocate"


class Free(BufferEvent):
    name = "free"


class HandleEvent(Event, kw_only=True):
    handle: int
    stale: bool = False  # the caller's plan is gone, and a newer one has its number


class Create(HandleEvent):
    name = "create"


class MakePlan(HandleEvent, kw_only=True):
    name = "plan"

    transform: Transform | None  # None if its arguments are unknown, or describe none
    auto_allocation: bool = True
    work_bytes: int | None = None
    held_bytes: int | None = None  # where it is known better than the readings show it
    thread: int = 0
    # If it failed: the most that planning wants, and what was free for it.
    wanted_bytes: int | None = None
    available_bytes: int | None = None


class SetWorkArea(HandleEvent, kw_only=True):
    name = "work_area"

    pointer: int
    nbytes: int | None = None
    role: str | None = None


class Execute(HandleEvent, kw_only=True):
    name = "execute"

    executed_as: str | None = None  # the cufftType in the function's name


class Destroy(HandleEvent):
    name = "destroy"


class OtherCall(Event, kw_only=True):
    """A copy, a kernel or a setting, which neither makes nor releases anything."""

    call: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.call


@dataclass(frozen=True)
class StoredPlan(StoredTransform):
    auto_allocation: bool
    work_bytes: int | None


@dataclass(frozen=True)
class Step:
    """An event of any type, as a record stores it. docs/records.md describes each field."""

    name: str
    status: str | None
    ok: bool
    used_bytes: int
    free_bytes: int
    seconds: float | None = None
    nvml_used_bytes: int | None = None
    nvml_process_bytes: int | None = None
    handle: int | None = None
    pointer: int | None = None
    nbytes: int | None = None
    role: str | None = None
    plan: StoredPlan | None = None
    where: str | None = None
    executed_as: str | None = None
    stale: bool = False

    @classmethod
    def of(cls, event: Event) -> "Step":
        fields = structs.asdict(event)
        shared = {name: fields[name] for name in fields.keys() & cls.__annotations__}
        if isinstance(event, MakePlan) and event.transform:
            shared["nbytes"] = event.wanted_bytes
            shared["plan"] = StoredPlan.of(
                event.transform, auto_allocation=event.auto_allocation, work_bytes=event.work_bytes
            )
        where = None if event.site is UNKNOWN_SITE else event.site.where
        return cls(name=event.name, ok=event.ok, where=where, **shared)
