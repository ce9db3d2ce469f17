"""The host time that a watch adds to a small FFT on a cached plan, and its memory over many calls.

python -m benchmarks.watch_overhead [CALLS [CuPy|PyTorch]]
"""

import resource
import sys
import time

import cupy

import fftscope


def seconds_per_call(transform, array, calls):
    start = time.perf_counter()
    for _ in range(calls):
        transform(array)
    cupy.cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / calls


def resident_kib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def with_cupy():
    """The function is looked up at each call, as in most programs, so that its hook is timed."""
    return lambda array: cupy.fft.fft(array), cupy.ones(1024, cupy.complex64)


def with_torch():
    import torch

    return torch.fft.fft, torch.ones(1024, dtype=torch.complex64, device="cuda")


CASES = {"CuPy": with_cupy, "PyTorch": with_torch}

if __name__ == "__main__":
    calls = int(sys.argv[1]) if sys.argv[1:] else 100_000
    for name in sys.argv[2:] or CASES:
        transform, array = CASES[name]()
        with fftscope.watch() as seen:
            seconds_per_call(transform, array, 1000)
        plain, resident = seconds_per_call(transform, array, 20_000), resident_kib()
        start = time.perf_counter()
        with fftscope.watch() as seen:
            watched = seconds_per_call(transform, array, calls)
        fixed = time.perf_counter() - start - watched * calls
        print(
            f"{name}: {plain * 1e6:.1f} µs a call, {watched * 1e6:.1f} µs watched; opening and "
            f"closing {fixed * 1e3:.0f} ms; {resident_kib() - resident} KiB more after "
            f"{seen.executions:,} calls; {len(seen.findings)} findings"
        )
