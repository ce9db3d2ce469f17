"""`fftscope.lint`."""

import io
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any

from fftscope.core.errors import InputError
from fftscope.core.records import StrPath, check_writable, keeping, user_path, write_atomically
from fftscope.core.text_sources import UnreadableError, read_source_file, read_source_stream
from fftscope.findings.finding import parse_fail_on
from fftscope.jobs.job import Job
from fftscope.model.choose import choose_model
from fftscope.model.profile import ProfileLike
from fftscope.model.target import VersionLike
from fftscope.tools.lint import files
from fftscope.tools.lint.pasted import PASTED_NAME, find_code, mentions_a_call
from fftscope.tools.lint.report import SourceText
from fftscope.tools.lint.result import LintResult
from fftscope.tools.lint.sarif import sarif_text
from fftscope.tools.lint.summary import LintSummary

Input = StrPath | IO[Any]


def lint(
    path: Input | Iterable[Input] = (),
    *,
    text: str | None = None,
    fail_on: str = "warning",
    allow_no_cufft: bool = False,
    sarif: StrPath | None = None,
    overwrite: bool = False,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> LintResult:
    """Name the cuFFT mistakes in C, C++ or CUDA source, without building or running it.

    `path` is a file, a folder or an open file, or several. `text` is code, or a post that holds
    some. With `fail_on="error"`, warnings leave `ok` true, and with `allow_no_cufft` so does
    source that never calls cuFFT. `sarif` names a file for the findings, which is replaced only
    with `overwrite`.
    """
    threshold, job = parse_fail_on(fail_on), Job(progress, cancel)
    summary = LintSummary(choose_model(profile, cuda, cufft, card))
    paths, streams = _inputs(path, text)
    sources = files.SourceFiles(paths)
    if sarif is not None:
        check_writable(sarif, overwrite=overwrite, inputs=[*sources.paths, *streams, profile])
    summary.unread += sources.unread
    inputs: list[Path | IO[Any]] = [*sources.paths, *streams]
    for each in inputs:
        name = files.name_of(each) if isinstance(each, Path) else _name_of_stream(each)
        job.report(f"reading {name}")
        try:
            content = read_source_file(each) if isinstance(each, Path) else read_source_stream(each)
        except UnreadableError as error:
            summary.unread.append(f"{name}: {error}")
            continue
        summary.files += 1
        if "cufft" not in content.lower():
            continue
        if isinstance(each, Path) and files.is_source(each):
            summary.add_source(SourceText(name, content), _header(sources.header_of(each), summary))
        elif code := find_code(content):
            summary.add_pasted(name, code)
        elif mentions_a_call(content):
            summary.unread.append(f"{name}: it names a cuFFT call, but no C statement was found")
    result = summary.result(threshold, allow_no_cufft)
    if sarif is not None:
        with keeping(result):
            write_atomically(sarif, sarif_text(result), overwrite=overwrite)
    return result


def _inputs(path: Any, text: str | None) -> tuple[list[Path], list[IO[Any]]]:
    is_one = isinstance(path, str | bytes | os.PathLike) or hasattr(path, "read")
    given = [path] if is_one or not isinstance(path, Iterable) else list(path)
    if text is not None:
        if given:
            raise InputError("Give either a path or text=, not both.")
        if not isinstance(text, str):
            raise InputError(f"text must be a string, not {type(text).__name__}.")
        given = [io.StringIO(text)]
    if not given or "" in given:
        raise InputError(
            "There is nothing to read. Give files or folders, or - for standard input."
        )
    streams = [each for each in given if hasattr(each, "read")]
    return [user_path(each) for each in given if not hasattr(each, "read")], streams


def _name_of_stream(stream: IO[Any]) -> str:
    name = getattr(stream, "name", None)
    return files.name_of(Path(name)) if isinstance(name, str) else PASTED_NAME


def _header(path: Path | None, summary: LintSummary) -> SourceText | None:
    if path is None:
        return None
    try:
        return SourceText(files.name_of(path), read_source_file(path))
    except UnreadableError as error:
        summary.unread.append(f"{files.name_of(path)}: {error}")
        return None
