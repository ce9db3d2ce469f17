"""What `fit` says of time: one execution, why it takes that long, and faster sizes nearby."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fftscope.core.provenance import MODELLED, Source
from fftscope.core.transform import Transform
from fftscope.model.faster import faster_neighbours
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.predict import predict_call
from fftscope.model.remedies import transform_context
from fftscope.model.remedy import RemedyContext, Subject
from fftscope.tools.fit.call_remedies import call_context
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.fit.question import FitQuestion


@dataclass(frozen=True)
class FasterSize:
    """docs/records.md describes each field."""

    transform: Transform | None
    speedup: float
    peak_bytes: int
    source: Source
    seconds: float
    call: ArrayFft | None = None


class Speed(NamedTuple):
    seconds: float | None = None
    reason: str | None = None
    faster: tuple[FasterSize, ...] = ()
    notes: Sequence[str] = ()


def speed_of(estimator: Estimator, question: FitQuestion) -> Speed:
    model, subject = estimator.model, question.subject
    if isinstance(subject, tuple):
        times = [model.seconds(stage) for stage in subject]
        share, slowest = max(times) / sum(times), times.index(max(times))
        reason = f"Stage {slowest + 1} is the slowest, with {share:.0%} of the time."
        return Speed(sum(times), reason, notes=model.time_notes(subject))
    if isinstance(subject, Transform):
        context = transform_context(
            subject, estimator.price, model, estimator.budget, question.plans
        )
        seconds, faster = model.seconds(subject), _faster_sizes(context)
        reason = model.duration(subject).reason
    else:
        executed = predict_call(question.via, subject, model.footprint).executed
        seconds = sum(map(model.seconds, executed))
        faster = _faster_sizes(call_context(estimator, subject, question.via))
        reason = f"That is cuFFT's part alone, without {question.via}'s own copies and scaling."
    return Speed(seconds, reason, faster, model.time_notes([subject]))


def _faster_sizes(context: RemedyContext[Subject]) -> tuple[FasterSize, ...]:
    seconds = context.seconds(context.subject)
    return tuple(
        FasterSize(
            transform=each.subject if isinstance(each.subject, Transform) else None,
            speedup=seconds / each.seconds,
            peak_bytes=each.footprint.peak_bytes,
            source=MODELLED,
            seconds=each.seconds,
            call=each.subject if isinstance(each.subject, ArrayFft) else None,
        )
        for each in faster_neighbours(context)
    )
