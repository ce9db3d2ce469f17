"""Seeded random transforms. A longer draw starts with the shorter one of the same seed."""

import math
import random
from collections.abc import Callable, Iterator
from itertools import count as count_from
from itertools import islice

from fftscope.core.primes import LARGEST_KERNEL_PRIME, prime_factors
from fftscope.core.transform import Transform, unchecked

_SMALL_FACTORS = (2, 2, 2, 3, 3, 5, 5, 7)
_KERNEL_PRIMES = [n for n in range(2, LARGEST_KERNEL_PRIME + 1) if prime_factors(n) == (n,)]
# Powers of two between which an edge is drawn, by rank.
_USUAL_EDGES = {1: (3, 27), 2: (3, 15), 3: (3, 10.3)}
_EXTREME_EDGES = {1: (1, 30), 2: (1, 22), 3: (1, 14)}
_USUAL_POINTS, _MOST_POINTS = 30, 32.5  # as powers of two
_CROWD_LENGTHS = (math.log2(64), math.log2(100_000))


def draw_plans(seed: int, count: int) -> list[Transform]:
    return list(islice(_distinct(_plan, random.Random(f"plans {seed}")), count))


def draw_small_plans(seed: int, count: int) -> list[Transform]:
    """Plans of the sort that programs hold by the hundred: mostly short, 1-D, single C2C."""
    return list(islice(_distinct(_small_plan, random.Random(f"small plans {seed}")), count))


def _distinct(
    draw: Callable[[random.Random], Transform], rng: random.Random
) -> Iterator[Transform]:
    seen = set()
    while True:
        if (transform := draw(rng)) not in seen:
            seen.add(transform)
            yield transform


def _plan(rng: random.Random) -> Transform:
    while True:
        rank = rng.choices((1, 2, 3), (51, 34, 15))[0]
        precision = rng.choices(("half", "single", "double"), (5, 55, 40))[0]
        powers = (_EXTREME_EDGES if rng.random() < 0.12 else _USUAL_EDGES)[rank]
        edges = [draw_edge(rng, powers, precision == "half") for _ in range(rank)]
        shape = (edges[0],) * rank if rng.random() < 0.5 else tuple(edges)
        size = math.log2(math.prod(shape))
        room = (_USUAL_POINTS if rng.random() < 0.95 else _MOST_POINTS) - size
        batch = 1 if rng.random() < 0.45 or room < 1 else int(2 ** rng.uniform(1, room))
        kind = rng.choices(("c2c", "r2c", "c2r"), (46, 30, 24))[0]
        transform = unchecked(shape=shape, batch=batch, kind=kind, precision=precision)
        # Tiny plans say little, so half of them are dropped.
        if size <= _MOST_POINTS and (transform.points >= 2**20 or rng.random() < 0.5):
            return transform


def _small_plan(rng: random.Random) -> Transform:
    kind = rng.choices(("c2c", "r2c", "c2r"), (80, 12, 8))[0]
    precision = rng.choices(("single", "double"), (85, 15))[0]
    if rng.random() < 0.1:
        return Transform((draw_edge(rng, (4, 11)), draw_edge(rng, (4, 11))), 1, kind, precision)
    return Transform((draw_edge(rng, _CROWD_LENGTHS),), 1, kind, precision)


def draw_edge(rng: random.Random, powers: tuple[float, float], power_of_two: bool = False) -> int:
    """A power of two, a smooth length, a prime or any length: cuFFT treats each differently."""
    power, sort = rng.uniform(*powers), rng.random()
    near = int(2**power)
    if power_of_two or sort < 0.15:
        return 1 << round(power)
    if sort < 0.62:
        return _smooth_near(rng, near, share_of_larger_primes=0 if sort < 0.45 else 0.35)
    if sort < 0.74:
        return next(n for n in count_from(near + 1) if prime_factors(n) == (n,))
    return near


def _smooth_near(rng: random.Random, near: int, share_of_larger_primes: float) -> int:
    while True:
        length = 1
        while length < 0.8 * near:
            larger = rng.random() < share_of_larger_primes
            length *= rng.choice(_KERNEL_PRIMES if larger else _SMALL_FACTORS)
        if length <= 1.25 * near:
            return length
