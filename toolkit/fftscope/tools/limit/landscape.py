"""The model over a range of sizes and batches, for the limits plots."""

import math
from dataclasses import dataclass

from fftscope.core.layout_pattern import in_same_pattern
from fftscope.core.primes import (
    LARGEST_KERNEL_PRIME,
    awkward_at_least,
    has_large_prime,
    largest_prime_factor,
    smooth_at_most,
    smooth_lengths,
)
from fftscope.core.status import succeeded
from fftscope.core.transform import MAX_POINTS, Transform
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit.family import TransformRange

_TEETH = 1200
_MAP_OCTAVE_STEPS = {1: 2, 2: 3, 3: 5}
_MOST_BATCH_OCTAVES = 26


@dataclass(frozen=True)
class Sawtooth:
    sizes: list[int]
    needed_bytes: list[int]
    largest_primes: list[int]
    is_complete: bool  # every size in the range, not a sample


def sawtooth(estimator: Estimator, family: TransformRange, top: int, marked: list[int]) -> Sawtooth:
    """Sizes up to `top`: all of them, or an even sample with smooth and `marked` sizes added."""
    if family.powers_of_two_only:
        sizes, complete = {1 << power for power in range(top.bit_length())}, True
    else:
        # An odd stride, so that the sample is not all even sizes.
        stride, smooth = (
            math.ceil(top / _TEETH) | 1,
            [n for n in smooth_lengths() if top // 8 <= n <= top],
        )
        sizes = {*range(1, top + 1, stride), *smooth[:: len(smooth) // 200 + 1], *marked}
        complete = stride == 1
    priced = {
        n: estimator.model.footprint(family.member(n)) for n in sorted(sizes) if family.admits(n)
    }
    shown = [n for n, footprint in priced.items() if succeeded(footprint.status)]
    needed = [priced[n].needed_bytes for n in shown]
    return Sawtooth(shown, needed, [_colour_prime(n) for n in shown], complete)


def _colour_prime(size: int) -> int:
    """The largest prime factor, or 131 for any above 127: finding which would be slow."""
    return 131 if has_large_prime(size) else largest_prime_factor(size)


@dataclass(frozen=True)
class FitMap:
    sizes: list[int]
    batches: list[int]
    levels: list[list[int]]  # by batch, then size: how many of (smooth, awkward) fit


def fit_map(estimator: Estimator, choice: Transform, axes: tuple[int, ...]) -> FitMap:
    """For each size and batch: does a smooth size there fit, and does an awkward one?"""
    family = TransformRange.around(choice, axes)
    single = TransformRange.around(in_same_pattern(choice, batch=1), axes)
    reach = max(2 * single.most_within(estimator.budget // 2), 2 * choice.shape[axes[0]], 64)
    steps = 1 if single.powers_of_two_only else _MAP_OCTAVE_STEPS[len(axes)]
    sizes = sorted(
        {
            round(2 ** (step / steps))
            for step in range(steps, math.ceil(steps * math.log2(reach)) + 1)
        }
    )
    octaves = min(_MOST_BATCH_OCTAVES, estimator.budget.bit_length() - 6)
    batches = [2**power for power in range(max(octaves, choice.batch.bit_length(), 4) + 1)]

    def fits(size: int, batch: int) -> bool:
        # From the choice itself, since a batch of one cannot tell columns from rows.
        member = in_same_pattern(choice, shape=family.member(size).shape, batch=batch)
        if member.points > min(MAX_POINTS, estimator.budget):
            return False
        return estimator.model.footprint(member).fits(estimator.budget)

    def level(size: int, batch: int) -> int:
        if not fits(smooth_at_most(size), batch):
            return 0
        has_awkward = size > LARGEST_KERNEL_PRIME and not single.powers_of_two_only
        return 2 if not has_awkward or fits(awkward_at_least(size), batch) else 1

    return FitMap(sizes, batches, [[level(size, batch) for size in sizes] for batch in batches])
