"""What to change when a transform does not fit, each change with its new peak."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from fftscope.core.amounts import MIB, format_bytes, format_shape
from fftscope.core.errors import InputError
from fftscope.core.layout_pattern import varied
from fftscope.core.layout_rules import UNSUPPORTED_STRIDE, has_unsupported_stride
from fftscope.core.primes import has_large_prime, smooth_at_most
from fftscope.core.provenance import MODELLED
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform, contiguous
from fftscope.model.faster import NEARBY, padded_neighbours
from fftscope.model.footprint import Footprint, FootprintOf
from fftscope.model.model import Model
from fftscope.model.pages import PAGE_BYTES, round_up, usable_bytes
from fftscope.model.remedy import Remedy, RemedyContext, Subject, untimed
from fftscope.model.splits import slabs, split_batch

RESIZING_CAVEAT = "A new size moves the frequency bins, so it is wrong for circular correlation."
_LOWER_PRECISION = {"double": ("single", 7), "single": ("half", 3)}  # and its decimal digits
_LEAST_FOR_MORE_CARDS = 256 * MIB  # no card is short of less: free some memory instead


def rank_remedies(remedies: Iterable[Remedy]) -> tuple[Remedy, ...]:
    """First those that are enough, then those that keep the result, fastest first."""

    def rank(remedy: Remedy) -> tuple[object, ...]:
        seconds = 0 if remedy.changes_result else remedy.seconds or math.inf
        return not remedy.fits, remedy.fits is None, remedy.changes_result, seconds

    return tuple(sorted(remedies, key=rank))


def transform_context(
    transform: Transform, price: FootprintOf, model: Model, budget: int, plans: int = 1
) -> RemedyContext[Transform]:
    """For `plans` like plans of `transform`."""

    def other_plans(changed: Transform) -> int:
        one = price(changed)
        return max(0, one.times(plans).held_bytes - one.held_bytes)

    return RemedyContext(
        transform,
        tuple(range(transform.rank)),
        lambda changed: price(changed).times(plans),
        lambda changed: model.footprint(changed).times(plans),
        model.seconds,
        budget,
        other_plans,
    )


def for_transform(
    transform: Transform, price: FootprintOf, model: Model, budget: int, plans: int = 1
) -> Iterator[Remedy]:
    """Every remedy for `plans` like plans of `transform`."""
    context = transform_context(transform, price, model, budget, plans)
    yield from shared_work_area(context, price(transform), plans)
    yield from split_batch(context)
    yield from transpose(context)
    yield from in_place(context)
    yield from real_transform(context)
    if plans == 1 and not price(varied(transform, batch=1)).fits(budget):
        yield from slabs(transform, price, model, budget)
    yield from smooth_size(context)
    yield from lower_precision(context)
    yield from more_cards(transform.data_bytes, budget)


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
    yield from map(untimed, context.offer("transpose", advice, packed, caveat))


def in_place(context: RemedyContext[Transform]) -> Iterator[Remedy]:
    transform = context.subject
    if transform.inplace or transform.buffer_shapes[0].overlaps:
        return
    try:
        changed = varied(transform, inplace=True)
    except InputError:  # real columns have no room for their spectra
        return
    caveat = "The input is overwritten."
    if transform.kind != "c2c" and not changed.layout:
        caveat += f" Pad each real line to {2 * (transform.shape[-1] // 2 + 1):,} values."
    yield from context.offer("in_place", "Transform in place.", changed, caveat)


def real_transform(context: RemedyContext[Subject]) -> Iterator[Remedy]:
    if context.subject.kind != "c2c":
        return
    try:
        changed = context.changed(kind="r2c")
    except InputError:  # columns would need a second buffer, which takes back what R2C saves
        return
    caveat = "Only for real input. The output is the half of the spectrum that is not redundant."
    yield from context.offer("r2c", "If the data is real, use R2C.", changed, caveat)


def _cropped_shapes(context: RemedyContext[Subject]) -> Iterator[Subject]:
    """Smooth shapes below the subject's, nearest first."""
    subject, seen = context.subject, {context.subject.shape}
    for step in range(17):
        shape = list(subject.shape)
        for axis in context.axes:
            shape[axis] = smooth_at_most(math.ceil(shape[axis] * (1 - NEARBY * step / 16)))
        if tuple(shape) not in seen:
            seen.add(tuple(shape))
            with suppress(InputError):  # no power of two in half precision
                yield context.changed(shape=tuple(shape))


def smooth_size(context: RemedyContext[Subject]) -> Iterator[Remedy]:
    before = context.model(context.subject)

    def is_worth_cropping_to(smaller: Subject) -> bool:
        """Less data always takes less memory. A smooth size should save on the plan."""
        after = context.model(smaller)
        data_saved = before.data_bytes - after.data_bytes
        saves_more = before.needed_bytes - after.needed_bytes > 2 * data_saved + 2 * PAGE_BYTES
        is_awkward = any(map(has_large_prime, (context.subject.shape[n] for n in context.axes)))
        return after.fits(context.budget) and (saves_more or is_awkward)

    def offer(verb: str, changed: Subject) -> Iterator[Remedy]:
        advice = f"{verb} to the smooth size {format_shape(changed.shape)}."
        return context.offer("smooth_size", advice, changed, RESIZING_CAVEAT, changes_result=True)

    larger = padded_neighbours(context)
    if larger and larger[0].footprint.fits(context.budget):
        yield from offer("Pad with zeros", larger[0].subject)
        return
    if larger:
        leanest = min(larger, key=lambda each: each.footprint.needed_bytes)
        yield from offer("Pad with zeros", leanest.subject)
    if cropped := next(filter(is_worth_cropping_to, _cropped_shapes(context)), None):
        yield from offer("Crop", cropped)


def lower_precision(context: RemedyContext[Subject]) -> Iterator[Remedy]:
    if context.subject.precision not in _LOWER_PRECISION:
        return
    lower, digits = _LOWER_PRECISION[context.subject.precision]
    overflow = ", and values overflow at 65,504" if lower == "half" else ""
    caveat = f"About {digits} digits remain{overflow}."
    try:
        changed = replace(context.subject, precision=lower)
        if isinstance(changed, Transform) and has_unsupported_stride(*changed.buffer_shapes):
            caveat += f" {UNSUPPORTED_STRIDE}"
        advice = f"Use {lower} precision."
        yield from context.offer("lower_precision", advice, changed, caveat, changes_result=True)
    except InputError:  # half precision needs powers of two
        return


def shared_work_area(
    context: RemedyContext[Transform], one: Footprint, plans: int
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
            fits=shared.fits(context.budget),
            caveat="They must not execute at the same time.",
            parts=(context.subject,),
            resident_bytes=others,
            seconds=context.seconds(context.subject),
            seconds_source=MODELLED,
            executions=(1,),
        )


def more_cards(data_bytes: int, budget: int) -> Iterator[Remedy]:
    if data_bytes >= _LEAST_FOR_MORE_CARDS and data_bytes > usable_bytes(budget):
        advice = (
            "The data alone fills the budget. To keep it all on GPUs, use several: "
            "cufftXtSetGPUs within one machine, or cuFFTMp across machines."
        )
        yield Remedy("multi_gpu", advice, False, caveat="fftscope does not predict their memory.")
