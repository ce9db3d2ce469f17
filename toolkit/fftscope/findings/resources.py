"""What each line has made, and still holds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from fftscope.core.callsite import CallSite
from fftscope.core.transform import Transform
from fftscope.findings.finding import FindingBuilder

_MOST_SIZES_COUNTED = 4096
_ABANDONED_FROM = 3
_MOST_WORKERS = 64  # more threads than that come and go with the work


class PlanKey(NamedTuple):
    """Plans with one key are alike."""

    transform: Transform
    auto_allocation: bool
    work_bytes: int | None


@dataclass(eq=False, slots=True)
class LikePlans:
    """The like plans from one line."""

    made: int = 0
    live: int = 0
    most_live: int = 0
    seconds: float | None = None
    callers: Counter[str | None] = field(default_factory=Counter)
    threads: set[int] = field(default_factory=set)

    @property
    def remade(self) -> int:
        """Plans that are alive together, or that each worker needs, are not made again."""
        return self.made - max(self.most_live, len(self.threads))


@dataclass(eq=False, slots=True)
class LiveResource:
    """A live plan or buffer."""

    stats: "CallSiteStats"
    position: int
    nbytes: int  # a buffer's size, or the memory that planning was seen to take
    plan: PlanKey | None = None
    caller: str | None = None
    size: LikePlans | None = None
    is_bare: bool = False  # a handle from cufftCreate, with no plan yet
    first_use: int = 0
    uses: int = 0
    lost_to: FindingBuilder | None = None

    def release(self) -> None:
        self.stats.release(self)

    def note_thread(self, thread: int) -> None:
        if self.size and len(self.size.threads) < _MOST_WORKERS:
            self.size.threads.add(thread)

    def spend(self, seconds: float | None) -> None:
        if self.size and seconds is not None:
            self.size.seconds = (self.size.seconds or 0) + seconds

    @property
    def is_new_size(self) -> bool:
        return self.size is None or self.size.made == 1


@dataclass(eq=False)
class CallSiteStats:
    """One line that makes plans, or buffers."""

    site: CallSite
    makes_plans: bool
    first: int
    made: int = 0
    last: int = 0
    before_last: int = 0
    live: set[LiveResource] = field(default_factory=set)
    live_bytes: int = 0
    most_live: int = 0
    most_live_at: int = 0
    most_bytes: int = 0
    when_short: tuple[int, int] | None = None  # how many it held when memory ran out, and bytes
    sizes: dict[PlanKey, LikePlans] = field(default_factory=dict)
    callers: Counter[str | None] = field(default_factory=Counter)
    is_in_loop: bool = False  # something was executed between its first and its last
    revisits: bool = False  # it went back to a plan that it had used before making a newer one
    evicts: bool = False  # it destroyed an older plan, and went on making new ones
    _dropped_older: bool = False

    def hold(
        self,
        position: int,
        nbytes: int,
        caller: str | None,
        plan: PlanKey | None = None,
        handle: LiveResource | None = None,
    ) -> LiveResource:
        """`handle` is the bare one, now released, that this plan was made in."""
        size = self.sizes.get(plan) if plan else None
        if plan and size is None and len(self.sizes) < _MOST_SIZES_COUNTED:
            size = self.sizes[plan] = LikePlans()
        if size:
            size.made, size.live = size.made + 1, size.live + 1
            size.most_live = max(size.most_live, size.live)
            size.callers[caller] += 1
        held = LiveResource(self, position, nbytes, plan, caller, size)
        self.callers[caller] += 1
        self.live.add(held)
        self.live_bytes += nbytes
        if handle and handle.stats is self:
            self._count_as_one(handle)
        else:
            self.made += 1
            self.before_last, self.last = self.last, position
        self.evicts |= self._dropped_older
        if len(self.live) > self.most_live:
            self.most_live, self.most_live_at = len(self.live), position
            self.most_bytes = self.live_bytes
        return held

    def _count_as_one(self, handle: LiveResource) -> None:
        """A line that creates a handle and plans in it, as a wrapper does, was reached once."""
        self.callers[handle.caller] -= 1
        if not self.callers[handle.caller]:
            del self.callers[handle.caller]
        if self.most_live_at == handle.position:
            self.most_bytes = self.live_bytes

    def use(self, held: LiveResource, position: int, times: int) -> None:
        self.revisits |= 0 < held.first_use < self.last
        held.first_use, held.uses = held.first_use or position, held.uses + times

    def release(self, held: LiveResource) -> None:
        self._dropped_older |= held.position < self.last and not held.is_bare
        self.live.discard(held)
        self.live_bytes -= held.nbytes
        if held.size:
            held.size.live -= 1

    @property
    def leaked(self) -> list[LiveResource]:
        return [held for held in self.live if held.lost_to is None]

    @property
    def abandons(self) -> bool:
        """It makes the same plan anew, uses it, and never comes back to the one before."""
        older = [held for held in self.leaked if held.position < self.last]
        is_alike = len(self.sizes) == 1 and len(older) + 1 >= _ABANDONED_FROM
        return is_alike and not self.revisits and all(0 < h.first_use < self.last for h in older)

    @property
    def is_cache(self) -> bool:
        """Plans of different sizes, made as they are needed and kept for later."""
        different = len({held.plan for held in self.live}) == len(self.live)
        return len(self.sizes) > 1 and different and (self.revisits or self.evicts)
