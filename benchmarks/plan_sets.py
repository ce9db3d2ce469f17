"""The plans that a version of cuFFT is asked about. benchmarks/README.md says what each is for."""

import random
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fftscope.core.primes import has_large_prime, largest_prime_factor
from fftscope.core.transform import KINDS, PRECISIONS, Transform, with_layout
from fftscope.model.calibration import ROLES, AxisRole
from fftscope.model.model import shipped_model
from fftscope.tools.survey.draw import draw_plans, draw_small_plans
from fftscope.tools.survey.draw_layouts import draw_layouts, in_styles

_LINES = 256  # enough for the longest kernels
_AWKWARD_BATCH = 4099  # which doubles the work area of a real length that has no kernel
_GAP = 8
_LONGEST_SWEPT = {
    "single": {"contiguous": 32768, "strided": 8192, "real": 8192},
    "double": {"contiguous": 16384, "strided": 4096, "real": 4096},
}


class PlanSet(NamedTuple):
    plans: Callable[[], list[Transform]]
    is_drawn: bool = False  # at random, and not swept
    makes_plans: bool = True  # else it only asks for the work area's size, which is quicker


def known_kernels(precision: str, *roles: AxisRole) -> set[int]:
    listed = map(shipped_model().calibration.tables(precision).kernels, roles)
    return set().union(*(kernels.measured | kernels.presumed for kernels in listed))


def _probe(length: int, precision: str, role: AxisRole) -> Transform:
    """A plan whose work area shows whether that length has a kernel in that role."""
    if role == "real":
        return Transform(length, _AWKWARD_BATCH, "r2c", precision)
    if role == "strided":
        return Transform((length, 64), 1, "c2c", precision)
    return Transform(length, _LINES, "c2c", precision)


def _kernel_probes() -> list[Transform]:
    return [
        _probe(length, precision, role)
        for precision in PRECISIONS
        for role in ROLES
        for length in sorted(known_kernels(precision, role))
    ]


def _other_lengths(roles: Iterable[AxisRole] = ROLES) -> list[Transform]:
    """Smoothest first, since those are used most, and a run may be cut short."""
    probes = [
        _probe(length, precision, role)
        for precision, longest in _LONGEST_SWEPT.items()
        for role in roles
        for length in sorted(set(range(2, longest[role] + 1)) - known_kernels(precision, role))
        if not has_large_prime(length)
    ]
    return sorted(probes, key=lambda probe: largest_prime_factor(probe.shape[0]))


def _with_gaps_and_as_columns(probes: Iterable[Transform]) -> list[Transform]:
    found = []
    for probe in probes:
        plain = Transform(probe.shape, probe.batch, probe.kind, probe.precision, inplace=False)
        source, target = plain.dense_shapes
        found.append(with_layout(plain, idist=source.distance + _GAP, odist=target.distance + _GAP))
        found.append(in_styles(random.Random(), plain, ("columns", "columns")))
    return found


def _kernel_probes_with_layouts() -> list[Transform]:
    return _with_gaps_and_as_columns(
        Transform(length, _LINES if kind == "c2c" else _AWKWARD_BATCH, kind, precision)
        for precision in PRECISIONS
        for kind in KINDS
        for length in sorted(
            known_kernels(precision, "contiguous", "strided")
            if kind == "c2c"
            else known_kernels(precision, "real")
        )
    )


# By the name that a set's file starts with. Each has a seed of its own.
PLAN_SETS = {
    "held-out": PlanSet(lambda: draw_plans(1301, 2500), is_drawn=True),
    "survey": PlanSet(lambda: draw_plans(1302, 3000), is_drawn=True),
    "survey-kernels": PlanSet(_kernel_probes, makes_plans=False),
    "survey-lengths": PlanSet(_other_lengths, makes_plans=False),
    "crowds": PlanSet(lambda: draw_small_plans(1303, 70)),
    "unseen-layouts": PlanSet(lambda: draw_layouts(1401, 2000), is_drawn=True),
    "unseen-wide-layouts": PlanSet(lambda: draw_layouts(1404, 800, wide=True), is_drawn=True),
    "layouts": PlanSet(
        lambda: draw_layouts(1402, 2000) + draw_layouts(1403, 3000, wide=True), is_drawn=True
    ),
    "layouts-kernels": PlanSet(_kernel_probes_with_layouts, makes_plans=False),
    "layouts-lengths": PlanSet(
        lambda: _with_gaps_and_as_columns(_other_lengths(["contiguous"])), makes_plans=False
    ),
}
