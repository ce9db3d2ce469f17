"""What every live plot is drawn for, and what they all put on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol, TypeVar

import numpy as np

from fftscope.core.amounts import format_need_and_budget, format_seconds
from fftscope.core.errors import InputError
from fftscope.core.primes import format_factors, has_large_prime, is_smooth
from fftscope.core.provenance import MODELLED, time_source
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.fit.result import FitResult
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.landscape import Series
from fftscope.views.figures import style
from fftscope.views.live.frame import PLAIN_PIXELS, Reading
from fftscope.views.live.marks import Mark
from fftscope.views.live.sheet import Pane, key_for
from fftscope.views.parts import size_and_batch

Answer = TypeVar("Answer")

_POINT = {"linestyle": "", "markersize": 3.2, "markeredgewidth": 0.8}
_SORTS: dict[str, dict[str, Any]] = {
    "factors ≤ 7": _POINT | {"color": style.BLUE, "marker": "x"},
    "≤ 127": _POINT | {"color": style.ORANGE, "marker": "+"},
    "above 127": _POINT | {"color": style.PURPLE, "marker": ".", "markeredgewidth": 0},
}
SORT_KEYS = [key_for(look, label) for label, look in _SORTS.items()]
MARK_KEYS = [key_for(style.MARKERS[name], name) for name in ("your choice", "measured", "failed")]


class AnswersWhenReady(Protocol):
    def get(
        self, question: Callable[..., Answer], estimator: Estimator, *given: Any
    ) -> Answer | None:
        """`question(estimator, *given)`, or None for now: the frame is then drawn again."""


@dataclass(frozen=True)
class Setting:
    estimator: Estimator
    choice: Transform
    axes: tuple[int, ...]  # those that a size moves
    verdict: FitResult
    marks: Sequence[Mark]
    slow: AnswersWhenReady
    pixels: int = PLAIN_PIXELS  # across the picture

    @cached_property
    def sizes(self) -> TransformRange:
        return TransformRange.around(self.choice, self.axes)

    @cached_property
    def batches(self) -> TransformRange:
        return TransformRange.around(self.choice, ())

    @property
    def size_label(self) -> str:
        return style.size_label(self.choice.rank, self.axes)

    @property
    def time_source(self) -> str:
        return time_source(MODELLED, self.estimator.model.is_time_inferred)

    def chosen(self, family: TransformRange) -> int:
        return self.choice.shape[family.axes[0]] if family.axes else self.choice.batch

    def read(self, member: Transform) -> Reading:
        """What `fit` would say of it."""
        try:
            transform = replace(member)
        except InputError as error:
            return Reading(f"{size_and_batch(member)}: {error}")
        model, budget = self.estimator.model, self.estimator.budget
        footprint = model.footprint(transform)
        name = size_and_batch(transform, f" ({format_factors(transform.shape[self.axes[0]])})")
        if not succeeded(footprint.status):
            return Reading(
                f"{name}: cuFFT refuses it with {footprint.status} (modelled).", transform
            )
        needed, _ = format_need_and_budget(footprint.needed_bytes, budget)
        verdict = "fits" if footprint.fits(budget) else "does not fit"
        seconds = f"{format_seconds(model.seconds(transform))} ({self.time_source})"
        return Reading(f"{name}: needs {needed}, {verdict}; {seconds}.", transform)

    def plot(
        self, pane: Pane, family: TransformRange, series: Series, look: dict[str, Any]
    ) -> None:
        numbers = series.numbers
        pane.plot(*series, look, lambda index: self.read(family.member(numbers[index])))

    def plot_by_factors(self, pane: Pane, series: Series) -> None:
        """From the largest primes down, so that the rarer points lie on top."""
        sorts = np.array([_sort_of(size) for size in series.numbers])
        for sort, look in reversed(list(enumerate(_SORTS.values()))):
            chosen = (np.array(part)[sorts == sort].tolist() for part in series)
            self.plot(pane, self.sizes, Series(*chosen), look)

    def marks_in(self, family: TransformRange) -> list[tuple[int, Mark]]:
        numbered = ((self._number_of(family, mark.transform), mark) for mark in self.marks)
        return [(number, mark) for number, mark in numbered if number]

    def plot_marks(
        self, pane: Pane, placed: list[tuple[int, Mark]], height: Callable[[Mark], float | None]
    ) -> None:
        placed = [(number, mark) for number, mark in placed if height(mark)]
        if any(mark.record.source == MODELLED for _, mark in placed):
            pane.note("hollow: modelled", style.MUTED, "upper left")
        for name in dict.fromkeys(mark.marker for _, mark in placed):
            alike = [(number, mark) for number, mark in placed if mark.marker == name]
            pane.plot(
                [number for number, _ in alike],
                [height(mark) or 0 for _, mark in alike],
                style.MARKERS[name],
                lambda index, alike=alike: alike[index][1].reading(),  # type: ignore[misc]
            )

    def plot_choice(self, pane: Pane, number: int, height: float | None) -> None:
        """Draw it before the marks, so that a measurement of it is what the pointer reads."""
        if not succeeded(self.verdict.status) or height is None:
            pane.note("cuFFT refuses your choice")
        elif pane.holds(number, height):
            look = style.MARKERS["your choice"]
            pane.plot([number], [height], look, lambda _: self.read(self.choice))
            pane.start_keys_at(number, height)
        else:
            pane.note("your choice is off scale")

    def _number_of(self, family: TransformRange, transform: Transform) -> int | None:
        if transform == self.choice:
            return self.chosen(family)
        fixed = "batch" if family.axes else "shape"  # a quick way to pass over most
        is_alike = getattr(transform, fixed) == getattr(self.choice, fixed)
        return family.number_of(transform) if is_alike else None


@lru_cache(maxsize=8192)
def _sort_of(size: int) -> int:
    return 0 if is_smooth(size) else 2 if has_large_prime(size) else 1
