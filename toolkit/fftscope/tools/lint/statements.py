"""Follows blocks, branches and jumps."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from tree_sitter import Node

from fftscope.tools.lint import call_names, keys, values
from fftscope.tools.lint.declarations import Declarations
from fftscope.tools.lint.leaks import Loss
from fftscope.tools.lint.lifecycle import FileContext
from fftscope.tools.lint.paths import HELD, UNKNOWN, Paths, joined
from fftscope.tools.lint.source_file import Function
from fftscope.tools.lint.syntax import (
    ENDS_PROGRAM,
    JUMPS,
    NAME,
    SOUNDS_FATAL,
    arguments_of,
    called_name,
    child,
    line_of,
    text_of,
)

_COUNTED = re.compile(r"\b(\w+) ?(?:\+\+|[|+]=|= ?[2-9];)|\+\+(\w+)")


@dataclass
class Exits:
    """The paths that leave a loop or a switch, or go on to a loop's next turn."""

    is_loop: bool
    scopes: int  # how many were open outside it
    broken: Paths | None = None
    continued: Paths | None = None


class Statements(Declarations):
    """Each method for a statement returns whether any path goes on after it."""

    def __init__(self, context: FileContext, function: Function, is_cut_short: bool) -> None:
        super().__init__(context, function.owner)
        self._function, self.is_cut_short = function, is_cut_short
        self._code = text_of(function.body)
        self._exits: list[Exits] = []
        self._gotos: dict[str, Paths | None] = {}
        self._tries = 0
        self._readers: dict[str, Callable[[Node], bool]] = {
            "compound_statement": self._block,
            "expression_statement": self._expression,
            "declaration": self._declaration,
            "init_statement": lambda node: self._in_turn(node.named_children),
            "if_statement": self._if,
            "switch_statement": self._switch,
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

    @cached_property
    def _counters(self) -> set[str]:
        """The variables that keep track of more than yes or no."""
        return {"".join(names) for names in _COUNTED.findall(self._code)}

    def _statement(self, node: Node | None) -> bool:
        if node is None:
            return True
        if reader := self._readers.get(node.type):
            return reader(node)
        if node.type == "labeled_statement":
            return self._in_turn([node])
        self.value(node)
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
                self.is_cut_short = True  # a jump into a block is not followed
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
            for key in keys.with_elements(local.key):
                # One that is still held stays, to be reported where its path ends.
                if not any(case.state in HELD for case in self.paths.resources.get(key, ())):
                    self.paths.resources.pop(key, None)

    def _unreadable(self, node: Node) -> bool:
        self.give_up(node)
        self.is_cut_short |= bool(re.search(r"[{}]|return|goto|Destroy|Free", text_of(node)))
        return True

    def _expression(self, node: Node) -> bool:
        if node.has_error and any(each.is_error for each in node.children):
            return self._unreadable(node)
        if not node.named_child_count:
            return True
        inner = node.named_children[0]
        if inner.type == "call_expression" and called_name(inner) == "assert":
            return self._go_on(self._condition(next(iter(arguments_of(inner)), None))[0])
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
        """A chain of `else if` is followed in a loop, since it may be longer than the stack."""
        ends: list[tuple[Node, Paths | None]] = []
        rest: Paths | None = self.paths
        last: Node | None = node
        while last and last.type == "if_statement" and self._go_on(rest):
            true, rest = self._branches(last)
            ends.append((last, self._after(true, child(last, "consequence"))))
            otherwise = child(last, "alternative")
            last = otherwise.named_children[-1] if otherwise and otherwise.named_children else None
        rest, releases = self._after(rest, last), bool(call_names.RELEASES.search(text_of(node)))
        for choice, end in reversed(ends):
            rest = self._met(choice, end, rest) if releases else joined(end, rest, self.unknowns)
        return self._go_on(rest)

    def _branches(self, node: Node) -> tuple[Paths | None, Paths | None]:
        self.judged.clear()
        true, false = self._condition(child(node, "condition"))
        for status in self.judged:
            if (fails := self._is_first_branch_for_failure(node, status)) is not None:
                true = true and (true.where(status, fails) or true)
                false = false and (false.where(status, not fails) or false)
            elif "=" in text_of(child(node, "consequence")):  # later paths may test that flag
                for key, paths in product(self._made_with(status), filter(None, (true, false))):
                    paths.resources[key] = UNKNOWN
        return true, false

    def _is_first_branch_for_failure(self, choice: Node, status: Hashable) -> bool | None:
        """An unknown function's answer may mean either, so what the branches do must tell."""
        then, otherwise = child(choice, "consequence"), child(choice, "alternative")
        first, second = text_of(then), text_of(otherwise)
        if _ends_abruptly(then) and not call_names.EXECUTES.search(first):
            return True
        if "=" in first and not call_names.ANY_OF_CUDA.search(first + second):
            return None  # it sets a flag, which may mean either
        made = set(map(keys.root_name, self._made_with(status)))
        in_first, in_second = (not made.isdisjoint(NAME.findall(each)) for each in (first, second))
        if in_first != in_second:
            return in_second
        if call_names.ANY_OF_CUDA.search(first):
            return False
        return True if otherwise else None

    def _met(self, choice: Node, first: Paths | None, second: Paths | None) -> Paths | None:
        if first and second:
            self._doubt_what_is_spared(choice, first, second)
            self._doubt_what_is_spared(choice, second, first)
        return joined(first, second, self.unknowns)

    def _doubt_what_is_spared(self, choice: Node, paths: Paths, other: Paths) -> None:
        """What only the other way releases may be safe, by reasoning that is not followed here."""
        tested, line = set(NAME.findall(text_of(child(choice, "condition")))), line_of(choice)
        for key, cases in paths.resources.items():
            if other.resources.get(key, cases) is cases:
                continue
            released = {each.made for each in other.resources[key] if each.released_at}
            released -= {each.made for each in cases if each.released_at}
            spared = [case for case in cases if case.state in HELD and case.made in released]
            if spared and (tested & self._counters or keys.root_name(key) in tested):
                paths.resources[key] = UNKNOWN
            elif spared:
                doubted = {case: case._replace(spared_at=case.spared_at or line) for case in spared}
                paths.resources[key] = {doubted.get(case, case): cases[case] for case in cases}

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
        true, false = self.split_on(value)
        if is_negated:
            true, false = false, true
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
        self._exits.append(exits := Exits(is_loop=False, scopes=len(self.scopes)))
        falling = None
        for index, label in enumerate(labels):
            if not (value := child(label, "value")):
                entries[index], rest = rest, None
            is_reached = self._go_on(joined(falling, entries.get(index), self.unknowns))
            statements = [each for each in label.named_children if each != value]
            falling = self.paths if is_reached and self._in_turn(statements) else None
        self._exits.pop()
        if call_names.RELEASES.search(text_of(body)) and self._counters & set(
            NAME.findall(text_of(clause))
        ):
            self.give_up(node)
            return True
        return self._go_on(self._met(node, rest, joined(falling, exits.broken, self.unknowns)))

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


def _ends_abruptly(node: Node | None) -> bool:
    while node and node.type == "compound_statement" and node.named_child_count:
        node = node.named_children[-1]
    return node is not None and (node.type in JUMPS or _ends_program(node))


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
