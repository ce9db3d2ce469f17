"""Prices the plans that frameworks make, strided or not, through contiguous equivalents."""

from dataclasses import dataclass

from fftscope.core.transform import Transform
from fftscope.model.footprint import Footprint, Pricer


@dataclass(frozen=True)
class Plan:
    transform: Transform
    input_stride: int = 1  # elements from one point of the last axis to the next
    output_stride: int = 1
    gaps: bool = False  # whether other transforms of the batch lie between its input's lines


def price_plan(plan: Plan, price: Pricer) -> Footprint:
    return price(plan.transform)
