"""`fftscope survey`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import fftscope
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag
from fftscope.cli.terminal import ctrl_c_as_cancel
from fftscope.core.records import user_path
from fftscope.core.text import printable
from fftscope.tools.survey.survey import DEFAULT_PLANS

_PATH = Option("--output", "-o", metavar="PROFILE", help="The profile to write or resume.")


@command(
    fftscope.survey,
    output=None,
    plans=Flag(f"How many random plans; {DEFAULT_PLANS} in a new profile.", "N"),
    seed=Flag("Chooses the plans; 0 in a new profile.", "N"),
    budget=Flag("Pass over plans whose tables need more, such as 2g.", "AMOUNT"),
    timeout=Flag("Pass over a plan after this long.", "SECONDS", float),
)
def survey(call: Invocation, path: Annotated[Path, _PATH]) -> object:
    """Measure this card into a profile, with which the model can speak for it anywhere."""
    try:
        with ctrl_c_as_cancel() as cancel:
            profile = call(path, cancel=cancel)
    except KeyboardInterrupt:
        if user_path(path).exists():
            resume = f"Saved so far in {path}. The same command resumes it."
            print(printable(resume), file=sys.stderr)
        raise
    if not call.json:
        print(printable(f"Saved in {path}"))
    return profile
