"""What each line made and still holds, and whether that is a leak, a cache or wasted planning."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fftscope.core.amounts import MIB, format_bytes, format_seconds
from fftscope.core.events import PlanDetail
from fftscope.core.ledger.findings import Tally
from fftscope.core.ledger.growth import Growth

_REPLANNED_FROM = 5
_LOOP_FROM = 3
_LEAST_FOR_FORECAST = 6 * MIB  # readings move by 2 MiB, so less growth gives no usable rate
_MOST_SIZES_COUNTED = 4096
_OPEN_PAGES_BYTES = 2 * MIB  # on average, the room left in the last pages of code and of data


@dataclass(eq=False)
class Held:
    """A live plan or buffer."""

    site: "Site"
    position: int
    nbytes: int  # a buffer's size, or the memory that planning was seen to take
    plan: PlanDetail | None = None
    executed: bool = False
    work_area: "Held | None" = None
    lost_to: Tally | None = None


@dataclass(eq=False)
class Site:
    """One line that makes plans, or buffers."""

    where: str | None
    makes_plans: bool
    first: int
    made: int = 0
    last: int = 0
    before_last: int = 0
    seconds: float | None = None
    live: set[Held] = field(default_factory=set)
    most_live: int = 0
    most_live_at: int = 0
    sizes: Counter[PlanDetail] = field(default_factory=Counter)
    keeps_older: bool = False  # it has used or evicted a plan after making a newer one

    def hold(self, position: int, nbytes: int, plan: PlanDetail | None = None) -> Held:
        held = Held(self, position, nbytes, plan)
        self.made += 1
        self.before_last, self.last = self.last, position
        self.live.add(held)
        if len(self.live) > self.most_live:
            self.most_live, self.most_live_at = len(self.live), position
        if plan and (plan in self.sizes or len(self.sizes) < _MOST_SIZES_COUNTED):
            self.sizes[plan] += 1
        return held

    def touch(self, held: Held) -> None:
        self.keeps_older |= held.position < self.last

    def spend(self, seconds: float | None) -> None:
        if seconds is not None:
            self.seconds = (self.seconds or 0) + seconds

    @property
    def leaked(self) -> list[Held]:
        return [held for held in self.live if held.lost_to is None]

    @property
    def is_cache(self) -> bool:
        plans = {held.plan for held in self.live}
        return self.makes_plans and self.keeps_older and len(plans) == len(self.live) > 1


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def judge_sites(
    sites: Iterable[Site], growth: Growth, end: int, room_bytes: int | None
) -> Iterator[Tally]:
    """`end` is the position of the last event, and `room_bytes` what may still be allocated."""
    holding = []
    for site in sites:
        # A cache has levelled off if it reached no new size in the last quarter of its life.
        levelled = site.is_cache and 4 * (end - site.most_live_at) >= end - site.first
        if site.leaked and not levelled:
            holding.append(site)
        elif (repeats := max(site.sizes.values(), default=0)) >= _REPLANNED_FROM:
            cost = "" if site.seconds is None else f", which took {format_seconds(site.seconds)}"
            message = f"The same plan is made and destroyed {repeats:,} times{cost}."
            yield Tally("replanned", site.where, message, site.first, repeats, seconds=site.seconds)
    for site in holding:
        yield _holding(site, holding, growth, room_bytes)


def _holding(site: Site, holding: list[Site], growth: Growth, room_bytes: int | None) -> Tally:
    leaked, noun = site.leaked, "plan" if site.makes_plans else "buffer"
    kind = "cache_growth" if site.is_cache else f"leaked_{noun}"
    tally = Tally(kind, site.where, "", site.first, len(leaked), sum(h.nbytes for h in leaked))
    cadence = (site.last - site.first) / max(1, site.made - 1)
    per_call = growth.bytes_per_event(site.before_last) * cadence
    if len(leaked) >= _LOOP_FROM:
        if site.makes_plans and per_call > 0:
            # Plans and buffers share pages, so a plan's part is what the buffers do not explain.
            loop = [other for other in holding if other.last >= site.before_last and other.made > 1]
            buffers = sum(h.nbytes for other in loop if not other.makes_plans for h in other.leaked)
            share = len(leaked) / sum(len(other.leaked) for other in loop if other.makes_plans)
            least = sum(h.plan.work_bytes or 0 for h in leaked if h.plan and h.plan.auto_allocation)
            grown = min(per_call * site.made, growth.used_bytes)
            tally.nbytes = max(least, round((grown - buffers) * share))
        tally.bytes_per_call = round(tally.nbytes / site.made)
        if room_bytes is not None and per_call * site.made >= _LEAST_FOR_FORECAST:
            tally.forecast_call = site.made + 1 + int((room_bytes + _OPEN_PAGES_BYTES) / per_call)

    amount = format_bytes(tally.nbytes) if tally.nbytes else "part of a shared page"
    if site.is_cache:
        tally.message = f"This cache keeps growing: it holds {_count(len(leaked), noun)}, {amount}."
    else:
        release = "destroyed" if site.makes_plans else "freed"
        tally.message = f"{_count(len(leaked), noun)} from here never {release}, holding {amount}."
    if tally.bytes_per_call:
        tally.message += f" That is {format_bytes(tally.bytes_per_call)} a call."
    return tally
