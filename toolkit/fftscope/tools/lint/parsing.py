"""Turns a text into a SourceFile, by a second try if the first loses cuFFT calls."""

from tree_sitter import Node

from fftscope.tools.lint import syntax
from fftscope.tools.lint.source_file import SourceFile
from fftscope.tools.lint.unread import missed_calls


def read_source(text: str) -> tuple[bytes, SourceFile]:
    code = _cleaned(text)
    file = _file_of(code)
    if file.root.has_error and b"#endif" in code and (lost := _calls_lost(file)):
        # Branches of an #if that each open a brace lose the function around them.
        plain = syntax.with_one_branch(code)
        plain_file = _file_of(plain)
        if _calls_lost(plain_file) < lost:
            return plain, plain_file
    return code, file


def add_header(file: SourceFile, text: str) -> bytes:
    code = _cleaned(text)
    _read(file, _parse(code))
    return code


def parse_text(text: str) -> Node:
    return _parse(_cleaned(text))


def _cleaned(text: str) -> bytes:
    code = syntax.without_comments(text.encode(errors="replace"))
    return syntax.with_semicolons(syntax.without_dead_code(code))


def _file_of(code: bytes) -> SourceFile:
    file = SourceFile(_parse(code))
    _read(file, file.root)
    return file


def _parse(code: bytes) -> Node:
    return syntax.parse(code, syntax.macro_functions(code))


def _read(file: SourceFile, root: Node) -> None:
    try:
        file.read(root)
    except RecursionError:  # what was read by then stands, and the rest is reported as missed
        return


def _calls_lost(file: SourceFile) -> int:
    whole = [each.body for each in file.functions if not each.body.has_error]
    return len(missed_calls(syntax.calls_in(file.root), whole, file.root))
