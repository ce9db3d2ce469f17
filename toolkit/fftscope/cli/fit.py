"""`fftscope fit`."""

import fftscope
from fftscope.cli.command import Invocation, command
from fftscope.cli.options import Flag, Shape, shape_text
from fftscope.cli.stages import parse_stage


@command(
    fftscope.fit,
    via=Flag(
        "Count this framework's copies too. cupy-14.2 or cupy-14.3 names a release.",
        "cufft|cupy|torch",
    ),
    plans=Flag("Like plans alive at once.", "N"),
    then=Flag(
        'A later stage of a pipeline, as "SHAPE FLAGS". Repeat it for each.', "STAGE", list[str]
    ),
    confirm=Flag("Run the remedies on the GPU, and time them and the faster sizes."),
)
def fit(call: Invocation, shape: Shape) -> object:
    """Say whether a transform fits, how fast it is, and what to change."""
    stages = [parse_stage(text) for text in call.keywords.pop("then") or ()]
    return call(shape_text(shape), then=stages)
