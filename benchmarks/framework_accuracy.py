"""Measures random cupy.fft and torch.fft calls on a GPU, and scores their predicted peaks.

python -m benchmarks.framework_accuracy measure --seed 1 -o calls.csv
python -m benchmarks.framework_accuracy score calls.csv
python -m benchmarks.framework_accuracy squeeze --seed 1
"""

import argparse
import csv
import itertools
import math
import multiprocessing
import random
import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from fftscope.core.amounts import GIB, MIB
from fftscope.core.errors import InputError
from fftscope.core.primes import smooth_at_least
from fftscope.core.transform import KINDS
from fftscope.devices.budget import BALLAST, Budget, enforced
from fftscope.devices.planning import planner_prices
from fftscope.jobs.choice import DeviceChoice
from fftscope.model.frameworks.array_fft import FUNCTIONS, ArrayFft
from fftscope.model.frameworks.predict import PREDICTED_FRAMEWORKS, predict_call
from fftscope.model.model import shipped_model
from fftscope.model.target import Target
from fftscope.tools.fit.framework_release import choose_release

MODEL = shipped_model()
TOLERANCE = 0.10
LARGEST_PEAK = 6 * GIB  # so that a dozen processes fit on one card
COLUMNS = (
    *("via", "shape", "axes", "kind", "precision"),
    *("peak_bytes", "pool_bytes", "requests", "planner_peak_bytes"),
)


class CupyRunner:
    def __init__(self):
        import cupy

        self.cupy = cupy
        self.pool = cupy.get_default_memory_pool()
        self.rules = choose_release("cupy").rules

    def run(self, call):
        """Make the call, and return the sizes that it asked of the pool."""
        cupy, requests = self.cupy, []

        def allocate(nbytes):
            requests.append(nbytes)
            return self.pool.malloc(nbytes)

        with cupy.cuda.using_allocator(allocate):
            array = cupy.zeros(input_shape(call), input_type(call))
            getattr(cupy.fft, FUNCTIONS[call.kind])(array, lengths(call), call.axes)
        cupy.cuda.runtime.deviceSynchronize()
        return requests

    def pool_bytes(self):
        return self.pool.total_bytes()

    def clear(self):
        self.cupy.fft.config.get_plan_cache().clear()
        self.pool.free_all_blocks()


class TorchRunner:
    def __init__(self):
        import torch

        warnings.filterwarnings("ignore", "ComplexHalf support is experimental")
        self.torch, self.rules = torch, "torch"

    def run(self, call):
        torch = self.torch
        torch.cuda.memory._record_memory_history(context=None, clear_history=True)
        dtype = getattr(torch, input_type(call))
        array = torch.zeros(input_shape(call), dtype=dtype, device="cuda")
        getattr(torch.fft, FUNCTIONS[call.kind])(array, lengths(call), call.axes)
        torch.cuda.synchronize()
        trace = torch.cuda.memory._snapshot()["device_traces"][0]
        return [event["size"] for event in trace if event["action"] == "alloc"]

    def pool_bytes(self):
        return self.torch.cuda.memory_reserved()

    def clear(self):
        self.torch.backends.cuda.cufft_plan_cache.clear()
        self.torch.cuda.empty_cache()


RUNNERS = {"cupy": CupyRunner, "torch": TorchRunner}


def input_shape(call):
    return call.spectrum_shape if call.kind == "c2r" else call.shape


def input_type(call):
    bits = {"half": 16, "single": 32, "double": 64}[call.precision]
    return f"float{bits}" if call.kind == "r2c" else f"complex{2 * bits}"


def lengths(call):
    return [call.shape[axis] for axis in call.axes] if call.kind == "c2r" else None


def draw_length(rng, about, style):
    if style == "power":
        return 2 ** max(1, round(math.log2(about)))
    return smooth_at_least(max(2, round(about))) if style == "smooth" else max(2, round(about))


def draw_call(rng, via):
    """A call that the framework accepts, on 16 MiB to 1 GiB of input."""
    while True:
        rank = rng.choice((1, 2, 2, 3, 3, 3, 4, 4))
        axes = rng.sample(range(rank), rng.randint(1, rank))
        if rng.random() < 0.7:
            axes.sort()
        kind = rng.choice(KINDS)
        precision = rng.choices(("half", "single", "double"), (1, 5, 3))[0]
        points = 2 ** rng.uniform(20, 28)
        shares = [rng.uniform(0.15, 1) for _ in range(rank)]
        styles = rng.choices(("power", "smooth", "any"), (1, 2, 2), k=rank)
        if precision == "half":
            styles = ["power" if axis in axes else style for axis, style in enumerate(styles)]
        shape = [
            draw_length(rng, points ** (share / sum(shares)), style)
            for share, style in zip(shares, styles, strict=True)
        ]
        call = ArrayFft(tuple(shape), tuple(axes), kind, precision)
        try:
            peak = predict_call(via, call, MODEL.footprint).footprint.held_bytes
        except InputError:
            continue
        if 16 * MIB <= call.input_bytes <= GIB and peak <= LARGEST_PEAK:
            return call


def measure_call(runner, device, call):
    """The peak, the pool's part of it and the requests. Nothing is given back during a call."""
    runner.run(call)  # loads the kernels that stay for the life of the process
    runner.clear()
    before = device.memory().nvml_process_bytes
    if before is None:
        raise SystemExit("NVML does not report this process's memory.")
    requests = runner.run(call)
    measured = device.memory().nvml_process_bytes - before, runner.pool_bytes(), requests
    runner.clear()
    return measured


def runs_within(runner, device, call, budget):
    """Whether the call succeeds when a ballast leaves only `budget` free."""
    with enforced(device, Budget(budget, BALLAST)):
        try:
            runner.run(call)
        except (RuntimeError, MemoryError):
            succeeded = False
        else:
            succeeded = True
        runner.clear()
    return succeeded


def planner_price(device):
    return planner_prices(device, MODEL, LARGEST_PEAK)


def measure_share(framework, seed, share, deadline):
    runner, device = RUNNERS[framework](), DeviceChoice("cufft", MODEL).open()
    via, rng, rows = runner.rules, random.Random(f"{seed}/{share}"), []
    while time.time() < deadline:
        call = draw_call(rng, via)
        try:
            peak, pool, requests = measure_call(runner, device, call)
        except (RuntimeError, MemoryError) as error:
            print(f"{via} failed on {call}: {error!s:.100}", file=sys.stderr)
            runner.clear()
            continue
        planned = predict_call(via, call, planner_price(device)).footprint.peak_bytes
        described = (via, join(call.shape), join(call.axes), call.kind, call.precision)
        rows.append((*described, peak, pool, join(filter(None, requests)), planned))
    return rows


def join(numbers):
    return " ".join(map(str, numbers))


def split(text):
    return tuple(map(int, text.split()))


def read_calls(path):
    with Path(path).open(newline="") as file:
        return [
            (ArrayFft(split(row["shape"]), split(row["axes"]), row["kind"], row["precision"]), row)
            for row in csv.DictReader(file)
        ]


def measure(options):
    deadline, frameworks = time.time() + options.seconds, itertools.cycle(options.via)
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as executor:
        jobs = [
            executor.submit(measure_share, next(frameworks), options.seed, share, deadline)
            for share in range(options.processes)
        ]
        with options.calls.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            for job in jobs:
                writer.writerows(job.result())
    score(options)


def score(options):
    model, calls = shipped_model(Target.parse(None, options.cufft, None)), read_calls(options.calls)
    print(
        "via         price    calls  within 10%  within 2%  median error  worst under  worst over"
    )
    for via in sorted({row["via"] for _, row in calls}):
        errors = {"planner": [], "model": []}
        for call, row in calls:
            if row["via"] == via:
                modelled = predict_call(via, call, model.footprint).footprint.peak_bytes
                errors["planner"].append(
                    int(row["planner_peak_bytes"]) / int(row["peak_bytes"]) - 1
                )
                errors["model"].append(modelled / int(row["peak_bytes"]) - 1)
        for price, signed in errors.items():
            if sizes := [abs(error) for error in signed]:
                near, close = (
                    statistics.mean(size <= limit for size in sizes) for limit in (TOLERANCE, 0.02)
                )
                print(
                    f"{via:11} {price:8} {len(sizes):5} {near:11.1%} {close:10.1%} "
                    f"{statistics.median(sizes):13.2%} {min(signed):12.1%} {max(signed):11.1%}"
                )


def squeeze(options):
    """Check `fits`: each call should run in what it is said to need, and fail in 10% less."""
    device = DeviceChoice("cufft", MODEL).open()
    if reason := device.why_shared():
        raise SystemExit(f"This needs a card of its own: {reason}.")
    for framework in options.via:
        runner, rng = RUNNERS[framework](), random.Random(f"{options.seed}/{framework}")
        via, deadline = runner.rules, time.time() + options.seconds / len(options.via)
        calls = ran = failed = 0
        while time.time() < deadline:
            call = draw_call(rng, via)
            measure_call(runner, device, call)
            needed = predict_call(via, call, planner_price(device)).footprint.needed_bytes
            runs = runs_within(runner, device, call, needed)
            fails = not runs_within(runner, device, call, int(needed * (1 - TOLERANCE)))
            if not (runs and fails):
                print(f"{via} needs {'less' if runs else 'more'} than {needed} bytes for {call}")
            calls, ran, failed = calls + 1, ran + runs, failed + fails
        print(f"{via}: of {calls} calls, {ran} ran in what they need, {failed} failed in 10% less")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    measuring = commands.add_parser("measure", help="measure on the GPU, then score")
    measuring.add_argument("-o", dest="calls", type=Path, required=True)
    measuring.add_argument("--seed", type=int, default=1)
    measuring.add_argument("--seconds", type=float, default=40)
    measuring.add_argument("--processes", type=int, default=12)
    measuring.set_defaults(command=measure)
    scoring = commands.add_parser("score", help="score measured calls, without a GPU")
    scoring.add_argument("calls", type=Path)
    scoring.set_defaults(command=score)
    squeezing = commands.add_parser("squeeze", help="run calls beside a ballast")
    squeezing.add_argument("--seed", type=int, default=1)
    squeezing.add_argument("--seconds", type=float, default=40)
    squeezing.set_defaults(command=squeeze)
    for each in (measuring, squeezing):
        each.add_argument("--via", nargs="+", choices=RUNNERS, default=PREDICTED_FRAMEWORKS)
    for each in (measuring, scoring):
        each.add_argument("--cufft", help="the version that made the calls, if not 12.0")
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
