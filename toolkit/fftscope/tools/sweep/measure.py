"""Plans and times transforms on a device, one after another, under one budget."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

from fftscope.core import status
from fftscope.core.amounts import format_bytes
from fftscope.core.events import Allocate, Event, Execute, MakePlan
from fftscope.core.transform import Transform, as_planned
from fftscope.devices.budget import ACCOUNT
from fftscope.devices.emulated import EmulatedDevice
from fftscope.devices.recorder import Recorder, recording
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.model.footprint import Footprint
from fftscope.model.model import Model
from fftscope.tools.run.diagnosis import diagnose
from fftscope.tools.run.gaps import buffer_roles
from fftscope.tools.sweep.result import SweepRow

REPEATS = 5

# Fields of a row. The caller adds the model's, which then cost the device no time.
Figures = dict[str, Any]


def measure_rows(choice: DeviceChoice, job: Job, transforms: Sequence[Transform]) -> None:
    """Reports the `Budget` that binds, then each one's figures. It stops at a poisoned context."""
    device = choice.open()
    start_recording = partial(recording, device, choice.model, choice.budget, choice.enforce)
    with ExitStack() as held:
        recorder = held.enter_context(start_recording())
        job.report("started", recorder.budget)
        for transform in transforms:
            found = _measure(recorder, transform)
            # Kernels that earlier plans loaded stay, and must not cost this one its budget.
            if found["fits"] is False and choice.budget and recorder.baseline.used_bytes() > 0:
                held.close()
                recorder = held.enter_context(start_recording())
                found = _measure(recorder, transform)
            job.report("measured", found)
            if found["fits"] is None and not status.succeeded(device.synchronize()):
                return


def _set_up(recorder: Recorder, transform: Transform) -> list[Event]:
    """The buffers and then the plan, as far as the first that fails."""
    events: list[Event] = []
    for role, nbytes in zip(buffer_roles(transform), transform.buffer_bytes, strict=True):
        events.append(recorder.malloc(nbytes, role))
        if not events[-1].ok:
            return events
    return [*events, recorder.new_plan(as_planned(transform), True, _if_sure(recorder, transform))]


def _if_sure(recorder: Recorder, transform: Transform) -> Footprint | None:
    """Without a footprint, accounting rehearses a plan. Only one near the budget is worth that."""
    if recorder.budget.enforcement != ACCOUNT:
        return None
    expected = recorder.model.footprint(transform)
    is_sure = expected.needed_bytes + expected.doubt_bytes <= recorder.budget.nbytes
    return expected if is_sure else None


def _measure(recorder: Recorder, transform: Transform) -> Figures:
    device, events = recorder.device, _set_up(recorder, transform)
    planned: Figures = {}
    seconds: list[float] = []
    if isinstance(plan := events[-1], MakePlan) and plan.ok:
        planned = {"work_bytes": plan.work_bytes, "plan_seconds": plan.seconds}
        buffers = [event.pointer for event in events if isinstance(event, Allocate)]
        source, target = buffers[0], buffers[-1]
        answer = device.kernels.fill_noise(source, transform.buffer_bytes[0], transform.precision)
        if status.succeeded(answer):
            launch = partial(device.execute, plan.handle, source, target, transform.direction)
            answer, seconds = device.timed_warm(launch, REPEATS)
        events.append(recorder.event(Execute, answer, handle=plan.handle))
    last, spilled = events[-1], max(event.spilled_bytes for event in events)
    failure = None if last.ok else _failure(last, recorder, transform)
    recorder.release_all()
    if failure:
        return planned | failure
    return planned | {
        "fits": not spilled,
        "status": last.status,
        "peak_bytes": max(event.used_bytes for event in events) - recorder.baseline.used_bytes(),
        "execute_seconds": median(seconds),
        "execute_min_seconds": min(seconds),
        "execute_max_seconds": max(seconds),
        "problem": f"About {format_bytes(spilled)} spilled to host memory." if spilled else None,
    }


def _failure(event: Event, recorder: Recorder, transform: Transform) -> Figures:
    failure = diagnose(event, recorder, transform, recorder.model.footprint(transform))
    is_known = failure.cause in ("memory", "unsupported")
    return {"fits": False if is_known else None, "status": event.status, "problem": failure.message}


def modelled_row(transform: Transform, model: Model, budget: int) -> SweepRow:
    """`fit`'s figures. The emulated device tells how one that does not fit would fail."""
    footprint = model.footprint(transform)
    row = replace(
        SweepRow.blank(transform, footprint.source, model),
        peak_bytes=footprint.peak_bytes,
        work_bytes=footprint.work_bytes,
    )
    if footprint.fits(budget):
        return replace(row, fits=True, status=status.SUCCESS, execute_seconds=row.estimated_seconds)
    with recording(EmulatedDevice(model, budget), model, None, None) as recorder:
        last = _set_up(recorder, transform)[-1]
        if not last.ok:
            return replace(row, **_failure(last, recorder, transform))
    return replace(row, fits=False, problem="It is within a few pages of the budget, so may fail.")
