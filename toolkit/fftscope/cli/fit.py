"""`fftscope fit`."""

import fftscope
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag, Shape, shape_text


@command(
    fftscope.fit,
    via=Flag("Count this framework's copies too.", "cufft|cupy|torch"),
    plans=Flag("Like plans alive at once.", "N"),
    confirm=Flag("Run the remedies on the GPU."),
)
def fit(call: Invocation, shape: Shape) -> object:
    """Say whether a transform fits, why, and what to change."""
    return call(shape_text(shape))
