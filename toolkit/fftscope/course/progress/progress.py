"""`fftscope.progress`: where a learner stands in each exercise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from fftscope.core.records import Record
from fftscope.core.text import printable
from fftscope.course.exercises.tasks import TASKS
from fftscope.course.progress.attempt import Attempt, Language
from fftscope.course.progress.store import VARIABLE, recall, store_folder

Outcome = Literal["passed", "tried", "not begun"]


@dataclass(frozen=True)
class ExerciseProgress:
    name: str
    lesson: str | None  # None for an exercise that this course does not have
    outcome: Outcome
    attempts: tuple[Attempt, ...]  # for each language, the latest pass, or else the latest failure

    def __post_init__(self) -> None:
        """A stored outcome must be the one that its attempts show."""
        is_own = all(attempt.exercise == self.name for attempt in self.attempts)
        if not is_own or self.outcome != _outcome_of(self.attempts):
            raise ValueError(f"the outcome of {self.name!r:.40} is not that of its attempts")

    def is_passed_in(self, language: Language) -> bool:
        return any(each.passed and each.language == language for each in self.attempts)


@dataclass(frozen=True)
class ProgressResult(Record):
    record_kind: ClassVar[str] = "progress"

    exercises: tuple[ExerciseProgress, ...]
    folder: str
    unread: tuple[str, ...]  # what is wrong with each file that could not be read
    notes: tuple[str, ...] = ()


def progress() -> ProgressResult:
    """Which exercises are passed, tried or not begun, by the checks made in this folder."""
    folder = store_folder()
    attempts, unread = recall(folder)
    unknown = sorted({attempt.exercise for attempt in attempts} - TASKS.keys())
    exercises = tuple(_standing(name, attempts) for name in (*TASKS, *unknown))
    note = f"Each check is kept in {folder}."
    if not attempts and not unread:
        note = (
            f"No check is kept in {folder} yet. If you have made some, ask in the folder of those "
            f"notebooks (by default, cd fftscope-notebooks), or set {VARIABLE}."
        )
    return ProgressResult(exercises, printable(str(folder)), tuple(unread), (printable(note),))


def _standing(name: str, attempts: Sequence[Attempt]) -> ExerciseProgress:
    own = [attempt for attempt in attempts if attempt.exercise == name]
    own.sort(key=lambda attempt: (attempt.passed, attempt.checked))
    best = {attempt.language: attempt for attempt in own}  # the last of each language stays
    kept = tuple(sorted(best.values(), key=lambda attempt: not attempt.passed))
    lesson = TASKS[name].lesson if name in TASKS else None
    return ExerciseProgress(name, lesson, _outcome_of(kept), kept)


def _outcome_of(attempts: Sequence[Attempt]) -> Outcome:
    if any(attempt.passed for attempt in attempts):
        return "passed"
    return "tried" if attempts else "not begun"
