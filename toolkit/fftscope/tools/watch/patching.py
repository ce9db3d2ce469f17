"""Temporary changes to other modules, including those not yet imported."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, wraps
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from fftscope.core.callsite import is_installed

_is_installed = lru_cache(maxsize=16384)(is_installed)  # every watch asks it of every module


def wrapper_of(original: Callable[..., Any], around: Callable[..., Any]) -> Callable[..., Any]:
    """It sends its calls to `around`, with `original` as the first argument."""

    @wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return around(original, *arguments, **options)

    return wrapper


@contextmanager
def wrapped(owner: object, name: str, around: Callable[..., Any]) -> Iterator[None]:
    """Send calls of `owner.name` to `around`, with the original as the first argument."""
    original, is_own = getattr(owner, name), name in vars(owner)
    wrapper = wrapper_of(original, around)
    try:
        setattr(owner, name, wrapper)
        yield
    finally:
        if vars(owner).get(name) is wrapper:  # a later patch by another tool is its to undo
            if is_own:
                setattr(owner, name, original)
            else:
                delattr(owner, name)


@contextmanager
def replaced(home: ModuleType, replacements: dict[Any, Any]) -> Iterator[None]:
    """Swap classes or functions in their module, and in the user's modules that import them."""
    try:
        _rebind(home, {id(old): new for old, new in replacements.items()})
        yield
    finally:
        _rebind(home, {id(new): old for old, new in replacements.items()})


def _rebind(home: ModuleType, by_identity: dict[int, Any]) -> None:
    for module in list(sys.modules.values()):
        if not issubclass(type(module), ModuleType):
            continue
        names = object.__getattribute__(module, "__dict__")  # which wakes no lazy module
        if module is home or not _is_installed(str(names.get("__file__"))):
            for name, value in list(names.items()):
                if id(value) in by_identity:
                    names[name] = by_identity[id(value)]


class _NotifyingLoader(Loader):
    def __init__(self, loader: Any, notify: Callable[[ModuleType], None]) -> None:
        self._loader, self._notify = loader, notify

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._notify(module)


class _Finder:
    def __init__(self, name: str, notify: Callable[[ModuleType], None]) -> None:
        self._name, self._notify = name, notify

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        for finder in list(sys.meta_path):
            find = getattr(finder, "find_spec", None) if finder is not self else None
            spec: ModuleSpec | None = find and find(name, path, target)
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _NotifyingLoader(spec.loader, self._notify)
                return spec
        return None


@contextmanager
def when_imported(name: str, notify: Callable[[ModuleType], None]) -> Iterator[None]:
    """Call `notify` with the module now, or as soon as someone else has imported it."""
    if module := sys.modules.get(name):
        notify(module)
        yield
        return
    finder = _Finder(name, notify)
    try:
        sys.meta_path.insert(0, finder)
        yield
    finally:
        with suppress(ValueError):
            sys.meta_path.remove(finder)
