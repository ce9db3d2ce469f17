"""What `fit` is asked about: a cuFFT transform, or a framework's call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fftscope.core.amounts import parse_count, parse_shape
from fftscope.core.array_layout import BATCH_WITH_AXES, is_data_array, parse_axes
from fftscope.core.errors import InputError
from fftscope.core.layout import LAYOUT_ARGUMENTS
from fftscope.core.transform import Transform, TransformLike, as_transform, choose
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.predict import PREDICTED_FRAMEWORKS
from fftscope.tools.fit.framework_release import NAMED_RELEASES, FrameworkRelease, choose_release

_MOST_PLANS = 1_000_000
_MOST_STAGES = 100
_DIRECT = FrameworkRelease("cufft", "cufft")

Stages = Transform | str | Sequence[TransformLike]


@dataclass(frozen=True)
class FitQuestion:
    subject: Transform | ArrayFft | tuple[Transform, ...]  # the last is a pipeline
    release: FrameworkRelease = _DIRECT
    plans: int = 1

    @property
    def via(self) -> str:
        return self.release.via


def pose(
    transform: TransformLike, via: str, plans: int | str, then: Stages | None, **keywords: Any
) -> FitQuestion:
    """`keywords` are `Transform`'s."""
    routes = ("cufft", *PREDICTED_FRAMEWORKS, *NAMED_RELEASES)
    is_pytorch = isinstance(via, str) and via.strip().lower() == "pytorch"
    release = choose_release("torch" if is_pytorch else choose(via, routes, "route for via"))
    via, count = release.via, parse_count(plans, "number of plans")
    if not 1 <= count <= _MOST_PLANS:
        raise InputError(f"The number of plans must be from 1 to {_MOST_PLANS:,}, not {count}.")
    if count > 1 and via != "cufft":
        raise InputError(f"{via} manages its own plans, so they cannot be counted. Drop --plans.")
    if later := _later_stages(then):
        if via != "cufft" or count > 1:
            raise InputError("A pipeline lists its own cuFFT plans. Drop --via and --plans.")
        return FitQuestion((as_transform(transform, **keywords), *later))
    if via == "cufft":
        return FitQuestion(as_transform(transform, **keywords), plans=count)
    return FitQuestion(_framework_call(transform, via, keywords), release)


def _later_stages(then: Stages | None) -> list[Transform]:
    if then is None:
        return []
    if isinstance(then, Transform | str):
        then = [then]
    if not isinstance(then, list | tuple) or any(isinstance(each, int) for each in then):
        # (64, 64) could be one stage or two.
        raise InputError(
            f"then takes a list of Transforms, one for each later stage, not {then!r}."
        )
    if len(then) >= _MOST_STAGES:
        raise InputError(f"A pipeline has at most {_MOST_STAGES} stages, not {len(then) + 1}.")
    if any(isinstance(each, str) and "--" in each for each in then):
        raise InputError("Flags are for the command line. Give each stage as a Transform.")
    return [as_transform(each) for each in then]


def _framework_call(transform: TransformLike, via: str, keywords: dict[str, Any]) -> ArrayFft:
    """Its shape is a whole array's, which may be no transform's."""
    axes, others = keywords["axes"], keywords | {"axes": None}
    has_layout = isinstance(transform, Transform) and transform.layout
    if has_layout or any(keywords[name] is not None for name in LAYOUT_ARGUMENTS):
        raise InputError(
            f"{via} lays out its own plans. Give the array's shape and --axes, or drop --via."
        )
    if is_data_array(transform):
        raise InputError(
            f"With via, give the array's shape, kind and precision in place of the array. {via}'s "
            "copies are then predicted as if it were in C order."
        )
    if isinstance(transform, Transform):
        shape, given = transform.shape, as_transform(transform, shape=1, **others)
    else:
        shape, given = parse_shape(transform), as_transform(1, **others)
    if axes is None:
        leading = (given.batch,) if given.batch > 1 else ()
        axes, shape = range(-len(shape), 0), (*leading, *shape)
    elif given.batch > 1:
        raise InputError(BATCH_WITH_AXES)
    return ArrayFft(shape, parse_axes(axes, len(shape)), given.kind, given.precision)


def as_plain_transform(call: ArrayFft) -> Transform:
    """The one plan that does `call` in place. If there is none, an `InputError` says why."""
    return Transform(call.shape, 1, call.kind, call.precision, axes=call.axes)
