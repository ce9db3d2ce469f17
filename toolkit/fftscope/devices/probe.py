"""Asks a device's planner what a plan costs, allocating neither data nor work area."""

from dataclasses import dataclass, replace

from fftscope.core.status import MEMORY_STATUSES, succeeded
from fftscope.core.transform import PlanSpec, Transform
from fftscope.devices.meter import Meter, Stopwatch
from fftscope.devices.protocol import Device
from fftscope.model.footprint import Footprint, modelled_footprint


@dataclass(frozen=True)
class PlanProbe:
    status: str
    work_bytes: int
    plan_bytes: int
    kernel_bytes: int  # loaded once for this process, and kept after the plan is destroyed
    seconds: float | None


def probe_plan(device: Device, spec: PlanSpec) -> PlanProbe:
    meter, stopwatch = Meter(device), Stopwatch(device)
    answer, handle = device.create()
    if not succeeded(answer):
        return PlanProbe(answer, 0, 0, 0, None)
    try:
        device.set_auto_allocation(handle, False)
        answer, work_bytes = device.make_plan(handle, spec)
        seconds, alive = stopwatch.seconds, meter.used_bytes()
    finally:
        device.destroy(handle)
    kept = meter.used_bytes()
    return PlanProbe(answer, work_bytes, max(0, alive - kept), max(0, kept), seconds)


def probed_footprint(device: Device, transform: Transform, probe: PlanProbe | None) -> Footprint:
    """The planner's own figures, or the model's where there was no room to ask it."""
    modelled = modelled_footprint(transform)
    if probe is None or probe.status in MEMORY_STATUSES:
        return modelled
    if not succeeded(probe.status):
        return replace(modelled, status=probe.status)
    # Temporary tables come and go inside one call, where no reading can see them.
    temporary = modelled.planning_bytes - modelled.plan_bytes
    return Footprint(
        device.info.source,
        probe.status,
        transform.buffer_bytes,
        probe.work_bytes,
        probe.plan_bytes,
        probe.plan_bytes + temporary,
    )
