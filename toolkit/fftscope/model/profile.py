"""A profile: one card's surveyed plans, and the model refitted to them."""

import json
import os
import zlib
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from fftscope.core.amounts import MAX_AMOUNT
from fftscope.core.errors import InputError, RecordError
from fftscope.core.provenance import MEASURED, MODELLED, DeviceInfo, Provenance, Source
from fftscope.core.records import Record, StrPath, read_record
from fftscope.core.releases import Version
from fftscope.core.status import SUCCESS
from fftscope.core.stored_transform import StoredTransform
from fftscope.model.accuracy import Accuracy, score
from fftscope.model.calibration import Calibration, ManyPlansMeasurement, Measurement
from fftscope.model.model import Model, shipped_model
from fftscope.model.target import Target

TrialKind = Literal["plan", "crowd"]
SkipReason = Literal["memory", "disturbed", "refused", "lost"]

MAX_PLANS = 100_000
_HELD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class SkippedPlan(StoredTransform):
    """A plan, or a crowd of it, that gave no usable reading."""

    trial: TrialKind
    cause: SkipReason
    message: str


TrialOutcome = Measurement | ManyPlansMeasurement | SkippedPlan


@dataclass(frozen=True)
class Profile(Record):
    """docs/profiles.md describes each field."""

    record_kind: ClassVar[str] = "profile"

    source: Source
    provenance: Provenance
    complete: bool
    seed: int
    plans: int
    shipped_accuracy: Accuracy | None = None
    refitted_accuracy: Accuracy | None = None
    notes: tuple[str, ...] = ()
    calibration: Calibration | None = None
    measurements: tuple[Measurement, ...] = ()
    crowds: tuple[ManyPlansMeasurement, ...] = ()
    passed_over: tuple[SkippedPlan, ...] = ()

    def __post_init__(self) -> None:
        device = self.provenance.device
        expected = MODELLED if device.backend == "emulated" else MEASURED
        if not self.source == device.source == expected:
            raise InputError(f"The source of a profile of backend {device.backend} is {expected}.")
        if self.calibration and self.calibration.card != device.name:
            raise InputError(f"The calibration is for {self.calibration.card}, not {device.name}.")
        if not 1 <= self.plans <= MAX_PLANS:
            raise InputError(f"plans must be from 1 to {MAX_PLANS:,}.")
        readings = [n for plan in self.measurements for n in (plan.work_bytes, plan.plan_bytes)]
        readings += [crowd.held_bytes for crowd in self.crowds]
        if not all(0 <= reading <= MAX_AMOUNT for reading in readings):
            raise InputError("work_bytes, plan_bytes and held_bytes must be from 0 to 2^50.")
        if not all(0 <= n <= MAX_AMOUNT for n in (device.total_bytes, device.free_bytes or 0)):
            raise InputError("The card's total_bytes and free_bytes must be from 0 to 2^50.")
        _cufft_of(device)
        for outcome in self.outcomes:
            if replace(outcome.transform) != outcome.transform:  # which also validates it
                raise InputError(f"{outcome.kind!r} and {outcome.precision!r} must be lower case.")

    @property
    def outcomes(self) -> tuple[TrialOutcome, ...]:
        return (*self.measurements, *self.crowds, *self.passed_over)

    @property
    def is_empty(self) -> bool:
        return not any(plan.status == SUCCESS for plan in self.measurements)

    def to_dict(self) -> dict[str, Any]:
        # A calibration holds sets, which only its own encoder writes in order.
        calibration = self.calibration and json.loads(self.calibration.to_json())
        return super().to_dict() | {"calibration": calibration}

    def __repr__(self) -> str:
        state = "complete" if self.complete else "unfinished"
        card, count = self.provenance.device.name, len(self.measurements)
        return f"<Profile of {card}: {count:,} plans, {self.source}, {state}>"


ProfileLike = Profile | StrPath | None


def read_profile(path: StrPath) -> Profile:
    return read_record(path, {Profile.record_kind: Profile})


def as_profile(profile: Profile | StrPath) -> Profile:
    """What `--profile` names, if it can be used."""
    if not isinstance(profile, Profile | str | os.PathLike):
        raise InputError(f"The profile must be a Profile or a path, not {type(profile).__name__}.")
    name = "This profile" if isinstance(profile, Profile) else str(profile)
    found = profile if isinstance(profile, Profile) else read_profile(profile)
    if found.is_empty:
        raise RecordError(
            f"{name} is empty: it holds no plan that succeeded. "
            "Run fftscope survey on that card again, with the same -o, to fill it."
        )
    return found


def profile_model(profile: Profile) -> Model:
    """A survey is fitted anew if it is unfinished, or was fitted under another version's rules."""
    calibration = profile.calibration
    if calibration is None or calibration.generation is not _shipped_for(profile).generation:
        calibration = _fit(profile, profile.measurements)
    calibration = calibration.with_layout_kernels_of(_shipped_for(profile))
    return Model(
        calibration, surveyed=profile.provenance.device, is_unfinished=not profile.complete
    )


def fitted(profile: Profile) -> Profile:
    """`profile` with its calibration, and the error of the model before and after refitting."""
    if profile.is_empty:
        return profile
    held_out = [plan for plan in profile.measurements if _is_held_out(plan)]
    rest = tuple(plan for plan in profile.measurements if not _is_held_out(plan))
    return replace(
        profile,
        calibration=_fit(profile, profile.measurements),
        shipped_accuracy=score(profile.measurements, _shipped_for(profile)),
        refitted_accuracy=score(held_out, _fit(profile, rest)),
    )


def _fit(profile: Profile, measurements: tuple[Measurement, ...]) -> Calibration:
    from fftscope.model.calibrate import calibrate  # every command loads this module, few need it

    device = profile.provenance.device
    capability = device.compute_capability or "none"
    version, base = _cufft_of(device).cufft_number, _shipped_for(profile)
    return calibrate(measurements, device.name, capability, version, base, profile.crowds)


def _shipped_for(profile: Profile) -> Calibration:
    return shipped_model(Target.of_device(profile.provenance.device)).calibration


def _is_held_out(plan: Measurement) -> bool:
    """By a hash, so that a plan keeps its side however the survey was ordered or resumed."""
    key = plan.shape, plan.batch, plan.kind, plan.precision
    return zlib.crc32(repr(key).encode()) % _HELD_OUT_ONE_IN == 0


def _cufft_of(device: DeviceInfo) -> Version:
    if version := Version.parse(device.cufft_version):
        return version
    raise InputError(f"cufft_version is {device.cufft_version!r}, not like 12.0.0.")
