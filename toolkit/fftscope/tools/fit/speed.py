"""What `fit` says of time: one execution, why it takes that long, and faster sizes nearby."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fftscope.core.amounts import format_shape
from fftscope.core.provenance import MODELLED, Source, time_source
from fftscope.core.transform import Transform
from fftscope.model.faster import faster_neighbours
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.model import Model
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
        return _with_faster_sizes(context, model.duration(subject).reason, model)
    reason = f"That is cuFFT's part alone, without {question.via}'s own copies and scaling."
    return _with_faster_sizes(
        call_context(estimator, subject, question.release.rules), reason, model
    )


def _with_faster_sizes(context: RemedyContext[Subject], reason: str, model: Model) -> Speed:
    seconds = context.seconds(context.subject)
    notes: list[str] = model.time_notes([context.subject])
    neighbours = faster_neighbours(context)
    if neighbours and not (best := neighbours[0]).footprint.fits(context.budget):
        source = time_source(MODELLED, model.is_time_inferred)
        note = (
            f"Padding to {format_shape(best.subject.shape)} would be {seconds / best.seconds:.1f} "
            f"times as fast ({source}), but that does not fit."
        )
        return Speed(seconds, reason, (), [note, *notes])
    faster = (
        FasterSize(
            transform=each.subject if isinstance(each.subject, Transform) else None,
            speedup=seconds / each.seconds,
            peak_bytes=each.footprint.peak_bytes,
            source=MODELLED,
            seconds=each.seconds,
            call=each.subject if isinstance(each.subject, ArrayFft) else None,
        )
        for each in neighbours
    )
    return Speed(seconds, reason, tuple(faster), notes)
