"""The passes that one execution makes over its data, from the decomposition that sets memory.

A pass is described by traits, such as "single outer kernel 2016". `speeds.py` has what each trait
was measured to add to its cost, so a length that was never timed is priced by its other traits.
"""

import math
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from fftscope.core.layout import REAL_BYTES, BufferShape
from fftscope.core.primes import prime_factors
from fftscope.model.access import Access
from fftscope.model.axes import Axis, Method
from fftscope.model.decomposition import Decomposition, Packing

_CACHE_LINE_BYTES = 128
_SECTOR_BYTES = 32  # the least that a read of memory brings
# By the alignment of an outer axis's step: how much of the cost of an odd step it has.
_MISALIGNMENT = {4: 1.0, 8: 1.0, 16: 0.85, 32: 0.35, 64: 0.12}
# The longest power of each prime that one pass covers. Any larger prime has a pass to itself.
_LONGEST_RADIX = {2: 1024, 3: 729, 5: 625, 7: 343, 11: 121}

Role = Literal["line", "outer", "r2c", "c2r"]
Traits = tuple[tuple[str, float], ...]  # each with how much of it there is


class Pass(NamedTuple):
    """All the kernels of one axis, or of packing, or the extra traffic of a layout."""

    subject: Axis | Packing | Access
    nbytes: float  # what each of its kernels reads, and then writes
    kernels: int
    traits: Traits
    line_bytes: int = 0  # of the line that one block of threads holds, if it holds a whole one


def passes_of(plan: Decomposition) -> list[Pass]:
    transform = plan.transform
    precision, kind = transform.precision, transform.kind
    element = 2 * REAL_BYTES[precision]
    source, target = transform.buffer_shapes
    spectrum = source if kind == "c2r" else target
    spectrum_bytes = spectrum.elements * element
    packed_bytes = plan.last_lines * plan.last.length * element

    outer_steps = [
        step for length, step in zip(spectrum.shape, spectrum.steps[1:], strict=True) if length > 1
    ]
    passes = [
        _axis_pass(axis, "outer", precision, spectrum_bytes, step * element)
        for axis, step in zip(plan.outer, outer_steps, strict=False)
    ]
    if plan.packing is not Packing.NONE:
        name = f"{precision} {kind} {plan.packing.value}"
        traits = _each(name, f"{name} octave {plan.last.length.bit_length()}")
        traits += _each(f"{name} {transform.shape[-1]}")
        passes.append(Pass(plan.packing, (spectrum_bytes + packed_bytes) / 2, 2, traits))
        passes.append(_axis_pass(plan.last, "line", precision, packed_bytes))
    elif kind != "c2c":
        role: Role = "r2c" if kind == "r2c" else "c2r"
        passes.append(_axis_pass(plan.last, role, precision, spectrum_bytes))
    elif plan.access is Access.COLUMNS:
        step_bytes = target.stride * element
        passes.append(_axis_pass(plan.last, "outer", precision, spectrum_bytes, step_bytes))
    else:
        passes.append(_axis_pass(plan.last, "line", precision, spectrum_bytes))
    if plan.access is not Access.DENSE:
        passes.append(_layout_pass(plan, spectrum_bytes, sum(each.kernels for each in passes)))
    return passes


def _each(*names: str) -> Traits:
    return tuple((name, 1.0) for name in names)


def _axis_pass(axis: Axis, role: Role, precision: str, nbytes: int, step_bytes: int = 0) -> Pass:
    kernels, traits = _axis_traits(axis, role, precision, step_bytes)
    growth = axis.padded_length / axis.length if axis.padded_length else 1
    is_whole = axis.method in (Method.KERNEL, Method.FUSED)
    line_bytes = (axis.padded_length or axis.length) * 2 * REAL_BYTES[precision] if is_whole else 0
    return Pass(axis, nbytes * growth, kernels, traits, line_bytes)


@lru_cache(maxsize=16384)
def _axis_traits(axis: Axis, role: Role, precision: str, step_bytes: int) -> tuple[int, Traits]:
    length, kernels = axis.padded_length or axis.length, 1
    octave = f"octave {length.bit_length()}"
    sorts: list[str] = ["", octave, str(length)]
    if axis.method is Method.KERNEL:
        sorts.append(f"prime {max(prime_factors(length), default=1)}")
    elif axis.method is not Method.FUSED:
        radices = _radices(length)
        kernels = len(radices) * (2 if axis.method is Method.PADDED else 1)
        sorts += ["radix"] * len(radices) + [f"radix {radix}" for radix in radices]
    name = f"{precision} {role} {axis.method.value}"
    traits = _each(*(f"{name} {sort}".rstrip() for sort in sorts))
    if role == "outer":
        if share := _MISALIGNMENT.get(math.gcd(step_bytes, _CACHE_LINE_BYTES)):
            traits += tuple((f"{trait} unaligned", share) for trait, _ in traits)
        step = f"step {step_bytes.bit_length()}"
        traits += _each(f"{name} {step}", f"{name} {octave} {step}")
    return kernels, traits


def _radices(length: int) -> list[int]:
    """The factors that each get a pass: as far as they can, like primes stay together."""
    radices = []
    for prime, power in Counter(prime_factors(length)).items():
        most = round(math.log(_LONGEST_RADIX.get(prime, prime), prime))
        count = math.ceil(power / most)
        radices += [prime ** ((power + index) // count) for index in range(count)]
    return radices


def _layout_pass(plan: Decomposition, nbytes: int, kernels: int) -> Pass:
    transform = plan.transform
    method = plan.packing.value if plan.packing is not Packing.NONE else plan.last.method.value
    rank = f"rank {1 + len(plan.outer)}"
    general = f"{plan.access.value} {rank}"
    names = (general, f"{general} {transform.kind} {method}", f"{general} {transform.precision}")
    wasted = sum(map(_wasted_share, transform.buffer_shapes)) / 2
    traits = _each(*names) + tuple((f"{name} wasted", wasted) for name in names)
    traits += ((f"{general} wasted by each kernel", wasted * kernels),)
    if plan.access is Access.COLUMNS:
        # Few columns make for narrow reads, and long ones leave room for few at a time.
        count, length = min(transform.batch.bit_length(), 10), plan.last.length.bit_length()
        traits += _each(f"{general} count {count}", f"{general} {method} octave {length}")
    return Pass(plan.access, nbytes, 0, traits)


def _wasted_share(side: BufferShape) -> float:
    """The bytes between two elements of a line that come along with them, for each that is used."""
    return min(side.stride, 2 * _SECTOR_BYTES // side.element_bytes) - 1
