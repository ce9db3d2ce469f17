"""How long a pass takes, from what was measured on an H100 under cuFFT 12.0."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from fftscope.core.amounts import MIB
from fftscope.model.passes import Pass

SPEEDS_PATH = Path(__file__).with_name("calibrations") / "speeds.json"
TIMED_GENERATION = "12.0"
TIMED_BANDWIDTH = 3_352_320_000_000  # the H100's peak, in bytes a second
_COPY_SHARE = 0.9  # of the peak, which a copy reaches
_CACHE_BYTES = 32 * MIB  # about as much as stays in the L2 cache from one pass to the next
_LEAST_COST = 0.5  # for traits that were never seen together, whose sum could be anything


def copy_seconds(nbytes: float, bandwidth: int) -> float:
    """To read that much and write it again."""
    return 2 * nbytes / (_COPY_SHARE * bandwidth)


@dataclass(frozen=True)
class Speeds:
    costs: dict[str, float]  # what each trait adds to a pass, in copies of its bytes
    start_seconds: float  # once for an execution
    launch_seconds: float  # for each kernel
    cached_share: float  # of the time that a byte takes, if all the data stays in the cache
    idle_lines: float  # a kernel starts and ends as slowly as if it had this many more lines

    def cost(self, each: Pass) -> float:
        total = sum(amount * self.costs.get(trait, 0.0) for trait, amount in each.traits)
        return max(total, _LEAST_COST if each.kernels else 0.0)

    def weighted_bytes(self, each: Pass) -> float:
        """Its bytes, less what the cache saves, and with what an unfilled card loses."""
        in_cache = 1 / (1 + (each.nbytes / _CACHE_BYTES) ** 4)
        share = 1 - in_cache * (1 - self.cached_share)
        return share * each.nbytes + self.idle_lines * each.line_bytes

    def fixed_seconds(self, passes: list[Pass]) -> float:
        return self.start_seconds + self.launch_seconds * sum(each.kernels for each in passes)

    def moving_seconds(self, each: Pass, bandwidth: int) -> float:
        return self.cost(each) * copy_seconds(self.weighted_bytes(each), bandwidth)


@cache
def shipped_speeds() -> Speeds:
    return msgspec.json.decode(SPEEDS_PATH.read_bytes(), type=Speeds)
