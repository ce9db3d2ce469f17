"""The plans in CuPy's caches that no hook saw made. Each thread has a cache for each device."""

import sys
import threading
import weakref
from typing import Any

from fftscope.tools.watch.breakdown import WatchedResource
from fftscope.tools.watch.hooks.cupy_plans import cached_transform, resource_of
from fftscope.tools.watch.observer import Observer

UNSEEN_PLAN = (
    "CuPy used plans whose making the watch did not see, so its lines and figures are incomplete. "
    "That happens with legacy callbacks, or with a release of CuPy that plans by a new route."
)
_MARK = "_fftscope_mark"


class _Mark:
    def __init__(self, item: WatchedResource) -> None:
        self.item = item


def follow(plan: Any, item: WatchedResource, observer: Observer) -> None:
    """The mark dies with the plan, or when nvmath frees the plan and drops its attributes."""
    mark = _Mark(item)
    setattr(plan, _MARK, mark)
    weakref.finalize(mark, observer.gone, item).atexit = False


def followed(plan: Any) -> WatchedResource | None:
    mark: _Mark | None = getattr(plan, _MARK, None)
    return mark.item if mark else None


def _identity(key: object, plan: object) -> tuple[int, int]:
    """It keeps neither alive: a key holds a stream."""
    return hash(key), id(plan)


class EarlierPlans:
    """They show only by being in the cache. One that turns up there later went round the hooks."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        # By thread and device.
        self._known: dict[tuple[int, int], dict[tuple[int, int], WatchedResource]] = {}
        # Only these can have had plans already.
        self._threads: set[int] = set()
        self._devices: set[int] = set()

    @property
    def _cache(self) -> Any:
        return sys.modules["cupy"].fft.config.get_plan_cache()

    def start(self) -> None:
        self._threads, self._devices = (
            set(sys._current_frames()),
            set(self._observer.cards.in_use()),
        )

    def forget(self) -> None:
        while self._known:
            for item in self._known.popitem()[1].values():
                self._observer.gone(item)

    def is_read(self, device: int) -> bool:
        return (threading.get_ident(), device) in self._known

    def read(self, device: int, thorough: bool) -> None:
        """This thread's cache, on the current device."""
        thread = threading.get_ident()
        known = self._known.get((thread, device))
        if known == {} and not thorough:
            return
        may_be_earlier = known is None and device in self._devices and thread in self._threads
        known, present = self._known.setdefault((thread, device), {}), set()
        for key, node in self._cache:
            if followed(node.plan):
                continue
            present.add(identity := _identity(key, node.plan))
            if identity in known:
                continue
            transform = cached_transform(key, node.plan)
            if transform and not transform.points:  # for an empty array nothing is planned
                continue
            if not may_be_earlier:
                self._observer.admit(UNSEEN_PLAN)
            known[identity] = resource_of(node.plan, device, transform, is_cached=True)
            self._observer.adopt(known[identity])
        for identity in known.keys() - present:
            self._observer.gone(known.pop(identity))

    def last_used(self, device: int) -> WatchedResource | None:
        """The plan that this thread last took from its cache, if that is an earlier one."""
        known = self._known.get((threading.get_ident(), device), {})
        for key, node in self._cache:
            return known.get(_identity(key, node.plan))
        return None
