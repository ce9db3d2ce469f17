"""The common cards, and what their architectures change in a calibration made on Hopper."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from fftscope.core.amounts import MIB
from fftscope.core.errors import InputError
from fftscope.core.releases import Version
from fftscope.core.transform import PRECISIONS
from fftscope.model.calibration import Calibration, KernelLengths

MEASURED_CAPABILITY = "9.0"
# A context with cuFFT's first kernels, on an H100. Cards with fewer multiprocessors take less.
START_BYTES = 540 * MIB
# An outer axis's kernel holds several lines at once, and nobody publishes its ceiling.
_OUTER_LINES = 8
_NOT_PART_OF_A_NAME = re.compile(
    r"^gpu \d+:|\(uuid.*|nvidia|geforce|tesla|sxm\d?|pcie|hbm\de?|[\W_]"
)


@dataclass(frozen=True)
class Architecture:
    compute_capability: str
    longest_single: int  # the longest transform of one kernel; half precision's too
    longest_double: int
    cards: str = ""  # its common ones, as people would say them
    has_fast_double: bool = False  # the others compute it at a 32nd of single's rate, or less
    first_cuda: str = "11.8"
    last_cuda: str | None = None

    def runs(self, cuda: Version) -> bool:
        first, last = Version.parse(self.first_cuda), Version.parse(self.last_cuda or "")
        return not ((first and cuda.series < first.series) or (last and cuda.series > last.series))


@dataclass(frozen=True)
class Card:
    model: str
    gigabytes: int  # as it is sold
    gigabytes_a_second: int
    compute_capability: str
    total_mib: int  # as CUDA reports it
    source: str

    @property
    def name(self) -> str:
        has_twin = sum(card.model == self.model for card in known_cards()) > 1
        return f"{self.model} {self.gigabytes}GB" if has_twin else self.model

    @property
    def usable_bytes(self) -> int:
        """What is free for a transform when nothing else uses the card."""
        return self.total_mib * MIB - START_BYTES

    @property
    def bandwidth(self) -> int:
        return self.gigabytes_a_second * 10**9

    def is_called(self, name: str) -> bool:
        model, size = _squeezed(self.model).removeprefix("rtx"), self.gigabytes
        return bool(re.fullmatch(rf"(rtx)?{model}({size}(gi?b?)?)?", _squeezed(name)))


@dataclass(frozen=True)
class _Table:
    architecture: tuple[Architecture, ...]
    card: tuple[Card, ...]


@cache
def _table() -> _Table:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=_Table)


def known_cards() -> tuple[Card, ...]:
    return _table().card


def architectures() -> tuple[Architecture, ...]:
    return _table().architecture


def _squeezed(name: str) -> str:
    return _NOT_PART_OF_A_NAME.sub("", name.strip().lower())


def card_called(name: str) -> Card | None:
    """By its name, or nvidia-smi's. A model that comes in two sizes means the smaller."""
    return next((card for card in known_cards() if card.is_called(name)), None)


def find_card(name: object) -> Card:
    if isinstance(name, str | int) and (card := card_called(str(name))):
        return card
    raise InputError(
        f"Unknown card {name!r}. The known ones are: "
        f"{', '.join(card.name for card in known_cards())}. For another, name one of the same "
        "compute capability (docs/versions.md lists them) and give its memory as the budget, or "
        "measure it with fftscope survey."
    )


def architecture_of(capability: str) -> Architecture:
    """One that is not listed is taken to be no better than the least of those that are."""
    listed = (each for each in architectures() if each.compute_capability == capability)
    least = min(architectures(), key=lambda each: each.longest_single)
    return next(listed, Architecture(capability, least.longest_single, least.longest_double))


def inferred_for(architecture: Architecture, hopper: Calibration) -> Calibration:
    """Drop the kernels that cannot exist there, and doubt those that may not."""
    inferred = replace(hopper, compute_capability=architecture.compute_capability)
    for precision in PRECISIONS:
        is_double = precision == "double"
        ceiling = architecture.longest_double if is_double else architecture.longest_single
        tables = hopper.tables(precision)
        tables = replace(
            tables,
            contiguous=_within(tables.contiguous, ceiling, ceiling),
            strided=_within(tables.strided, ceiling // _OUTER_LINES, ceiling),
            real=_within(tables.real, ceiling, 2 * ceiling),  # a real line is half as many points
            columns=_within(tables.kernels("columns"), ceiling // _OUTER_LINES, ceiling),
            real_columns=_within(tables.kernels("real_columns"), ceiling // _OUTER_LINES, ceiling),
        )
        inferred = inferred.with_tables(precision, tables)
    return inferred


def _within(kernels: KernelLengths, longest_trusted: int, longest: int) -> KernelLengths:
    trusted = frozenset(length for length in kernels.measured if length <= longest_trusted)
    possible = frozenset(n for n in kernels.measured | kernels.presumed if n <= longest)
    return KernelLengths(trusted, possible - trusted)
