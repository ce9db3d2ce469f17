"""The errors of a log in order: what each means, and which only follow from an earlier one."""

from collections.abc import Iterator
from dataclasses import replace

from fftscope.core import status
from fftscope.tools.explain.log_patterns import LOG_PATTERNS
from fftscope.tools.explain.log_reader import ParsedLog
from fftscope.tools.explain.ranking import Evidence
from fftscope.tools.explain.result import LoggedError

_CRASH, _NO_WORK_AREA = LOG_PATTERNS["crash"].error, LOG_PATTERNS["scratch_refused"].error
# What a handle, a pointer or a context that has gone bad makes later calls return.
_AFTER_ANY_FAILURE = {status.INVALID_PLAN, status.EXEC_FAILED, status.NO_WORKSPACE, _CRASH}
_AFTER_SHORTAGE = {*status.MEMORY_STATUSES, status.INVALID_VALUE, _NO_WORK_AREA}
_FAULTS = {LOG_PATTERNS[name].error for name in ("fault", "misaligned", "watchdog", "stopped")}
_FATAL = _FAULTS | {
    LOG_PATTERNS[name].error for name in ("no_device", "not_loaded", "forked", "context", "busy")
}
_LASTING = ("progress", "ada", "old_cuda", "cuda_11_1", "versions")
# Programs catch these and carry on, so they explain only what comes soon after.
_SOON_LINES = 200
_LATER_WEIGHT = 0.3
_UNDECIDING_WEIGHT = 0.7
_LINK_CUFFT = {"torch", "cupy"}  # these cannot report a status unless cuFFT has loaded


def describe_status(
    name: str, line: int | None = None, text: str | None = None, count: int | None = None
) -> LoggedError:
    meaning = status.meaning_of(name) or ""
    if name in status.RETIRED_STATUSES:
        meaning += " It is retired: CUDA 13 no longer has it."
    return LoggedError(name, status.CUFFT_STATUSES.index(name), meaning, line, text, count, None)


def errors_of(reading: ParsedLog) -> list[LoggedError]:
    found = [
        (seen.offset, describe_status(name, seen.line, seen.text, reading.counts[name]))
        for name, seen in reading.statuses.items()
    ]
    for name in telling_signs(reading):
        sign, seen = LOG_PATTERNS[name], reading.signs[name]
        if sign.error:
            meaning = f"The log shows {sign.reads}."
            error = LoggedError(sign.error, None, meaning, seen.line, seen.text, None, None)
            found.append((seen.offset, error))
    errors: list[LoggedError] = []
    for _, error in sorted(found, key=lambda pair: pair[0]):
        origin = next((e.follows or e.name for e in errors if _leads_to(e, error)), None)
        errors.append(replace(error, follows=origin))
    return errors


def telling_signs(reading: ParsedLog) -> list[str]:
    """The signs, less those that something more exact makes idle."""
    names = list(reading.signs)
    if sum(LOG_PATTERNS[name].of_cufft for name in names) > 1:
        names = [name for name in names if name != "unnamed"]
    if reading.statuses or any(LOG_PATTERNS[name].error for name in names):
        names = [name for name in names if name != "factory"]
    if "not_loaded" in names and reading.statuses and _LINK_CUFFT & set(reading.frameworks):
        names.remove("not_loaded")  # another framework's search for its own version
    if "wrong_values" in names and reading.failure_line:
        names.remove("wrong_values")  # after a failed call, nothing else is to be expected
    failure = reading.failure_line
    if "progress" in names and failure and reading.signs["progress"].line > failure:
        names.remove("progress")
    return names


def _leads_to(first: LoggedError, later: LoggedError) -> bool:
    is_soon = (later.line or 0) - (first.line or 0) <= _SOON_LINES
    if first.name in _FATAL:
        return later.name not in (status.INVALID_SIZE, status.NOT_SUPPORTED)
    if first.name in status.MEMORY_STATUSES and later.name in _AFTER_SHORTAGE:
        return is_soon
    if first.code is None and first.name != status.CUDA_OUT_OF_MEMORY:
        return is_soon and later.name == _CRASH
    return later.name in _AFTER_ANY_FAILURE and (is_soon or first.code is not None)


def log_evidence(reading: ParsedLog, errors: list[LoggedError]) -> Iterator[Evidence]:
    """The first status counts in full. Those that follow from another say nothing new."""
    own = [error for error in errors if error.code is not None]
    names = {error.name for error in own}
    for error in own:
        if error is own[0] or error.follows not in names:
            weight = 1.0 if error is own[0] and not error.follows else _LATER_WEIGHT
            yield status_evidence(error.name, weight)
    if any(error.follows in names for error in own):
        yield Evidence("log", "follow_ups", "later errors that follow from the first")
    if "plan_failed" in reading.signs and len(errors) == 1:
        reads = "a failure in planning, before any execution"
        yield Evidence("log", "only_planning", reads, _weight("plan_failed", reading))
    if {"old_card", "cuda_13"} <= reading.signs.keys():
        yield Evidence("log", "card_dropped", "CUDA 13 on a card older than Turing")
    if "wrong_values" in telling_signs(reading):
        yield Evidence("symptom", "wrong-values", LOG_PATTERNS["wrong_values"].reads)
    by_name = {error.name: error for error in errors}
    for name in telling_signs(reading):
        logged = by_name.get(LOG_PATTERNS[name].error or "")
        if name == "fault" and logged is errors[0] and len(errors) > 1 and reading.failure_line:
            yield Evidence("log", "fault_first", "a kernel that faulted before cuFFT failed")
        elif not (logged and logged.follows and name == "crash"):
            yield Evidence("log", name, LOG_PATTERNS[name].reads, _weight(name, reading))


def _weight(name: str, reading: ParsedLog) -> float:
    """A sign far from cuFFT's failure may have nothing to do with it, and a later one may be its
    effect."""
    first = min((seen.offset for seen in reading.statuses.values()), default=None)
    is_fatal = LOG_PATTERNS[name].error in _FATAL
    if is_fatal and first is not None and reading.signs[name].offset > first:
        return _UNDECIDING_WEIGHT
    line = reading.failure_line
    is_far = line is not None and abs(reading.signs[name].line - line) > _SOON_LINES
    lasts = name in _LASTING or is_fatal
    return _LATER_WEIGHT if is_far and not lasts else 1.0


def status_evidence(name: str, weight: float = 1.0) -> Evidence:
    return Evidence("status", name.removeprefix("CUFFT_"), name, weight)
