import pytest

from fftscope import Transform
from fftscope.core.layout import Layout
from fftscope.tools.watch.hooks import cupy_plans

C2C = 0x29


@pytest.mark.parametrize(
    ("embedding", "stride", "distance", "layout"),
    [
        (None, 5, 1, None),
        ((8, 16), 1, 128, None),
        ((8, 16), 4, 1, Layout((8, 16), 4, 1, (8, 16), 4, 1)),
        ((99, 20), 1, 160, Layout((8, 20), 1, 160, (8, 20), 1, 160)),
    ],
)
def test_a_cupy_plan_keeps_its_layout(embedding, stride, distance, layout):
    side = embedding, stride, distance
    planned = cupy_plans.transform_of("PlanNd", ((8, 16), *side, *side, C2C, 4), {})
    assert planned == Transform((8, 16), 4, inplace=False, layout=layout)
