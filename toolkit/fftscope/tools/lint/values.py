"""What an expression is known to be.

A number that depends on unknowns is held as its value under a few fixed choices of them. Two
expressions are taken as equal, or one as smaller, if that holds under every choice.
"""

import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from fftscope.core.plan_call import INT_MAX

Samples = tuple[int, ...]
Fact = tuple[Hashable, bool]  # a question, and its answer

INT_BITS, UNSIGNED_BITS, WIDE_BITS = 31, 32, 63
_SAME_FOR_ALL = 2, 4099  # so that nothing rests on one unknown being small, or unlike another
_DRAWN = 4
SAMPLE_COUNT = len(_SAME_FOR_ALL) + _DRAWN
_NOTHING: frozenset[int] = frozenset()


class Overflow(NamedTuple):
    line: int | None  # None in a macro or in the header
    text: str
    value: int


class FailsWith(NamedTuple):
    """The question whether a status is one certain failure."""

    status: Samples
    code: int


@dataclass(eq=False)
class Value:
    samples: Samples
    unknowns: frozenset[int] = _NOTHING
    born: int = 0  # when its newest unknown was made, to tell what a loop changes
    bits: int | None = None  # of its C type, if that is known to be an integer
    example: int | None = None  # a constant that it is on some path
    overflow: Overflow | None = None  # on the way to it
    test: Fact | None = None  # what holds if it is true, for a comparison
    statuses: frozenset[int] = _NOTHING  # the calls whose status it holds
    judges: Hashable | None = None  # the status that an unknown function turned into it
    resource: str | None = None  # the plan that it is, or the buffer that it points into
    offset: "Value | None" = None  # in bytes, into that buffer
    is_host: bool = False
    element: str | None = None  # the type that it points to, as declared
    filled_with: str | None = None  # the type that was copied into it
    count: "Value | None" = None  # a vector's length
    items: "tuple[Value, ...] | None" = None  # an array's elements

    def but(self, **changes: object) -> "Value":
        """Like `dataclasses.replace`, which would take a tenth of the whole reading."""
        copy = object.__new__(Value)
        copy.__dict__ = self.__dict__ | changes
        return copy

    @property
    def constant(self) -> int | None:
        return None if self.unknowns else self.samples[0]

    @property
    def truth(self) -> Fact:
        return self.test or (self.samples, True)


def constant(number: int, bits: int | None = INT_BITS) -> Value:
    return Value((number,) * SAMPLE_COUNT, bits=bits, example=number)


ZERO, ONE = constant(0), constant(1)


class Unknowns:
    """Makes the unknowns of one file. They are drawn alike on every run."""

    def __init__(self) -> None:
        self.count = 0
        self._draw = Random(0).getrandbits
        self._derived: dict[Hashable, Value] = {}

    def new(self) -> Value:
        self.count, draw = self.count + 1, self._draw
        drawn = 3 + draw(6), 3 + draw(12), 3 + draw(16), 3 + draw(20)
        return Value(_SAME_FOR_ALL + drawn, frozenset((self.count,)), self.count)

    def derived(self, name: Hashable, *operands: Value) -> Value:
        """The same unknown each time that `name` is applied to the same operands."""
        key = name, *[operand.samples for operand in operands]
        if (known := self._derived.get(key)) is None:
            known = self._derived[key] = self.new()
            known.born = max([operand.born for operand in operands]) if operands else 0
        return known


def _quotient(top: int, bottom: int) -> int:
    return abs(top) // abs(bottom) * (1 if (top < 0) == (bottom < 0) else -1)


def _shifted(number: int, places: int) -> int:
    if not 0 <= places < 64:
        raise ArithmeticError
    return number << places


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda top, bottom: top - bottom * _quotient(top, bottom),
    "<<": _shifted,
    ">>": operator.rshift,
    "min": min,
    "max": max,
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_MOST_BITS = 256


def calculate(sign: str, left: Value, right: Value, unknowns: Unknowns) -> Value:
    if sign in _COMPARISONS:
        return _compare(sign, left, right, unknowns)
    function = _ARITHMETIC.get(sign)
    try:
        samples = tuple(map(function, left.samples, right.samples)) if function else None
        has_example = function and left.example is not None and right.example is not None
        example = function(left.example, right.example) if has_example else None  # type: ignore[misc, arg-type]
    except (ArithmeticError, ValueError):
        samples = None
    if samples is None or max(map(abs, samples)).bit_length() > _MOST_BITS:
        return unknowns.derived(sign, left, right).but(judges=left.judges or right.judges)
    right_bits = left.bits if sign in ("<<", ">>") else right.bits
    return Value(
        samples,
        left.unknowns | right.unknowns,
        max(left.born, right.born),
        bits=max(left.bits, right_bits) if left.bits and right_bits else None,
        example=example if example is None or example.bit_length() <= _MOST_BITS else None,
        overflow=left.overflow or right.overflow,
    )


def overflows(value: Value) -> bool:
    if value.example is None or value.bits not in (INT_BITS, UNSIGNED_BITS):
        return False
    return value.example > (INT_MAX if value.bits == INT_BITS else 2 * INT_MAX + 1)


def negated(value: Value, unknowns: Unknowns) -> Value:
    if value.constant is not None:
        return ZERO if value.constant else ONE
    question, answer = value.truth
    return unknowns.derived("!", value).but(test=(question, not answer), judges=value.judges)


def _compare(sign: str, left: Value, right: Value, unknowns: Unknowns) -> Value:
    if not (left.unknowns or right.unknowns):
        return ONE if _COMPARISONS[sign](left.samples[0], right.samples[0]) else ZERO
    test: Fact
    status, code = (left, right.constant) if left.statuses else (right, left.constant)
    if sign in ("==", "!=") and status.statuses and code:
        test = FailsWith(status.samples, code), sign == "=="
        return unknowns.derived(sign, left, right).but(test=test)
    if sign in ("==", "!="):
        if 0 in (left.constant, right.constant):
            question, answer = (right if left.constant == 0 else left).truth
            test = question, answer == (sign == "!=")
        else:
            test = ("==", *sorted((left.samples, right.samples))), sign == "=="
    elif sign == ">" and right.constant == 0:  # a count, which is not negative
        test = left.truth
    elif sign in ("<", ">="):
        test = ("<", left.samples, right.samples), sign == "<"
    else:
        test = ("<", right.samples, left.samples), sign == ">"
    judges = left.judges or right.judges
    if sign in ("==", "!=") and 0 not in (left.constant, right.constant):
        judges = judges or (status.truth[0] if status.statuses else None)
    return unknowns.derived(sign, left, right).but(test=test, judges=judges)
