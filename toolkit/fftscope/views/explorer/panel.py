"""`fftscope.explorer`: the controls, the live forecast, and runs, wired together."""

import threading

import ipywidgets as widgets

from fftscope.core.errors import InputError
from fftscope.core.events import MEASURED
from fftscope.core.provenance import DeviceInfo
from fftscope.core.transform import Transform, TransformLike, as_transform
from fftscope.correlation.correlate import correlate
from fftscope.cycle.result import RunResult
from fftscope.cycle.run import run
from fftscope.model.footprint import modelled_footprint
from fftscope.views.explorer.controls import TransformControls
from fftscope.views.explorer.history import History
from fftscope.views.explorer.outcome import Outcome
from fftscope.views.figures.forecast import forecast_png
from fftscope.views.html import fragment, message, stylesheet
from fftscope.views.runner import Runner
from fftscope.views.widgets import BudgetField, group, plot, set_plot, styled, toggles
from fftscope.worker.client import Control
from fftscope.worker.hosted import Target
from fftscope.worker.targets import list_devices

_STEPS = ("prepare", "allocate", "fill", "plan", "work_area", "execute", "check", "destroy", "free")


class Explorer(widgets.VBox):  # type: ignore[misc]
    """The explorer widget. It holds results only: device memory stays in the worker."""

    def __init__(self, transform: Transform, budget: int | str | None, backend: str) -> None:
        found = list_devices(backend)
        devices = list(found.devices)
        if found.source == MEASURED:
            devices += list_devices("emulated").devices
        self._ready = False
        self._settings: list[tuple[DeviceInfo, str]] = []  # each run's device and typed budget
        self._refreshing = threading.Lock()
        self._controls = TransformControls(self._refresh)
        self._budget = BudgetField(self._refresh)
        self._work_area = toggles("Work area", [("cuFFT's", "auto"), ("manual", "manual")], "auto")
        self._device = widgets.Dropdown(
            description="Device",
            options=[(_device_label(device), device) for device in devices],
            layout={"width": "auto"},
        )
        self._forecast = styled(widgets.HTML(), "fs-forecast")
        self._forecast_plot = plot("fs-live")
        self._runner = Runner("Run", self._start_run)
        self._outcome = Outcome(lambda: self._runner.start(self._correlate, queue=True))
        self._history = History(self._recall)

        controls = self._controls
        machine = [self._device, self._budget.box]
        groups = [
            group("Size", controls.shape_rows, "3 1 430px"),
            group("Type", [*controls.type_rows, self._work_area], "1 1 300px"),
        ]
        for field in machine:
            field.layout.flex = "1 1 300px"
        super().__init__(
            [
                widgets.HTML(stylesheet(), layout={"display": "none"}),
                widgets.HBox(groups, layout={"flex_flow": "row wrap"}),
                styled(widgets.HBox(machine), "fs-group", "fs-row"),
                *(widgets.HTML(fragment("note", text=note)) for note in found.notes),
                self._forecast,
                self._forecast_plot,
                self._runner.box,
                self._outcome.box,
                self._history.box,
            ]
        )
        self.add_class("fftscope")
        self._device.observe(lambda _: self._refresh(), "value")
        self._budget.set(budget)
        self._ready = True
        controls.set(transform)

    @property
    def transform(self) -> Transform:
        """What the controls show. Assign to it to move them."""
        return self._controls.transform

    @transform.setter
    def transform(self, transform: TransformLike) -> None:
        self._controls.set(as_transform(transform))

    @property
    def history(self) -> tuple[RunResult, ...]:
        """Every run so far, oldest first."""
        return tuple(self._history.runs)

    def run(self) -> None:
        """Press Run, and wait for it."""
        self._runner.wait()
        self._start_run()
        self._runner.wait()

    def _budget_bytes(self) -> int:
        device: DeviceInfo = self._device.value
        free, given = device.free_bytes or device.total_bytes, self._budget.value
        return free if given is None else min(given, free) if device.source == MEASURED else given

    def _refresh(self) -> None:
        if not self._ready:
            return
        with self._refreshing:
            try:
                transform, budget = self.transform, self._budget_bytes()
            except InputError as error:
                self._forecast.value = message(str(error), "bad")
                self._forecast_plot.layout.visibility = "hidden"
                self._runner.allow(False)
                return
            png = forecast_png(transform, self._controls.varied_axes, budget, self.history)
            set_plot(self._forecast_plot, png)
            self._forecast_plot.layout.visibility = None
            footprint = modelled_footprint(transform)
            self._forecast.value = fragment(
                "forecast", footprint=footprint, budget=budget, fits=footprint.fits(budget)
            )
            self._runner.allow(True)

    def _start_run(self) -> None:
        transform, budget = self.transform, self._budget.value
        device, work_area = self._device.value, self._work_area.value
        typed_budget = self._budget.text.value

        def work() -> None:
            result = run(
                transform,
                budget,
                backend=device.backend,
                device=device.index,
                work_area=work_area,
                progress=self._show_step,
                cancel=self._runner.cancel,
            )
            self._outcome.show_run(result)
            self._settings.append((device, typed_budget))
            self._history.add(result)
            self._refresh()
            self._correlate()

        self._runner.start(work)

    def _show_step(self, step: str) -> None:
        self._runner.report(step.replace("_", " "), (_STEPS.index(step) + 1) / (len(_STEPS) + 1))

    def _correlate(self) -> None:
        result = self._outcome.result
        if result is not None and result.ok:
            self._runner.report("correlate", 1.0)
            device = result.provenance.device
            target, scene = (
                Target(device.backend, device.index),
                self._outcome.scene(result.transform),
            )
            self._outcome.show_correlation(
                correlate(target, scene, Control(cancel=self._runner.cancel))
            )

    def _recall(self, index: int) -> None:
        result = self.history[index]

        def work() -> None:
            self._outcome.show_run(result)
            self._correlate()

        self.transform = result.transform
        self._work_area.value = result.work_area
        self._device.value, budget = self._settings[index]
        self._budget.set(budget)
        self._runner.start(work, queue=True)


def _device_label(device: DeviceInfo) -> str:
    name = f"{device.index}: {device.name}" if device.source == MEASURED else device.name
    return f"{name} ({device.source})"


def explorer(
    transform: TransformLike = (4096, 4096), budget: int | str | None = None, backend: str = "auto"
) -> Explorer:
    """The explorer widget, with its controls set to `transform` and `budget`."""
    return Explorer(as_transform(transform), budget, backend)
