"""Tells from the text what cannot bear on a plan or a buffer, so that it is passed over."""

import re
from collections.abc import Iterator

from fftscope.tools.lint import syntax

NAME = re.compile(r"[A-Za-z_]\w*")

_HOLDER = re.compile(
    rb"(?:cufft(?:Xt)?(?:Create|(?:Make)?Plan|Destroy)|cudaMalloc)\w*\s*\("
    rb"(?:\s*\([\w\s]+\*[\s*]*\))?([^,;]{0,200})"
)
_ALWAYS_MATTERS = re.compile(
    r"cufft[A-Z]\w*|cuda(?:Malloc|Free|DeviceReset|ThreadExit)\w*|return|goto|throw|break|continue"
    rf"|assert|{syntax.ENDS_PROGRAM.pattern}"
)
_BRACE = re.compile(rb"[{}]")
_HEAD_END = re.compile(rb"\)[\sa-z]{0,40}\Z")
_SHORT_BODY = 200  # bytes, for a function that may be inlined


def holders_in(code: bytes) -> set[str]:
    """The names that a plan or a buffer is put in."""
    return set(NAME.findall(b" ".join(_HOLDER.findall(code)).decode(errors="replace")))


def always_mattering(code: str) -> set[str]:
    """The calls and keywords in it that change a plan or a buffer, or end a path."""
    return set(filter(_ALWAYS_MATTERS.fullmatch, set(NAME.findall(code))))


def idle_bodies(code: bytes) -> Iterator[tuple[int, int]]:
    """The insides of the functions that have nothing to do with cuFFT, which need no parsing."""
    depth = head = start = 0
    for brace in _BRACE.finditer(code):
        at = brace.start()
        if depth:
            depth += 1 if brace[0] == b"{" else -1
            if depth:
                continue
            text = code[head:at]
            is_idle = not (b"cufft" in text or b"cudaMalloc" in text or b"#e" in text)
            if is_idle and at - start > _SHORT_BODY:
                yield start, at
        elif brace[0] == b"{" and _HEAD_END.search(code, max(0, at - 42), at):
            depth, head, start = 1, code.rfind(b";", head, at) + 1 or head, at + 1
            continue
        head = at
