"""`fftscope.simulate`."""

import threading
from collections.abc import Iterable
from typing import IO, Any

from fftscope.core.errors import InputError
from fftscope.core.processes import command_words
from fftscope.core.reading_notes import says_how_it_read
from fftscope.core.records import StrPath
from fftscope.core.text import listed
from fftscope.course.scope import scope_on
from fftscope.course.simulate.compiler import find_compiler
from fftscope.course.simulate.program import built
from fftscope.course.simulate.program_scope import ProgramScope
from fftscope.course.simulate.result import SimulateResult
from fftscope.course.simulate.source import ProgramText
from fftscope.findings.finding import any_fails, parse_fail_on, unhandled
from fftscope.findings.leak_rules import CUT_SHORT
from fftscope.jobs.choice import choose_device
from fftscope.jobs.job import Job, Progress
from fftscope.model.choose import choose_model
from fftscope.model.profile import ProfileLike
from fftscope.model.target import VersionLike

DEFAULT_SECONDS = 60.0

_UNCHECKED = "whether buffers are filled", "host memory"
_PINNED = "whether the host waits for a copy to pinned memory, which holds NaN until it does"
_RACE = "A race is found from the order of the calls. It spoils no value here, as it may on a GPU."


@says_how_it_read
def simulate(
    path: StrPath | IO[Any] | None = None,
    *,
    text: str | None = None,
    arguments: str | Iterable[object] = (),
    budget: int | str | None = None,
    fail_on: str = "warning",
    backend: str = "auto",
    device: int | str = 0,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
    enforce: str | None = None,
    timeout: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> SimulateResult:
    """Compile and run C or C++ host code, with its CUDA and cuFFT calls recorded and judged.

    The program runs in its own process, with your rights. `arguments` are its command line.
    """
    source, words = _source(path, text), command_words(arguments, "arguments")
    mildest, job = parse_fail_on(fail_on), Job(progress, cancel, timeout)
    model, compiler = choose_model(profile, cuda, cufft, card), find_compiler()
    choice = choose_device(job, backend, device, model, budget, enforce)
    with (
        built(compiler, source, choice.model.cufft_version, job) as program,
        scope_on(choice, kind=ProgramScope) as gpu,
    ):
        run = None if program.problems else program.run(gpu, job, words)
    session = run.session if run else None
    exit_code = session.exit_code if session else None
    report = gpu.report_at_exit(is_cut_short=exit_code != 0)
    problems = (run.problem,) if run and run.problem else program.problems
    why_not_real = session.memory.why_not_real if session else None
    notes = [*(session.notes if session else ()), *report.notes]
    if any(finding.kind == "race" for finding in report.findings):
        notes.insert(0, _RACE)
    if exit_code != 0 and session and (gpu.plans or session.memory.buffers.by_start):
        notes.insert(0, CUT_SHORT)
    if why_not_real:
        notes.insert(0, f"The program's values are not real, since {why_not_real}.")
    failures = unhandled(report.other_failures, has_succeeded=exit_code == 0)
    if report.other_failures and not failures:
        places = listed(dict.fromkeys(str(call.where) for call in report.other_failures))
        notes.insert(0, f"Memory ran out at {places}. The program exited with 0 all the same.")
    unchecked = [*(report.unchecked or ()), *_UNCHECKED]
    if session and session.memory.has_deferred:
        unchecked.append(_PINNED)
    is_clean = not (any_fails(report.findings, mildest) or failures)
    return SimulateResult(
        ok=exit_code == 0 and is_clean and not problems,
        source=report.source,
        program=source.name,
        exit_code=exit_code,
        output=run.output if run else "",
        problems=problems,
        findings=report.findings,
        other_failures=failures,
        calls=session.calls if session else 0,
        budget_bytes=report.budget_bytes,
        enforcement=report.enforcement,
        peak_bytes=report.peak_bytes,
        spilled_bytes=report.spilled_bytes,
        values_are_real=not why_not_real,
        timeline=report.timeline,
        compiler=compiler.name,
        fail_on=mildest,
        unchecked=tuple(unchecked),
        provenance=report.provenance,
        notes=tuple(notes),
    )


def _source(path: Any, text: object) -> ProgramText:
    if isinstance(path, ProgramText):  # a cell, which has its own name
        return path
    if (path is None) == (text is None):
        raise InputError("Give either a source file, or its code as text=.")
    if text is None:
        return (
            ProgramText.of_stream(path, "<stdin>")
            if hasattr(path, "read")
            else ProgramText.of_file(path)
        )
    if not isinstance(text, str):
        raise InputError(f"text must be a string of C or C++, not {type(text).__name__}.")
    return ProgramText.of_text(text)
