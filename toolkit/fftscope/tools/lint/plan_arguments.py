"""Reads the sizes, the layout and the type from a planning call."""

from tree_sitter import Node

from fftscope.core.layout import MAX_RANK
from fftscope.core.plan_call import data_type
from fftscope.core.transform import TYPE_CODES, TYPES, Transform
from fftscope.tools.lint import argument_rules
from fftscope.tools.lint.expressions import Expressions
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.made import PlanArguments, SideArguments
from fftscope.tools.lint.syntax import child, text_of, uncast
from fftscope.tools.lint.values import ONE, Value

_XT_TYPES = {
    tuple(map(data_type, Transform(2, kind=kind, precision=precision).buffer_shapes)): name
    for name, (kind, precision) in TYPES.items()
}


def read_plan(
    reader: Expressions,
    findings: FileFindings,
    given: list[Node],
    rank: int,
    function: str,
    line: int,
) -> tuple[PlanArguments | None, str | None]:
    is_xt = "Xt" in function
    if len(given) < (12 if is_xt else 11 if not rank else 4 if rank < 3 else 5):
        return None, None
    arguments: PlanArguments | None
    if is_xt:
        type_ = _xt_type(given[6], given[10])
        arguments = _read_many(reader, given, given[3:6], given[7:10], batch=given[11])
    elif rank:
        shape, type_ = tuple(map(reader.value, given[1 : rank + 1])), _type(reader, given[rank + 1])
        arguments = PlanArguments(shape, reader.value(given[3]) if rank == 1 else ONE, None)
    else:
        type_ = _type(reader, given[9])
        arguments = _read_many(reader, given, given[3:6], given[6:9], batch=given[10])
    for value in arguments.values if arguments else ():
        argument_rules.check_size(findings, value, function, line)
    return arguments, type_


def _type(reader: Expressions, node: Node) -> str | None:
    return TYPE_CODES.get(reader.value(node).constant or 0)


def _xt_type(input_type: Node, output_type: Node) -> str | None:
    """None for half precision, and for a type that is not written out."""
    return _XT_TYPES.get((text_of(input_type), text_of(output_type)))


def _read_many(
    reader: Expressions, given: list[Node], reads: list[Node], writes: list[Node], batch: Node
) -> PlanArguments | None:
    rank, count = reader.value(given[1]).constant, reader.value(batch)
    if (
        rank is None
        or not 1 <= rank <= MAX_RANK
        or not (shape := _integers(reader, given[2], rank))
    ):
        return None
    sides = []
    for embedding, stride, distance in (reads, writes):
        numbers = _integers(reader, embedding, rank)
        if not numbers and reader.value(embedding).constant != 0:
            return None
        sides.append(SideArguments(numbers, reader.value(stride), reader.value(distance)))
    return PlanArguments(shape, count, (sides[0], sides[1]))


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
