"""Circular correlation on a device: forward, multiply, inverse, through one plan."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fftscope.core.provenance import Source
from fftscope.core.transform import FORWARD, INVERSE, Transform
from fftscope.devices.host_arrays import arrange, read, write
from fftscope.devices.owned import require
from fftscope.devices.recorder import Recorder
from fftscope.jobs.choice import DeviceChoice
from fftscope.jobs.job import Job
from fftscope.tools.run.scene import Scene


@dataclass(frozen=True)
class Correlation:
    scene: Scene
    source: Source
    magnitude: NDArray[np.float32]  # the pattern alone would give 1, and noise adds to that

    @property
    def peak(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.magnitude.argmax(), self.magnitude.shape)))

    @property
    def found(self) -> bool:
        """Whether the peak lies within half a chip, or half a cell, of the true shift."""
        scene = self.scene
        axes = zip(self.peak, scene.shift, scene.shape, scene.cell_samples, strict=True)
        return all(min((p - s) % n, (s - p) % n) <= cell / 2 for p, s, n, cell in axes)


def correlate(choice: DeviceChoice, job: Job, scene: Scene) -> Correlation:
    device, transform = choice.open(), Transform(scene.shape, precision=scene.precision)
    buffer_shape, points = transform.buffer_shapes[0], transform.points
    # Spreading cuFFT's missing 1/n over the inputs and the product keeps half precision in range.
    scale = points**-0.5
    with Recorder(device, choice.model) as gpu:
        _require((plan := gpu.new_plan(transform)).status)
        pointers = []
        for values in (scene.received(), scene.pattern()):
            _require((buffer := gpu.malloc(buffer_shape.nbytes)).status)
            raw = np.empty(buffer_shape.nbytes, np.uint8)
            write(arrange(raw, buffer_shape), values * scale)
            _require(device.upload(buffer.pointer, raw))
            _require(device.execute(plan.handle, buffer.pointer, buffer.pointer, FORWARD))
            pointers.append(buffer.pointer)
        received, pattern = pointers
        _require(device.kernels.multiply_conjugate(received, pattern, buffer_shape, scale))
        _require(device.execute(plan.handle, received, received, INVERSE))
        answer, raw = device.download(received, buffer_shape.nbytes, np.uint8)
        _require(answer)
    magnitude = np.abs(read(arrange(raw, buffer_shape))[0]) / (math.sqrt(points) * scene.amplitude)
    return Correlation(scene, device.info.source, magnitude.astype(np.float32))


def _require(answer: str | None) -> None:
    require(answer, "The correlation")
