"""Which cuFFT and card an answer is for, from what a user typed or a device reports."""

import re
from dataclasses import dataclass

from fftscope.core.errors import InputError
from fftscope.core.provenance import DeviceInfo
from fftscope.core.releases import (
    RELEASES,
    Version,
    name_cufft,
    release_of_cuda,
)
from fftscope.model.generations import (
    DEFAULT_GENERATION,
    GENERATIONS,
    Generation,
    nearest_generation,
)
from fftscope.model.known_cards import MEASURED_CAPABILITY, Card, architecture_of, find_card

VersionLike = str | float | None

_PREFIX = re.compile(r"^((cufft|cuda|cu)[\s_-]*)?v?")
_BEFORE_KNOWN_CUDA = Version(11, 7)
_OLDEST_MAJOR = 3  # a lower one is PyTorch's own version, given by mistake


class UnsupportedCardError(InputError):
    """The version cannot run on the card, which to `explain` is a finding."""


@dataclass(frozen=True)
class Target:
    cufft: Version | None = None  # None where nobody said
    capability: str | None = None  # likewise
    card: Card | None = None
    remarks: tuple[str, ...] = ()  # on what was taken for what
    overrides: tuple[str, ...] = ()  # on what the user gave that was not used, so always shown
    bandwidth: int | None = None  # of the card's memory, in bytes a second

    @classmethod
    def parse(cls, cuda: VersionLike, cufft: VersionLike, card: str | None) -> "Target":
        version, remarks = _choose_cufft(cuda, cufft)
        if card is None:
            return cls(version, remarks=remarks)
        found = find_card(card)
        if cuda is not None:
            asked, _ = read_version("CUDA", cuda)
            _require_support(found, f"CUDA {asked}", [asked])
        elif version and version.series < RELEASES[0].cufft.series:
            _require_support(found, name_cufft(version), [_BEFORE_KNOWN_CUDA])
        elif version:
            _require_support(found, name_cufft(version), cuda_releases(nearest_generation(version)))
        return cls(version, found.compute_capability, found, remarks, bandwidth=found.bandwidth)

    @classmethod
    def of_device(cls, device: DeviceInfo, overrides: tuple[str, ...] = ()) -> "Target":
        remarks: tuple[str, ...] = ()
        if not (loaded := Version.parse(device.cufft_version)):
            loaded = cls(capability=device.compute_capability).generation.version
            remarks = (f"cuFFT's version was not seen, so the model is of {name_cufft(loaded)}.",)
        capability, bandwidth = device.compute_capability, device.bandwidth
        return cls(loaded, capability, remarks=remarks, overrides=overrides, bandwidth=bandwidth)

    @property
    def generation(self) -> Generation:
        """The default, unless the card is too old for it."""
        if self.cufft:
            return nearest_generation(self.cufft)
        newest_first = (DEFAULT_GENERATION, *reversed(GENERATIONS.values()))
        return next(filter(self.can_run, newest_first))

    @property
    def modelled_cufft(self) -> Version:
        """The version asked for, or the measured one that stands in for it."""
        version = self.generation.version
        return self.cufft if self.cufft and self.cufft.series == version.series else version

    @property
    def is_inferred(self) -> bool:
        return self.capability not in (None, MEASURED_CAPABILITY)

    def can_run(self, generation: Generation) -> bool:
        if self.capability is None:
            return True
        return any(map(architecture_of(self.capability).runs, cuda_releases(generation)))

    def notes(self) -> list[str]:
        notes = [*self.overrides, *self.remarks]
        if self.cufft and self.cufft != self.modelled_cufft:
            notes.append(
                f"{name_cufft(self.cufft)} has not been measured, so the nearest version answers: "
                f"{name_cufft(self.modelled_cufft)}. {_known_cufft()}"
            )
        if self.is_inferred:
            card = f"the {self.card.name}" if self.card else f"compute capability {self.capability}"
            notes.append(
                f"Modelled figures for {card} are inferred from an H100's, without the kernels "
                "that are too long for it. fftscope survey measures a card."
            )
        return notes


def cuda_releases(generation: Generation) -> list[Version]:
    return [each.cuda for each in RELEASES if each.cufft.series == generation.version.series]


def _require_support(card: Card, named: str, releases: list[Version]) -> None:
    limits = architecture_of(card.compute_capability)
    if not any(map(limits.runs, releases)):
        last = f"to {limits.last_cuda}" if limits.last_cuda else "or newer"
        raise UnsupportedCardError(
            f"{named} does not support the {card.name}, which needs CUDA "
            f"{limits.first_cuda} {last}."
        )


def _known_cufft() -> str:
    return f"The measured versions of cuFFT are {', '.join(GENERATIONS)}."


def _known_cuda() -> str:
    names = dict.fromkeys(str(release.cuda) for release in RELEASES)
    return f"The known versions of CUDA are {', '.join(names)}."


def _choose_cufft(cuda: VersionLike, cufft: VersionLike) -> tuple[Version | None, tuple[str, ...]]:
    named, remarks = (None, ()) if cufft is None else read_version("cuFFT", cufft)
    if cuda is None:
        return named, remarks
    asked, more = read_version("CUDA", cuda)
    release = release_of_cuda(asked)
    if named:
        pairs = {(each.cuda.series, each.cufft.series) for each in RELEASES}
        if (asked.series, named.series) not in pairs:
            raise InputError(
                f"CUDA {asked} does not bring cuFFT {named}. Give only one of the two: the "
                "version of cuFFT, if it was installed apart."
            )
        return (release.cufft if release.cufft.series == named.series else named), remarks
    if release.cuda.series != asked.series:
        more += (
            f"CUDA {asked} is not known, so the nearest answers: {name_cufft(release.cufft)}. "
            f"{_known_cuda()}",
        )
    return release.cufft, more


def read_version(what: str, given: object) -> tuple[Version, tuple[str, ...]]:
    """As people write it, as a wheel's tag does (cu124), or as the library's own call gives it."""
    is_cuda = what == "CUDA"
    text = str(given).strip().lower().replace(",", ".").rpartition("+")[2]
    digits = _PREFIX.sub("", text)
    number = int(digits) if digits.isascii() and digits.isdigit() and len(digits) <= 5 else 0
    if _library_of(text, number) not in (what, None):
        other = "--cufft" if is_cuda else "--cuda"
        raise InputError(f"{given!r} is no version of {what}. Give it as {other}.")
    version, remarks = Version.parse(digits), []
    if 1 <= number < 100:
        version, remarks = Version(number, 0), [f"{what} {number} is taken as {number}.0."]
    elif is_cuda and 100 <= number < 1000:
        version = Version(*divmod(number, 10))
    elif is_cuda and number >= 1000:
        version = Version.of_cuda_number(number)
    elif number >= 1000:
        version = Version.of_cufft_number(number)
    if version and version.major >= _OLDEST_MAJOR:
        return version, tuple(remarks)
    known = _known_cuda() if is_cuda else _known_cufft()
    raise InputError(f"{given!r} is no version of {what}. {known}")


def _library_of(text: str, number: int) -> str | None:
    """Where the spelling tells. CUDA 12.4 calls itself 12040, and cuFFT 11.2.1 is 11201."""
    if text.startswith("cu"):
        return "cuFFT" if text.startswith("cufft") else "CUDA"
    if number < 1000 or number % 1000 == 0:
        return None
    return "CUDA" if number % 1000 < 100 and number % 10 == 0 else "cuFFT"
