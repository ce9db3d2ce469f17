"""Whether other processes moved the card's memory, which the traced readings would include."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fftscope.devices.cards import listed_pid, unlisted_bytes

if TYPE_CHECKING:
    from fftscope.devices.cards import NvmlCard


@dataclass
class _UnlistedRange:
    """Of the memory that NVML puts down to no process, such as another container's.

    The program may allocate between NVML's two answers, so a level must last two polls to count.
    """

    last: int | None = None
    least: int | None = None
    most: int = 0

    def note(self, nbytes: int | None) -> None:
        if self.last is not None and nbytes is not None:
            low, high = sorted((self.last, nbytes))
            self.least = high if self.least is None else min(self.least, high)
            self.most = max(self.most, low)
        self.last = nbytes

    @property
    def rise(self) -> int:
        return 0 if self.least is None else max(0, self.most - self.least)


@dataclass
class _MemoryRange:
    first_poll: int
    last_poll: int
    least: int
    most: int
    unlisted: _UnlistedRange = field(default_factory=_UnlistedRange)  # while this one was listed

    @property
    def rise(self) -> int:
        return self.most - self.least


class OtherProcessMonitor:
    """Polls NVML from outside the program. Without NVML it knows of none."""

    def __init__(self) -> None:
        self.driver_version: str | None = None
        self._cards: list[NvmlCard] | None = None
        self._polls = 0
        self._seen: dict[int, dict[int, _MemoryRange]] = {}  # by card, then by process

    def poll(self) -> None:
        from fftscope.devices.cards import all_cards  # late, so that the program starts sooner

        self._polls += 1
        if self._cards is None:
            self._cards = all_cards()
            self.driver_version = self._cards[0].driver_version if self._cards else None
        for index, card in enumerate(self._cards):
            listed = card.processes()
            sizes = [nbytes for _, nbytes in listed]
            has_figures = any(nbytes is not None for nbytes in sizes)
            unlisted = unlisted_bytes(card.used_bytes(), sizes) if has_figures else None
            for pid, nbytes in listed:
                self.note(index, pid, nbytes or 0)
            for pid in dict(listed):
                self._seen[index][pid].unlisted.note(unlisted)

    def note(self, card: int, pid: int, nbytes: int) -> None:
        at_start = nbytes if self._polls <= 1 else 0
        on_card = self._seen.setdefault(card, {})
        seen = on_card.setdefault(pid, _MemoryRange(self._polls, 0, at_start, nbytes))
        seen.last_poll = self._polls
        seen.least, seen.most = min(seen.least, nbytes), max(seen.most, nbytes)

    def moved_bytes(self, pid: int) -> int:
        """How far other processes' memory rose, on the cards that `pid` used and while it ran."""
        cards = self._seen.values()
        own = [(card, card[pid]) for card in cards if listed_pid(list(card), pid) is not None]
        if not own:  # it is listed under another id, and is likeliest the one that moved most
            listed = [(card, seen) for card in cards for seen in card.values()]
            own = sorted(listed, key=lambda entry: -entry[1].rise)[:1]
        return sum(mine.unlisted.rise for _, mine in own) + sum(
            other.rise
            for card, mine in own
            for other in card.values()
            if other is not mine
            if other.first_poll <= mine.last_poll and mine.first_poll <= other.last_poll
        )
