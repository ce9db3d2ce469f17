"""fftscope's figures beside a bare C program's. Needs a GPU and nvcc.

python -m benchmarks.cycle_overhead
"""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import fftscope
from fftscope import Transform
from fftscope.core.amounts import MIB

TRANSFORMS = [
    Transform(1024, 32768),
    Transform(2**25),
    Transform((8192, 4096)),
    Transform((7001, 7001)),
    Transform((512, 512, 512)),
    Transform(1_000_003, 40),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "bare"), Path(__file__).with_name("bare_cycle.cu")
        subprocess.run(
            ["nvcc", "-O2", "-arch=native", source, "-lcufft", "-o", program], check=True
        )
        bare = [
            subprocess.check_output([program, str(t.batch), *map(str, t.shape)]).split()
            for t in TRANSFORMS
        ]
    print(fftscope.list_devices("cufft").devices[0])
    for transform, (peak, seconds) in zip(TRANSFORMS, bare, strict=True):
        runs = [fftscope.run(transform, backend="cufft") for _ in range(5)]
        excess = [run.execute_seconds / float(seconds) - 1 for run in runs]
        print(
            f"{transform}: bare {float(seconds) * 1e3:.3f} ms; reported {excess[0]:+.1%} at first, "
            f"{median(excess):+.1%} at the median, {max(excess, key=abs):+.1%} at worst; "
            f"peak {runs[0].peak_bytes / MIB:.0f} MiB against {int(peak) / MIB:.0f} MiB"
        )
    answers = []
    for _ in range(22):
        start = time.perf_counter()
        assert fftscope.run((4096, 4096), backend="cufft").ok
        answers.append(time.perf_counter() - start)
    print(f"warm 4096×4096 run: median {median(answers[1:]) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
