"""Follows a loop, whose turns are not counted."""

import re
from dataclasses import replace

from tree_sitter import Node

from fftscope.tools.lint import call_names, keys
from fftscope.tools.lint.lifecycle import FileContext, Loop
from fftscope.tools.lint.paths import HELD, UNKNOWN, Case, Paths, State, joined
from fftscope.tools.lint.relevance import made_in
from fftscope.tools.lint.source_file import Function
from fftscope.tools.lint.statements import Exits, Statements
from fftscope.tools.lint.syntax import (
    NAME,
    child,
    text_of,
)
from fftscope.tools.lint.variables import Local

_ASSIGNED = re.compile(
    r"\b(\w+)\s*(?:\[[^\]\n]{0,80}\]\s*)?(?:[-+*/%|&^]?=(?!=)|<<=|>>=|\+\+|--)|(?:\+\+|--|&|>>)\s*(\w+)"
)


class Loops(Statements):
    def __init__(self, context: FileContext, function: Function, is_cut_short: bool) -> None:
        super().__init__(context, function, is_cut_short)
        self._is_second_turn = False
        for kind in ("for_statement", "for_range_loop", "while_statement", "do_statement"):
            self._readers[kind] = self._loop

    def _loop(self, node: Node) -> bool:
        """It is taken to run at least once, and a second turn is followed if that can show more."""
        self.scopes.append({})
        self._statement(child(node, "initializer"))
        text, before = text_of(node), self.paths.resources.copy()
        if node.type == "for_range_loop":
            self.hand_over(child(node, "right"))
            for declared in self.file.declared_by(node):
                self.scopes[-1][declared.name] = Local(
                    keys.of_local(declared.name, node.start_byte), declared
                )
        changed = _assigned_in(text) | set(self.scopes[-1])
        if call_names.MAKES.search(text):
            self._forget_what_is_made_in(text)
        if call_names.MAKES_OR_RELEASES.search(text):
            self._counters.update(changed)
        self.loops.append(loop := Loop(self.unknowns.count, [], set()))
        self._exits.append(exits := Exits(is_loop=True, scopes=len(self.scopes)))
        done, again = self._turn(node, changed, exits)
        if again and not self._is_second_turn and call_names.MAKES_OR_RELEASES.search(text):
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
        self, node: Node, changed: set[str], exits: Exits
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
        if call_names.MAKES_OR_RELEASES.search(text_of(update := child(node, "update"))):
            self.value(update)
        self._forget_lazy_ones()
        self._vary(changed)
        if node.type == "for_range_loop":
            return self.paths, self.paths.copy()
        again, done = self._condition(condition) if condition else (self.paths, None)
        # A condition that nothing in sight changes is taken to end it all the same.
        is_endless = not condition or text_of(condition).strip("() ") in ("1", "true")
        return done or (None if is_endless or not again else again.copy()), again

    def _forget_what_is_made_in(self, loop_text: str) -> None:
        """An earlier turn may have made it."""
        for name in made_in(loop_text):
            key = self.named_place(name).key
            if self.paths.certain(key) in (State.UNSET, State.RELEASED):
                self.paths.resources[key] = UNKNOWN

    def _forget_lazy_ones(self) -> None:
        """What only some turns make is told by variables that the loop changes."""
        for key, cases in self.paths.resources.items():
            made = [case.made for case in cases if case.made and case.state in HELD]
            if made and Case(State.UNKNOWN) in cases:
                self.loops[-1].plans[:] = set(self.loops[-1].plans) - set(made)
                if call_names.RELEASES.search(self._code):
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
                variables[keys.of_changes(name)] = self.unknowns.new()
        for key in [key for key in variables if key not in resources]:
            if "@" not in key.rpartition(".")[2] and key.rpartition(".")[2] in names:
                del variables[key]

    def _report_replanning(self, loop: Loop, text: str) -> None:
        for made in loop.plans if "cudaSetDevice" not in text else ():
            if made in loop.destroyed:
                message = "The same plan is made and destroyed on every turn of this loop."
                self.findings.add("replanned", made.line, message)


def _assigned_in(text: str) -> set[str]:
    return {first or second for first, second in _ASSIGNED.findall(text)}
