"""`fftscope lint`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import fftscope
from fftscope.cli import options, terminal
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag
from fftscope.core.records import user_path
from fftscope.tools.lint.files import SourceFiles

_PATHS = Argument(
    metavar="PATH...",
    help="C, C++ or CUDA files, folders of them, or a post that holds code. - is standard input.",
)


@command(
    fftscope.lint,
    fail_on=options.FAIL_ON,
    allow_no_cufft=Flag("Exit 0 if the source never calls cuFFT, as a commit hook needs."),
    cuda=Flag("Price plans for this CUDA, such as 12.4. By default 13.0.", "VERSION"),
    sarif=Flag("Also write the findings as SARIF.", "FILE", Path),
)
def lint(call: Invocation, paths: Annotated[list[str] | None, _PATHS] = None) -> object:
    """Read source code, and name its cuFFT mistakes by file and line."""
    given = [
        terminal.standard_input("code") if path == "-" else path
        for path in dict.fromkeys(paths or ())
    ]
    if call.output and user_path(call.output).exists():
        named = (user_path(each) for each in given if isinstance(each, str))
        call.will_read(*given, *SourceFiles(named).paths)
    return call(given, overwrite=call.overwrite)
