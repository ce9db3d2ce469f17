"""What the ledger reports."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, cast, get_args

from fftscope.core.callsite import UNKNOWN_LINE, CallSite
from fftscope.core.events import Event
from fftscope.core.status import CUDA_OUT_OF_MEMORY
from fftscope.core.transform import choose
from fftscope.findings.catalogue import catalogue, cause_of

FailOn = Literal["warning", "error"]  # the mildest finding that fails a check
FailureKey = tuple[str, str | None, str | None]  # its name, status and line

_MOST_CALLERS = 3
LEAKS = {"leaked_plan": "plan", "leaked_buffer": "buffer"}  # each kind, and what it leaks


def at_line(site: CallSite, words: str = "at") -> str:
    """Nothing for a line that is not known."""
    return "" if site.where == UNKNOWN_LINE else f" {words} {site.where}"


def is_late(position: int, first: int, last: int) -> bool:
    """Whether it is in the last quarter of that stretch."""
    return 4 * (last - position) < last - first


@dataclass(frozen=True)
class FailedCalls:
    """Like calls that failed at one line. Under a finding, they failed only because of it."""

    name: str
    status: str | None
    where: str | None
    count: int


@dataclass(frozen=True)
class Finding:
    kind: str
    where: str | None
    count: int
    bytes: int
    message: str
    fix: str
    code: str | None = None  # the source line at `where`
    bytes_per_call: int | None = None
    forecast_call: int | None = None
    seconds: float | None = None
    consequences: tuple[FailedCalls, ...] = ()
    # Each of the rest is None in a record from fftscope 1.0.
    severity: Literal["error", "warning"] | None = None
    cause: str | None = None  # its entry in the catalogue
    file: str | None = None  # a full path, or a cell's name
    line: int | None = None
    wanted_bytes: int | None = None  # by a plan that failed, modelled
    free_bytes: int | None = None  # when it failed
    framework: str | None = None  # whose plan cache it is about, or whose planning failed


@dataclass(eq=False)
class FindingBuilder:
    """A finding that is still being counted."""

    kind: str
    site: CallSite
    message: str
    position: int  # of its first event
    count: int = 0
    nbytes: int = 0
    bytes_per_call: int | None = None
    forecast_call: int | None = None
    seconds: float | None = None
    situation: str | None = None  # the key of a fix in the catalogue that suits it better
    wanted_bytes: int | None = None
    free_bytes: int | None = None
    cause: str | None = None  # an entry of the catalogue that says more than the kind's own
    is_warning: bool = False  # whatever its cause's severity: it does no harm here, or may not
    followers: Counter[FailureKey] = field(default_factory=Counter)
    callers: Counter[str | None] = field(default_factory=Counter)  # of a line in a wrapper

    def finding(self, in_python: bool) -> Finding:
        cause = catalogue()[self.cause] if self.cause else cause_of("finding", self.kind)
        message, site = self.message, self.site
        if names := [name for name, _ in self.callers.most_common() if name]:
            more = " and elsewhere" if len(names) > _MOST_CALLERS else ""
            message += f" Reached from {', '.join(names[:_MOST_CALLERS])}{more}."
        python_fix = f"{self.kind}_python" if in_python else None
        return Finding(
            kind=self.kind,
            where=site.where,
            count=self.count,
            bytes=self.nbytes,
            message=message,
            fix=cause.fix_for(site.framework, python_fix, self.situation, self.kind),
            code=site.code,
            bytes_per_call=self.bytes_per_call,
            forecast_call=self.forecast_call,
            seconds=self.seconds,
            consequences=tuple(FailedCalls(*key, count) for key, count in self.followers.items()),
            severity="warning" if self.is_warning else cause.severity,
            cause=cause.id,
            file=site.file,
            line=site.line,
            wanted_bytes=self.wanted_bytes,
            free_bytes=self.free_bytes,
            framework=site.framework,
        )


def parse_fail_on(given: str) -> FailOn:
    return cast(FailOn, choose(given, get_args(FailOn), "fail_on"))


def any_fails(findings: Iterable[Finding], fail_on: FailOn) -> bool:
    return any(fail_on in ("warning", each.severity) for each in findings)


def failure_key(event: Event) -> FailureKey:
    return event.name, event.status, event.site.where


def uncovered(
    failed: Mapping[FailureKey, int], findings: Iterable[Finding]
) -> tuple[FailedCalls, ...]:
    """Of failed calls, counted by name, status and line, those that no finding covers."""
    covered: set[str | None] = set()
    for finding in findings:
        covered |= set() if finding.kind in LEAKS else {finding.where}
        covered |= {call.where for call in finding.consequences}
    return tuple(FailedCalls(*call, n) for call, n in failed.items() if call[2] not in covered)


def unhandled(failures: tuple[FailedCalls, ...], has_succeeded: bool) -> tuple[FailedCalls, ...]:
    """Pools and probes ask for memory that is not there, and their program then goes on."""
    is_handled = has_succeeded and all(call.status == CUDA_OUT_OF_MEMORY for call in failures)
    return () if is_handled else failures
