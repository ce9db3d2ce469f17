"""Unlike plans that run one after another, over shared buffers and one shared work area."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fftscope.core.amounts import format_bytes
from fftscope.core.errors import InputError
from fftscope.core.provenance import MODELLED, Source
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform
from fftscope.model import remedies
from fftscope.model.footprint import Footprint, FootprintOf, joint_source, joint_status
from fftscope.model.model import Model
from fftscope.model.pages import PAGE_BYTES
from fftscope.model.remedy import Remedy
from fftscope.model.splits import largest_chunk, usable_chunk


@dataclass(frozen=True)
class Stage:
    """docs/records.md describes each field."""

    transform: Transform
    input_buffer: int
    output_buffer: int
    status: str
    work_bytes: int
    plan_bytes: int
    source: Source


def stages_of(transforms: Sequence[Transform], price: FootprintOf) -> tuple[Stage, ...]:
    """Each reads what the one before wrote. Out of place, it writes to the other of two buffers."""
    stages, reads = [], 0
    for transform in transforms:
        own, writes = price(transform), reads if transform.inplace else 1 - reads
        stages.append(
            Stage(transform, reads, writes, own.status, own.work_bytes, own.plan_bytes, own.source)
        )
        reads = writes
    return tuple(stages)


def pipeline_footprint(transforms: Sequence[Transform], price: FootprintOf) -> Footprint:
    """The buffers come first, then every plan, and then the work area. Like stages share a plan."""
    plans = [price(transform) for transform in _distinct_plans(transforms)]
    held = most = 0
    for plan in plans:
        most, held = max(most, held + plan.planning_bytes), held + plan.plan_bytes
    work_bytes = max(plan.work_bytes for plan in plans)
    most_work_bytes = max(plan.work_bytes + plan.doubt_bytes for plan in plans)
    return Footprint(
        source=joint_source(plans),
        status=joint_status(plans),
        buffer_bytes=_buffer_bytes(stages_of(transforms, price)),
        work_bytes=work_bytes,
        plan_bytes=held,
        planning_bytes=most,
        # Plans that each found room in an open page alone may not find it together.
        doubt_bytes=most_work_bytes - work_bytes + (len(plans) - 1) * PAGE_BYTES,
    )


def _distinct_plans(transforms: Sequence[Transform]) -> list[Transform]:
    """One plan serves either placement, and a C2C plan either direction."""
    keys = {
        (t.shape, t.batch, t.kind, t.precision, t.layout, t.states_padding): t for t in transforms
    }
    return list(keys.values())


def _buffer_bytes(stages: Sequence[Stage]) -> tuple[int, ...]:
    sizes = [0, 0]
    for stage in stages:
        needs = stage.transform.buffer_bytes
        for buffer, nbytes in ((stage.input_buffer, needs[0]), (stage.output_buffer, needs[-1])):
            sizes[buffer] = max(sizes[buffer], nbytes)
    return tuple(filter(None, sizes))


def pipeline_reasons(transforms: Sequence[Transform], price: FootprintOf) -> Iterator[str]:
    areas = [price(transform).work_bytes for transform in _distinct_plans(transforms)]
    if not max(areas):
        return
    number = 1 + [price(transform).work_bytes for transform in transforms].index(max(areas))
    saved = sum(areas) - max(areas)
    alone = f" With one each, they would take {format_bytes(saved)} more." if saved else ""
    yield (
        f"The plans share one work area, which stage {number} sets: call "
        f"cufftSetAutoAllocation(plan, 0) before planning, and then cufftSetWorkArea.{alone}"
    )


def pipeline_remedies(
    transforms: Sequence[Transform], price: FootprintOf, model: Model, budget: int
) -> Iterator[Remedy]:
    whole = pipeline_footprint(transforms, price)

    def offer(
        name: str, advice: str, after: Footprint, caveat: str | None, seconds: float | None
    ) -> Iterator[Remedy]:
        is_better = after.needed_bytes < 0.98 * whole.needed_bytes or not succeeded(whole.status)
        if succeeded(after.status) and is_better:
            fits = after.fits(budget)
            remedy = Remedy(name, advice, False, after.peak_bytes, after.source, fits, caveat)
            yield replace(remedy, seconds=seconds, seconds_source=MODELLED) if seconds else remedy

    def over_same_buffers(changed: Sequence[Transform]) -> Footprint:
        return replace(pipeline_footprint(changed, price), buffer_bytes=whole.buffer_bytes)

    split = [_split(each, price, whole, budget) for each in transforms]
    pairs = list(zip(transforms, split, strict=True))
    parts = (
        f"in stage {n}, plan for {new.batch:,}"
        for n, (old, new) in enumerate(pairs, 1)
        if new != old
    )
    if chunks := "; ".join(parts):
        advice = f"Split the batch, moving the pointers through the data: {chunks}."
        rests = [
            replace(old, batch=old.batch % new.batch) for old, new in pairs if old.batch % new.batch
        ]
        caveat = "What is left over gets a plan of its own, which is counted." if rests else None
        seconds = sum(old.batch // new.batch * model.seconds(new) for old, new in pairs)
        seconds += sum(map(model.seconds, rests))
        yield from offer("split_batch", advice, over_same_buffers(split + rests), caveat, seconds)

    with suppress(InputError):  # some layout cannot work in place
        in_place = [replace(each, inplace=True) for each in transforms]
        caveat = "The input is overwritten, and real lines must be padded to hold their spectra."
        advice = "Transform every stage in place, which drops the second buffer."
        seconds = sum(map(model.seconds, in_place))
        yield from offer("in_place", advice, pipeline_footprint(in_place, price), caveat, seconds)

    alone = max((over_same_buffers([each]) for each in transforms), key=lambda f: f.needed_bytes)
    if succeeded(whole.status):
        advice = "Keep one plan at a time, and destroy it before making the next."
        caveat = "Every pass then pays for planning."  # whose time is not modelled
        yield from offer("one_plan_at_a_time", advice, alone, caveat, None)
    yield from remedies.more_cards(whole.data_bytes, budget)


def _split(stage: Transform, price: FootprintOf, whole: Footprint, budget: int) -> Transform:
    """A part of its batch that fits beside the pipeline's buffers and plans, if it needs one."""

    def beside(chunk: int) -> Footprint:
        part = price(replace(stage, batch=chunk))
        plan_bytes = whole.plan_bytes + (part.plan_bytes if chunk < stage.batch else 0)
        return replace(part, buffer_bytes=whole.buffer_bytes, plan_bytes=plan_bytes)

    if stage.batch == 1 or beside(stage.batch).fits(budget):
        return stage
    chunk = usable_chunk(stage, beside, largest_chunk(beside, -(-stage.batch // 2), budget), budget)
    return replace(stage, batch=chunk) if chunk and beside(chunk).fits(budget) else stage
