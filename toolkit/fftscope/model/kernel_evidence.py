"""Which lengths have a kernel, inferred from the work areas of measured plans."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fftscope.core.primes import largest_prime_factor
from fftscope.core.transform import PRECISIONS
from fftscope.model.axes import has_one_radix, needs_padding
from fftscope.model.calibration import ROLES, AxisRole, Calibration, KernelLengths, Measurement
from fftscope.model.decomposition import (
    INDEX_LIMIT,
    LONG_KERNEL,
    LONG_KERNEL_SURE_LINES,
    is_awkward,
    split_shape,
)
from fftscope.model.work_area import token_work_bytes

_VOTERS, _FEWEST_VOTERS = 5, 3
_FARTHEST_VOTER = 2  # as a ratio of lengths
_PRIME_BANDS = (2, 7, 13, 31)
_LONGEST_PRESUMED = 2**17


class Kernel(NamedTuple):
    precision: str
    role: AxisRole
    length: int


Verdicts = dict[Kernel, bool]


def refit_kernels(plans: Sequence[Measurement], base: Calibration) -> Calibration:
    """`base` with the kernel tables that these successful plans imply."""
    verdicts = _verdicts(plans, base)
    fitted = base
    for precision in PRECISIONS:
        contiguous, strided, real = (_refit(precision, role, verdicts, base) for role in ROLES)
        tables = replace(base.tables(precision), contiguous=contiguous, strided=strided, real=real)
        fitted = fitted.with_tables(precision, tables)
    return fitted


def _kernels_needed(plan: Measurement) -> set[Kernel]:
    """The kernels that must all exist for this plan to need no work area."""
    outer, last = split_shape(plan.transform)
    needed = {Kernel(plan.precision, "strided", length) for length in outer}
    needed.add(Kernel(plan.precision, "contiguous" if plan.kind == "c2c" else "real", last))
    return {kernel for kernel in needed if kernel.length > 1 and not needs_padding(kernel.length)}


def _has_another_cause(plan: Measurement, base: Calibration) -> bool:
    """Whether this plan would have a work area whichever kernels exist."""
    _, last = split_shape(plan.transform)
    longest_fused = base.tables(plan.precision).longest_fused
    return (
        plan.transform.points >= INDEX_LIMIT
        or (last >= LONG_KERNEL and plan.transform.points // last < LONG_KERNEL_SURE_LINES)
        or (plan.kind != "c2c" and needs_padding(last))
        or any(length > longest_fused and needs_padding(length) for length in plan.shape)
    )


def _packs_twice(plan: Measurement, base: Calibration) -> bool:
    """Whether this real plan would take two buffers, if its last axis had no kernel."""
    longest_fused = base.tables(plan.precision).longest_fused
    is_doubled = base.generation.doubles_awkward_real and is_awkward(plan.batch, longest_fused)
    return is_doubled or plan.shape[-1] % 2 == 1


def _verdicts(plans: Sequence[Measurement], base: Calibration) -> Verdicts:
    """No work area proves every axis's kernel. A work area counts against the one left in doubt."""
    proved: set[Kernel] = set()
    telling = []
    for plan in plans:
        if plan.work_bytes <= token_work_bytes(plan.transform, base.generation):
            proved |= _kernels_needed(plan)
        elif not _has_another_cause(plan, base):
            telling.append(plan)
    verdicts = dict.fromkeys(proved, True)
    for plan in telling:
        last = plan.shape[-1]
        suspects = _kernels_needed(plan) - proved
        real = Kernel(plan.precision, "real", last)
        if real in suspects and _packs_twice(plan, base):
            # Two packing buffers take at least 1.5 times the data; passes take the data once.
            packed = plan.work_bytes > 1.25 * plan.transform.data_bytes
            verdicts[real] = not packed
            suspects = set() if packed else suspects - {real}
        elif Kernel(plan.precision, "strided", last) in suspects and plan.precision != "half":
            # Except in half precision, a length with a strided kernel has a contiguous one too.
            suspects.discard(Kernel(plan.precision, "contiguous", last))
        if plan.kind != "c2c" and base.generation.always_has_work_area:
            continue  # its copy of the spectrum would hide any passes
        tables = base.tables(plan.precision)
        unknown = [k for k in suspects if k.length not in tables.kernels(k.role).measured]
        if suspects and len(unknown) <= 1:
            verdicts[max(unknown or suspects, key=lambda k: (k.length, k.role))] = False
    return verdicts


def _refit(precision: str, role: AxisRole, verdicts: Verdicts, base: Calibration) -> KernelLengths:
    """Take each verdict. Any other length follows the nearest measured ones of its family."""
    known = base.tables(precision).kernels(role)
    seen = {k.length: found for k, found in verdicts.items() if k[:2] == (precision, role)}

    def family(length: int) -> tuple[object, ...]:
        if length in known:
            return "known", has_one_radix(length)
        # The tables resemble each other, and this one is the most fully measured.
        strided = verdicts.get(Kernel("single", "strided", length))
        if (precision, role) == ("single", "strided"):
            strided = None
        band = bisect_left(_PRIME_BANDS, largest_prime_factor(length))
        return band, has_one_radix(length), strided

    families = defaultdict(list)
    for length in sorted(seen):
        if length <= _LONGEST_PRESUMED:
            families[family(length)].append(length)

    found = {length for length in seen if seen[length]}
    longest = min(max(found, default=0), _LONGEST_PRESUMED)
    candidates = {length for length in range(2, longest) if not needs_padding(length)}
    if precision == "half":
        candidates = {length for length in candidates if length.bit_count() == 1}
    measured = set(found)
    presumed: set[int] = set()
    for length in (candidates | known.measured | known.presumed) - seen.keys():
        voters = _nearest(families[family(length)], length)
        votes = [seen[voter] for voter in voters]
        # Neighbours that all turned out as expected are no reason to change what is known.
        is_news = len(votes) >= _FEWEST_VOTERS and votes != [voter in known for voter in voters]
        likely = 2 * sum(votes) > len(votes) if is_news else length in known
        if likely:
            (measured if length in known.measured else presumed).add(length)
    return KernelLengths(frozenset(measured), frozenset(presumed))


def _nearest(lengths: list[int], length: int) -> list[int]:
    at = bisect_left(lengths, length)
    near = [
        other
        for other in lengths[max(0, at - _VOTERS) : at + _VOTERS]
        if max(other, length) <= _FARTHEST_VOTER * min(other, length)
    ]
    return sorted(near, key=lambda other: abs(math.log(other / length)))[:_VOTERS]
