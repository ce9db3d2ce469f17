"""Which cuFFT each CUDA release brings, and how people write the two."""

import re
from typing import NamedTuple, Self


class Version(NamedTuple):
    major: int
    minor: int
    patch: int | None = None  # None where it was not said

    @classmethod
    def of_cufft_number(cls, number: int) -> Self:
        """From what cufftGetVersion gives: 11201 is 11.2.1."""
        return cls(number // 1000, number % 1000 // 100, number % 100)

    @classmethod
    def of_cuda_number(cls, number: int) -> Self:
        """From what the driver and the runtime give: 12040 is 12.4."""
        return cls(number // 1000, number % 1000 // 10)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Such as 12.4 or 11.2.1.3, whose build number is dropped."""
        found = re.fullmatch(r"(\d{1,2})\.(\d{1,2})(?:\.(\d{1,3}))?(?:\.\d+)?", text, re.ASCII)
        return cls(*(int(part) for part in found.groups() if part)) if found else None

    @property
    def cufft_number(self) -> int:
        return 1000 * self.major + 100 * self.minor + (self.patch or 0)

    @property
    def series(self) -> tuple[int, int]:
        return self.major, self.minor

    def distance(self, other: "Version") -> tuple[int, int]:
        """Versions of one major are nearer to each other than to any of another."""
        steps = self.major - other.major
        return abs(steps), abs(100 * steps + self.minor - other.minor)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class Release(NamedTuple):
    cuda: Version
    cufft: Version


# From the metadata of NVIDIA's cuda-toolkit wheels. Only 12.6 changed series in an update.
RELEASES = (
    Release(Version(11, 8, 0), Version(10, 9, 0)),
    Release(Version(12, 0, 0), Version(11, 0, 0)),
    Release(Version(12, 1, 0), Version(11, 0, 2)),
    Release(Version(12, 2, 0), Version(11, 0, 8)),
    Release(Version(12, 3, 0), Version(11, 0, 11)),
    Release(Version(12, 4, 0), Version(11, 2, 0)),
    Release(Version(12, 5, 0), Version(11, 2, 3)),
    Release(Version(12, 6, 0), Version(11, 2, 6)),
    Release(Version(12, 6, 2), Version(11, 3, 0)),
    Release(Version(12, 8, 0), Version(11, 3, 3)),
    Release(Version(12, 9, 0), Version(11, 4, 0)),
    Release(Version(13, 0, 0), Version(12, 0, 0)),
    Release(Version(13, 1, 0), Version(12, 1, 0)),
    Release(Version(13, 2, 0), Version(12, 2, 0)),
    Release(Version(13, 3, 0), Version(12, 3, 0)),
    Release(Version(13, 4, 0), Version(12, 4, 0)),
    Release(Version(13, 5, 0), Version(12, 5, 0)),
)


def release_of_cuda(cuda: Version) -> Release:
    """The nearest known one. With no update named it is the last, which frameworks ship."""
    nearest = min(RELEASES, key=lambda release: release.cuda.distance(cuda)).cuda
    updates = [release for release in RELEASES if release.cuda.series == nearest.series]
    if cuda.patch is None or cuda.series != nearest.series:
        return updates[-1]
    return [release for release in updates if release.cuda <= cuda][-1]


def release_of_cufft(cufft: Version) -> Release | None:
    series = [release for release in RELEASES if release.cufft.series == cufft.series]
    earlier = [release for release in series if release.cufft.cufft_number <= cufft.cufft_number]
    return earlier[-1] if earlier else None


def cuda_number_of(cufft: Version) -> int:
    """CUDART_VERSION of the release that has this cuFFT, or 0 if that is not known."""
    release = release_of_cufft(cufft)
    return 1000 * release.cuda.major + 10 * release.cuda.minor if release else 0


def driver_needed_by(cufft_major: int) -> int:
    """The least CUDA version of a driver that runs it, such as 12000, or 0 if that is not known."""
    alike = (release for release in RELEASES if release.cufft.major == cufft_major)
    return next((1000 * release.cuda.major for release in alike), 0)


def name_cufft(cufft: Version | str) -> str:
    """Such as "CUDA 12.4 (cuFFT 11.2)": people know the first number."""
    version = Version.parse(cufft) if isinstance(cufft, str) else cufft
    release = version and release_of_cufft(version)
    return f"CUDA {release.cuda} (cuFFT {version})" if release else f"cuFFT {cufft}"
