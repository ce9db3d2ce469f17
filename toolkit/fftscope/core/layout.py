"""Where a transform's elements lie in memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

REAL_BYTES = {"half": 2, "single": 4, "double": 8}
MAX_RANK = 3
INPUT_ARGUMENTS = ("inembed", "istride", "idist")
OUTPUT_ARGUMENTS = ("onembed", "ostride", "odist")
LAYOUT_ARGUMENTS = INPUT_ARGUMENTS + OUTPUT_ARGUMENTS

Side = tuple[tuple[int, ...] | None, int, int]  # an embedding or NULL, a stride and a distance


class BufferShape(NamedTuple):
    """One side of a transform in memory. Its element [b, x, y] lies at
    b × distance + (x × embedding[1] + y) × stride.
    """

    shape: tuple[int, ...]  # of one transform; a half spectrum's last axis counts its bins
    batch: int
    embedding: tuple[int, ...]
    stride: int
    distance: int
    is_complex: bool
    precision: str

    @classmethod
    def dense(
        cls, shape: tuple[int, ...], batch: int, is_complex: bool, precision: str, pitch: int = 0
    ) -> Self:
        """With no gap, but for lines that are padded to `pitch`."""
        embedding = (*shape[:-1], pitch) if pitch else shape
        return cls(shape, batch, embedding, 1, math.prod(embedding), is_complex, precision)

    def laid_out(self, embedding: tuple[int, ...], stride: int, distance: int) -> Self:
        return self._replace(embedding=embedding, stride=stride, distance=distance)

    @property
    def element_bytes(self) -> int:
        return REAL_BYTES[self.precision] * (2 if self.is_complex else 1)

    @property
    def counts(self) -> tuple[int, ...]:
        return (self.batch, *self.shape)

    @property
    def steps(self) -> tuple[int, ...]:
        """Elements from one index to the next, for each of `counts`."""
        inner = (math.prod(self.embedding[axis + 1 :]) for axis in range(len(self.shape)))
        return (self.distance, *(self.stride * points for points in inner))

    @property
    def span(self) -> int:
        """Elements that one transform has to itself, if the next follows its last line's pitch."""
        return self.shape[0] * math.prod(self.embedding[1:]) * self.stride

    @property
    def elements(self) -> int:
        """How many it addresses, counting an element again for each transform that shares it."""
        return self.batch * math.prod(self.shape)

    @property
    def extent(self) -> int:
        """Elements from the first to the last that it addresses, gaps included."""
        last = 0
        for length, pitch in zip(self.shape, self.embedding, strict=True):
            last = last * pitch + length - 1
        return (self.batch - 1) * self.distance + last * self.stride + 1

    @property
    def nbytes(self) -> int:
        return self.extent * self.element_bytes

    @property
    def is_interleaved(self) -> bool:
        """Whether the batch is the fastest axis, as it is for the columns of a matrix."""
        return self.batch > 1 and (self.batch - 1) * self.distance < self.stride

    @property
    def is_dense(self) -> bool:
        """Whether the elements follow each other in order, with no gap or overlap."""
        in_a_row = self.batch == 1 or self.distance == self.span
        return self.stride == 1 and self.embedding[1:] == self.shape[1:] and in_a_row

    @property
    def overlaps(self) -> bool:
        """Whether some element is addressed twice."""
        return addresses_repeat(self.counts, self.steps)


@dataclass(frozen=True)
class Layout:
    """cufftPlanMany's embeddings, strides and distances, in elements.

    An empty embedding is the NULL that a program may pass, and is never valid in a `Transform`.
    """

    inembed: tuple[int, ...]
    istride: int
    idist: int
    onembed: tuple[int, ...]
    ostride: int
    odist: int

    @classmethod
    def of(cls, source: BufferShape, target: BufferShape) -> Self:
        return cls(
            inembed=source.embedding,
            istride=source.stride,
            idist=source.distance,
            onembed=target.embedding,
            ostride=target.stride,
            odist=target.distance,
        )

    @property
    def is_ignored(self) -> bool:
        """With both embeddings NULL, cuFFT ignores the strides and distances."""
        return not (self.inembed or self.onembed)

    @property
    def is_accepted(self) -> bool:
        """cuFFT refuses a lone NULL, and a step below 1, even a distance in a batch of one."""
        least_step = min(self.istride, self.idist, self.ostride, self.odist)
        return bool(self.inembed and self.onembed) and least_step >= 1


def layout_as_given(source: Side, target: Side) -> Layout:
    (inembed, istride, idist), (onembed, ostride, odist) = source, target
    return Layout(inembed or (), istride, idist, onembed or (), ostride, odist)


def addresses_repeat(counts: tuple[int, ...], steps: tuple[int, ...]) -> bool:
    """Whether two indices into an array with these steps lead to one element."""
    axes = sorted((step, count) for count, step in zip(counts, steps, strict=True) if count > 1)
    reach = 0
    for index, (step, count) in enumerate(axes):
        if step <= reach and _meets_earlier_axes(axes[:index], step, count):
            return True
        reach += step * (count - 1)
    return False


def _meets_earlier_axes(earlier: list[tuple[int, int]], step: int, count: int) -> bool:
    """Axes that do not nest may still mesh, as steps of 2 and 3 can. NumPy solves that exactly."""
    import numpy as np  # not at the top, since most questions need none

    steps, counts = zip(*earlier, (step, count), strict=True)
    # Only its addresses are compared: nothing is read.
    cells = np.lib.stride_tricks.as_strided(np.zeros(1, np.uint8), counts, steps)
    return bool(np.shares_memory(cells[..., :1], cells[..., 1:]))
