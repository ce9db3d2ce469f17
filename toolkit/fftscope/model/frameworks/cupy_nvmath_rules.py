"""How `cupy.fft` carries out a call from CuPy 14.3 on, through nvmath-python."""

from collections.abc import Sequence
from dataclasses import replace

from fftscope.core.array_layout import StridedArray, format_axes, plan_over
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK, REAL_BYTES
from fftscope.core.primes import has_large_prime
from fftscope.core.provenance import MODELLED
from fftscope.core.transform import Transform, with_layout
from fftscope.model.footprint import Footprint
from fftscope.model.frameworks import cupy_rules
from fftscope.model.frameworks.allocation_sequence import Allocation, AllocationSequence
from fftscope.model.frameworks.array_fft import ArrayFft

CACHE_NOTE = (
    "Its plan cache keeps the last 16 plans, with their tables but not their work areas: here "
    "{kept}. cupy.fft.config.get_plan_cache().clear() lets them go."
)
POOL = replace(cupy_rules.POOL, releases_for_plans=False)
_MOST_PADDED_WITH_CALLBACK = 32 * 1024  # bytes in a real line, under cuFFT 11.4


def why_not(call: ArrayFft) -> str | None:
    """Why CuPy leaves this call to its own plans, if it does."""
    if call.kind != "c2c" and len(call.axes) > MAX_RANK:
        return "CuPy uses its own plans, not nvmath's, for a real transform of over three axes."
    length = call.shape[call.axes[-1]]
    if call.kind == "c2r" and length % 2:
        return "CuPy uses its own plans, not nvmath's, when irfftn's halved axis has an odd length."
    is_long = length * REAL_BYTES[call.precision] > _MOST_PADDED_WITH_CALLBACK
    if call.kind == "c2r" and is_long and has_large_prime(length):
        return (
            "CuPy warns and uses its own plans, because cuFFT refuses nvmath's scaling callback on "
            "a long axis with a prime factor above 127."
        )
    return None


def write(call: ArrayFft, script: AllocationSequence) -> Allocation:
    """Add the steps that follow the input's allocation, and return the output."""
    source = StridedArray.dense(call.spectrum_shape if call.kind == "c2r" else call.shape)
    if call.precision == "half":
        call, copy = cupy_rules.widen(call, script)
        *others, halved = call.axes
        source = _gathered(source, [*sorted(others), halved])
        return _run(call, script, source, call.axes, copy)[0]
    if len(call.axes) <= MAX_RANK:
        return _pass(call, script, source, call.axes, None)[0]

    script.explain("CuPy takes three axes at a time, fastest first, and the later ones in place.")
    fastest_first = sorted(call.axes, key=lambda axis: (source.steps[axis], axis))
    output, source = _pass(call, script, source, sorted(fastest_first[:MAX_RANK]), None)
    for start in range(MAX_RANK, len(fastest_first), MAX_RANK):
        axes = sorted(fastest_first[start : start + MAX_RANK])
        output, source = _pass(call, script, source, axes, output)
    return output


def _pass(
    call: ArrayFft,
    script: AllocationSequence,
    source: StridedArray,
    axes: Sequence[int],
    private: Allocation | None,
) -> tuple[Allocation, StridedArray]:
    """One plan's work. `private` holds `source`, if that is CuPy's to overwrite."""
    try:
        _plan(call, source, axes, in_place=private is not None)
    except InputError:
        copy = script.take(call.input_bytes)
        script.explain(
            f"CuPy copies the array, since no plan reaches {format_axes(axes)} as stored."
        )
        done = _run(call, script, _gathered(source, axes), axes, copy)
        script.release(private)
        return done
    return _run(call, script, source, axes, private)


def _gathered(source: StridedArray, axes: Sequence[int]) -> StridedArray:
    """A copy in which `axes` come last, in this order."""
    others = [axis for axis in range(len(source.shape)) if axis not in axes]
    return StridedArray.dense(source.shape, [*others, *axes])


def _run(
    call: ArrayFft,
    script: AllocationSequence,
    source: StridedArray,
    axes: Sequence[int],
    private: Allocation | None,
) -> tuple[Allocation, StridedArray]:
    overwritten = private if call.kind == "c2c" else None
    plan, target = _plan(call, source, axes, in_place=overwritten is not None)
    second_copy, priced = None, script.price(plan)
    if call.kind == "c2r":
        script.take(REAL_BYTES[call.precision])  # the scale, which the plan's callback reads
        second_copy = script.take(call.input_bytes)
        script.explain("nvmath copies the input of a C2R plan, because cuFFT may overwrite it.")
        priced = _with_callback(priced, call.input_bytes)
        script.explain(
            "CuPy scales the result in a callback, for which cuFFT picks other kernels. The work "
            "area here is the plain plan's, and one plan in eight needs more or less."
        )
    work = script.take(script.plan(plan, priced).work_bytes, is_work=True)
    output = overwritten or script.take(call.output_bytes)
    script.execute(plan)
    script.release(work, second_copy, None if overwritten else private)
    return output, target


def _with_callback(plain: Footprint, spectrum_bytes: int) -> Footprint:
    """A plan that had no work area has been seen to gain one of up to two spectra."""
    doubt = plain.doubt_bytes if plain.work_bytes else max(plain.doubt_bytes, 2 * spectrum_bytes)
    return replace(plain, source=MODELLED, doubt_bytes=doubt)


def _plan(
    call: ArrayFft, source: StridedArray, axes: Sequence[int], in_place: bool
) -> tuple[Transform, StridedArray]:
    """With the output, where a new one has the batch first. An `InputError` if there is none."""
    target = source
    if not in_place:
        others = (axis for axis in range(len(call.shape)) if axis not in axes)
        order = [*source.slowest_first(others), *source.slowest_first(sorted(axes))]
        shape = call.shape if call.kind == "c2r" else call.spectrum_shape
        target = StridedArray.dense(shape, order)
    found = plan_over(source, target, axes, call.kind)
    dense = Transform(found.shape, found.batch, call.kind, call.precision, inplace=False)
    return with_layout(dense, **vars(found.layout)), target
