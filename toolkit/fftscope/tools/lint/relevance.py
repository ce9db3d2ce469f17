"""Tells from the text which statements can bear on a plan or a buffer. The rest are skipped."""

import re
from bisect import bisect_left
from collections import defaultdict

from tree_sitter import Node

from fftscope.tools.lint import syntax

_NAME = re.compile(rb"[A-Za-z_]\w*")
_VARIABLE = re.compile(rb"\b[A-Za-z_]\w*\b(?! ?[(:])")
_HOLDER = re.compile(
    rb"\b(?:cufft(?:Xt)?(?:Create|(?:Make)?Plan|Destroy)\w*|cudaMalloc\w*)\s*\(([^,;]{0,200})"
)
_EVENT = re.compile(
    rb"\b(?:cufft(?:[A-Z]\w*\s*\(|Handle)|cuda(?:Malloc|Free|HostRegister|DeviceReset|ThreadExit))"
)
_LEAVES = re.compile(
    rb"\b(?:return|goto|throw|break|continue|typedef|using|assert|%s)\b"
    % syntax.ENDS_PROGRAM.pattern.encode()
)
_GIVEN_A_VALUE = re.compile(
    rb"\b(\w+)\s*(?:(?:\[[^\]\n]{0,80}\]\s*)?(?:[-+*/%|&^<>]{0,2}(?<![<>])=(?!=)|\{)|\.resize)"
    rb"|[\w>] +(\w+) ?\("
)
_TYPE_WORDS = frozenset(
    b"void int float double size_t const unsigned long char auto if else for reinterpret_cast "
    b"static_cast cufftComplex cufftDoubleComplex cufftReal this NULL nullptr".split()
)


def holders_in(code: bytes) -> frozenset[bytes]:
    """The names that a plan or a buffer is put in."""
    return frozenset(_VARIABLE.findall(b" ".join(_HOLDER.findall(code)))) - _TYPE_WORDS


class Relevance:
    def __init__(self, body: Node, holders: frozenset[bytes]) -> None:
        text, start = body.text or b"", body.start_byte
        events = [start + found.start() for found in _EVENT.finditer(text)]
        events += [start + found.start() for found in _LEAVES.finditer(text)]
        names = _with_sources(text, set(holders), _tested_around(body, events))
        named = (start + found.start() for found in _NAME.finditer(text) if found[0] in names)
        self._offsets = sorted([*events, *named])

    def __contains__(self, node: Node) -> bool:
        at = bisect_left(self._offsets, node.start_byte)
        return at < len(self._offsets) and self._offsets[at] < node.end_byte


def _tested_around(body: Node, offsets: list[int]) -> set[bytes]:
    names, seen = set(), {body.id}
    for offset in offsets:
        node = body.descendant_for_byte_range(offset, offset + 1)
        while node and node.id not in seen:
            seen.add(node.id)
            if condition := node.child_by_field_name("condition"):
                names.update(_VARIABLE.findall(condition.text or b""))
            node = node.parent
    return names


def _with_sources(text: bytes, holders: set[bytes], tested: set[bytes]) -> set[bytes]:
    """With what their values come from, and with the copies of a holder."""
    sources: defaultdict[bytes, set[bytes]] = defaultdict(set)
    waiting = holders | tested
    for statement in text.split(b";"):
        names = set(_VARIABLE.findall(statement))
        targets = [first or second for first, second in _GIVEN_A_VALUE.findall(statement)]
        if _EVENT.search(statement):
            waiting |= names
        elif not holders.isdisjoint(names):
            holders.update(targets)
            waiting.update(targets)
        for target in targets:
            sources[target] |= names
    found: set[bytes] = set()
    while waiting:
        if (name := waiting.pop()) not in found and name not in _TYPE_WORDS:
            found.add(name)
            waiting |= sources.get(name, set())
    return found
