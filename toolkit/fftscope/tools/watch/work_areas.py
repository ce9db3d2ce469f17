"""Whether the request that an FFT call was refused is its work area, and how to shrink that."""

import re
from typing import NamedTuple

from fftscope.core.amounts import GIB, KIB, MIB, format_bytes, format_shape
from fftscope.core.primes import MAX_LENGTH, has_large_prime, largest_prime_factor
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform, type_name
from fftscope.model.faster import Neighbour, padded_neighbours
from fftscope.model.model import Model
from fftscope.model.pages import PAGE_BYTES
from fftscope.model.remedies import transform_context

_LEAST_BYTES = 32 * MIB  # PyTorch rounds a smaller request to a size that says little
_UNITS = {"bytes": 1, "KiB": KIB, "MiB": MIB, "GiB": GIB}
_REQUEST = re.compile(
    rf"(?:Tried to allocate|Out of memory allocating) (\d[\d,]*(?:\.\d+)?) ({'|'.join(_UNITS)})"
)

RunningCall = tuple[Transform, tuple[Transform, ...]]  # the call as a whole, and the plans it runs


class RefusedRequest(NamedTuple):
    """Memory that ran out inside an FFT call."""

    library: str
    nbytes: int
    plans: tuple[Transform, ...]  # that the call runs
    shape: tuple[int, ...]  # of the call, whose axes may each have a plan
    is_planning: bool  # then nothing but a work area was being allocated


class RefusedWorkArea(NamedTuple):
    request: RefusedRequest
    plan: Transform
    is_certain: bool  # or else the call's data has the same size
    padded: Neighbour[Transform] | None  # a nearby size that needs far less

    @property
    def sentence(self) -> str:
        plan, amount = self.plan, format_bytes(self.request.nbytes)
        batch = f", batch {plan.batch:,}" if plan.batch > 1 else ""
        name = f"{format_shape(plan.shape)} {type_name(plan.kind, plan.precision)}{batch}"
        if not self.is_certain:
            return (
                f"The {amount} that was refused is the size of both the FFT's data and its work "
                f"area (modelled, for {name})."
            )
        evidence = "" if self.request.is_planning else ", by the model's size for it"
        return f"The {amount} that was refused is the FFT's work area ({name}){evidence}."

    @property
    def why_large(self) -> str | None:
        for length in filter(has_large_prime, sorted(self.plan.shape, reverse=True)):
            prime = largest_prime_factor(length)
            cause = "is prime" if prime == length else f"has the large prime factor {prime:,}"
            return f"{length:,} {cause}."
        return None

    @property
    def padded_shape(self) -> tuple[int, ...] | None:
        """Of the whole call."""
        if self.padded is None:
            return None
        if self.request.shape == self.plan.shape:
            return self.padded.subject.shape
        longer = dict(zip(self.plan.shape, self.padded.subject.shape, strict=True))
        return tuple(longer.get(length, length) for length in self.request.shape)


def requested_bytes(message: str) -> int | None:
    """What PyTorch or CuPy says that it could not allocate."""
    found = _REQUEST.search(message)
    return round(float(found[1].replace(",", "")) * _UNITS[found[2]]) if found else None


def refused_request(
    library: str, message: str, planning: Transform | None, running: RunningCall | None
) -> RefusedRequest | None:
    nbytes = requested_bytes(message)
    if nbytes and running:
        call, plans = running
        return RefusedRequest(library, nbytes, plans, call.shape, is_planning=False)
    if nbytes and planning:
        return RefusedRequest(library, nbytes, (planning,), planning.shape, is_planning=True)
    return None


def refused_work_area(request: RefusedRequest | None, model: Model) -> RefusedWorkArea | None:
    if request is None or request.nbytes < _LEAST_BYTES:
        return None

    def is_requested(nbytes: int) -> bool:
        # PyTorch rounds up to a page, and then prints gibibytes to two decimals.
        return abs(request.nbytes - nbytes) <= PAGE_BYTES + request.nbytes // 200

    plans = [plan for plan in request.plans if plan.is_valid]
    for plan in plans:
        if request.is_planning or is_requested(model.footprint(plan).work_bytes):
            data = (nbytes for each in plans for nbytes in each.buffer_bytes)
            is_certain = request.is_planning or not any(map(is_requested, data))
            return RefusedWorkArea(request, plan, is_certain, _leaner(plan, request.nbytes, model))
    return None


def _leaner(plan: Transform, work_bytes: int, model: Model) -> Neighbour[Transform] | None:
    """The fastest smooth size nearby that needs a third less work area, and less in all."""
    needed = model.footprint(plan).needed_bytes
    for each in padded_neighbours(transform_context(plan, model.footprint, model, MAX_LENGTH)):
        after = each.footprint
        saves = 3 * after.work_bytes <= 2 * work_bytes and after.needed_bytes < needed
        if saves and succeeded(after.status):
            return each
    return None
