"""A whole transform's memory: data, work area and plan tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from fftscope.core.provenance import MEASURED, MODELLED, Source
from fftscope.core.status import SUCCESS
from fftscope.core.transform import Transform
from fftscope.model.pages import PAGE_BYTES, RESERVE_BYTES, packed_bytes, round_up, usable_bytes


@dataclass(frozen=True)
class Footprint:
    source: Source
    status: str  # the planner's answer, given enough memory
    buffer_bytes: tuple[int, ...]
    work_bytes: int
    plan_bytes: int
    planning_bytes: int  # tables at their largest, before planning frees its temporary ones
    doubt_bytes: int = 0  # how much more than work area + plan it may take
    crowded_bytes: int = 0  # a further plan's code and tables, sharing pages with others

    @property
    def data_bytes(self) -> int:
        return sum(self.buffer_bytes)

    @property
    def peak_bytes(self) -> int:
        return self.data_bytes + self.work_bytes + self.plan_bytes

    @property
    def upper_bytes(self) -> int:
        return self.held_bytes + self.doubt_bytes

    def needed_to_plan(self, auto_allocation: bool = True) -> int:
        """The most that planning takes, with the work area if cuFFT allocates that itself."""
        work_bytes = round_up(self.work_bytes) if auto_allocation else 0
        return max(self.planning_bytes, self.plan_bytes + work_bytes)

    def wanted_to_plan(self, auto_allocation: bool, free_bytes: int) -> int:
        """What a failed plan is said to want: what it keeps, or if that was free, its most."""
        kept = replace(self, planning_bytes=0).needed_to_plan(auto_allocation)
        return kept if kept > usable_bytes(free_bytes) else self.needed_to_plan(auto_allocation)

    @property
    def planning_sets_need(self) -> bool:
        """Whether temporary tables, which are never measured, outweigh the finished plan."""
        return self.planning_bytes > self.plan_bytes + round_up(self.work_bytes)

    @property
    def paged_peak_bytes(self) -> int:
        """The peak as a reading between steps shows it."""
        return sum(map(round_up, (*self.buffer_bytes, self.work_bytes))) + self.plan_bytes

    @property
    def held_bytes(self) -> int:
        """The most held at any moment, in whole pages."""
        return sum(map(round_up, self.buffer_bytes)) + self.needed_to_plan()

    @property
    def needed_bytes(self) -> int:
        """The free memory that it needs. Small buffers may share a page, and need less."""
        return self.held_bytes + RESERVE_BYTES

    def times(self, plans: int) -> "Footprint":
        """With `plans` like plans alive over the same data, each with its own work area."""
        if plans == 1:
            return self
        work = packed_bytes(self.work_bytes)
        earlier = round_up((plans - 1) * (self.crowded_bytes + work))
        return replace(
            self,
            source=MODELLED,  # only the first can be measured without making them all
            work_bytes=plans * self.work_bytes,
            plan_bytes=self.plan_bytes + earlier - (plans - 1) * self.work_bytes,
            planning_bytes=self.planning_bytes + earlier,
            doubt_bytes=self.doubt_bytes
            + (plans - 1) * max(self.doubt_bytes - 2 * PAGE_BYTES, self.crowded_bytes // 2),
        )

    def fits(self, budget: int) -> bool:
        return self.status == SUCCESS and self.needed_bytes <= budget


FootprintOf = Callable[[Transform], Footprint]


def joint_source(parts: Iterable[Footprint]) -> Source:
    """One modelled part makes the whole modelled."""
    return MEASURED if all(part.source == MEASURED for part in parts) else MODELLED


def joint_status(parts: Iterable[Footprint]) -> str:
    """That of the first part that the planner refuses."""
    return next((part.status for part in parts if part.status != SUCCESS), SUCCESS)
