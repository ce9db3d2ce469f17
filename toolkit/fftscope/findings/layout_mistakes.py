"""Layouts that cuFFT plans with no error, and that cannot be what was meant."""

from collections.abc import Iterator
from functools import lru_cache

from fftscope.core.layout import INPUT_ARGUMENTS, OUTPUT_ARGUMENTS, Layout
from fftscope.core.layout_rules import describe_overlapping_outputs
from fftscope.core.transform import Transform, unchecked
from fftscope.findings.buffer_rules import BufferRules
from fftscope.findings.lifetimes import Lifetimes
from fftscope.findings.plan_use import LivePlan, PlanFacts

_FILLERS = (0, 1)  # what programs pass for an argument that they know to be ignored


def check_plan(lines: Lifetimes, plan: LivePlan, facts: PlanFacts, ignored: Layout | None) -> None:
    if facts.outputs_overlap:
        message = describe_overlapping_outputs(facts.transform.buffer_shapes[1])
        lines.mistake("overlapping_output", plan.site, message)
    if ignored is None or facts.reaches is None:
        return
    apart, inplace = (ignored_arguments(facts.transform, ignored, each) for each in (False, True))
    if apart or inplace:
        plan.ignored_layout = ignored
    if apart and inplace:
        plan.ignored_finding = lines.mistake("ignored_layout", plan.site, describe_ignored(apart))


def check_first_execution(
    lines: Lifetimes, buffers: BufferRules, plan: LivePlan, source: int, target: int
) -> None:
    """A real transform's distances depend on its placement, which only an execution shows."""
    ignored, plan.ignored_layout = plan.ignored_layout, None
    if not (ignored and plan.facts):
        return
    transform = unchecked(plan.facts.transform, inplace=source == target)
    if not (differences := ignored_arguments(transform, ignored, transform.inplace)):
        return
    tally = plan.ignored_finding or lines.mistake("ignored_layout", plan.site, "")
    if tally.count > 1:
        return
    tally.message = describe_ignored(differences)
    steps = (ignored.istride, ignored.idist), (ignored.ostride, ignored.odist)
    cramped = []
    for pointer, side, (stride, distance) in zip(
        (source, target), transform.dense_shapes, steps, strict=True
    ):
        distance = side.distance if distance in _FILLERS and stride in _FILLERS else distance
        stated = side.laid_out(side.embedding, max(1, stride), distance)
        if stated.steps != side.steps:
            room = buffers.room_at(pointer)
            cramped.append(room is not None and side.nbytes <= room < stated.nbytes)
    if cramped and all(cramped):
        tally.is_warning = True
        tally.message += " The buffer has room only for cuFFT's layout, so the result may be right."


@lru_cache(maxsize=1024)
def ignored_arguments(transform: Transform, given: Layout, inplace: bool) -> str:
    return "; ".join(_each_difference(unchecked(transform, inplace=inplace), given))


def _each_difference(transform: Transform, given: Layout) -> Iterator[str]:
    sides = zip(transform.dense_shapes, (INPUT_ARGUMENTS, OUTPUT_ARGUMENTS), strict=True)
    for side, (_, stride_name, distance_name) in sides:
        stride, distance = getattr(given, stride_name), getattr(given, distance_name)
        is_strided = stride not in _FILLERS and side.elements > side.batch
        if is_strided:
            yield f"{stride_name} 1, not {stride:,}"
        if (
            side.batch > 1
            and distance != side.distance
            and (is_strided or distance not in _FILLERS)
        ):
            yield f"{distance_name} {side.distance:,}, not {distance:,}"


def describe_ignored(differences: str) -> str:
    return f"With NULL embeddings cuFFT ignores strides and distances. It uses {differences}."
