"""What to change when a transform does not fit, each change with its new peak."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from fftscope.core.amounts import MIB, format_bytes, format_shape
from fftscope.core.errors import InputError
from fftscope.core.layout_pattern import varied
from fftscope.core.plan_call import layout_arguments
from fftscope.core.primes import smooth_at_least, smooth_at_most
from fftscope.core.provenance import MEASURED, MODELLED, Source
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform, contiguous
from fftscope.model.footprint import Footprint, FootprintOf
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.pages import PAGE_BYTES, round_up, usable_bytes

_LOWER_PRECISION = {"double": ("single", 7), "single": ("half", 3)}  # and its decimal digits
_NEARBY = 0.125
_LEAST_FOR_MORE_CARDS = 256 * MIB  # no card is short of less: free some memory instead
_PAD_THE_LAST = "Fill up the last part with zeros, so that one plan serves."

Subject = TypeVar("Subject", Transform, ArrayFft)


@dataclass(frozen=True)
class Remedy:
    id: str
    advice: str
    changes_result: bool
    peak_bytes: int | None = None
    source: Source | None = None
    fits: bool | None = None
    caveat: str | None = None
    chunk: int | None = None
    parts: tuple[Transform, ...] = ()  # what cuFFT then runs, one at a time
    resident_bytes: int = 0  # held beside each part's own buffers
    confirmed: bool | None = None
    confirmation: str | None = None


@dataclass(frozen=True)
class RemedyContext(Generic[Subject]):
    """A transform or a framework's call, and how to price its variations."""

    subject: Subject
    axes: tuple[int, ...]
    price: Callable[[Subject], Footprint]
    model: Callable[[Subject], Footprint]  # for choosing among many, which a planner is slow at
    budget: int
    resident: Callable[[Subject], int] = lambda subject: 0

    def offer(
        self,
        name: str,
        advice: str,
        changed: Subject,
        caveat: str | None = None,
        *,
        changes_result: bool = False,
    ) -> Iterator[Remedy]:
        """The remedy, if it needs less than the original."""
        before, after = self.price(self.subject), self.price(changed)
        if succeeded(after.status) and (
            after.needed_bytes < before.needed_bytes or not succeeded(before.status)
        ):
            yield Remedy(
                name,
                advice,
                changes_result,
                after.peak_bytes,
                after.source,
                after.fits(self.budget),
                caveat,
                parts=(changed,) if isinstance(changed, Transform) else (),
                resident_bytes=self.resident(changed),
            )


def _changed(subject: Subject, **changes: Any) -> Subject:
    """A layout follows in its pattern. An `InputError` says that there is no such transform."""
    if isinstance(subject, ArrayFft):
        return replace(subject, **changes)
    return varied(subject, **changes)


def rank_remedies(remedies: Iterable[Remedy]) -> tuple[Remedy, ...]:
    """First those that are enough, then those that keep the result, then in the order offered."""
    return tuple(sorted(remedies, key=lambda r: (not r.fits, r.fits is None, r.changes_result)))


def for_transform(
    transform: Transform, price: FootprintOf, model: FootprintOf, budget: int, plans: int = 1
) -> Iterator[Remedy]:
    """Every remedy for `plans` like plans of `transform`."""

    def other_plans(changed: Transform) -> int:
        one = price(changed)
        return max(0, one.times(plans).held_bytes - one.held_bytes)

    context = RemedyContext(
        transform,
        tuple(range(transform.rank)),
        lambda changed: price(changed).times(plans),
        lambda changed: model(changed).times(plans),
        budget,
        other_plans,
    )
    yield from shared_work_area(transform, price(transform), plans, budget)
    yield from split_batch(context)
    yield from transpose(context)
    yield from in_place(context)
    yield from real_transform(context)
    if plans == 1 and not price(varied(transform, batch=1)).fits(budget):
        yield from slabs(transform, price, budget)
    yield from smooth_size(context)
    yield from lower_precision(context)
    yield from more_cards(transform.data_bytes, budget)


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

    def rest_fits(chunk: int) -> bool:
        return not whole.batch % chunk or on_card(whole.batch % chunk).fits(budget)

    most = -(-whole.batch // 2)
    chunk = largest_chunk(on_card, most, budget)
    stays = (
        on_card(chunk).fits(budget)
        and on_card(chunk).needed_bytes < on_card(whole.batch).needed_bytes
    )
    # A smaller batch with a large prime can cost more.
    while stays and not (rest_fits(chunk) and keeps_alignment(whole, chunk)):
        stays = chunk > 1
        chunk = smooth_at_most(max(1, chunk - 1))
    if not stays:
        chunk = largest_chunk(lambda n: context.price(varied(whole, batch=n)), most, budget)
    calls, rest = divmod(whole.batch, chunk)
    advice = f"Split the batch: plan for {chunk:,}, and execute {calls + bool(rest):,} times, "
    if not stays:
        part = varied(whole, batch=chunk)
        advice += "copying each part to the card and back."
        offers = context.offer("split_batch", advice, part, _PAD_THE_LAST if rest else None)
        yield from (replace(remedy, chunk=chunk) for remedy in offers)
        return
    part = replace(whole, batch=chunk)
    sizes = (chunk, rest) if rest else (chunk,)
    peak = max(map(on_card, sizes), key=lambda footprint: footprint.peak_bytes)
    others = sum(map(round_up, whole.buffer_bytes)) - sum(map(round_up, part.buffer_bytes))
    yield Remedy(
        "split_batch",
        advice + "moving the pointer through the data, which stays on the card.",
        changes_result=False,
        peak_bytes=peak.peak_bytes,
        source=peak.source,
        fits=all(on_card(size).fits(budget) for size in sizes),
        caveat=f"The last {rest:,} need their own plan, once the first is destroyed."
        if rest
        else None,
        chunk=chunk,
        parts=tuple(replace(whole, batch=size) for size in sizes),
        resident_bytes=context.resident(part) + others,
    )


def keeps_alignment(whole: Transform, chunk: int) -> bool:
    """cuFFT refuses a pointer to real data that is not aligned to a complex value."""
    return all(side.is_complex or side.distance * chunk % 2 == 0 for side in whole.buffer_shapes)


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
        yield replace(remedy, chunk=chunk)


def transpose(context: RemedyContext[Transform]) -> Iterator[Remedy]:
    strided, packed = context.subject, contiguous(context.subject)
    before, after = context.price(strided), context.price(packed)
    if before.needed_bytes - after.needed_bytes <= 2 * PAGE_BYTES and succeeded(before.status):
        return
    is_across = any(side.stride > 1 for side in strided.buffer_shapes)
    verb = "Transpose" if is_across else "Pack"
    advice = f"{verb} the data on its way to the card, so that each transform is contiguous."
    caveat = (
        "The output is contiguous too. Doing that on the card takes a second buffer of "
        f"{format_bytes(strided.buffer_bytes[0])}, which is not counted."
    )
    yield from context.offer("transpose", advice, packed, caveat)


def in_place(context: RemedyContext[Transform]) -> Iterator[Remedy]:
    transform = context.subject
    if transform.inplace or transform.buffer_shapes[0].overlaps:
        return
    try:
        changed = varied(transform, inplace=True)
    except InputError:  # real columns have no room for their spectra
        return
    caveat = "The input is overwritten."
    if changed.layout and changed.layout != transform.layout:
        caveat += f" The layout becomes {layout_arguments(changed.layout)}."
    elif transform.kind != "c2c" and not changed.layout:
        caveat += f" Pad each real line to {2 * (transform.shape[-1] // 2 + 1):,} values."
    yield from context.offer("in_place", "Transform in place.", changed, caveat)


def real_transform(context: RemedyContext[Subject]) -> Iterator[Remedy]:
    if context.subject.kind != "c2c":
        return
    try:
        changed = _changed(context.subject, kind="r2c")
    except InputError:  # columns would need a second buffer, which takes back what R2C saves
        return
    caveat = "Only for real input. The output is the half of the spectrum that is not redundant."
    yield from context.offer("r2c", "If the data is real, use R2C.", changed, caveat)


def _nearby_shapes(context: RemedyContext[Subject], larger: bool) -> Iterator[Subject]:
    """Smooth shapes on one side of the subject's, nearest first."""
    subject, seen = context.subject, {context.subject.shape}
    for step in range(17):
        stretch = _NEARBY * step / 16
        shape = list(subject.shape)
        for axis in context.axes:
            edge = shape[axis]
            shape[axis] = (
                smooth_at_least(int(edge * (1 + stretch)))
                if larger
                else smooth_at_most(math.ceil(edge * (1 - stretch)))
            )
        if tuple(shape) not in seen:
            seen.add(tuple(shape))
            try:
                yield _changed(subject, shape=tuple(shape))
            except InputError:  # past the largest transform, or no power of two in half precision
                continue


def smooth_size(context: RemedyContext[Subject]) -> Iterator[Remedy]:
    def fits(subject: Subject) -> bool:
        return context.model(subject).fits(context.budget)

    def offer(verb: str, changed: Subject) -> Iterator[Remedy]:
        advice = f"{verb} to the smooth size {format_shape(changed.shape)}."
        caveat = "The frequency bins move, so this is wrong for circular correlation."
        return context.offer("smooth_size", advice, changed, caveat, changes_result=True)

    larger = list(_nearby_shapes(context, larger=True))
    enough = next(filter(fits, larger), None)
    if padded := enough or next(iter(larger), None):
        yield from offer("Pad with zeros", padded)
    if not enough and (cropped := next(filter(fits, _nearby_shapes(context, larger=False)), None)):
        yield from offer("Crop", cropped)


def lower_precision(context: RemedyContext[Subject]) -> Iterator[Remedy]:
    if context.subject.precision not in _LOWER_PRECISION:
        return
    lower, digits = _LOWER_PRECISION[context.subject.precision]
    overflow = ", and values overflow at 65,504" if lower == "half" else ""
    caveat = f"About {digits} digits remain{overflow}."
    try:
        changed = replace(context.subject, precision=lower)
        advice = f"Use {lower} precision."
        yield from context.offer("lower_precision", advice, changed, caveat, changes_result=True)
    except InputError:  # half precision needs powers of two
        return


def slabs(transform: Transform, price: FootprintOf, budget: int) -> Iterator[Remedy]:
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
            yield Remedy(
                "slabs",
                f"Go axis by axis: keep the data {home}, and gather {chunk:,} lines at a time "
                "into a slab for a batched 1-D plan.",
                changes_result=False,
                peak_bytes=resident + max(footprint.peak_bytes for footprint in footprints),
                source=MEASURED if all(f.source == MEASURED for f in footprints) else MODELLED,
                fits=True,
                caveat=f"Slower: every axis copies the data out and back. {_PAD_THE_LAST}",
                chunk=chunk,
                parts=parts,
                resident_bytes=resident,
            )
            return


def shared_work_area(
    transform: Transform, one: Footprint, plans: int, budget: int
) -> Iterator[Remedy]:
    if plans > 1 and one.work_bytes and succeeded(one.status):
        others = round_up((plans - 1) * one.crowded_bytes)
        shared = replace(
            one, plan_bytes=one.plan_bytes + others, planning_bytes=one.planning_bytes + others
        )
        yield Remedy(
            "share_work_area",
            f"Give the {plans:,} plans one work area of {format_bytes(one.work_bytes)}, with "
            "cufftSetAutoAllocation(plan, 0) and cufftSetWorkArea.",
            changes_result=False,
            peak_bytes=shared.peak_bytes,
            source=MODELLED,
            fits=shared.fits(budget),
            caveat="They must not execute at the same time.",
            parts=(transform,),
            resident_bytes=others,
        )


def more_cards(data_bytes: int, budget: int) -> Iterator[Remedy]:
    if data_bytes >= _LEAST_FOR_MORE_CARDS and data_bytes > usable_bytes(budget):
        advice = (
            "The data alone fills the budget. To keep it all on GPUs, use several: "
            "cufftXtSetGPUs within one machine, or cuFFTMp across machines."
        )
        yield Remedy("multi_gpu", advice, False, caveat="fftscope does not predict their memory.")
