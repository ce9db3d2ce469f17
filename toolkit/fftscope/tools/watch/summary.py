"""Leak, cache, pool or another process: the answer in a sentence or two."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.provenance import MODELLED
from fftscope.core.text import counted
from fftscope.findings.finding import LEAKS, Finding
from fftscope.tools.watch.breakdown import LiveAllocations
from fftscope.tools.watch.log import WatchLog
from fftscope.tools.watch.result import MemoryHistory, PartName, WatchCause, partly_modelled
from fftscope.tools.watch.work_areas import RefusedWorkArea

WORTH_NAMING_BYTES = 16 * MIB
KERNELS_BYTES = 256 * MIB  # kernels that load on first use can leave this much unexplained
_LEAST_CALLS = 8
_WORKING_COPIES = 4
_MOSTLY = 4
_WRONGS = {"replanned": "the same plan is made again and again", "failed_plan": "a plan failed"}


class Suspect(NamedTuple):
    cause: WatchCause
    nbytes: int
    sentence: str


class WatchVerdict(NamedTuple):
    cause: WatchCause | None
    summary: str
    ok: bool = False


def steady_growth(history: MemoryHistory, name: PartName, least_bytes: int) -> int | None:
    """The growth a call, if the part rose through every quarter of the calls and stayed."""
    calls, series = history.executions[1:-1], history.breakdown[name][1:-1]
    if len(calls) < _LEAST_CALLS:
        return None
    starts = [len(series) * quarter // 4 for quarter in range(5)]
    # Each quarter's lowest reading leaves out the arrays that come and go.
    floors = [min(series[starts[k] : starts[k + 1]]) for k in range(4)]
    growth = floors[3] - floors[0]
    rises = all(8 * (floors[k + 1] - floors[k]) > growth for k in range(3))
    stays = history.breakdown[name][-1] - floors[0] >= growth // 2
    if growth < least_bytes or not (rises and stays):
        return None
    return growth // (calls[starts[3]] - calls[0])


def judge(
    log: WatchLog,
    holdings: LiveAllocations,
    findings: Sequence[Finding],
    *,
    ran_short: bool,
    is_complete: bool,
    work_area: RefusedWorkArea | None,
) -> WatchVerdict:
    holders = _holders(log, holdings)
    growing = sorted(_growing(log, holdings, findings), key=lambda each: -each.nbytes)
    largest = max(holders, key=lambda each: each.nbytes, default=None)
    card = log.reading.card if log.reading else None
    if work_area and work_area.is_certain:
        return _short_of_work_area(work_area, growing, largest)
    if ran_short and not growing and card and card.free_bytes > _MOSTLY * card.used_bytes:
        return WatchVerdict(
            None, "No leak, cache, pool or other process is to blame: the card is mostly free."
        )
    if growing:
        first, *more = growing
        if largest and largest.cause != first.cause and largest.nbytes > 2 * first.nbytes:
            more = [each for each in more if each.cause != largest.cause]
            # What filled the card matters more than a small leak beside it.
            first, more = (largest, [first, *more]) if ran_short else (first, [*more, largest])
        return WatchVerdict(first.cause, " ".join(each.sentence for each in (first, *more)))
    ok = is_complete and log.has_seen_ffts and not (ran_short or findings)
    if not is_complete:
        opening = "The watch was incomplete, so it cannot rule out a leak or a growing cache."
    elif not log.has_seen_ffts:
        opening = "No FFT call was seen."
        if (freed := _given_back(log)) >= WORTH_NAMING_BYTES:
            opening += f" The block gave back {format_bytes(freed)}."
    elif ran_short:
        opening = ""
    elif findings:
        wrong = " and ".join(sorted({_WRONGS.get(each.kind, each.kind) for each in findings}))
        opening = f"No leak and no growing cache, but {wrong}."
    else:
        opening = f"No leak and no growing cache in {counted(log.calls, 'FFT call')}."
    if largest is None:
        return WatchVerdict(
            None, opening or "No leak, cache, pool or other process holds much.", ok
        )
    return WatchVerdict(largest.cause, f"{opening} {largest.sentence}".strip(), ok)


def _short_of_work_area(
    work_area: RefusedWorkArea, growing: list[Suspect], largest: Suspect | None
) -> WatchVerdict:
    """It is the cause, unless more was held by what grew, or by what the job does not need."""
    own = " ".join(filter(None, [work_area.sentence, work_area.why_large]))
    others = list(growing)
    if largest and largest.cause not in [each.cause for each in others]:
        others.append(largest)
    # What the pool has free is the failed call's own arrays: it was emptied before giving up.
    spare = [each for each in others if each in growing or each.cause not in ("arrays", "pool")]
    worst = max(spare, key=lambda each: each.nbytes, default=None)
    if worst and worst.nbytes > work_area.request.nbytes:
        rest = [each.sentence for each in others if each is not worst]
        return WatchVerdict(worst.cause, " ".join([worst.sentence, own, *rest]))
    return WatchVerdict("work_area", " ".join([own, *(each.sentence for each in growing)]))


def _given_back(log: WatchLog) -> int:
    changes = {name: log.start.get(name, 0) - now for name, now in log.parts.items()}
    return sum(changes.values()) - changes["other_processes"] if "other_processes" in changes else 0


def _growing(
    log: WatchLog, holdings: LiveAllocations, findings: Sequence[Finding]
) -> list[Suspect]:
    suspects, parts, history = [], log.parts, log.history()
    leaks = [finding for finding in findings if finding.kind in LEAKS]
    if leaks:
        worst = max(leaks, key=lambda finding: finding.bytes)
        what = counted(worst.count, LEAKS[worst.kind])
        amount = f", holding {_cost(log, worst)}" if worst.bytes else ""
        sentence = f"A leak: {worst.where} kept {what} alive{amount}."
        suspects.append(Suspect("leak", sum(leak.bytes for leak in leaks), sentence))
    for finding in findings:
        if finding.kind == "cache_growth" and not finding.framework:
            what = f"{counted(finding.count, 'plan')}, holding {_cost(log, finding)}"
            sentence = f"A plan cache of your own: {finding.where} kept {what}."
            suspects.append(Suspect("plans", finding.bytes, sentence))
        elif finding.kind == "cache_growth":
            held = parts["work_areas"] + parts["plan_tables"]
            if 2 * held >= finding.bytes and (plans := _cached_plans(holdings)):
                sentence = f"A plan cache: {plans} {_cache_amount(held, holdings)}."
            else:
                peak = _cost(log, finding)
                sentence = f"A plan cache grew to {peak}, and has since been released."
            suspects.append(Suspect("cache", held, sentence))
    running = {None, *(thread.name for thread in threading.enumerate())}
    left = [plan for plan in holdings.items if plan.role == "cache" and plan.thread not in running]
    if (nbytes := sum(plan.held_bytes for plan in left)) >= WORTH_NAMING_BYTES:
        amount = partly_modelled(nbytes, any(plan.source == MODELLED for plan in left))
        what = f"{counted(len(left), 'cached plan')}, holding {amount}"
        suspects.append(Suspect("cache", nbytes, f"Threads that have ended left {what}."))
    least = max(4 * MIB, _WORKING_COPIES * log.largest_data_bytes)
    is_named = any(leak.kind == "leaked_buffer" for leak in leaks)
    if not is_named and (rate := steady_growth(history, "arrays", least)):
        grown = parts["arrays"] - log.start.get("arrays", 0)
        sentence = (
            f"Arrays accumulate: {format_bytes(grown)} more are alive, {format_bytes(rate)} a call."
        )
        suspects.append(Suspect("arrays", grown, sentence))
    if rate := steady_growth(history, "unexplained", 4 * WORTH_NAMING_BYTES):
        sentence = f"Memory outside the pools and known plans grows by {format_bytes(rate)} a call."
        suspects.append(Suspect("unexplained", rate * log.calls, sentence))
    return suspects


def _cached_plans(holdings: LiveAllocations) -> str:
    """Such as "PyTorch's 200 cached plans hold"."""
    cached = [item.library for item in holdings.items if item.role == "cache"]
    owners = " and ".join(f"{library}'s" for library in sorted(set(cached)))
    verb = "holds" if len(cached) == 1 else "hold"
    return f"{owners} {counted(len(cached), 'cached plan')} {verb}" if cached else ""


def _cache_amount(nbytes: int, holdings: LiveAllocations) -> str:
    return partly_modelled(nbytes, holdings.modelled_bytes("cache"))


def _cost(log: WatchLog, finding: Finding) -> str:
    return partly_modelled(finding.bytes, log.is_modelled(finding))


def _holders(log: WatchLog, holdings: LiveAllocations) -> list[Suspect]:
    parts = log.parts
    cached = parts["work_areas"] + parts["plan_tables"]
    cache = f"{_cached_plans(holdings)} {_cache_amount(cached, holdings)}"
    own = partly_modelled(parts["own_plans"], holdings.modelled_bytes("own"))
    rest = "The largest share, {}, is unexplained."
    if unknown := holdings.unknown_plans.total():
        rest += (
            f" It includes the tables of {counted(unknown, 'plan')} that PyTorch cached earlier."
        )
    shares: list[tuple[WatchCause, int, str]] = [
        ("cache", cached, f"The largest share is a plan cache: {cache}."),
        ("pool", parts["pool"], "The largest share is the pool: {} is free, and kept for reuse."),
        ("arrays", parts["arrays"], "The largest share is live arrays: {}."),
        ("plans", parts["own_plans"], f"The largest share is plans that your code keeps: {own}."),
        (
            "other_process",
            parts.get("other_processes", 0),
            "The largest share is another process's: {}.",
        ),
        ("unexplained", parts["unexplained"] if parts["unexplained"] > KERNELS_BYTES else 0, rest),
    ]
    return [
        Suspect(cause, nbytes, sentence.format(format_bytes(nbytes)))
        for cause, nbytes, sentence in shares
        if nbytes >= WORTH_NAMING_BYTES
    ]
