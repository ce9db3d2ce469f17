"""`fftscope.hand_in`. It stands above the course because it needs `reporting` for its page."""

from fftscope.core.errors import InputError, RecordError
from fftscope.core.provenance import now
from fftscope.core.records import StrPath, check_writable, user_path
from fftscope.core.text import printable
from fftscope.core.version import __version__
from fftscope.course.progress.hand_in import HandInResult, file_names, learner_name, new_id
from fftscope.course.progress.progress import progress
from fftscope.course.progress.store import VARIABLE
from fftscope.reporting import report

_SELF_REPORTED = (
    "This is self-reported: the checks ran on the learner's own machine, and these files can be "
    "edited."
)


def hand_in(name: str, folder: StrPath = ".", *, overwrite: bool = False) -> HandInResult:
    """Write your progress, with your code, as a page and a record in `folder`.

    If you have handed in before, the new files are numbered. With `overwrite` they never are.
    """
    name, standing = learner_name(name), progress()
    if not any(exercise.attempts for exercise in standing.exercises):
        raise InputError(
            f"There is nothing to hand in: {standing.folder} has no check that can be read. "
            f"Do this in the folder of your notebooks, or set {VARIABLE}."
        )
    page, record = file_names(name, user_path(folder), overwrite)
    for path in (page, record):
        check_writable(path, overwrite=overwrite)
    result = HandInResult(
        id=new_id(),
        name=name,
        written=now(),
        exercises=standing.exercises,
        unread=standing.unread,
        page_file=printable(str(page)),
        record_file=printable(str(record)),
        fftscope_version=__version__,
        notes=(_SELF_REPORTED,),
    )
    result.save(record, overwrite=overwrite)
    try:
        report(result, page, overwrite=overwrite)
    except RecordError as error:
        raise RecordError(f"{error} The record, {record}, was written.") from error
    return result
