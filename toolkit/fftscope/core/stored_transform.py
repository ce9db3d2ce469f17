"""A transform as steps and measurements store it."""

from dataclasses import dataclass, field
from typing import Any, Self

from fftscope.core.layout import Layout
from fftscope.core.transform import Transform, unchecked


@dataclass(frozen=True)
class StoredTransform:
    """The keys by which a stored step or measurement names its transform."""

    shape: tuple[int, ...]
    batch: int
    kind: str
    precision: str
    layout: Layout | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, transform: Transform, **others: Any) -> Self:
        return cls(
            shape=transform.shape,
            batch=transform.batch,
            kind=transform.kind,
            precision=transform.precision,
            layout=transform.layout,
            **others,
        )

    @property
    def transform(self) -> Transform:
        """A plan has no placement. One with a layout counts as out of place, which suits any."""
        return unchecked(
            shape=self.shape,
            batch=self.batch,
            kind=self.kind,
            precision=self.precision,
            inplace=self.layout is None,
            layout=self.layout,
        )
