"""How `torch.fft` carries out a call."""

import math
from collections.abc import Sequence

from fftscope.core.amounts import MIB
from fftscope.core.array_layout import format_axes
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK
from fftscope.core.primes import is_power_of_two
from fftscope.core.provenance import MODELLED
from fftscope.core.status import SUCCESS
from fftscope.core.transform import Transform, with_layout
from fftscope.model.footprint import Footprint
from fftscope.model.frameworks.allocation_sequence import Allocation, AllocationSequence
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.pool import PoolRules
from fftscope.model.frameworks.tensor import Tensor
from fftscope.model.pages import round_up

NAME = "PyTorch"
CACHE_NOTE = (
    "Its plan cache keeps up to 4,096 plans, whose tables its own counters do not see: here "
    "{kept}. torch.backends.cuda.cufft_plan_cache.clear() lets them go."
)


def _segment_bytes(nbytes: int) -> int:
    return 20 * MIB if MIB < nbytes < 10 * MIB else round_up(nbytes)


POOL = PoolRules(_segment_bytes, small_up_to=MIB, unsplit_rest=MIB, releases_for_plans=False)


def halves_apart(axes: Sequence[int]) -> bool:
    """Whether a real transform's halved axis gets a plan of its own."""
    return len(axes) > MAX_RANK or tuple(axes[:2]) == (0, 1)


def plans_of(call: ArrayFft, stored: Tensor) -> tuple[Transform, ...]:
    """The plans that it runs on an input that lies as `stored` does."""
    script = AllocationSequence(lambda plan: Footprint(MODELLED, SUCCESS, (), 0, 0, 0))
    write(call, script, stored if all(stored.steps) else None)  # an expanded input is copied
    return tuple(script.plans)


def write(call: ArrayFft, script: AllocationSequence, stored: Tensor | None = None) -> Allocation:
    """Add the steps that follow the input's allocation, and return the output."""
    _check_half(call)
    spectrum = stored or Tensor.dense(call.spectrum_shape)
    signal = stored or Tensor.dense(call.shape)
    if call.kind == "c2c":
        return _complex_passes(call, script, spectrum, call.axes)[0]

    output = script.take(call.output_bytes)
    if not halves_apart(call.axes):
        if call.kind == "c2r":
            script.take(call.input_bytes)
            script.explain("PyTorch copies the input of irfftn, because cuFFT may overwrite it.")
        source = Tensor.dense(call.spectrum_shape) if call.kind == "c2r" else signal
        _run(call, script, source, call.axes, call.kind)
        return output

    *others, halved = call.axes
    script.explain(
        "PyTorch transforms the halved axis apart from the others, through a second spectrum, "
        + ("for over three axes." if len(call.axes) > MAX_RANK else "when the axes begin 0, 1.")
    )
    if call.kind == "c2r":
        _, spectrum = _complex_passes(call, script, spectrum, others)
        _run(call, script, spectrum, [halved], "c2r")
        return output
    spectrum = _run(call, script, signal, [halved], "r2c")
    return _complex_passes(call, script, spectrum, others, spare=output)[0]


def _complex_passes(
    call: ArrayFft,
    script: AllocationSequence,
    source: Tensor,
    axes: Sequence[int],
    spare: Allocation | None = None,
) -> tuple[Allocation, Tensor]:
    """Three axes at a time, fastest first, back and forth between two arrays.

    `spare` holds the source, where that may be overwritten.
    """
    output = script.take(call.spectrum_bytes)
    while True:
        axes = source.slowest_first(axes)
        source = _run(call, script, source, axes[-MAX_RANK:], "c2c")
        if not (axes := axes[:-MAX_RANK]):
            script.release(spare)
            return output, source
        script.explain("A plan has at most three axes, so PyTorch alternates between two arrays.")
        output, spare = spare or script.take(call.spectrum_bytes), output


def _run(
    call: ArrayFft, script: AllocationSequence, source: Tensor, axes: Sequence[int], kind: str
) -> Tensor:
    """Run one plan. Its output is dense, with the transformed axes fastest."""
    shape = call.spectrum_shape if kind == "c2c" else call.shape
    batch_axes = source.slowest_first(axis for axis in range(len(shape)) if axis not in axes)
    order = [*batch_axes, *axes]
    batch = math.prod(shape[axis] for axis in batch_axes)
    transform = Transform([shape[axis] for axis in axes], batch, kind, call.precision, False)
    copy_bytes, named = transform.buffer_bytes[0], format_axes(axes)
    stride = source.steps[axes[-1]] if source.shape[axes[-1]] > 1 else 1

    copy, plan = None, transform
    if not source.merges(batch_axes):
        copy = script.take(copy_bytes)
        script.plan(plan)
        script.explain(f"PyTorch copies the array to join the axes around {named} into one batch.")
    elif not source.nests(axes) or (call.precision == "half" and stride > 1):
        script.plan(plan)
        copy = script.take(copy_bytes)
        script.explain(f"PyTorch copies the array, since cuFFT cannot read {named} as stored.")
    else:
        distance = min((source.steps[a] for a in batch_axes if shape[a] > 1), default=1)
        embedding = source.embedding(axes)
        plan = with_layout(transform, inembed=embedding, istride=stride, idist=distance)
        script.plan(plan)
    work = script.take(script.plans[plan].work_bytes, is_work=True)
    script.execute(plan)
    script.release(work, copy)
    return Tensor.dense(call.shape if kind == "c2r" else call.spectrum_shape, order)


def _check_half(call: ArrayFft) -> None:
    for axis in call.axes:
        length = call.shape[axis]
        if call.precision == "half" and not is_power_of_two(length):
            above = 1 << length.bit_length()
            raise InputError(
                f"In half precision PyTorch transforms only powers of two, and axis {axis} has "
                f"{length} points. Use {above // 2} or {above}, or single precision."
            )
