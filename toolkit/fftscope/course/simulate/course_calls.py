"""The course's own functions: its one kernel, and an exercise's arguments and results."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fftscope.course.simulate.c_calls import c_function
from fftscope.course.simulate.session import Session


class OnDevice(NamedTuple):
    """An argument that is a buffer of the scope's."""

    pointer: int
    nbytes: int


class Returned(NamedTuple):
    """An argument that the function fills. It starts as NaN, or -1."""

    values: NDArray[np.generic]


@c_function(
    "cudaError_t multiplyConjugate(cufftComplex *target, const cufftComplex *other, int count)"
)
def multiply_conjugate(session: Session, target: int, other: int, count: int) -> str:
    if failure := session.faulted("multiply"):
        return failure
    on_device = session.memory.on_device
    return session.gpu.multiply_conjugate(on_device(target), on_device(other), count)


@c_function("long long fftscope_size(int place)")
def size(session: Session, place: int) -> int:
    """The bytes of an argument that is an array, or else 0."""
    given = session.given[place]
    values = given.values if isinstance(given, Returned) else given
    return values.nbytes if isinstance(values, np.ndarray) else 0


@c_function("long long fftscope_argument(int place, void *room)")
def argument(session: Session, place: int, room: int) -> int:
    given = session.given[place]
    if isinstance(given, OnDevice):
        return session.memory.adopt(*given)
    if isinstance(given, int):
        return given
    values = given.values if isinstance(given, Returned) else np.ascontiguousarray(given)
    session.memory.write(room, values.reshape(-1).view(np.uint8))
    return room


@c_function("long long fftscope_result(int place, void *room)")
def result(session: Session, place: int, room: int) -> int:
    if isinstance(given := session.given[place], Returned):
        content = given.values.reshape(-1).view(np.uint8)
        content[...] = session.memory.read(room, content.size)[1]
    session.has_returned = True
    return 0
