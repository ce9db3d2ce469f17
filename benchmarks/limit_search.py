"""`limit` against running every size downward, each from a cold start; and emulated.

python -m benchmarks.limit_search [emulated]
"""

import os
import sys
import time

import fftscope
from benchmarks.exhaustive import largest_by_running
from fftscope import Transform
from fftscope.core.amounts import parse_amount
from fftscope.limits.family import Family
from fftscope.worker.client import Control, stop_workers
from fftscope.worker.hosted import Target
from fftscope.worker.targets import run_job

SQUARE, CUBE = Transform((1, 1)), Transform((1, 1, 1))
KNOWN = [
    (SQUARE, "size", "512MiB"),
    (SQUARE, "size", "1GiB"),
    (SQUARE, "size", "1.5GiB"),
    (CUBE, "size", "1GiB"),
]
OTHERS = [
    (Transform((1, 1), kind="r2c", precision="double"), "size", "90MiB"),
    (Transform((1, 1, 1), inplace=False), "size", "333MiB"),
    (Transform(1, 4000), "size", "230MiB"),
    (Transform(7001), "batch", "77MiB"),
]


def timed(call, *arguments, **options):
    stop_workers()  # a cold start: a new process, a new context, no kernel loaded
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def on_gpu() -> None:
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # so that neither side gains from the other's JIT
    fftscope.run(64, backend="cufft")  # compiles fftscope's own kernels, as at first use
    for transform, vary, budget in KNOWN + OTHERS:
        found, seconds = timed(fftscope.limit, transform, budget, vary=vary, backend="cufft")
        family = Family.around(transform, tuple(range(transform.rank)) if vary == "size" else ())
        job = Target("cufft"), largest_by_running, family, parse_amount(budget)
        truth, baseline = timed(run_job, *job, control=Control())
        print(
            f"{vary} of {transform} in {budget}: {found.largest} (confirmed {found.confirmed}) in "
            f"{seconds:.2f} s; every size: {truth} in {baseline:.1f} s; "
            f"{baseline / seconds:.1f} times",
            flush=True,
        )


def emulated() -> None:
    for transform, vary, budget in [*KNOWN, (Transform(1), "size", "80GiB")]:
        found, seconds = timed(fftscope.limit, transform, budget, vary=vary, backend="emulated")
        print(f"rank {transform.rank} in {budget}: {found.largest} in {seconds:.2f} s")


if __name__ == "__main__":
    emulated() if sys.argv[1:] == ["emulated"] else on_gpu()
