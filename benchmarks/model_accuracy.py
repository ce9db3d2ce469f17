"""The model's accuracy on plans it was not fitted to, and its speed.

python -m benchmarks.model_accuracy
"""

import gc
import random
import time
from dataclasses import replace
from statistics import median

from benchmarks import data
from benchmarks.calibrate import BLANK, fit
from fftscope.core.transform import Transform
from fftscope.model.accuracy import score
from fftscope.model.calibration import Calibration, Measurement
from fftscope.model.code_evidence import refit_code
from fftscope.model.cost import plan_cost
from fftscope.model.generations import GENERATIONS
from fftscope.model.model import shipped_model
from fftscope.model.plan_tables import crowded_table_bytes
from fftscope.model.target import Target

CALIBRATION = shipped_model().calibration


def report_accuracy(title: str, plans: list[Measurement], calibration: Calibration) -> None:
    accuracy = score(plans, calibration)
    assert accuracy is not None
    print(
        f"{title}: {accuracy.plans:,} plans of 16 MiB or more\n"
        f"  peak within 5%     {accuracy.within_5_percent:.2%}\n"
        f"  worst error        {accuracy.worst_error:.0%}\n"
        f"  upper bound holds  {accuracy.upper_holds:.2%}\n"
        f"  median slack       {accuracy.median_slack:.2%}\n"
        f"  wrong statuses     {accuracy.wrong_statuses}"
    )


def report_versions() -> None:
    print("cuFFT  plans  within 5%  real 2-D, 3-D  bound holds  worst error")
    for name, generation in GENERATIONS.items():
        plans, calibration = (
            data.held_out(name),
            shipped_model(Target(generation.version)).calibration,
        )
        grids = [plan for plan in plans if plan.kind != "c2c" and len(plan.shape) > 1]
        whole, real = score(plans, calibration), score(grids, calibration)
        assert whole is not None
        assert real is not None
        print(
            f"{name:5}  {whole.plans:5,}  {whole.within_5_percent:9.1%}  "
            f"{real.within_5_percent:13.1%}  {whole.upper_holds:11.2%}  {whole.worst_error:11.0%}"
        )


def report_crowds(folds: int = 5) -> None:
    """Score each crowd by code sizes that were fitted without it."""
    crowds, errors = data.crowds(), []
    for fold in range(folds):
        rest = [crowd for index, crowd in enumerate(crowds) if index % folds != fold]
        calibration = refit_code(rest, replace(CALIBRATION, code=BLANK.code))
        for crowd in crowds[fold::folds]:
            cost = plan_cost(crowd.transform, calibration)
            each = cost.code_bytes + crowded_table_bytes(cost.allocations)
            errors.append(abs(each * crowd.plans / crowd.held_bytes - 1))
    close = sum(error <= 0.25 for error in errors) / len(errors)
    print(
        f"Code and tables of one plan among many: {len(errors)} crowds, "
        f"median error {median(errors):.1%}, within 25% for {close:.1%}"
    )


def report_speed(transforms: list[Transform]) -> None:
    """Time each plan once, so that no answer comes whole from a cache."""
    plan_cost(Transform((7001,)), CALIBRATION)  # loads the smooth lengths
    random.Random(0).shuffle(transforms)
    micros = []
    gc.disable()  # as timeit does: a collection costs whichever call it lands in
    for transform in transforms:
        start = time.thread_time_ns()
        plan_cost(transform, CALIBRATION)
        micros.append((time.thread_time_ns() - start) / 1000)
    gc.enable()
    print(f"One prediction: median {median(micros):.0f} µs, slowest {max(micros):.0f} µs of CPU")


if __name__ == "__main__":
    report_speed([plan.transform for plan in data.held_out()])
    report_crowds()
    report_accuracy("Separate run, shipped calibration", data.held_out(), CALIBRATION)
    report_accuracy(
        "A fifth of the survey's random plans, calibrated on the rest",
        data.survey(set_aside=True),
        fit(data.survey(set_aside=False)),
    )
    report_versions()
