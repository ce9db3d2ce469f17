"""`fftscope sweep`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument

import fftscope
from fftscope.cli import terminal
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag, shape_text
from fftscope.core.errors import InputError

_SHAPES = Argument(metavar="SHAPE...", help="Such as 1000 1024, or 500x500 512x512.")


def _split_shapes(text: str) -> list[str]:
    """A space parts two shapes, unless it is beside a sign or within brackets."""
    joined = re.sub(r"\s*([xX×*^]|<<)\s*", r"\1", text)
    shapes: list[str] = re.findall(r"(?:[A-Za-z][A-Za-z.]*)?[(\[].*?[)\]]+|\S+", joined)
    if any("," in shape and shape[-1] not in ")]" for shape in shapes):
        raise InputError(
            f"{text!r} is ambiguous: a comma may separate sizes, axes or thousands. "
            "Write 1000 1024 for two lengths, or 256x256 for one shape."
        )
    return shapes


@command(
    fftscope.sweep,
    vary=Flag("Go through a range of this, or of one axis.", "size|batch|AXIS"),
    from_=Flag("The start of the range.", "A", spellings=("--from",)),
    to=Flag("The end of the range.", "B"),
    points=Flag("How many; by default all of up to 200, or else 50.", "N"),
    csv=Flag("Also write the rows here.", "FILE", Path),
    plot=Flag("Also draw them here.", "PNG", Path),
)
def sweep(call: Invocation, shapes: Annotated[list[str] | None, _SHAPES] = None) -> object:
    """Measure memory and time over several sizes or batches."""
    text = shape_text(shapes) if shapes else ""
    with terminal.ctrl_c_as_cancel() as cancel:
        return call(*_split_shapes(text), overwrite=call.overwrite, cancel=cancel)
