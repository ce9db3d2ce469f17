"""Follows every path through one function."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tree_sitter import Node

from fftscope.tools.lint import values
from fftscope.tools.lint.calls import Calls
from fftscope.tools.lint.expressions import Local
from fftscope.tools.lint.leaks import Loss, report_leaks
from fftscope.tools.lint.lifecycle import FileContext, Loop
from fftscope.tools.lint.members import HANDLE_TYPES
from fftscope.tools.lint.paths import HELD, UNKNOWN, UNSET, Case, Paths, State, joined
from fftscope.tools.lint.relevance import NAME, always_mattering, holders_in
from fftscope.tools.lint.source_file import INTEGER_BITS, Declared, Function
from fftscope.tools.lint.syntax import (
    ENDS_PROGRAM,
    SOUNDS_FATAL,
    ancestors,
    called_name,
    child,
    line_of,
    parse_expression,
    text_of,
)
from fftscope.tools.lint.values import Value

_ASSIGNED = re.compile(
    r"\b(\w+)\s*(?:\[[^\]\n]{0,80}\]\s*)?(?:[-+*/%|&^]?=(?!=)|<<=|>>=|\+\+|--)|(?:\+\+|--|&|>>)\s*(\w+)"
)
_CHANGES_RESOURCES = re.compile(r"cufft(?:Create|Plan|Destroy)|cuda(?:Malloc|Free)")
_RELEASES = re.compile(r"cufftDestroy|cudaFree")
_JUMPS = frozenset(
    {
        "return_statement",
        "throw_statement",
        "goto_statement",
        "break_statement",
        "continue_statement",
    }
)
_MAY_BE_PASSED_OVER = frozenset(
    {"expression_statement", "if_statement", "for_statement", "while_statement"}
)
_COUNTED = re.compile(r"\b(\w+) ?(?:\+\+|[|+]=|= ?[2-9];)|\+\+(\w+)")
_MOST_CALLS_NAMED = 4


@dataclass
class _Exits:
    """The paths that leave a loop or a switch, or go on to a loop's next turn."""

    is_loop: bool
    scopes: int  # how many were open outside it
    broken: Paths | None = None
    continued: Paths | None = None


class FunctionReader(Calls):
    """Each method for a statement returns whether any path goes on after it."""

    def __init__(self, context: FileContext, function: Function, is_cut_short: bool) -> None:
        super().__init__(context, function.owner)
        self._function, self._is_cut_short = function, is_cut_short
        self._code = text_of(function.body)
        self._counters = {"".join(names) for names in _COUNTED.findall(self._code)}
        self._exits: list[_Exits] = []
        self._gotos: dict[str, Paths | None] = {}
        self._is_second_turn = False
        self._tries = 0
        self._readers: dict[str, Callable[[Node], bool]] = {
            "compound_statement": self._block,
            "expression_statement": self._expression,
            "declaration": self._declaration,
            "init_statement": lambda node: self._in_turn(node.named_children),
            "if_statement": self._if,
            "switch_statement": self._switch,
            "for_statement": self._loop,
            "for_range_loop": self._loop,
            "while_statement": self._loop,
            "do_statement": self._loop,
            "return_statement": self._return,
            "throw_statement": self._return,
            "break_statement": self._jump,
            "continue_statement": self._jump,
            "goto_statement": self._goto,
            "try_statement": self._try,
            "preproc_if": self._directive,
            "preproc_ifdef": self._directive,
            "preproc_elif": self._directive,
            "preproc_elifdef": self._directive,
            "preproc_else": lambda node: self._in_turn(node.named_children),
            "type_definition": self._alias,
            "alias_declaration": self._alias,
            "enum_specifier": self._enum,
            "ERROR": self._unreadable,
        }

    def follow(self) -> None:
        function, code = self._function, self._code
        self.followed_names = self.context.names | always_mattering(code)
        self.runs_both_precisions = all(re.search(rf"cufftExec[{t}]2", code) for t in ("RC", "DZ"))
        templates = (
            child(each, "parameters")
            for each in ancestors(function.node)
            if each.type == "template_declaration"
        )
        for node in [
            *function.parameters,
            *(p for each in templates if each for p in each.named_children),
        ]:
            for declared in self.file.declared_by(node):
                local = Local(f"{declared.name}@{node.start_byte}", declared, is_parameter=True)
                self.scopes[-1][declared.name] = local
                is_host = declared.is_vector and not declared.pointers and self.sees_host_memory
                self.paths.variables[local.key] = self.blank(declared).but(is_host=is_host)
        if self._in_turn(function.body.named_children) and not self._is_cut_short:
            self._leave("end", function.body.end_point[0] + 1)
        leaks = self.leaks
        if self._is_cut_short:  # its clean-up may be in what is missing
            leaks = [leak for leak in leaks if leak.loss in ("replaced", "next turn")]
        report_leaks(
            self.findings,
            leaks,
            code,
            line_of(function.body),
            self.reached_releases,
            is_main=function.name == "main",
        )
        self._report_unchecked()

    def _report_unchecked(self) -> None:
        calls = [
            call for key, call in sorted(self.statuses.items()) if key not in self.read_statuses
        ]
        if calls:
            named = ", ".join(f"{name} (line {line})" for name, line in calls[:_MOST_CALLS_NAMED])
            more = (
                f" and {len(calls) - _MOST_CALLS_NAMED} more"
                if len(calls) > _MOST_CALLS_NAMED
                else ""
            )
            self.findings.add(
                "unchecked_status", calls[0][1], f"Nothing checks the status of {named}{more}."
            )

    def _statement(self, node: Node | None) -> bool:
        if node is None:
            return True
        if node.type in _MAY_BE_PASSED_OVER and self._pass_over(node):
            return True
        if reader := self._readers.get(node.type):
            return reader(node)
        if node.type == "labeled_statement":
            return self._in_turn([node])
        self.value(node)
        return True

    def _pass_over(self, node: Node) -> bool:
        """Whether it could be. What a loop assigns is unknown afterwards in any case."""
        text = text_of(node)
        if self.is_followed(text) or self._gotos:
            return False
        if changed := _assigned_in(text):
            if node.type in ("expression_statement", "if_statement"):
                return False
            self._vary(changed)
        if "(" in text:
            self.forget_members()
        return True

    def _in_turn(self, nodes: Iterable[Node]) -> bool:
        goes_on = True
        for node in nodes:
            while node.type == "labeled_statement":
                label = text_of(child(node, "label"))
                waiting = self._gotos.pop(label, None)
                if not (goes_on or waiting):  # a macro or a later goto leads here
                    waiting = Paths(resources=dict.fromkeys(self.paths.resources, UNKNOWN))
                goes_on = self._go_on(
                    joined(self.paths if goes_on else None, waiting, self.unknowns)
                )
                node = node.named_children[-1]
            if goes_on:
                goes_on = self._statement(node)
            elif self._gotos and any(f"{label}:" in text_of(node) for label in self._gotos):
                self._is_cut_short = True  # a jump into a block is not followed
                self.given_up.append(node)
        return goes_on

    def _go_on(self, paths: Paths | None) -> bool:
        if paths:
            self.paths = paths
        return paths is not None

    def _after(self, paths: Paths | None, node: Node | None) -> Paths | None:
        return self.paths if self._go_on(paths) and self._statement(node) else None

    def _block(self, node: Node) -> bool:
        self.scopes.append({})
        goes_on = self._in_turn(node.named_children)
        self._close_scope()
        return goes_on

    def _close_scope(self) -> None:
        for local in self.scopes.pop().values():
            self.paths.variables.pop(local.key, None)
            for key in (local.key, f"{local.key}[]"):
                # One that is still held stays, to be reported where its path ends.
                if not any(case.state in HELD for case in self.paths.resources.get(key, ())):
                    self.paths.resources.pop(key, None)

    def _alias(self, node: Node) -> bool:
        self.file.read_alias(node)
        return True

    def _enum(self, node: Node) -> bool:
        self.file.read_enum(node)
        return True

    def _unreadable(self, node: Node) -> bool:
        self.give_up(node)
        self._is_cut_short |= bool(re.search(r"[{}]|return|goto|Destroy|Free", text_of(node)))
        return True

    def _expression(self, node: Node) -> bool:
        if node.has_error and any(each.is_error for each in node.children):
            return self._unreadable(node)
        if not node.named_child_count:
            return True
        inner = node.named_children[0]
        value = self.value(inner)
        if inner.type == "cast_expression":  # to void
            self.read_statuses |= value.statuses
        elif inner.type == "call_expression":
            if value.judges:  # a check, which lets only success through
                self.read_statuses |= self._statuses_within(inner)
                self._go_on(self.paths.where(value.judges, False))
            elif _ends_program(node):
                return False
        return True

    def _statuses_within(self, node: Node) -> set[int]:
        within = set()
        for offset in reversed(self.statuses):
            if not node.start_byte <= offset < node.end_byte:
                break
            within.add(offset)
        return within

    def _declaration(self, node: Node) -> bool:
        if node.has_error:
            self.give_up(node)
        for declared in self.file.declared_by(node):
            key = f"{declared.name}@{node.start_byte}"
            self.scopes[-1][declared.name] = Local(key, declared)
            for each in (key, f"{key}[]"):
                if each in self.owned:
                    self.lose(each, "next turn", line_of(node))
                self.paths.resources.pop(each, None)
            is_handle = declared.type in HANDLE_TYPES and not (
                declared.pointers or declared.is_reference or declared.is_static
            )
            if is_handle and not (declared.is_array or declared.is_vector):
                self.paths.resources[key] = UNSET
            value = self._initial_value(declared)
            if key in self.paths.resources and declared.initial:
                is_null = value.constant is not None or "NULL" in text_of(declared.initial)
                self.overwrite(
                    self.named_place(declared.name),
                    values.ZERO if is_null else value,
                    line_of(node),
                )
            self.assign(
                self.named_place(declared.name), self.typed(value, declared, declared.initial)
            )
            self._escape_if_judged(value)
        return True

    def _initial_value(self, declared: Declared) -> Value:
        initial, is_many = declared.initial, declared.is_array or declared.is_vector
        value = self.unknowns.new()
        if (
            initial is None
            or (declared.is_static and not declared.is_constant)
            or (
                declared.type in ("float", "double")
                and not (declared.pointers or is_many or self.is_followed(text_of(initial)))
            )
        ):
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
                    or declared.type in HANDLE_TYPES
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
        for key, cases in self.paths.resources.items() if value.judges else ():
            if any((value.judges, True) in facts for facts in cases.values()):
                self.paths.resources[key] = UNKNOWN

    def store(self, target: Node | None, value: Value, node: Node) -> Value:
        self._escape_if_judged(value)
        return super().store(target, value, node)

    def _condition(self, node: Node | None) -> tuple[Paths | None, Paths | None]:
        if node and node.type == "condition_clause":
            self._statement(child(node, "initializer"))
            node = child(node, "value")
        if node and node.type == "declaration":
            self.give_up(node)
            return self.split_on(self.unknowns.new())
        branches = self.split(node)
        if node:
            self.read_statuses |= self._statuses_within(node)
        return branches

    def _if(self, node: Node) -> bool:
        self.judged.clear()
        true, false = self._condition(child(node, "condition"))
        then, otherwise = child(node, "consequence"), child(node, "alternative")
        # An unknown function's answer may mean either. The branch that gives up is the failure's.
        for status in self.judged if then else ():
            gives_up = _ends_abruptly(then) and "cufftExec" not in text_of(then)
            if gives_up or otherwise or "cu" in text_of(then):
                fails = gives_up or "cu" not in text_of(then)
                true = true and (true.where(status, fails) or true)
                false = false and (false.where(status, not fails) or false)
        last = otherwise.named_children[-1] if otherwise and otherwise.named_child_count else None
        ends = self._after(true, then), self._after(false, last)
        return self._meet(node, *ends)

    def _meet(self, choice: Node, first: Paths | None, second: Paths | None) -> bool:
        """What only one way releases may be spared by reasoning that is not followed here."""
        if first and second and _RELEASES.search(text_of(choice)):
            tested = set(NAME.findall(text_of(child(choice, "condition"))))
            for one, other in ((first, second), (second, first)):
                for key, cases in one.resources.items():
                    released = {
                        c.made for c in other.resources.get(key, ()) if c.state == State.RELEASED
                    }
                    if not any(case.state in HELD and case.made in released for case in cases):
                        continue
                    is_counted = tested & self._counters or key.partition("@")[0] in tested
                    one.resources[key] = (
                        UNKNOWN
                        if is_counted
                        else {
                            case._replace(spared_at=case.spared_at or line_of(choice))
                            if case.state in HELD
                            else case: facts
                            for case, facts in cases.items()
                        }
                    )
        return self._go_on(joined(first, second, self.unknowns))

    def _directive(self, node: Node) -> bool:
        asked, alternative = (
            child(node, "condition") or child(node, "name"),
            child(node, "alternative"),
        )
        question = re.sub(r"defined|[\s()]", "", text_of(asked))
        is_negated = question.startswith("!") != text_of(node.child(0)).endswith("ndef")
        value = (
            values.constant(int(question))
            if question in ("0", "1")
            else self.unknowns.derived(f"#{question.lstrip('!')}")
        )
        true, false = self.split_on(value)[:: -1 if is_negated else 1]
        body = [each for each in node.named_children if each not in (asked, alternative)]
        first = self.paths if self._go_on(true) and self._in_turn(body) else None
        return self._go_on(joined(first, self._after(false, alternative), self.unknowns))

    def _switch(self, node: Node) -> bool:
        clause, body = child(node, "condition"), child(node, "body")
        chosen = self.value(child(clause, "value") or clause)
        self.read_statuses |= chosen.statuses
        labels = body.named_children if body else []
        if any(each.type != "case_statement" for each in labels):
            return self._unreadable(node)
        rest: Paths | None = self.paths
        entries: dict[int, Paths | None] = {}
        for index, label in enumerate(labels):
            if (value := child(label, "value")) and self._go_on(rest):
                is_equal = values.calculate("==", chosen, self.value(value), self.unknowns)
                entries[index], rest = self.split_on(is_equal)
        self._exits.append(exits := _Exits(False, len(self.scopes)))
        falling = None
        for index, label in enumerate(labels):
            if not (value := child(label, "value")):
                entries[index], rest = rest, None
            is_reached = self._go_on(joined(falling, entries.get(index), self.unknowns))
            statements = [each for each in label.named_children if each != value]
            falling = self.paths if is_reached and self._in_turn(statements) else None
        self._exits.pop()
        if _RELEASES.search(text_of(body)) and self._counters & set(NAME.findall(text_of(clause))):
            self.give_up(node)
            return True
        return self._meet(node, rest, joined(falling, exits.broken, self.unknowns))

    def _loop(self, node: Node) -> bool:
        """It is taken to run at least once, and a second turn is followed if that can show more."""
        self.scopes.append({})
        self._statement(child(node, "initializer"))
        text, before = text_of(node), self.paths.resources.copy()
        if node.type == "for_range_loop":
            self.hand_over(child(node, "right"))
            for declared in self.file.declared_by(node):
                self.scopes[-1][declared.name] = Local(
                    f"{declared.name}@{node.start_byte}", declared
                )
        changed = _assigned_in(text) | set(self.scopes[-1])
        made_here = holders_in(text.encode()) if _CHANGES_RESOURCES.search(text) else set()
        for name in made_here if re.search(r"cufft(?:Create|Plan)|cudaMalloc", text) else ():
            # An earlier turn may have made it.
            if self.paths.certain(key := self.named_place(name).key) in (
                State.UNSET,
                State.RELEASED,
            ):
                self.paths.resources[key] = UNKNOWN
        self._counters |= changed
        self.loops.append(loop := Loop(self.unknowns.count, [], set()))
        self._exits.append(exits := _Exits(True, len(self.scopes)))
        done, again = self._turn(node, changed, exits)
        if again and not self._is_second_turn and _CHANGES_RESOURCES.search(text):
            self._is_second_turn, self.paths, first_exits = True, again, replace(exits)
            self._turn(node, changed, exits)
            self._is_second_turn, exits.broken = False, first_exits.broken
            self._report_replanning(loop, text)
        self._exits.pop()
        self.loops.pop()
        goes_on = self._go_on(joined(done, exits.broken, self.unknowns))
        for key, cases in self.paths.resources.items() if goes_on else ():
            # Released on some turn, as by `if (i == last)`, which cannot be told from never.
            if any(
                case.state == State.LIVE
                and case.made in loop.destroyed
                and case in before.get(key, ())
                for case in cases
            ):
                self.paths.resources[key] = UNKNOWN
        self._close_scope()
        return goes_on

    def _turn(
        self, node: Node, changed: set[str], exits: _Exits
    ) -> tuple[Paths | None, Paths | None]:
        """The paths that end the loop after this turn, and those that take another."""
        condition, exits.continued = child(node, "condition"), None
        self._vary(changed)
        if node.type == "for_range_loop":  # its variable is another element each turn
            for name in NAME.findall(text_of(child(node, "declarator"))):
                self.paths.resources.pop(self.named_place(name).key, None)
        entering: Paths | None = self.paths
        if condition and node.type != "do_statement":
            entering, skipping = self._condition(condition)
            if entering is None:
                return skipping, None
        if not self._go_on(
            joined(self._after(entering, child(node, "body")), exits.continued, self.unknowns)
        ):
            return None, None
        if _CHANGES_RESOURCES.search(text_of(update := child(node, "update"))):
            self.value(update)
        self._forget_lazy_ones()
        self._vary(changed)
        if node.type == "for_range_loop":
            return self.paths, self.paths.copy()
        again, done = self._condition(condition) if condition else (self.paths, None)
        # A condition that nothing in sight changes is taken to end it all the same.
        is_endless = not condition or text_of(condition).strip("() ") in ("1", "true")
        return done or (None if is_endless or not again else again.copy()), again

    def _forget_lazy_ones(self) -> None:
        """What only some turns make is told by variables that the loop changes."""
        for key, cases in self.paths.resources.items():
            made = [case.made for case in cases if case.made and case.state in HELD]
            if made and Case(State.UNKNOWN) in cases:
                self.loops[-1].plans[:] = set(self.loops[-1].plans) - set(made)
                if _RELEASES.search(self._code):
                    self.paths.resources[key] = UNKNOWN

    def _vary(self, names: set[str]) -> None:
        variables, resources = self.paths.variables, self.paths.resources
        for name in names:
            place = self.named_place(name)
            if place.key in resources:
                continue
            if place.local:
                held = variables.get(place.key)
                if held and held.resource:
                    self.escape(held)
                declared = place.local.declared
                if not (held and (declared.is_array or declared.is_vector) and held.items is None):
                    variables[place.key] = self.blank(place.local.declared)
                    if held and held.statuses:
                        variables[place.key].statuses = held.statuses
            else:
                variables[f"~{name}"] = self.unknowns.new()
        for key in [key for key in variables if key not in resources]:
            if "@" not in key.rpartition(".")[2] and key.rpartition(".")[2] in names:
                del variables[key]

    def _report_replanning(self, loop: Loop, text: str) -> None:
        for made in loop.plans if "cudaSetDevice" not in text else ():
            if made in loop.destroyed:
                message = "The same plan is made and destroyed on every turn of this loop."
                self.findings.add("replanned", made.line, message)

    def _return(self, node: Node) -> bool:
        for each in node.named_children:
            value = self.hand_over(each)
            self.read_statuses |= self._statuses_within(each)
            self._escape_if_judged(value)
        if node.type == "return_statement" or not self._tries:
            self._leave("return" if node.type == "return_statement" else "throw", line_of(node))
        return False

    def _leave(self, loss: Loss, line: int) -> None:
        for key in self.paths.resources:
            if key in self.owned:
                self.lose(key, loss, line)

    def _jump(self, node: Node) -> bool:
        is_break = node.type == "break_statement"
        if exits := next(
            (each for each in reversed(self._exits) if is_break or each.is_loop), None
        ):
            inner = (each.key for scope in self.scopes[exits.scopes :] for each in scope.values())
            for key in self.owned.keys() & inner:
                self.lose(key, "break" if is_break else "continue", line_of(node))
                self.paths.resources.pop(key, None)
            if is_break:
                exits.broken = joined(exits.broken, self.paths.copy(), self.unknowns)
            else:
                exits.continued = joined(exits.continued, self.paths.copy(), self.unknowns)
        return False

    def _goto(self, node: Node) -> bool:
        """One that leads back is never taken up."""
        label = text_of(child(node, "label"))
        self._gotos[label] = joined(self._gotos.get(label), self.paths.copy(), self.unknowns)
        return False

    def _try(self, node: Node) -> bool:
        before = self.paths.copy()
        self._tries += 1
        after = self._after(self.paths, child(node, "body"))
        self._tries -= 1
        # Anything in it may have thrown, so what it names is not known in a handler.
        self.paths = before
        if body := child(node, "body"):
            self.give_up(body)
        for handler in (each for each in node.named_children if each.type == "catch_clause"):
            after = joined(after, self._after(before.copy(), child(handler, "body")), self.unknowns)
        return self._go_on(after)


def _assigned_in(text: str) -> set[str]:
    return {first or second for first, second in _ASSIGNED.findall(text)}


def _ends_abruptly(node: Node | None) -> bool:
    while node and node.type == "compound_statement" and node.named_child_count:
        node = node.named_children[-1]
    return node is not None and (node.type in _JUMPS or _ends_program(node))


def _ends_program(statement: Node) -> bool:
    """One that only sounds as if it does must also be the last thing that a branch does."""
    call = statement.named_child(0) if statement.named_child_count else None
    if not call or call.type != "call_expression":
        return False
    name = called_name(call)
    if ENDS_PROGRAM.fullmatch(name) or (name == "assert" and text_of(call)[7:-1] in ("0", "false")):
        return True
    if not SOUNDS_FATAL.fullmatch(name) or not (parent := statement.parent):
        return False
    if name.lower() == "error" and text_of(child(call, "function")) != name:  # a logger's
        return False
    if parent.type == "compound_statement" and not statement.next_named_sibling:
        parent = parent.parent or parent
    return parent.type in ("if_statement", "else_clause", "case_statement")
