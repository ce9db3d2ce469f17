"""How cuFFT splits a whole transform into work on each axis."""

import math
from enum import Enum
from functools import partial
from typing import NamedTuple

from fftscope.core import status
from fftscope.core.primes import prime_factors
from fftscope.core.transform import Transform
from fftscope.model.access import Access, last_axis_access, last_axis_role, reach
from fftscope.model.axes import Axis, Method, has_one_radix, needs_padding, padded_axis
from fftscope.model.calibration import AxisRole, Calibration
from fftscope.model.generations import Generation

# From this many points on, only complex kernels of a single radix are used.
INDEX_LIMIT = 2**31
# A kernel this long gives each line a whole multiprocessor, and is used only with lines for all.
LONG_KERNEL = 32768
LONG_KERNEL_LINES = 132
LONG_KERNEL_SURE_LINES = 143  # the fewest at which one was seen
# So does a kernel for columns that no outer axis has. It was seen at 131 lines, and not at 100.
LONG_COLUMN_LINES, LONG_COLUMN_SURE_LINES = 128, 131
# A kernel that allows gaps is one of those for dense data. Columns have kernels of their own.
_ALSO_DENSE: dict[AxisRole, AxisRole] = {"gapped": "contiguous", "real_gapped": "real"}
# In half precision, some batches with a prime factor above this get a second buffer.
_HALF_BATCH_PRIME = 13


class Packing(Enum):
    """How real data reaches complex kernels."""

    NONE = "none"  # complex data, or a real kernel for the last axis
    HALVED = "halved"  # an even line is read as half as many complex points
    PAIRED = "paired"  # two transforms of the batch are read as one complex transform


class Decomposition(NamedTuple):
    transform: Transform
    generation: Generation
    outer: tuple[Axis, ...]  # slowest first, without those of length 1
    last: Axis  # after packing
    packing: Packing
    second_buffer: bool = False  # whether packed data goes through two buffers
    access: Access = Access.DENSE

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (*self.outer, self.last)

    @property
    def last_lines(self) -> int:
        """How many lines the last axis transforms, after packing."""
        batch = self.transform.batch
        if self.packing is Packing.PAIRED:
            batch = (batch + 1) // 2
        return batch * math.prod([axis.length for axis in self.outer])


def split_shape(transform: Transform) -> tuple[list[int], int]:
    """The outer lengths and the last, leaving out the axes of length 1 that change nothing."""
    lengths = [length for length in transform.shape if length > 1]
    if not lengths or (transform.kind != "c2c" and transform.shape[-1] == 1):
        return lengths, 1
    return lengths[:-1], lengths[-1]


def decompose(transform: Transform, calibration: Calibration, wary: bool = False) -> Decomposition:
    """Choose as the planner does. If `wary`, settle every doubt the costly way."""
    outer_lengths, length = split_shape(transform)
    tables, generation = calibration.tables(transform.precision), calibration.generation
    points, access = reach(transform), last_axis_access(transform)
    lines = transform.points // length

    def is_listed(length: int, role: AxisRole) -> bool:
        kernels = tables.kernels(role)
        return length == 1 or length in (kernels.measured if wary else kernels)

    def has_kernel(length: int, role: AxisRole) -> bool:
        if not is_listed(length, role) or not is_listed(length, _ALSO_DENSE.get(role, role)):
            return False
        is_real = role.startswith("real")
        if points >= INDEX_LIMIT and (wary or is_real or not has_one_radix(length)):
            return length == 1
        if role == "columns":
            enough_lines = LONG_COLUMN_SURE_LINES if wary else LONG_COLUMN_LINES
            return is_listed(length, "strided") or lines >= enough_lines
        enough_lines = LONG_KERNEL_SURE_LINES if wary else LONG_KERNEL_LINES
        return role == "strided" or length < LONG_KERNEL or lines >= enough_lines

    def plan_axis(length: int, role: AxisRole) -> Axis:
        if needs_padding(length):
            return plan_padding(length, transform, calibration)
        return Axis(length, Method.KERNEL if has_kernel(length, role) else Method.PASSES)

    outer = tuple([plan_axis(length, "strided") for length in outer_lengths])
    with_last = partial(Decomposition, transform, generation, outer, access=access)
    role = last_axis_role(transform, access)
    if transform.kind == "c2c":
        return with_last(plan_axis(length, role), Packing.NONE)
    if has_kernel(length, role):
        return with_last(Axis(length, Method.KERNEL), Packing.NONE)
    # Packing gathers the lines into a buffer, so their complex kernel sees no layout.
    if length % 2:
        return with_last(plan_axis(length, "contiguous"), Packing.PAIRED, second_buffer=True)
    second_buffer = generation.doubles_awkward_real and (
        is_awkward(length, tables.longest_fused)
        or is_awkward(transform.batch, tables.longest_fused)
        or (wary and transform.precision == "half" and _has_odd_half_batch(transform.batch))
    )
    return with_last(plan_axis(length // 2, "contiguous"), Packing.HALVED, second_buffer)


def plan_padding(length: int, transform: Transform, calibration: Calibration) -> Axis:
    axis = padded_axis(length, transform.precision, calibration)
    if axis.method is Method.FUSED and calibration.generation.pads_huge_fused_in_memory:
        complex_points = reach(transform) // (1 if transform.kind == "c2c" else 2)
        if complex_points >= INDEX_LIMIT:
            return Axis(length, Method.PADDED, 1 << (2 * length - 2).bit_length())
    return axis


def planner_status(plan: Decomposition) -> str:
    """What the planner answers, given enough memory."""
    spread = reach(plan.transform) / plan.transform.points  # above 1 where there are gaps
    if plan.last_lines * plan.last.length * spread < INDEX_LIMIT:
        return status.SUCCESS
    methods = {axis.method for axis in plan.axes}
    one_kernel = not plan.outer and plan.last.method is Method.KERNEL
    if Method.FUSED in methods and plan.generation.refuses_huge_fused:
        return status.INVALID_SIZE
    if plan.transform.precision == "half" and not one_kernel and plan.generation.refuses_huge_half:
        return status.INVALID_SIZE
    if any(axis.method is Method.PADDED and axis.length >= INDEX_LIMIT for axis in plan.axes):
        return status.INVALID_PLAN
    return status.SUCCESS


def is_awkward(count: int, longest_fused: int) -> bool:
    """Whether `count`, as a length, would be padded in memory. cuFFT asks this of the batch too."""
    return count > longest_fused and needs_padding(count)


def _has_odd_half_batch(batch: int) -> bool:
    return needs_padding(batch) or max(prime_factors(batch), default=1) > _HALF_BATCH_PRIME
