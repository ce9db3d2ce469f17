"""Makes a memory budget bind on a device."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal

from fftscope.core.amounts import format_bytes
from fftscope.core.status import succeeded
from fftscope.core.transform import choose
from fftscope.devices.protocol import Device
from fftscope.model.pages import PAGE_BYTES, usable_bytes

Enforcement = Literal["ballast", "account", "card"]
BALLAST: Enforcement = "ballast"
ACCOUNT: Enforcement = "account"
CARD: Enforcement = "card"


@dataclass(frozen=True)
class Budget:
    nbytes: int
    enforcement: Enforcement  # CARD where the device's own free memory is the limit
    notes: tuple[str, ...] = ()


def parse_enforcement(enforce: str | None) -> str | None:
    return None if enforce is None else choose(enforce, (BALLAST, ACCOUNT), "enforcement")


def choose_budget(device: Device, requested: int | None, enforce: str | None) -> Budget:
    free = device.memory().free_bytes
    if requested is None:
        return Budget(free, CARD)
    if requested > free:
        note = (
            f"The card has only {format_bytes(free)} free, so that is the budget, not "
            f"{format_bytes(requested)}. The emulated backend can stand in for a larger card."
        )
        return Budget(free, CARD, (note,))
    if enforce == ACCOUNT:
        return Budget(requested, ACCOUNT)
    if usable_bytes(requested) == usable_bytes(free):
        return Budget(requested, CARD)
    if reason := device.why_shared():
        note = f"No ballast was held, because {reason}: the budget is enforced by accounting."
        return Budget(requested, ACCOUNT, (note,))
    return Budget(requested, BALLAST)


@contextmanager
def enforced(device: Device, budget: Budget) -> Iterator[Budget]:
    """Hold a ballast, if the budget calls for one. Yields the budget that then binds."""
    with ExitStack() as held:
        if budget.enforcement == BALLAST:
            # Taking the budget first and the rest around it leaves exactly that much, whatever
            # this driver keeps back.
            answer, placeholder = device.malloc(usable_bytes(budget.nbytes))
            if succeeded(answer):
                try:
                    _take_everything(device, held)
                finally:
                    device.free(placeholder)
            else:
                note = f"No ballast was held, because the card refused the budget ({answer})."
                budget = Budget(budget.nbytes, ACCOUNT, (note,))
        yield budget


def _take_everything(device: Device, held: ExitStack) -> None:
    pages = max(1, usable_bytes(device.memory().free_bytes) // PAGE_BYTES)
    while pages:
        answer, pointer = device.malloc(pages * PAGE_BYTES)
        if succeeded(answer):
            held.callback(device.free, pointer)
            pages = max(1, min(pages, usable_bytes(device.memory().free_bytes) // PAGE_BYTES))
        else:
            pages //= 2
