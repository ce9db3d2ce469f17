"""How cuFFT transforms one axis, and which tables that leaves in the plan."""

import math
from bisect import bisect_left
from collections import Counter
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

from fftscope.core.layout import REAL_BYTES
from fftscope.core.primes import has_large_prime, prime_factors, smooth_lengths
from fftscope.model.calibration import Calibration

_DOUBLE_COMPLEX_BYTES = 2 * REAL_BYTES["double"]

needs_padding = lru_cache(maxsize=16384)(has_large_prime)


class Method(Enum):
    KERNEL = "kernel"  # one kernel, in place
    PASSES = "passes"  # a kernel for each factor, through a copy of the data
    FUSED = "fused"  # Bluestein's padding, inside one kernel
    PADDED = "padded"  # Bluestein's padding, through two padded copies of the data


class Axis(NamedTuple):
    length: int
    method: Method
    padded_length: int = 0  # for FUSED and PADDED only


@lru_cache(maxsize=1024)
def has_one_radix(length: int) -> bool:
    """Whether a short length is a power of one radix, as 37, 11³ and 6² are."""
    powers = Counter(prime_factors(length)).values()
    return len(powers) <= 1 or math.gcd(*powers) > 1


@cache
def _five_smooth_lengths() -> list[int]:
    return [length for length in smooth_lengths() if length % 7]


def padded_axis(length: int, precision: str, calibration: Calibration) -> Axis:
    """Bluestein's algorithm: a convolution of at least 2 × length − 1 points."""
    least = 2 * length - 1
    paddings = calibration.fused_paddings
    fused = length <= calibration.tables(precision).longest_fused
    if fused and least <= paddings[-1]:
        return Axis(length, Method.FUSED, paddings[bisect_left(paddings, least)])
    smooth = _five_smooth_lengths()
    padded_length = max(smooth[bisect_left(smooth, least)], paddings[-1])
    return Axis(length, Method.FUSED if fused else Method.PADDED, padded_length)


def table_allocations(axis: Axis, precision: str, scratch: bool) -> tuple[int, ...]:
    """What the planner allocates for a padded axis, in order; a negative size is freed.

    It keeps a chirp and the chirp's spectrum. It computes them in double precision, with an
    FFT that may need `scratch` of its own.
    """
    kept = (axis.padded_length * 2 * REAL_BYTES[precision],) * 2
    copies = (0 if precision == "double" else 2) + scratch
    transient = axis.padded_length * _DOUBLE_COMPLEX_BYTES
    return kept + (transient,) * copies + (-transient,) * copies
