"""How long one execution takes, and why."""

from collections import Counter, defaultdict
from typing import NamedTuple

from fftscope.core.text import counted
from fftscope.core.transform import Transform
from fftscope.model.access import Access
from fftscope.model.axes import Axis, Method
from fftscope.model.calibration import Calibration
from fftscope.model.decomposition import Packing, decompose
from fftscope.model.passes import Pass, passes_of
from fftscope.model.speeds import copy_seconds, shipped_speeds

_LEAST_NAMED_SHARE = 0.05


class Duration(NamedTuple):
    passes: list[Pass]
    moving_seconds: list[float]  # of each pass
    fixed_seconds: float  # to launch their kernels
    copy_seconds: float  # to copy the data once, for comparison

    @property
    def seconds(self) -> float:
        return self.fixed_seconds + sum(self.moving_seconds)

    @property
    def reason(self) -> str:
        if self.fixed_seconds > self.seconds / 3:
            kernels = counted(sum(each.kernels for each in self.passes), "kernel")
            return f"There is so little data that much of the time goes on launching {kernels}."
        shares: defaultdict[str, float] = defaultdict(float)
        for each, seconds in zip(self.passes, self.moving_seconds, strict=True):
            shares[_named(each)] += seconds / sum(self.moving_seconds)
        axes = Counter(map(_named, self.passes))
        parts = {
            name + (f" on {axes[name]} axes" if axes[name] > 1 else ""): share
            for name, share in sorted(shares.items(), key=lambda item: -item[1])
            if share >= _LEAST_NAMED_SHARE
        }
        copies = (
            f"It takes {self.seconds / self.copy_seconds:.1f} times as long as a copy of the data"
        )
        if len(parts) == 1:
            return f"{copies}, for {next(iter(parts))}."
        return f"{copies}: {', '.join(f'{share:.0%} for {name}' for name, share in parts.items())}."


def duration_of(transform: Transform, calibration: Calibration, bandwidth: int) -> Duration:
    speeds, passes = shipped_speeds(), passes_of(decompose(transform, calibration))
    values = max(side.elements * side.element_bytes for side in transform.dense_shapes)
    return Duration(
        passes,
        [speeds.moving_seconds(each, bandwidth) for each in passes],
        speeds.fixed_seconds(passes),
        copy_seconds(values, bandwidth),
    )


def _named(each: Pass) -> str:
    match each.subject:
        case Packing():
            return "packing real data as complex"
        case Access():
            return "reaching across the layout"
        case Axis(length, Method.KERNEL):
            return f"the kernel of length {length:,}"
        case Axis(length, Method.PASSES):
            return f"several passes of length {length:,}"
        case axis:
            return f"padding {axis.length:,} to {axis.padded_length:,}"
