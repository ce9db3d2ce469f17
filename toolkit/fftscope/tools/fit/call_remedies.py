"""The remedies for a framework's call."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from fftscope.core.errors import InputError
from fftscope.core.layout_pattern import varied
from fftscope.core.provenance import MODELLED
from fftscope.core.status import succeeded
from fftscope.model import remedies, splits
from fftscope.model.frameworks.array_fft import ArrayFft
from fftscope.model.frameworks.predict import predict_call
from fftscope.model.remedy import Remedy, RemedyContext
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.fit.framework_release import FrameworkRelease
from fftscope.tools.fit.question import as_plain_transform


def call_context(estimator: Estimator, call: ArrayFft, rules: str) -> RemedyContext[ArrayFft]:
    model = estimator.model
    modelled = cache(lambda changed: predict_call(rules, changed, model.footprint))
    return RemedyContext(
        call,
        call.axes,
        lambda changed: predict_call(rules, changed, estimator.price).footprint,
        lambda changed: modelled(changed).footprint,
        lambda changed: sum(map(model.seconds, modelled(changed).executed)),
        estimator.budget,
    )


def call_remedies(
    estimator: Estimator, call: ArrayFft, release: FrameworkRelease
) -> Iterator[Remedy]:
    context, via = call_context(estimator, call, release.rules), release.via
    for offers in (
        splits.split_call,
        remedies.real_transform,
        remedies.smooth_size,
        remedies.lower_precision,
    ):
        yield from (replace(remedy, source=MODELLED) for remedy in offers(context))
    try:
        direct = as_plain_transform(call)
    except InputError:  # no one plan covers these axes in place
        pass
    else:
        footprint = estimator.price(direct)
        if (
            succeeded(footprint.status)
            and footprint.needed_bytes < context.price(call).needed_bytes
        ):
            yield Remedy(
                "in_place",
                f"Call cuFFT directly, in place, which drops the output and {via}'s copies.",
                changes_result=False,
                peak_bytes=footprint.peak_bytes,
                source=footprint.source,
                fits=footprint.fits(estimator.budget),
                caveat="The input is overwritten, and cuFFT does not scale an inverse.",
                parts=(direct,),
                seconds=estimator.model.seconds(direct),
                seconds_source=MODELLED,
                executions=(1,),
            )
        if not estimator.price(varied(direct, batch=1)).fits(estimator.budget):
            for remedy in splits.slabs(direct, estimator.price, estimator.model, estimator.budget):
                yield replace(remedy, advice=f"Call cuFFT directly. {remedy.advice}")
    yield from remedies.more_cards(call.input_bytes + call.output_bytes, estimator.budget)
