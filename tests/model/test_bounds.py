from itertools import product

import pytest

from benchmarks import data
from fftscope.core import status
from fftscope.core.transform import KINDS, Transform
from fftscope.model.bounds import least_overhead_bytes, most_overhead_bytes
from fftscope.model.cost import plan_cost
from fftscope.model.generations import GENERATIONS
from tests.support.model import (
    CALIBRATION,
    model_of,
    unchecked_transform,
)

GROWING = {
    "line": (lambda n: ((n,), 3), [*range(1, 4200), *range(8100, 8300), *range(65500, 65600)]),
    "long line": (lambda n: ((n,), 1), range(2**31 - 200, 2**31 + 200)),
    "square": (lambda n: ((n, n), 1), [*range(1, 2100), *range(4000, 4200), *range(6800, 6900)]),
    "cube": (lambda n: ((n, n, n), 2), range(1, 1400)),
    "batch": (lambda n: ((1500,), n), [*range(1, 300), *range(4000, 4300)]),
    "batch of long lines": (lambda n: ((32768,), n), [*range(1, 200), *range(65500, 65600)]),
}
# Lengths on both sides of every threshold in the rules.
EDGES = (1, 2, 33, 34, 75, 127, 131, 262, 2039, 2048, 2053, 4093, 4099, 4106, 6859, 8198, 32768)
POWERS = tuple(2**power for power in range(18))


def check_chain(transforms, calibration=CALIBRATION):
    """Each of `transforms` is at least as large as the one before."""
    least_before = most_before = 0
    for transform in transforms:
        cost = plan_cost(transform, calibration)
        least, most = (
            least_overhead_bytes(transform, calibration),
            most_overhead_bytes(transform, calibration),
        )
        assert least_before <= least <= cost.work_bytes + cost.plan_bytes, transform
        assert most >= max(most_before, cost.work_bytes + cost.planning_bytes), transform
        least_before, most_before = least, most


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", GROWING)
def test_bounds_hold_and_never_fall_over_ranges(family, kind, precision):
    make, sizes = GROWING[family]
    check_chain(unchecked_transform(*make(n), kind, precision) for n in sizes)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("precision", "lengths"), [("half", POWERS), ("single", EDGES), ("double", EDGES)]
)
def test_bounds_never_fall_as_one_axis_grows(precision, lengths, kind):
    for fixed, batch in product(lengths, (1, 4099)):
        check_chain(unchecked_transform((n, fixed), batch, kind, precision) for n in lengths)
        check_chain(unchecked_transform((fixed, n), batch, kind, precision) for n in lengths)


@pytest.mark.parametrize(
    ("cufft", "card"), [*((name, None) for name in GENERATIONS), ("10.9", "t4"), ("12.0", "l4")]
)
def test_bounds_follow_the_version_and_the_card(cufft, card):
    calibration = model_of(cufft, card).calibration
    for kind, fixed, batch in product(KINDS, EDGES[::2], (1, 4099)):
        check_chain((unchecked_transform((n, fixed), batch, kind) for n in EDGES), calibration)
        check_chain((unchecked_transform((fixed, n), batch, kind) for n in EDGES), calibration)


@pytest.mark.parametrize("cufft", GENERATIONS)
def test_bounds_hold_for_every_measurement(cufft):
    calibration, plans = (
        model_of(cufft).calibration,
        data.survey(cufft=cufft) + data.held_out(cufft) + data.unseen_layouts(cufft),
    )
    assert plans
    for plan in plans:
        # NVIDIA's manual allows half precision 4 billion points. Beyond, 11.0 answers nonsense.
        is_supported = plan.precision != "half" or plan.transform.points < 2**32
        if plan.status == status.SUCCESS and is_supported:
            assert least_overhead_bytes(plan.transform, calibration) <= plan.work_bytes, plan
            # The bound also holds a page for the plan, unless cuFFT keeps one open.
            slack = most_overhead_bytes(plan.transform, calibration) - plan.work_bytes
            assert slack >= 0 if calibration.generation.keeps_page_open else slack > 0, plan


def test_the_least_is_reached_just_past_the_longest_kernel():
    assert least_overhead_bytes(Transform((6859, 6859)), CALIBRATION) == 0
    transform = Transform((6860, 6860))
    assert (
        least_overhead_bytes(transform, CALIBRATION)
        == plan_cost(transform, CALIBRATION).work_bytes
        > 0
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(7001, 7001), (1_000_003,), (509, 509, 509)])
def test_the_most_is_nearly_reached_by_a_size_close_below(shape, kind):
    costs = [
        plan_cost(Transform(tuple(n - step for n in shape), 1, kind), CALIBRATION)
        for step in range(4)
    ]
    reached = max(cost.work_bytes + cost.planning_bytes for cost in costs)
    assert most_overhead_bytes(Transform(shape, 1, kind), CALIBRATION) <= 1.1 * reached
