"""The cuFFT calls that were not followed, which a result must name."""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from fftscope.core.text import printable
from fftscope.tools.lint import syntax

_MOST_UNREAD = 20


def missed_calls(offsets: list[int], bodies: list[Node], root: Node) -> list[int]:
    spans = sorted((body.start_byte, body.end_byte) for body in bodies)
    missed, reach, at = [], 0, 0
    for offset in offsets:
        while at < len(spans) and spans[at][0] <= offset:
            reach, at = max(reach, spans[at][1]), at + 1
        name = root.descendant_for_byte_range(offset, offset + 1)
        parent = name and name.parent
        if parent and parent.type == "qualified_identifier":
            parent = parent.parent
        is_call = parent and parent.type == "call_expression"
        is_declaration = parent and parent.type == "function_declarator" and offset >= reach
        if not is_declaration and (offset >= reach or not is_call or _is_in_error(parent)):
            missed.append(offset)
    return missed


def _is_in_error(node: Node | None) -> bool:
    for each in syntax.ancestors(node) if node else ():
        if each.is_error or each.type == "function_definition":
            return each.is_error
    return False


def lines_at(code: bytes, offsets: Iterable[int]) -> Iterator[int]:
    line, counted = 1, 0
    for offset in offsets:
        line, counted = line + code.count(b"\n", counted, offset), offset
        yield line


def describe_unread(
    name: str, code: bytes, lines: list[int], functions: list[int]
) -> Iterator[str]:
    for line in functions:
        yield printable(f"{name}:{line}: part of this function, so it is not checked for leaks")
    if not lines:
        return
    spans = list(syntax.MACRO.finditer(code))
    firsts = lines_at(code, (found.start() for found in spans))
    lasts = lines_at(code, (found.end() for found in spans))
    macros = list(zip(firsts, lasts, strict=True))
    for line in lines[:_MOST_UNREAD]:
        is_macro = any(first <= line <= last for first, last in macros)
        where = "in a macro's definition" if is_macro else "in code that could not be followed"
        yield printable(f"{name}:{line}: a cuFFT call {where}")
    if len(lines) > _MOST_UNREAD:
        yield printable(f"{name}: {len(lines) - _MOST_UNREAD:,} more such calls")
