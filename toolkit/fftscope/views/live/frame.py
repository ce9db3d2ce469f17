"""A picture, and the spots on it that a pointer or the arrow keys can read."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fftscope.core.transform import Transform

# The widths of a live picture. Each pixel costs time, so only a screen that shows more gets more.
PLAIN_PIXELS, FINE_PIXELS = 640, 1024
_REACH = 0.05  # of the picture's width
_MARK_RADIUS = 0.006  # by which a mark on top beats the model's points around it
_SIDEWAYS_PENALTY = 3

Places = NDArray[np.float64]  # a row for each spot: right and down, as shares of the width


class Reading(NamedTuple):
    text: str
    transform: Transform | None = None  # where a click takes the controls


class Spots(NamedTuple):
    places: Places
    read: Callable[[int], Reading]  # only when asked, since there may be thousands


class Pointed(NamedTuple):
    x: float
    y: float
    reading: Reading


class Frame(NamedTuple):
    image: bytes
    encoding: str
    description: str
    spots: Sequence[Spots] = ()  # where two coincide, the earlier is read
    start: tuple[float, float] | None = None  # where the first arrow key reads

    def nearest(self, x: float, y: float) -> Pointed | None:
        def distances(places: Places) -> Places:
            found: Places = np.hypot(*(places - (x, y)).T)
            return np.where(found <= _REACH, found, np.inf)

        return self._least(distances, _MARK_RADIUS)

    def first(self) -> Pointed | None:
        if self.start:
            return self.nearest(*self.start)
        return self._least(lambda places: np.zeros(len(places)))

    def next_from(self, start: Pointed, right: int, down: int) -> Pointed | None:
        """The nearest in that direction, keeping to a curve where there is one."""

        def distances(places: Places) -> Places:
            offsets = places - (start.x, start.y)
            along, across = offsets @ (right, down), np.abs(offsets @ (down, right))
            return np.where(along > 1e-9, along + _SIDEWAYS_PENALTY * across, np.inf)

        return self._least(distances)

    def _least(self, distances: Callable[[Places], Places], lead: float = 1e-9) -> Pointed | None:
        best, least = None, np.inf
        for spots in self.spots:
            found = distances(spots.places)
            if len(found) and found.min() < least - lead:
                best, least = (spots, int(found.argmin())), found.min()
        if best is None:
            return None
        spots, index = best
        x, y = spots.places[index].tolist()
        return Pointed(x, y, spots.read(index))
