"""`fftscope simulate`."""

from typing import Annotated

from typer import Argument

import fftscope
from fftscope.cli import terminal
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import FAIL_ON, Flag

_FILE = Argument(metavar="FILE", help="C, C++ or CUDA host code. - is standard input.")
_WORDS = Argument(metavar="[-- ARGUMENT...]", help="The program's own arguments.")


@command(
    fftscope.simulate,
    fail_on=FAIL_ON,
    timeout=Flag("Stop the program after this long, and report.", "SECONDS", float),
)
def simulate(
    call: Invocation, file: Annotated[str, _FILE], words: Annotated[list[str] | None, _WORDS] = None
) -> object:
    """Compile and run a host program with or without a GPU, and name its cuFFT mistakes."""
    source = terminal.standard_input("code") if file == "-" else file
    call.will_read(source, *(words or ()))
    return call(source, arguments=words or ())
