"""Where a function is left only on some condition, as it is after a failure."""

from tree_sitter import Node

from fftscope.tools.lint import syntax
from fftscope.tools.lint.parsing import parse_text


def conditional_exits(text: str) -> set[int]:
    """Their lines."""
    lines: set[int] = set()
    waiting: list[tuple[Node, bool]] = [(parse_text(text), False)]
    while waiting:
        node, is_conditional = waiting.pop()
        if is_conditional and node.type in syntax.JUMPS:
            lines.add(node.start_point[0] + 1)
        is_conditional |= node.type == "if_statement"
        waiting += ((child, is_conditional) for child in node.named_children)
    return lines
