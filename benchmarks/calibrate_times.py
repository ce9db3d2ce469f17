"""Fit the shipped speeds to the stored timings.

python -m benchmarks.calibrate_times
"""

from dataclasses import replace

import msgspec
import numpy as np
from scipy import optimize, sparse

from benchmarks import data
from fftscope.model.decomposition import decompose
from fftscope.model.model import shipped_model
from fftscope.model.passes import Pass, passes_of
from fftscope.model.speeds import SPEEDS_PATH, TIMED_BANDWIDTH, Speeds, copy_seconds

_DAMPING = 0.25  # keeps a trait that few timings have near zero, so that the common ones explain
_OUTLIER = 0.08  # a timing that is off by more counts for less
_LEAST_KEPT = 0.015

Timings = list[tuple[list[Pass], float]]


def _timings(*sets: str) -> Timings:
    calibration = shipped_model().calibration
    return [(passes_of(decompose(t, calibration)), seconds) for t, seconds in data.timings(*sets)]


def _with_costs(speeds: Speeds, timings: Timings) -> Speeds:
    """Time is linear in the costs, so they come from least squares on the relative errors."""
    columns: dict[str, int] = {}
    cells = [
        (
            row,
            columns.setdefault(trait, len(columns)),
            amount * copy_seconds(speeds.weighted_bytes(each), TIMED_BANDWIDTH) / seconds,
        )
        for row, (passes, seconds) in enumerate(timings)
        for each in passes
        for trait, amount in each.traits
        if amount
    ]
    rows, places, values = zip(*cells, strict=True)
    matrix = sparse.csr_array((values, (rows, places)))
    # So that the damping holds a slow kernel's cost back no more than a quick one's.
    scale = np.bincount(places) / np.bincount(places, values)
    matrix = matrix @ sparse.diags_array(scale)
    wanted = np.array([1 - speeds.fixed_seconds(passes) / seconds for passes, seconds in timings])
    weights = np.ones(len(timings))
    for _ in range(3):
        weighted = sparse.diags_array(weights) @ matrix
        solved = sparse.linalg.lsqr(weighted, weights * wanted, _DAMPING)[0]
        weights = np.maximum(1, np.abs(matrix @ solved - wanted) / _OUTLIER) ** -0.5
    costs = zip(columns, (solved * scale).tolist(), strict=True)
    return replace(speeds, costs={k: round(v, 3) for k, v in costs if abs(v) >= _LEAST_KEPT})


def _with_overheads(speeds: Speeds, timings: Timings) -> Speeds:
    def changed(values: np.ndarray) -> Speeds:
        start, launch, cached_share, idle_lines = values.tolist()
        return Speeds(speeds.costs, start / 1e6, launch / 1e6, cached_share, idle_lines)

    def errors(values: np.ndarray) -> list[float]:
        trial = changed(values)
        return [
            np.log(
                trial.fixed_seconds(passes)
                + sum(trial.moving_seconds(each, TIMED_BANDWIDTH) for each in passes)
            )
            - np.log(seconds)
            for passes, seconds in timings
        ]

    found = optimize.least_squares(errors, [2, 2, 1, 10], bounds=(0, 1000), loss="soft_l1")
    return changed(found.x.round(2))


def fit_speeds() -> Speeds:
    large, small = _timings("usual", "probes", "others", "picks"), _timings("small")
    speeds = Speeds({}, 2e-6, 2e-6, 1.0, 0.0)
    speeds = _with_overheads(_with_costs(speeds, large), small)
    return _with_costs(speeds, large)


if __name__ == "__main__":
    SPEEDS_PATH.write_bytes(msgspec.json.encode(fit_speeds(), order="deterministic") + b"\n")
