"""The largest member of a family that fits, and the size up to which every member does.

Fitting is not monotonic, so only bounds are bisected; sizes themselves are tried one by one.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from fftscope.core.primes import has_large_prime
from fftscope.core.provenance import MODELLED
from fftscope.core.transform import MAX_POINTS, Transform, contiguous
from fftscope.model.access import reach
from fftscope.model.bounds import least_overhead_bytes, most_overhead_bytes
from fftscope.model.decomposition import INDEX_LIMIT
from fftscope.model.footprint import Footprint
from fftscope.model.pages import PAGE_BYTES, round_up, usable_bytes
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit.family import TransformRange

# Above this size or batch no more kernels come or go, and cost follows the kind of number alone.
_REGULAR_FROM = 8192
# Long kernels need about 132 lines, so below this a larger batch can cost less.
_REGULAR_BATCH_FROM = 256
# This many neighbours include odd and even numbers with a large prime, which cost most.
_WINDOW = 64
# Bluestein's method works on two copies, each padded to twice the length; this leaves slack.
_LEAST_PADDED_COPIES = 3
_REPORT_EVERY = 2048


@dataclass(frozen=True)
class Largest:
    number: int | None
    footprint: Footprint | None
    ruled_out_above: int  # no larger number was tried, because a bound excludes it
    tried: int
    modelled: int  # of those tried


def _last_where(holds: Callable[[int], bool], first: int, last: int) -> int:
    """The last number for which a monotonic `holds` is true, or `first` - 1."""
    return first - 1 + bisect_left(range(first, last + 1), True, key=lambda n: not holds(n))


def _fitting(
    family: TransformRange, footprint: Callable[..., Footprint], budget: int
) -> Callable[[int], bool]:
    return lambda number: footprint(family.member(number)).fits(budget)


def least_bytes(member: Transform, estimator: Estimator) -> int:
    """A lower bound on its peak that never falls as its size or batch grows."""
    parts = *member.buffer_bytes, least_overhead_bytes(member, estimator.model.calibration)
    # The model always gives a plan's code a page. On a card it may find room in an open one.
    code = (
        estimator.model.calibration.plain_plan_bytes if estimator.device.source == MODELLED else 0
    )
    return sum(map(round_up, parts)) + code


def could_fit(estimator: Estimator, member: Transform) -> bool:
    """If not, nothing larger fits either."""
    return least_bytes(member, estimator) <= usable_bytes(estimator.budget)


def surely_fits(estimator: Estimator, member: Transform) -> bool:
    """If so, everything smaller fits too."""
    if reach(member) >= INDEX_LIMIT:  # the bound knows nothing of refusals
        return False
    overhead = most_overhead_bytes(member, estimator.model.calibration)
    rounding = 3 * PAGE_BYTES  # two buffers and the work area
    return member.data_bytes + overhead + rounding <= usable_bytes(estimator.budget)


def least_padded_bytes(family: TransformRange, number: int, estimator: Estimator) -> int:
    """A sharper lower bound for a size that cuFFT must pad in memory; 0 for any other."""
    member = family.member(number)
    fused = estimator.model.calibration.tables(member.precision).longest_fused
    if not family.axes or number <= fused * (1 if member.kind == "c2c" else 2):
        return 0
    if not has_large_prime(number):
        return 0
    values = contiguous(member).data_bytes
    one_copy = values if family.smallest.inplace else values // 2
    return member.data_bytes + _LEAST_PADDED_COPIES * one_copy


def _downward(family: TransformRange, top: int) -> Iterator[int]:
    if family.powers_of_two_only:
        return (1 << power for power in reversed(range(top.bit_length())))
    return iter(range(top, 0, -1))


def find_largest(
    estimator: Estimator, family: TransformRange, budget: int, below: int | None = None
) -> Largest:
    room = usable_bytes(budget)
    fits = _fitting(family, estimator.price, budget)
    top = family.most_within(MAX_POINTS) if below is None else below - 1
    top = _last_where(lambda number: least_bytes(family.member(number), estimator) <= room, 1, top)
    if not family.axes and top > _REGULAR_BATCH_FROM:
        # No batch costs less than the nearest one below it that has no large prime.
        def has_hope(batch: int) -> bool:
            estimator.job.report(f"narrowing the batch at {batch:,}")
            return fits(next(n for n in count(batch, -1) if not has_large_prime(n)))

        top = _last_where(has_hope, _REGULAR_BATCH_FROM, top)
    tried = modelled = 0
    for step, number in enumerate(_downward(family, top)):
        if step % _REPORT_EVERY == 0:
            estimator.job.report(f"searching down from {number:,}")
        if least_padded_bytes(family, number, estimator) <= room:
            estimator.job.report(f"trying {number:,}")
            footprint = estimator.price(family.member(number))
            tried, modelled = tried + 1, modelled + (footprint.source == MODELLED)
            if footprint.fits(budget):
                return Largest(number, footprint, top, tried, modelled)
    return Largest(None, None, top, tried, modelled)


def find_all_fit(estimator: Estimator, family: TransformRange) -> int | None:
    """By the model: the number up to which every member fits."""
    last = family.most_within(MAX_POINTS)

    def fits(number: int) -> bool:
        estimator.job.raise_if_cancelled()
        return estimator.model.footprint(family.member(number)).fits(estimator.budget)

    estimator.job.report("finding the first size that fails")
    if family.powers_of_two_only:
        powers = [1 << power for power in range(last.bit_length())]
        return next((number // 2 for number in powers if not fits(number)), powers[-1]) or None

    safe = _last_where(
        lambda n: surely_fits(estimator, family.member(n)), 1, min(_REGULAR_FROM, last)
    )
    while safe < min(_REGULAR_FROM, last) and fits(safe + 1):
        safe += 1
    if safe >= _REGULAR_FROM:
        safe = _last_where(lambda n: all(map(fits, range(n, n - _WINDOW, -1))), safe, last)
    return safe or None
