"""Tells from the text what cannot bear on a plan or a buffer, so that it is passed over."""

import re

from fftscope.tools.lint import syntax

NAME = re.compile(r"[A-Za-z_]\w*")

_HOLDER = re.compile(
    rb"(?:cufft(?:Xt)?(?:Create|(?:Make)?Plan|Destroy)|cudaMalloc)\w*\s*\("
    rb"(?:\s*\([\w\s]+\*[\s*]*\))?([^,;]{0,200})"
)
_ALWAYS_MATTERS = re.compile(
    r"cufft[A-Z]\w*|cuda(?:Malloc|Free|DeviceReset|ThreadExit)\w*|return|goto|throw|break|continue"
    rf"|assert|{syntax.ENDS_PROGRAM.pattern}|{syntax.SOUNDS_FATAL.pattern}"
)


def holders_in(code: bytes) -> set[str]:
    """The names that a plan or a buffer is put in."""
    return set(NAME.findall(b" ".join(_HOLDER.findall(code)).decode(errors="replace")))


def always_mattering(code: str) -> set[str]:
    """The calls and keywords in it that change a plan or a buffer, or end a path."""
    return set(filter(_ALWAYS_MATTERS.fullmatch, set(NAME.findall(code))))
