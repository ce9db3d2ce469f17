"""Judges a framework's plan cache, which is one store however many lines fill it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from fftscope.core.amounts import GIB, MIB, format_bytes, format_seconds
from fftscope.core.callsite import CallSite
from fftscope.core.text import listed
from fftscope.findings.finding import FindingBuilder, is_late
from fftscope.findings.padding import SizesSeen
from fftscope.findings.resources import CallSiteStats, LikePlans, LiveResource

_MANY_PLANS = 32
_HEAVY = ((8, 256 * MIB), (5, GIB))  # so many plans, holding so much
_HEAVY_THOUGH_BOUNDED = 10, GIB
_BOUNDED_FROM = 2  # refills: a cache that was cleared once has no bound
_MOST_LINES_NAMED = 3


def _is_heavy(count: int, nbytes: int) -> bool:
    return any(count >= plans and nbytes >= least for plans, least in _HEAVY)


@dataclass(slots=True)
class _FillingLine:
    """What one line has put into the cache."""

    site: CallSite
    plans: int = 0
    weight: int = 0
    callers: Counter[str | None] = field(default_factory=Counter)
    sizes: SizesSeen = field(default_factory=SizesSeen)


@dataclass(slots=True)
class _Peak:
    """The cache when it was heavy and held most, which need not be when it had most plans."""

    count: int
    nbytes: int
    position: int
    was_rising: bool | None = None  # when it was cleared, if it was


@dataclass(eq=False)
class FrameworkCache(CallSiteStats):
    """`site` is the line that has put most into it."""

    last_new_size: int = 0
    _last_use: int = 0
    _refills: int = 0  # how often it made a plan after dropping an older one
    _has_dropped: bool = False
    _peak: _Peak | None = None
    _wanted_again: set[LikePlans] = field(default_factory=set)  # come back to, or made again
    _lines: dict[str, _FillingLine] = field(default_factory=dict)
    _makers: defaultdict[LikePlans, Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )

    def credit(self, held: LiveResource, site: CallSite) -> None:
        if (line := self._lines.get(site.where)) is None:
            line = self._lines[site.where] = _FillingLine(site)
        line.plans += 1
        line.weight += held.nbytes + 1  # plans too small to measure still count
        line.callers[held.caller] += 1
        if held.plan:
            line.sizes.add(held.plan.transform)
        if line.weight > self._lines.get(self.site.where, line).weight:
            self.site = site
        if held.size:
            self._makers[held.size][site.where] += 1
        if held.is_new_size:
            self.last_new_size = held.position
        elif held.size:
            self._wanted_again.add(held.size)
        if self._has_dropped:
            self._refills, self._has_dropped = self._refills + 1, False
        count, nbytes = len(self.live), self.live_bytes
        if (not self._peak or nbytes > self._peak.nbytes) and _is_heavy(count, nbytes):
            self._peak = _Peak(count, nbytes, held.position)

    def use(self, held: LiveResource, position: int, times: int) -> None:
        if held.size and 0 < held.first_use < self.last:
            self._wanted_again.add(held.size)
        self._last_use = position
        super().use(held, position, times)

    def release(self, held: LiveResource) -> None:
        super().release(held)
        self._has_dropped |= held.position < self.last
        if not self.live and (peak := self._peak) and peak.was_rising is None:
            peak.was_rising = self._rises(peak.position, max(self._last_use, self.last))

    def _rises(self, peak_at: int, end: int) -> bool:
        return is_late(self.last_new_size, self.first, end) and is_late(peak_at, self.first, end)

    def growth(self, last_use: int) -> FindingBuilder | None:
        peak = self._peak
        at_peak = (peak.count, peak.nbytes) if peak else (self.most_live, self.most_bytes)
        count, nbytes = self.when_short or at_peak
        holding = f"{count:,} plans, holding {format_bytes(nbytes)}"
        is_bounded = self._refills >= _BOUNDED_FROM
        plans, least = _HEAVY_THOUGH_BOUNDED
        is_very_heavy = count >= plans and nbytes >= least
        is_too_heavy = is_very_heavy if is_bounded else peak is not None
        if self.when_short:
            story = f"had {holding}, when memory ran out"
        elif self._rises(self.most_live_at, last_use) and (peak or count >= _MANY_PLANS):
            story = f"keeps growing: it reached {holding}"
        elif is_very_heavy and is_late(self.last_new_size, self.first, last_use):
            story = f"keeps taking new sizes: it filled with {holding}"
        elif is_too_heavy and 2 * len(self._wanted_again) < len(self.sizes):
            story = f"grew to {holding}, and most were never wanted again"
        elif is_too_heavy and peak and peak.was_rising:
            story = f"kept growing until it was cleared: it reached {holding}"
        else:
            return None
        message = f"The framework's plan cache {story}."
        line = self._lines[self.site.where]
        tally = FindingBuilder(
            "cache_growth", self.site, message, self.first, count, nbytes, callers=line.callers
        )
        if nbytes >= count * 64 * 1024:  # less is lost in the readings' 2 MiB steps
            tally.bytes_per_call = nbytes // count
            tally.message += f" That is {format_bytes(tally.bytes_per_call)} a plan."
        self._add_planning(tally)
        for padding in line.sizes.paddings():
            tally.message += (
                f" At this line the {padding.name} ran from {padding.least:,} to "
                f"{padding.most:,}: pad it up to {padding.listed}."
            )
        return tally

    def _add_planning(self, tally: FindingBuilder) -> None:
        """How long all the plans took to make, and which lines made them."""
        timed = [size for size in self.sizes.values() if size.seconds is not None]
        if timed:
            tally.seconds = sum(size.seconds or 0 for size in timed)
            over = "over " if sum(size.made for size in timed) < self.made else ""
            tally.message += (
                f" Making {self.made:,} plans took {over}{format_seconds(tally.seconds)}."
            )
        plans = Counter({where: line.plans for where, line in self._lines.items()})
        tally.message += _shares(plans, self.site.where)

    def place_replanning(self, tally: FindingBuilder) -> None:
        """Move it to the line that made that plan most often, which may have put in least."""
        makers = self._makers[max(self.sizes.values(), key=lambda size: size.remade)]
        line = self._lines[makers.most_common(1)[0][0]]
        tally.site, tally.callers = line.site, line.callers
        tally.message += _shares(makers, line.site.where)


def _shares(plans: Counter[str], here: str) -> str:
    """A finding's count is the whole cache's, so where lines share it each gets its own."""
    if len(plans) == 1:
        return ""
    others = [(where, count) for where, count in plans.most_common() if where != here]
    named, rest = others[: _MOST_LINES_NAMED - 1], others[_MOST_LINES_NAMED - 1 :]
    shares = [f"this line made {plans[here]:,}", *(f"{where} made {n:,}" for where, n in named)]
    if rest:
        shares.append(f"the rest made {sum(count for _, count in rest):,}")
    return f" Of all {plans.total():,}, {listed(shares)}."
