"""What the ledger knows of a live plan, and which memory its executions touch."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from fftscope.core.callsite import CallSite
from fftscope.core.errors import InputError
from fftscope.core.layout import BufferShape, Layout
from fftscope.core.layout_rules import check_in_place
from fftscope.core.transform import Transform, type_name, unchecked
from fftscope.findings.finding import FindingBuilder
from fftscope.findings.inventory import PlanTally
from fftscope.findings.resources import LiveResource


class Reach(NamedTuple):
    """Bytes from a side's pointer."""

    extent: int  # to its last element
    solid: int  # to its first gap, beyond which another plan's elements may lie between its own


class Reaches(NamedTuple):
    source: Reach
    target: Reach
    inplace: Reach


class PlanFacts(NamedTuple):
    """Worked out once for all like plans."""

    transform: Transform  # out of place, since the planner is not told
    type: str
    points: int
    reaches: Reaches | None  # None if its arguments describe no memory
    outputs_overlap: bool


class WorkArea(NamedTuple):
    """One that the caller gave."""

    pointer: int
    is_unmapped: bool
    was_in_buffer: bool  # one whose allocation was seen


class Access(Struct):
    stream: int
    tick: int
    site: CallSite
    role: str  # a transform's input, output or work area, or else a copy


@dataclass(eq=False, slots=True)
class LivePlan:
    held: LiveResource
    site: CallSite
    facts: PlanFacts | None = None
    tally: PlanTally | None = None
    work_bytes: int | None = None
    work_area: WorkArea | None = None
    ignored_layout: Layout | None = None  # until its first execution has been held against it
    ignored_finding: FindingBuilder | None = None
    last_run: Access | None = None
    sound_for: tuple[int | None, int | None, int] | None = None  # pointers, and allocations then


@lru_cache(maxsize=4096)
def facts_of(transform: Transform) -> PlanFacts:
    apart = unchecked(transform, inplace=False)
    name = type_name(transform.kind, transform.precision)
    sides = apart.buffer_shapes if apart.is_valid else ()
    if not sides or any(min(side.steps) < 0 for side in sides):
        return PlanFacts(apart, name, transform.points, None, outputs_overlap=False)
    source, target = sides
    shared = [_reach(side) for side in unchecked(apart, inplace=True).buffer_shapes]
    inplace = Reach(max(each.extent for each in shared), max(each.solid for each in shared))
    overlaps = apart.layout is not None and target.overlaps
    reaches = Reaches(_reach(source), _reach(target), inplace)
    return PlanFacts(apart, name, transform.points, reaches, overlaps)


@lru_cache(maxsize=1024)
def suits_one_buffer(transform: Transform) -> bool:
    try:
        check_in_place(*transform.buffer_shapes)
    except InputError:
        return False
    return True


def _reach(side: BufferShape) -> Reach:
    elements = 1
    for step, count in sorted(zip(side.steps, side.counts, strict=True)):
        if step <= elements:
            elements += step * (count - 1)
    return Reach(side.nbytes, elements * side.element_bytes)
