"""Turns a finished session into a result for each device."""

import gc
import sys
from dataclasses import replace

from fftscope.core import status
from fftscope.core.callsite import UNKNOWN_SITE
from fftscope.core.provenance import MEASURED, MODELLED, Provenance
from fftscope.core.text import counted
from fftscope.findings.finding import Finding
from fftscope.findings.inventory import unlisted_note
from fftscope.tools.watch import advice, failures, reshaping
from fftscope.tools.watch.log import FRAMEWORK_IDS, WatchLog
from fftscope.tools.watch.observer import Observer, WatchSession
from fftscope.tools.watch.result import LineUsage, MemoryHistory, MemoryPart, PartName, WatchResult
from fftscope.tools.watch.summary import judge
from fftscope.tools.watch.unchecked import unchecked
from fftscope.tools.watch.work_areas import refused_work_area, requested_bytes

_MOST_LINES = 50
NO_GPU = "Nothing was watched: no NVIDIA GPU can be read here."


def nothing_watched(summary: str, error: BaseException | None, *notes: str) -> WatchResult:
    return WatchResult(
        source=MEASURED,
        cause=None,
        summary=summary,
        executions=0,
        nvml_used_bytes=None,
        peak_bytes=None,
        cache_bytes=None,
        breakdown={},
        findings=(),
        lines=(),
        remedies=(),
        failure=failures.describe(error, None, None) if error else None,
        history=MemoryHistory((), {}),
        provenance=None,
        notes=notes,
        ok=False,
        inventory=(),
        unchecked=("the whole block",),
    )


def results_of(
    observer: Observer,
    session: WatchSession,
    error: BaseException | None = None,
    *,
    device: int | None = None,
    strict: bool = False,
) -> list[WatchResult]:
    """One for each device that could be read, the most telling first. `device` is always tried."""
    if any(log.keeps_own() for log in session.logs.values()):
        gc.collect()  # a plan that only waits for the collector is no leak
    with observer.lock:
        wanted = {*session.logs, *observer.cards.in_use()}
        for index in wanted | {device} if device is not None else wanted or {0}:
            observer.look(index, thorough=True)
        results = [
            _result(observer, session, index, error, strict)
            for index, log in sorted(session.logs.items())
            if log.reading
        ]
    results.sort(key=lambda each: (not each.findings, -each.executions, -(each.peak_bytes or 0)))
    return results


def result_for(results: list[WatchResult], device: int | None) -> WatchResult | None:
    """The result for `device`, or the first, with a note on each other one that was at work."""
    indexed = {each.provenance.device.index: each for each in results if each.provenance}
    chosen = indexed.pop(next(iter(indexed), 0) if device is None else device, None)
    others = [
        f"Device {index} had {counted(other.executions, 'FFT call')} and "
        f"{counted(len(other.findings), 'finding')}. watch(device={index}) shows it."
        for index, other in indexed.items()
        if other.executions or other.peak_bytes
    ]
    return chosen and replace(chosen, notes=(*others, *chosen.notes))


def _result(
    observer: Observer,
    session: WatchSession,
    device: int,
    error: BaseException | None,
    strict: bool,
) -> WatchResult:
    log, holdings = session.logs[device], observer.holdings[device]
    reading, parts = log.reading, log.parts
    assert reading is not None
    card, needs = observer.cards.describe(device, reading.card), log.failed_plan
    model, refused = session.model.on(card), log.refused
    if error and failures.status_of(error) == status.CUDA_OUT_OF_MEMORY:
        site = failures.site_of(error) or UNKNOWN_SITE
        if site != log.failed_at:  # it came from no FFT call, so no hook has seen it
            log.fail(status.CUDA_OUT_OF_MEMORY, None, "", site, session.model)
        if refused and refused.nbytes not in map(requested_bytes, failures.messages_of(error)):
            refused = None  # that one was caught, and something else then ran out
    work_area = refused_work_area(refused, model)
    failure = failures.describe(error, reading.card, needs, work_area) if error else None
    ran_short = failures.may_be_memory(failure, needs, reading.card.free_bytes)
    judged, is_complete = log.findings(strict), not session.troubles
    cause, summary, ok = judge(
        log, holdings, judged, ran_short=ran_short, is_complete=is_complete, work_area=work_area
    )
    notes = [*sorted(session.troubles), *advice.caveats(reading, holdings, log.start, parts)]
    if not log.has_seen_ffts:
        notes.append(_why_no_calls())
    notes += advice.platform_caveats(reading, parts, card, log.most_bytes)
    inventory = log.inventory.rows()
    if unlisted := log.inventory.unlisted_plans:
        notes.append(unlisted_note(unlisted))
    paddings = [*reshaping.for_work_area(work_area), *reshaping.for_growing_cache(log, judged)]
    releases = advice.remedies(device, reading, holdings, parts, cause)
    # Once memory has run out, what frees it comes before what would have kept the cache small.
    first = 0 if cause == "work_area" or (cause == "cache" and log.failed_at is None) else 1
    return WatchResult(
        source=MEASURED,
        cause=cause,
        summary=summary,
        executions=log.calls,
        nvml_used_bytes=reading.card.used_bytes,
        peak_bytes=log.peak_bytes,
        cache_bytes=parts["work_areas"] + parts["plan_tables"],
        breakdown={name: _part(log, name) for name in parts},
        findings=tuple(_worded(log, finding) for finding in judged),
        lines=_lines(log),
        remedies=(*releases[:first], *paddings, *releases[first:]),
        failure=failure,
        history=log.history(),
        provenance=Provenance(card),
        notes=(
            *notes,
            *model.notes(card, is_decisive=bool(log.failed_plan or work_area)),
        ),
        ok=ok and error is None and log.failed_at is None,
        inventory=inventory,
        unchecked=tuple(unchecked(reading, holdings, is_complete)),
    )


def _part(log: WatchLog, name: PartName) -> MemoryPart:
    nbytes, source = log.parts[name], MODELLED if name in log.modelled else MEASURED
    return MemoryPart(nbytes, source, nbytes - log.start.get(name, 0))


def _worded(log: WatchLog, finding: Finding) -> Finding:
    if log.is_modelled(finding):
        return replace(finding, message=f"{finding.message} The memory held is partly modelled.")
    return finding


def _lines(log: WatchLog) -> tuple[LineUsage, ...]:
    active = [line for line in log.lines.values() if line.calls or line.plans]
    active.sort(key=lambda line: (-line.nbytes, -line.plans, -line.calls))
    return tuple(
        LineUsage(
            where=line.site.where,
            code=line.site.code or "",
            framework=FRAMEWORK_IDS.get(line.library, line.library),
            executions=line.calls,
            plans=line.plans,
            live_plans=line.live_plans,
            bytes=line.nbytes,
            source=MODELLED if line.modelled_bytes else MEASURED,
        )
        for line in active[:_MOST_LINES]
    )


def _why_no_calls() -> str:
    loaded = any(name in sys.modules for name in ("cupy", "torch"))
    return ("" if loaded else "Neither CuPy nor PyTorch is imported. ") + (
        "A watch sees the FFTs of CuPy, PyTorch and fftscope.Plan, on this process's GPU. For JAX, "
        "nvmath-python or C, use fftscope trace."
    )
