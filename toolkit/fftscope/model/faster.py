"""The smooth sizes a little above a transform's own, and which of them run fastest."""

from collections.abc import Callable
from typing import Generic, NamedTuple

from fftscope.core.errors import InputError
from fftscope.core.primes import smooth_between
from fftscope.model.footprint import Footprint
from fftscope.model.remedy import RemedyContext, Subject, changed_subject

NEARBY = 0.125  # how much an axis may grow or shrink
LEAST_SPEEDUP = 1.15  # a smaller one is within the model's own error
_MOST_NAMED = 3


class Neighbour(NamedTuple, Generic[Subject]):
    subject: Subject
    seconds: float
    footprint: Footprint


def padded_neighbours(context: RemedyContext[Subject]) -> list[Neighbour[Subject]]:
    """Those that were tried, with the fastest that fits first. Equal edges stay equal."""
    subject = context.subject
    edges = sorted({subject.shape[axis] for axis in context.axes})
    tried: dict[tuple[int, ...], Neighbour[Subject] | None] = {}

    def neighbour(chosen: tuple[int, ...]) -> Neighbour[Subject] | None:
        shape = list(subject.shape)
        for axis in context.axes:
            shape[axis] = chosen[edges.index(shape[axis])]
        try:
            changed = changed_subject(subject, shape=tuple(shape))
        except InputError:  # past the largest transform, or no power of two in half precision
            return None
        return Neighbour(changed, context.seconds(changed), context.model(changed))

    def rank(found: Neighbour[Subject] | None) -> tuple[int, float]:
        return (not found.footprint.fits(context.budget), found.seconds) if found else (2, 0.0)

    def tried_rank(chosen: tuple[int, ...]) -> tuple[int, float]:
        if chosen not in tried:
            tried[chosen] = neighbour(chosen)
        return rank(tried[chosen])

    options = [smooth_between(edge, edge * (1 + NEARBY)) for edge in edges]
    _descend(options, tried_rank)
    found = (each for each in tried.values() if each and each.subject.shape != subject.shape)
    return sorted(found, key=rank)


def _descend(
    options: list[list[int]], rank: Callable[[tuple[int, ...]], tuple[int, float]]
) -> None:
    """Each axis adds its own time, so one edge is improved at a time until none can be."""
    best: tuple[int, ...] = tuple(lengths[0] for lengths in options)
    before = None
    while best != before:
        before = best
        for index, lengths in enumerate(options):
            others = [(*best[:index], length, *best[index + 1 :]) for length in lengths]
            best = min([best, *others], key=rank)


def faster_neighbours(context: RemedyContext[Subject]) -> list[Neighbour[Subject]]:
    """The fastest that fits, and after it any that needs less padding and is still faster."""
    slowest = context.seconds(context.subject) / LEAST_SPEEDUP
    named: list[Neighbour[Subject]] = []
    for each in padded_neighbours(context):
        is_smaller = not named or each.footprint.data_bytes < named[-1].footprint.data_bytes
        if each.seconds <= slowest and each.footprint.fits(context.budget) and is_smaller:
            named.append(each)
    return named[:_MOST_NAMED]
