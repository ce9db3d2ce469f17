"""One cycle on a device: allocate, fill, plan, execute, check, destroy, free."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fftscope.core.amounts import format_bytes
from fftscope.core.events import Event, Execute, SetWorkArea, Step
from fftscope.core.provenance import Provenance
from fftscope.core.status import CUDA_SUCCESS, SUCCESS, succeeded
from fftscope.core.text import counted
from fftscope.core.transform import Transform, as_planned
from fftscope.devices.baseline import Stopwatch
from fftscope.devices.budget import Budget, choose_budget
from fftscope.devices.planning import planner_footprint
from fftscope.devices.protocol import Device
from fftscope.devices.recorder import Recorder, recording
from fftscope.devices.signal import signal_pair
from fftscope.devices.spill import spill_notes
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.model.footprint import Footprint
from fftscope.tools.run.diagnosis import diagnose, failure_of
from fftscope.tools.run.gaps import buffer_roles, find_written_gaps, may_have_gaps
from fftscope.tools.run.result import RunResult
from fftscope.tools.run.tolerance import relative_error, tolerance_for, worst_error

WORK_AREAS = ("auto", "manual")

_HALF_LAYOUT_NOTE = (
    "The plan was given its padded layout (inembed and onembed). Without that, cuFFT 12.0 fails or "
    "gives wrong values for in-place half-precision real lines of 16,384 points or more."
)

STEPS = ("prepare", "allocate", "fill", "plan", "work_area", "execute", "check", "destroy", "free")


@dataclass(frozen=True)
class RunRequest:
    transform: Transform
    work_area: str = "auto"
    seed: int = 0


def run_cycle(choice: DeviceChoice, job: Job, request: RunRequest) -> RunResult:
    """Before each step, `job` gets its name and the result so far."""
    device, model, transform = choice.open(), choice.model, request.transform
    budget = choose_budget(device, choice.budget, choice.enforce)
    job.report("prepare", _blank_result(device, request, budget, model.footprint(transform)))
    # A rehearsal gives the plan's true cost even if the run fails, and loads the kernels that
    # stay, so that they count neither as a leak nor against the budget.
    footprint, first = planner_footprint(device, model, transform, budget.nbytes)
    with recording(device, model, choice.budget, choice.enforce) as recorder:
        result = _blank_result(device, request, recorder.budget, footprint)
        if first:
            result = replace(
                result, kernel_bytes=first.kernel_bytes, first_plan_seconds=first.seconds
            )
        return _Cycle(recorder, job, result, footprint).run()


def _blank_result(
    device: Device, request: RunRequest, budget: Budget, footprint: Footprint
) -> RunResult:
    return RunResult(
        ok=False,
        source=device.info.source,
        transform=request.transform,
        work_area=request.work_area,
        budget_bytes=budget.nbytes,
        enforcement=budget.enforcement,
        data_bytes=footprint.data_bytes,
        work_bytes=footprint.work_bytes,
        plan_bytes=footprint.plan_bytes,
        plan_source=footprint.source,
        needed_bytes=footprint.needed_bytes,
        provenance=Provenance(device.info),
        seed=request.seed,
        notes=budget.notes,
    )


def _stored(event: Event) -> Step:
    """A run stores a handle or a pointer that it never got as null."""
    step = Step.of(event)
    return replace(
        step,
        handle=step.handle or None,
        pointer=step.pointer or None,
        nbytes=None if step.plan else step.nbytes,
    )


class _StepFailedError(Exception):
    pass


class _Cycle:
    def __init__(
        self, recorder: Recorder, job: Job, result: RunResult, footprint: Footprint
    ) -> None:
        self._recorder, self._job, self._result, self._footprint = recorder, job, result, footprint
        self._device, self._transform = recorder.device, result.transform
        self._skipped = self._device.why_not_computed(self._transform)
        self._has_gaps = may_have_gaps(self._transform)
        self._source = self._target = self._handle = 0

    def run(self) -> RunResult:
        self._add_notes()
        with suppress(_StepFailedError):
            roles = buffer_roles(self._transform)
            for role, nbytes in zip(roles, self._transform.buffer_bytes, strict=True):
                self._step("allocate", partial(self._allocate, nbytes, role))
            self._step("fill", self._first_fill)
            self._step("plan", self._plan)
            if self._result.work_area == "manual":
                self._step("work_area", self._give_work_area)
            self._step("execute", self._execute)
            self._step("check", self._check)
        for name, release in self._recorder.releases():
            with suppress(_StepFailedError):
                self._step(name, release)
        # A poisoned context frees nothing itself; the end of its process does.
        is_sound = succeeded(self._device.synchronize())
        leaked = self._recorder.baseline.used_bytes() if is_sound else 0
        self._update(notes=(*spill_notes(self._result.spilled_bytes), *self._result.notes))
        return replace(self._result, ok=self._result.failure is None, leaked_bytes=max(0, leaked))

    def _step(self, name: str, call: Callable[[], Event]) -> None:
        self._job.report(name, self._result)
        event = call()
        peak = max(self._result.peak_bytes, event.used_bytes)
        self._update(steps=(*self._result.steps, _stored(event)), peak_bytes=peak)
        self._update(spilled_bytes=self._recorder.most_spilled_bytes)
        if event.ok:
            return
        failure = self._result.failure or diagnose(
            event, self._recorder, self._transform, self._footprint
        )
        self._update(failed_step=failure.step, failure=failure)
        raise _StepFailedError

    def _add_notes(self) -> None:
        notes = [_HALF_LAYOUT_NOTE] if self._transform.states_padding else []
        if not self._recorder.baseline.by_process and (reason := self._device.why_shared()):
            notes.append(f"Memory readings cover the whole card, and {reason}.")
        if self._result.kernel_bytes:
            loaded = format_bytes(self._result.kernel_bytes)
            notes.append(f"cuFFT loaded {loaded} of kernels, once. They stay, and are no leak.")
        self._update(notes=(*self._result.notes, *notes))

    def _allocate(self, nbytes: int, role: str) -> Event:
        event = self._recorder.malloc(nbytes, role)
        self._source, self._target = self._source or event.pointer, event.pointer
        return event

    def _first_fill(self) -> Event:
        stopwatch = Stopwatch(self._device)
        answer = CUDA_SUCCESS if self._skipped else self._fill(equal_rows=False)
        return self._recorder.other_call("fill", answer, stopwatch.seconds)

    def _fill(self, equal_rows: bool) -> str:
        kernels = self._device.kernels
        buffers = list(
            zip((self._source, self._target), self._transform.buffer_bytes, strict=False)
        )
        for pointer, nbytes in buffers if self._has_gaps else buffers[1:]:
            if not succeeded(answer := kernels.poison(pointer, nbytes)):
                return answer
        source, _ = signal_pair(self._transform, self._result.seed, equal_rows)
        return kernels.fill(self._source, source)

    def _plan(self) -> Event:
        automatic = self._result.work_area == "auto"
        event = self._recorder.new_plan(as_planned(self._transform), automatic, self._footprint)
        self._handle = event.handle
        if event.work_bytes is not None:
            self._update(work_bytes=event.work_bytes)
        return event

    def _give_work_area(self) -> Event:
        nbytes, stopwatch = self._result.work_bytes, Stopwatch(self._device)
        area = self._recorder.malloc(nbytes, "work") if nbytes else None
        answer, pointer = (area.status, area.pointer) if area else (SUCCESS, 0)
        if pointer:
            answer = self._device.set_work_area(self._handle, pointer)
        details = {"handle": self._handle, "pointer": pointer, "nbytes": nbytes, "role": "work"}
        return self._recorder.event(SetWorkArea, answer, seconds=stopwatch.seconds, **details)

    def _launch(self) -> str:
        direction = self._transform.direction
        return self._device.execute(self._handle, self._source, self._target, direction)

    def _execute(self) -> Event:
        answer, seconds = self._device.timed(self._launch)
        self._update(execute_seconds=seconds)
        return self._recorder.event(Execute, answer, handle=self._handle, seconds=seconds)

    def _check(self) -> Event:
        stopwatch = Stopwatch(self._device)
        if self._skipped:
            note = f"The output was not computed, only its memory: {self._skipped}."
            self._update(notes=(*self._result.notes, note))
        answer, problems = CUDA_SUCCESS, []
        for check in self._checks():
            answer, found = check()
            problems.append(found)
            if not succeeded(answer):
                break
        problem = " ".join(filter(None, problems))
        if problem:
            self._update(failure=failure_of("wrong_output", "check", None, problem))
        return self._recorder.other_call("check", None if problem else answer, stopwatch.seconds)

    def _checks(self) -> Iterator[Callable[[], tuple[str, str | None]]]:
        if self._skipped:
            return
        yield self._check_values
        if self._has_gaps:
            yield self._check_gaps
        if self._transform.batch > 1 and not self._transform.buffer_shapes[0].overlaps:
            yield self._check_rows

    def _check_gaps(self) -> tuple[str, str | None]:
        found = find_written_gaps(self._device.kernels, self._transform, self._source, self._target)
        if not succeeded(found.status):
            return found.status, None
        self._update(gaps_untouched=not found.values)
        problems = (
            f"cuFFT wrote {counted(count, 'value')} into the gaps of the {role} buffer."
            for role, count in found.values.items()
        )
        return found.status, " ".join(problems) or None

    def _check_values(self) -> tuple[str, str | None]:
        source, expected = signal_pair(self._transform, self._result.seed)
        answer, difference = self._device.kernels.compare(self._target, expected)
        if not succeeded(answer):
            return answer, None
        error, tolerance = relative_error(difference), tolerance_for(source)
        worst = worst_error(difference, expected)
        self._update(relative_error=error if math.isfinite(error) else None, tolerance=tolerance)
        if not math.isfinite(error):
            return (
                answer,
                "The output holds NaN or infinity: part was never written, or overflowed.",
            )
        if max(error, worst) > tolerance:
            return answer, (
                f"The output is wrong: relative error {error:.2g}, worst value off by {worst:.2g} "
                f"of the peak, against a tolerance of {tolerance:.2g}."
            )
        return answer, None

    def _check_rows(self) -> tuple[str, str | None]:
        source, expected = signal_pair(self._transform, self._result.seed)
        if not succeeded(answer := self._fill(equal_rows=True)):
            return answer, None
        if not succeeded(answer := self._launch()):
            return answer, None
        answer, difference = self._device.kernels.compare_rows(self._target, expected.buffer_shape)
        if not succeeded(answer):
            return answer, None
        worst = worst_error(difference, expected)
        equal = worst <= tolerance_for(source)
        self._update(rows_equal=equal, rows_difference=worst if math.isfinite(worst) else None)
        if not equal:
            return answer, f"Equal input rows gave outputs that differ by {worst:.2g} of the peak."
        return answer, None

    def _update(self, **changes: Any) -> None:
        self._result = replace(self._result, **changes)
