"""Tries every known mistake, and keeps those that explain the output best."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from fftscope.tools.compare import special_cases
from fftscope.tools.compare.agreement import Explanation, reproduces
from fftscope.tools.compare.convention_mistakes import direction_mistakes, reference_mistakes
from fftscope.tools.compare.layout_mistakes import layout_mistakes
from fftscope.tools.compare.location import wrong_elements
from fftscope.tools.compare.question import Question
from fftscope.tools.compare.real_mistakes import real_mistakes
from fftscope.tools.compare.reenactment import Reenactment
from fftscope.tools.compare.type_mistakes import type_mistakes

_FAMILIES = direction_mistakes, layout_mistakes, real_mistakes, type_mistakes, reference_mistakes
_MOST_OF_A_CAUSE = 2  # a constant or an impulse is reproduced by dozens
_PLAINLY_MORE, _RIGHT_BY_CHANCE = 100, 0.01


def explanations(question: Question) -> list[Explanation]:
    """Several if the data cannot tell them apart."""
    if undefined := list(special_cases.asymmetric_input(question)):
        return undefined
    found = list(_reproducing(question, _MOST_OF_A_CAUSE))
    if scaled := list(special_cases.scale_alone(question)):
        # Any other mistake that needs a scale as well changes nothing on this input.
        return [*scaled, *(each for each in found if each.is_whole_and_unscaled)]
    found = [*special_cases.some_rows(question), *found, *special_cases.bin_dropped(question)]
    found = found or list(special_cases.round_trip(question))
    if not found and special_cases.is_made_of_floats(question):
        narrow = replace(question, precision="single")
        return list(special_cases.ran_in_single(narrow)) or explanations(narrow)
    return _simplest(found or list(special_cases.scaled_in_single(question)))


def blind_spots(question: Question) -> list[str]:
    """The causes that would have given the same output, which is right."""
    causes = [each.cause for each in _reproducing(question, 1) if each.is_whole_and_unscaled]
    lengths = [length for length in question.fft.lengths if length > 1]
    if len(set(lengths)) < len(lengths):
        causes.insert(0, "dimension_order")
    return list(dict.fromkeys(causes))


def _simplest(found: list[Explanation]) -> list[Explanation]:
    def merit(each: Explanation) -> tuple[bool, float, bool]:
        return not each.agreement.is_only_nans, each.share, each.agreement.scale == 1

    best = max(map(merit, found), default=None)
    return [each for each in found if merit(each) == best]


def _reproducing(question: Question, most: int) -> Iterator[Explanation]:
    counts: Counter[str] = Counter()
    for mistake in chain.from_iterable(family(question) for family in _FAMILIES):
        agreement = reproduces(question, mistake) if counts[mistake.cause] < most else None
        if agreement and _left_the_rest(question, mistake, agreement.scale):
            found = Explanation(
                mistake.cause, mistake.why, agreement, mistake.share, mistake.if_meant
            )
            if found.is_whole_and_unscaled:
                counts[mistake.cause] += 1
            yield found


def _left_the_rest(question: Question, mistake: Reenactment, scale: float) -> bool:
    """A plan that wrote only a part of the output cannot have got the rest right."""
    if mistake.share == 1 or (got := question.got) is None:
        return True
    is_written, written = np.zeros(got.shape, bool), mistake.got()
    if written.ndim > 1:
        is_written[tuple(map(slice, written.shape))] = True
    else:
        is_written.ravel()[: math.ceil(mistake.share * got.size)] = True
    # A zero may be right with nothing to write it.
    least = _PLAINLY_MORE * question.tolerance * question.expected_peak
    is_missed = (np.abs(question.expected.reshape(got.shape)) > least) & ~is_written
    is_wrong = wrong_elements(question, got, scale)
    if not is_missed.any():
        return bool((is_wrong & is_written).any())
    right = np.count_nonzero(is_missed & ~is_wrong)
    return bool(right <= _RIGHT_BY_CHANCE * np.count_nonzero(is_missed))
