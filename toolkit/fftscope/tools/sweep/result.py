"""What a sweep reports. docs/records.md describes each field."""

import csv
import io
from dataclasses import dataclass, fields
from typing import ClassVar, Self

from fftscope.core.amounts import typed_shape
from fftscope.core.layout import Layout
from fftscope.core.plan_call import layout_arguments
from fftscope.core.provenance import Provenance, Source
from fftscope.core.records import Record
from fftscope.core.transform import Transform, checked, unchecked
from fftscope.model.model import Model


@dataclass(frozen=True)
class SweepRow:
    """A figure that was not obtained is None. Those that are `estimated` are always the model's."""

    shape: tuple[int, ...]
    batch: int
    kind: str
    precision: str
    inplace: bool
    source: Source
    data_bytes: int
    estimated_needed_bytes: int
    estimated_seconds: float
    fits: bool | None = None
    status: str | None = None
    peak_bytes: int | None = None
    work_bytes: int | None = None
    plan_seconds: float | None = None
    execute_seconds: float | None = None
    execute_min_seconds: float | None = None
    execute_max_seconds: float | None = None
    problem: str | None = None
    layout: Layout | None = None
    time_inferred: bool | None = None  # of the model's times

    @classmethod
    def blank(cls, transform: Transform, source: Source, model: Model) -> Self:
        return cls(
            **vars(unchecked(transform)),  # its fields alone
            source=source,
            data_bytes=transform.data_bytes,
            estimated_needed_bytes=model.footprint(transform).needed_bytes,
            estimated_seconds=model.seconds(transform),
            time_inferred=model.is_time_inferred,
        )

    def __post_init__(self) -> None:
        """A stored row must name a transform that could be."""
        for name, value in vars(checked(self.transform)).items():
            object.__setattr__(self, name, value)  # as Transform spells it

    @property
    def transform(self) -> Transform:
        return unchecked(**{field.name: getattr(self, field.name) for field in fields(Transform)})


@dataclass(frozen=True)
class SweepResult(Record):
    record_kind: ClassVar[str] = "sweep"

    rows: tuple[SweepRow, ...]
    asked: int  # how many rows a complete one has
    complete: bool
    source: Source
    budget_bytes: int
    repeats: int
    time_inferred: bool
    provenance: Provenance
    notes: tuple[str, ...] = ()

    def to_csv(self) -> str:
        """The rows, with shapes and layouts as they are typed."""
        text = io.StringIO()
        writer = csv.DictWriter(text, [each.name for each in fields(SweepRow)], lineterminator="\n")
        writer.writeheader()
        for row in self.rows:
            layout = layout_arguments(row.layout) if row.layout else None
            writer.writerow(vars(row) | {"shape": typed_shape(row.shape), "layout": layout})
        return text.getvalue()
