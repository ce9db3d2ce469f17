"""The model of memory and time for one card under one cuFFT version."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from fftscope.core.amounts import GIB, MIB, format_bytes
from fftscope.core.provenance import EMULATED_PREFIX, MODELLED, DeviceInfo, format_cufft_version
from fftscope.core.releases import Version, name_cufft
from fftscope.core.status import succeeded
from fftscope.core.transform import Transform
from fftscope.model.access import reach
from fftscope.model.calibration import Calibration
from fftscope.model.cost import plan_cost
from fftscope.model.decomposition import INDEX_LIMIT, decompose, planner_status
from fftscope.model.duration import Duration, duration_of
from fftscope.model.footprint import Footprint
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.generations import Generation
from fftscope.model.known_cards import (
    MEASURED_CAPABILITY,
    architecture_of,
    card_called,
    inferred_for,
)
from fftscope.model.plan_tables import crowded_table_bytes
from fftscope.model.speeds import TIMED_BANDWIDTH, TIMED_GENERATION
from fftscope.model.target import Target

DEFAULT_EMULATED_BYTES = 8 * GIB
_UNSAID = Target()


@dataclass(frozen=True, eq=False)
class Model:
    """Compared by identity, so that it is a cheap key for a cache. `choose_model` gives one."""

    calibration: Calibration
    target: Target = _UNSAID
    surveyed: DeviceInfo | None = None  # the card of the profile that it came from
    is_unfinished: bool = False  # whether that survey was cut short
    context_bytes: int = 527 * MIB  # as on an H100: a survey does not measure it

    def footprint(self, transform: Transform) -> Footprint:
        cost = plan_cost(transform, self.calibration)
        upper_bytes = cost.work_upper_bytes + cost.plan_upper_bytes
        return Footprint(
            MODELLED,
            cost.status,
            transform.buffer_bytes,
            cost.work_bytes,
            cost.plan_bytes,
            cost.planning_bytes,
            doubt_bytes=upper_bytes - cost.work_bytes - cost.plan_bytes,
            crowded_bytes=cost.code_bytes + crowded_table_bytes(cost.allocations),
        )

    def accepts(self, transform: Transform) -> bool:
        """Whether cuFFT would plan it, given enough memory."""
        if reach(transform) < INDEX_LIMIT // 2:  # pairing real lines at most doubles the points
            return True
        return succeeded(planner_status(decompose(transform, self.calibration)))

    def duration(self, transform: Transform) -> Duration:
        return duration_of(transform, self.calibration, self.bandwidth or TIMED_BANDWIDTH)

    def seconds(self, transform: Transform) -> float:
        """Of one warm execution."""
        return self.duration(transform).seconds

    @cached_property
    def bandwidth(self) -> int | None:
        if self.surveyed is None:
            return self.target.bandwidth
        return _bandwidth_of(self.surveyed)

    @property
    def is_time_inferred(self) -> bool:
        """Whether it speaks for another card or cuFFT than the one that was timed."""
        return self._is_other_card or self.calibration.generation.name != TIMED_GENERATION

    def time_notes(self, transforms: Sequence[Transform | ArrayFft]) -> list[str]:
        """Why its times for these deserve less trust than usual, if they do."""
        notes = []
        if self.is_time_inferred:
            notes.append(self._inferred_time_note(any(t.precision == "double" for t in transforms)))
        if any(isinstance(each, Transform) and each.is_strided for each in transforms):
            notes.append("With a layout, a modelled time is rough: one in five is off by over 25%.")
        return notes

    def _inferred_time_note(self, has_double: bool) -> str:
        note = f"Times are inferred from an H100's under {name_cufft(TIMED_GENERATION)}"
        if self._is_other_card:
            scaled = f"scaled to {(self.bandwidth or 0) / 1e9:,.0f} GB/s"
            note += f", {scaled if self.bandwidth else 'not scaled, for lack of a bandwidth'}"
        note += ", so trust the ratios more than the times."
        is_slow = not architecture_of(self.calibration.compute_capability).has_fast_double
        if has_double and is_slow:
            note += " This card's arithmetic is slow in double precision, so it will take longer."
        return note

    @property
    def _is_other_card(self) -> bool:
        if self.calibration.compute_capability != MEASURED_CAPABILITY:
            return True
        if self.bandwidth is None:
            return self.surveyed is not None
        return not math.isclose(self.bandwidth, TIMED_BANDWIDTH, rel_tol=0.01)

    def footprint_if_valid(self, transform: Transform | None) -> Footprint | None:
        """For a plan that some program asked for, which may be no transform at all."""
        return self.footprint(transform) if transform and transform.is_valid else None

    @property
    def cufft_version(self) -> str:
        return format_cufft_version(self.calibration.cufft_version)

    @property
    def is_chosen(self) -> bool:
        """Whether it speaks for a card or version that was named, and not for this machine's."""
        return bool(self.surveyed or self.target.cufft or self.target.capability)

    def on(self, device: DeviceInfo) -> "Model":
        """For a real card and the cuFFT that is loaded. A profile serves only its own cuFFT."""
        if device.source == MODELLED:
            return self
        if not self.surveyed:
            return shipped_model(Target.of_device(device, self.target.overrides))
        loaded = Version.parse(device.cufft_version)
        if not loaded or Target(loaded).generation is self.calibration.generation:
            return self
        remark = (
            f"The profile is of {name_cufft(self.cufft_version)}, and {name_cufft(loaded)} is "
            "loaded, so the profile was not used."
        )
        return shipped_model(Target.of_device(device, (remark,)))

    def speaks_for(self, device: DeviceInfo) -> bool:
        """Whether figures from that device belong beside its own."""
        version = Version.parse(device.cufft_version)
        own, other = self.bandwidth or TIMED_BANDWIDTH, _bandwidth_of(device)
        return (
            Target(version).generation is self.calibration.generation
            and (device.compute_capability or MEASURED_CAPABILITY)
            == self.calibration.compute_capability
            and (other is None or math.isclose(own, other, rel_tol=0.05))
        )

    def emulated_device(self, free_bytes: int | None = None) -> DeviceInfo:
        """The device that it stands in for, by default with as much free as that card has."""
        card, own_bytes = self.target.card, DEFAULT_EMULATED_BYTES
        if card:
            own_bytes = card.usable_bytes
        elif self.surveyed:
            own_bytes = self.surveyed.free_bytes or self.surveyed.total_bytes or own_bytes
        free = free_bytes or own_bytes
        return DeviceInfo(
            backend="emulated",
            index=0,
            name=EMULATED_PREFIX + (card.name if card else "device"),
            source=MODELLED,
            total_bytes=free,
            free_bytes=free,
            cufft_version=self.cufft_version,
            compute_capability=self.target.capability,
            inferred=self.target.is_inferred,
            bandwidth=self.bandwidth,
        )

    def notes(self, device: DeviceInfo, is_decisive: bool = False) -> tuple[str, ...]:
        """What it assumes. A measured result is silent on that, unless its verdict rests on it."""
        if self.surveyed:
            return (self._profile_note(self.surveyed, device),)
        if not (is_decisive or device.source == MODELLED):
            return self.target.overrides
        excess = self.why_too_much(device.total_bytes)
        return (*self.target.notes(), *([excess] if excess else []))

    def why_too_much(self, budget: int) -> str | None:
        """Whether the card that was named could not give it."""
        if not (card := self.target.card) or budget <= card.usable_bytes:
            return None
        most = format_bytes(card.usable_bytes)
        return f"The budget is more than the {card.name} has free, at most {most}."

    def _profile_note(self, surveyed: DeviceInfo, device: DeviceInfo) -> str:
        if surveyed.source == MODELLED:
            return "This profile was made on the emulated device, so it speaks for no real card."
        capability = self.calibration.compute_capability
        note = (
            f"The model is calibrated on {self.calibration.card} (compute capability "
            f"{capability}) with {name_cufft(self.cufft_version)}, from "
            f"{'an unfinished' if self.is_unfinished else 'a'} profile, which does not cover "
            "the context's size."
        )
        if device.source == MODELLED or device.compute_capability == capability:
            return note
        return f"{note} It is unverified on this card: fftscope survey measures one."

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A worker has the shipped models already, so no job needs to carry their tables."""
        if self is shipped_model(self.target):
            return shipped_model, (self.target,)
        return super().__reduce_ex__(protocol)


def shipped_path(generation: Generation) -> Path:
    return Path(__file__).with_name("calibrations") / f"cufft-{generation.tables}.json"


def shipped_model(target: Target = _UNSAID) -> Model:
    return _shipped_model(target)  # so that the default and its equal share one entry


@lru_cache(maxsize=256)
def _shipped_model(target: Target) -> Model:
    calibration = replace(
        _read_calibration(shipped_path(target.generation)),
        cufft_version=target.modelled_cufft.cufft_number,
        rules=target.generation.name,
    )
    if target.capability and target.is_inferred:
        calibration = inferred_for(architecture_of(target.capability), calibration)
    return Model(calibration, target)


@cache
def _read_calibration(path: Path) -> Calibration:
    return Calibration.from_json(path.read_bytes())


def _bandwidth_of(device: DeviceInfo) -> int | None:
    if device.bandwidth:
        return device.bandwidth
    card = card_called(device.name)  # an old record has only the name
    return card.bandwidth if card else None
