"""Time sets of transforms for the model's data, with nothing else on the card.

python -m benchmarks.measure_times h100-cufft-12.0 usual probes
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import fftscope
from benchmarks.data import Row, described, write_rows
from benchmarks.timing_sets import TIMING_SETS
from fftscope.core.transform import Transform, as_planned
from fftscope.devices.cufft import open_card
from fftscope.devices.planning import query_planner
from fftscope.tools.sweep.question import MOST_ROWS


def _plan(transform: Transform) -> None:
    query_planner(open_card(0), as_planned(transform))


def compile_kernels(transforms: list[Transform]) -> None:
    """Into the driver's cache, in parallel. Planning beside a timed execution would slow it."""
    os.environ["CUDA_CACHE_MAXSIZE"] = str(2**32)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_plan, transforms, chunksize=16))


def timed_rows(transforms: list[Transform]) -> list[Row]:
    return [
        described(row.transform, has_layouts=True)
        | {"inplace": int(row.inplace), "seconds": f"{row.execute_seconds:.4g}"}
        for start in range(0, len(transforms), MOST_ROWS)
        for row in fftscope.sweep(transforms[start : start + MOST_ROWS], backend="cufft").rows
        if row.fits
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("label", help="The card and the version, for the files' names.")
    parser.add_argument("sets", nargs="+", choices=TIMING_SETS)
    parser.add_argument("--folder", type=Path, default=Path(__file__).with_name("data"))
    given = parser.parse_args()
    sets = {name: TIMING_SETS[name]() for name in given.sets}
    compile_kernels([transform for each in sets.values() for transform in each])
    for name, transforms in sets.items():
        rows = timed_rows(transforms)
        print(f"{name}: {len(rows):,} of {len(transforms):,}", flush=True)
        write_rows(given.folder / f"times-{name}-{given.label}.csv.xz", rows)


if __name__ == "__main__":
    main()
