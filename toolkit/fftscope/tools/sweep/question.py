"""Which transforms a sweep is asked for."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from fftscope.core.amounts import parse_count
from fftscope.core.array_layout import is_data_array
from fftscope.core.errors import InputError
from fftscope.core.primes import powers_of_two
from fftscope.core.transform import Transform, as_transform, checked, choose
from fftscope.tools.limit.family import TransformRange, family_varying

MOST_ROWS = 10_000
_EVERY_UP_TO, _DEFAULT_POINTS = 200, 50
_WIDEST_EVEN_RANGE = 100  # as a ratio: equal steps over a wider one would skip its lower half

Count = int | str | None


def pose_sweep(
    shapes: Sequence[Any], vary: Count, first: Count, last: Count, points: Count, **keywords: Any
) -> list[Transform]:
    """`keywords` are `Transform`'s."""
    if vary is None:
        if (first, last, points) != (None, None, None):
            raise InputError("A range needs --vary size or --vary batch.")
        return [as_transform(each, **keywords) for each in _listed(shapes)]
    if not shapes and str(vary).lower() == "size":
        shapes = [1]  # a length
    if len(shapes) != 1:
        raise InputError(f"--vary takes one shape to start from, not {len(shapes)}.")
    if first is None or last is None:
        raise InputError("--vary needs --from and --to, the two ends of the range.")
    family = family_to_sweep(as_transform(shapes[0], **keywords), vary)
    ends = parse_count(first, "start of the range"), parse_count(last, "end of the range")
    count = None if points is None else parse_count(points, "number of points")
    return members(family, spread(family, *ends, count))


def _listed(shapes: Sequence[Any]) -> list[Any]:
    """A tuple of ints is one shape. Any other collection holds several."""

    def holds_several(value: Any) -> bool:
        if isinstance(value, tuple):
            return any(isinstance(each, Transform | tuple | list | str) for each in value)
        if is_data_array(value):
            return False
        return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)

    if len(shapes) > 1 and any(map(holds_several, shapes)):
        raise InputError(
            "Give one list of shapes, or each shape as an argument, such as (64, 64). "
            "The budget is a keyword."
        )
    given = shapes[0] if len(shapes) == 1 and holds_several(shapes[0]) else shapes
    listed = list(islice(given, MOST_ROWS + 1))
    if not 1 <= len(listed) <= MOST_ROWS:
        raise InputError(f"A sweep takes from 1 to {MOST_ROWS:,} shapes.")
    return listed


def family_to_sweep(example: Transform, vary: int | str) -> TransformRange:
    axes = tuple(map(str, range(example.rank)))
    refusal = (
        "--vary size sets every edge, and these differ. To vary one axis give its number, "
        f"such as --vary {example.rank - 1}, or list the shapes."
    )
    what = choose(str(vary), ("size", "batch", *axes), "thing to vary")
    return family_varying(example, what, if_edges_differ=refusal)


def spread(family: TransformRange, first: int, last: int, points: int | None = None) -> list[int]:
    """Both ends and numbers between: in equal steps, or over a wide range in equal ratios."""
    if not 1 <= first <= last:
        raise InputError(f"A range must rise from 1 or more, not go from {first:,} to {last:,}.")
    if points is not None and not (2 if first < last else 1) <= points <= MOST_ROWS:
        raise InputError(f"A range takes from 2 to {MOST_ROWS:,} points, not {points:,}.")
    if family.powers_of_two_only:
        return _spread_powers(first, last, points)
    members(family, [last])  # refuses an end that is too large, before it meets a float
    every = last - first + 1
    count = min(every, points or (every if every <= _EVERY_UP_TO else _DEFAULT_POINTS))
    numbers = [first]
    for step in range(1, count):
        share = step / (count - 1)
        is_wide = last > _WIDEST_EVEN_RANGE * first
        exact = first * (last / first) ** share if is_wide else first + share * (last - first)
        numbers.append(max(round(exact), numbers[-1] + 1))
    return numbers


def _spread_powers(first: int, last: int, points: int | None) -> list[int]:
    powers = powers_of_two(first, last)
    if not powers:
        raise InputError(f"Half precision needs a power of two, and {first} to {last} has none.")
    if points is None or points >= len(powers):
        return powers
    return [powers[math.ceil(step * (len(powers) - 1) / (points - 1))] for step in range(points)]


def members(family: TransformRange, numbers: Iterable[int]) -> list[Transform]:
    """Validated, so that a bad one is refused before any is run."""
    return [checked(family.member(number)) for number in numbers]
