"""What a call takes and gives back, in order, apart from how a pool serves it."""

from dataclasses import dataclass, field

from fftscope.limits.frameworks.strided import Plan, price_plan
from fftscope.model.footprint import Footprint, Pricer


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array or a work area. As a step, its allocation."""

    nbytes: int
    is_work: bool = False


@dataclass(frozen=True)
class Release:
    buffer: Buffer


Step = Buffer | Release | Footprint  # a footprint stands for making that plan


@dataclass
class Script:
    price: Pricer
    steps: list[Step] = field(default_factory=list)
    plans: dict[Plan, Footprint] = field(default_factory=dict)  # the framework's plan cache
    held: list[Buffer] = field(default_factory=list)
    last_held: tuple[Buffer, ...] = ()  # while the last plan runs
    reasons: list[str] = field(default_factory=list)

    def take(self, nbytes: int, is_work: bool = False) -> Buffer:
        buffer = Buffer(nbytes, is_work)
        self.held.append(buffer)
        self.steps.append(buffer)
        return buffer

    def release(self, *buffers: Buffer | None) -> None:
        for buffer in filter(None, buffers):
            self.held.remove(buffer)
            self.steps.append(Release(buffer))

    def plan(self, plan: Plan) -> Footprint:
        """Make the plan, unless it is in the cache."""
        if plan not in self.plans:
            self.plans[plan] = price_plan(plan, self.price)
            self.steps.append(self.plans[plan])
        return self.plans[plan]

    def execute(self) -> None:
        self.last_held = tuple(self.held)

    def explain(self, reason: str) -> None:
        if reason not in self.reasons:
            self.reasons.append(reason)
