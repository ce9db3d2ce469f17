"""The explorer's work on a device: Run, Measure, the searches and Confirm."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from fftscope.core.transform import Transform
from fftscope.jobs.choice import DeviceChoice, choose_device
from fftscope.jobs.job import Job
from fftscope.model.model import Model
from fftscope.panels.runner import RunControls
from fftscope.tools.fit.fit import fit
from fftscope.tools.fit.result import FitResult
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.limit import search
from fftscope.tools.limit.result import LimitResult
from fftscope.tools.run.correlation import Correlation, correlate
from fftscope.tools.run.cycle import STEPS
from fftscope.tools.run.result import RunResult
from fftscope.tools.run.run import run
from fftscope.tools.run.scene import Scene
from fftscope.tools.sweep.result import SweepResult
from fftscope.tools.sweep.sweep import run_sweep

_SECONDS_BETWEEN_FRAMES = 0.15


class DeviceWork:
    """Made at the click, so that later changes of the controls do not reach the work."""

    def __init__(self, runner: RunControls, model: Model, options: dict[str, Any]) -> None:
        self._runner, self._model, self._options = runner, model, options

    def run(self, transform: Transform, work_area: str) -> RunResult:
        def show_step(step: str) -> None:
            if step in STEPS:
                done = (STEPS.index(step) + 1) / (len(STEPS) + 1)
                self._runner.report(step.replace("_", " "), done)

        cancel = self._runner.cancel
        return run(
            transform, work_area=work_area, progress=show_step, cancel=cancel, **self._options
        )

    def correlate(self, scene: Scene) -> Correlation:
        self._runner.report("correlate", 1.0)
        choice = DeviceChoice(self._options["backend"], self._model, self._options["device"])
        return choice.run(Job(cancel=self._runner.cancel), correlate, scene)

    def sweep(
        self, transforms: Sequence[Transform], grown: Callable[[SweepResult], None]
    ) -> SweepResult:
        """`grown` is called a few times a second at most, however quickly the rows come."""
        last_shown = 0.0

        def show_progress(result: SweepResult) -> None:
            nonlocal last_shown
            if time.monotonic() - last_shown > _SECONDS_BETWEEN_FRAMES:
                done = len(result.rows)
                self._runner.report(f"{done:,} of {result.asked:,} done", done / result.asked)
                grown(result)
                last_shown = time.monotonic()

        job = Job(cancel=self._runner.cancel)
        return run_sweep(self._choice(job), job, transforms, show_progress)

    def search(self, family: TransformRange) -> LimitResult:
        job = Job(self._runner.report, self._runner.cancel)
        return search(self._choice(job), job, family)

    def confirm(self, transform: Transform) -> FitResult:
        runner = self._runner
        return fit(
            transform, confirm=True, progress=runner.report, cancel=runner.cancel, **self._options
        )

    def _choice(self, job: Job) -> DeviceChoice:
        backend, device, budget = (self._options[name] for name in ("backend", "device", "budget"))
        return choose_device(job, backend, device, self._model, budget)
