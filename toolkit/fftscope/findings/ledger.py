"""Follows each handle and pointer through a stream of events."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Self

from fftscope.core import status
from fftscope.core.events import (
    Allocate,
    Configure,
    Create,
    Destroy,
    Event,
    Execute,
    Free,
    HandleEvent,
    MakePlan,
    OtherCall,
    ResizeWorkArea,
    SetWorkArea,
    StreamEvent,
)
from fftscope.findings import layout_mistakes
from fftscope.findings.access_rules import AccessRules
from fftscope.findings.buffer_rules import BufferRules, HostAccess
from fftscope.findings.failed_plans import FailedPlan
from fftscope.findings.finding import FailureKey, FindingBuilder, failure_key
from fftscope.findings.inventory import Inventory
from fftscope.findings.lifetimes import Lifetimes
from fftscope.findings.plan_use import LivePlan, WorkArea, facts_of
from fftscope.findings.resources import LiveResource, PlanKey
from fftscope.findings.shortage import was_it_memory

_NULL_PLAN = -1
_MOST_DEAD_HANDLES = 2**16
_MOST_LOST_TOGETHER = 8


class Ledger(Lifetimes):
    def __init__(
        self, capacity_bytes: int | None = None, host_access: int = HostAccess.NONE
    ) -> None:
        super().__init__(capacity_bytes)
        self.plans: dict[int, LivePlan] = {}
        self.failed: Counter[FailureKey] = Counter()
        self.inventory = Inventory()
        self.points_transformed = 0
        self.buffers: dict[int, LiveResource] = {}
        self._memory, self._accesses = BufferRules(self, host_access), AccessRules(self)
        self._unplanned: dict[int, LivePlan] = {}
        self._destroyed: OrderedDict[int, None] = OrderedDict()
        # Handles whose later errors a finding explains.
        self._spoiled: dict[int, FindingBuilder] = {}
        # Numbers under which another's plan was destroyed.
        self._stolen: dict[int, FindingBuilder] = {}
        self._newest_plan: LiveResource | None = None
        self._failed_allocation: FailureKey | None = None
        self._has_faulted = False
        # Each takes the event, and the memory that it took.
        self._rules: dict[type[Event], Callable[[Any, int], None]] = {
            Allocate: self._allocate,
            Free: self._free,
            Create: self._create,
            MakePlan: self._plan,
            Configure: self._configure,
            SetWorkArea: self._set_work_area,
            ResizeWorkArea: self._resize_work_area,
            Execute: self._execute,
            Destroy: self._destroy,
            OtherCall: lambda event, taken: None,
        }

    @classmethod
    def of(cls, events: Iterable[Event], capacity_bytes: int | None = None) -> Self:
        ledger = cls(capacity_bytes)
        for event in events:
            ledger.add(event)
        return ledger

    def add(self, event: Event) -> None:
        if isinstance(event, StreamEvent):
            self._accesses.add(event)
            return
        kind = type(event)
        is_use = kind is not Free and kind is not Destroy
        taken = self.advance(event.name, event.site, event.used_bytes, event.times, is_use)
        self._rules[kind](event, taken)
        if not event.ok:
            self._fail(event)

    @property
    def held_count(self) -> int:
        return len(self.plans) + len(self.buffers)

    def unchecked(self) -> Iterator[str]:
        if self._memory.met_pool:
            yield "the bounds of buffers inside a pool or an arena"
        if self._memory.met_unseen:
            yield "the sizes of pinned, mapped or shared buffers"

    def lose_context(self) -> None:
        self._memory.has_lost_context = True
        self._accesses.finish_all()

    def release_buffers(self) -> None:
        """A context is gone, and any of them may have gone with it. Their sizes stay known."""
        for buffer in self.buffers.values():
            buffer.release()
        self.buffers.clear()

    def _fail(self, event: Event) -> None:
        key, culprit = failure_key(event), self._memory.may_have_faulted
        self.failed[key] += event.times
        self._has_faulted |= event.status in status.FAULTS
        if culprit and (self._has_faulted or event.status == status.EXEC_FAILED):
            culprit.followers[key] += event.times

    def _allocate(self, event: Allocate, taken: int) -> None:
        if not event.ok:
            self._failed_allocation = failure_key(event)
            self.ran_short(self._failed_allocation, event.used_bytes, None)
        elif pointer := event.pointer:
            if earlier := self.buffers.get(pointer):  # so it was released in a way that is unseen
                earlier.release()
            held = self.hold_buffer(event.site, event.nbytes or 0, is_judged=not event.is_for_pool)
            self.buffers[pointer] = held
            if event.is_device_address:
                self._memory.allocated(pointer, held)
                self._accesses.forget(pointer, pointer + held.nbytes)

    def _free(self, event: Free, taken: int) -> None:
        if event.ok:
            self._memory.freed(event.pointer, event.site)
            if buffer := self.buffers.pop(event.pointer, None):
                buffer.release()

    def _open(self, event: HandleEvent) -> int:
        self._destroyed.pop(event.handle, None)
        self._spoiled.pop(event.handle, None)
        return event.handle

    def _create(self, event: Create, taken: int) -> None:
        if event.ok:
            bare = LivePlan(self.hold_bare_handle(event.site), event.site)
            self._unplanned[self._open(event)] = bare
        elif event.driver_problem:
            failed = FailedPlan(event.status, None, driver_problem=event.driver_problem)
            self._spoiled[event.handle] = self.failed_plan(event.site, failed)

    def _plan(self, event: MakePlan, taken: int) -> None:
        if not event.ok:
            self._fail_to_plan(event)
            return
        created = self._unplanned.pop(self._open(event), None)
        site, work_bytes = event.site, event.work_bytes
        facts = facts_of(event.transform) if event.transform else None
        key = PlanKey(facts.transform, event.auto_allocation, work_bytes) if facts else None
        nbytes = max(0, taken) if event.held_bytes is None else event.held_bytes
        held = self._newest_plan = self.hold_plan(
            site, nbytes, key, created.held if created else None
        )
        held.spend(event.seconds)
        held.note_thread(event.thread)
        plan = self.plans[event.handle] = LivePlan(held, site, facts, work_bytes=work_bytes)
        plan.work_area = created.work_area if created else None
        if facts:
            plan.tally = self.inventory.planned(
                site, facts.transform, work_bytes, event.table_bytes, event.seconds, is_exact=True
            )
            layout_mistakes.check_plan(self, plan, facts, event.ignored_layout)

    def _fail_to_plan(self, event: MakePlan) -> None:
        handle, is_refused = event.handle, event.status == status.INVALID_PLAN
        is_known = handle in self.plans or handle in self._unplanned
        # With no handle to name, cufftPlan* leaves 0 behind.
        is_named = handle or (event.takes_handle and handle in self._spoiled)
        if (is_refused and is_named and self._misused(event)) or self._follows_fault(event):
            return
        failed = FailedPlan(
            answer=event.status,
            transform=event.transform,
            wanted_bytes=event.wanted_bytes,
            free_bytes=event.available_bytes,
            refused_bytes=event.refused_bytes,
            driver_problem=event.driver_problem,
            uncreated_handle=handle if is_refused and event.takes_handle and not is_known else None,
        )
        tally = self.failed_plan(event.site, failed)
        if handle not in self.plans:
            self._spoiled[handle] = tally
        elif tally.count == 1 and event.takes_handle:
            tally.message += " That handle already has a plan."
        # Without the model's figures, since a leak is better evidence than they are.
        if was_it_memory(event.status) is not False and not event.driver_problem:
            self.ran_short(failure_key(event), event.used_bytes, tally)

    def _follows_fault(self, event: MakePlan) -> bool:
        self._has_faulted |= event.driver_problem in status.FAULTS
        return self._has_faulted and self._memory.may_have_faulted is not None

    def _configure(self, event: Configure, taken: int) -> None:
        if event.status == status.INVALID_PLAN:
            self._misused(event)

    def _resize_work_area(self, event: ResizeWorkArea, taken: int) -> None:
        if plan := self.plans.get(event.handle):
            plan.work_bytes = event.work_bytes
            if plan.tally:
                plan.tally.work_bytes = event.work_bytes

    def _set_work_area(self, event: SetWorkArea, taken: int) -> None:
        if not self._misused(event) and event.ok:
            plan = self.plans.get(event.handle) or self._unplanned[event.handle]
            is_seen = self._memory.live.at(event.pointer) is not None
            plan.work_area = WorkArea(event.pointer, event.is_unmapped, is_seen)

    def _mistake(self, kind: str, event: Event, message: str) -> FindingBuilder:
        return self.mistake(kind, event.site, message, event.times)

    def _misused(self, event: HandleEvent) -> bool:
        """Report a call on a handle that names no plan of the caller's."""
        handle, is_destroy = event.handle, isinstance(event, Destroy)
        is_open = handle in self._unplanned and not isinstance(event, Execute)
        if not event.stale and (handle in self.plans or is_open):
            return False
        is_dead = event.stale or handle in self._destroyed
        cause = self._spoiled.get(handle) or (self._stolen.get(handle) if is_dead else None)
        # The same line again is a repeat of its mistake, not a consequence of it.
        if cause and (cause.site.where != event.site.where or cause.kind == "failed_plan"):
            cause.followers[failure_key(event)] += event.times
            if cause.kind == "unknown_handle" and isinstance(event, Execute) and not handle:
                self._lose_another_plan(cause)
        elif is_dead:
            fate = "destroyed twice" if is_destroy else "used after it was destroyed"
            message = f"Plan {handle} is {fate}."
            if event.stale:
                message += " A newer plan has its number, so cuFFT acts on that one, with no error."
            kind = "double_destroy" if is_destroy else "use_after_destroy"
            tally = self._mistake(kind, event, message)
            if event.stale and is_destroy:
                self._spoiled[handle] = self._stolen[handle] = tally
        else:
            what = "was created but never planned" if handle in self._unplanned else "is no plan"
            if isinstance(event, MakePlan):
                what = "was never created, and cufftMakePlan* needs one from cufftCreate"
            tally = self._mistake("unknown_handle", event, f"Handle {handle} {what}.")
            if len(self._spoiled) < _MOST_DEAD_HANDLES:
                self._spoiled[handle] = tally
            if handle not in self._unplanned and self._newest_plan and not self._newest_plan.uses:
                self._newest_plan.lost_to = tally
        return True

    def _lose_another_plan(self, cause: FindingBuilder) -> None:
        """Each handle that a status has overwritten reads 0."""
        for plan in islice(reversed(self.plans.values()), _MOST_LOST_TOGETHER):
            if not plan.held.uses and plan.held.lost_to is None:
                plan.held.lost_to = cause
                return

    def _execute(self, event: Execute, taken: int) -> None:
        plan = self.plans.get(event.handle)
        if plan is None or event.stale:
            self._misused(event)
            return
        held, facts, ok = plan.held, plan.facts, event.ok
        held.lost_to = None
        held.stats.use(held, self.position, event.times)
        if ok and facts and plan.tally:
            self.points_transformed += facts.points * event.times
            plan.tally.add_executions(event.times, event.source, event.target)
        is_sound = self._check_buffers(event, plan)
        if not ok:
            self._fail_to_execute(event)
        elif event.stream is not None:
            self._accesses.execute(event, event.stream, plan, is_sound)

    def _check_buffers(self, event: Execute, plan: LivePlan) -> bool:
        """Returns whether the input and the output are known, and sound."""
        facts = plan.facts
        is_captured = event.ok and event.stream is None  # so its memory may not exist yet
        if not is_captured and (plan.work_area or event.status == status.NO_WORKSPACE):
            self._memory.check_work_area(event, plan, plan.work_bytes or 0)
        if facts and event.executed_as and event.executed_as != facts.type:
            silently = ", and cuFFT gives no error" if event.ok else ""
            message = f"A {facts.type} plan is executed as {event.executed_as}{silently}."
            self._mistake("wrong_type", event, message)
            return False
        if not (facts and facts.reaches) or event.source is None or event.target is None:
            return False
        if plan.ignored_layout:
            layout_mistakes.check_first_execution(
                self, self._memory, plan, event.source, event.target
            )
        return self._memory.check(event, plan, facts, facts.reaches)

    def _fail_to_execute(self, event: Execute) -> None:
        if self._failed_allocation and 0 in (event.source, event.target):
            self.followed_shortage(self._failed_allocation, failure_key(event), event.times)
        elif not event.has_context and event.status == status.EXEC_FAILED and not self._has_faulted:
            message = (
                f"The execution failed with {event.status} on a thread that has no CUDA context. "
                "A new thread has none until it makes a CUDA call, and cuFFT does not make one."
            )
            self._mistake("no_context", event, message)

    def _destroy(self, event: Destroy, taken: int) -> None:
        if event.handle == _NULL_PLAN:
            return
        self._misused(event)
        if not event.ok:
            return
        # Even a stale handle destroys: it takes the newer plan.
        if plan := self.plans.pop(event.handle, None) or self._unplanned.pop(event.handle, None):
            plan.held.release()
            plan.held.spend(event.seconds)
        self._accesses.finish_all()  # it frees device memory, which waits for the device
        self._destroyed[event.handle] = None
        if len(self._destroyed) > _MOST_DEAD_HANDLES:
            self._destroyed.popitem(last=False)
        if not event.stale:
            self._spoiled.pop(event.handle, None)
