"""Names the user's own line in each recorded stack."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath
from typing import Literal

import msgspec

from fftscope.core.callsite import (
    FFT_PACKAGES,
    INSTALLED_PATH,
    UNKNOWN_SITE,
    CallSite,
    CallSites,
    users_lines,
)
from fftscope.core.text import printable
from fftscope.tools.trace.symbols import Symbol, look_up
from fftscope.tools.trace.trace_file import Stack, StackFrame

_FRAMEWORK_MODULES = {
    "torch": re.compile(r"/lib(torch|c10)[^/]*$"),
    "cupy": re.compile(r"/cupy(_backends)?/.*\.so$"),
    "jax": re.compile(r"/jaxlib/|/jax_plugins/|/xla_cuda_plugin"),
    "tensorflow": re.compile(r"/libtensorflow|/tensorflow/"),
}
_PACKAGE_ROOT = re.compile(rf"(.*/)(?:{'|'.join(FFT_PACKAGES)})/")
_INSTALL_ROOT = re.compile(rf".*(?:{INSTALLED_PATH})")
# Frameworks call through NVIDIA's bindings, which a link or `pip --target` may put anywhere.
_PACKAGE_MODULE = re.compile(rf"{INSTALLED_PATH}|/(nvmath|cuda)/bindings/")
_RUNTIME_MODULE = re.compile(
    rf"{_PACKAGE_MODULE.pattern}"
    r"|/(lib(c|ffi|pthread|stdc\+\+|gomp|cufftw|python3)|ld|python3?)([-.][^/]*)?$"
)
_SYSTEM_HEADER = re.compile(r"^/usr/(local/cuda[^/]*/|include/|lib/gcc/)|/include/c\+\+/")


_CUDA_MODULE = re.compile(r"/libcuda(rt)?[-.][^/]*$")
# What a statically linked runtime calls its functions.
_CUDA_FUNCTION = re.compile(
    r"^(libcudart_|__cudart)|\bcuda(Malloc|Free|Mem(cpy|set)|Launch|Device|Stream|Event)"
)
_SHARED_LIBRARY = re.compile(r"\.so(\.[^/]*)?$")
_MOST_OFFSETS = 6

Allocator = Literal["user", "library", "pool"]


class TracedSite(msgspec.Struct, frozen=True):
    """A saved trace keeps these, so a new field needs a default."""

    site: CallSite = UNKNOWN_SITE
    is_owned: bool = False  # a Python object destroys a plan that is made here
    # CuPy's call, made by nvmath. It holds no work area, and if refused CuPy plans in its own way.
    is_delegated: bool = False
    allocator: Allocator = "user"  # whose memory an allocation here is
    lacks_line: bool = False


class StackNamer:
    """Shared by a trace's processes, so that a line has the same name in each."""

    def __init__(self) -> None:
        self._symbols: defaultdict[str, dict[int, list[Symbol]]] = defaultdict(dict)
        self._sites = CallSites()

    def of(self, stacks: Mapping[int, Stack]) -> dict[int, TracedSite]:
        wanted = defaultdict(set)
        for stack in stacks.values():
            for frame in filter(_is_users_native, stack.frames):
                if frame.place not in self._symbols[frame.path]:
                    wanted[frame.path].add(frame.place)
        for module, offsets in wanted.items():
            found = look_up(module, offsets)
            self._symbols[module] |= {offset: found.get(offset, []) for offset in offsets}
        return {number: self._site(stack) for number, stack in stacks.items()}

    def _site(self, stack: Stack) -> TracedSite:
        native = [frame for frame in stack.frames if not frame.is_python]
        python = [frame for frame in stack.frames if frame.is_python]
        if stack.calls_driver:
            native = [*dropwhile(self._is_cuda, native)]
        own = [site for frame in filter(_is_users_native, native) for site in self._lines(frame)]
        if python:
            frames = [(f.path, f.place, _package(f.path, native)) for f in python]
            found = [*users_lines(frames)] or [(frame.path, frame.place) for frame in python]
            is_direct = bool(native) and _is_users_native(native[0])
            sites = [site for site in own if is_direct and site.line is not None]
            sites += [self._sites.at(*line) for line in found]
        elif native and not own and (name := _framework(native[0])):
            return TracedSite(CallSite(f"a thread of {name}", framework=name), allocator="pool")
        elif stack.calls_driver and (lined := [site for site in own if site.line is not None]):
            sites = lined  # and not the inside of a library that allocates for it
        elif stack.calls_driver and native and not self._name_of(native[0]):
            sites = [_by_offsets(native)]
        else:
            sites = own or [self._function(frame, frame.function) for frame in native]
        if not sites:
            return TracedSite(allocator="pool")
        caller = next((s.where for s in sites if s != sites[0] and s.line is not None), None)
        framework = _framework(native[0]) if native else None
        is_owned = framework == "cupy" and bool(python) and not _fills_cupy_cache(python)
        is_delegated = not framework and any("/cupy/fft/" in frame.path for frame in python)
        framework = "cupy" if is_delegated else None if is_owned else framework
        return TracedSite(
            site=sites[0]._replace(caller=caller, framework=framework),
            is_delegated=is_delegated,
            is_owned=is_owned,
            allocator=self._allocator(native) if stack.calls_driver else "user",
            lacks_line=sites[0].line is None,
        )

    def _name_of(self, frame: StackFrame) -> str:
        symbols = self._symbols[frame.path].get(frame.place, [])
        return (symbols[-1].function if symbols else "") or frame.function

    def _has_lines(self, frame: StackFrame) -> bool:
        return any(symbol.path for symbol in self._symbols[frame.path].get(frame.place, []))

    def _is_cuda(self, frame: StackFrame) -> bool:
        is_linked_in = not self._has_lines(frame) and _CUDA_FUNCTION.search(self._name_of(frame))
        return bool(is_linked_in or _CUDA_MODULE.search(frame.path))

    def _allocator(self, native: Sequence[StackFrame]) -> Allocator:
        if not native or _framework(native[0]) or _PACKAGE_MODULE.search(native[0].path):
            return "pool"
        module = native[0].path
        has_lines = any(self._has_lines(frame) for frame in native if frame.path == module)
        return "user" if has_lines or not _SHARED_LIBRARY.search(module) else "library"

    def _lines(self, frame: StackFrame) -> list[CallSite]:
        symbols = self._symbols[frame.path].get(frame.place, [])
        if lines := [symbol for symbol in symbols if symbol.path]:
            return [
                self._sites.at(s.path, s.line) for s in lines if not _SYSTEM_HEADER.search(s.path)
            ]
        return [self._function(frame, self._name_of(frame))]

    def _function(self, frame: StackFrame, function: str) -> CallSite:
        """The offset keeps two calls in one function apart."""
        module = f"{PurePosixPath(frame.path).name}+{frame.place:#x}"
        name = printable(f"{function} in {module}" if function else module)
        return CallSite(name)


def _by_offsets(native: Sequence[StackFrame]) -> CallSite:
    """In a stripped program nothing tells the runtime's frames from the user's, so it has all."""
    frames = [*takewhile(lambda frame: frame.path == native[0].path, native[:_MOST_OFFSETS])]
    offsets = ",".join(f"{frame.place:#x}" for frame in reversed(frames))
    return CallSite(printable(f"{PurePosixPath(native[0].path).name}+{offsets}"))


def _framework(frame: StackFrame) -> str | None:
    return next(
        (name for name, module in _FRAMEWORK_MODULES.items() if module.search(frame.path)), None
    )


def _package(path: str, native: list[StackFrame]) -> str:
    """A file's top package, whether installed or beside the one that called cuFFT."""
    root = _INSTALL_ROOT.match(path)
    if not root and native and not _is_users_native(native[0]):
        beside = _PACKAGE_ROOT.match(native[0].path)
        return path.removeprefix(beside[1] if beside else "").partition("/")[0]
    return path[root.end() if root else 0 :].partition("/")[0]


def _is_users_native(frame: StackFrame) -> bool:
    return not (frame.is_python or _RUNTIME_MODULE.search(frame.path) or _framework(frame))


def _fills_cupy_cache(python: list[StackFrame]) -> bool:
    """Plans from Plan1d, PlanNd or get_fft_plan belong to whoever asked for them."""
    is_explicit = any(frame.function == "get_fft_plan" for frame in python)
    return not is_explicit and bool(re.search(r"/cupyx?/", python[0].path))
