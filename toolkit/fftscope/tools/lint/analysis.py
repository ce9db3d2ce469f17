"""Reads one source file."""

import gc
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tree_sitter import Node

from fftscope.core.errors import InputError
from fftscope.core.transform import Transform, checked, unchecked
from fftscope.tools.lint import relevance, syntax
from fftscope.tools.lint.argument_rules import transforms_of
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.function_reader import FunctionReader
from fftscope.tools.lint.lifecycle import FileContext
from fftscope.tools.lint.members import Members
from fftscope.tools.lint.parsing import add_header, read_source
from fftscope.tools.lint.report import ConstantPlan, FileReport, SourceText
from fftscope.tools.lint.source_file import Function, SourceFile
from fftscope.tools.lint.syntax import NAME
from fftscope.tools.lint.unread import describe_unread, lines_at, missed_calls
from fftscope.tools.lint.values import Unknowns

# Under these, a host pointer's name can stand for its copy on the device.
_MAPS_HOST_MEMORY = re.compile(rb"#\s*pragma\s+(?:acc|omp\s+target)\b")


class _Coverage:
    """Which calls have been followed, by their offsets."""

    def __init__(self) -> None:
        self.visited: set[int] = set()
        self.unjudged: list[int] = []  # the lines of the functions whose leaks cannot be told
        self._given_up: set[int] = set()
        self._bodies: list[Node] = []

    def follow(self, context: FileContext, function: Function) -> None:
        body = function.body
        is_cut_short = body is context.file.root or any(
            end.is_missing for end in body.children[-1:]
        )
        reader = FunctionReader(context, function, is_cut_short)
        try:
            reader.follow()
        except RecursionError:
            return
        self._bodies.append(body)
        if reader.is_cut_short and reader.owned and body is not context.file.root:
            self.unjudged.append(syntax.line_of(function.node))
        self.visited |= reader.visited
        self._given_up.update(*map(syntax.calls_in, reader.given_up))

    def missed(self, offsets: list[int], root: Node) -> list[int]:
        """A call that no path reaches has been read all the same."""
        unvisited = [offset for offset in offsets if offset not in self.visited]
        unparsed = missed_calls(unvisited, self._bodies, root)
        return sorted({*unparsed, *self._given_up.intersection(unvisited)})


@contextmanager
def _without_collections() -> Iterator[None]:
    """The many small values would set the collector off for a seventh of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def analyse(
    source: SourceText, header: SourceText | None = None, *, is_fragment: bool = False
) -> FileReport:
    """`header` is read for what it declares. A fragment may have statements outside a function."""
    if not syntax.LIFECYCLE_CALL.search(source.text.encode(errors="replace")):
        return FileReport((), (), 0, (), 0)
    code, file = read_source(source.text)
    root, own = file.root, [*file.functions]
    header_code = add_header(file, header.text) if header else b""
    findings, members = FileFindings(source), Members()
    buffers = relevance.buffers_of(file)
    context = FileContext(
        file,
        Unknowns(),
        findings,
        members,
        plans={},
        in_macros=_released_by_macros(code + b"\n" + header_code),
        keeps_nothing={},
        sees_host_memory=not _MAPS_HOST_MEMORY.search(code),
    )
    offsets = [found.start() for found in syntax.LIFECYCLE_CALL.finditer(code)]
    functions = [each for each in own if _is_worth_following(each, offsets, buffers)]
    if is_fragment:
        functions.append(Function("", "", root, root, []))
    coverage = _Coverage()
    for function in functions:
        coverage.follow(context, function)
    tried = {each.node.id for each in functions}
    for offset in offsets:
        inner = None if offset in coverage.visited else _function_around(root, offset)
        if inner and inner.node.id not in tried:
            tried.add(inner.node.id)
            coverage.follow(context, inner)
    _note_other_uses(members, code + header_code, file, tried)
    members.check(file, (code + header_code).decode(errors="replace"), findings)
    missed = coverage.missed(offsets, root)
    unread = [line for line in lines_at(code, missed) if not findings.is_silenced(line)]
    unjudged = [line for line in coverage.unjudged if not findings.is_silenced(line)]
    found, silenced = findings.by_line()
    return FileReport(
        findings=found,
        plans=tuple(_constant_plans(context)),
        calls=len(offsets) - len(missed),
        unread=tuple(describe_unread(source.name, code, unread, unjudged)),
        silenced=silenced + len(missed) - len(unread) + len(coverage.unjudged) - len(unjudged),
        has_untyped_plans=any(plan.type is None for plan in context.plans.values()),
    )


def _released_by_macros(code: bytes) -> set[str]:
    releasing = (each for each in syntax.MACRO.findall(code) if re.search(rb"Destroy|Free", each))
    return set(NAME.findall(b" ".join(releasing).decode(errors="replace")))


def _is_worth_following(function: Function, offsets: list[int], buffers: set[str]) -> bool:
    """Whether it calls cuFFT, or allocates what cuFFT may be given."""
    body = function.body
    if bisect_right(offsets, body.end_byte) > bisect_right(offsets, body.start_byte):
        return True
    return bool(buffers) and relevance.allocates_any(syntax.text_of(body), buffers)


def _function_around(root: Node, offset: int) -> Function | None:
    """Such as a lambda, or a method of a local class."""
    for node in syntax.ancestors(root.descendant_for_byte_range(offset, offset + 1) or root):
        body = syntax.child(node, "body")
        if body and node.type in ("lambda_expression", "function_definition"):
            listed = syntax.child(syntax.child(node, "declarator"), "parameters")
            return Function("", "", node, body, listed.named_children if listed else [])
    return None


def _note_other_uses(members: Members, code: bytes, file: SourceFile, followed: set[int]) -> None:
    """A function that was not followed may do anything with a member that it names."""
    names = {member.name for member in members.made} - members.escaped
    others = (each.body.text or b"" for each in file.functions if each.node.id not in followed)
    text = b" ".join([*others, *syntax.MACRO.findall(code)]) if names else b""
    members.escaped |= names & set(re.findall(r"\w+", text.decode(errors="replace")))


def _constant_plans(context: FileContext) -> Iterator[ConstantPlan]:
    for _, plan in sorted(context.plans.items()):
        if plan.type and plan.arguments and plan.arguments.are_constant:
            first = next(transforms_of(plan, plan.inplace is not False))
            if transform := _in_a_valid_placement(first):
                yield ConstantPlan(context.findings.site(plan.line), transform)


def _in_a_valid_placement(transform: Transform) -> Transform | None:
    for placed in (transform, unchecked(transform, inplace=False)):
        with suppress(InputError):
            return checked(placed)
    return None
