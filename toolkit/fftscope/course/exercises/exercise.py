"""`fftscope.exercise`: runs a learner's function in a scope, and checks it."""

import copy
import inspect
import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fftscope.core.amounts import parse_count
from fftscope.core.errors import InputError
from fftscope.core.provenance import Source
from fftscope.core.records import Record
from fftscope.core.transform import choose
from fftscope.course.calls import corrupt_row
from fftscope.course.exercises import judge
from fftscope.course.exercises.answers import (
    Answer,
    CutShortError,
    PythonAnswer,
    c_answer,
)
from fftscope.course.exercises.c_forms import c_form, c_solution
from fftscope.course.exercises.crossings import Crossings
from fftscope.course.exercises.resident import resident_problem
from fftscope.course.exercises.tasks import TASKS, ExerciseInput
from fftscope.course.progress.attempt import Language
from fftscope.course.progress.store import remember
from fftscope.course.scope import Scope, ScopeResult, scope_on
from fftscope.course.simulate.result import Problem
from fftscope.course.simulate.source import ProgramText
from fftscope.jobs.choice import BACKENDS, DeviceChoice, choose_device
from fftscope.jobs.job import Job
from fftscope.model.choose import choose_model
from fftscope.model.model import Model
from fftscope.model.profile import ProfileLike
from fftscope.model.target import VersionLike


@dataclass(frozen=True)
class CheckResult(Record):
    record_kind: ClassVar[str] = "check"

    exercise: str
    passed: bool
    source: Source
    problems: tuple[str, ...]
    hint: str | None
    scope: ScopeResult
    notes: tuple[str, ...] = ()
    # Each of the rest is None in a record from fftscope 1.0.
    language: Language | None = None
    code: str | None = None  # the answer's source, if it can be found
    output: str | None = None  # what an answer in C printed
    program_problems: tuple[Problem, ...] | None = None  # why it did not build, or not return
    solution: str | None = None  # unless it passed

    def __bool__(self) -> bool:
        """So that `assert exercise.check(answer)` is a test."""
        return self.passed


class SourceCode(str):
    """It shows as code in a notebook."""

    language = "python"

    def _repr_markdown_(self) -> str:
        return f"```{self.language}\n{self}```"

    def __repr__(self) -> str:
        return str(self)


class Exercise:
    def __init__(self, name: str, backend: str, device: int | str, model: Model) -> None:
        self.name = choose(name, tuple(TASKS), "exercise")
        self._task = TASKS[self.name]
        self._backend = choose(backend, BACKENDS, "backend")
        self._device = parse_count(device, "device")
        self._model = model

    def check(self, answer: Callable[..., Any] | str) -> CheckResult:
        """Call `answer(gpu, ...)` on fresh random inputs, and judge what it did.

        An answer in C is given as its source. The outcome is kept for `fftscope.progress`.
        """
        if isinstance(answer, str):
            return self._check(ProgramText.of_text(answer))
        if not callable(answer):
            raise InputError("check takes your function itself: check(f), not check(f(...)).")
        return self._check(answer)

    def solution(self, language: str = "python") -> SourceCode:
        """A worked solution, in "python" or "c", ready to paste."""
        if choose(language, ("python", "c"), "language") == "c":
            code = SourceCode(c_solution(self.name))
            code.language = "c"
            return code
        function = self._task.solution  # whose annotations name types that a cell lacks
        _, body = re.split(r" -> \w+:\n", inspect.getsource(function), maxsplit=1)
        parameters = ", ".join(inspect.signature(function).parameters)
        return SourceCode(f"def {function.__name__}({parameters}):\n{body}")

    def _check(self, given: Callable[..., Any] | ProgramText) -> CheckResult:
        choice = choose_device(Job(), self._backend, self._device, self._model, self._task.budget)
        # The line that says "modelled" is enough: a lesson need not explain it at every check.
        choice = replace(choice, fallback_reason=None)
        with (
            c_answer(self.name, given, choice.model.cufft_version)
            if isinstance(given, ProgramText)
            else nullcontext(PythonAnswer(given))
        ) as answer:
            for case in self._task.cases(np.random.default_rng()):
                if not (result := self._try(answer, case, choice)):
                    break
        unsaved = remember(
            self.name, answer.language, answer.code, result.passed, result.problems, result.source
        )
        return replace(result, notes=(*result.notes, unsaved)) if unsaved else result

    def _try(self, answer: Answer, case: ExerciseInput, choice: DeviceChoice) -> CheckResult:
        cut_short = None
        with scope_on(choice, case.warm, kind=answer.scope_kind) as gpu:
            notes = [corrupt_row(gpu, *case.faulty_row)] if case.faulty_row else []
            try:
                problem = _result_problem(gpu, answer, case)
            except CutShortError as error:
                problem, cut_short = str(error), error
        # What it still held then is no leak, and the hint is about another mistake.
        report = gpu._report(is_cut_short=cut_short is not None)
        mistyped = judge.mistyped_upload(gpu) if problem and not cut_short else None
        problems = [mistyped or problem] if problem else []
        problems += judge.call_problems(report)
        if not (cut_short or problems):
            problems += judge.shortcuts(self._task, case, gpu)
        if (most := self._task.most_bytes) and report.peak_bytes > most:
            problems.append(judge.peak_problem(most))
        wants_hint = problems and not mistyped and (report.findings or not cut_short)
        return CheckResult(
            exercise=self.name,
            passed=not problems,
            source=report.source,
            problems=tuple(problems),
            hint=self._hint(answer.language) if wants_hint else None,
            scope=report,
            notes=(*notes, *answer.notes, *report.notes),
            language=answer.language,
            code=answer.code,
            output=answer.output,
            program_problems=cut_short.problems if cut_short else (),
            solution=str(self.solution(answer.language)) if problems else None,
        )

    def _hint(self, language: Language) -> str:
        return (c_form(self.name).hint if language == "c" else None) or self._task.hint


def _result_problem(gpu: Scope, answer: Answer, case: ExerciseInput) -> str | None:
    if case.resident is not None:
        return resident_problem(gpu, answer, case, case.resident)
    crossings = Crossings()
    if case.meant:
        gpu._on_crossing = crossings.add
    # A copy, so that changing an input cannot change the answer expected.
    result = answer(gpu, *copy.deepcopy(case.arguments))
    if problem := judge.answer_problem(result, case.expected, case.meant):
        return problem
    results = result if isinstance(case.expected, list) else [result]
    if case.meant and not all(map(crossings.was_computed, results)):
        return "Its values are right, but they are not those that the device computed."
    return None


def exercise(
    name: str,
    *,
    backend: str = "auto",
    device: int | str = 0,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
) -> Exercise:
    """One of the course's exercises, with its `check` and its `solution`."""
    return Exercise(name, backend, device, choose_model(profile, cuda, cufft, card))
