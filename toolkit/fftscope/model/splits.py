"""The remedies that do the same work in parts."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

from fftscope.core.layout_pattern import varied
from fftscope.core.primes import smooth_at_most
from fftscope.core.provenance import MODELLED
from fftscope.core.transform import Transform
from fftscope.model.footprint import Footprint, FootprintOf, joint_source
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.model import Model
from fftscope.model.pages import round_up
from fftscope.model.remedy import Remedy, RemedyContext, untimed

_PAD_THE_LAST = "Fill up the last part with zeros, so that one plan serves."


def largest_chunk(price: Callable[[int], Footprint], most: int, budget: int) -> int:
    """A large count up to `most` whose upper bound fits, or 1."""

    def fails(count: int) -> bool:
        footprint = price(count)
        return not footprint.fits(budget) or footprint.needed_bytes + footprint.doubt_bytes > budget

    if not fails(most):
        return most
    # Smooth counts only: a large prime in the batch can double a real transform's work area.
    fitting = bisect_left(range(1, most), True, key=lambda count: fails(smooth_at_most(count)))
    return smooth_at_most(max(1, fitting))


def split_batch(context: RemedyContext[Transform]) -> Iterator[Remedy]:
    whole, budget = context.subject, context.budget
    if whole.batch == 1:
        return

    def on_card(chunk: int) -> Footprint:
        part = context.price(replace(whole, batch=chunk))
        return replace(part, buffer_bytes=whole.buffer_bytes)

    most = -(-whole.batch // 2)
    chunk = largest_chunk(on_card, most, budget)
    stays = (
        on_card(chunk).fits(budget)
        and on_card(chunk).needed_bytes < on_card(whole.batch).needed_bytes
    )
    if stays:
        chunk = usable_chunk(whole, on_card, chunk, budget)
        stays = chunk > 0
    if not stays:
        chunk = largest_chunk(lambda n: context.price(varied(whole, batch=n)), most, budget)
    calls, rest = divmod(whole.batch, chunk)
    advice = f"Split the batch: plan for {chunk:,}, and execute {calls + bool(rest):,} times, "
    if not stays:
        part = varied(whole, batch=chunk)
        advice += "copying each part to the card and back."
        offers = context.offer("split_batch", advice, part, _PAD_THE_LAST if rest else None)
        yield from (replace(untimed(remedy), chunk=chunk) for remedy in offers)
        return
    part = replace(whole, batch=chunk)
    sizes = (chunk, rest) if rest else (chunk,)
    parts = tuple(replace(whole, batch=size) for size in sizes)
    executions = (calls, 1) if rest else (calls,)
    peak = max(map(on_card, sizes), key=lambda footprint: footprint.peak_bytes)
    others = sum(map(round_up, whole.buffer_bytes)) - sum(map(round_up, part.buffer_bytes))
    yield Remedy(
        "split_batch",
        advice + "moving the pointer through the data, which stays on the card.",
        changes_result=False,
        peak_bytes=peak.peak_bytes,
        source=peak.source,
        fits=all(on_card(size).fits(budget) for size in sizes),
        caveat=" ".join(_moving_caveats(whole, chunk)) or None,
        chunk=chunk,
        parts=parts,
        resident_bytes=context.resident(part) + others,
        seconds=sum(n * context.seconds(each) for n, each in zip(executions, parts, strict=True)),
        seconds_source=MODELLED,
        executions=executions,
    )


def _moving_caveats(whole: Transform, chunk: int) -> Iterator[str]:
    if layout := whole.layout:
        yield (
            f"The layout stays as it is. Each time, the input moves by {chunk * layout.idist:,} "
            f"elements and the output by {chunk * layout.odist:,}."
        )
    if rest := whole.batch % chunk:
        yield f"The last {rest:,} need their own plan, once the first is destroyed."


def usable_chunk(
    whole: Transform, price: Callable[[int], Footprint], most: int, budget: int
) -> int:
    """The largest smooth count up to `most` that a pointer can move through the data by, or 0.

    What is left over must fit too, and with a large prime it can cost more. cuFFT also refuses a
    pointer to real data that is not aligned to a complex value.
    """
    chunk = most
    while chunk:
        rest, sides = whole.batch % chunk, whole.buffer_shapes
        is_aligned = all(side.is_complex or side.distance * chunk % 2 == 0 for side in sides)
        if is_aligned and (not rest or price(rest).fits(budget)):
            break
        chunk = smooth_at_most(chunk - 1) if chunk > 1 else 0
    return chunk


def split_call(context: RemedyContext[ArrayFft]) -> Iterator[Remedy]:
    call = context.subject
    spare = [axis for axis in range(len(call.shape)) if axis not in call.axes]
    axis = max(spare, key=lambda axis: call.shape[axis], default=None)
    if axis is None or call.shape[axis] == 1:
        return

    def sliced(count: int) -> ArrayFft:
        return replace(call, shape=(*call.shape[:axis], count, *call.shape[axis + 1 :]))

    most = -(-call.shape[axis] // 2)
    chunk = largest_chunk(lambda count: context.price(sliced(count)), most, context.budget)
    advice = f"Split axis {axis} into slices of {chunk:,}, with one slice on the card at a time."
    caveat = _PAD_THE_LAST if call.shape[axis] % chunk else None
    for remedy in context.offer("split_batch", advice, sliced(chunk), caveat):
        yield replace(untimed(remedy), chunk=chunk)


def slabs(transform: Transform, price: FootprintOf, model: Model, budget: int) -> Iterator[Remedy]:
    """A multi-dimensional FFT is 1-D FFTs along each axis in turn, and lines are independent."""
    if sum(edge > 1 for edge in transform.shape) < 2:
        return
    spectrum = transform.buffer_shapes[0 if transform.kind == "c2r" else 1].shape
    points = math.prod(spectrum) * transform.batch
    axes = [
        Transform(
            edge,
            points // bins,
            transform.kind if axis == transform.rank - 1 else "c2c",
            transform.precision,
        )
        for axis, (edge, bins) in enumerate(zip(transform.shape, spectrum, strict=True))
    ]
    for resident in (sum(map(round_up, transform.buffer_bytes)), 0):
        room = budget - resident
        chunk = min(
            largest_chunk(lambda n, a=axis: price(replace(a, batch=n)), axis.batch, room)  # type: ignore[misc]
            for axis in axes
        )
        parts = tuple(dict.fromkeys(replace(axis, batch=chunk) for axis in axes))
        footprints = [price(part) for part in parts]
        if all(footprint.fits(room) for footprint in footprints):
            home = "on the card" if resident else "in host memory"
            remedy = Remedy(
                "slabs",
                f"Go axis by axis: keep the data {home}, and gather {chunk:,} lines at a time "
                "into a slab for a batched 1-D plan.",
                changes_result=False,
                peak_bytes=resident + max(footprint.peak_bytes for footprint in footprints),
                source=joint_source(footprints),
                fits=True,
                caveat=f"Slower: every axis copies the data out and back. {_PAD_THE_LAST}",
                chunk=chunk,
                parts=parts,
                resident_bytes=resident,
                seconds=sum(_slab_seconds(model, axis, chunk) for axis in axes),
                seconds_source=MODELLED,
            )
            yield remedy if resident else untimed(remedy)
            return


def _slab_seconds(model: Model, axis: Transform, chunk: int) -> float:
    """Each slab is gathered, transformed and scattered."""
    slab = model.duration(replace(axis, batch=chunk))
    return math.ceil(axis.batch / chunk) * (slab.seconds + 2 * slab.copy_seconds)
