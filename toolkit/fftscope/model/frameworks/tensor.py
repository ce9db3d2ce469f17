"""A tensor's strides, and what they allow without a copy."""

from collections.abc import Sequence
from itertools import pairwise

from fftscope.core.array_layout import StridedArray


class Tensor(StridedArray):
    def merges(self, axes: Sequence[int]) -> bool:
        """Whether these axes, in this order, can be viewed as one."""
        return all(
            self.steps[outer] == self.steps[inner] * self.shape[inner]
            for outer, inner in pairwise(axis for axis in axes if self.shape[axis] > 1)
        )

    def nests(self, axes: Sequence[int]) -> bool:
        """Whether each axis steps by a multiple of the next one's step, as cuFFT requires."""
        steps = [self.steps[axis] for axis in axes if self.shape[axis] > 1 or axis == axes[-1]]
        return all(outer % inner == 0 for outer, inner in pairwise(steps))

    def embedding(self, axes: Sequence[int]) -> tuple[int, ...]:
        """cuFFT's embedding for axes that nest."""
        lengths, step = [self.shape[axis] for axis in axes], self.steps[axes[-1]]
        for place in reversed(range(1, len(axes))):
            if self.shape[axes[place - 1]] > 1:
                lengths[place] = self.steps[axes[place - 1]] // step
            step *= lengths[place]
        return tuple(lengths)
