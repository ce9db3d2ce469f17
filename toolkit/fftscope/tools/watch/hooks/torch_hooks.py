"""PyTorch: every FFT, in autograd, stft or any thread, is one of three operators."""

import math
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from fftscope.core.layout import MAX_RANK
from fftscope.core.transform import Transform, unchecked, with_layout
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.tensor import Tensor
from fftscope.model.frameworks.torch_rules import halves_apart, plans_of
from fftscope.tools.watch.breakdown import PoolReading, WatchedResource, own_bytes
from fftscope.tools.watch.hooks.torch_cache import NAME, CacheCopy
from fftscope.tools.watch.hooks.torch_proof import Proof
from fftscope.tools.watch.observer import Observer
from fftscope.tools.watch.patching import when_imported, wrapped

_KINDS = ("c2c", "r2c", "c2r")
_PRECISIONS = {2: "half", 4: "single", 8: "double"}
_UNSEEN_PLAN = (
    "PyTorch's plan cache does not agree with the calls that the watch saw, so its lines and "
    "figures are incomplete. This release of PyTorch may plan by a new route: use fftscope trace."
)


def _describe(
    kind: str, tensor: Any, axes: list[int], last: Any
) -> tuple[Transform, tuple[Any, ...]]:
    """The transform as if contiguous, and a key that differs wherever PyTorch's own would."""
    sizes, strides = tensor.shape, tensor.stride()
    shape = [sizes[axis] for axis in axes]
    if kind == "c2r":
        shape[-1] = int(last)
    others = [axis for axis in range(len(sizes)) if axis not in axes and sizes[axis] > 1]
    precision = _PRECISIONS[tensor.element_size() // (1 if kind == "r2c" else 2)]
    batch = math.prod([sizes[axis] for axis in others])
    distance = min([strides[axis] for axis in others], default=0)
    plain = unchecked(
        shape=tuple(shape), batch=batch, kind=kind, precision=precision, inplace=False
    )
    return plain, (plain, distance, tuple([strides[axis] for axis in axes]), kind == "r2c" and last)


def _cufft_plans(transform: Transform, tensor: Any, axes: list[int]) -> tuple[Transform, ...]:
    sizes, lengths = tuple(tensor.shape), dict(zip(axes, transform.shape, strict=True))
    shape = tuple(lengths.get(axis, size) for axis, size in enumerate(sizes))
    try:
        call = ArrayFft(shape, tuple(axes), transform.kind, transform.precision)
        return plans_of(call, Tensor(sizes, tuple(tensor.stride())))
    except Exception:  # a tensor that the model does not take must not fail the user's call
        return (transform,) if transform.is_valid else ()


def _plans_needed(kind: str, axes: list[int]) -> int:
    if kind != "c2c" and halves_apart(axes):
        return 1 + math.ceil((len(axes) - 1) / MAX_RANK)  # the halved axis has its own
    return math.ceil(len(axes) / MAX_RANK)


def _keep_uncompiled(holders: list[Any], dynamo: Any) -> None:
    """torch.compile would compile the hooks. A holder's function can change once registered."""
    with suppress(Exception):  # this runs inside the user's import
        for holder in holders:
            holder.__call__ = staticmethod(dynamo.disable(holder.__call__))


class TorchHooks:
    name = NAME

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._copies: dict[int, CacheCopy] = {}
        self._left: dict[int, int] = {}
        self._is_planning = False
        self._proof = Proof()
        self._is_hooked = False
        self._unread: set[int] = set()  # the devices whose caches may have had plans already
        self._running: set[int] = set()  # the threads in a call that is thought to need no plan

    @property
    def _torch(self) -> Any:
        return sys.modules["torch"]

    @contextmanager
    def on_operators(self, torch: Any) -> Iterator[None]:
        # BackendSelect lies below autograd, vmap and the modes, is never switched off, and has no
        # kernel for these operators. No other operator is slowed.
        below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
        self._forget_changed()
        self._unread = set(self._observer.cards.in_use()) if torch.cuda.is_initialized() else set()
        with ExitStack() as undo:
            undo.callback(self._remember)
            library = torch.library.Library("aten", "IMPL")
            undo.callback(library._destroy)
            holders = []
            for kind in _KINDS:
                packet = getattr(torch.ops.aten, f"_fft_{kind}")
                for operator in (packet.default, packet.out):
                    kernel = self._kernel(kind, operator.redispatch, below)
                    holders.append(type("Kernel", (), {"__call__": staticmethod(kernel)}))
                    library.impl(operator, holders[-1](), "BackendSelect", with_keyset=True)
            self._proof.run_once(torch)
            undo.enter_context(when_imported("torch._dynamo", partial(_keep_uncompiled, holders)))
            if hasattr(torch._C, "_cuda_emptyCache"):
                undo.enter_context(wrapped(torch._C, "_cuda_emptyCache", self._empty_pool))
            try:
                self._is_hooked = True
                yield
            finally:
                self._is_hooked = False

    def _unpooled_bytes(self, device: int) -> int:
        card = self._observer.cards.read(device)
        return own_bytes(card) - self._pool(device).reserved_bytes if card else 0

    def _remember(self) -> None:
        self._left = {}
        with suppress(Exception):
            self._left = {device: self._unpooled_bytes(device) for device in self._copies}

    def _forget_changed(self) -> None:
        """If a cache may have changed since the last watch, which plans remain is not known."""
        torch = self._torch
        for device, copy in self._copies.items():
            size = torch._cufft_get_plan_cache_size(device)
            is_full = size >= torch._cufft_get_plan_cache_max_size(device)
            if size != copy.size or is_full or device not in self._left:
                copy.forget()
            elif self._unpooled_bytes(device) < self._left[device]:
                copy.forget()  # cleared, and filled with as many others

    def _kernel(self, kind: str, redispatch: Any, below: Any) -> Callable[..., Any]:
        def kernel(keys: Any, tensor: Any, *arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            self._proof.intercept()
            run = partial(redispatch, keys & below, tensor, *arguments, **options)
            if not (self._observer.sessions and tensor.is_cuda and arguments[0] and tensor.numel()):
                return run()
            return self._transform(run, kind, tensor, list(arguments[0]), arguments[2])

        return kernel

    def _transform(
        self, run: Callable[[], Any], kind: str, tensor: Any, axes: list[int], last: Any
    ) -> Any:
        __tracebackhide__ = True
        observer, device = self._observer, tensor.get_device()
        try:
            transform, key = _describe(kind, tensor, axes, last)
        except (KeyError, IndexError):  # PyTorch has its own words for bad arguments
            result = run()
            observer.admit(_UNSEEN_PLAN)
            return result
        with observer.lock:
            plans = self._copy(device).find(key)
            if plans is None:
                _, distance, strides, _ = key
                transform = with_layout(transform, istride=strides[-1], idist=distance)
                cufft_plans, needed = (
                    _cufft_plans(transform, tensor, axes),
                    _plans_needed(kind, axes),
                )
                result, plans = self._plan(run, device, key, transform, cufft_plans, needed)
                observer.called(device, NAME, plans[0] if plans else None)
                return result
            self._running.add(thread := threading.get_ident())
        try:
            result = run()
        except Exception as error:
            observer.failed(
                device, NAME, error, None, (transform, _cufft_plans(transform, tensor, axes))
            )
            raise
        finally:
            with observer.lock:
                self._copy(device)  # PyTorch may tell plans apart by more than `_describe` does
                self._running.discard(thread)
        observer.called(device, NAME, plans[0] if plans else None)
        return result

    def _plan(
        self,
        run: Callable[[], Any],
        device: int,
        key: Hashable,
        transform: Transform,
        cufft_plans: tuple[Transform, ...],
        needed: int,
    ) -> tuple[Any, list[WatchedResource]]:
        __tracebackhide__ = True
        observer, torch, copy = self._observer, self._torch, self._copies[device]
        before = observer.before(device)

        def enter() -> list[WatchedResource]:
            size = torch._cufft_get_plan_cache_size(device)
            limit = torch._cufft_get_plan_cache_max_size(device)
            return copy.enter(key, transform, cufft_plans, needed, size, limit, before)

        try:
            self._is_planning = True  # `enter` compares sizes, so no reading may update them
            try:
                result = run()
            except Exception as error:
                is_planned = torch._cufft_get_plan_cache_size(device) > copy.size
                if is_planned:  # and then there was no room for its work area
                    enter()
                running = transform, cufft_plans
                observer.failed(device, NAME, error, None if is_planned else transform, running)
                raise
            plans = enter()
            if not copy.size and torch._cufft_get_plan_cache_max_size(device):
                observer.admit(_UNSEEN_PLAN)  # its plan is kept somewhere else, if at all
            return result, plans
        finally:
            self._is_planning = False

    def _copy(self, device: int) -> CacheCopy:
        if device not in self._copies:
            self._copies[device] = CacheCopy(self._observer, device)
        copy = self._copies[device]
        if (size := self._torch._cufft_get_plan_cache_size(device)) != copy.size:
            is_explained = device in self._unread or self._running
            if size > copy.size and self._is_hooked and not is_explained:
                self._observer.admit(_UNSEEN_PLAN)
            copy.resize(size)
        self._unread.discard(device)
        return copy

    def _empty_pool(self, original: Callable[[], None]) -> None:
        with suppress(Exception):
            for device in self._observer.cards.in_use():
                self._observer.glimpse(device)
        original()

    def read(self, device: int, thorough: bool) -> PoolReading | None:
        if not self._torch.cuda.is_initialized():
            return None
        if missed := self._proof.missed:
            self._observer.admit(
                f"In this release of PyTorch, {missed[0]} takes a route that is not hooked, so the "
                "watch may have missed calls. Use fftscope trace."
            )
        if not self._is_planning:
            self._copy(device)
        return self._pool(device)

    def _pool(self, device: int) -> PoolReading:
        stats = self._torch.cuda.memory_stats_as_nested_dict(device)
        return PoolReading(
            *(stats[name]["all"]["current"] for name in ("allocated_bytes", "reserved_bytes"))
        )

    def release_idle(self, device: int) -> None:
        if self._torch.cuda.is_initialized():
            self._torch._cufft_clear_plan_cache(device)
            self._torch.cuda.empty_cache()
