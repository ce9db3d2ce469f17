"""Evaluates expressions on the paths of one function."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node

from fftscope.core import status
from fftscope.core.transform import TYPE_CODES
from fftscope.tools.lint import keys, syntax, values
from fftscope.tools.lint.paths import Paths, State, joined
from fftscope.tools.lint.source_file import ELEMENTS, INTEGER_BITS, SourceFile
from fftscope.tools.lint.syntax import NAME, child, line_of, text_of, uncast
from fftscope.tools.lint.values import ONE, ZERO, Unknowns, Value, constant
from fftscope.tools.lint.variables import PLACES, Local, Place, Variables

_NAMED_CONSTANTS = {
    **dict.fromkeys([status.CUDA_SUCCESS, "CUDA_SUCCESS", "NULL", "FALSE"], ZERO),
    **{name: constant(code) for code, name in enumerate(status.CUFFT_STATUSES)},
    status.CUDA_OUT_OF_MEMORY: constant(2),
    **{f"CUFFT_{name}": constant(code) for code, name in TYPE_CODES.items()},
    "TRUE": ONE,
}
_INTEGER = re.compile(r"(-?)(0x[0-9a-f]{1,16}|[1-9][0-9]{0,19}|0)([ulz]*)")
_MOST_EXPANSIONS = 20_000  # in one function, since each level of names may double them
_MOST_NESTED = 12  # macros, constants and inlined functions within each other


class Expressions(Variables, ABC):
    def __init__(self, file: SourceFile, unknowns: Unknowns, owner: str) -> None:
        super().__init__(file, unknowns, owner)
        self._nested = self._expansions = 0
        self._evaluators: dict[str, Callable[[Node], Value]] = {
            "identifier": self._identifier,
            "field_expression": self._read,
            "subscript_expression": self._subscript,
            "qualified_identifier": self._read,
            "number_literal": self._number,
            "null": lambda _: ZERO,
            "false": lambda _: ZERO,
            "true": lambda _: ONE,
            "string_literal": lambda _: self.unknowns.derived("text"),
            "parenthesized_expression": self._last,
            "comma_expression": self._last,
            "binary_expression": self._binary,
            "unary_expression": self._unary,
            "pointer_expression": self._pointer,
            "cast_expression": lambda node: self.cast(
                self.value(child(node, "value")), child(node, "type")
            ),
            "sizeof_expression": self._size_of,
            "conditional_expression": self._either,
            "assignment_expression": self._assignment,
            "update_expression": self._update,
            "initializer_list": self._list,
            "new_expression": self._new,
            "call_expression": self.call,
        }

    @abstractmethod
    def call(self, node: Node) -> Value: ...

    @abstractmethod
    def overwrite(self, place: Place, value: Value, line: int) -> None:
        """The variable that holds a plan or a buffer is assigned to."""

    @abstractmethod
    def note_escape(self, name: str) -> None:
        """A member or a global is handed to code that is not followed."""

    def value(self, node: Node | None) -> Value:
        if node is None:
            return self.unknowns.new()
        return self._evaluators.get(node.type, self.give_up)(node)

    def give_up(self, node: Node) -> Value:
        """Whatever it names may be read, changed or kept."""
        if not syntax.DEFERS.match(text := text_of(node)):
            self.given_up.append(node)
        for name in set(NAME.findall(text)):
            place = self.named_place(name)
            if held := self.paths.variables.get(place.key):
                self.read_statuses |= held.statuses
                self.escape(held)
            self.forget(place)
            if not place.local:
                self.note_escape(name)
        return self.unknowns.new()

    def hand_over(self, node: Node | None) -> Value:
        """Its value, which goes where it is not followed."""
        value = self.value(node)
        self.escape(value)
        self.read_statuses |= value.statuses
        if node and (place := self.place(node)) and not place.local:
            self.note_escape(place.name)
        return value

    def _identifier(self, node: Node) -> Value:
        return self.named_value(text_of(node))

    def named_value(self, name: str) -> Value:
        place = self.named_place(name)
        if place.local or name in self.paths.variables:
            return self.read(place)
        return _NAMED_CONSTANTS.get(name) or self._constant_named(place) or self.read(place)

    def _constant_named(self, place: Place) -> Value | None:
        declared, initial = self.declaration_of(place), None
        if declared and declared.is_constant:
            initial = declared.initial
        elif len(bodies := self.file.macros.get(place.name, ())) == 1:
            declared, initial = None, syntax.parse_expression(next(iter(bodies)))
        if initial is None:
            return None
        value = self.apart(initial, [{}] if declared else self.scopes)
        return self.typed(value, declared, initial)

    def apart(self, node: Node, scopes: list[dict[str, Local]]) -> Value:
        """The value of an expression from elsewhere in the file."""
        self._expansions += 1
        if self._nested >= _MOST_NESTED or self._expansions > _MOST_EXPANSIONS:
            return self.unknowns.new()
        outer, self.scopes, self._nested = self.scopes, scopes, self._nested + 1
        value = self.value(node)
        self.scopes, self._nested = outer, self._nested - 1
        return value

    def _read(self, node: Node) -> Value:
        if place := self.place(node):
            return self.read(place)
        return self.unknowns.derived(
            text_of(child(node, "field")), self.value(child(node, "argument"))
        )

    def _subscript(self, node: Node) -> Value:
        array, indices = self.value(child(node, "argument")), child(node, "indices")
        index = self._last(indices) if indices else ZERO
        if array.items and index.constant is not None and 0 <= index.constant < len(array.items):
            return array.items[index.constant]
        value, place = self.unknowns.derived("[]", array, index), self.place(node)
        if place and place.key in self.paths.resources:
            return value.but(resource=place.key)
        return value

    def _number(self, node: Node) -> Value:
        text = text_of(node).lower().replace("'", "")
        if not (found := _INTEGER.fullmatch(text)):
            return self.unknowns.derived(text)
        number, suffix = int(found[1] + found[2], 0), found[3]
        if "l" in suffix or "z" in suffix or number >= 2 ** (32 if suffix else 31):
            return constant(number, values.WIDE_BITS)
        return constant(number, values.UNSIGNED_BITS if suffix else values.INT_BITS)

    def _last(self, node: Node) -> Value:
        value = ZERO
        for each in node.named_children:
            value = self.value(each)
        return value

    def _binary(self, node: Node) -> Value:
        sign = text_of(child(node, "operator"))
        if sign in ("&&", "||", "and", "or"):
            return self._either(node)
        left_node, right_node = child(node, "left"), child(node, "right")
        left, right = self.value(left_node), self.value(right_node)
        if sign == ">>" and (place := self.place(right_node)) and left.bits is None:
            self.forget(place)  # read from a stream
        if left.statuses or right.statuses:
            self.read_statuses |= left.statuses | right.statuses
        if sign in ("/", "%") and self._is_open_product(right_node):
            return self.unknowns.new()
        if left.element and sign == "+":
            return self._advanced(
                left, right, is_cast=bool(left_node and uncast(left_node) != left_node)
            )
        value = values.calculate(sign, left, right, self.unknowns)
        if sign in ("+", "-") and (pointer := left if left.resource else right).resource:
            return value.but(resource=pointer.resource)
        return self._checked(value, node) if value.bits else value

    def _is_open_product(self, node: Node | None) -> bool:
        """With `#define N 8*8`, `n / N` is not a division by 64."""
        bodies = self.file.macros.get(text_of(node), ())
        return any("*" in body and not body.startswith("(") for body in bodies)

    def _advanced(self, pointer: Value, count: Value, is_cast: bool = False) -> Value:
        moved = pointer.but(samples=self.unknowns.derived("+", pointer, count).samples)
        moved.offset = moved.count = moved.items = None
        element = None if is_cast else ELEMENTS.get(pointer.element or "")
        if count.constant == 0:
            moved.samples, moved.offset = pointer.samples, pointer.offset
        elif element and pointer.offset:
            step = values.calculate("*", count, constant(element.nbytes, None), self.unknowns)
            moved.offset = values.calculate("+", pointer.offset, step, self.unknowns)
        return moved

    def _unary(self, node: Node) -> Value:
        sign, value = text_of(child(node, "operator")), self.value(child(node, "argument"))
        if sign in ("!", "not"):
            return values.negated(value, self.unknowns)
        if sign in ("-", "+"):
            return values.calculate(sign, ZERO, value, self.unknowns)
        return self.unknowns.derived(sign, value)

    def _pointer(self, node: Node) -> Value:
        inner = child(node, "argument")
        if text_of(child(node, "operator")) == "*" or inner is None:
            return (
                self.read(place)
                if (place := self.place(node))
                else self.unknowns.derived("*", self.value(inner))
            )
        inner = uncast(inner)
        if inner.type == "subscript_expression" and (indices := child(inner, "indices")):
            array = self.value(child(inner, "argument"))
            if array.element in ELEMENTS and array.element not in INTEGER_BITS:
                return self._advanced(array, self._last(indices))
            inner = child(inner, "argument") or inner
        self.hand_over(inner)
        if place := self.place(inner):
            self.forget(place)
        return self.unknowns.new()

    def _size_of(self, node: Node) -> Value:
        inner = child(node, "type") or ((value := child(node, "value")) and uncast(value))
        name = text_of(inner)
        if inner and inner.type in ("pointer_expression", "subscript_expression"):
            place = self.place(child(inner, "argument"))
            declared = self.declaration_of(place) if place and not place.is_element else None
            levels = declared.pointers + declared.is_array + declared.is_vector if declared else 0
            name = declared.type if declared and levels == 1 else name
        elif (
            (local := self.local_named(name))
            and local.declared.pointers
            and not local.declared.is_array
        ):
            return constant(8, values.WIDE_BITS)
        if element := ELEMENTS.get(name := self.file.type_named(name)):
            return constant(element.nbytes, values.WIDE_BITS)
        return self.unknowns.derived(f"sizeof {name}").but(bits=values.WIDE_BITS)

    def split(self, node: Node | None) -> tuple[Paths | None, Paths | None]:
        """The paths on which a condition is true, and those on which it is false."""
        while node and node.type == "parenthesized_expression" and node.named_child_count == 1:
            node = node.named_children[0]
        sign = (
            text_of(child(node, "operator"))
            if node and node.type.endswith("ary_expression")
            else ""
        )
        if sign in ("!", "not"):
            true, false = self.split(child(node, "argument"))
            return false, true
        if sign in ("&&", "and"):
            true, false = self.split(child(node, "left"))
            if true:
                self.paths = true
                true, false_later = self.split(child(node, "right"))
                false = joined(false, false_later, self.unknowns)
            return true, false
        if sign in ("||", "or"):
            true, false = self.split(child(node, "left"))
            if false:
                self.paths = false
                true_later, false = self.split(child(node, "right"))
                true = joined(true, true_later, self.unknowns)
            return true, false
        if node and (tested := self._tested_handle(node, sign)):
            handle, means_none = tested
            made = self.paths.where_state(handle, (State.UNSET, State.FAILED))
            unmade = self.paths.where_state(handle, (State.CREATED, State.LIVE))
            return (unmade, made) if means_none else (made, unmade)
        return self.split_on(self.value(node))

    def split_on(self, value: Value) -> tuple[Paths | None, Paths | None]:
        if value.constant is not None:
            return (self.paths, None) if value.constant else (None, self.paths)
        if value.judges:
            self.judged.append(value.judges)
        question, answer = value.truth
        return self.paths.where(question, answer), self.paths.where(question, not answer)

    def _tested_handle(self, node: Node, sign: str) -> tuple[str, bool] | None:
        """As in `if (plan)` or `if (plan != -1)`, and whether true means that there is none."""
        if sign and sign not in ("==", "!=", "<", "<=", ">", ">="):
            return None
        sides = {"<": child(node, "left"), ">": child(node, "right")} if sign else {"<": node}
        for less, side in sides.items():
            place = self.place(side) if side and uncast(side).type in PLACES else None
            if place and place.key in self.paths.resources:
                return place.key, sign == "==" or sign.startswith(less)
        return None

    def _either(self, node: Node) -> Value:
        is_choice = node.type == "conditional_expression"
        before, judged = self.paths, len(self.judged)
        branches = self.split(child(node, "condition") if is_choice else node)
        arms = (child(node, "consequence"), child(node, "alternative"))
        result, options, after = f"?{node.start_byte}", [], None
        for paths, arm, answer in zip(branches, arms, (ONE, ZERO), strict=True):
            if paths:
                self.paths = paths
                options.append(self.value(arm) if is_choice else answer)
                self.paths.variables[result] = options[-1]
                after = joined(after, self.paths, self.unknowns)
        self.paths = after or before
        chosen = self.paths.variables.pop(result, None)
        value = chosen.but() if chosen else self.unknowns.new()
        examples = [option.example for option in options if option.example is not None]
        value.example = max(examples) if is_choice and examples else value.example
        value.bits = options[0].bits or options[-1].bits if options else None
        value.judges = self.judged[-1] if len(self.judged) > judged else value.judges
        return value

    def _assignment(self, node: Node) -> Value:
        target, sign = child(node, "left"), text_of(child(node, "operator"))
        if sign != "=":
            left, right = self.value(target), self.value(child(node, "right"))
            self.read_statuses |= right.statuses
            value = values.calculate(sign[:-1], left, right, self.unknowns)
            judges = self.status_behind(right)
            value = value.but(judges=judges, resource=left.resource)
            return self.store(target, self._checked(value, node), node)
        place = self.place(target)
        is_own = (
            place and place.local and not place.is_element and not place.local.declared.is_reference
        )
        source = child(node, "right")
        return self.store(target, self.copied(source) if is_own else self.hand_over(source), node)

    def copied(self, node: Node | None) -> Value:
        """Its value, for a local variable. A copy of a pointer is followed, but not a handle's."""
        value = self.value(node)
        if value.resource and value.offset is None:
            self.escape(value)
        if (place := self.place(node)) and not place.local:
            self.note_escape(place.name)
        return value

    def store(self, target: Node | None, value: Value, node: Node) -> Value:
        if not (place := self.place(target)):
            self.value(target)
            return value
        if place.key in self.paths.resources:
            self.overwrite(place, value, line_of(node))
        if not place.local:
            self.read_statuses |= value.statuses
        if place.is_element:
            self._store_element(target, place, value)
        else:
            value = self.typed(value, self.declaration_of(place), child(node, "right"))
            self.paths.variables[place.key] = value
        return value

    def _store_element(self, target: Node | None, place: Place, value: Value) -> None:
        key, indices = place.key.removesuffix("[]"), child(target, "indices")
        self.read_statuses |= value.statuses
        if (array := self.paths.variables.get(key)) and array.element in INTEGER_BITS:
            index, items = self._last(indices).constant if indices else None, [*(array.items or ())]
            changed = array.but(samples=self.unknowns.new().samples, items=None)
            if index is not None and 0 <= index < 4:  # room for the lengths of any plan
                items += [self.unknowns.new() for _ in range(index + 1 - len(items))]
                items[index] = value
                changed.items = tuple(items)
            self.paths.variables[key] = changed

    def _update(self, node: Node) -> Value:
        if place := self.place(child(node, "argument")):
            self.forget(place)
            if not place.local:
                self.paths.variables[keys.of_changes(place.name)] = self.unknowns.new()
        return self.unknowns.new()

    def _list(self, node: Node) -> Value:
        items = tuple(map(self.hand_over, node.named_children))
        return self.unknowns.new().but(items=items)

    def _new(self, node: Node) -> Value:
        for each in syntax.arguments_of(node):
            self.hand_over(each)
        type_ = self.file.type_named(text_of(child(node, "type")))
        is_host = self.sees_host_memory and type_ in ELEMENTS and not child(node, "placement")
        return self.unknowns.new().but(is_host=is_host, element=type_)
