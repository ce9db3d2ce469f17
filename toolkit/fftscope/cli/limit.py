"""`fftscope limit`."""

from typing import Annotated

from typer import Argument

import fftscope
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag, shape_text

_SHAPE = Argument(metavar="[SHAPE]", help="With --vary: the shape to start from.")


@command(
    fftscope.limit,
    rank=Flag("Find the largest edge of this many axes.", "1|2|3"),
    vary=Flag("Find the largest batch of SHAPE, or its largest edge.", "batch|size"),
)
def limit(call: Invocation, shape: Annotated[list[str] | None, _SHAPE] = None) -> object:
    """Find the largest size or batch that fits, and the one up to which all do."""
    return call(shape_text(shape) if shape else None)
