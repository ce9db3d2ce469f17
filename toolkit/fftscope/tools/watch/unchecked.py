"""What a watch could not see, so that its all-clear is not taken for more than it is."""

import sys
from collections.abc import Iterator

from fftscope.tools.watch.breakdown import DeviceReading, LiveAllocations

# By module. That nvmath is loaded shows nothing, since fftscope loads it too.
_UNWATCHED = {
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "paddle": "PaddlePaddle",
    "skcuda": "scikit-cuda",
}


def unchecked(
    reading: DeviceReading, holdings: LiveAllocations, is_complete: bool
) -> Iterator[str]:
    """What is peculiar to this watch comes first."""
    if not is_complete:
        yield "the calls and readings that the watch missed"
    yield from (f"{name}'s FFTs" for module, name in _UNWATCHED.items() if sys.modules.get(module))
    if holdings.unknown_plans.total():
        yield "plans that PyTorch cached earlier"
    if reading.card.process_bytes is None:
        yield "other processes' share of the memory"
    yield "the values"
    yield "streams and their order"
    yield "the sizes of buffers"
    yield "FFTs in nvmath-python, C extensions and child processes"
