"""Hands a summary its processes: from the stores that a run left, or from a saved trace."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from fftscope.core.errors import InputError
from fftscope.core.records import StrPath, read_record
from fftscope.devices.driver import is_wsl
from fftscope.findings.finding import FailOn
from fftscope.model.model import Model
from fftscope.tools.trace import recording
from fftscope.tools.trace.call_sites import StackNamer
from fftscope.tools.trace.launch import ProgramExit
from fftscope.tools.trace.neighbours import OtherProcessMonitor
from fftscope.tools.trace.recording import Circumstances
from fftscope.tools.trace.result import TraceResult
from fftscope.tools.trace.summary import TraceSummary
from fftscope.tools.trace.trace_file import open_trace_file

_PART_SAVED = "The saved trace does not hold all of the program's calls, so only some were judged."


def summarise_stores(
    paths: Iterable[Path], neighbours: OtherProcessMonitor, model: Model
) -> TraceSummary:
    summary, namer = TraceSummary(model, neighbours.driver_version), StackNamer()
    for path in paths:
        if not (store := path.is_file() and open_trace_file(partial(_opened, path))):
            summary.is_whole = False
            continue
        stacks, devices = store.preamble()
        circumstances = Circumstances(
            moved_bytes=neighbours.moved_bytes(store.pid),
            is_running=store.exit_status is None and _is_running(store.pid),
            is_wsl=is_wsl(),
        )
        summary.add(store, namer.of(stacks), devices, circumstances)
    return summary


def judge_saved(saved: StrPath | TraceResult, model: Model, fail_on: FailOn) -> TraceResult:
    old = saved if isinstance(saved, TraceResult) else read_record(saved, {"trace": TraceResult})
    if old.recording is None:
        raise InputError(
            "This trace is from a release that saved its findings but not its calls. "
            "fftscope report still shows it. To have it judged anew, trace the program again."
        )
    kept = recording.decode(old.recording)
    summary = TraceSummary(model, old.provenance.device.driver_version if old.provenance else None)
    summary.is_whole, summary.why_not_whole = kept.is_whole, _PART_SAVED
    for process in kept.processes:
        if store := process.store():
            summary.add(store, process.sites, store.preamble()[1], process.circumstances)
        else:
            summary.is_whole = False
    ended = ProgramExit(old.exit_code, old.seconds, kept.timed_out)
    # Its provenance says where and when the program ran.
    new = summary.result(old.command, ended, fail_on)
    return replace(new, provenance=old.provenance, recording=old.recording)


def _opened(path: Path) -> BinaryIO:
    return path.open("rb")


def _is_running(pid: int) -> bool:
    try:
        return Path("/proc", str(pid), "stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
    except OSError:
        return False
