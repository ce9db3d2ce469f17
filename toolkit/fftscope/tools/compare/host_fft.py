"""One transform of one input, as cuFFT defines it, computed in float64."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.fft

from fftscope.core.array_layout import halved
from fftscope.tools.compare.arrays import Values, dtype_of, mirrored
from fftscope.tools.compare.norms import norm

_SLAB_ELEMENTS, _LONGEST_SLAB, _SHORTEST_SLAB = 2**17, 2**13, 32


@dataclass(frozen=True)
class HostFft:
    """Unscaled in both directions. A real transform halves the last of `axes`."""

    shape: tuple[int, ...]  # of the whole signal, batch included
    axes: tuple[int, ...]
    kind: str
    inverse: bool

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def points(self) -> int:
        return math.prod(self.lengths)

    @property
    def batch_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.axes)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return halved(self.shape, self.axes[-1]) if self.kind == "c2r" else self.shape

    @property
    def output_shape(self) -> tuple[int, ...]:
        return halved(self.shape, self.axes[-1]) if self.kind == "r2c" else self.shape

    @property
    def output_size(self) -> int:
        return math.prod(self.output_shape)

    def __call__(self, values: Values) -> Values:
        """The output, flat and in C order."""
        wide = values.astype(dtype_of("double", self.kind != "r2c"), order="C")
        function: Callable[..., Values] = {
            "c2c": scipy.fft.ifftn if self.inverse else scipy.fft.fftn,
            "r2c": scipy.fft.rfftn,
            "c2r": scipy.fft.irfftn,
        }[self.kind]
        unscaled = "forward" if self.inverse else "backward"
        return function(
            wide, s=self.lengths, axes=self.axes, norm=unscaled, overwrite_x=True, workers=-1
        ).ravel()

    def asymmetry(self, values: Values) -> float:
        """The norm, in the output, of the part of a C2R's input that no real signal has."""
        if self.kind != "c2r":
            return 0.0
        *others, last = self.axes
        length = self.shape[last]
        edges = values.take([0] if length % 2 else [0, length // 2], last).astype(np.complex128)
        return math.sqrt(self.points) * norm(edges - mirrored(edges, tuple(others)).conj()) / 2

    def at(self, values: Values, places: Values) -> Values:
        """A few outputs of one transform of the batch, by direct sums: one pass over its input.

        For C2R the first and the last bin count twice, which adds the same to every other place
        of a line.
        """
        indices = np.unravel_index(places, self.output_shape)
        one = tuple(slice(None) if a in self.axes else i[0] for a, i in enumerate(indices))
        block, axes = values[one], sorted(self.axes)

        def waves(axis: int, positions: Values) -> Values:
            length = self.shape[axis]
            turns = np.outer(positions, indices[axis]) % length / length
            return np.asarray(np.exp((2j if self.inverse else -2j) * np.pi * turns))

        # The longest axis goes first, in slabs that fit the cache, which leaves little to sum.
        place = int(np.argmax(block.shape))
        longest, count = axes.pop(place), block.shape[place]
        step = int(np.clip(_SLAB_ELEMENTS * count // block.size, _SHORTEST_SLAB, _LONGEST_SLAB))
        starts = np.arange(0, count, step)
        within = waves(longest, np.arange(step)).astype(np.promote_types(block.dtype, np.complex64))
        total: Values = np.zeros(len(places), np.complex128)
        for start, offset in zip(starts, waves(longest, starts), strict=True):
            slab = block[(slice(None),) * place + (slice(start, start + step),)]
            total = total + np.tensordot(slab, within[: slab.shape[place]], (place, 0)) * offset
        for axis in reversed(axes):
            total = (total * waves(axis, np.arange(total.shape[-2]))).sum(axis=-2)
        return 2 * total.real if self.kind == "c2r" else total
