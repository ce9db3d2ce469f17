"""A card for sweeps, on which one length goes wrong. Without a GPU, one that only seems to be."""

import ctypes
import time
from dataclasses import dataclass, replace

from fftscope.core import status
from fftscope.core.amounts import GIB
from fftscope.core.provenance import MEASURED
from fftscope.devices.emulated import EmulatedDevice
from fftscope.jobs.choice import DeviceChoice
from tests.support.jobs import trip_device_assert
from tests.support.model import MODEL

TIMES = [0.004, 0.001, 0.002, 0.009, 0.003]
FAULTY_LENGTH = 777


class _Card:
    def __init__(self, device, fault):
        self._device, self._fault = device, fault
        self._is_emulated = isinstance(device, EmulatedDevice)
        self._is_faulty = self._is_poisoned = False
        self.info = replace(device.info, source=MEASURED)

    def __getattr__(self, name):
        return getattr(self._device, name)

    def clock(self):
        return time.perf_counter()

    def make_plan(self, handle, transform):
        self._is_faulty = transform.shape == (FAULTY_LENGTH,)
        return self._device.make_plan(handle, transform)

    def synchronize(self):
        return status.CUDA_ILLEGAL_ADDRESS if self._is_poisoned else self._device.synchronize()

    def timed_warm(self, launch, repeats):
        if self._is_faulty and self._fault == "crash":
            ctypes.string_at(0)
        if self._is_faulty and self._fault == "hang":
            time.sleep(600)
        if self._is_faulty and self._fault == "poison":
            self._is_poisoned = self._is_emulated or not trip_device_assert(self._device)
        if self._is_poisoned:
            return status.EXEC_FAILED, []
        if self._is_emulated:
            return status.SUCCESS, TIMES[:repeats]
        return self._device.timed_warm(launch, repeats)


@dataclass(frozen=True)
class CardChoice(DeviceChoice):
    fault: str | None = None

    @property
    def has_gpu(self):
        return True

    def open(self):
        device = EmulatedDevice(MODEL, 2 * GIB) if self.backend == "emulated" else super().open()
        return _Card(device, self.fault)
