"""Regenerate the shipped calibrations from the surveys: python -m benchmarks.calibrate"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from benchmarks import data
from fftscope.core.status import SUCCESS
from fftscope.core.transform import PRECISIONS
from fftscope.model.calibrate import calibrate
from fftscope.model.calibration import (
    LAYOUT_ROLES,
    ROLES,
    Calibration,
    CodeSizes,
    KernelLengths,
    ManyPlansMeasurement,
    Measurement,
    PrecisionTables,
)
from fftscope.model.generations import GENERATIONS, Generation
from fftscope.model.layout_evidence import refit_layout_kernels
from fftscope.model.model import shipped_path
from fftscope.model.pages import PAGE_BYTES

_NO_KERNELS = PrecisionTables(KernelLengths(), KernelLengths(), KernelLengths(), longest_fused=0)

# Work areas and 2 MiB steps do not show these; they are the planner's allocation sizes in CUPTI.
_FUSED_PADDINGS = (
    *(289, 343, 361, 512, 625, 729, 1024, 1296, 1728, 2048, 2187),
    *(2401, 2744, 3125, 3375, 4096, 4913, 5832, 6561, 6859, 8192),
)

BLANK = Calibration(
    card="NVIDIA H100 80GB HBM3",
    compute_capability="9.0",
    cufft_version=12000,
    # Half precision pads no length, but awkward batches meet the limit of single precision.
    half=PrecisionTables(KernelLengths(), KernelLengths(), KernelLengths(), longest_fused=4096),
    single=_NO_KERNELS,
    double=_NO_KERNELS,
    fused_paddings=_FUSED_PADDINGS,
    plain_plan_bytes=PAGE_BYTES,
    # Small tables may open one more page, and so may kernels that load on first use.
    plan_margin_bytes=2 * PAGE_BYTES,
    work_margin=1.0,
    code=CodeSizes(*[4096] * 7),
    rules="12.0",
)


def fit(
    measurements: Iterable[Measurement],
    crowds: Iterable[ManyPlansMeasurement] = (),
    base: Calibration = BLANK,
) -> Calibration:
    """A calibration from these measurements, by default from them alone."""
    card = (base.card, base.compute_capability, base.cufft_version)
    return calibrate(measurements, *card, base, crowds)


def start_for(generation: Generation, newer: Calibration) -> Calibration:
    """An older cuFFT has no kernel that 12.0 lacks, but each of 12.0's is in doubt until seen."""

    def doubted(kernels: KernelLengths) -> KernelLengths:
        return KernelLengths(presumed=kernels.measured | kernels.presumed)

    start = replace(
        newer,
        card="NVIDIA H200",
        cufft_version=generation.version.cufft_number,
        rules=generation.name,
    )
    for precision in PRECISIONS:
        tables = newer.tables(precision)
        kernels = {role: doubted(tables.kernels(role)) for role in ROLES}
        start = start.with_tables(precision, replace(tables, **kernels))
    return start


def fit_all() -> dict[str, Calibration]:
    """For each generation that has tables of its own."""
    fitted = {"12.0": fit(data.survey(), data.crowds())}
    for name, generation in GENERATIONS.items():
        if generation.tables == name and name not in fitted:
            start = start_for(generation, fitted["12.0"])
            fitted[name] = fit(data.survey(cufft=name), data.crowds(name), start)
    presumed = {name: presuming(fitted["10.9"], each) for name, each in fitted.items()}
    return with_layout_kernels(presumed)


def presuming(oldest: Calibration, newer: Calibration) -> Calibration:
    """Only 10.9 was swept in full, and no version was seen to lack any of its kernels."""
    for precision, role in product(PRECISIONS, ROLES):
        own, old = newer.tables(precision).kernels(role), oldest.tables(precision).kernels(role)
        kernels = replace(own, presumed=own.presumed | old.measured - own.measured)
        newer = newer.with_kernels(precision, role, kernels)
    return newer


def with_layout_kernels(fitted: dict[str, Calibration]) -> dict[str, Calibration]:
    """The kernels that allow a layout are the same in every version, so all share one fit."""
    shared = BLANK
    for name in GENERATIONS:
        own = replace(fitted[GENERATIONS[name].tables], rules=name)
        plans = [plan for plan in data.layouts(name) if plan.status == SUCCESS]
        shared = refit_layout_kernels(plans, _taking_layout_kernels(own, shared))
    return {name: _taking_layout_kernels(each, shared) for name, each in fitted.items()}


def _taking_layout_kernels(calibration: Calibration, other: Calibration) -> Calibration:
    for precision, role in product(PRECISIONS, LAYOUT_ROLES):
        kernels = other.tables(precision).kernels(role)
        calibration = calibration.with_kernels(precision, role, kernels)
    return calibration


if __name__ == "__main__":
    for name, calibration in fit_all().items():
        path = shipped_path(GENERATIONS[name])
        path.write_bytes(calibration.to_json() + b"\n")
        print(f"Wrote {path}")
