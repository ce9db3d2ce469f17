"""Time sets of transforms. Several processes plan, and they take turns to execute.

python -m benchmarks.measure_times h100-cufft-12.0 usual probes
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.data import Row, described, write_rows
from benchmarks.timing_sets import TIMING_SETS
from fftscope.core.amounts import GIB
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform, as_planned
from fftscope.devices.cufft import open_card
from fftscope.devices.owned import require
from fftscope.devices.planning import new_plan
from fftscope.model.pages import round_up

_REPEATS = 4
_ARENA_BYTES = 3 * GIB
_turn: Any = None


def _share(turn: Any) -> None:
    global _turn
    _turn = turn


@cache
def _arena() -> int:
    """Freed memory is wiped, which would slow the execution of whoever has the turn."""
    answer, pointer = open_card(0).malloc(_ARENA_BYTES)
    require(answer, "Allocating")
    return pointer


def _execute(handle: int, transform: Transform, work_bytes: int) -> list[float]:
    device, start = open_card(0), _arena()
    *offsets, needed = accumulate(map(round_up, (*transform.buffer_bytes, work_bytes)), initial=0)
    with _turn, ExitStack() as held:
        if needed >= _ARENA_BYTES:
            answer, start = device.malloc(needed + 1)
            require(answer, "Allocating")
            held.callback(device.free, start)
        *buffers, work_area = (start + offset for offset in offsets)
        device.set_work_area(handle, work_area)
        device.kernels.fill_noise(buffers[0], transform.buffer_bytes[0], transform.precision)
        launch = partial(device.execute, handle, buffers[0], buffers[-1], transform.direction)
        return device.timed_warm(launch, _REPEATS)[1]


def measure(deadline: float, transform: Transform) -> Row | None:
    if time.time() > deadline:
        return None
    device = open_card(0)
    with ExitStack() as held:
        own = partial(held.callback, device.destroy)
        plan = new_plan(device, as_planned(transform), False, own)
        seconds = succeeded(plan.status) and _execute(plan.handle, transform, plan.work_bytes)
    if not seconds:
        return None
    figures = {"seconds": f"{median(seconds):.4g}", "least_seconds": f"{min(seconds):.4g}"}
    return described(transform, True) | {"inplace": int(transform.inplace)} | figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("label", help="The card and the version, for the file's name.")
    parser.add_argument("sets", nargs="+", choices=TIMING_SETS)
    parser.add_argument("--folder", type=Path, default=Path(__file__).with_name("data"))
    parser.add_argument("--processes", type=int, default=13)
    parser.add_argument("--seconds", type=float, default=3600, help="Keep what is timed by then.")
    given = parser.parse_args()
    start, spawn = time.time(), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(given.processes, spawn, _share, (spawn.Lock(),)) as pool:
        for name in given.sets:
            transforms = TIMING_SETS[name]()
            found = pool.map(partial(measure, start + given.seconds), transforms, chunksize=8)
            rows = [row for row in found if row]
            print(f"{name}: {len(rows):,} of {len(transforms):,}, {time.time() - start:.0f} s")
            write_rows(given.folder / f"times-{name}-{given.label}.csv.xz", rows)


if __name__ == "__main__":
    main()
