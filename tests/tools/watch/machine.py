"""Cards that only keep accounts, for the stand-in frameworks beside this file."""

from dataclasses import dataclass, field

from fftscope.core.amounts import GIB, MIB
from fftscope.core.provenance import DeviceInfo
from fftscope.devices.passive_reader import CardMemory
from fftscope.devices.platform import Platform

CONTEXT_BYTES, DRIVER_BYTES = 500 * MIB, 8 * MIB


def table_bytes(length):
    """Odd lengths stand for large primes, which have tables. Even ones have none."""
    return 32 * length * (length % 2)


@dataclass
class Card:
    total: int = 16 * GIB
    held: int = 0
    has_context: bool = False
    others: dict = field(default_factory=dict)

    @property
    def used(self):
        return DRIVER_BYTES + self.held + sum(self.others.values())

    def take(self, nbytes):
        if not self.has_context:
            self.has_context, self.held = True, CONTEXT_BYTES
        fits = self.used + nbytes <= self.total
        self.held += nbytes * fits
        return fits


class Pool:
    def __init__(self, card, refusal, on_growth=lambda: None):
        self.card, self.used, self.reserved = card, 0, 0
        self._refusal, self._on_growth = refusal, on_growth

    def take(self, nbytes):
        if (lacking := self.used + nbytes - self.reserved) > 0:
            if not self.card.take(lacking):
                raise self._refusal(f"Out of memory allocating {nbytes:,} bytes")
            self.reserved += lacking
            self._on_growth()
        self.used += nbytes

    def empty(self):
        self.card.held -= self.reserved - self.used
        self.reserved = self.used


class Block:
    def __init__(self, pool, nbytes):
        self.size, self._pool = 0, pool
        pool.take(nbytes)
        self.size = nbytes

    def __del__(self):
        self._pool.used -= self.size


class Machine:
    """It answers as `PassiveGpuReader` does."""

    current = None

    def __init__(self, count=2):
        self.cards = [Card() for _ in range(count)]
        self.tells_processes = self.lists_others = True
        self.cupy_release = (14, 2)  # the shape that the stand-in takes when it is imported
        self.platform, self.capability, self.cufft = Platform(), "9.0", "12.0.0"

    def in_use(self):
        return [index for index, card in enumerate(self.cards) if card.has_context]

    def has_context(self, index):
        return index in self.in_use()

    def used_by_card(self):
        return {self.uuid(index): card.used for index, card in enumerate(self.cards)}

    def uuid(self, index):
        return f"GPU-{index}"

    def read(self, index):
        if index >= len(self.cards):
            return None
        card = self.cards[index]
        others = tuple(card.others.items()) if self.lists_others else ()
        processes = (card.held, others) if self.tells_processes else (None, ())
        free = card.total - card.used
        return CardMemory(card.used, free, *processes, card.has_context, platform=self.platform)

    def describe(self, index, memory):
        total = self.cards[index].total
        figures = total, memory.free_bytes, self.cufft
        return DeviceInfo(
            "cufft", index, "Stand-in", "measured", *figures, compute_capability=self.capability
        )
