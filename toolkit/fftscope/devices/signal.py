"""A test signal whose transform is known in closed form.

Each row is one tone plus one impulse, so its spectrum is one spike plus one tone. Either side is
therefore "a wave and a spike", dense and different in every row, and one formula fills the input
and gives the expected output. kernels.cu holds the same formula for the GPU.

Rows that overlap in memory cannot differ at will. They are windows on one tone that runs through
the whole buffer, and falls between the bins, so that it leaks into all of them.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fftscope.core.layout import BufferShape
from fftscope.core.transform import Transform

HALF_SPIKE_LIMIT = 2.0**14  # half precision overflows just under 2^16
TONE_PERIOD = 1_000_003  # a prime, so that no stride or length is in step with it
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
    # For windows: the tone's advance along the batch and each axis, in turns × TONE_PERIOD.
    tone_rates: tuple[int, ...] = ()


def signal_pair(transform: Transform, seed: int, equal_rows: bool = False) -> tuple[Signal, Signal]:
    """An input for `transform`, and the output that it must give."""
    root = math.sqrt(math.prod(transform.shape))
    gain = min(1.0, HALF_SPIKE_LIMIT / root) if transform.precision == "half" else 1.0
    source, target = transform.buffer_shapes
    shape, real, inverse = transform.shape, transform.kind != "c2c", transform.kind == "c2r"
    if transform.layout and source.overlaps:
        rate = 1 + (TONE_PERIOD * 5 // 13 + seed) % (TONE_PERIOD - 1)
        rates = tuple(rate * step % TONE_PERIOD for step in source.steps)
        return (
            Signal(source, shape, False, real, gain / root, gain, seed, False, rates),
            Signal(target, shape, True, real, gain / root, gain * root, seed, False, rates),
        )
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
    if signal.tone_rates:
        return _evaluate_windows(signal, rows, slab)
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


def _evaluate_windows(signal: Signal, rows: range, slab: range) -> NDArray[np.complex128]:
    ranges = (rows, slab, *map(range, signal.buffer_shape.shape[1:]))
    indices = np.ix_(*(np.arange(each.start, each.stop, dtype=np.int64) for each in ranges))
    if not signal.is_spectrum:
        # Whole numbers, so that two windows give a shared element the very same value.
        turns = sum(rate * index for rate, index in zip(signal.tone_rates, indices, strict=True))
        values: NDArray[Any] = np.exp(2j * np.pi * (turns % TONE_PERIOD / TONE_PERIOD))
        return np.asarray(signal.wave_gain * (values.real + 0j if signal.is_real else values))

    def spectrum(sign: int) -> NDArray[Any]:
        row_rate, *rates = (sign * rate % TONE_PERIOD for rate in signal.tone_rates)
        product: NDArray[Any] = np.exp(
            2j * np.pi * (row_rate * indices[0] % TONE_PERIOD / TONE_PERIOD)
        )
        for rate, length, bins in zip(rates, signal.shape, indices[1:], strict=True):
            product = product * _leakage(rate, length, bins)
        return product

    values = (spectrum(1) + spectrum(-1)) / 2 if signal.is_real else spectrum(1)
    return np.asarray(signal.wave_gain * values)


def _leakage(rate: int, length: int, bins: NDArray[np.int64]) -> NDArray[Any]:
    """The DFT of `length` points of the tone, a geometric series, at each of `bins`."""
    whole = _centred(np.array(rate * length), TONE_PERIOD)
    each = _centred(rate * length - bins * TONE_PERIOD, TONE_PERIOD * length)
    on_bin = each == 0
    ratio = np.sin(np.pi * whole) / np.sin(np.pi * np.where(on_bin, 0.5, each))
    return np.where(on_bin, length, ratio * np.exp(1j * np.pi * (whole - each)))


def _centred(numerators: NDArray[np.int64], denominator: int) -> NDArray[np.float64]:
    """Each fraction less its nearest whole number, which is taken off before any rounding."""
    half = denominator // 2
    return np.asarray(((numerators + half) % denominator - half) / denominator)
