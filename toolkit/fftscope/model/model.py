"""The memory model of one card under one cuFFT version."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from fftscope.core.amounts import GIB, MIB, format_bytes
from fftscope.core.provenance import MODELLED, DeviceInfo, format_cufft_version
from fftscope.core.releases import Version, name_cufft
from fftscope.core.transform import Transform
from fftscope.model.calibration import Calibration
from fftscope.model.cost import plan_cost
from fftscope.model.footprint import Footprint
from fftscope.model.generations import Generation
from fftscope.model.known_cards import architecture_of, inferred_for
from fftscope.model.plan_tables import crowded_table_bytes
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
            name=f"Emulated {card.name if card else 'device'}",
            source=MODELLED,
            total_bytes=free,
            free_bytes=free,
            cufft_version=self.cufft_version,
            compute_capability=self.target.capability,
            inferred=self.target.is_inferred,
        )

    def notes(self, device: DeviceInfo, is_decisive: bool = False) -> tuple[str, ...]:
        """What it assumes. A measured result is silent on that, unless its verdict rests on it."""
        if self.surveyed:
            return (self._profile_note(self.surveyed, device),)
        if not (is_decisive or device.source == MODELLED):
            return self.target.overrides
        notes, card = self.target.notes(), self.target.card
        if card and device.total_bytes > card.usable_bytes:
            most = format_bytes(card.usable_bytes)
            notes.append(f"The budget is more than the {card.name} has free, at most {most}.")
        return tuple(notes)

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
