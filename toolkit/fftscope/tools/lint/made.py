"""A call that makes a plan or a buffer, and one that executes a plan."""

from dataclasses import dataclass
from typing import NamedTuple

from fftscope.tools.lint.values import Value


class SideArguments(NamedTuple):
    embedding: tuple[Value, ...] | None  # None for NULL
    stride: Value
    distance: Value


class PlanArguments(NamedTuple):
    shape: tuple[Value, ...]
    batch: Value
    sides: tuple[SideArguments, SideArguments] | None  # None for a planner that takes no layout

    @property
    def values(self) -> list[Value]:
        values = [*self.shape, self.batch]
        for side in self.sides or ():
            values += [*side.embedding, side.stride, side.distance] if side.embedding else ()
        return values

    @property
    def are_constant(self) -> bool:
        return not any(each.unknowns for each in self.values)


@dataclass(eq=False, slots=True)
class Made:
    line: int
    name: str  # of its variable, as written
    is_plan: bool
    type: str | None = None  # a plan's cufftType, by its name
    arguments: PlanArguments | None = None  # None if they are not all understood
    nbytes: Value | None = None  # a buffer's
    nbytes_text: str = ""
    has_callback: bool = False
    is_transformed: bool = False  # an execution was given this buffer
    inplace: bool | None = None  # of a plan's first execution


class Operand(NamedTuple):
    text: str
    value: Value
    made: Made | None  # the buffer that it points into, if just one can be
    member: str | None  # or else the member or global that it is


class Execution(NamedTuple):
    line: int
    function: str
    source: Operand
    target: Operand

    @property
    def is_inplace(self) -> bool:
        return self.source.value.samples == self.target.value.samples
