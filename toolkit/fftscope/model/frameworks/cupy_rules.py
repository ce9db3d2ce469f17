"""How `cupy.fft` carries out a call on its own plans, as it always did until CuPy 14.3."""

import math
from dataclasses import replace

from fftscope.core.amounts import format_bytes
from fftscope.core.array_layout import format_axes
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK
from fftscope.core.plan_call import INT_MAX
from fftscope.core.transform import Transform, with_layout
from fftscope.model.frameworks.allocation_sequence import Allocation, AllocationSequence
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.pool import PoolRules

NAME = "CuPy"
CACHE_NOTE = (
    "Its plan cache keeps the last 16 plans, each with its work area and tables: here {kept}. "
    "cupy.fft.config.get_plan_cache().clear() lets them go, the work areas to the pool."
)
POOL = PoolRules(lambda nbytes: nbytes, small_up_to=0, unsplit_rest=0, releases_for_plans=True)
_C2R_COPY = "CuPy copies the input of a C2R plan, because cuFFT may overwrite it."


def write(call: ArrayFft, script: AllocationSequence) -> Allocation:
    """Add the steps that follow the input's allocation, and return the output."""
    widened = None
    if call.precision == "half":
        call, widened = widen(call, script)
    if axes := _axes_of_one_plan(call):
        return _all_at_once(call, axes, script)
    if len(call.axes) > 1:
        script.explain(
            f"CuPy takes {format_axes(call.axes)} one at a time, each into a new array. One plan "
            "needs two or three neighbouring axes at one end of the array"
            + ("." if call.kind == "c2c" else ", with the halved one last.")
        )
    return _axis_by_axis(call, script, widened)


def widen(call: ArrayFft, script: AllocationSequence) -> tuple[ArrayFft, Allocation]:
    """A half-precision call as CuPy runs it, and the copy that it runs on."""
    if call.kind != "r2c":
        raise InputError(
            "CuPy has no complex type of half precision, so only rfftn takes half-precision "
            "data. Use single precision, or PyTorch."
        )
    single = replace(call, precision="single")
    widened = script.take(single.input_bytes)
    script.explain(
        f"CuPy computes in single precision, on a {format_bytes(widened.nbytes)} copy of the "
        "half-precision input."
    )
    return single, widened


def _axes_of_one_plan(call: ArrayFft) -> list[int] | None:
    axes = sorted(call.axes)
    # An array with one long axis counts as Fortran-ordered too, which rules out real plans.
    if call.kind != "c2c":
        stored = call.spectrum_shape if call.kind == "c2r" else call.shape
        if axes[-1] != call.axes[-1] or max(stored) == math.prod(stored):
            return None
    neighbours = axes[-1] - axes[0] == len(axes) - 1
    at_an_end = axes[0] == 0 or axes[-1] == len(call.shape) - 1
    return axes if 2 <= len(axes) <= MAX_RANK and neighbours and at_an_end else None


def _all_at_once(call: ArrayFft, axes: list[int], script: AllocationSequence) -> Allocation:
    lengths = [call.shape[axis] for axis in axes]
    batch = call.points // math.prod(lengths)
    stride = math.prod(call.shape[axes[-1] + 1 :])
    if axes[0] > 0:
        _check_int(math.prod(lengths), "distance between transforms")
    if call.kind == "c2r":
        script.take(call.input_bytes)
        script.explain(_C2R_COPY)
    transform = Transform(lengths, batch, call.kind, call.precision, inplace=False)
    if stride > 1:  # the batch is the fastest axis
        transform = with_layout(transform, istride=stride, idist=1, ostride=stride, odist=1)
    return _run(transform, script)


def _axis_by_axis(
    call: ArrayFft, script: AllocationSequence, widened: Allocation | None
) -> Allocation:
    last = len(call.shape) - 1
    passes = [(axis, "c2c") for axis in call.axes]
    if call.kind != "c2c":
        passes.pop()
        passes.insert(0 if call.kind == "r2c" else len(passes), (call.axes[-1], call.kind))

    spent = widened  # what only the next pass still needs
    is_view = False
    for axis, kind in passes:
        shape = call.spectrum_shape if kind == "c2c" else call.shape
        batch = math.prod(shape) // shape[axis]
        transform = Transform(shape[axis], batch, kind, call.precision, inplace=False)
        moved = axis != last or is_view
        copy = script.take(transform.buffer_bytes[0]) if moved or kind == "c2r" else None
        if moved:
            script.explain(f"CuPy copies the array to make axis {axis} contiguous.")
        elif copy:
            script.explain(_C2R_COPY)
        output = _run(transform, script)
        script.release(copy, spent)
        # The R2C pass's result stays referenced until the call returns.
        spent = None if kind == "r2c" else output
        is_view = axis != last
    return output


def _run(plan: Transform, script: AllocationSequence) -> Allocation:
    _check_int(max(plan.shape), "length")
    _check_int(plan.batch, "batch")
    if plan not in script.plans:
        script.take(script.plan(plan).work_bytes, is_work=True)
    output = script.take(plan.buffer_bytes[1])
    script.execute(plan)
    return output


def _check_int(count: int, what: str) -> None:
    if count > INT_MAX:
        raise InputError(
            f"CuPy's own plans give cuFFT the {what} as a 32-bit integer, and here it is "
            f"{count:,}. Split the array, or use PyTorch. From 14.3, most of cupy.fft has no such "
            "limit."
        )
