"""`fftscope.trace`."""

import math
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from fftscope.core.disk import scratch_folder
from fftscope.core.errors import InputError
from fftscope.core.processes import command_words
from fftscope.core.records import StrPath
from fftscope.findings.finding import parse_fail_on
from fftscope.jobs.job import Job
from fftscope.model.choose import choose_model
from fftscope.model.profile import ProfileLike
from fftscope.tools.trace.build import interposer
from fftscope.tools.trace.judging import judge_saved, summarise_stores
from fftscope.tools.trace.launch import launch, traced_environment
from fftscope.tools.trace.neighbours import OtherProcessMonitor
from fftscope.tools.trace.result import TraceResult


def trace(
    command: StrPath | Sequence[StrPath] = (),
    *,
    saved: StrPath | TraceResult | None = None,
    fail_on: str = "warning",
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    stdout: int | IO[Any] | None = None,
    profile: ProfileLike = None,
    timeout: float | None = None,
    cancel: threading.Event | None = None,
) -> TraceResult:
    """Run an unmodified program, and name the mistakes in its cuFFT calls.

    `command` is a list of words, or text that is split as a shell would; no shell runs it. `cwd`,
    `env` and `stdout` are as in `subprocess.run`. After `timeout` seconds the program is killed,
    and what it did until then is reported. Modelled figures are for the card of `profile`.
    With `fail_on="error"`, warnings leave `ok` true. In place of a command, `saved` names an
    earlier trace, whose calls are judged again by today's rules.
    """
    threshold, model = parse_fail_on(fail_on), choose_model(profile)
    if saved is not None:
        if command:
            raise InputError(
                "Give either a command or a saved trace: a saved one is not run again."
            )
        return judge_saved(saved, model, threshold)
    words = command_words(command, "command")
    if not words or not words[0]:
        raise InputError("There is no command to trace. Write: fftscope trace -- ./program ARGS")
    job = Job(cancel=cancel, timeout=math.inf if timeout is None else timeout)
    if isinstance(stdout, int) and stdout == subprocess.PIPE:
        raise InputError("Nothing would read a pipe. Give stdout an open file.")
    library, neighbours = interposer(), OtherProcessMonitor()
    with scratch_folder("fftscope-trace-") as folder:
        environment = traced_environment(os.environ if env is None else env, library, folder)
        ended = launch(words, environment, cwd, stdout, job, neighbours.poll)
        summary = summarise_stores(sorted(Path(folder).glob("*")), neighbours, model)
    return summary.result(words, ended, threshold)
