"""What a file and its header declare: types, constants, functions and classes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from fftscope.tools.lint import syntax
from fftscope.tools.lint.syntax import child, text_of
from fftscope.tools.lint.values import INT_BITS, UNSIGNED_BITS, WIDE_BITS

HANDLE_TYPE = "cufftHandle"

_CONTAINER = re.compile(r"(?:thrust::host_|std::)?(vector|array)<([^,]*)(,.*)?>$")
_QUALIFIERS = re.compile(r"\b(?:const|volatile|struct|typename)\b|\s+")
_COMPLEX = re.compile(r"((?:\w+::)?complex)<(\w+)>")
_MOST_ALIASES = 8
_SCOPES = frozenset(
    {
        "translation_unit",
        "namespace_definition",
        "linkage_specification",
        "declaration_list",
        "template_declaration",
        "field_declaration_list",
        "preproc_if",
        "preproc_ifdef",
        "preproc_else",
        "preproc_elif",
        "ERROR",
    }
)
_CLASSES = frozenset({"class_specifier", "struct_specifier"})


class Element(NamedTuple):
    nbytes: int
    precision: str | None = None


def _named(element: Element, names: str) -> dict[str, Element]:
    return dict.fromkeys(names.split(), element)


ELEMENTS = {
    **_named(Element(1), "char unsignedchar int8_t uint8_t"),
    **_named(Element(2), "short int16_t uint16_t half __half"),
    **_named(Element(4), "int unsigned unsignedint int32_t uint32_t half2 __half2"),
    **_named(Element(4, "single"), "float cufftReal"),
    **_named(Element(8, "single"), "float2 cufftComplex cuComplex cuFloatComplex"),
    **_named(Element(8, "single"), "std::complex<float> complex<float> thrust::complex<float>"),
    **_named(Element(8, "double"), "double cufftDoubleReal"),
    **_named(Element(16, "double"), "double2 cufftDoubleComplex cuDoubleComplex"),
    **_named(Element(16, "double"), "std::complex<double> complex<double> thrust::complex<double>"),
}
INTEGER_BITS = {
    **dict.fromkeys(["int", "int32_t", "std::int32_t"], INT_BITS),
    **dict.fromkeys(
        ["unsigned", "unsignedint", "uint32_t", "std::uint32_t", "uint"], UNSIGNED_BITS
    ),
    **dict.fromkeys(["size_t", "std::size_t", "long", "longlong", "longlongint"], WIDE_BITS),
    **dict.fromkeys(["int64_t", "uint64_t", "unsignedlong", "unsignedlonglong"], WIDE_BITS),
}


class Declared(NamedTuple):
    name: str
    type: str  # of its elements, if it is a pointer, an array or a vector
    pointers: int = 0
    is_array: bool = False
    is_vector: bool = False
    is_reference: bool = False
    is_static: bool = False
    is_constant: bool = False
    initial: Node | None = None

    @property
    def is_handle(self) -> bool:
        return self.type == HANDLE_TYPE and not (self.pointers or self.is_reference)


class Function(NamedTuple):
    name: str
    owner: str  # its class, or nothing
    node: Node
    body: Node
    parameters: list[Node]


@dataclass
class SourceFile:
    root: Node  # of the file itself, and not of its header
    functions: list[Function] = field(default_factory=list)
    by_name: defaultdict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))
    macros: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    aliases: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The declarations of globals under "", and of members under their class.
    declarations: defaultdict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    classes: dict[str, Node] = field(default_factory=dict)
    _types: dict[str, str] = field(default_factory=dict)
    _variables: dict[str, dict[str, Declared | None]] = field(default_factory=dict)

    def read(self, scope: Node, owner: str = "") -> None:
        for node in scope.named_children:
            kind = node.type
            if kind in _SCOPES:
                self.read(node, owner)
            elif kind == "function_definition":
                self._read_function(node, owner)
            elif kind == "preproc_def":
                self.macros[text_of(child(node, "name"))].add(text_of(child(node, "value")).strip())
            elif kind == "enum_specifier":
                self.read_enum(node)
            elif kind in _CLASSES:
                self._read_class(node)
            elif kind in (
                "declaration",
                "field_declaration",
                "type_definition",
                "alias_declaration",
            ):
                if (inner := child(node, "type")) and inner.type in _CLASSES:
                    self._read_class(inner, child(node, "declarator"))
                elif inner and inner.type == "enum_specifier":
                    self.read_enum(inner)
                elif kind in ("type_definition", "alias_declaration"):
                    self.read_alias(node)
                else:
                    self.declarations[owner].append(node)

    def read_alias(self, node: Node) -> None:
        name = child(node, "name") or child(node, "declarator")
        if name and name.type in ("type_identifier", "primitive_type"):
            self.aliases[text_of(name)].add(text_of(child(node, "type")))
            self._types.clear()

    def read_enum(self, node: Node) -> None:
        body = child(node, "body")
        for each in body.named_children if body else ():
            if value := child(each, "value"):
                self.macros[text_of(child(each, "name"))].add(f"({text_of(value)})")

    def _read_class(self, node: Node, alias: Node | None = None) -> None:
        if body := child(node, "body"):
            name = _plain_name(child(node, "name") or alias)
            self.classes[name] = node
            self.read(body, name)

    def _read_function(self, node: Node, owner: str) -> None:
        declarator, body = child(node, "declarator"), child(node, "body")
        while declarator and declarator.type != "function_declarator":
            declarator = child(declarator, "declarator") or _last_named(declarator)
        if not (declarator and body):
            return
        name = child(declarator, "declarator")
        while name and name.type == "qualified_identifier":
            owner, name = _plain_name(child(name, "scope")), child(name, "name")
        listed = child(declarator, "parameters")
        parameters = listed.named_children if listed else []
        function = Function(_plain_name(name), owner, node, body, parameters)
        self.functions.append(function)
        self.by_name[function.name].append(function)

    def only_function(self, name: str) -> Function | None:
        found = self.by_name.get(name, ())
        return found[0] if len(found) == 1 else None

    def type_named(self, written: str) -> str:
        """Through aliases that have one meaning."""
        if (name := self._types.get(written)) is None:
            name = self._unaliased(written)
            if found := _COMPLEX.fullmatch(name):
                name = f"{found[1]}<{self._unaliased(found[2])}>"
            self._types[written] = name
        return name

    def _unaliased(self, written: str) -> str:
        name = _QUALIFIERS.sub("", written)
        for _ in range(_MOST_ALIASES):
            meanings = self.aliases.get(name) or self.macros.get(name)
            if not meanings or len(meanings) > 1:
                break
            name = _QUALIFIERS.sub("", next(iter(meanings)))
        return name

    def variable(self, owner: str, name: str) -> Declared | None:
        """None also for one that is declared twice, as under #if."""
        if (known := self._variables.get(owner)) is None:
            known = self._variables[owner] = {}
            for node in self.declarations.get(owner, ()):
                for each in self.declared_by(node):
                    known[each.name] = None if each.name in known else each
        return known.get(name)

    def declared_by(self, node: Node) -> Iterator[Declared]:
        type_node = child(node, "type")
        type_ = (
            self.type_named(text_of(type_node))
            if type_node and type_node.type not in _CLASSES
            else ""
        )
        words = {
            text_of(each)
            for each in node.named_children
            if each.type.endswith(("qualifier", "class_specifier"))
        }
        container = _CONTAINER.match(type_)
        # With an allocator of its own, a vector may be anywhere.
        is_vector = container is not None and container[1] == "vector" and not container[3]
        is_array = container is not None and container[1] == "array"
        base = Declared(
            name="",
            type=self.type_named(container[2]) if container and (is_vector or is_array) else type_,
            is_array=is_array,
            is_vector=is_vector,
            is_static=bool(words & {"static", "extern", "thread_local"}),
            is_constant=bool(words & {"const", "constexpr"}),
            initial=child(node, "default_value"),
        )
        for declarator in node.children_by_field_name("declarator"):
            if found := _with_declarator(base, declarator):
                yield found


def _with_declarator(declared: Declared, node: Node | None) -> Declared | None:
    while node:
        kind = node.type
        if kind in ("identifier", "field_identifier"):
            return declared._replace(name=text_of(node))
        if kind == "init_declarator":
            declared = declared._replace(initial=child(node, "value"))
        elif kind == "pointer_declarator":
            declared = declared._replace(pointers=declared.pointers + 1, is_constant=False)
        elif kind == "array_declarator":
            declared = declared._replace(is_array=True)
        elif kind == "reference_declarator":
            declared = declared._replace(is_reference=True)
        elif kind == "function_declarator":  # `Guard guard(plan);` reads as a function
            declared = declared._replace(initial=child(node, "parameters"))
        else:
            return None
        node = child(node, "declarator") or _last_named(node)
    return None


def _last_named(node: Node) -> Node | None:
    return node.named_children[-1] if node.named_child_count else None


def _plain_name(node: Node | None) -> str:
    return syntax.short_text(node).partition("<")[0].replace(" ", "")
