"""Reads the sizes, the layout and the type from a planning call."""

from tree_sitter import Node

from fftscope.core.layout import MAX_RANK
from fftscope.core.transform import TYPE_CODES
from fftscope.tools.lint import argument_rules
from fftscope.tools.lint.expressions import Expressions
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.made import PlanArguments, SideArguments
from fftscope.tools.lint.syntax import child, text_of, uncast
from fftscope.tools.lint.values import ONE, Value


def read_plan(
    reader: Expressions,
    findings: FileFindings,
    given: list[Node],
    rank: int,
    function: str,
    line: int,
) -> tuple[PlanArguments | None, str | None]:
    if "Xt" in function or len(given) < (11 if not rank else 4 if rank < 3 else 5):
        return None, None
    if rank:
        shape, type_ = tuple(map(reader.value, given[1 : rank + 1])), reader.value(given[rank + 1])
        arguments: PlanArguments | None = PlanArguments(
            shape, reader.value(given[3]) if rank == 1 else ONE, None
        )
    else:
        type_, arguments = reader.value(given[9]), _read_many(reader, given)
    for value in arguments.values if arguments else ():
        argument_rules.check_size(findings, value, function, line)
    return arguments, TYPE_CODES.get(type_.constant or 0)


def _read_many(reader: Expressions, given: list[Node]) -> PlanArguments | None:
    rank, batch = reader.value(given[1]).constant, reader.value(given[10])
    if (
        rank is None
        or not 1 <= rank <= MAX_RANK
        or not (shape := _integers(reader, given[2], rank))
    ):
        return None
    sides = []
    for embedding, stride, distance in (given[3:6], given[6:9]):
        numbers = _integers(reader, embedding, rank)
        if not numbers and reader.value(embedding).constant != 0:
            return None
        sides.append(SideArguments(numbers, reader.value(stride), reader.value(distance)))
    return PlanArguments(shape, batch, (sides[0], sides[1]))


def _integers(reader: Expressions, node: Node, count: int) -> tuple[Value, ...] | None:
    """What an `int *` argument points to."""
    node = uncast(node)
    if node.type == "pointer_expression" and (inner := child(node, "argument")):
        if inner.type != "subscript_expression":
            return (reader.value(inner),) if count == 1 else None
        if not text_of(inner).replace(" ", "").endswith("[0]"):
            return None
        node = child(inner, "argument") or inner
    items = reader.value(node).items or ()
    return items[:count] if len(items) >= count else None
