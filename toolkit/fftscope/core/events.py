"""What happens on a device: one type for each call, with the memory reading taken after it."""

from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct, structs

from fftscope.core.callsite import UNKNOWN_SITE, CallSite
from fftscope.core.layout import Layout
from fftscope.core.status import CUDA_SUCCESS, SUCCESSES
from fftscope.core.stored_transform import StoredTransform
from fftscope.core.transform import Transform

# A stream is a number. An odd one is non-blocking: it does not wait for the legacy default stream.
DEFAULT_STREAM = 0


class Event(Struct, kw_only=True):
    name: ClassVar[str]

    status: str | None  # None where fftscope itself refused the call
    used_bytes: int  # since the recording began
    free_bytes: int
    site: CallSite = UNKNOWN_SITE
    times: int = 1  # like calls, in a row or on as many turns of a loop
    seconds: float | None = None
    nvml_used_bytes: int | None = None
    nvml_process_bytes: int | None = None
    spilled_bytes: int = 0  # the part of `used_bytes` that is in host memory

    @property
    def ok(self) -> bool:
        return self.status in SUCCESSES


class BufferEvent(Event, kw_only=True):
    pointer: int
    nbytes: int | None = None
    role: str | None = None  # data, input, output or work, where that is known


class Allocate(BufferEvent, kw_only=True):
    name = "allocate"

    is_device_address: bool = True  # and not a descriptor of memory on several GPUs
    is_for_pool: bool = False  # a framework's, which grows by design and is never a leak


class Free(BufferEvent):
    name = "free"


class HandleEvent(Event, kw_only=True):
    handle: int
    stale: bool = False  # the caller's plan is gone, and a newer one has its number


class Create(HandleEvent, kw_only=True):
    name = "create"

    driver_problem: str | None = None  # as for a plan


class MakePlan(HandleEvent, kw_only=True):
    name = "plan"

    transform: Transform | None  # None if its arguments are unknown, or describe none
    auto_allocation: bool = True
    work_bytes: int | None = None
    held_bytes: int | None = None  # where it is known better than the readings show it
    table_bytes: int | None = None  # likewise
    thread: int = 0
    takes_handle: bool = False  # one of cufftMakePlan*, which needs cufftCreate first
    ignored_layout: Layout | None = None  # the strides that were given with NULL embeddings
    # If it failed: the most that planning wants, and what was free for it.
    wanted_bytes: int | None = None
    available_bytes: int | None = None
    refused_bytes: int | None = None  # an allocation of cuFFT's that was seen to fail
    driver_problem: str | None = None  # a CUDA status that no call can get past


class SetWorkArea(HandleEvent, kw_only=True):
    name = "work_area"

    pointer: int
    nbytes: int | None = None
    role: str | None = None
    is_unmapped: bool = False


class ResizeWorkArea(HandleEvent, kw_only=True):
    name = "work_area_policy"

    work_bytes: int | None


class Execute(HandleEvent, kw_only=True):
    name = "execute"

    executed_as: str | None = None  # the cufftType in the function's name
    # Null where they are not known, or where a callback decides what is read and written.
    source: int | None = None
    target: int | None = None
    unmapped: tuple[int, ...] = ()  # those of the two that the device knows nothing of
    host_can_write: bool = False  # the source, with no call that would show it
    stream: int | None = DEFAULT_STREAM  # None if it was not queued, as in a graph's capture
    has_context: bool = True
    is_concurrent: bool = False  # another thread was executing the same plan


class Destroy(HandleEvent):
    name = "destroy"


class Configure(HandleEvent, kw_only=True):
    """Any other call that takes a handle."""

    call: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.call


class OtherCall(Event, kw_only=True):
    """A copy, a kernel or a setting, which neither makes nor releases anything."""

    call: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.call


class StreamEvent(Event, kw_only=True):
    """Work on a stream, or what orders it. The rules need these, but a record has none."""

    status: str | None = CUDA_SUCCESS
    used_bytes: int = 0
    free_bytes: int = 0
    stream: int = DEFAULT_STREAM


class Copy(StreamEvent, kw_only=True):
    """Or a fill. A side that is not the device's is 0."""

    name = "copy"

    source: int
    target: int
    nbytes: int
    host_waits: bool = True
    is_asynchronous: bool = False  # it was given a stream
    writes_more: bool = False  # `nbytes` is only its first row


class Launch(StreamEvent):
    """A kernel, which may read and write anything."""

    name = "launch"


class RecordMark(StreamEvent, kw_only=True):
    """cudaEventRecord. CUDA's events are called marks here, to keep the word for our own."""

    name = "record_event"

    mark: int


class AwaitMark(StreamEvent, kw_only=True):
    """The stream waits for it."""

    name = "wait_event"

    mark: int


class MarkFinished(StreamEvent, kw_only=True):
    """The host has waited for it, or found it complete."""

    name = "synchronize"

    mark: int


class StreamFinished(StreamEvent):
    name = "synchronize"


class DeviceFinished(StreamEvent):
    name = "synchronize"


class Barrier(StreamEvent):
    """Work that cannot be looked into, such as a graph. It may write and order anything."""

    name = "launch"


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
