"""Gives each local variable and parameter its first value."""

from collections.abc import Hashable

from tree_sitter import Node

from fftscope.tools.lint import keys, values
from fftscope.tools.lint.calls import Calls
from fftscope.tools.lint.paths import UNKNOWN, UNSET
from fftscope.tools.lint.source_file import HANDLE_TYPE, INTEGER_BITS, Declared, Function
from fftscope.tools.lint.syntax import (
    ancestors,
    child,
    line_of,
    parse_expression,
    text_of,
)
from fftscope.tools.lint.values import Value
from fftscope.tools.lint.variables import Local


class Declarations(Calls):
    def _declare_parameters(self, function: Function) -> None:
        """A template's too, since they hide constants of the same name."""
        nodes = [*function.parameters]
        for outer in ancestors(function.node):
            if outer.type == "template_declaration" and (listed := child(outer, "parameters")):
                nodes += listed.named_children
        for node in nodes:
            for declared in self.file.declared_by(node):
                local = Local(
                    keys.of_local(declared.name, node.start_byte), declared, is_parameter=True
                )
                self.scopes[-1][declared.name] = local
                is_host = declared.is_vector and not declared.pointers and self.sees_host_memory
                self.paths.variables[local.key] = self.blank(declared).but(is_host=is_host)

    def _declaration(self, node: Node) -> bool:
        if node.has_error:
            self.give_up(node)
        for declared in self.file.declared_by(node):
            key = keys.of_local(declared.name, node.start_byte)
            self.scopes[-1][declared.name] = Local(key, declared)
            for each in keys.with_elements(key):
                if each in self.owned:
                    self.lose(each, "next turn", line_of(node))
                self.paths.resources.pop(each, None)
            if declared.is_handle and not (
                declared.is_static or declared.is_array or declared.is_vector
            ):
                self.paths.resources[key] = UNSET
            value = self._initial_value(declared)
            if key in self.paths.resources and declared.initial:
                is_null = value.constant is not None or "NULL" in text_of(declared.initial)
                self.overwrite(
                    self.named_place(declared.name),
                    values.ZERO if is_null else value,
                    line_of(node),
                )
            self.paths.variables[key] = self.typed(value, declared, declared.initial)
            self._escape_if_judged(value)
        return True

    def _initial_value(self, declared: Declared) -> Value:
        initial, is_many = declared.initial, declared.is_array or declared.is_vector
        value = self.unknowns.new()
        if initial is None or (declared.is_static and not declared.is_constant):
            pass
        elif initial.type == "initializer_list" and is_many:
            value = self.value(initial)
            value.count = values.constant(len(value.items or ())) if declared.is_vector else None
        elif initial.type in ("argument_list", "parameter_list", "initializer_list"):
            given = [
                self.hand_over(each)
                if each.type != "parameter_declaration"
                else self._named_value(each)
                for each in initial.named_children
            ]
            if declared.is_vector and given and not (given[0].count or "begin" in text_of(initial)):
                value.count = given[0]
            elif (
                not is_many
                and len(given) < 2
                and (
                    declared.pointers
                    or declared.type in INTEGER_BITS
                    or declared.type == HANDLE_TYPE
                )
            ):
                value = given[0] if given else values.ZERO
        elif declared.is_reference:
            value = self.hand_over(initial).but(count=None)
            if place := self.place(initial):
                self.forget(place)
        else:
            value = self.copied(initial)
        if is_many and not declared.pointers and not declared.is_reference:
            value = value.but(is_host=self.sees_host_memory)
            value.count = value.count or (self.unknowns.new() if declared.is_vector else None)
        return value

    def _named_value(self, node: Node) -> Value:
        """An argument that was read as a parameter's type."""
        if not (expression := parse_expression(f"({text_of(node)})")):
            return self.give_up(node)
        value = self.apart(expression, self.scopes)
        self.escape(value)
        return value

    def _escape_if_judged(self, value: Value) -> None:
        """What an unknown function makes of a status cannot be followed through a variable."""
        for key in self._made_with(value.judges) if value.judges else ():
            self.paths.resources[key] = UNKNOWN

    def _made_with(self, status: Hashable) -> list[str]:
        """The plans and buffers whose making gave that status."""
        return [
            key
            for key, cases in self.paths.resources.items()
            if any((status, True) in facts for facts in cases.values())
        ]

    def store(self, target: Node | None, value: Value, node: Node) -> Value:
        self._escape_if_judged(value)
        return super().store(target, value, node)

    def _alias(self, node: Node) -> bool:
        self.file.read_alias(node)
        return True

    def _enum(self, node: Node) -> bool:
        self.file.read_enum(node)
        return True
