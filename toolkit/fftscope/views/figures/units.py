"""What an axis can count, and the round values at which it has ticks."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fftscope.core.amounts import format_bytes
from fftscope.core.primes import superscript

_DECIMAL_STEPS = (1, 2, 5, 10)


class Unit(NamedTuple):
    written: Callable[[float], str]
    log_base: int
    linear_base: int
    least_step: float

    def ticks(self, low: float, high: float, is_log: bool, most: int = 6) -> dict[float, str]:
        values = self._powers(low, high, most) if is_log else self._multiples(low, high, most)
        return {value: self.written(value) if value else "0" for value in values}

    def _powers(self, low: float, high: float, most: int) -> list[float]:
        first = math.ceil(math.log(low, self.log_base) - 1e-9)
        last = math.floor(math.log(high, self.log_base) + 1e-9)
        step = next(n for n in (1, 2, 3, 4, 5, 8, 10, 20, 64) if (last - first) // n < most)
        return [float(self.log_base) ** n for n in range(first, last + 1) if n % step == 0]

    def _multiples(self, low: float, high: float, most: int) -> list[float]:
        least = max((high - low) / most, self.least_step)
        power = float(self.linear_base) ** math.floor(math.log(least, self.linear_base))
        step = next(power * n for n in _DECIMAL_STEPS if power * n >= least * (1 - 1e-9))
        return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def format_count(number: float) -> str:
    """A count, with powers of two from 2^20 up written as such."""
    exponent = math.log2(number)
    if exponent >= 20 and exponent.is_integer():
        return "2" + superscript(int(exponent))
    return f"{number:,.0f}"


def _round_seconds(seconds: float) -> str:
    unit, name = next(
        (pair for pair in ((1, "s"), (1e-3, "ms")) if seconds >= pair[0]), (1e-6, "µs")
    )
    return f"{seconds / unit:.4g} {name}"


COUNT = Unit(format_count, log_base=2, linear_base=10, least_step=1)
BYTES = Unit(format_bytes, log_base=2, linear_base=2, least_step=1)
SECONDS = Unit(_round_seconds, log_base=10, linear_base=10, least_step=1e-7)
