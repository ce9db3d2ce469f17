"""Where a figure came from."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from fftscope.core.errors import InputError
from fftscope.core.releases import Version
from fftscope.core.version import __version__

Source = Literal["measured", "modelled"]
MEASURED: Source = "measured"
MODELLED: Source = "modelled"
EMULATED_PREFIX = "Emulated "  # before the name of the card that the model stands in for


@dataclass(frozen=True)
class DeviceInfo:
    backend: str
    index: int
    name: str
    source: Source
    total_bytes: int
    free_bytes: int | None
    cufft_version: str
    compute_capability: str | None = None
    driver_version: str | None = None
    cuda_version: str | None = None
    inferred: bool | None = None  # whether it stands in for a kind of card that is not measured
    bandwidth: int | None = None  # of its memory at the peak, in bytes a second

    @property
    def card_name(self) -> str:
        return self.name.removeprefix(EMULATED_PREFIX)


def format_cufft_version(number: int) -> str:
    return "{}.{}.{}".format(*Version.of_cufft_number(number))


def format_cuda_version(number: int) -> str:
    return str(Version.of_cuda_number(number))


def require_device(index: int, count: int, remark: str = "") -> int:
    if not 0 <= index < count:
        known = ", ".join(map(str, range(count)))
        problem = f"There is no device {index}. The visible devices are: {known}. {remark}"
        raise InputError(problem.strip())
    return index


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Provenance:
    device: DeviceInfo
    fftscope_version: str = __version__
    created: str = field(default_factory=now)


def time_source(source: str | None, is_inferred: bool | None) -> str:
    return MEASURED if source == MEASURED else "inferred" if is_inferred else MODELLED
