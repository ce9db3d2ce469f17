"""What the pytest marks check. The plugin imports this only when a marked test runs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from msgspec import structs

from fftscope.core.amounts import format_bytes
from fftscope.core.display import renderer
from fftscope.core.events import Event
from fftscope.core.provenance import MEASURED, MODELLED, DeviceInfo, Source
from fftscope.core.text import printable
from fftscope.devices.listeners import listening, scope_listeners
from fftscope.findings.finding import Finding
from fftscope.findings.ledger import Ledger
from fftscope.findings.scope_names import in_scope_names
from fftscope.model.choose import choose_model
from fftscope.tools.watch.outcome import results_of
from fftscope.tools.watch.result import WatchResult
from fftscope.tools.watch.sessions import sessions


@dataclass
class Observed:
    """What one test did, on this process's GPUs and in scopes."""

    results: list[WatchResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    peaks: list[tuple[int, Source]] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)
    has_seen_ffts: bool = False

    def problems(self, kinds: set[str], limit_bytes: int | None) -> str:
        """Why the test fails, if it does. `kinds` are the findings that fail it."""
        lines = [f"{trouble} So this test is unchecked." for trouble in self.troubles]
        if failing := [finding for finding in self.findings if finding.kind in kinds]:
            lines.append(renderer().findings_text(failing))
        peak, source = max(self.peaks, default=(0, MEASURED))
        if limit_bytes is not None and peak > limit_bytes:
            amounts = format_bytes(peak, up=True), format_bytes(limit_bytes)
            lines.append(f"The peak was {amounts[0]} ({source}), over the limit of {amounts[1]}.")
        return printable("\n".join(lines))


def observe(test: Callable[[], object]) -> Observed:
    """Run `test` from empty pools and plan caches, so that earlier tests do not move its peak."""
    __tracebackhide__ = True
    scopes: dict[int, tuple[DeviceInfo, list[Event], int]] = {}

    def note_scope(device: DeviceInfo, events: list[Event]) -> None:
        """With how many events a fixture had already left in it."""
        scopes.setdefault(id(events), (device, events, len(events) - 1))

    with (
        sessions().opened(choose_model(None), cold=True) as session,
        listening(scope_listeners, note_scope),
    ):
        test()
        seen = Observed(results_of(sessions().observer, session, strict=True))
    seen.troubles = sorted(session.troubles)
    seen.has_seen_ffts = bool(scopes) or any(log.has_seen_ffts for log in session.logs.values())
    for result in seen.results:
        seen.findings += result.findings
        seen.peaks.append((result.peak_bytes or 0, result.source))
    for device, recorded, first in scopes.values():
        start = recorded[first - 1].used_bytes if first else 0
        events = [structs.replace(e, used_bytes=e.used_bytes - start) for e in recorded[first:]]
        for finding in map(in_scope_names, Ledger.of(events).findings()):
            is_modelled = device.source == MODELLED and finding.bytes > 0
            remark = " That is modelled." if is_modelled else ""
            seen.findings.append(replace(finding, message=finding.message + remark))
        seen.peaks.append((max((e.used_bytes for e in events), default=0), device.source))
    return seen
