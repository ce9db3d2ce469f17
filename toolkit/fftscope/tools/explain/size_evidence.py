"""What the transform's size says about the causes."""

from collections.abc import Iterator

from fftscope.core.amounts import GIB, MIB, format_bytes, format_shape
from fftscope.core.plan_call import INT_MAX
from fftscope.core.primes import MAX_LENGTH, has_large_prime
from fftscope.core.status import INTERNAL_ERROR, succeeded
from fftscope.core.transform import Transform
from fftscope.findings.shortage import was_it_memory
from fftscope.model.pages import RESERVE_BYTES
from fftscope.tools.explain.ranking import Evidence
from fftscope.tools.fit.result import FitResult

_TINY, _LARGE = 64 * MIB, 4 * GIB


def shape_evidence(transform: Transform) -> Iterator[Evidence]:
    if transform.points == 0:
        yield Evidence("size", "empty", "a transform of no points")
        return
    yield Evidence("size", "not_empty", "a size that is not zero")
    if transform.points > INT_MAX:
        yield Evidence(
            "size", "over_int32", f"{transform.points:,} elements, which is 2^31 or more"
        )
    elif 2 * transform.points <= INT_MAX:  # a count of reals is twice that of complex values
        yield Evidence("size", "under_int32", "far fewer than 2^31 elements")
    shape = format_shape(transform.shape)
    if any(has_large_prime(length) for length in transform.shape if length <= MAX_LENGTH):
        yield Evidence("size", "awkward", f"a prime factor above 127 in {shape}")
    else:
        yield Evidence("size", "smooth", f"no prime factor above 127 in {shape}")


def fit_evidence(fit: FitResult, knows_budget: bool, idle_bytes: int | None) -> Iterator[Evidence]:
    """`idle_bytes` is what a probed card would have free with nobody else on it."""
    if not succeeded(fit.status):
        return
    need = f"a need of {format_bytes(fit.needed_bytes)} ({fit.source})"
    free = f"{format_bytes(fit.budget_bytes)} free"
    if fit.needed_bytes < _TINY:
        yield Evidence("size", "tiny", f"only {need}")
    # Judged as for the status that leaves it wholly to the figures.
    known_free = fit.budget_bytes if knows_budget else None
    was_memory = was_it_memory(INTERNAL_ERROR, fit.needed_bytes - RESERVE_BYTES, known_free)
    if was_memory is None:
        if fit.needed_bytes > _LARGE:
            yield Evidence("size", "large", need)
    elif not was_memory:
        if not fit.close:
            yield Evidence("size", "within_budget", f"{need}, within the {free}")
    elif idle_bytes and fit.needed_bytes < idle_bytes:
        yield Evidence(
            "size", "fits_if_alone", f"{need}, which the card would hold if it were idle"
        )
    else:
        yield Evidence("size", "over_budget", f"{need}, over the {free}")
