"""`fftscope.explain`: from a log, a status or a symptom to its likely causes."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fftscope.core.amounts import format_shape
from fftscope.core.errors import InputError
from fftscope.core.provenance import MEASURED, MODELLED, Provenance
from fftscope.core.records import user_path
from fftscope.core.text_sources import LOG_NAME, Log, text_of
from fftscope.core.transform import Transform, TransformLike, as_transform, choose
from fftscope.jobs.choice import BACKENDS, DeviceChoice
from fftscope.jobs.job import DEFAULT_TIMEOUT_SECONDS, Job
from fftscope.model.choose import ModelOptions, choose_model
from fftscope.model.model import Model
from fftscope.model.profile import ProfileLike
from fftscope.model.target import UnsupportedCardError, VersionLike
from fftscope.tools.explain.code_evidence import (
    CodeSearch,
    code_evidence,
    heaviest_transform,
    lint_code,
)
from fftscope.tools.explain.evidence import CollectedEvidence, collect_evidence, parse_symptoms
from fftscope.tools.explain.log_reader import ParsedLog, read
from fftscope.tools.explain.machine_checks import check_machine
from fftscope.tools.explain.probe_assessment import ProbeAssessment
from fftscope.tools.explain.ranking import Evidence, rank
from fftscope.tools.explain.result import ExplainResult
from fftscope.tools.explain.size_evidence import fit_evidence, shape_evidence
from fftscope.tools.explain.symptoms import WHENS
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.fit.fit import answer_fit
from fftscope.tools.fit.question import FitQuestion
from fftscope.tools.lint.files import name_of
from fftscope.tools.lint.pasted import PASTED_NAME, PastedCode
from fftscope.tools.lint.result import LintResult

_LONGEST_PATH = 1024
_ASK_WHEN = (
    "When does it fail: at the first call, after many repeats, for some sizes only, "
    "intermittently, or on a second GPU?"
)


def explain(
    log: Log | None = None,
    *,
    when: str | None = None,
    symptom: str | Iterable[str] | None = None,
    transform: TransformLike | None = None,
    budget: int | str | None = None,
    probe: bool = False,
    backend: str = "auto",
    device: int | str = 0,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> ExplainResult:
    """Find the cuFFT errors in `log`, and rank their causes.

    `log` is text, bytes, a path, an open file, an exception, or a status by name or number.
    C source in it is linted, and its findings count as evidence.
    `when` is first-call, after-repeats, some-sizes, intermittent or second-gpu. `symptom` names
    or describes a silent failure. `transform` is the one that failed, and `budget` the memory
    that was free. Only `probe` touches the GPU: it runs the deciding checks on this machine.
    """
    asked = ModelOptions(profile, cuda, cufft, card)
    model, mismatch = _model_for(asked)
    job, choice = Job(progress, cancel, timeout), DeviceChoice.parse(device, model, budget, None)
    if when is not None:
        named = when.replace("_", "-").replace(" ", "-") if isinstance(when, str) else when
        when = choose(named, WHENS, "time of failure")
    if choose(backend, BACKENDS, "backend") == "emulated" and probe:
        raise InputError("The probe examines this machine's GPU, so drop the emulated backend.")
    if probe and (cuda, cufft, card) != (None, None, None):
        raise InputError("The probe examines this machine, so drop --cuda, --cufft and --card.")
    symptoms, words = parse_symptoms(symptom)
    subject = None if transform is None else as_transform(transform)
    log, search = "" if log is None else _file_or_text(log), CodeSearch()
    reading = read(search.follow(_followed(text_of(log), job)))
    has_log = reading.short_text != ""
    if not (has_log or symptoms or probe or when or subject):
        raise InputError(
            "There is nothing to explain: the log is empty. Give a log (errors usually go to "
            "standard error, so add 2>&1), a status or a symptom."
        )

    case = collect_evidence(reading, symptoms, words, when)
    if not (has_log or symptoms):
        case.summary = "No log was given"
    stated, version_note = (asked, None) if probe else reading.versions.complete(asked)
    if stated is not asked:
        model, mismatch = _model_for(stated)
    linted = None
    if code := search.code(case):
        job.report("reading the code")
        linted = lint_code(name_of(log) if isinstance(log, Path) else PASTED_NAME, code, model)
        subject = _take_code(case, reading, code, linted, subject)
    subject = _take_size(case, reading, subject)
    if version_note and (subject or mismatch):
        case.notes.append(version_note)
    if mismatch:
        case.evidence.append(Evidence("said", "unsupported_card", mismatch.removesuffix(".")))
        case.notes.append(mismatch)
    priced, examined, probed = None, None, None
    if probe:
        seen = check_machine(choice, job, subject)
        examined, priced = ProbeAssessment(seen, has_log or bool(symptoms)), seen.fit
        probed = seen.tiny.provenance.device if seen.tiny else None
        model = model.on(probed) if probed else model
        _take_probe(case, examined, has_log or bool(symptoms))
    known = choice.budget or (examined.free_bytes if examined else None)
    if subject:
        priced = priced or answer_fit(
            Estimator.modelled(model, None if known is None else known or 1),
            FitQuestion(subject),
        )
        if known is None and model.target.card and not priced.fits:
            known = priced.budget_bytes  # others may have held some of the card, but it has no more
        # With no budget there is no verdict, and so none that could flip.
        case.notes += priced.notes if known else model.notes(priced.provenance.device)
        idle = examined.idle_bytes if examined and not choice.budget else None
        case.evidence += fit_evidence(priced, known is not None, idle)

    causes, decided = rank(case.evidence, case.framework)
    return ExplainResult(
        summary=case.summary,
        statuses=case.statuses,
        causes=causes,
        decided=decided,
        question=_ASK_WHEN if len(causes) > 1 and not (decided or when) else None,
        errors=tuple(case.errors),
        symptoms=tuple(case.symptoms),
        framework=case.framework,
        when=when,
        fit=priced,
        budget_bytes=known,
        probe=examined.probe if examined else None,
        source=MEASURED if examined and examined.reached_gpu else MODELLED,
        provenance=Provenance(probed) if probed else None,
        notes=tuple(case.notes),
        lint=linted,
    )


def _model_for(asked: ModelOptions) -> tuple[Model, str | None]:
    """Where the version cannot run on the card, the card's default answers, with the reason."""
    try:
        return choose_model(*asked), None
    except UnsupportedCardError as error:
        return choose_model(None, card=asked.card), str(error)


def _file_or_text(log: Log) -> Log:
    """A string is the log itself, unless it names a file, or is plainly meant to."""
    if isinstance(log, str) and len(log) < _LONGEST_PATH and log.isprintable():
        with suppress(OSError):  # too long for a name
            if LOG_NAME.fullmatch(log) or (not log.isdigit() and user_path(log).is_file()):
                return Path(log)
    return log


def _followed(chunks: Iterable[str], job: Job) -> Iterator[str]:
    characters = 0
    for chunk in chunks:
        job.report(f"reading the log: {characters // 10**6} MB")
        characters += len(chunk)
        yield chunk


def _take_code(
    case: CollectedEvidence,
    reading: ParsedLog,
    code: PastedCode,
    linted: LintResult,
    given: Transform | None,
) -> Transform | None:
    """The transform that was given, or else the code's, unless a message states another."""
    case.evidence += code_evidence(code, linted, case)
    if not (case.errors or case.symptoms):
        case.summary = "No cuFFT error in this text, so only its code can speak"
        return given
    if reading.size and reading.size.line in code.shown:
        reading.size = None  # the reading of the code knows its type and placement too
    if given or reading.size or not (found := heaviest_transform(code, linted)):
        return given
    largest = ", the largest there" if len({t.transform for t in linted.transforms}) > 1 else ""
    case.notes.append(f"The size is that of the plan on line {found.line} of the code{largest}.")
    return found.transform


def _take_size(
    case: CollectedEvidence, reading: ParsedLog, given: Transform | None
) -> Transform | None:
    """The transform to price: the one given, or else the one that the log states."""
    stated = reading.size if case.errors or case.symptoms else None
    asked = given or (stated.transform if stated else None)
    if asked is None:
        if stated:
            case.notes.append(f"The size on line {stated.line} is unclear. Give it with --shape.")
        return None
    case.evidence += shape_evidence(asked)
    if asked.kind == "c2c" and (given or (stated and stated.has_type)):
        case.evidence.append(Evidence("size", "complex", "a complex transform"))
        if case.symptoms:
            case.notes.append(
                "The transform is complex, so the mistakes of real ones are left out. If it is "
                "real, give its --kind."
            )
    if given or stated is None or not asked.points:
        return given
    try:
        transform = as_transform(asked, shape=asked.shape)  # which validates it
    except InputError as error:
        case.notes.append(f"Line {stated.line} gives the size {format_shape(asked.shape)}. {error}")
        return None
    case.notes.append(
        f"The size is from line {stated.line}; its {stated.assumed} had to be assumed."
    )
    return transform


def _take_probe(case: CollectedEvidence, examined: ProbeAssessment, has_failure: bool) -> None:
    is_failure = bool(case.errors or case.symptoms)
    if is_failure or not has_failure:
        case.evidence += examined.evidence
    if not has_failure:
        case.summary = examined.probe.summary
    elif not examined.reached_gpu:
        case.notes.append(
            "The probe left the ranking as it was, since a machine with no NVIDIA driver says "
            "nothing about a failure elsewhere. Probe where the job ran. If it ran here, the "
            "missing driver is the cause."
        )
    elif is_failure:
        case.notes.append(
            "The ranking takes it that the failure was on this machine, in this environment. The "
            "probe sees the card as it is now, and tries fftscope's cuFFT, which may not be "
            "the job's."
        )
