"""Sorts calls into those that are understood, those that can be seen into, and the rest."""

import re

from tree_sitter import Node

from fftscope.tools.lint import call_names, keys, syntax, values
from fftscope.tools.lint.lifecycle import PLANNER, Lifecycle
from fftscope.tools.lint.paths import UNKNOWN, State
from fftscope.tools.lint.source_file import INTEGER_BITS, Function
from fftscope.tools.lint.syntax import called_name, child, text_of, uncast
from fftscope.tools.lint.values import Value
from fftscope.tools.lint.variables import Local

_ALLOCATORS = frozenset({"cudaMalloc", "cudaMallocAsync", "cudaMallocManaged", "cudaMallocPitch"})
_HOST_ALLOCATORS = frozenset({"malloc", "calloc", "aligned_alloc", "fftw_malloc", "fftwf_malloc"})
_TAKES_HANDLE = re.compile(
    r"cufft(?:Xt)?(?:Set|GetSize|GetPlan|Reset|Clear|Query|Malloc|Memcpy|ExecDescriptor)\w*"
)
_KEEPS_NOTHING = re.compile(
    r"cudaMem(?:cpy(?!ToSymbol)|set|Prefetch|Advise)\w*|cublas[SDCZ]\w+|mem(?:cpy|set)|f?printf|free|f(?:read|write)"
)
_ONLY_READS = frozenset(
    {"size", "data", "begin", "end", "cbegin", "cend", "empty", "at", "front", "back"}
)


class Calls(Lifecycle):
    def call(self, node: Node) -> Value:
        name, given, function = (
            called_name(node),
            syntax.arguments_of(node),
            child(node, "function"),
        )
        if function and function.type == "field_expression":
            return self._method(function, name, given)
        if given and (known := self._of_cuda(node, name, given)):
            self.visited.add(function.end_byte - len(name) if function else 0)
            return known
        if syntax.DEFERS.match(name):
            return self.give_up(node)
        if given and syntax.is_cast_call(node):
            types = child(function, "arguments")
            return self.cast(
                self.value(given[0]),
                types.named_child(0) if types and types.named_child_count else None,
            )
        if len(given) == 1 and self.file.type_named(name) in INTEGER_BITS:
            return self.cast(self.value(given[0]), function)
        if (
            name in _HOST_ALLOCATORS
            and name not in self.file.by_name
            and name not in self.file.macros
        ):
            return self.unknowns.new().but(is_host=self.sees_host_memory)
        if name in ("cudaDeviceReset", "cudaThreadExit"):
            self.paths.resources = dict.fromkeys(self.paths.resources, UNKNOWN)
            return self.unknowns.new()
        if _is_harmless(node, name):
            for argument in given:
                self.read_statuses |= self.value(argument).statuses
            return self.unknowns.new()
        if name in ("min", "max") and len(given) == 2:
            return values.calculate(name, self.value(given[0]), self.value(given[1]), self.unknowns)
        visible = self.file.only_function(name)
        if visible and (inlined := self._inlined(visible, given)):
            return inlined
        if function and function.type not in (
            "identifier",
            "qualified_identifier",
            "template_function",
        ):
            self.give_up(function)
        return self._unknown(name, given, visible)

    def _of_cuda(self, node: Node, name: str, given: list[Node]) -> Value | None:
        if not name.startswith("cu"):
            return None
        if PLANNER.fullmatch(name):
            return self.plan(node, given, name)
        if call_names.EXECUTES.fullmatch(name) and len(given) >= 3:
            return self.execute(node, given, name)
        if _TAKES_HANDLE.fullmatch(name):
            return self.configure(node, given, name)
        if name in _ALLOCATORS and len(given) >= 2:
            return self.allocate(node, given, name)
        if name in ("cudaMemcpy", "cudaMemcpyAsync") and len(given) >= 4:
            return self._copy(*given[:2])
        if name == "cudaHostRegister":
            self.give_up(given[0])
        if name in ("cudaFree", "cudaFreeAsync"):
            return self.free(node, given)
        if name == "cufftCreate":
            return self.create(node, given)
        return self.destroy(node, given) if name == "cufftDestroy" else None

    def _copy(self, target: Node, source: Node) -> Value:
        held, place, copied = self.value(target), self.place(target), self.value(source)
        if place and held.resource == place.key and not place.is_element:
            self.paths.variables[place.key] = held.but(filled_with=copied.element)
        return self.unknowns.new()

    def _method(self, function: Node, name: str, given: list[Node]) -> Value:
        owner = child(function, "argument")
        held, place = self.value(owner), self.place(owner)
        if name == "size" and held.count:
            return held.count.but(bits=values.WIDE_BITS)
        if name == "data" and (held.is_host or held.items):
            return held.but(count=None)
        if name == "resize" and held.count and given and place:
            self.paths.variables[place.key] = held.but(count=self.value(given[0]), items=None)
        elif name not in _ONLY_READS and (held.count or held.items) and place:
            self.paths.variables[place.key] = held.but(count=self.unknowns.new(), items=None)
        if name not in ("size", "resize", "empty"):
            self.escape(held)
            if place and not place.local and place.is_direct:
                self.note_escape(place.name)
        return self._unknown(name, given, None, held)

    def _inlined(self, function: Function, given: list[Node]) -> Value | None:
        """A function of integers that only returns an expression."""
        statements = function.body.named_children
        if len(statements) != 1 or statements[0].type != "return_statement":
            return None
        parameters = [each for node in function.parameters for each in self.file.declared_by(node)]
        is_plain = all(
            each.type in INTEGER_BITS and not (each.pointers or each.is_reference)
            for each in parameters
        )
        body = statements[0].named_children
        if not (is_plain and body and len(parameters) == len(given)):
            return None
        if call_names.ANY_OF_CUDA.search(text_of(body[0])):
            return None
        scope = {}
        for declared, value in zip(parameters, [*map(self.value, given)], strict=True):
            key = keys.of_local(declared.name, function.node.start_byte)
            scope[declared.name] = Local(key, declared, is_parameter=True)
            self.paths.variables[key] = self.typed(value, declared)
        return self.cast(self.apart(body[0], [scope]), child(function.node, "type"))

    def _unknown(
        self, name: str, given: list[Node], visible: Function | None, *owner: Value
    ) -> Value:
        arguments, judges = [], None
        for index, node in enumerate(given):
            parameter = (
                visible.parameters[index] if visible and index < len(visible.parameters) else None
            )
            if visible and parameter and self._keeps_nothing(visible, parameter):
                value = self.value(node)
                for case in self.paths.resources.get(value.resource or "", ()):
                    if case.made and call_names.EXECUTES.search(text_of(visible.body)):
                        case.made.is_transformed = True
            else:
                value = self.hand_over(node)
                self._may_change(node, value, parameter)
            arguments.append(value)
            judges = judges or self.status_behind(value)
        if not name.isupper():
            self._forget_members()
        # It is taken to answer alike when it is asked alike, but a loop may change that.
        result = self.unknowns.derived(name, *owner, *arguments).but(judges=judges)
        if not owner:  # two calls of `read_int()` are two sizes, but two of `has_gpu()` one answer
            return self.unknowns.new().but(test=result.truth, judges=judges)
        result.born = self.unknowns.count + 1 if name != "size" else result.born
        return result

    def _keeps_nothing(self, function: Function, parameter: Node) -> bool:
        known = self.context.keeps_nothing
        if parameter.id not in known:
            known[parameter.id] = _only_uses(function, parameter)
        return known[parameter.id]

    def _forget_members(self) -> None:
        """A function that is not followed may destroy one, or make one."""
        for key, cases in self.paths.resources.items():
            if cases is not UNKNOWN and not keys.is_within_a_local(key):
                is_bare = all(case.state in (State.CREATED, State.FAILED) for case in cases)
                self.paths.resources[key] = cases if is_bare and key.startswith("*") else UNKNOWN

    def _may_change(self, node: Node, value: Value, parameter: Node | None) -> None:
        """A reference cannot be told from a value, so a number is kept unless it looks unset."""
        if not (place := self.place(node)):
            return
        written = text_of(parameter)
        is_reference = "&" in written and "const" not in written
        if is_reference or (
            parameter is None
            and (value.constant == 0 or value.count or value.items or value.resource)
        ):
            self.forget(place)
        elif value.items or (parameter is None and value.is_host and uncast(node) == node):
            self.paths.variables[place.key] = value.but(items=None)


def _is_harmless(call: Node, name: str) -> bool:
    """Whether it is a kernel, or another call that is known to keep and release nothing."""
    is_kernel = any(each.type == "kernel_call_syntax" for each in call.named_children)
    return is_kernel or bool(_KEEPS_NOTHING.fullmatch(name))


def _only_uses(function: Function, parameter: Node) -> bool:
    """Whether it passes that parameter only to calls that keep nothing and release nothing."""
    names = re.findall(r"\w+", text_of(child(parameter, "declarator")))
    if (
        not names
        or "&" in text_of(parameter)
        or function.body.end_byte - function.body.start_byte > 20_000
    ):
        return False
    body = function.body
    for found in re.finditer(rb"\b%s\b" % re.escape(names[0].encode()), body.text or b""):
        start = body.start_byte + found.start()
        use = body.descendant_for_byte_range(start, start + len(found[0]))
        call = next(
            (
                each
                for each in syntax.ancestors(use or body)
                if (each.type == "call_expression" and not syntax.is_cast_call(each))
                or each.type.endswith("statement")
            ),
            None,
        )
        if call is None or call.type != "call_expression":
            return False
        name = called_name(call)
        if not (
            _is_harmless(call, name)
            or name == "cufftSetStream"
            or call_names.EXECUTES.fullmatch(name)
        ):
            return False
    return True
