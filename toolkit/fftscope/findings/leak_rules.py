"""Judges what each line held: a leak, a cache, or wasted planning."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from fftscope.core.amounts import MIB, format_bytes, format_seconds
from fftscope.findings.cache_rules import FrameworkCache
from fftscope.findings.finding import FindingBuilder, is_late
from fftscope.findings.growth import GrowthRate
from fftscope.findings.resources import CallSiteStats, LikePlans

CUT_SHORT = "A process was cut short, so what it held counts as leaked only if it piled up."

_REPLANNED_FROM = 5
_LOOP_FROM = 10
_LEAST_FOR_RATE = 6 * MIB  # readings move by 2 MiB, so less growth gives no usable rate
_OPEN_PAGES_BYTES = 2 * MIB  # on average, the room left in the last pages of code and of data


@dataclass(frozen=True)
class FinalState:
    """How things stood after the last event."""

    growth: GrowthRate
    last_use: int  # the position of the last call that was no release
    last_execution: int
    room_bytes: int | None
    excused: Callable[[CallSiteStats], bool]  # whether a line had no chance to release what it held
    at_exit: bool  # the process is over, so what did not grow has done no harm


def judge_sites(lines: Iterable[CallSiteStats], ending: FinalState) -> Iterator[FindingBuilder]:
    holding, last_use, room_bytes = [], ending.last_use, ending.room_bytes
    for stats in lines:
        if isinstance(stats, FrameworkCache):
            yield from _judge_framework(stats, last_use)
            continue
        grows = is_late(stats.most_live_at, stats.first, last_use)
        # Only a cache that evicts, or that has reused all it keeps, is keeping them on purpose.
        earns_keep = stats.evicts or all(held.uses > 1 for held in stats.live)
        is_full = len(stats.leaked) >= max(2, stats.most_live - 1)  # it may add before it evicts
        never_evicted = stats.most_live >= _LOOP_FROM and not stats.evicts
        piles_up = len(stats.leaked) >= _LOOP_FROM and (grows or stats.when_short)
        fills_card = (
            room_bytes is not None and len(stats.live) > 1 and stats.live_bytes > room_bytes
        )
        leaks = stats.leaked and (piles_up or fills_card or not ending.excused(stats))
        if stats.is_cache and grows and (is_full or never_evicted):
            yield _growing_cache(stats, room_bytes)
        elif leaks and not (stats.is_cache and is_full and earns_keep):
            holding.append(stats)
            # One wrapper may serve a loop that leaks and another that plans too often.
            if tally := _replanned(stats, [size for size in stats.sizes.values() if not size.live]):
                yield tally
        elif stats.when_short:
            yield _hoard(stats, *stats.when_short)
        elif tally := _replanned(stats, stats.sizes.values()):
            yield tally
    for stats in holding:
        yield _leak(stats, holding, ending)


def _judge_framework(cache: FrameworkCache, last_use: int) -> Iterator[FindingBuilder]:
    tally = cache.growth(last_use)
    if not tally and (tally := _replanned(cache, cache.sizes.values())):
        cache.place_replanning(tally)
    if tally:
        tally.situation = "framework_cache"
        yield tally


def _noun(stats: CallSiteStats) -> str:
    return "plan" if stats.makes_plans else "buffer"


def _replanned(stats: CallSiteStats, sizes: Iterable[LikePlans]) -> FindingBuilder | None:
    size = max(sizes, key=lambda each: each.remade, default=LikePlans())
    repeats = size.made
    # A cache must sometimes remake what it evicted.
    if size.remade + 1 < _REPLANNED_FROM or (stats.evicts and 2 * repeats < stats.made):
        return None
    cost = "" if size.seconds is None else f", which took {format_seconds(size.seconds)}"
    message = f"The same plan is made and destroyed {repeats:,} times{cost}."
    tally = FindingBuilder(
        "replanned", stats.site, message, stats.first, repeats, seconds=size.seconds
    )
    tally.callers = size.callers
    return tally


def _growing_cache(stats: CallSiteStats, room_bytes: int | None) -> FindingBuilder:
    count, nbytes = stats.most_live, stats.most_bytes
    message = (
        f"This cache keeps growing: it reached {count:,} plans, holding {format_bytes(nbytes)}."
    )
    tally = FindingBuilder(
        "cache_growth", stats.site, message, stats.first, count, nbytes, callers=stats.callers
    )
    if count >= _LOOP_FROM and nbytes >= _LEAST_FOR_RATE:
        tally.bytes_per_call = nbytes // stats.made
        tally.message += f" That is {format_bytes(tally.bytes_per_call)} a call."
        if room_bytes is not None and stats.live:
            tally.forecast_call = stats.made + 1 + room_bytes // tally.bytes_per_call
    return tally


def _hoard(stats: CallSiteStats, count: int, nbytes: int) -> FindingBuilder:
    message = (
        f"{count:,} {_noun(stats)}s from here were alive when memory ran out, holding "
        f"{format_bytes(nbytes)}. They were released only afterwards."
    )
    kind = f"leaked_{_noun(stats)}"
    return FindingBuilder(
        kind, stats.site, message, stats.first, count, nbytes, callers=stats.callers
    )


def _leak(stats: CallSiteStats, holding: list[CallSiteStats], ending: FinalState) -> FindingBuilder:
    growth, last_use, room_bytes = ending.growth, ending.last_use, ending.room_bytes
    leaked, noun = stats.leaked, _noun(stats)
    tally = FindingBuilder(f"leaked_{noun}", stats.site, "", stats.first, len(leaked))
    tally.nbytes = sum(held.nbytes for held in leaked)
    tally.callers = Counter(held.caller for held in sorted(leaked, key=lambda held: held.position))
    calls = sum(stats.callers[caller] for caller in tally.callers)  # others may share a wrapper
    cadence = (stats.last - stats.first) / max(1, stats.made - 1)
    loop_bytes = growth.bytes_per_event(stats.before_last) * cadence * stats.made
    has_rate = loop_bytes >= _LEAST_FOR_RATE
    still_called = last_use - stats.last <= max(3 * cadence, 0.05 * (stats.last - stats.first))
    is_kept = _is_kept(stats, calls, last_use)
    is_reused = all(held.uses >= _LOOP_FROM for held in leaked)
    has_settled = not still_called and (len(leaked) < _LOOP_FROM or is_reused)
    is_set_up = not stats.is_in_loop and ending.last_execution > stats.last
    is_harmless = is_kept or has_settled or is_set_up or max(tally.callers.values()) == 1
    tally.is_warning = ending.at_exit and is_harmless and not stats.when_short
    if len(leaked) >= _LOOP_FROM and not (is_kept or tally.is_warning):
        if not stats.makes_plans:
            tally.bytes_per_call = round(median(h.nbytes for h in leaked) * len(leaked) / calls)
        elif has_rate:
            tally.nbytes = _plans_share(stats, holding, min(loop_bytes, growth.used_bytes))
            tally.bytes_per_call = round(tally.nbytes / calls)
            # Another process may hide growth. A work area is on the card; a buffer may be managed.
            loop_bytes = max(loop_bytes, tally.nbytes)
        if room_bytes is not None and has_rate and still_called:
            calls_left = (room_bytes + _OPEN_PAGES_BYTES) / loop_bytes * calls
            tally.forecast_call = calls + 1 + int(calls_left)
    amount = format_bytes(tally.nbytes) if tally.nbytes else "part of a shared page"
    subject = (
        f"1 {noun} from here is" if len(leaked) == 1 else f"{len(leaked):,} {noun}s from here are"
    )
    tally.message = (
        f"{subject} never {'destroyed' if stats.makes_plans else 'freed'}, holding {amount}."
    )
    if tally.bytes_per_call:
        tally.message += f" That is {format_bytes(tally.bytes_per_call)} a call."
    if all(held.is_bare for held in leaked):
        tally.message += " It is a bare handle, which was never planned."
        tally.situation = "bare"
    elif is_kept:
        uses = sum(held.uses for held in leaked)
        tally.message += f" This does not grow: {uses:,} executions reuse what was planned."
        tally.situation = "kept"
    if tally.is_warning:
        tally.message += " It did no harm in this run, since the program's end releases it."
    return tally


def _is_kept(stats: CallSiteStats, calls: int, last_use: int) -> bool:
    """Planned at the start, and then used over and over."""
    leaked = stats.leaked
    is_pool = stats.revisits or all(held.first_use > stats.last for held in leaked)
    is_settled = calls == 1 or (is_pool and not is_late(stats.last, stats.first, last_use))
    return stats.makes_plans and is_settled and all(held.uses >= _LOOP_FROM for held in leaked)


def _plans_share(stats: CallSiteStats, holding: list[CallSiteStats], grown: float) -> int:
    """Plans and buffers share pages, so the plans' part is what the buffers do not explain."""
    loop = [other for other in holding if other.last >= stats.before_last and other.made > 1]
    buffers = sum(held.nbytes for other in loop if not other.makes_plans for held in other.leaked)
    share = len(stats.leaked) / sum(len(other.leaked) for other in loop if other.makes_plans)
    plans = [held.plan for held in stats.leaked if held.plan and held.plan.auto_allocation]
    return max(sum(plan.work_bytes or 0 for plan in plans), round((grown - buffers) * share))
