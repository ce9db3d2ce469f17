"""Everything that poses a question: the transform, the device, the model and the budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import ipywidgets as widgets

from fftscope.core.amounts import format_bytes, parse_amount
from fftscope.core.provenance import MEASURED, DeviceInfo
from fftscope.model.choose import ModelOptions
from fftscope.model.known_cards import START_BYTES
from fftscope.model.model import Model
from fftscope.panels.controls import TransformControls
from fftscope.panels.model_fields import ModelFields
from fftscope.panels.widgets import FIELD_LAYOUT, Muted, row, styled
from fftscope.tools.devices.devices import list_devices


class BudgetField:
    """An empty amount is the device's default."""

    def __init__(self, changed: Callable[[], None]) -> None:
        hint = "all that is free, or such as 1.5GB"
        text = widgets.Text(description="Budget", placeholder=hint, layout=FIELD_LAYOUT)
        self.text = styled(text, "fs-budget")
        self.text.observe(lambda _: changed(), "value")

    @property
    def value(self) -> int | None:
        return parse_amount(self.text.value) if self.text.value.strip() else None

    def set(self, budget: int | str | None) -> None:
        self.text.value = "" if budget is None else str(budget)


class ChooserState(NamedTuple):
    device: DeviceInfo
    card: str
    version: str
    budget: str


class DeviceChooser:
    """Only the emulated device stands in for another card or CUDA, so choosing one chooses it."""

    def __init__(self, backend: str, asked: ModelOptions, changed: Callable[[], None]) -> None:
        self._changed, self._adjusting = changed, Muted()
        self.fields = ModelFields(asked, self._model_chosen)
        profile = self.fields.options.profile
        found = list_devices(backend, profile=profile)
        devices = list(found.devices)
        if found.source == MEASURED:
            devices += list_devices("emulated", profile=profile).devices
        self._emulated = devices[-1]
        self._seen_free: dict[DeviceInfo, int] = {}
        self.budget = BudgetField(self._report_change)
        self.device = widgets.Dropdown(
            description="Device",
            options=[(_label(device), device) for device in devices],
            value=self._emulated if self.fields.is_set else devices[0],
            layout=FIELD_LAYOUT,
        )
        self.device.observe(lambda _: self._device_chosen(), "value")
        self.rows = [
            styled(widgets.VBox([row(self.device, self.budget.text), self.fields.box]), "fs-group")
        ]
        self.notes = found.notes

    @property
    def model(self) -> Model:
        return self.fields.model.on(self.device.value)

    @property
    def budget_bytes(self) -> int:
        """The typed budget, or what the device has free."""
        return self.budget.value or self._free_bytes

    @property
    def runnable_bytes(self) -> int:
        """The budget that a run gets: a real card cannot give more than it has free."""
        if self.device.value.source == MEASURED:
            return min(self.budget_bytes, self._free_bytes)
        return self.budget_bytes

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that put a command on the chosen device, under the typed budget."""
        device = self.device.value
        where = {"backend": device.backend, "device": device.index, "budget": self.budget.value}
        return where | self.fields.options._asdict()

    @property
    def state(self) -> ChooserState:
        return ChooserState(*(control.value for control in self._controls))

    @state.setter
    def state(self, state: ChooserState) -> None:
        with self._as_one_change():
            for control, value in zip(self._controls, state, strict=True):
                control.value = value

    def state_for(self, used: DeviceInfo, budget: int) -> ChooserState:
        """What comes nearest, on this machine, to the device and budget of a stored record."""
        written = format_bytes(budget)
        typed = written if parse_amount(written) == budget else str(budget)
        for _, device in self.device.options:
            is_same = (device.name, device.cufft_version) == (used.name, used.cufft_version)
            if is_same and device.source == MEASURED:
                return ChooserState(device, *self.fields.nearest_to(None), typed)
        return ChooserState(self._emulated, *self.fields.nearest_to(used), typed)

    def saw_free(self, device: DeviceInfo, nbytes: int) -> None:
        self._seen_free[device] = nbytes

    @property
    def _controls(self) -> tuple[Any, ...]:
        return self.device, self.fields.card, self.fields.version, self.budget.text

    @property
    def _free_bytes(self) -> int:
        device = self.device.value
        if device.source != MEASURED:
            return self.model.emulated_device().total_bytes
        # A card is listed before it has a context, and a budget is counted after.
        free = (device.free_bytes or device.total_bytes) - START_BYTES
        return self._seen_free.get(device, max(1, free))

    def _model_chosen(self) -> None:
        if not self._adjusting:
            with self._as_one_change():
                if self.fields.is_set:
                    self.device.value = self._emulated

    def _device_chosen(self) -> None:
        if not self._adjusting:
            with self._as_one_change():
                if self.device.value.source == MEASURED:
                    self.fields.clear()

    def _report_change(self) -> None:
        if not self._adjusting:
            self._changed()

    @contextmanager
    def _as_one_change(self) -> Iterator[None]:
        with self._adjusting:
            yield
        self._report_change()


class TransformChooser(DeviceChooser):
    def __init__(self, backend: str, asked: ModelOptions, changed: Callable[[], None]) -> None:
        super().__init__(backend, asked, changed)
        self.controls = TransformControls(changed)
        transform_rows = [*self.controls.shape_rows, *self.controls.type_rows]
        self.rows.insert(0, styled(widgets.VBox(transform_rows), "fs-group"))


def _label(device: DeviceInfo) -> str:
    name = f"{device.index}: {device.name}" if device.source == MEASURED else device.name
    return f"{name} ({device.source})"
