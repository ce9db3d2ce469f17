"""The transforms that are timed. benchmarks/README.md says what each set is for."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product

from benchmarks.plan_sets import known_kernels
from fftscope.core.amounts import GIB, KIB, MIB
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.core.primes import has_large_prime, largest_prime_factor, smooth_between
from fftscope.core.transform import KINDS, PRECISIONS, Transform
from fftscope.model.model import shipped_model
from fftscope.tools.survey.draw import draw_edge

_PROBE_BYTES = 192 * MIB  # well past the L2 cache
# Lines of these lengths run at the speed of a copy. The first are aligned, and the second not.
ALIGNED_LINE, UNALIGNED_LINE = 256, 243
_EDGES = {1: (4, 24), 2: (4, 13.4), 3: (4, 9)}  # by rank, as powers of two
_TYPES = {
    ("c2c", "single"): 35,
    ("r2c", "single"): 27,
    ("c2r", "single"): 12,
    ("r2c", "double"): 12,
    ("c2c", "double"): 11,
    ("c2r", "double"): 3,
}
_MOST_WORK_BYTES = 8 * GIB
_MOST_NEIGHBOURS = 100


def _filling(plain: Transform, nbytes: float) -> Transform:
    return replace(plain, batch=max(1, int(nbytes / plain.data_bytes)))


def _smooth_up_to(longest: int) -> set[int]:
    return set(smooth_between(2, longest))


def _unpadded_up_to(longest: int) -> set[int]:
    return {length for length in range(2, longest + 1) if not has_large_prime(length)}


def _lengths(precision: str, kind: str, is_outer: bool) -> list[int]:
    if precision == "half":
        return [2**power for power in range(1, 17 if is_outer else 26)]
    if is_outer:
        common = _smooth_up_to(2**14) | _unpadded_up_to(512)
        return sorted(common | known_kernels(precision, "strided"))
    if kind == "c2c":
        common = _smooth_up_to(2**25) | _unpadded_up_to(1024)
        return sorted(common | known_kernels(precision, "contiguous"))
    return sorted(_smooth_up_to(2**15) | known_kernels(precision, "real"))


def _probes() -> list[Transform]:
    """Each common length, as a last axis and as an outer one."""
    found = []
    for precision in PRECISIONS:
        for kind in KINDS:
            found += (Transform(n, 1, kind, precision) for n in _lengths(precision, kind, False))
        lines = [ALIGNED_LINE] if precision == "half" else [ALIGNED_LINE, UNALIGNED_LINE]
        shapes = product(_lengths(precision, "c2c", True), lines)
        found += (Transform(shape, 1, "c2c", precision) for shape in shapes)
    return [_filling(plain, _PROBE_BYTES) for plain in found]


def _edge(rng: random.Random, rank: int, precision: str) -> int:
    edge = draw_edge(rng, _EDGES[rank], precision == "half")
    if precision != "half" and edge > 100 and rng.random() < 0.08:  # as people round them
        return round(edge, 2 - len(str(edge)))
    return edge


def _draw(rng: random.Random, data_bytes: tuple[int, int], is_half: bool = False) -> Transform:
    while True:
        rank = rng.choices((1, 2, 3), (40, 41, 19))[0]
        kind, precision = rng.choices(list(_TYPES), list(_TYPES.values()))[0]
        precision = "half" if is_half else precision
        edges = [_edge(rng, rank, precision) for _ in range(rank)]
        plain = Transform((edges[0],) * rank if rng.random() < 0.45 else edges, 1, kind, precision)
        drawn = _filling(plain, 2 ** rng.uniform(*map(math.log2, data_bytes)))
        is_in_range = data_bytes[0] // 2 <= drawn.data_bytes <= max(GIB, 2 * data_bytes[1])
        is_small = data_bytes[1] <= 64 * MIB
        if not is_in_range or (is_small and drawn.data_bytes > 2 * data_bytes[1]):
            continue
        if shipped_model().footprint(drawn).work_bytes <= _MOST_WORK_BYTES:
            return drawn


def draw_usual(seed: int, count: int) -> list[Transform]:
    """In place and contiguous, with 32 MiB to 1 GiB of data."""
    rng = random.Random(f"timings {seed}")
    drawn = (_draw(rng, (40 * MIB, 480 * MIB)) for _ in range(2 * count))
    return [each for each in drawn if each.data_bytes >= 32 * MIB][:count]


def draw_small(seed: int, count: int) -> list[Transform]:
    rng = random.Random(f"small timings {seed}")
    return [_draw(rng, (4 * KIB, 32 * MIB)) for _ in range(count)]


def draw_others(seed: int, count: int) -> list[Transform]:
    """Out of place, with a layout, in half precision, or with several GiB of data."""
    rng = random.Random(f"other timings {seed}")
    found = []
    for _ in range(count):
        sort = rng.choices(("out of place", "half", "large", *PRESETS[1:]), (6, 2, 1, 4, 2, 2))[0]
        nbytes = (GIB, 4 * GIB) if sort == "large" else (40 * MIB, 300 * MIB)
        drawn = _draw(rng, nbytes, is_half=sort == "half")
        if sort in PRESETS:
            drawn = with_preset(drawn, sort)
        found.append(replace(drawn, inplace=False) if sort == "out of place" else drawn)
    return [each for each in found if each.data_bytes <= 8 * GIB]


def smooth_neighbours(transform: Transform) -> Iterator[Transform]:
    """Every smooth shape up to an eighth larger on each axis. Equal edges stay equal."""
    edges = sorted(set(transform.shape))
    choices = [smooth_between(edge, edge * 9 / 8) for edge in edges]
    for chosen in product(*choices):
        yield replace(transform, shape=[chosen[edges.index(edge)] for edge in transform.shape])


def draw_awkward(seed: int, count: int) -> list[Transform]:
    """Those with a prime factor above 7, and a choice of smooth neighbours."""
    awkward = (
        each
        for each in draw_usual(seed, 8 * count)
        if max(map(largest_prime_factor, each.shape)) > 7
        and 2 <= len(list(smooth_neighbours(each))) <= _MOST_NEIGHBOURS
    )
    return [next(awkward) for _ in range(count)]


def _with_neighbours(awkward: Iterable[Transform]) -> list[Transform]:
    return [member for each in awkward for member in (each, *smooth_neighbours(each))]


UNSEEN_PICKS = (1507, 360)  # the seed and the count

# By the name in a set's file. Nothing is fitted to those that are unseen.
TIMING_SETS: dict[str, Callable[[], list[Transform]]] = {
    "usual": lambda: draw_usual(1501, 7000),
    "probes": _probes,
    "small": lambda: draw_small(1502, 1500),
    "others": lambda: draw_others(1503, 1500),
    "picks": lambda: _with_neighbours(draw_awkward(1504, 150)),
    "unseen-usual": lambda: draw_usual(1505, 1500),
    "unseen-small": lambda: draw_small(1506, 400),
    "unseen-others": lambda: draw_others(1508, 500),
    "unseen-picks": lambda: _with_neighbours(draw_awkward(*UNSEEN_PICKS)),
}
