"""A copy of PyTorch's plan cache, which itself tells only how many plans it has."""

from collections import OrderedDict
from collections.abc import Hashable

from fftscope.core.provenance import MEASURED
from fftscope.core.transform import Transform
from fftscope.tools.watch.breakdown import WatchedResource
from fftscope.tools.watch.observer import BeforePlanning, Observer

NAME = "PyTorch"
_MOST_ALIASES = 8192


class CacheCopy:
    def __init__(self, observer: Observer, device: int) -> None:
        self._observer, self._device = observer, device
        # Least recently used first.
        self._plans: OrderedDict[Hashable, list[WatchedResource]] = OrderedDict()
        self._aliases: set[Hashable] = set()  # calls that share the plan of another
        self._known = self.size = 0

    def find(self, key: Hashable) -> list[WatchedResource] | None:
        """The plans that this call will reuse, or None if it may make one."""
        if key in self._plans:
            self._plans.move_to_end(key)
            return self._plans[key]
        return [] if key in self._aliases else None

    def resize(self, size: int) -> None:
        """The real cache has `size` plans. Those made before the watch are its oldest."""
        if size < self.size:
            self._aliases.clear()
        self._evict(self._known - size)
        self.size = size
        self._observer.holdings[self._device].unknown_plans[NAME] = size - self._known

    def forget(self) -> None:
        self.resize(0)

    def enter(
        self,
        key: Hashable,
        transform: Transform,
        cufft_plans: tuple[Transform, ...],
        needed: int,
        size: int,
        limit: int,
        before: BeforePlanning,
    ) -> list[WatchedResource]:
        """After a call that `find` did not know, which uses `needed` plans."""
        observer, unknown, made = self._observer, self.size - self._known, size - self.size
        taken = observer.taken_since(self._device, before)
        evictions = max(0, min(needed, limit) - made) if size >= limit else 0
        if not limit:  # the cache is off, so the plan has come and gone
            observer.planned([plan := self._new(transform, cufft_plans)], before, 0)
            observer.gone(plan)
            return [plan]
        if not made and unknown and not (evictions and taken):
            plans = [self._new(transform, cufft_plans)]  # an earlier plan, whose size is now known
            observer.adopt(plans[0])
        elif made + evictions > 0:
            evicted = self._evict(evictions - unknown)
            is_known = len(evicted) == evictions and all(e.source == MEASURED for e in evicted)
            if taken is not None:
                taken = taken + sum(plan.table_bytes for plan in evicted) if is_known else None
            plans = [
                self._new(transform, () if n else cufft_plans) for n in range(made + evictions)
            ]
            observer.planned(plans, before, taken)
        else:
            self._aliases = self._aliases if len(self._aliases) < _MOST_ALIASES else set()
            self._aliases.add(key)
            return []
        self._plans[key] = plans
        self._known += len(plans)
        self.resize(size)
        return plans

    def _new(self, transform: Transform, cufft_plans: tuple[Transform, ...]) -> WatchedResource:
        return WatchedResource(self._device, NAME, "cache", transform, cufft_plans=cufft_plans)

    def _evict(self, count: int) -> list[WatchedResource]:
        evicted: list[WatchedResource] = []
        while self._plans and len(evicted) < count:
            key, plans = next(iter(self._plans.items()))
            evicted.append(plans.pop())
            self._observer.gone(evicted[-1])
            self._known -= 1
            self._aliases.clear()
            if not plans:
                del self._plans[key]
        return evicted
