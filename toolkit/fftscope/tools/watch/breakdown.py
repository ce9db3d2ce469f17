"""The plans and buffers known to be alive on one device, and how they divide its memory."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from fftscope.core.amounts import MIB
from fftscope.core.provenance import MEASURED, MODELLED, Source
from fftscope.core.transform import Transform
from fftscope.devices.listeners import ResourceRole
from fftscope.devices.passive_reader import CardMemory
from fftscope.devices.protocol import DRIVER_BYTES
from fftscope.model.model import Model
from fftscope.model.pages import PAGE_BYTES
from fftscope.tools.watch.result import PartName

_KERNELS_AT_ONCE, _KERNELS_IN_ALL = 24 * MIB, 64 * MIB


@dataclass(eq=False)
class WatchedResource:
    """A plan that a cache keeps, the user's own plan, a `Buffer`, or a shared `WorkArea`."""

    device: int
    library: str
    role: ResourceRole
    transform: Transform | None = None
    nbytes: int = 0  # a plan's work area, or a buffer's size
    is_pooled: bool = False
    table_bytes: int = 0
    source: Source = MEASURED  # of the tables
    thread: str | None = None  # whose cache it is in, where each thread has one
    # PyTorch's `transform` is a whole call's. The call's first plan lists all that it runs.
    cufft_plans: tuple[Transform, ...] | None = None

    @property
    def plans(self) -> tuple[Transform, ...]:
        """What cuFFT was asked to plan."""
        if self.cufft_plans is not None:
            return self.cufft_plans
        return (self.transform,) if self.transform else ()

    @property
    def held_bytes(self) -> int:
        return self.nbytes + self.table_bytes


class PoolReading(NamedTuple):
    used_bytes: int
    reserved_bytes: int


class DeviceReading(NamedTuple):
    card: CardMemory
    pools: dict[str, PoolReading]

    @property
    def own_bytes(self) -> int:
        return own_bytes(self.card)

    @property
    def unpooled_bytes(self) -> int:
        return self.own_bytes - sum(pool.reserved_bytes for pool in self.pools.values())


def own_bytes(card: CardMemory) -> int:
    """This process's memory, or the card's where NVML cannot say."""
    return card.used_bytes if card.process_bytes is None else card.process_bytes


@lru_cache(maxsize=4096)
def modelled_tables(model: Model, transform: Transform | None) -> int:
    return found.crowded_bytes if (found := model.footprint_if_valid(transform)) else 0


@dataclass
class LiveAllocations:
    """It outlasts a watch, so that the next cell knows the plans of this one."""

    items: set[WatchedResource] = field(default_factory=set)
    unknown_plans: Counter[str] = field(default_factory=Counter)  # cached, of unknown size
    _totals: Counter[tuple[str, str]] = field(default_factory=Counter)
    _context_bytes: int = 0
    kernel_bytes: int = 0  # taken while planning, and by the model's word no tables

    def add(self, item: WatchedResource) -> None:
        self.items.add(item)
        self._count(item, 1)

    def remove(self, item: WatchedResource) -> None:
        if item in self.items:
            self.items.remove(item)
            self._count(item, -1)

    def _count(self, item: WatchedResource, sign: int) -> None:
        self._totals[item.role, "area"] += sign * item.nbytes
        self._totals[item.role, item.source] += sign * item.table_bytes
        self._totals["all", "pooled"] += sign * item.nbytes if item.is_pooled else 0

    def without_kernels(self, taken: int, modelled: int) -> int:
        """A kind of plan's first use loads kernels, which clearing a cache does not give back."""
        excess = round((taken - modelled) / PAGE_BYTES) * PAGE_BYTES
        if not PAGE_BYTES < excess <= min(_KERNELS_AT_ONCE, _KERNELS_IN_ALL - self.kernel_bytes):
            return taken  # a larger gap is the model's fault
        self.kernel_bytes += excess
        return taken - excess

    def modelled_bytes(self, role: ResourceRole) -> int:
        return self._totals[role, MODELLED]

    def divide(self, reading: DeviceReading, model: Model) -> dict[PartName, int]:
        """Parts that add up to the card's figure. A modelled one takes only what is left."""
        card, pools, totals = reading.card, reading.pools.values(), self._totals
        in_pools = sum(pool.used_bytes for pool in pools)
        parts: dict[PartName, int] = {
            "arrays": max(0, in_pools - totals["all", "pooled"]) + totals["buffer", "area"],
            "pool": sum(pool.reserved_bytes for pool in pools) - in_pools,
            "work_areas": totals["cache", "area"],
            "plan_tables": totals["cache", MEASURED],
            "own_plans": totals["own", "area"] + totals["own", MEASURED] + totals["work", "area"],
        }
        rest = max(0, reading.own_bytes - sum(parts.values()))
        if card.has_context and not self._context_bytes:  # once, so that growth cannot hide in it
            self._context_bytes = min(model.context_bytes, rest)
        # Tables come first: their model holds on any card, and the context's size does not.
        cached = min(rest, self.modelled_bytes("cache"))
        kept = min(rest - cached, self.modelled_bytes("own"))
        parts["plan_tables"] += cached
        parts["own_plans"] += kept
        parts["context"] = min(rest - cached - kept, self._context_bytes) if card.has_context else 0
        if card.process_bytes is not None:
            outside = max(0, card.used_bytes - card.process_bytes)
            parts["other_processes"] = outside if card.others or outside > DRIVER_BYTES else 0
        parts["unexplained"] = card.used_bytes - sum(parts.values())
        return parts

    def modelled_parts(self) -> set[PartName]:
        modelled: dict[PartName, int] = {
            "context": True,
            "plan_tables": self.modelled_bytes("cache"),
            "own_plans": self.modelled_bytes("own"),
            "unexplained": True,  # what the modelled context leaves
        }
        return {name for name, amount in modelled.items() if amount}
