"""The controls that choose a transform."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import ipywidgets as widgets
import traitlets

from fftscope.core.amounts import parse_count, parse_length
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK
from fftscope.core.primes import MAX_LENGTH
from fftscope.core.transform import KINDS, PRECISIONS, Transform, as_transform, checked
from fftscope.panels.layout_fields import LayoutFields
from fftscope.panels.widgets import Muted, sent_afterwards, show, styled, toggles

_TOP_OCTAVE = {1: 33, 2: 17, 3: 12}
_FIRST_EDGE = {1: 2**20, 2: 4096, 3: 256}
_TOP_BATCH_OCTAVE = 24


class _Slider(widgets.IntSlider):  # type: ignore[misc]
    """Each message costs a frame some milliseconds, so the page gets no echo of its own moves."""

    value = traitlets.CInt().tag(sync=True, echo_update=False)


class NumberField:
    """A logarithmic slider beside the typed value, which alone is authoritative."""

    def __init__(self, label: str, what: str, changed: Callable[["NumberField"], None]) -> None:
        self._what, self._changed = what, changed
        self._syncing = Muted()
        self._stops = [1]
        self.moves_with: list[NumberField] = [self]
        self.text = widgets.Text("1", description=label, layout={"width": "170px", "flex": "none"})
        self.slider = _Slider(readout=False, layout={"width": "auto", "flex": "1 1 0"})
        self.box = widgets.HBox([self.text, self.slider], layout={"align_items": "center"})
        self.slider.observe(self._slid, "value")
        self.text.observe(self._typed, "value")

    @property
    def value(self) -> int:
        if self._what == "size":
            return parse_length(self.text.value)
        return parse_count(self.text.value, self._what)

    @property
    def is_sliding(self) -> bool:
        """Whether the change now being reported came from the slider."""
        return bool(self._syncing)

    def configure(self, top_octave: int, powers_of_two: bool = False) -> None:
        # 1, 1.25, 1.5 and 1.75 times a power of two: every stop is a smooth size.
        quarters = (4,) if powers_of_two else (4, 5, 6, 7)
        stops = {(quarter << octave) // 4 for quarter in quarters for octave in range(top_octave)}
        self._stops = [*sorted(stops), 2**top_octave]
        with self._syncing:
            self.slider.max = len(self._stops) - 1
        self._follow_text()

    def _slid(self, _: object) -> None:
        if not self._syncing:
            parts = (part for field in self.moves_with for part in field.box.children)
            with self._syncing, sent_afterwards(parts):
                self.text.value = str(self._stops[self.slider.value])

    def _typed(self, _: object) -> None:
        self._follow_text()
        self._changed(self)

    def _follow_text(self) -> None:
        try:
            number = self.value
        except InputError:
            number = 0
        usable = 1 <= number <= MAX_LENGTH
        if usable and not self._syncing:
            with self._syncing:
                self.slider.value = bisect_right(self._stops, number) - 1


class TransformControls:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._muted = Muted()
        self._last_axis = 0
        self._given: Transform | None = None
        self._sizes_by_rank = {rank: [str(edge)] * rank for rank, edge in _FIRST_EDGE.items()}
        self.rank = toggles("Axes", [(f"{rank}-D", rank) for rank in _TOP_OCTAVE], 1)
        self.rank.layout.flex = "1 1 0"
        self.linked = widgets.Checkbox(
            True, description="Equal axes", indent=False, layout={"width": "96px", "flex": "none"}
        )
        self.sizes = [NumberField(f"Axis {n}", "size", self._size_moved) for n in range(MAX_RANK)]
        self.batch = NumberField("Batch", "batch", lambda _: self._notify())
        self.kind = toggles("Kind", [(kind.upper(), kind) for kind in KINDS], "c2c")
        self.precision = toggles("Precision", PRECISIONS, "single")
        self.inplace = toggles("Placement", [("in place", True), ("out of place", False)], True)
        self.layout = LayoutFields(self._notify)

        for axis, field in enumerate(self.sizes):
            styled(field.box, f"fs-axis-{axis}")
            field.moves_with = self.sizes
        styled(self.batch.box, "fs-batch")
        self.batch.configure(_TOP_BATCH_OCTAVE)
        self.shape_rows = [
            widgets.HBox([self.rank, self.linked]),
            *(field.box for field in self.sizes),
            self.batch.box,
        ]
        self.type_rows = [self.kind, self.precision, self.inplace]
        self.rank.observe(self._rank_changed, "value")
        self.linked.observe(lambda _: self._size_changed(self.sizes[self._last_axis]), "value")
        self.precision.observe(lambda _: self._lay_out_axes(), "value")
        for control in self.type_rows:
            control.observe(lambda _: self._notify(), "value")
        with self._muted:
            self._set_sizes(self._sizes_by_rank[self.rank.value])
        self._lay_out_axes()

    @property
    def transform(self) -> Transform:
        asked = self.unchecked_transform
        return checked(asked) if asked.layout else asked

    @property
    def unchecked_transform(self) -> Transform:
        """Its size is valid, but its layout may be one that cannot work."""
        shape = [field.value for field in self._active]
        plain = Transform(
            shape, self.batch.value, self.kind.value, self.precision.value, self.inplace.value
        )
        if self._given and self._given.shape == plain.shape:
            as_transform(self._given)  # which says again how its shape was read
        return self.layout.applied_to(plain)

    @property
    def varied_axes(self) -> tuple[int, ...]:
        """The axes that a size slider moves."""
        return tuple(range(self.rank.value)) if self.linked.value else (self._last_axis,)

    def set(self, transform: Transform) -> None:
        self._given = transform
        with self._as_one_change():
            self.rank.value = transform.rank
            self._set_sizes([str(edge) for edge in transform.shape])
            self.batch.text.value = str(transform.batch)
            self.kind.value, self.precision.value = transform.kind, transform.precision
            self.inplace.value = transform.inplace
            self.layout.set(transform)

    @property
    def _active(self) -> list[NumberField]:
        return self.sizes[: self.rank.value]

    @contextmanager
    def _as_one_change(self) -> Iterator[None]:
        with self._muted:
            yield
        self._notify()

    def _notify(self) -> None:
        if self._muted:
            return
        needs_two_buffers = self.layout.preset.value == "columns" and self.kind.value != "c2c"
        self.inplace.disabled = needs_two_buffers
        if needs_two_buffers and self.inplace.value:
            self.inplace.value = False  # which comes back here
        else:
            self._changed()

    def _set_sizes(self, texts: list[str]) -> None:
        for field, text in zip(self.sizes, texts, strict=False):
            field.text.value = text
        self.linked.value = len(set(texts)) == 1

    def _rank_changed(self, change: dict[str, int]) -> None:
        self._sizes_by_rank[change["old"]] = [f.text.value for f in self.sizes[: change["old"]]]
        self._last_axis = 0
        with self._as_one_change():
            self._set_sizes(self._sizes_by_rank[change["new"]])
            self._lay_out_axes()

    def _lay_out_axes(self) -> None:
        rank = self.rank.value
        self.sizes[0].text.description = "Length" if rank == 1 else "Axis 0"
        self.linked.layout.visibility = "hidden" if rank == 1 else None
        for axis, field in enumerate(self.sizes):
            show(field.box, axis < rank)
            field.configure(_TOP_OCTAVE[rank], powers_of_two=self.precision.value == "half")

    def _size_moved(self, source: NumberField) -> None:
        # Someone who types a second edge means it to differ from the first.
        if not (self._muted or source.is_sliding or source is self.sizes[0]):
            self._last_axis = self.sizes.index(source)
            self.linked.value = False
        self._size_changed(source)

    def _size_changed(self, source: NumberField) -> None:
        if self._muted:
            return
        self._last_axis = min(self.sizes.index(source), self.rank.value - 1)
        with self._as_one_change():
            if self.linked.value:
                for field in self._active:
                    field.text.value = source.text.value
