"""The tables that fit the model's rules to one card and one cuFFT version."""

from dataclasses import astuple, dataclass, replace
from itertools import product
from typing import Any, Literal

import msgspec

from fftscope.core.errors import InputError
from fftscope.core.stored_transform import StoredTransform
from fftscope.core.transform import PRECISIONS
from fftscope.model.generations import GENERATIONS, Generation

MAX_WORK_MARGIN = 16
MAX_CODE_BYTES = 2**21

# The last axis of a complex transform; any earlier axis; the last axis of a real transform.
# The rest are last axes under a layout, which access.py tells apart.
AxisRole = Literal[
    "contiguous", "strided", "real", "gapped", "columns", "real_gapped", "real_columns"
]
ROLES: tuple[AxisRole, ...] = ("contiguous", "strided", "real")
LAYOUT_ROLES: tuple[AxisRole, ...] = ("gapped", "columns", "real_gapped", "real_columns")


@dataclass(frozen=True)
class Measurement(StoredTransform):
    """What the planner answered for one plan, with auto-allocation off."""

    status: str
    work_bytes: int
    plan_bytes: int


@dataclass(frozen=True)
class ManyPlansMeasurement(StoredTransform):
    """What many live copies of one plan took together, with auto-allocation off."""

    plans: int
    held_bytes: int

    def __post_init__(self) -> None:
        if self.plans < 1 or self.held_bytes < 0:
            raise InputError("A crowd needs at least one plan, and held_bytes cannot be negative.")


@dataclass(frozen=True)
class KernelLengths:
    """The lengths that one kernel transforms whole."""

    measured: frozenset[int] = frozenset()
    presumed: frozenset[int] = frozenset()  # never measured, but lengths like them have a kernel

    def __contains__(self, length: int) -> bool:
        return length in self.measured or length in self.presumed


@dataclass(frozen=True)
class PrecisionTables:
    """The kernels that cuFFT has in one precision."""

    contiguous: KernelLengths
    strided: KernelLengths
    real: KernelLengths
    longest_fused: int  # the longest length with a large prime that is padded inside one kernel
    # A profile may have none of these four, and then takes the shipped ones.
    gapped: KernelLengths | None = None
    columns: KernelLengths | None = None
    real_gapped: KernelLengths | None = None
    real_columns: KernelLengths | None = None

    def __post_init__(self) -> None:
        if self.longest_fused < 0:
            raise InputError(f"longest_fused cannot be negative, and is {self.longest_fused}.")

    def kernels(self, role: AxisRole) -> KernelLengths:
        kernels: KernelLengths | None = getattr(self, role)
        return kernels or KernelLengths()


@dataclass(frozen=True)
class CodeSizes:
    """Bytes of code for each way to transform an axis, per unit of its growth with the length."""

    one_radix: int  # per fourth root of the length
    mixed_radix: int  # likewise
    large_radix: int  # per doubling of the length
    passes: int  # likewise
    fused: int  # per fourth root of the padded length
    padded: int  # per doubling of the padded length
    packing: int  # once, for real data that goes through complex kernels

    def __post_init__(self) -> None:
        if not all(1 <= size <= MAX_CODE_BYTES for size in astuple(self)):
            raise InputError(f"Every size under code must be from 1 to {MAX_CODE_BYTES} bytes.")


@dataclass(frozen=True)
class Calibration:
    """What the rules need to know of one card under one cuFFT version."""

    card: str
    compute_capability: str  # such as "9.0"
    cufft_version: int  # as cufftGetVersion gives it: 12000 is 12.0.0
    half: PrecisionTables
    single: PrecisionTables
    double: PrecisionTables
    fused_paddings: tuple[int, ...]  # the lengths that a fused kernel pads to, rising
    plain_plan_bytes: int  # what a plan without tables takes
    plan_margin_bytes: int  # added to a plan's upper bound
    work_margin: float  # multiplies a work area's upper bound
    code: CodeSizes
    rules: str | None = None  # the generation it was fitted under; 12.0 in profiles that omit it

    def __post_init__(self) -> None:
        if self.rules is not None and self.rules not in GENERATIONS:
            raise InputError(f"rules must be one of {', '.join(GENERATIONS)}, not {self.rules!r}.")
        paddings = self.fused_paddings
        if not paddings or paddings[0] < 1 or list(paddings) != sorted(paddings):
            raise InputError("fused_paddings must be positive lengths in rising order.")
        if min(self.plain_plan_bytes, self.plan_margin_bytes) < 0:
            raise InputError("plain_plan_bytes and plan_margin_bytes cannot be negative.")
        if not 1 <= self.work_margin <= MAX_WORK_MARGIN:
            raise InputError(
                f"work_margin must be from 1 to {MAX_WORK_MARGIN}, not {self.work_margin}."
            )

    @property
    def generation(self) -> Generation:
        return GENERATIONS[self.rules or "12.0"]

    def tables(self, precision: str) -> PrecisionTables:
        tables: PrecisionTables = getattr(self, precision)
        return tables

    def with_tables(self, precision: str, tables: PrecisionTables) -> "Calibration":
        change: dict[str, Any] = {precision: tables}
        return replace(self, **change)

    def with_kernels(self, precision: str, role: AxisRole, kernels: KernelLengths) -> "Calibration":
        change: dict[str, Any] = {role: kernels}
        return self.with_tables(precision, replace(self.tables(precision), **change))

    def with_layout_kernels_of(self, other: "Calibration") -> "Calibration":
        """Takes from `other` those that it lacks."""
        completed = self
        for precision, role in product(PRECISIONS, LAYOUT_ROLES):
            if getattr(self.tables(precision), role) is None:
                kernels = other.tables(precision).kernels(role)
                completed = completed.with_kernels(precision, role, kernels)
        return completed

    def to_json(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")

    @classmethod
    def from_json(cls, text: bytes | str) -> "Calibration":
        try:
            return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"This is not a usable calibration: {error}") from error
