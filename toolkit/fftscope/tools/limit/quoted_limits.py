"""The limits that the founding reports quoted, beside what the model gives today."""

from dataclasses import replace
from typing import NamedTuple

from fftscope.core.amounts import GIB, MIB
from fftscope.core.transform import Transform
from fftscope.jobs.job import Job
from fftscope.model.model import Model
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.search import find_all_fit, find_largest

# What was said, its transform, the card's memory where one was named, and whether the batch varies.
_QUOTED = (
    ("3136² works on a 512 MB 8800 GT", Transform((3136, 3136)), 512 * MIB, False),
    ("4096² fails on a 1 GB 8800 GT", Transform((4096, 4096)), GIB, False),
    ("7000² is the most on a 1.5 GB Tesla", Transform((7000, 7000)), 3 * GIB // 2, False),
    ("1024 × 90,000 fails on a 2 GB GTX 650 Ti Boost", Transform(1024, 90_000), 2 * GIB, True),
    ("1-D stops at 8M points", Transform(2**23), 8 * GIB, False),
    ("2-D stops at 16K × 16K", Transform((2**14, 2**14)), 8 * GIB, False),
)


class QuotedLimit(NamedTuple):
    quote: str
    peak_bytes: int
    budget_bytes: int
    pattern: str  # how to write a number of this family
    largest: int | None
    all_fit_up_to: int | None


def quoted_limits(model: Model, job: Job) -> list[QuotedLimit]:
    rows = []
    for quote, transform, budget, varies_batch in _QUOTED:
        estimator = replace(Estimator.modelled(model, budget), job=job)
        family = TransformRange.around(
            transform, () if varies_batch else tuple(range(transform.rank))
        )
        largest = find_largest(estimator, family, budget).number
        all_fit = find_all_fit(estimator, family)
        pattern = "batch {:,}" if varies_batch else "{:,}²" if transform.rank == 2 else "{:,}"
        rows.append(
            QuotedLimit(
                quote, estimator.price(transform).peak_bytes, budget, pattern, largest, all_fit
            )
        )
    return rows
