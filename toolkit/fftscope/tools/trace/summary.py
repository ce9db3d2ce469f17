"""Joins the findings of a trace's processes, and says what the trace could not see."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.provenance import MEASURED, DeviceInfo, Provenance
from fftscope.core.text import printable
from fftscope.core.timeline import timeline_of
from fftscope.findings.finding import (
    FailedCalls,
    FailOn,
    FailureKey,
    Finding,
    any_fails,
    uncovered,
    unhandled,
)
from fftscope.findings.inventory import PlanUsage, heaviest_first, unlisted_note
from fftscope.findings.leak_rules import CUT_SHORT
from fftscope.model.model import Model
from fftscope.tools.trace import recording
from fftscope.tools.trace.call_sites import TracedSite
from fftscope.tools.trace.launch import ProgramExit
from fftscope.tools.trace.recording import Circumstances, RecordingWriter
from fftscope.tools.trace.result import TraceResult
from fftscope.tools.trace.symbols import find_tool
from fftscope.tools.trace.trace_file import Action, TracedDevice, TraceFile
from fftscope.tools.trace.traced_process import TracedProcess

NO_DEVICE = DeviceInfo("cufft", 0, "an unknown device", MEASURED, 0, None, "unknown")
_NOTABLE_BYTES = 32 * MIB
_NEVER_CHECKED = "the values", "the order of dimensions", "what kernels read and write"
_NO_CALLS = (
    "Either the program never reached cuFFT, or its calls cannot be seen: cuFFT is linked "
    "statically (use -lcufft, not -lcufft_static), or it runs setuid, in a container or with "
    "LD_PRELOAD cleared."
)
_NO_ROOM = "Some calls could not be stored. Set TMPDIR to a disk with room, and check ulimit -f."
_NOT_ALL_KEPT = (
    f"A saved trace keeps {format_bytes(recording.MOST_KEPT_BYTES)} of compressed calls, which "
    "here is only the first of them. Judging it again covers that part."
)
_DISTURBED = (
    "Other processes, or managed memory, took part of this card meanwhile. The peak and a leak's "
    "rate may include that."
)
_MAY_HAVE_SPILLED = (
    "The card filled up, and under WSL what does not fit spills to host memory. No reading shows "
    "that, so the peak and any leak may be larger."
)


class TraceSummary:
    """Takes one process at a time, and keeps only the most telling one."""

    def __init__(self, model: Model, driver_version: str | None) -> None:
        self._model, self._driver_version = model, driver_version
        self.why_not_whole = _NO_ROOM
        self.is_whole = True
        self._found: dict[tuple[str, str | None], list[Finding]] = {}
        self._failed: Counter[FailureKey] = Counter()
        self._counts: Counter[int] = Counter()
        self._notes: dict[str, None] = {}
        self._unchecked = dict.fromkeys(_NEVER_CHECKED)
        self._inventory: tuple[PlanUsage, ...] = ()
        self._lineless: set[str] = set()
        self._kept = RecordingWriter()
        self._processes = self._calls = self._cached_bytes = self._planned = 0
        self._shown: tuple[tuple[int, ...], TracedProcess, DeviceInfo] | None = None

    def add(
        self,
        store: TraceFile,
        sites: dict[int, TracedSite],
        devices: Sequence[TracedDevice],
        circumstances: Circumstances,
    ) -> None:
        device, host_access = devices[0] if devices else (NO_DEVICE, 0)
        is_alone = circumstances.moved_bytes <= _NOTABLE_BYTES
        process = TracedProcess(store, sites, self._model.on(device), host_access, is_alone)
        self.is_whole &= not (store.lost or store.is_torn)
        if not (process.cufft_calls or store.inside):
            return  # it used the GPU, but not for FFTs
        self._kept.add(store, sites, circumstances)
        findings, inventory = process.findings(), process.ledger.inventory
        for finding in findings:
            self._found.setdefault((finding.kind, finding.where), []).append(finding)
        self._failed += process.ledger.failed
        self._counts.update(dict(enumerate(process.counts)))
        self._calls += process.cufft_calls
        self._processes += 1
        self._cached_bytes = max(self._cached_bytes, process.cache_bytes)
        rows = inventory.rows()
        self._inventory = heaviest_first((*self._inventory, *rows))
        self._planned += inventory.unlisted_plans + sum(row.plans for row in rows)
        self._unchecked |= dict.fromkeys(process.unchecked())
        self._lineless |= {each.site.where for each in sites.values() if each.lacks_line}
        self._notes |= dict.fromkeys(_process_notes(process, circumstances))
        rank = len(findings), process.memory.peak_bytes, process.cufft_calls
        if self._shown is None or rank > self._shown[0]:
            self._shown = rank, process, device

    def result(self, command: Sequence[str], ended: ProgramExit, fail_on: FailOn) -> TraceResult:
        findings = tuple(map(_joined, self._found.values()))
        other_failures = unhandled(uncovered(self._failed, findings), not ended.exit_code)
        _, shown, device = self._shown or (None, None, NO_DEVICE)
        budget = shown.memory.first_free_bytes if shown else None
        device = replace(device, free_bytes=budget, driver_version=self._driver_version)
        is_priced = any(each.wanted_bytes for each in findings)
        notes = (
            *self._trace_notes(ended, [*findings, *other_failures]),
            *self._notes,
            *self._model.on(device).notes(device, is_priced),
        )
        fails = any_fails(findings, fail_on)
        is_all_kept = self.is_whole and self._kept.has_every_process
        return TraceResult(
            ok=self._calls > 0
            and self.is_whole
            and not (fails or other_failures or ended.exit_code),
            source=MEASURED,
            command=tuple(map(printable, command)),
            exit_code=ended.exit_code,
            seconds=ended.seconds,
            findings=findings,
            other_failures=other_failures,
            calls=self._calls,
            plans=self._counts[Action.PLAN] + self._counts[Action.MAKE_PLAN],
            executions=self._counts[Action.EXECUTE] + self._counts[Action.EXECUTE_DESCRIPTOR],
            processes=self._processes,
            budget_bytes=budget,
            peak_bytes=shown.memory.peak_bytes if shown and budget is not None else None,
            cache_bytes=self._cached_bytes,
            timeline=shown.timeline.timeline() if shown else timeline_of(()),
            provenance=Provenance(device) if shown else None,
            notes=notes,
            fail_on=fail_on,
            inventory=self._inventory,
            unchecked=tuple(self._unchecked),
            recording=recording.encode(self._kept.processes, is_all_kept, ended.timed_out),
        )

    def _trace_notes(
        self, ended: ProgramExit, named: Iterable[Finding | FailedCalls]
    ) -> Iterator[str]:
        if ended.timed_out:
            yield "The program was killed at the time limit."
        if not self.is_whole:
            yield self.why_not_whole
        elif not self._processes:
            yield _NO_CALLS
        if self._processes > 1:
            yield (
                f"{self._processes:,} processes called cuFFT. The memory figures and the timeline "
                "are those of the one with the most findings, or else the highest peak."
            )
        if any(each.where in self._lineless for each in named):
            yield (
                "For file and line, compile with -g and do not strip."
                if find_tool()
                else "For file and line, install addr2line (in binutils) and compile with -g."
            )
        if unlisted := self._planned - sum(row.plans for row in self._inventory):
            yield unlisted_note(unlisted)
        if not self._kept.is_whole:
            yield _NOT_ALL_KEPT


def _process_notes(process: TracedProcess, circumstances: Circumstances) -> Iterator[str]:
    store, memory = process.store, process.memory
    if circumstances.is_running:
        yield "A process was still running when the command ended; its later calls are not here."
    elif store.exit_status is None:
        for entry, stack in store.inside:
            where = process.site_of(stack).where
            yield f"A process ended inside {store.names[entry]}, called at {where}."
    if process.is_cut_short and process.ledger.plans:
        yield CUT_SHORT
    if memory.peak_bytes and circumstances.moved_bytes > max(_NOTABLE_BYTES, memory.peak_bytes / 4):
        yield _DISTURBED
    free = memory.first_free_bytes
    if circumstances.is_wsl and free is not None and memory.peak_bytes > free - _NOTABLE_BYTES:
        yield _MAY_HAVE_SPILLED


def _joined(same: Sequence[Finding]) -> Finding:
    """One mistake, made in several processes."""
    worst = max(same, key=lambda each: (each.severity == "error", each.bytes, each.count))
    if len(same) == 1:
        return worst
    calls: Counter[FailureKey] = Counter()
    for call in (call for finding in same for call in finding.consequences):
        calls[call.name, call.status, call.where] += call.count
    return replace(
        worst,
        count=sum(finding.count for finding in same),
        bytes=sum(finding.bytes for finding in same),
        message=f"This happens in {len(same):,} processes. In the worst: {worst.message}",
        consequences=tuple(FailedCalls(*call, count) for call, count in calls.items()),
    )
