"""Traces the test programs and jobs on a GPU, for traces/.

python -m tests.recordings.record_traces FOLDER
"""

import lzma
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import fftscope
from fftscope.tools.trace.build import interposer
from tests.tools.trace import framework_jobs as jobs
from tests.tools.trace.marks import HERE

PROGRAMS = Path(tempfile.gettempdir(), "programs")
PAIRS = sorted(path.stem for path in (HERE / "pairs").glob("*.cu"))
# These read the card's free memory, so nothing may run beside them.
ALONE = {
    "mistakes": ["leak", "replan", "overwritten", "ignored", "destroyed", "mistyped", "clean"],
    "habits": ["buffers_only", "killed_leaking", "sweep", "slices", "every_planner", "twice"],
    "columns": ["full"],
}
TOGETHER = [["streams", mode] for mode in ("graph", "pipeline", "long_loop", "shared_plan")]
TOGETHER += [["buffers", mode] for mode in ("freed", "freed_by_global", "pooled", "tiny_leak")]


def build(source):
    copy = PROGRAMS / source.name  # so that no record names the checkout
    subprocess.run(["nvcc", "-g", copy, "-lcufft", "-o", copy.with_suffix("")], check=True)


def save(result, name):
    content = lzma.compress(result.to_json().encode())
    Path(sys.argv[1], f"{name.replace(' ', '_')}.json.xz").write_bytes(content)
    print(name, [(each.kind, each.where) for each in result.findings], flush=True)


def record_program(words):
    result = fftscope.trace([PROGRAMS / words[0], *words[1:]], stdout=subprocess.DEVNULL)
    save(result, "-".join(words))


def record_job(job):
    name, code, settings = job
    with tempfile.TemporaryDirectory() as folder:
        save(jobs.trace_job(name, code, Path(folder), **settings)[0], name)


if __name__ == "__main__":
    PROGRAMS.mkdir(exist_ok=True)
    sources = [*HERE.glob("*.cu"), *HERE.glob("pairs/*.cu")]
    for source in (*sources, HERE / "modes.h"):
        (PROGRAMS / source.name).write_text(source.read_text())
    with ThreadPoolExecutor() as threads:
        [threads.submit(interposer), *threads.map(build, sources)]
    for name, modes in ALONE.items():
        for mode in modes:
            record_program([name, mode])
    for name, code in jobs.GROWING.items():
        record_job((f"{name} cache", code, {}))
    together = [(f"{name} correct", code, {}) for name, code in jobs.CORRECT.items()]
    together += [(f"{name} race", code, {}) for name, code in jobs.RACING.items()]
    together += [(name, code, {}) for name, code in jobs.OTHERS.items()]
    for number, allocator in enumerate(jobs.ALLOCATORS, start=1):
        settings = {"PYTORCH_CUDA_ALLOC_CONF": allocator}
        together.append(
            (f"torch allocator {number} correct", jobs.CORRECT["torch streams"], settings)
        )
    with ProcessPoolExecutor(8) as processes:
        [*processes.map(record_job, together)]
        [*processes.map(record_program, [*TOGETHER, *([name] for name in PAIRS)])]
