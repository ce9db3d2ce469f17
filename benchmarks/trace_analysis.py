"""How long a million calls take to judge, and in how much memory. Needs gcc and g++, and no GPU.

python -m benchmarks.trace_analysis

The calls go to the tests' stand-in libraries. No loop here repeats itself exactly, so none is
stored as a count, and every call is judged.
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.tools.trace.builder import Builder
from tests.tools.trace.marks import HERE
from tests.tools.trace.stores import analysed, stored

CALLS = 1_000_000
PROGRAM = """
#include "modes.h"
static const size_t ROW = 1024, BYTES = ROW * sizeof(cufftComplex);
static void plan(cufftHandle *made) { cufftPlan1d(made, ROW, CUFFT_C2C, 1); }

MODE(plans) {
  Buffer data(BYTES);
  for (int turn = 0; turn < count / 3; turn++) {
    Plan each;
    plan(&each.handle), cufftExecC2C(each, data, data, CUFFT_FORWARD);
  }
}

MODE(buffers) {
  Plan one;
  plan(&one.handle);
  for (int turn = 0; turn < count / 3; turn++) {
    Buffer data(BYTES);
    cufftExecC2C(one, data, data, CUFFT_FORWARD);
  }
}

MODE(slices) {
  Buffer in(100000 * BYTES), out(100000 * BYTES);
  Plan one;
  plan(&one.handle);
  for (size_t turn = 0; turn < count; turn++)
    cufftExecC2C(one, in.data + turn % 100000 * ROW, out.data + turn % 100000 * ROW, CUFFT_FORWARD);
}

MODE(streams) {
  Buffer data(100000 * BYTES);
  Plan plans[2];
  cudaStream_t streams[2];
  cudaEvent_t done;
  cufftComplex *host;
  cudaMallocHost(&host, BYTES), cudaEventCreate(&done);
  for (int k = 0; k < 2; k++) {
    cudaStreamCreateWithFlags(&streams[k], cudaStreamNonBlocking);
    plan(&plans[k].handle), cufftSetStream(plans[k], streams[k]);
  }
  for (size_t turn = 0; turn < count / 5; turn++) {
    cufftComplex *row = data.data + turn % 100000 * ROW;
    cudaStream_t stream = streams[turn % 2];
    cudaStreamWaitEvent(stream, done);
    cufftExecC2C(plans[turn % 2], row, row, CUFFT_FORWARD), kernel(row, stream);
    cudaMemcpyAsync(host, row, BYTES, cudaMemcpyDefault, stream);
    cudaEventRecord(done, stream);
  }
}
"""
LOOPS = {
    "plans": "plan, execute, destroy",
    "buffers": "allocate, execute, free",
    "slices": "execute on one slice after another",
    "streams": "execute, launch, copy and order, on two streams",
}


def judge(store: Path) -> tuple[float, float]:
    """Seconds, and the process's peak in MiB."""
    start = time.perf_counter()
    result = analysed(store)
    seconds = time.perf_counter() - start
    if result.other_failures or any(each.severity == "error" for each in result.findings):
        raise SystemExit(f"A correct loop was faulted:\n{result}")
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder(Path(scratch))
        source = builder.source("loops.cpp", PROGRAM)
        links = builder.runtime, "-l:libcufft.so.12", "-ldl"
        program = builder.compile("g++", "loops", "-g", f"-I{HERE}", source, *links)
        for mode, loop in LOOPS.items():
            figures = []
            for calls in (CALLS // 4, CALLS):
                with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as process:
                    store = stored([program, mode, str(calls)], Path(folder))
                    figures.append(process.submit(judge, store).result())
            (_, early), (seconds, peak) = figures
            print(f"{loop}: {seconds:.1f} s, {peak:.0f} MiB ({early:.0f} for a quarter as many)")
