"""The variables of one function: where each is, and what it holds."""

from collections.abc import Hashable
from typing import NamedTuple

from tree_sitter import Node

from fftscope.tools.lint import keys, syntax, values
from fftscope.tools.lint.paths import UNKNOWN, Paths
from fftscope.tools.lint.source_file import INTEGER_BITS, Declared, SourceFile
from fftscope.tools.lint.syntax import child, line_of, short_text, text_of, uncast
from fftscope.tools.lint.values import ZERO, FailsWith, Overflow, Unknowns, Value

PLACES = frozenset(
    {"identifier", "field_expression", "subscript_expression", "qualified_identifier"}
)


class Local(NamedTuple):
    key: str
    declared: Declared
    is_parameter: bool = False


class Place(NamedTuple):
    """Somewhere that can be assigned to."""

    key: str
    name: str  # its last name, as in `plan` for `self->plan[i]`
    local: Local | None = None  # if it is that variable, or an element of it
    is_element: bool = False  # all elements of an array are one place
    is_direct: bool = True  # and not reached through another object


class Variables:
    def __init__(self, file: SourceFile, unknowns: Unknowns, owner: str) -> None:
        self.file, self.unknowns, self.owner = file, unknowns, owner
        self.paths = Paths()
        self.scopes: list[dict[str, Local]] = [{}]
        self.read_statuses: set[int] = set()
        self.judged: list[Hashable] = []  # statuses that the current condition tests unseen
        self.status_questions: set[Hashable] = set()
        self.sees_host_memory = True
        self.shared: set[str] = set()  # variables that other code may reach from now on
        self.given_up: list[Node] = []

    def local_named(self, name: str) -> Local | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return None

    def declaration_of(self, place: Place) -> Declared | None:
        if place.local:
            return place.local.declared
        if not place.is_direct:
            return None
        member = self.file.variable(self.owner, place.name) if self.owner else None
        return member or self.file.variable("", place.name)

    def named_place(self, name: str) -> Place:
        local = self.local_named(name)
        return Place(local.key if local else name, name, local)

    def place(self, node: Node | None) -> Place | None:
        """It evaluates nothing."""
        node = node and uncast(node)
        if node is None:
            return None
        kind = node.type
        if kind in ("identifier", "qualified_identifier"):
            return self.named_place(text_of(node))
        inner = child(node, "argument")
        if kind == "field_expression" and inner and inner.type == "this":
            name = text_of(child(node, "field"))
            return Place(name, name)
        if kind not in ("field_expression", "subscript_expression", "pointer_expression"):
            return None
        if not (base := self.place(inner)):
            return None
        if kind == "subscript_expression":
            return base._replace(key=keys.of_elements(base.key), is_element=True)
        if kind == "field_expression":
            name = text_of(child(node, "field"))
            return Place(
                f"{self._object(base)}.{name}", name, None, base.is_element, is_direct=False
            )
        return None if text_of(child(node, "operator")) == "&" else self.behind(base)

    def behind(self, pointer: Place) -> Place:
        return Place(
            f"*{self._object(pointer)}", pointer.name, None, pointer.is_element, is_direct=False
        )

    def _object(self, base: Place) -> str:
        """A pointer that has moved leads to another object."""
        held = self.paths.variables.get(base.key)
        return f"{base.key}#{hash(held.samples)}" if held and base.local else base.key

    def read(self, place: Place) -> Value:
        value = self.paths.variables.get(place.key)
        if value is None or place.is_element:
            changed = self.paths.variables.get(keys.of_changes(place.name), ZERO)  # by a loop
            value = self.unknowns.derived(place.key, changed)
            if not place.is_element:
                value = self.typed(value, self.declaration_of(place))
        elif value.statuses:
            self.read_statuses |= value.statuses
        if value.resource is None:
            for key in keys.with_elements(place.key):
                if key in self.paths.resources:
                    return value.but(resource=key)
        return value

    def status_behind(self, value: Value) -> Hashable | None:
        """The question whether a call failed, if the value depends on that."""
        question = value.truth[0]
        question = question.status if isinstance(question, FailsWith) else question
        is_status = value.statuses or question in self.status_questions
        return value.judges or (question if is_status else None)

    def escape(self, value: Value) -> None:
        if value.resource:
            self.paths.resources[value.resource] = UNKNOWN
            self.shared.add(value.resource)

    def forget(self, place: Place) -> None:
        """It may have been assigned to."""
        paths, declared = self.paths, place.local and place.local.declared
        for key in keys.with_elements(place.key):
            self.shared.add(key)
            if key in paths.resources:
                paths.resources[key] = UNKNOWN
        if place.key in paths.variables and not (declared and declared.is_constant):
            paths.variables[place.key] = self.blank(declared)

    def blank(self, declared: Declared | None) -> Value:
        """Any value of that type."""
        return self.typed(self.unknowns.new(), declared)

    def typed(self, value: Value, declared: Declared | None, node: Node | None = None) -> Value:
        """As it is once it is stored in such a variable."""
        if declared is None or declared.type == "auto":
            return value
        if declared.is_array or declared.is_vector:
            is_plain = not declared.pointers
            return value.but(element=declared.type if is_plain else None, resource=None)
        if declared.pointers:
            return value.but(element=declared.type if declared.pointers == 1 else None, bits=None)
        return self._converted(value, declared.type, node)

    def cast(self, value: Value, type_node: Node | None) -> Value:
        """A pointer keeps the type that it was declared with, which is what its memory holds."""
        written = text_of(type_node)
        if "*" in written or "&" in written:
            return value.but(bits=None, count=None) if value.count else value
        return self._converted(value, self.file.type_named(written), type_node and type_node.parent)

    def _converted(self, value: Value, type_: str, node: Node | None) -> Value:
        bits = INTEGER_BITS.get(type_)
        if type_ in ("float", "double"):  # whose division is not an integer's
            return self.unknowns.derived("real", value) if not value.statuses else value
        if bits == value.bits:
            return value
        return self._checked(value.but(bits=bits), node)

    def _checked(self, value: Value, node: Node | None) -> Value:
        if node and not value.overflow and values.overflows(value):
            line = line_of(node) if self.file.root in syntax.ancestors(node) else None
            value.overflow = Overflow(line, short_text(node), value.example or 0)
        return value
