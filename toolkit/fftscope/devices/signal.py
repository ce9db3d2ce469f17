"""A test signal whose transform is known in closed form.

Each row is one tone plus one impulse, so its spectrum is one spike plus one tone. Either side is
therefore "a wave and a spike", dense and different in every row, and one formula fills the input
and gives the expected output. kernels.cu holds the same formula for the GPU.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fftscope.core.layout import BufferShape
from fftscope.core.transform import Transform

HALF_SPIKE_LIMIT = 2.0**14  # half precision overflows just under 2^16
_SLOTS = (
    8  # draws per row: 3 tone bins, 3 impulse positions, the tone's phase, the impulse's height
)


@dataclass(frozen=True)
class Signal:
    buffer_shape: BufferShape
    shape: tuple[int, ...]  # the logical size, which a half spectrum's buffer_shape does not show
    is_spectrum: bool
    is_real: bool  # the signal in time is real, so its spectrum has a mirrored spike
    wave_gain: float
    spike_gain: float
    seed: int
    equal_rows: bool


def signal_pair(transform: Transform, seed: int, equal_rows: bool = False) -> tuple[Signal, Signal]:
    """An input for `transform`, and the output that it must give."""
    root = math.sqrt(math.prod(transform.shape))
    gain = min(1.0, HALF_SPIKE_LIMIT / root) if transform.precision == "half" else 1.0
    source, target = transform.buffer_shapes
    shape, real, inverse = transform.shape, transform.kind != "c2c", transform.kind == "c2r"
    return (
        Signal(source, shape, inverse, real, gain / root, gain, seed, equal_rows),
        Signal(target, shape, not inverse, real, gain, gain * root, seed, equal_rows),
    )


def _draws(seed: int, rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64 of each row and slot: no state, so any row can be drawn alone."""
    counter = rows[:, None] * np.uint64(_SLOTS) + np.arange(1, _SLOTS + 1, dtype=np.uint64)
    mixed = np.uint64(seed) + counter * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def evaluate(signal: Signal, rows: range, slab: range) -> NDArray[np.complex128]:
    """The signal in float64, for `rows` of the batch and the `slab` of the first axis."""
    numbers = np.arange(rows.start, rows.stop, dtype=np.uint64)
    draws = _draws(signal.seed, np.zeros_like(numbers) if signal.equal_rows else numbers)
    lengths = np.array(signal.shape, dtype=np.int64)
    rank = len(lengths)
    bins = (draws[:, :rank] % lengths.astype(np.uint64)).astype(np.int64)
    positions = (draws[:, 3 : 3 + rank] % lengths.astype(np.uint64)).astype(np.int64)
    uniform = (draws[:, 6:] >> np.uint64(11)) * 2.0**-53
    tone: NDArray[Any] = np.exp(2j * np.pi * uniform[:, 0])
    impulse: NDArray[Any] = (0.5 + 0.5 * uniform[:, 1]).astype(np.complex128)

    if not signal.is_spectrum:
        amplitude, steps, spikes = tone, bins, [(positions, impulse)]
    else:
        amplitude, steps, spikes = impulse, -positions, [(bins, tone)]
        if signal.is_real:
            spikes = [(bins, tone / 2), (-bins % lengths, tone.conj() / 2)]

    extents = [slab, *map(range, signal.buffer_shape.shape[1:])]
    values: NDArray[Any] = signal.wave_gain * amplitude
    for axis, extent in enumerate(extents):
        turns = steps[:, axis, None] * np.arange(extent.start, extent.stop) % lengths[axis]
        wave = np.exp(turns * (2j * np.pi / lengths[axis]))
        values = values[..., None] * wave.reshape(len(rows), *[1] * axis, -1)
    for where, height in spikes:
        local = where - [extent.start for extent in extents]
        inside = np.flatnonzero(((local >= 0) & (local < values.shape[1:])).all(axis=1))
        values[(inside, *local[inside].T)] += signal.spike_gain * height[inside]
    if not signal.buffer_shape.is_complex:
        values.imag = 0
    return values
