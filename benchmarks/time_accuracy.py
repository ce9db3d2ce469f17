"""Modelled times, and the choice of a faster size, against timings to which nothing is fitted.

python -m benchmarks.time_accuracy [TIMINGS.csv]
"""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, median

import fftscope
from benchmarks import data
from benchmarks.timing_sets import UNSEEN_PICKS, draw_awkward, smooth_neighbours
from fftscope.core.transform import TYPES, Transform
from fftscope.model.model import shipped_model

Timings = Iterable[tuple[Transform, float]]


def errors(timings: Timings) -> list[float]:
    model = shipped_model()
    return [abs(model.seconds(transform) / seconds - 1) for transform, seconds in timings]


def share_within(values: list[float], most: float) -> float:
    return fmean(value <= most for value in values)


def pick_losses() -> tuple[list[float], list[float]]:
    """How much slower than the fastest smooth neighbour `fit`'s pick is, and the next one."""
    timed = dict(data.timings("unseen-picks"))
    picks, nearest = [], []
    for awkward in draw_awkward(*UNSEEN_PICKS):
        neighbours = list(smooth_neighbours(awkward))
        best = min(timed[each] for each in neighbours)
        faster = fftscope.fit(awkward, backend="emulated").faster
        # Where it names none, the user keeps the size that they have.
        picks.append(timed[faster[0].transform if faster else awkward] / best - 1)
        nearest.append(timed[neighbours[0]] / best - 1)
    return picks, nearest


def read_timings(path: Path) -> Timings:
    with path.open() as file:
        for row in csv.DictReader(file):
            yield Transform(row["shape"], row["batch"], *TYPES[row["kind"]]), float(row["seconds"])


def main() -> None:
    fitted = {transform for transform, _ in data.timings("usual", "probes", "others", "picks")}
    others = data.timings("unseen-others")
    sets = {
        "usual": data.timings("unseen-usual"),
        "small": data.timings("unseen-small"),
        "out of place": [(t, s) for t, s in others if not (t.inplace or t.layout)],
        "half": [(t, s) for t, s in others if t.precision == "half"],
        "1 GiB or more": [(t, s) for t, s in others if t.data_bytes >= 2**30 and not t.layout],
        "with a layout": [(t, s) for t, s in others if t.layout],
    } | {name: list(read_timings(Path(name))) for name in sys.argv[1:]}
    for name, timings in sets.items():
        found = errors(each for each in timings if each[0] not in fitted)
        print(
            f"{name}: {len(found):,} transforms, median error {median(found):.1%}, within 10% for "
            f"{share_within(found, 0.1):.1%}, within 25% for {share_within(found, 0.25):.1%}"
        )
    for name, losses in zip(("the pick", "the next smooth size"), pick_losses(), strict=True):
        print(
            f"{name}: within 10% of the fastest for {share_within(losses, 0.1):.1%} of "
            f"{len(losses)}, and at worst {1 + max(losses):.2f} times as slow"
        )


if __name__ == "__main__":
    main()
