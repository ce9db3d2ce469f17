"""What each line has made and still holds, and the findings that follow from that."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from fftscope.core.callsite import CallSite
from fftscope.core.events import Execute
from fftscope.core.transform import Transform
from fftscope.findings.cache_rules import FrameworkCache
from fftscope.findings.failed_plans import FailedPlan, explain_failure
from fftscope.findings.finding import FailureKey, Finding, FindingBuilder
from fftscope.findings.growth import GrowthRate
from fftscope.findings.leak_rules import FinalState, judge_sites
from fftscope.findings.resources import CallSiteStats, LiveResource, PlanKey

_HOARD_FROM = 10

Excuse = Callable[[CallSiteStats], bool]  # whether a line may hold what it does at the end


@dataclass
class OutOfMemoryCalls:
    """Calls at one line that ran out of memory, perhaps only because of a leak."""

    position: int
    used_bytes: int
    tally: FindingBuilder | None  # its own finding, if no leak explains it
    calls: Counter[FailureKey] = field(default_factory=Counter)


def blame_leaks(
    shortages: Iterable[OutOfMemoryCalls],
    leaks: list[FindingBuilder],
    tallies: list[FindingBuilder],
) -> None:
    """Move each shortage that leaks explain out of `tallies`, and under the largest of them."""
    for shortage in shortages:
        earlier = [leak for leak in leaks if leak.position < shortage.position]
        if earlier and 2 * sum(leak.nbytes for leak in earlier) >= shortage.used_bytes:
            cause = max(earlier, key=lambda leak: leak.nbytes)
            cause.followers += shortage.calls
            if shortage.tally:
                cause.followers += shortage.tally.followers
                tallies.remove(shortage.tally)
            for leak in earlier:
                leak.forecast_call = None  # it has already happened


def with_lost_plans(tally: FindingBuilder, lost: list[LiveResource]) -> FindingBuilder:
    """A plan whose handle was overwritten can never be destroyed: that is this mistake's cost."""
    own = [held for held in lost if held.lost_to is tally]
    if not own:
        return tally
    first, *others = dict.fromkeys(held.stats.site.where for held in own)
    remark = f" The plan from {first} is never used or destroyed: its handle was lost."
    if others:
        remark += f" The same goes for {', '.join(map(str, others))}."
    return replace(tally, message=tally.message + remark, nbytes=sum(held.nbytes for held in own))


class Lifetimes:
    """It knows nothing of handles, so it also serves a watch, which sees objects.

    It keeps what is alive and one tally for each line, never the calls themselves.
    """

    def __init__(self, capacity_bytes: int | None = None) -> None:
        """`capacity_bytes` is how much could be allocated at the start, for a leak's forecast."""
        self.capacity_bytes = capacity_bytes
        self.position = self.last_use = self.last_execution = 0
        self.growth = GrowthRate()
        self._lines: dict[tuple[bool, bool, str | None], CallSiteStats] = {}
        self._tallies: dict[tuple[str, str], FindingBuilder] = {}
        self._shortages: dict[tuple[str, str | None], OutOfMemoryCalls] = {}
        self._first_failed_size: dict[str, Transform | None] = {}

    @property
    def room_bytes(self) -> int | None:
        capacity = self.capacity_bytes
        return None if capacity is None else max(0, capacity - self.growth.used_bytes)

    def advance(
        self, call: str, site: CallSite, used_bytes: int, times: int = 1, is_use: bool = True
    ) -> int:
        """Count a call, before telling what it did. Returns the memory that it took."""
        self.position += times
        if is_use:
            self.last_use = self.position
        if call == Execute.name:
            self.last_execution = self.position
        return self.growth.add(self.position, call, site.where, used_bytes)

    def hold_buffer(self, site: CallSite, nbytes: int, is_judged: bool = True) -> LiveResource:
        stats = self._stats(site, False) if is_judged else CallSiteStats(site, False, self.position)
        return stats.hold(self.position, nbytes, site.caller)

    def hold_plan(
        self, site: CallSite, nbytes: int, plan: PlanKey | None, handle: LiveResource | None = None
    ) -> LiveResource:
        """The plan takes the place of the bare `handle`, if it was made in one."""
        if handle:
            handle.release()
        stats = self._stats(site, makes_plans=True)
        held = stats.hold(self.position, nbytes, site.caller, plan, handle)
        if isinstance(stats, FrameworkCache):
            stats.credit(held, site)
        return held

    def hold_bare_handle(self, site: CallSite) -> LiveResource:
        # A framework's is not yet in its cache, and is never the user's leak.
        stats = (
            CallSiteStats(site, True, self.position) if site.framework else self._stats(site, True)
        )
        held = stats.hold(self.position, 0, site.caller)
        held.is_bare = True
        return held

    def mistake(
        self,
        kind: str,
        site: CallSite,
        message: str,
        times: int = 1,
        *,
        situation: str | None = None,
        is_warning: bool = False,
    ) -> FindingBuilder:
        """The first of a kind at a line gives the finding its message, unless it is a warning."""
        tally = self._tallies.get((kind, site.where))
        if tally is None:
            tally = FindingBuilder(kind, site, message, self.position, is_warning=is_warning)
            tally.situation, self._tallies[kind, site.where] = situation, tally
        elif tally.is_warning and not is_warning:
            tally.message, tally.situation, tally.is_warning = message, situation, False
        tally.count += times
        tally.callers[site.caller] += times
        return tally

    def failed_plan(self, site: CallSite, failed: FailedPlan) -> FindingBuilder:
        tally, transform = self.mistake("failed_plan", site, ""), failed.transform
        if tally.count == 1:
            self._first_failed_size[site.where] = transform
            tally.message, tally.cause = explain_failure(failed)
            tally.wanted_bytes, tally.free_bytes = failed.wanted_bytes, failed.free_bytes
            tally.situation = "strided" if transform and transform.is_strided else None
        elif self._first_failed_size.get(site.where, transform) != transform:
            del self._first_failed_size[site.where]
            tally.message += " Other sizes failed here too."
        return tally

    def ran_short(self, call: FailureKey, whole_bytes: int, tally: FindingBuilder | None) -> None:
        """Only a line that holds much of `whole_bytes` is blamed. If none is, `tally` stands."""
        name, _, where = call
        if (name, where) not in self._shortages:
            self._shortages[name, where] = OutOfMemoryCalls(self.position, whole_bytes, tally)
            for stats in self._lines.values():
                if len(stats.live) >= _HOARD_FROM and 4 * stats.live_bytes >= whole_bytes:
                    stats.when_short = stats.when_short or (len(stats.live), stats.live_bytes)
        self._shortages[name, where].calls[call] += 1

    def followed_shortage(self, shortage: FailureKey, call: FailureKey, times: int) -> None:
        """`call` failed for want of what `shortage` was to give."""
        name, _, where = shortage
        self._shortages[name, where].calls[call] += times

    def judge(
        self,
        excused: Excuse = lambda stats: False,
        *,
        at_exit: bool = False,
        is_cut_short: bool = False,
    ) -> list[FindingBuilder]:
        """The leaks, growing caches and wasted planning. An `excused` line leaks only in a pile.

        A run that `is_cut_short` never reached its clean-up, which excuses what it still used.
        """

        def is_excused(stats: CallSiteStats) -> bool:
            return excused(stats) or (is_cut_short and not stats.abandons)

        ending = FinalState(
            self.growth, self.last_use, self.last_execution, self.room_bytes, is_excused, at_exit
        )
        return list(judge_sites(self._lines.values(), ending))

    def findings(
        self, judged: list[FindingBuilder] | None = None, *, in_python: bool = False
    ) -> tuple[Finding, ...]:
        """The mistakes so far, in order. `judged` is what `judge` and a tool's own rules found."""
        judged = self.judge() if judged is None else judged
        tallies = [*self._tallies.values(), *judged]
        leaks = [tally for tally in judged if tally.kind != "replanned" and tally.count > 1]
        blame_leaks(self._shortages.values(), leaks, tallies)
        for leak in leaks:
            if leak.forecast_call:
                leak.message += f" At this rate memory runs out at call {leak.forecast_call:,}."
        lost = [held for stats in self._lines.values() for held in stats.live if held.lost_to]
        lost.sort(key=lambda held: held.position)
        tallies = [with_lost_plans(tally, lost) for tally in tallies]
        tallies.sort(key=lambda tally: tally.position)
        return tuple(tally.finding(in_python) for tally in tallies)

    def _stats(self, site: CallSite, makes_plans: bool) -> CallSiteStats:
        is_cache = makes_plans and site.framework is not None
        key = makes_plans, is_cache, site.framework if is_cache else site.where
        if (stats := self._lines.get(key)) is None:
            kind = FrameworkCache if is_cache else CallSiteStats
            stats = self._lines[key] = kind(site, makes_plans, self.position)
        stats.is_in_loop |= self.last_execution > stats.first
        return stats
