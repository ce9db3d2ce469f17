"""What a call takes and gives back, in order, apart from how a pool serves it."""

from dataclasses import dataclass, field

from fftscope.core.transform import Transform
from fftscope.model.footprint import Footprint, FootprintOf


@dataclass(frozen=True, eq=False)
class Allocation:
    """An array or a work area. As a step, its allocation."""

    nbytes: int
    is_work: bool = False


@dataclass(frozen=True)
class Deallocation:
    buffer: Allocation


SequenceStep = Allocation | Deallocation | Footprint  # a footprint stands for making that plan


@dataclass
class AllocationSequence:
    price: FootprintOf
    steps: list[SequenceStep] = field(default_factory=list)
    plans: dict[Transform, Footprint] = field(default_factory=dict)  # the framework's plan cache
    executed: list[Transform] = field(default_factory=list)
    held: list[Allocation] = field(default_factory=list)
    last_held: tuple[Allocation, ...] = ()  # while the last plan runs
    reasons: list[str] = field(default_factory=list)

    def take(self, nbytes: int, is_work: bool = False) -> Allocation:
        buffer = Allocation(nbytes, is_work)
        self.held.append(buffer)
        self.steps.append(buffer)
        return buffer

    def release(self, *buffers: Allocation | None) -> None:
        for buffer in filter(None, buffers):
            self.held.remove(buffer)
            self.steps.append(Deallocation(buffer))

    def plan(self, plan: Transform, priced: Footprint | None = None) -> Footprint:
        """Make the plan, unless it is in the cache. `priced` replaces its usual price."""
        if plan not in self.plans:
            self.plans[plan] = priced or self.price(plan)
            self.steps.append(self.plans[plan])
        return self.plans[plan]

    def execute(self, plan: Transform) -> None:
        self.executed.append(plan)
        self.last_held = tuple(self.held)

    def explain(self, reason: str) -> None:
        if reason not in self.reasons:
            self.reasons.append(reason)
