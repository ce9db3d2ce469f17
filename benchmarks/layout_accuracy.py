"""The model's work areas for layouts that it was not fitted to.

python -m benchmarks.layout_accuracy
"""

from typing import NamedTuple

from benchmarks import data
from fftscope.core.status import SUCCESS
from fftscope.core.transform import contiguous
from fftscope.model.accuracy import CLOSE
from fftscope.model.calibration import Calibration, Measurement
from fftscope.model.cost import plan_cost
from fftscope.model.generations import GENERATIONS
from fftscope.model.model import shipped_model
from fftscope.model.target import Target


class LayoutScore(NamedTuple):
    plans: int
    within: float  # the share whose work area is off by at most 5% of the peak
    differing: int  # whose work area differs from the contiguous plan's by that much
    differing_within: float
    upper_holds: float
    worst_error: float


def score_layouts(measured: list[Measurement], calibration: Calibration) -> LayoutScore:
    """The peak here is the larger buffer without its gaps and the work area, which is its least."""
    errors, differing, holds = [], [], []
    for plan in (each for each in measured if each.status == SUCCESS):
        cost, plain = plan_cost(plan.transform, calibration), contiguous(plan.transform)
        peak = max(plain.buffer_bytes) + plan.work_bytes
        errors.append(abs(cost.work_bytes - plan.work_bytes) / peak)
        holds.append(plan.work_bytes <= cost.work_upper_bytes)
        if abs(plan_cost(plain, calibration).work_bytes - plan.work_bytes) > CLOSE * peak:
            differing.append(errors[-1] <= CLOSE)
    return LayoutScore(
        plans=len(errors),
        within=sum(error <= CLOSE for error in errors) / len(errors),
        differing=len(differing),
        differing_within=sum(differing) / len(differing),
        upper_holds=sum(holds) / len(holds),
        worst_error=max(errors),
    )


if __name__ == "__main__":
    print("cuFFT  draw   plans  within 5%  differing  of those within 5%  bound holds  worst error")
    for wide in (False, True):
        for name, generation in GENERATIONS.items():
            if plans := data.unseen_layouts(name, wide):
                found = score_layouts(plans, shipped_model(Target(generation.version)).calibration)
                print(
                    f"{name:5}  {'wide' if wide else 'usual':5}  {found.plans:5,}  "
                    f"{found.within:9.1%}  {found.differing:9}  {found.differing_within:18.1%}  "
                    f"{found.upper_holds:11.1%}  {found.worst_error:11.0%}"
                )
