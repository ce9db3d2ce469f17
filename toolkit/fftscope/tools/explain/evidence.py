"""What the user has told us, before any check is run: a log, a status, or symptoms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from fftscope.core.errors import InputError
from fftscope.core.status import CUFFT_STATUSES, FAULTS, SUCCESS
from fftscope.tools.explain.circumstances import CIRCUMSTANCES, WHENS
from fftscope.tools.explain.guessing import GUESSES, guess_symptom
from fftscope.tools.explain.log_errors import (
    describe_status,
    errors_of,
    log_evidence,
    status_evidence,
)
from fftscope.tools.explain.log_patterns import FRAMEWORK_PATTERNS, LOG_PATTERNS, SPOKEN_FRAMEWORKS
from fftscope.tools.explain.log_reader import ParsedLog
from fftscope.tools.explain.prose import LONGEST_PROSE
from fftscope.tools.explain.ranking import Evidence
from fftscope.tools.explain.result import LoggedError
from fftscope.tools.explain.status_names import bare_name, bare_number
from fftscope.tools.explain.symptoms import SYMPTOMS, WRONG_RESULTS
from fftscope.tools.explain.wording import described

_CUDA_CODES = {
    35: "a driver too old for the runtime",
    46: "a card that is busy or unavailable",
    77: "an illegal address, before CUDA 10.1",
    100: "no visible device",
    209: "a program not built for this card",
    **{
        fault.code: f"that {fault.reason} ({name}), so the process must be restarted"
        for name, fault in FAULTS.items()
    },
}
# These name their cause, so loose words for them count for a little less, and decide nothing.
_DECIDING, _LOOSE_WEIGHT = {"wrong-scale", "input-destroyed"}, 0.85
_GUESSED_WEIGHT = 0.75
_WRONG_OUTPUT, _CRASH = LOG_PATTERNS["wrong_values"].error, LOG_PATTERNS["crash"].error
_TROUBLE = re.compile(r"\b(?:fail|stop|die[sd]|crash|rais|hang|abort|break|wrong)")


@dataclass
class CollectedEvidence:
    errors: list[LoggedError] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    symptoms: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    framework: str | None = None
    summary: str = ""
    prose: str = ""  # the user's own words, wherever they were given
    is_guessed: bool = False  # whether the words were only taken to tell of their one symptom

    @property
    def has_failure(self) -> bool:
        return bool(self.errors or self.symptoms)

    @property
    def is_wrong_result(self) -> bool:
        return any(e.kind == "symptom" and e.name in WRONG_RESULTS for e in self.evidence)

    @property
    def told(self) -> set[str]:
        """The names of the symptoms, the circumstances and the log's signs."""
        return {piece.name for piece in self.evidence if piece.kind in ("symptom", "said", "log")}

    @property
    def statuses(self) -> tuple[str, ...]:
        return tuple(error.name for error in self.errors if error.code is not None)


def parse_symptoms(symptom: str | Iterable[str] | None) -> tuple[list[str], str]:
    """The symptoms that are named or described, and the words of those that are described."""
    given = [symptom] if isinstance(symptom, str) else [] if symptom is None else symptom
    names: list[str] = []
    sentences: list[str] = []
    for text in given if isinstance(given, Iterable) else [given]:
        words = text[:LONGEST_PROSE].lower() if isinstance(text, str) else ""
        if name := _named_symptom(words):
            names.append(name)
            continue
        found = described(SYMPTOMS, "", words)
        if not found and len(words.split()) < 2:  # most likely a mistyped name
            raise InputError(
                f"Unknown symptom {words[:80] or text!r}. Describe it in a few words, or choose "
                f"one of: {', '.join(SYMPTOMS)}."
            )
        names += found
        sentences.append(words)
    return names, ". ".join(sentences)[:LONGEST_PROSE]


def _named_symptom(words: str) -> str | None:
    name = re.sub(r"[\s_]+", "-", words.strip())
    return name if name in SYMPTOMS else None


def collect_evidence(
    reading: ParsedLog, symptoms: list[str], words: str, when: str | None
) -> CollectedEvidence:
    case, text = CollectedEvidence(), reading.short_text or ""
    if name := _named_symptom(text):
        symptoms, case.prose = [*symptoms, name], words
    elif _take_bare_status(case, text):
        case.prose = words
    else:
        case.errors = errors_of(reading)
        case.evidence += log_evidence(reading, case.errors)
        case.prose = ". ".join(filter(None, (reading.prose, words)))
        symptoms = [*symptoms, *_symptoms_in(reading, case)]
    is_explained = symptoms or case.errors or reading.quoted or "factory" in reading.signs
    if not is_explained and (guess := guess_symptom(case.prose)):
        symptoms, case.is_guessed = [guess], True
    _take_symptoms(case, symptoms)
    # Timing alone may suggest causes, but not for a log in which nothing went wrong.
    is_failure = case.symptoms or any(error.name != SUCCESS for error in case.errors)
    if is_failure or reading.short_text == "" or words or _TROUBLE.search(text):
        _take_circumstances(case, text, when)
    _take_framework(case, reading, f"{text} {case.prose}")
    if "factory" in reading.signs and case.has_failure:
        line = reading.signs["factory"].line
        case.notes.append(f'"Unable to register cuFFT factory" on line {line} is harmless.')
    if reading.quoted and not case.statuses:
        status, line = reading.quoted
        case.notes.append(
            f"{status} on line {line} reads as source code. If a call did return it, explain the "
            "status by itself."
        )
    if "plan_failed" in reading.signs and not case.has_failure:
        case.notes.append(
            f"Line {reading.signs['plan_failed'].line} reports a failed plan, with no cuFFT "
            "status. If the plan is cuFFT's, give the symptom fails."
        )
    if case.statuses and not _names_cufft(case, reading):
        case.notes.append(
            "The message names no library. Its number was taken as cuFFT's status, since it is "
            "about a plan."
        )
    case.summary = case.summary or _summary(case, reading)
    return case


def _symptoms_in(reading: ParsedLog, case: CollectedEvidence) -> list[str]:
    found = described(SYMPTOMS, reading.short_text or "", reading.prose)
    if any(error.name not in (_WRONG_OUTPUT, _CRASH) for error in case.errors):
        # An error message's own words describe no silent failure.
        return [name for name in found if name == "memory-climbs" and case.statuses]
    is_only_quoted = reading.quoted or "factory" in reading.signs
    return [name for name in found if not (name == "fails" and is_only_quoted)]


def _take_symptoms(case: CollectedEvidence, symptoms: list[str]) -> None:
    """A vague symptom adds nothing to an exact one, or to an error that says the same."""
    named, logged = set(symptoms), {error.name for error in case.errors}
    vague = {"crash"} if _CRASH in logged else set()
    if named & WRONG_RESULTS - {"wrong-values", "zeros"}:
        vague.add("wrong-values")
    if named & WRONG_RESULTS or logged:
        vague.add("fails")
    case.symptoms = [name for name in dict.fromkeys(symptoms) if name not in vague]
    if case.symptoms:
        case.evidence = [piece for piece in case.evidence if piece.name != "factory"]
    loose = set(described(SYMPTOMS, "", case.prose)) - set(described(SYMPTOMS, case.prose, ""))
    for name in case.symptoms:
        weight = _LOOSE_WEIGHT if name in loose & _DECIDING else 1.0
        piece = symptom_evidence(name)._replace(weight=weight)
        if case.is_guessed:
            piece = piece._replace(reads=f"it was taken to be {GUESSES[name]}")
        case.evidence.append(piece)


def symptom_evidence(name: str) -> Evidence:
    """A failed call that is told of counts as one that is logged without its status."""
    kind, known_as = ("log", "unnamed") if name == "fails" else ("symptom", name)
    return Evidence(kind, known_as, SYMPTOMS[name].reads)


def _names_cufft(case: CollectedEvidence, reading: ParsedLog) -> bool:
    text = next(error.text for error in case.errors if error.code is not None)
    words = f"{text} {reading.short_text}".lower()
    return text is None or "cufft" in words or "plan" not in text.lower()


def _take_bare_status(case: CollectedEvidence, text: str) -> bool:
    name, number = bare_name(text), bare_number(text)
    if number is not None and 0 <= number < len(CUFFT_STATUSES):
        name = CUFFT_STATUSES[number]
        if number and "cufft" not in text.lower():
            case.notes.append(
                f"{number} was taken as cuFFT's status. The CUDA runtime numbers its errors "
                "differently, and a number after a file's name is a line."
            )
    if name:
        case.errors, case.evidence = [describe_status(name)], [status_evidence(name)]
        case.summary = f"{name} is status {CUFFT_STATUSES.index(name)}"
        case.summary += ", which is no error" if name == SUCCESS else ""
    elif number is not None:
        last = len(CUFFT_STATUSES) - 1
        case.summary = f"{number} is no cuFFT status: as of cuFFT 12.0 they run from 0 to {last}"
        if number in _CUDA_CODES:
            case.notes.append(f"As a CUDA runtime code, {number} means {_CUDA_CODES[number]}.")
    return bool(case.summary)


def _take_circumstances(case: CollectedEvidence, text: str, when: str | None) -> None:
    said = described(CIRCUMSTANCES, text, case.prose)
    if when:
        case.evidence.append(Evidence("when", when, CIRCUMSTANCES[when].reads))
    for name in said if case.has_failure else ():
        if name not in WHENS:
            case.evidence.append(Evidence("said", name, CIRCUMSTANCES[name].reads))
        elif when is None:
            case.evidence.append(Evidence("when", name, CIRCUMSTANCES[name].reads, _GUESSED_WEIGHT))


def _take_framework(case: CollectedEvidence, reading: ParsedLog, words: str) -> None:
    named = (
        name
        for name in FRAMEWORK_PATTERNS
        if re.search(rf"(?<!\w)(?:{SPOKEN_FRAMEWORKS.get(name, name)})(?![a-z])", words)
        # Beside a wrong result, MATLAB is mostly what it was compared with.
        and not (name == "matlab" and case.is_wrong_result)
    )
    shown = [name for name in FRAMEWORK_PATTERNS if name in reading.frameworks]
    if "jax" in shown or ("factory" in reading.signs and len(shown) > 1):
        shown = [name for name in shown if name != "tensorflow"]
    # A framework named on the failing line outranks one that is only loaded beside it.
    failing = [name for name in shown if reading.frameworks[name].line == reading.failure_line]
    choices = [*failing, *shown, *named]
    case.framework = min(choices, key=lambda name: name == "c", default=None)
    if case.framework:
        case.evidence.append(
            Evidence("via", case.framework, FRAMEWORK_PATTERNS[case.framework].reads)
        )


def _summary(case: CollectedEvidence, reading: ParsedLog) -> str:
    if not case.errors:
        if case.is_guessed:
            return f"This was taken to describe {GUESSES[case.symptoms[0]]}"
        if case.symptoms:
            reads = " and ".join(SYMPTOMS[name].reads for name in case.symptoms)
            return f"Symptom: {reads}"
        if "factory" in reading.signs and case.prose:
            return "The one message here is harmless"
        if "factory" in reading.signs:
            return "No cuFFT error in this log, only a harmless message"
        if case.prose:
            return "This describes no failure in words that fftscope knows"
        return "No cuFFT error in this log"
    first = case.errors[0]
    own = {sign.error for sign in LOG_PATTERNS.values() if sign.of_cufft}
    of_cufft = next((e for e in case.errors if e.code is not None or e.name in own), None)
    if of_cufft is None:
        case.notes.append("The causes hold only if this failure comes from an FFT.")
        if first.name == _WRONG_OUTPUT:
            return f"A wrong result on line {first.line}, with no cuFFT status"
        if case.prose:
            return f"{first.name} on line {first.line}, with no cuFFT status"
        return f"No cuFFT error in this log. Line {first.line} shows another: {first.name}"
    status = f" (status {of_cufft.code})" if of_cufft.code else ""
    summary = f"{of_cufft.name}{status} on line {of_cufft.line}"
    if origin := next((e for e in case.errors if e.name == of_cufft.follows), None):
        return f"{origin.name} on line {origin.line}, and then {summary}"
    return summary
