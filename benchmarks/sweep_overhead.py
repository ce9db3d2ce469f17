"""A sweep of 100 sizes against a bare loop that makes the same plans and executions. Needs a GPU.

python -m benchmarks.sweep_overhead
"""

import time
from itertools import pairwise
from statistics import median

import fftscope
from benchmarks.measure_times import compile_kernels
from fftscope import Transform
from fftscope.core.amounts import MIB
from fftscope.devices.cuda_stack import load_cuda
from fftscope.tools.sweep.measure import REPEATS

SWEEPS = {
    "1-D, 4000 to 4099, batch 10,000": [Transform(n, 10_000) for n in range(4000, 4100)],
    "2-D, 6000 to 6099": [Transform((n, n)) for n in range(6000, 6100)],
    "1-D, 1000 to 1099, batch 1": [Transform(n) for n in range(1000, 1100)],
}
ROUNDS = 5
_C2C, _FORWARD = 0x29, -1


def bare_loop(transforms: list[Transform], noise: int) -> list[float]:
    """Each one's median execution. It takes no reading of memory, and checks nothing."""
    stack = load_cuda()
    cufft, cuda, runtime = stack.cufft, stack.cupy.cuda, stack.cupy.cuda.runtime
    events, medians = [cuda.Event() for _ in range(REPEATS + 1)], []
    for transform in transforms:
        nbytes = transform.data_bytes
        data = runtime.malloc(nbytes)
        runtime.memcpy(data, noise, nbytes, runtime.memcpyDeviceToDevice)
        plan, shape = cufft.create(), list(transform.shape)
        cufft.make_plan_many64(plan, len(shape), shape, 0, 1, 0, 0, 1, 0, _C2C, transform.batch)
        for event in events:  # the execution before the first is not timed
            cufft.exec_c2c(plan, data, data, _FORWARD)
            event.record()
        runtime.deviceSynchronize()
        medians.append(median(cuda.get_elapsed_time(*pair) / 1000 for pair in pairwise(events)))
        cufft.destroy(plan)
        runtime.free(data)
    return medians


def compare(name: str, transforms: list[Transform], noise: int) -> None:
    totals, differences = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        bare = bare_loop(transforms, noise)
        middle = time.perf_counter()
        rows = fftscope.sweep(transforms, backend="cufft").rows
        totals.append((middle - start, time.perf_counter() - middle))
        differences += [
            abs(row.execute_seconds / seconds - 1)
            for row, seconds in zip(rows, bare, strict=True)
            if row.data_bytes >= 256 * MIB
        ]
    loop, sweep = map(median, zip(*totals, strict=True))
    each = ", ".join(f"{swept / looped:.2f}" for looped, swept in totals)
    print(f"{name}: {sweep:.3f} s against {loop:.3f} s, {sweep / loop:.2f} times (rounds: {each})")
    if differences:
        print(
            f"  times differ by {median(differences):.2%} at the median and {max(differences):.2%} "
            f"at most; {sum(each > 0.03 for each in differences)} of {len(differences)} by over 3%"
        )


def main() -> None:
    compile_kernels([transform for each in SWEEPS.values() for transform in each])
    noise = load_cuda().cupy.random.random(400 * MIB // 4, dtype="float32")
    bare_loop([Transform(64)], noise.data.ptr)  # neither side's start of CUDA is timed
    print(fftscope.sweep(64, backend="cufft").provenance.device)
    for name, transforms in SWEEPS.items():
        compare(name, transforms, noise.data.ptr)


if __name__ == "__main__":
    main()
