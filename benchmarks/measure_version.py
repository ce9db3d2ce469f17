"""Ask one libcufft about sets of plans, in several processes that share the card.

python -m benchmarks.measure_version path/to/libcufft.so.11 h200-cufft-11.2 held-out survey:1200
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from benchmarks.bare_cufft import BareCufft
from benchmarks.data import Row, described, write_rows
from benchmarks.plan_sets import PLAN_SETS
from fftscope.core import status
from fftscope.core.amounts import GIB
from fftscope.core.transform import Transform
from fftscope.devices.planning import query_planner
from fftscope.model.axes import needs_padding
from fftscope.model.calibration import ManyPlansMeasurement
from fftscope.tools.survey.measure import SurveyTrial, measure_crowd

_ATTEMPTS = 3  # another process may have held the memory for a moment

_open = cache(BareCufft)


def measure(library: str, name: str, deadline: float, transform: Transform) -> Row | None:
    if time.time() > deadline:
        return None
    device, row = _open(library), described(transform, "layouts" in name)
    if name == "crowds":
        has_tables = any(map(needs_padding, transform.shape))
        crowd = measure_crowd(device, SurveyTrial("crowd", transform), 2 * GIB, has_tables)
        if not isinstance(crowd, ManyPlansMeasurement):
            return None
        return row | {"plans": crowd.plans, "held_bytes": crowd.held_bytes}
    if PLAN_SETS[name].makes_plans:
        for _ in range(_ATTEMPTS):
            if (found := query_planner(device, transform)).status not in status.MEMORY_STATUSES:
                break
        answer, figures = (
            found.status,
            {"work_bytes": found.work_bytes, "plan_bytes": found.plan_bytes},
        )
    else:
        answer, work_bytes = device.work_size(transform)
        figures = {"work_bytes": work_bytes}
    row["status"] = status.CUFFT_STATUSES.index(answer)
    return row | figures | {"drawn": int(PLAN_SETS[name].is_drawn)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("label", help="The card and the version, for the files' names.")
    parser.add_argument("sets", nargs="+", help=f"NAME or NAME:COUNT, of {', '.join(PLAN_SETS)}.")
    parser.add_argument("--folder", type=Path, default=Path(__file__).with_name("data"))
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument(
        "--seconds", type=float, default=3600, help="Keep what is measured by then."
    )
    given = parser.parse_args()
    deadline = time.time() + given.seconds
    with ProcessPoolExecutor(given.processes) as pool:
        for name, _, count in (each.partition(":") for each in given.sets):
            plans = PLAN_SETS[name].plans()[: int(count) if count else None]
            ask = partial(measure, given.library, name, deadline)
            rows = [row for row in pool.map(ask, plans, chunksize=1 + len(plans) // 200) if row]
            print(f"{given.label} {name}: {len(rows):,} of {len(plans):,}", flush=True)
            write_rows(given.folder / f"{name}-{given.label}.csv.xz", rows)


if __name__ == "__main__":
    main()
