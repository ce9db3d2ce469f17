"""The peak of device memory during a framework's first call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fftscope.core.amounts import format_bytes
from fftscope.core.transform import Transform, choose
from fftscope.model.footprint import Footprint, FootprintOf, joint_source, joint_status
from fftscope.model.frameworks import cupy_nvmath_rules, cupy_rules, torch_rules
from fftscope.model.frameworks.allocation_sequence import Allocation, AllocationSequence
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.pool import PoolRules
from fftscope.model.frameworks.usage import least_bytes, play
from fftscope.model.pages import RESERVE_BYTES


class _Framework(NamedTuple):
    name: str
    write: Callable[[ArrayFft, AllocationSequence], Allocation]
    pool: PoolRules
    cache_note: str


PREDICTED_FRAMEWORKS = ("cupy", "torch")
CUPY_BY_NVMATH = "cupy-nvmath"
_RULES = {
    CUPY_BY_NVMATH: _Framework(
        cupy_rules.NAME,
        cupy_nvmath_rules.write,
        cupy_nvmath_rules.POOL,
        cupy_nvmath_rules.CACHE_NOTE,
    ),
    "cupy": _Framework(cupy_rules.NAME, cupy_rules.write, cupy_rules.POOL, cupy_rules.CACHE_NOTE),
    "torch": _Framework(
        torch_rules.NAME, torch_rules.write, torch_rules.POOL, torch_rules.CACHE_NOTE
    ),
}


@dataclass(frozen=True, kw_only=True)
class PooledFootprint(Footprint):
    """Its peak is what the call takes when memory is ample. Under pressure it may need less."""

    most_bytes: int  # with ample memory, temporary tables included
    least_bytes: int  # when the pool gives up its idle blocks

    @property
    def held_bytes(self) -> int:
        return self.most_bytes

    @property
    def needed_bytes(self) -> int:
        return self.least_bytes + RESERVE_BYTES


@dataclass(frozen=True)
class CallPeak:
    footprint: Footprint
    input_bytes: int
    output_bytes: int
    copy_bytes: int  # the other buffers: copies, intermediate results and the pool's spare room
    plans: tuple[Transform, ...]
    reasons: tuple[str, ...]
    executed: tuple[Transform, ...]  # the plans again, as often as each runs


def predict_call(rules: str, call: ArrayFft, price: FootprintOf) -> CallPeak:
    """Predict `call` from before its input is allocated, with an empty pool and plan cache."""
    rules = choose(rules, (*PREDICTED_FRAMEWORKS, CUPY_BY_NVMATH), "framework")
    framework, script = _RULES[rules], AllocationSequence(price)
    if rules == CUPY_BY_NVMATH and (reason := cupy_nvmath_rules.why_not(call)):
        framework = _RULES["cupy"]
        script.explain(reason)
    source = script.take(call.input_bytes)
    output = framework.write(call, script)
    footprint = _footprint(script, framework.pool)
    return CallPeak(
        footprint,
        source.nbytes,
        output.nbytes,
        footprint.data_bytes - source.nbytes - output.nbytes,
        tuple(script.plans),
        _reasons(framework, script, footprint),
        tuple(script.executed),
    )


def _footprint(script: AllocationSequence, rules: PoolRules) -> PooledFootprint:
    """With ample memory neither pool nor plan cache shrinks, so the last plan runs at the peak."""
    usage = play(script.steps, rules)
    plans = script.plans.values()
    arrays = [buffer.nbytes for buffer in script.last_held if not buffer.is_work]
    work_bytes = sum(buffer.nbytes for buffer in script.last_held if buffer.is_work)
    spare = usage.pool_bytes - sum(arrays) - work_bytes
    return PooledFootprint(
        source=joint_source(plans),
        status=joint_status(plans),
        buffer_bytes=(*arrays, spare) if spare else tuple(arrays),
        work_bytes=work_bytes,
        plan_bytes=usage.plan_bytes,
        planning_bytes=usage.planning_bytes,
        doubt_bytes=sum(plan.doubt_bytes for plan in plans),
        most_bytes=usage.most_bytes,
        least_bytes=least_bytes(script.steps, rules),
    )


def _reasons(
    framework: _Framework, script: AllocationSequence, footprint: PooledFootprint
) -> tuple[str, ...]:
    kept = footprint.plan_bytes + sum(buffer.nbytes for buffer in script.held if buffer.is_work)
    reasons = [
        f"{framework.name} writes to a new array, and the input stays.",
        *script.reasons,
        framework.cache_note.format(kept=format_bytes(kept)),
    ]
    if (idle := footprint.peak_bytes - footprint.least_bytes) > 0:
        reasons.append(
            f"{format_bytes(idle)} of the peak is idle pool blocks. {framework.name} frees them "
            f"when an allocation fails, so {format_bytes(footprint.needed_bytes)} should be enough."
        )
    return tuple(reasons)
