"""`fftscope.explain`: from a log, a status or a symptom to its likely causes."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fftscope.core.errors import InputError
from fftscope.core.provenance import MEASURED, MODELLED, Provenance
from fftscope.core.reading_notes import says_how_it_read
from fftscope.core.records import user_path
from fftscope.core.transform import Transform, TransformLike, as_transform, choose
from fftscope.jobs.choice import BACKENDS, DeviceChoice
from fftscope.jobs.job import DEFAULT_TIMEOUT_SECONDS, Job
from fftscope.model.choose import ModelOptions, choose_model
from fftscope.model.model import Model
from fftscope.model.profile import ProfileLike
from fftscope.model.target import UnsupportedCardError, VersionLike
from fftscope.tools.explain.circumstances import WHENS
from fftscope.tools.explain.code_evidence import (
    CodeSearch,
    code_evidence,
    heaviest_transform,
    lint_code,
)
from fftscope.tools.explain.evidence import CollectedEvidence, collect_evidence, parse_symptoms
from fftscope.tools.explain.log_reader import ParsedLog, read
from fftscope.tools.explain.log_source import LOG_NAME, Log, text_of
from fftscope.tools.explain.machine_checks import check_machine
from fftscope.tools.explain.probe_assessment import ProbeAssessment
from fftscope.tools.explain.questions import (
    FAILURE,
    QUESTIONS,
    Answers,
    answer_evidence,
    describe_questions,
    open_questions,
    parse_answers,
)
from fftscope.tools.explain.ranking import Evidence, Ranking, rank, settling_tool
from fftscope.tools.explain.result import ExplainResult
from fftscope.tools.explain.size_evidence import fit_evidence
from fftscope.tools.explain.subject import fit_question, take_transform
from fftscope.tools.explain.version_evidence import take_version
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.fit.fit import answer_fit
from fftscope.tools.fit.question import FitQuestion
from fftscope.tools.fit.result import FitResult
from fftscope.tools.lint.files import name_of
from fftscope.tools.lint.pasted import PASTED_NAME, PastedCode
from fftscope.tools.lint.result import LintResult

_LONGEST_PATH = 1024
_ASK_WHEN = (
    "When does it fail: at the first call, after many repeats, for some sizes only, "
    "intermittently, or on a second GPU?"
)


@says_how_it_read
def explain(
    log: Log | None = None,
    *,
    when: str | None = None,
    symptom: str | Iterable[str] | None = None,
    answer: str | Iterable[str] | None = None,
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
    or describes a failure that has no status. `answer` takes one choice for each of the result's
    `questions`, such as ["real", "batched-only"]. `transform` is the one that failed, and `budget`
    the memory that was free. Only `probe` touches the GPU: it runs the deciding checks here.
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
    answers = parse_answers(answer)
    given = None if transform is None else as_transform(transform)
    log, search = "" if log is None else _file_or_text(log), CodeSearch()
    reading = read(search.follow(_followed(text_of(log), job)))
    if reading.short_text == "" and words:  # which may give a status, a size or a version
        reading = read([words])
    has_log = reading.short_text != ""
    if not (has_log or symptoms or answers or probe or when or given):
        raise InputError(
            "There is nothing to explain: the log is empty. Give a log (errors usually go to "
            "standard error, so add 2>&1), a status or a symptom."
        )

    case = _case_of(reading, symptoms, words, when, answers)
    is_told = has_log or bool(case.symptoms)
    if not is_told:
        case.summary = "No log was given"
    stated, version_note = (asked, None) if probe else reading.versions.complete(asked)
    if stated is not asked:
        model, mismatch = _model_for(stated)
    take_version(case, stated, model)
    linted, in_code = None, None
    if code := search.code(case):
        job.report("reading the code")
        linted = lint_code(name_of(log) if isinstance(log, Path) else PASTED_NAME, code, model)
        in_code = _take_code(case, reading, code, linted, given)
    subject = take_transform(case, reading.size, given, in_code, answers)
    if version_note and (subject or mismatch):
        case.notes.append(version_note)
    if mismatch:
        case.evidence.append(Evidence("said", "unsupported_card", mismatch.removesuffix(".")))
        case.notes.append(mismatch)
    question = fit_question(case, subject, is_from_code=subject is in_code) if subject else None
    priced, examined, probed = None, None, None
    if probe:
        seen = check_machine(choice, job, subject, question)
        examined, priced = ProbeAssessment(seen, is_told), seen.fit
        probed = seen.tiny.provenance.device if seen.tiny else None
        model = model.on(probed) if probed else model
        _take_probe(case, examined, is_told)
    budget_bytes = choice.budget or (examined.free_bytes if examined else None)
    if question:
        priced = replace(priced or _modelled_fit(model, question, budget_bytes), transform=subject)
        if budget_bytes is None and model.target.card and not priced.fits:
            budget_bytes = priced.budget_bytes  # others may have held some, but it has no more
        # With no budget there is no verdict, and so none that could flip.
        case.notes += priced.notes if budget_bytes else model.notes(priced.provenance.device)
        idle = examined.idle_bytes if examined and not choice.budget else None
        case.evidence += fit_evidence(priced, budget_bytes is not None, idle)

    ranking = rank(case.evidence, case.framework)
    if case.is_guessed:
        ranking = ranking._replace(decided=False)
    unanswered = _questions_for(case, ranking)
    return ExplainResult(
        summary=case.summary,
        statuses=case.statuses,
        causes=ranking.causes,
        decided=ranking.decided,
        question=QUESTIONS[unanswered[0]].text if unanswered else _ask_when(case, ranking),
        errors=tuple(case.errors),
        symptoms=tuple(case.symptoms),
        framework=case.framework,
        when=when,
        fit=priced,
        budget_bytes=budget_bytes,
        probe=examined.probe if examined else None,
        source=MEASURED if examined and examined.reached_gpu else MODELLED,
        provenance=Provenance(probed) if probed else None,
        notes=tuple(case.notes),
        lint=linted,
        questions=describe_questions(unanswered, answers, case.evidence, case.framework),
        ruled_out=ranking.ruled_out,
        settled_by=settling_tool(ranking.causes),
    )


def _modelled_fit(model: Model, question: FitQuestion, budget_bytes: int | None) -> FitResult:
    if budget_bytes == 0:  # a full card, which would be taken for no budget
        budget_bytes = 1
    return answer_fit(Estimator.modelled(model, budget_bytes), question)


def _case_of(
    reading: ParsedLog, symptoms: list[str], words: str, when: str | None, answers: Answers
) -> CollectedEvidence:
    chosen = [answers[FAILURE]] if FAILURE in answers else []
    case = collect_evidence(reading, [*symptoms, *chosen], words, when)
    is_open = not case.has_failure or (case.is_guessed and not case.is_wrong_result)
    if answers and is_open:  # the other questions are asked only of a wrong result
        case = collect_evidence(reading, ["wrong-values"], words, when)
    case.evidence += answer_evidence(answers)
    return case


def _questions_for(case: CollectedEvidence, ranking: Ranking) -> list[str]:
    if case.prose and not case.has_failure:
        return [FAILURE]
    if ranking.decided:
        return []
    about_the_result = open_questions(case.evidence, ranking) if case.is_wrong_result else ()
    return [FAILURE, *about_the_result] if case.is_guessed else list(about_the_result)


def _ask_when(case: CollectedEvidence, ranking: Ranking) -> str | None:
    knows_when = any(piece.kind == "when" for piece in case.evidence)
    return _ASK_WHEN if len(ranking.causes) > 1 and not (ranking.decided or knows_when) else None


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
    """The code's transform, unless another was given or a message states one."""
    case.evidence += code_evidence(code, linted, case)
    if not case.has_failure:
        lacking = case.summary if case.prose else "No cuFFT error in this text"
        case.summary = f"{lacking}, so only its code can speak"
        return None
    if reading.size and reading.size.line in code.shown:
        reading.size = None  # the reading of the code knows its type and placement too
    if given or reading.size or not (found := heaviest_transform(code, linted)):
        return None
    largest = ", the largest there" if len({t.transform for t in linted.transforms}) > 1 else ""
    case.notes.append(f"The size is that of the plan on line {found.line} of the code{largest}.")
    return found.transform


def _take_probe(case: CollectedEvidence, examined: ProbeAssessment, is_told: bool) -> None:
    if case.has_failure or not is_told:
        case.evidence += examined.evidence
    if not is_told:
        case.summary = examined.probe.summary
    elif not examined.reached_gpu:
        case.notes.append(
            "The probe left the ranking as it was, since a machine with no NVIDIA driver says "
            "nothing about a failure elsewhere. Probe where the job ran. If it ran here, the "
            "missing driver is the cause."
        )
    elif case.has_failure:
        case.notes.append(
            "The ranking takes it that the failure was on this machine, in this environment. The "
            "probe sees the card as it is now, and tries fftscope's cuFFT, which may not be "
            "the job's."
        )
