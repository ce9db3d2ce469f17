"""The controls that choose a layout: a preset, or cufftPlanMany's six arguments."""

from collections.abc import Callable
from contextlib import suppress

import ipywidgets as widgets

from fftscope.core.amounts import typed_shape
from fftscope.core.errors import InputError
from fftscope.core.layout import INPUT_ARGUMENTS, LAYOUT_ARGUMENTS, OUTPUT_ARGUMENTS, Layout
from fftscope.core.layout_pattern import PRESETS, in_same_pattern, with_preset
from fftscope.core.layout_rules import parse_layout
from fftscope.core.transform import Transform, checked, contiguous, unchecked
from fftscope.panels.widgets import FIELD_LAYOUT, Muted, styled, toggles

ROWS, CUSTOM = "rows", "custom"


class LayoutFields:
    """A custom layout that works follows the size in its pattern. One that does not stays as it
    was typed, so that changing the size or the placement can mend it.
    """

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._writing = Muted()
        self._example: Transform | None = None  # the custom layout, at the size it was given for
        self._last: Transform | None = None
        self.preset = styled(toggles("Layout", [*PRESETS, CUSTOM], ROWS), "fs-presets")
        layout = FIELD_LAYOUT | {"flex": "1 1 150px"}
        self.fields = {
            name: widgets.Text(description=name, placeholder="default", layout=layout)
            for name in LAYOUT_ARGUMENTS
        }
        self.preset.observe(self._preset_chosen, "value")
        for name, field in self.fields.items():
            styled(field, f"fs-{name}").observe(self._typed, "value")

    def applied_to(self, plain: Transform) -> Transform:
        """`plain` in the chosen layout, which is not validated: a broken one can be drawn."""
        if self.preset.value != CUSTOM:
            self._last = _in_preset(plain, self.preset.value)
        elif self._example is None or self._example.rank != plain.rank:
            self._last = self._as_typed(plain)
            if _works(self._last):
                self._example = self._last
        elif contiguous(self._example) == plain:
            self._last = self._example
        else:
            changes = {name: value for name, value in vars(plain).items() if name != "layout"}
            self._last = in_same_pattern(self._example, **changes)
        return self._last

    def set(self, transform: Transform) -> None:
        """Take its layout, without reporting a change."""
        plain, self._last = contiguous(transform), transform
        presets = [ROWS] if transform.layout is None else [self.preset.value, *PRESETS]
        alike = (name for name in presets if name != CUSTOM and _gives(name, plain, transform))
        with self._writing:
            self.preset.value = next(alike, CUSTOM)
        self._customise(transform)

    def follow(self, transform: Transform) -> None:
        """Show the arguments of `transform`, unless they came from what is typed there."""
        if self.preset.value == CUSTOM:
            if self._example is None or self._example.rank != transform.rank:
                return
            with suppress(InputError):
                if self._as_typed(contiguous(transform)) == transform:
                    return
        self._write(transform)

    def _as_typed(self, plain: Transform) -> Transform:
        given = {name: field.value for name, field in self.fields.items() if field.value.strip()}
        layout = parse_layout(given, *plain.dense_shapes) if given else None
        return unchecked(plain, layout=layout)

    def _customise(self, transform: Transform) -> None:
        if self.preset.value == CUSTOM:
            self._example = transform if _works(transform) else None
            self._write(transform)

    def _write(self, transform: Transform) -> None:
        with self._writing:
            for name, value in vars(Layout.of(*transform.buffer_shapes)).items():
                self.fields[name].value = typed_shape(value)

    def _preset_chosen(self, _: object) -> None:
        if not self._writing:
            if self._last is not None:
                self._customise(self._last)
            self._changed()

    def _typed(self, change: dict[str, object]) -> None:
        if self._writing:
            return
        self._example = None
        with self._writing:
            self.preset.value = CUSTOM
            # In place, C2C writes where it reads, so nobody should have to type that twice.
            if self._last is not None and self._last.inplace and self._last.kind == "c2c":
                for reads, writes in zip(INPUT_ARGUMENTS, OUTPUT_ARGUMENTS, strict=True):
                    if change["owner"] is self.fields[reads]:
                        self.fields[writes].value = change["new"]
        self._changed()


def _in_preset(plain: Transform, preset: str) -> Transform:
    laid_out = with_preset(plain, preset)
    # A single column is a row, so the curves and remedies should treat it as one.
    return contiguous(laid_out) if preset == "columns" and plain.batch == 1 else laid_out


def _gives(preset: str, plain: Transform, wanted: Transform) -> bool:
    try:
        return _in_preset(plain, preset) == wanted
    except InputError:
        return False


def _works(transform: Transform) -> bool:
    try:
        checked(transform)
    except InputError:
        return False
    return True
