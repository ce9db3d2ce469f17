"""Parses C, C++ and CUDA with no preprocessor, and mends what that would otherwise lose."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser, Range

# What is no code: comments, strings and characters. An unclosed one ends with its line or file.
NOT_CODE = re.compile(
    rb"//[^\n]*|/\*.*?(?:\*/|\Z)"
    rb"""|"(?<=R")(\w{0,16})\(.*?(?:\)\1"|\Z)|"(?:[^"\\\n]|\\.)*"?"""
    rb"|'(?<![0-9]')(?:[^'\\\n]|\\.){1,4}'",
    re.DOTALL,
)
LIFECYCLE_CALL = re.compile(
    rb"cufft(?<!\wcufft)(?:Xt)?"
    rb"(?:Create|Destroy|(?:Make)?Plan(?:[123]d|Many|Many64)|Exec(?:\w2\w|Descriptor\w*)?)\s*\("
)
NAME = re.compile(r"[A-Za-z_]\w*")
MACRO = re.compile(rb"#[ \t]*define\b(?:[^\n]*\\\n)*[^\n]*")
ENDS_PROGRAM = re.compile(
    r"_?exit|_Exit|quick_exit|abort|terminate|MPI_Abort|mexErrMsg\w+|longjmp|unreachable"
)
SOUNDS_FATAL = re.compile(r"(?i:\w*(?<!no_)(?:fatal|throw|abort|panic)\w*|die|error)")
DEFERS = re.compile(r"[A-Z_]*(?:DEFER|SCOPE|FINALLY|(?:ON|AT)_?EXIT)")  # macros that run later
JUMPS = frozenset(
    {
        "return_statement",
        "throw_statement",
        "goto_statement",
        "break_statement",
        "continue_statement",
    }
)

_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_CHECK_WITHOUT_SEMICOLON = re.compile(
    rb"\n(?=[^;\n{}]*\n)[ \t]*(?!if\b|while\b|for\b|switch\b)"
    rb"\w+ ?\([^;\n{}]*\bcu(?:da|fft)[A-Z][^;\n{}]*\)[ \t]*$"
    rb"(?=\s{0,400}[\w}#])",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(rb"[ \t]*#[ \t]*(if|elif|else|endif)(?:n?def)?\b(.*)")
_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast"})


@cache
def _language() -> Language:
    return Language(tree_sitter_cuda.language())


def parse(code: bytes, left_out: Iterable[tuple[int, int]] = ()) -> Node:
    """The spans that are left out must be in order. A node's text still has them."""
    ranges, at, row = [], 0, 0
    for start, end in [*left_out, (len(code), len(code))]:
        ranges.append(Range((row, 0), (row + code.count(b"\n", at, start), 0), at, start))
        at, row = end, row + code.count(b"\n", at, end)
    return Parser(_language(), included_ranges=ranges).parse(code).root_node


def without_comments(code: bytes) -> bytes:
    """With the same offsets. A string keeps its quotes."""

    def blank(found: re.Match[bytes]) -> bytes:
        text = found[0]
        if text.startswith(b"/"):
            return text.translate(_BLANKS)
        if found[1] is not None:  # a raw string, whose lines stay
            return b'"()"' + text[4:].translate(_BLANKS)
        return b'"' + b" " * (len(text) - 2) + b'"' if b"\n" not in text and len(text) > 1 else text

    return NOT_CODE.sub(blank, code)


def macro_functions(code: bytes) -> Iterator[tuple[int, int]]:
    """They are not expanded, and their text can mislead the parser."""
    for found in MACRO.finditer(code):
        if re.match(rb"#\s*define\s+\w+\(", found[0]):
            yield found.span()


def with_semicolons(code: bytes) -> bytes:
    """A checking macro often needs none, and would then swallow the next statement."""

    def close(found: re.Match[bytes]) -> bytes:
        is_whole = found[0].count(b"(") == found[0].count(b")")
        is_definition = code[max(0, found.start() - 3) : found.start()].rstrip().endswith(b"\\")
        return found[0] + b";" if is_whole and not is_definition else found[0]

    return _CHECK_WITHOUT_SEMICOLON.sub(close, code)


def without_dead_code(code: bytes) -> bytes:
    """Less what is under `#if 0`."""
    if not re.search(rb"#[ \t]*if[ \t]+0", code):
        return code
    lines = code.split(b"\n")
    for first, second, *_ in _conditionals(lines):
        if re.search(rb"if\s+0\s*$", lines[first]):
            lines[first + 1 : second] = [b""] * (second - first - 1)
    return b"\n".join(lines)


def with_one_branch(code: bytes) -> bytes:
    """Of each #if, only one branch: the first that names cuFFT, or else the first with code."""
    lines = code.split(b"\n")
    for directives in _conditionals(lines):
        branches = [slice(start + 1, end) for start, end in pairwise(directives)]
        texts = [b"".join(lines[branch]).strip() for branch in branches]
        ranks = [(b"cufft" in text, bool(text)) for text in texts]
        del branches[ranks.index(max(ranks))]
        for branch in branches:
            lines[branch] = [b""] * len(lines[branch])
        for number in directives:
            lines[number] = b""
    return b"\n".join(lines)


def _conditionals(lines: list[bytes]) -> Iterator[list[int]]:
    """The lines of the directives of each #if, inner ones first."""
    groups: list[list[int]] = []
    for number, line in enumerate(lines):
        if not (directive := _DIRECTIVE.match(line)) or line.endswith(b"\\"):
            continue
        if directive[1] == b"if":
            groups.append([number])
        elif groups:
            groups[-1].append(number)
            if directive[1] == b"endif":
                yield groups.pop()


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def short_text(node: Node | None, most: int = 80) -> str:
    text = " ".join(text_of(node).split())
    return text if len(text) <= most else f"{text[:most]}…"


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def child(node: Node | None, field: str) -> Node | None:
    return node.child_by_field_name(field) if node else None


def arguments_of(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return listed.named_children if listed else []


def called_name(call: Node) -> str:
    """Without its namespace, object or template arguments."""
    function = call.child_by_field_name("function")
    while function and function.type in (
        "qualified_identifier",
        "template_function",
        "field_expression",
    ):
        function = child(function, "field") or child(function, "name")
    return text_of(function) if function and function.end_byte - function.start_byte < 200 else ""


def is_cast_call(node: Node) -> bool:
    return node.type == "call_expression" and called_name(node) in _CASTS


def uncast(node: Node) -> Node:
    """What is inside any parentheses and casts."""
    while True:
        if node.type == "parenthesized_expression":
            inner = node.named_children[-1] if node.named_child_count else None
        elif node.type == "cast_expression":
            inner = child(node, "value")
        else:
            inner = next(iter(arguments_of(node)), None) if is_cast_call(node) else None
        if inner is None:
            return node
        node = inner


def calls_in(node: Node) -> list[int]:
    """The offsets of the calls that make, execute or destroy a plan."""
    return [node.start_byte + found.start() for found in LIFECYCLE_CALL.finditer(node.text or b"")]


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


@lru_cache(maxsize=1024)
def parse_expression(body: str) -> Node | None:
    """None unless it is one expression, whose meaning does not depend on what stands beside it."""
    if not body or len(body) > 200:
        return None
    root = parse(b"int x = " + body.encode(errors="replace") + b";")
    if root.has_error or root.named_child_count != 1:
        return None
    value = child(child(root.named_children[0], "declarator"), "value")
    is_open = (
        value and value.type == "binary_expression" and text_of(child(value, "operator")) != "*"
    )
    return None if is_open else value
