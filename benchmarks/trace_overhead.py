"""What tracing costs a program. Needs a GPU, nvcc and PyTorch.

python -m benchmarks.trace_overhead              the tracer
python -m benchmarks.trace_overhead sanitizer    compute-sanitizer on the same leak
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import fftscope
from fftscope.tools.trace.build import interposer
from fftscope.tools.trace.launch import traced_environment

SOURCE = Path(__file__).parents[1] / "tests" / "tools" / "trace" / "mistakes.cu"
REPEATS = 5
# Start-up varies by more than all the calls cost, so these clocks are inside the process. The
# transform is tiny, so that the host's time for each call is not hidden behind the GPU's.
CALLS = """
#include <chrono>
#include <cstdio>
#include <cufft.h>
template <class Call> void time(Call call) {
  const int count = 100000;
  for (int i = 0; i < 1000; i++) call(i);
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; i++) call(i);
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  printf("%g ", took.count() / count);
}
__global__ void nothing() {}
int main() {
  cufftComplex *in, *out;
  cufftHandle plan;
  cudaStream_t stream;
  cudaMalloc(&in, 100000 * 512), cudaMalloc(&out, 512), cudaStreamCreate(&stream);
  cufftPlan1d(&plan, 64, CUFFT_C2C, 1), cufftSetStream(plan, stream);
  time([&](int) { cufftExecC2C(plan, in, out, CUFFT_FORWARD); });
  time([&](int i) { cufftExecC2C(plan, in + 64 * i, out, CUFFT_FORWARD); });
  cufftExecC2C(plan, in, out, CUFFT_FORWARD);
  time([&](int) { nothing<<<1, 1, 0, stream>>>(); });
  time([&](int) {
    cufftExecC2C(plan, in, out, CUFFT_FORWARD);
    cudaMemcpyAsync(in, out, 512, cudaMemcpyDeviceToDevice, stream);
  });
}
"""
CALL_NAMES = "an execution", "an execution on a new slice", "a kernel", "an execution and a copy"
# It times a block of steps for each line that it is sent.
TRAINING = """
import sys, time, torch
layers = [part for _ in range(12) for part in (torch.nn.Linear(33, 33), torch.nn.Tanh())]
model = torch.nn.Sequential(*layers).cuda()
optimiser = torch.optim.Adam(model.parameters(), foreach=False)
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range(50):
        features = torch.fft.rfft(torch.randn(8, 64).cuda()).abs()
        loss = torch.fft.rfft(model(features)).abs().mean()
        optimiser.zero_grad(), loss.backward(), optimiser.step(), loss.item()
    print((time.perf_counter() - start) / 50, flush=True)
"""


def compiled(source: Path, folder: str) -> Path:
    program = Path(folder, source.stem)
    subprocess.run(["nvcc", "-g", source, "-lcufft", "-o", program], check=True)
    return program


def timed(*command: object) -> tuple[float, int]:
    """Seconds, and lines of output."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True)
    return time.perf_counter() - start, (done.stdout + done.stderr).count(b"\n")


def leak(program: Path) -> None:
    fftscope.trace([program, "leak"])
    pairs = [
        (timed(program, "leak")[0], fftscope.trace([program, "leak"]).seconds)
        for _ in range(REPEATS)
    ]
    plain, traced = map(median, zip(*pairs, strict=True))
    print(f"leak: {plain:.3f} s untraced, {traced:.3f} s traced, ratio {traced / plain:.2f}")
    command = sys.executable, "-m", "fftscope", "trace", "--", program, "leak"
    seconds, lines = sorted(timed(*command) for _ in range(3))[1]
    print(f"fftscope trace, whole command: {seconds:.2f} s, {lines} lines")


def plain_and_traced(command: list[str], folder: str) -> list[tuple[float, float]]:
    """For each figure that the command prints, the medians of three alternating runs."""
    environments = os.environ, traced_environment(os.environ, interposer(), folder)
    runs = [
        [[*map(float, subprocess.check_output(command, env=env).split())] for env in environments]
        for _ in range(3)
    ]
    plain, traced = ([*map(median, zip(*kind, strict=True))] for kind in zip(*runs, strict=True))
    return [*zip(plain, traced, strict=True)]


def calls(folder: str) -> None:
    (source := Path(folder, "calls.cu")).write_text(CALLS)
    figures = plain_and_traced([str(compiled(source, folder))], folder)
    for name, (plain, traced) in zip(CALL_NAMES, figures, strict=True):
        gain = 1e6 * (traced - plain)
        print(f"{name}: {1e6 * plain:.2f} µs untraced, {1e6 * traced:.2f} traced, {gain:+.2f}")


def training(folder: str) -> None:
    """Like processes differ by more than tracing costs, so several share two cores, in turns."""
    environments = [os.environ, traced_environment(os.environ, interposer(), folder)] * 3
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    jobs = [
        subprocess.Popen([sys.executable, "-c", TRAINING], env=e, **pipes) for e in environments
    ]

    def block(job: subprocess.Popen[str]) -> float:
        print(file=job.stdin, flush=True)
        return float(job.stdout.readline())

    for job in jobs:
        block(job)
        for thread in Path(f"/proc/{job.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), sorted(os.sched_getaffinity(0))[-2:])
    rounds = [[*map(block, jobs)] for _ in range(7)]
    steps = [1e3 * median(each) for each in zip(*rounds, strict=True)]
    for job in jobs:
        job.communicate()
    plain, traced = median(steps[::2]), median(steps[1::2])
    print(f"training step: {plain:.2f} ms untraced, {traced:.2f} traced, {traced / plain:.3f}")
    print(f"  each process, untraced first and then in turn: {[round(ms, 2) for ms in steps]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        mistakes = compiled(SOURCE, scratch)
        if sys.argv[1:] == ["sanitizer"]:
            took, printed = timed("compute-sanitizer", "--leak-check", "full", mistakes, "leak")
            print(f"compute-sanitizer, whole command: {took:.1f} s, {printed:,} lines")
        else:
            leak(mistakes)
            calls(scratch)
            training(scratch)
