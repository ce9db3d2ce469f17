"""Reads one source file."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from fftscope.core.errors import InputError
from fftscope.core.text import printable
from fftscope.core.transform import as_transform, unchecked
from fftscope.tools.lint import syntax
from fftscope.tools.lint.argument_rules import transforms_of
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.lifecycle import FileContext
from fftscope.tools.lint.members import Members
from fftscope.tools.lint.relevance import NAME, holders_in
from fftscope.tools.lint.report import ConstantPlan, FileReport, SourceText
from fftscope.tools.lint.source_file import Function, SourceFile
from fftscope.tools.lint.statements import FunctionReader
from fftscope.tools.lint.values import Unknowns

# Under these, a host pointer's name can stand for its copy on the device.
_MAPS_HOST_MEMORY = re.compile(rb"#\s*pragma\s+(?:acc|omp\s+target)\b")
_OPERANDS = re.compile(r"cufft(?:Xt)?(?:Exec|SetWorkArea)\w*([^;]{0,400})")
_CALLED = re.compile(rb"\b(\w+) ?\(")
_MOST_UNREAD = 20


def analyse(
    source: SourceText, header: SourceText | None = None, *, is_fragment: bool = False
) -> FileReport:
    """`header` is read for what it declares. A fragment may have statements outside a function."""
    if not syntax.LIFECYCLE_CALL.search(source.text.encode(errors="replace")):
        return FileReport((), (), 0, (), 0)
    code, file = _parsed(source.text)
    root, own, header_code = file.root, [*file.functions], b""
    if header:
        header_code = _cleaned(header.text)
        _read(file, _parse(header_code))
    findings, members = FileFindings(source), Members()
    context = FileContext(
        file,
        Unknowns(),
        findings,
        members,
        plans={},
        names=_followed_names(code, file),
        in_macros=_released_by_macros(code + b"\n" + header_code),
        visited=set(),
        keeps_nothing={},
        sees_host_memory=not _MAPS_HOST_MEMORY.search(code),
    )
    offsets = [found.start() for found in syntax.LIFECYCLE_CALL.finditer(code)]
    waiting = _with_calls(own, offsets, root)
    if is_fragment:
        waiting.append(Function("", "", root, root, []))
    followed: list[Node] = []
    given_up: set[int] = set()
    for function in waiting:
        is_cut_short = function.body is root or any(
            brace.is_missing for brace in function.body.children[-1:]
        )
        reader = FunctionReader(context, function, is_cut_short)
        try:
            reader.follow()
        except RecursionError:
            continue
        followed.append(function.body)
        given_up.update(*map(syntax.calls_in, reader.given_up))
    _note_other_uses(members, code + header_code, file, {each.node.id for each in waiting})
    members.check(file, (code + header_code).decode(errors="replace"), findings)
    missed = sorted({*_missed(offsets, followed, root), *(given_up - context.visited)})
    unread = [line for line in _lines_at(code, missed) if not findings.is_silenced(line)]
    found, silenced = findings.by_line()
    return FileReport(
        findings=found,
        plans=tuple(_constant_plans(context)),
        calls=len(offsets) - len(missed),
        unread=tuple(_describe_unread(source.name, code, unread)),
        silenced=silenced + len(missed) - len(unread),
    )


def _cleaned(text: str) -> bytes:
    code = syntax.without_comments(text.replace("\r\n", "\n").encode(errors="replace"))
    return syntax.with_semicolons(syntax.without_dead_code(code))


def _parse(code: bytes) -> Node:
    return syntax.parse(code, syntax.macro_functions(code))


def _parsed(text: str) -> tuple[bytes, SourceFile]:
    code = _cleaned(text)
    file = SourceFile(_parse(code))
    _read(file, file.root)
    if file.root.has_error and b"#endif" in code and (lost := _calls_lost(file)):
        # Branches of an #if that each open a brace lose the function around them.
        plain = syntax.with_one_branch(code)
        plain_file = SourceFile(_parse(plain))
        _read(plain_file, plain_file.root)
        if _calls_lost(plain_file) < lost:
            return plain, plain_file
    return code, file


def _released_by_macros(code: bytes) -> set[str]:
    releasing = (each for each in syntax.MACRO.findall(code) if re.search(rb"Destroy|Free", each))
    return set(NAME.findall(b" ".join(releasing).decode(errors="replace")))


def _read(file: SourceFile, root: Node) -> None:
    try:
        file.read(root)
    except RecursionError:  # what was read by then stands, and the rest is reported as missed
        return


def _calls_lost(file: SourceFile) -> int:
    whole = [each.body for each in file.functions if not each.body.has_error]
    return len(_missed(syntax.calls_in(file.root), whole, file.root))


def _with_calls(functions: list[Function], offsets: list[int], root: Node) -> list[Function]:
    """Those that call cuFFT, lambdas among them, and those that allocate what it may be given."""
    found = {
        each.node.id: each
        for each in functions
        if bisect_right(offsets, each.body.end_byte) > bisect_right(offsets, each.body.start_byte)
    }
    executing = {
        each.name.encode() for each in found.values() if b"cufftExec" in (each.body.text or b"")
    }
    transformed = set(NAME.findall(" ".join(_OPERANDS.findall(syntax.text_of(root)))))
    for each in functions:
        text = each.body.text or b""
        if b"cudaMalloc" in text and (
            transformed & holders_in(text) or executing.intersection(_CALLED.findall(text))
        ):
            found[each.node.id] = each
    for offset in offsets:
        call = root.descendant_for_byte_range(offset, offset + 1) or root
        inner = next(
            (
                each
                for each in syntax.ancestors(call)
                if each.type in ("lambda_expression", "function_definition")
            ),
            None,
        )
        if inner and inner.id not in found and (body := syntax.child(inner, "body")):
            listed = syntax.child(syntax.child(inner, "declarator"), "parameters")
            found[inner.id] = Function("", "", inner, body, listed.named_children if listed else [])
    return [*found.values()]


def _followed_names(code: bytes, file: SourceFile) -> set[str]:
    """A function with a reference among its parameters may change what it is given."""
    return holders_in(code) | {
        function.name
        for function in file.functions
        if any("&" in syntax.text_of(each) for each in function.parameters)
    }


def _note_other_uses(members: Members, code: bytes, file: SourceFile, followed: set[int]) -> None:
    """A function that was not followed may do anything with a member that it names."""
    names = {member.name for member in members.made} - members.escaped
    others = (each.body.text or b"" for each in file.functions if each.node.id not in followed)
    text = b" ".join([*others, *syntax.MACRO.findall(code)]) if names else b""
    members.escaped |= names & set(re.findall(r"\w+", text.decode(errors="replace")))


def _missed(offsets: list[int], bodies: list[Node], root: Node) -> list[int]:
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


def _lines_at(code: bytes, offsets: Iterable[int]) -> Iterator[int]:
    line, counted = 1, 0
    for offset in offsets:
        line, counted = line + code.count(b"\n", counted, offset), offset
        yield line


def _describe_unread(name: str, code: bytes, lines: list[int]) -> Iterator[str]:
    if not lines:
        return
    ends = _lines_at(code, (end for found in syntax.MACRO.finditer(code) for end in found.span()))
    macros = [*zip(ends, ends, strict=True)]
    for line in lines[:_MOST_UNREAD]:
        is_macro = any(first <= line <= last for first, last in macros)
        where = "in a macro's definition" if is_macro else "in code that could not be followed"
        yield printable(f"{name}:{line}: a cuFFT call {where}")
    if len(lines) > _MOST_UNREAD:
        yield printable(f"{name}: {len(lines) - _MOST_UNREAD:,} more such calls")


def _constant_plans(context: FileContext) -> Iterator[ConstantPlan]:
    for _, plan in sorted(context.plans.items()):
        if (
            plan.type
            and plan.arguments
            and not any(each.unknowns for each in plan.arguments.values)
        ):
            first = next(transforms_of(plan, plan.inplace is not False))
            for transform in (first, unchecked(first, inplace=False)):
                try:
                    yield ConstantPlan(
                        context.findings.site(plan.line),
                        as_transform(transform, shape=transform.shape),
                    )
                except InputError:
                    continue
                break
