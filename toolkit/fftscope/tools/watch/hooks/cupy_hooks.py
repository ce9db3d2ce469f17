"""CuPy: every FFT function ends in one of two private ones, and every plan is of three classes."""

import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import Any

from fftscope.core.transform import TYPE_CODES, TYPES, Transform, unchecked, with_layout
from fftscope.tools.watch.breakdown import PoolReading, WatchedResource
from fftscope.tools.watch.observer import Observer
from fftscope.tools.watch.patching import replaced, wrapped

_CLASSES = ("Plan1d", "PlanNd", "XtPlanNd")
_TYPES = {code: TYPES[name] for code, name in TYPE_CODES.items()}
_PARAMETERS = {
    "Plan1d": "nx fft_type batch",
    "PlanNd": "shape inembed istride idist onembed ostride odist fft_type batch",
    "XtPlanNd": "shape inembed istride idist idtype onembed ostride odist odtype batch",
}
_BYPASSED = (
    "CuPy cached plans whose making the watch did not see, so its calls and lines are incomplete. "
    "That happens with callbacks, and with CuPy 14.3."
)


class _StandsIn(type):
    """CuPy checks a plan's class, and must still accept those made before the watch."""

    def __instancecheck__(cls, instance: object) -> bool:
        original = vars(cls).get("_original")
        return isinstance(instance, original) if original else super().__instancecheck__(instance)


@cache
def _followable(original: type) -> type:
    """CuPy's classes are compiled: they take neither a patch nor a weak reference."""
    members = {"_original": original, "_item": None, "__module__": original.__module__}
    return _StandsIn(original.__name__, (original,), members)


def _planned(
    class_name: str, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Transform | None:
    given = dict(zip(_PARAMETERS[class_name].split(), arguments, strict=False)) | options
    try:
        shape = tuple(map(int, given["shape"])) if "shape" in given else (int(given["nx"]),)
        kind, precision = (
            _TYPES[given["fft_type"]]
            if "fft_type" in given
            else _xt_type(given["idtype"], given["odtype"])
        )
        layout: dict[str, Any] = {}
        for embedding, *steps in (("inembed", "istride", "idist"), ("onembed", "ostride", "odist")):
            if given.get(embedding):
                layout[embedding] = tuple(map(int, given[embedding]))
                layout |= {name: int(given[name]) for name in steps}
        plain = unchecked(
            shape=shape, batch=int(given["batch"]), kind=kind, precision=precision, inplace=False
        )
        return with_layout(plain, **layout)
    except (IndexError, KeyError, TypeError, ValueError):  # CuPy has its own words for these
        return None


def _xt_type(source: Any, target: Any) -> tuple[str, str]:
    dtype = sys.modules["numpy"].dtype
    first, second = (each if str(each) == "E" else dtype(each).char for each in (source, target))
    kind = "r2c" if first.islower() else "c2r" if second.islower() else "c2c"
    return kind, {"e": "half", "f": "single", "d": "double"}[first.lower()]


class _ThreadState(threading.local):
    is_open = False
    plan: WatchedResource | None = None
    has_failed = False


class CupyHooks:
    name = "CuPy"

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._call = _ThreadState()
        # By thread and device.
        self._earlier: dict[tuple[int, int], dict[object, WatchedResource]] = {}
        self._has_plans = False
        self._used_before: set[int] = set()  # the devices whose caches may have had plans already

    @property
    def _cupy(self) -> Any:
        return sys.modules["cupy"]

    @contextmanager
    def on_functions(self, cupy: Any) -> Iterator[None]:
        inner = sys.modules["cupy.fft._fft"]
        with (
            wrapped(inner, "_exec_fft", self._transform),
            wrapped(inner, "_exec_fftn", self._transform),
        ):
            yield

    @contextmanager
    def on_plans(self, cufft: Any) -> Iterator[None]:
        originals = [getattr(cufft, name) for name in _CLASSES if hasattr(cufft, name)]
        with ExitStack() as undo:
            undo.callback(self._forget_earlier)
            self._has_plans, self._used_before = True, set(self._observer.cards.in_use())
            for original in originals:
                make = partial(self._make, original.__name__)
                undo.enter_context(wrapped(_followable(original), "__init__", make))
                undo.enter_context(wrapped(_followable(original), "fft", self._execute))
            undo.enter_context(replaced(cufft, {each: _followable(each) for each in originals}))
            yield

    @contextmanager
    def on_this_thread(self) -> Iterator[None]:
        """Look whenever the pool grows, since it may be emptied before the next FFT."""
        glimpse = self._observer.glimpse

        def alloc_postprocess(_: object, **details: Any) -> None:
            with suppress(Exception):
                glimpse(details["device_id"])

        members = {"name": f"fftscope {id(alloc_postprocess)}"}
        hook = type(
            "Peak",
            (self._cupy.cuda.MemoryHook,),
            members | {"alloc_postprocess": alloc_postprocess},
        )
        with suppress(KeyError), hook():  # KeyError: the watch was ended on another thread
            yield

    def _transform(self, original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        call, observer = self._call, self._observer
        call.plan, call.has_failed = None, False
        try:
            call.is_open = True
            result = original(*arguments, **options)
        except Exception as error:
            if not call.has_failed and (device := self._device()) is not None:
                observer.failed(device, self.name, error, None)
            raise
        finally:
            call.is_open = False
        if (device := self._device()) is not None:
            observer.called(device, self.name, call.plan)
        return result

    def _execute(
        self, original: Callable[..., Any], plan: Any, *arguments: Any, **options: Any
    ) -> Any:
        __tracebackhide__ = True
        result = original(plan, *arguments, **options)
        if self._call.is_open:
            self._call.plan = plan._item
        elif plan._item:
            self._observer.called(plan._item.device, self.name, plan._item)
        return result

    def _make(
        self, class_name: str, original: Callable[..., Any], plan: Any, *given: Any, **named: Any
    ) -> None:
        __tracebackhide__ = True
        observer, transform, device = (
            self._observer,
            _planned(class_name, given, named),
            self._device(),
        )
        if device is None or transform is None or not transform.points:
            original(plan, *given, **named)
            return
        if not observer.cards.has_context(device):
            with suppress(Exception):  # planning would make it, and it would pass for tables
                self._cupy.cuda.runtime.free(0)
        with observer.lock:
            before = observer.before(device)
            try:
                original(plan, *given, **named)
            except Exception as error:
                self._call.has_failed = True
                observer.failed(device, self.name, error, transform)
                raise
            item = plan._item = self._item(plan, device, transform, self._call.is_open)
            weakref.finalize(plan, observer.gone, item).atexit = False
            taken = observer.taken_since(device, before)
            if taken is not None and not item.is_pooled:
                item.is_pooled = taken < item.nbytes  # then another library's pool gave it
                taken -= 0 if item.is_pooled else item.nbytes
            observer.planned([item], before, taken)

    def _item(
        self, plan: Any, device: int, transform: Transform | None, is_cached: bool
    ) -> WatchedResource:
        item = WatchedResource(device, self.name, "cache" if is_cached else "own", transform)
        areas = plan.work_area if isinstance(plan.work_area, list) else [plan.work_area]
        for area in areas:
            if area is not None and area.device_id == device:
                item.nbytes = area.mem.size
                item.is_pooled = type(area.mem).__name__ in ("PooledMemory", "MemoryAsync")
        if threading.current_thread() is not threading.main_thread():
            item.thread = threading.current_thread().name
        return item

    def _device(self) -> int | None:
        with suppress(Exception):
            return int(self._cupy.cuda.runtime.getDevice())
        return None

    @contextmanager
    def _on(self, device: int) -> Iterator[bool]:
        """Yields whether it could switch: switching back would give an unused device a context."""
        current = self._device()
        if current == device or current is None or not self._observer.cards.has_context(current):
            yield current == device
            return
        with self._cupy.cuda.Device(device):
            yield True

    def _pools(self) -> list[Any]:
        default, allocator = self._cupy.get_default_memory_pool(), self._cupy.cuda.get_allocator()
        chosen = getattr(allocator, "__self__", None)
        return [default, *([chosen] if chosen is not default and _is_pool(chosen) else [])]

    def read(self, device: int, thorough: bool) -> PoolReading | None:
        with self._on(device) as is_current:
            if not is_current:
                return None
            self._follow_earlier(device, thorough)
            pools = self._pools()
            used = sum(pool.used_bytes() for pool in pools)
            return PoolReading(used, max(used, sum(pool.total_bytes() for pool in pools)))

    def _follow_earlier(self, device: int, thorough: bool) -> None:
        """Plans that this thread cached before the watch show only by being in its cache.

        One that turns up there later went round the hooks.
        """
        known = self._earlier.get((threading.get_ident(), device))
        if not self._has_plans or (known == {} and not thorough):
            return
        may_be_earlier = known is None and device in self._used_before
        known, present = known or {}, {}
        for key, node in self._cupy.fft.config.get_plan_cache():
            if getattr(node.plan, "_item", None):
                continue
            if not (item := known.pop(key, None)):
                if not may_be_earlier:
                    self._observer.admit(_BYPASSED)
                transform = _planned("PlanNd" if isinstance(key[0], tuple) else "Plan1d", key, {})
                self._observer.adopt(
                    item := self._item(node.plan, device, transform, is_cached=True)
                )
            present[key] = item
        for item in known.values():
            self._observer.gone(item)
        self._earlier[threading.get_ident(), device] = present

    def _forget_earlier(self) -> None:
        self._has_plans = False
        while self._earlier:
            for item in self._earlier.popitem()[1].values():
                self._observer.gone(item)

    def release_idle(self, device: int) -> None:
        with self._on(device) as is_current:
            if is_current and self._has_plans:
                self._cupy.fft.config.get_plan_cache().clear()
            for pool in self._pools() if is_current else ():
                pool.free_all_blocks()


def _is_pool(owner: object) -> bool:
    return hasattr(owner, "used_bytes") and hasattr(owner, "total_bytes")
