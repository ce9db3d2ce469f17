"""The model along a family of transforms, and over the plane of sizes and batches, for plots.

Those that take an `Estimator` stop when its job is cancelled.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from fftscope.core.layout_pattern import in_same_pattern
from fftscope.core.primes import awkward_at_least, powers_of_two, smooth_at_least, smooth_between
from fftscope.core.status import succeeded
from fftscope.core.transform import MAX_POINTS, Transform
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.search import could_fit, surely_fits

_CURVE_POINTS = 24
_MAP_COLUMNS, _MAP_STEPS_AN_OCTAVE = 160, 6


class Series(NamedTuple):
    numbers: list[int]
    heights: list[float]


def needed_series(estimator: Estimator, family: TransformRange, numbers: Iterable[int]) -> Series:
    """The free memory that each member needs, as `fit` gives it. Refused plans are left out."""
    series = Series([], [])
    for number in filter(family.admits, numbers):
        estimator.job.raise_if_cancelled()
        footprint = estimator.model.footprint(family.member(number))
        if succeeded(footprint.status):
            series.numbers.append(number)
            series.heights.append(footprint.needed_bytes)
    return series


def time_series(estimator: Estimator, family: TransformRange, numbers: Iterable[int]) -> Series:
    """The seconds of one execution, as `fit` gives them."""
    model, series = estimator.model, Series([], [])
    for number in filter(family.admits, numbers):
        estimator.job.raise_if_cancelled()
        if model.accepts(member := family.member(number)):
            series.numbers.append(number)
            series.heights.append(model.seconds(member))
    return series


def most_by_data(family: TransformRange, nbytes: int) -> int:
    """The largest number whose data alone is within `nbytes`, or 1."""
    numbers = range(1, family.most_within(min(MAX_POINTS, nbytes)) + 1)
    return max(1, bisect_left(numbers, True, key=lambda n: family.member(n).data_bytes > nbytes))


def by_ratio(first: int, last: int, count: int = _CURVE_POINTS) -> list[int]:
    return sorted({round(first * (last / first) ** (n / count)) for n in range(count + 1)})


def smooth_sizes(family: TransformRange, first: int, last: int) -> list[int]:
    """With no prime factor above 7. They cost least."""
    if family.powers_of_two_only:
        return powers_of_two(first, last)
    return sorted(set(map(smooth_at_least, by_ratio(first, last))))


def awkward_sizes(first: int, last: int) -> list[int]:
    """With a prime factor above 127. They cost most."""
    return sorted(set(map(awkward_at_least, by_ratio(first, last))))


def mixed_sizes(family: TransformRange, first: int, last: int, count: int) -> list[int]:
    """Every size in the range, or about `count` of them, of which up to a third are smooth."""
    if family.powers_of_two_only:
        return powers_of_two(first, last)
    if last - first < count:
        return list(range(first, last + 1))
    smooth = smooth_between(max(first, last // 8), last)
    smooth = smooth[:: 3 * len(smooth) // count + 1]
    # A stride with no small factor, so that the sample is not all even, or all multiples of 3.
    stride = math.ceil((last - first) / (count - len(smooth)))
    stride = next(n for n in range(stride, stride + 11) if math.gcd(n, 210) == 1)
    return sorted({*range(first, last + 1, stride), *smooth})


def sawtooth(estimator: Estimator, family: TransformRange, top: int, count: int) -> Series:
    return needed_series(estimator, family, mixed_sizes(family, 1, top, count))


def nearby_times(
    estimator: Estimator, family: TransformRange, first: int, last: int, count: int
) -> Series:
    return time_series(estimator, family, mixed_sizes(family, first, last, count))


class MapColumn(NamedTuple):
    """What holds for every size from `first` to `last`. Between the two batches, some may fit."""

    first: int
    last: int
    all_fit_up_to: int
    none_fit_above: int


def at_size_and_batch(sizes: TransformRange, size: int, batch: int) -> Transform:
    """From the family's example, since a batch of one cannot tell columns from rows."""
    base = sizes.example or sizes.smallest
    return in_same_pattern(base, shape=sizes.member(size).shape, batch=batch)


def fit_map(
    estimator: Estimator, sizes: TransformRange, top_size: int, top_batch: int
) -> list[MapColumn]:
    """It rests on the bounds that prune `limit`'s search, so no region is coloured by a sample."""
    batches = by_ratio(1, top_batch, _MAP_STEPS_AN_OCTAVE * top_batch.bit_length())
    if sizes.powers_of_two_only:
        spans = [(size, size) for size in powers_of_two(1, top_size)]
    else:
        edges = by_ratio(1, top_size + 1, _MAP_COLUMNS)
        spans = [(first, after - 1) for first, after in pairwise(edges)]

    def column(first: int, last: int) -> MapColumn:
        def is_unsure(batch: int) -> bool:
            return not surely_fits(estimator, at_size_and_batch(sizes, last, batch))

        def is_ruled_out(batch: int) -> bool:
            return not could_fit(estimator, at_size_and_batch(sizes, first, batch))

        estimator.job.raise_if_cancelled()
        sure, possible = (bisect_left(batches, True, key=key) for key in (is_unsure, is_ruled_out))
        above = batches[possible] - 1 if possible < len(batches) else top_batch
        return MapColumn(first, last, batches[sure - 1] if sure else 0, above)

    return [column(*span) for span in spans]
