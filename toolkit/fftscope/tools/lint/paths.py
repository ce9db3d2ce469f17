"""What holds at one point of a function, over all the paths that reach it.

Paths are merged where they meet, so the work grows with the branches and not with the paths. Each
plan or buffer keeps a case for each state that it may be in, with the facts that hold in that case.
That is how `if (a) plan; ... if (a) destroy;` is known to leave nothing.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from fftscope.tools.lint.made import Made
from fftscope.tools.lint.values import Fact, FailsWith, Unknowns, Value

_MOST_CASES = 12
_MOST_FACTS = 128


class State(Enum):
    UNSET = auto()
    CREATED = auto()  # a handle with no plan
    LIVE = auto()
    FAILED = auto()
    RELEASED = auto()
    UNKNOWN = auto()  # it went where it cannot be followed


class Case(NamedTuple):
    state: State
    made: Made | None = None
    released_at: int = 0
    spared_at: int = 0  # the line of a condition under which it would have been released


Facts = frozenset[Fact]
Cases = dict[Case, Facts]  # never changed, so that paths can share one

HELD = State.CREATED, State.LIVE
NO_FACTS: Facts = frozenset()
UNSET: Cases = {Case(State.UNSET): NO_FACTS}
UNKNOWN: Cases = {Case(State.UNKNOWN): NO_FACTS}


@dataclass(slots=True)
class Paths:
    variables: dict[str, Value] = field(default_factory=dict)
    resources: dict[str, Cases] = field(default_factory=dict)
    facts: dict[Hashable, bool] = field(default_factory=dict)

    def copy(self) -> "Paths":
        return Paths(self.variables.copy(), self.resources.copy(), self.facts.copy())

    def where(self, question: Hashable, answer: bool) -> "Paths | None":
        """Those on which the fact holds, or None if there are none."""
        if self.facts.get(question, answer) != answer:
            return None
        narrowed, opposite = self.copy(), (question, not answer)
        narrowed.facts[question] = answer
        if len(narrowed.facts) > _MOST_FACTS:
            del narrowed.facts[next(iter(narrowed.facts))]
        for key, cases in self.resources.items():
            if len(cases) > 1 or next(iter(cases.values())):
                left = {case: facts for case, facts in cases.items() if opposite not in facts}
                if not left:
                    return None
                if len(left) < len(cases):
                    narrowed.resources[key] = left
        if answer and isinstance(question, FailsWith):
            return narrowed.where(question.status, True)
        return narrowed

    def where_state(self, key: str, excluded: tuple[State, ...]) -> "Paths | None":
        left = {case: f for case, f in self.resources[key].items() if case.state not in excluded}
        if not left:
            return None
        narrowed = self.copy()
        narrowed.resources[key] = left
        return narrowed

    def certain(self, key: str) -> State | None:
        """Its one state, leaving aside that the call that made it may have failed."""
        states = {case.state for case in self.resources.get(key, UNKNOWN)} - {State.FAILED}
        return states.pop() if len(states) == 1 else None


def joined(first: Paths | None, second: Paths | None, unknowns: Unknowns) -> Paths | None:
    if first is None or second is None:
        return first or second
    both = Paths(first.variables.copy(), facts=dict(first.facts.items() & second.facts.items()))
    sides = _Side(first, both), _Side(second, both)
    lost = set()
    for key in {key for key, _ in first.variables.items() ^ second.variables.items()}:
        one, other = first.variables.get(key), second.variables.get(key)
        if one and other and _are_alike(one, other):
            continue
        either = both.variables[key] = _either(key, one, other, unknowns)
        for side, value in zip(sides, (one, other), strict=True):
            if value:
                side.rename(value, either)
                lost |= {value.resource} - {either.resource}
    for key in first.resources.keys() | second.resources.keys():
        one_cases, other_cases = first.resources.get(key), second.resources.get(key)
        if one_cases is other_cases and one_cases and not (sides[0].renamed or sides[1].renamed):
            both.resources[key] = one_cases
            continue
        cases: Cases = {}
        for side, own in zip(sides, (one_cases, other_cases), strict=True):
            for case, facts in (own or UNKNOWN).items():
                facts = side.with_own(facts)
                cases[case] = cases[case] & facts if case in cases else facts
        both.resources[key] = UNKNOWN if key in lost or len(cases) > _MOST_CASES else cases
    return both


def _are_alike(one: Value, other: Value) -> bool:
    is_plain = not (one.count or other.count or one.items or other.items)
    is_same = one.samples == other.samples and one.resource == other.resource
    return is_plain and is_same and one.filled_with == other.filled_with


def _either(key: str, one: Value | None, other: Value | None, unknowns: Unknowns) -> Value:
    either = unknowns.new()
    known = [value for value in (one, other) if value]
    either.statuses = either.statuses.union(*(value.statuses for value in known))
    either.bits, either.element = known[0].bits, known[0].element
    if any(value.resource == key for value in known):
        either.resource, either.offset = key, next(v.offset for v in known if v.resource == key)
    return either


class _Side:
    """The facts that one side of a join knows, and the other does not."""

    def __init__(self, paths: Paths, both: Paths) -> None:
        self._paths = paths
        self._own = set(paths.facts.items() - both.facts.items())
        self.renamed: dict[Hashable, list[Fact]] = {}

    def rename(self, old: Value, new: Value) -> None:
        """What is known here of a variable's value is known of its value after the join."""
        question, answer = old.truth
        if old.constant is not None:
            self._own.add((new.samples, old.constant != 0))
        elif question in self._paths.facts:
            self._own.add((new.samples, self._paths.facts[question] == answer))
        elif any(
            (question, True) in facts or (question, False) in facts
            for cases in self._paths.resources.values()
            for facts in cases.values()
        ):
            self.renamed.setdefault(question, []).append((new.samples, answer))

    def with_own(self, facts: Facts) -> Facts:
        more = {
            (new, answer == polarity)
            for question, answer in (facts if self.renamed else ())
            for new, polarity in self.renamed.get(question, ())
        }
        whole = facts | self._own | more
        return whole if len(whole) <= _MOST_FACTS else frozenset(self._own | more)
