"""Whether a transform fits, why, and the remedies."""

from collections.abc import Iterator

from fftscope.core.amounts import (
    KIB,
    MIB,
    format_bytes,
    format_need_and_budget,
    format_seconds,
    format_shape,
)
from fftscope.core.plan_call import layout_arguments, plan_call
from fftscope.core.primes import format_factors, largest_prime_factor
from fftscope.core.provenance import MEASURED, MODELLED, time_source
from fftscope.core.reading_notes import readings_apart
from fftscope.core.status import succeeded
from fftscope.model.remedies import RESIZING_CAVEAT
from fftscope.model.remedy import Remedy
from fftscope.tools.fit.result import FitResult
from fftscope.tools.fit.speed import FasterSize
from fftscope.views.blocks import (
    Block,
    Box,
    Facts,
    Items,
    Notes,
    Paragraph,
    Phrase,
    Span,
    Table,
    Tone,
)
from fftscope.views.kinds import ResultView
from fftscope.views.parts import bullets, exact_bytes, layout_blocks, origin, summary_box

PLANS_HINT = "Each further plan has a work area too, unless they share one. --plans N counts them."
_BUFFERS = "AB"


def describe(result: FitResult) -> Iterator[Block]:
    subject = f"{result.via}.fft.{result.call}" if result.call else str(result.transform)
    if result.stages:
        subject = f"A pipeline of {len(result.stages)} stages"
    if result.plans > 1:
        subject += f", {result.plans:,} plans"
    about = Paragraph(subject), origin(result.source, result.provenance.device), _peak(result)
    yield summary_box(_headline(result), _tone(result), about)
    yield from _stages(result)
    yield bullets(result.reasons)
    yield from layout_blocks(result.transform)
    if result.remedies:
        yield Paragraph("Remedies", "heading")
        yield Items([remedy_lines(result, remedy) for remedy in result.remedies], numbered=True)
    yield from _speed(result)
    notes = list(result.notes)
    if result.stages and not (result.fits or any(remedy.fits for remedy in result.remedies)):
        notes.append("For changes of size or precision, ask fit about the costliest stage alone.")
    is_one_plan = result.via == "cufft" and result.plans == 1 and not result.stages
    if result.remedies and is_one_plan and result.work_bytes > 0:
        notes.append(PLANS_HINT)
    yield Notes(list(dict.fromkeys(notes)))  # an old record has stored the hint


def verdict_box(result: FitResult) -> Box:
    """For a panel, whose controls already show the transform and the device."""
    title: Phrase = [Span(result.source, "badge"), " ", Span(_headline(result), "strong")]
    lines = [_peak(result), Paragraph(time_line(result))]
    if transform := result.transform:
        facts = [_factored(edge) for edge in dict.fromkeys(transform.shape)]
        facts += [layout_arguments(transform.layout)] if transform.layout else []
        lines.append(Paragraph("; ".join(facts), "note"))
    readings, _ = readings_apart(result)
    return Box(title, [*lines, Notes(readings)], _tone(result), "summary")


def _factored(edge: int) -> str:
    if edge == 1:
        return "1 has no factors"
    is_prime = largest_prime_factor(edge) == edge
    return f"{edge:,} is prime" if is_prime else f"{edge:,} = {format_factors(edge)}"


def time_line(result: FitResult) -> str:
    """A ratio comes first, since it carries over to other cards better than a time does."""
    if result.estimated_seconds is None:
        return ""
    source = MEASURED if result.measured_seconds else time_source(MODELLED, result.time_inferred)
    seconds = format_seconds(result.measured_seconds or result.estimated_seconds)
    took = f"{'One pass through the stages' if result.stages else 'One execution'} takes {seconds}"
    if not result.faster:
        return f"{took} ({source})."
    best = result.faster[0]
    is_mixed = source == MEASURED and best.source != MEASURED
    mixed = f" ({time_source(best.source, result.time_inferred)})" if is_mixed else ""
    return f"{best.speedup:.1f} times slower than size {_shape(best)}{mixed}. {took} ({source})."


def faster_lines(result: FitResult, faster: FasterSize) -> list[str | Span]:
    """The advice and its outcome, as for a remedy."""
    share = faster.peak_bytes / result.peak_bytes
    if share < 0.8:
        memory = f"{1 / share:.1f} times less memory"
    else:
        memory = f"{share:.1f} times the memory" if share > 1.25 else "about as much memory"
    figures = f"{format_seconds(faster.seconds)}, peak {format_bytes(faster.peak_bytes)}"
    outcome = f"{faster.speedup:.1f} times as fast, in {memory}"
    source = time_source(faster.source, result.time_inferred)
    return [
        f"Pad with zeros to {_shape(faster)}.",
        Span(f"{outcome}: {figures} ({source}).", "strong"),
    ]


def _shape(faster: FasterSize) -> str:
    subject = faster.transform or faster.call
    return format_shape(subject.shape if subject else ())


def _speed(result: FitResult) -> Iterator[Block]:
    if result.estimated_seconds is None:
        return
    yield Paragraph("Speed", "heading")
    yield Paragraph(time_line(result))
    yield Paragraph(time_reason(result))
    yield Items([faster_lines(result, each) for each in result.faster or ()])
    if not (
        result.measured_seconds
        or result.provenance.device.compute_capability
        or result.time_inferred
    ):
        yield Notes(["These times are an H100's. --card gives another's."])
    yield Notes([RESIZING_CAVEAT] if result.faster else [])


def time_reason(result: FitResult) -> str:
    if not (result.measured_seconds and result.time_reason):
        return result.time_reason or ""
    expected = f"The model expects {format_seconds(result.estimated_seconds)}"
    return f"{expected}, because {result.time_reason[0].lower()}{result.time_reason[1:]}"


def remedy_lines(result: FitResult, remedy: Remedy) -> list[str | Span]:
    """The advice, its outcome, and any remarks."""
    outcome = "Changes the result." if remedy.changes_result else "Same result."
    if remedy.peak_bytes is not None:
        peak = f"Peak {format_bytes(remedy.peak_bytes)} ({remedy.source})"
        outcome = f"{peak}, {'fits' if remedy.fits else 'not enough alone'}, {outcome.lower()}"
    if remedy.seconds and result.estimated_seconds:
        source = time_source(remedy.seconds_source, result.time_inferred)
        outcome += f" It takes {format_seconds(remedy.seconds)} ({source})."
    verdict = {True: "Confirmed.", False: "Not confirmed.", None: None}[remedy.confirmed]
    remarks = " ".join(filter(None, (remedy.caveat, verdict, remedy.confirmation)))
    lines: list[str | Span] = [remedy.advice, Span(outcome, "strong")]
    return [*lines, Span(remarks, "quiet")] if remarks else lines


def _stages(result: FitResult) -> Iterator[Block]:
    if not (result.stages and result.buffer_bytes):
        return
    rows = [
        [
            str(number),
            str(stage.transform),
            f"{_BUFFERS[stage.input_buffer]} to {_BUFFERS[stage.output_buffer]}",
            format_bytes(stage.work_bytes) if succeeded(stage.status) else stage.status,
            format_bytes(stage.plan_bytes) if succeeded(stage.status) else "–",
        ]
        for number, stage in enumerate(result.stages, start=1)
    ]
    refused = [row for row, stage in enumerate(result.stages) if not succeeded(stage.status)]
    yield Table(("#", "Stage", "Buffers", ">Work area", ">Plan tables"), rows, refused)
    sizes = zip(_BUFFERS, result.buffer_bytes, strict=False)
    yield Facts([(f"Buffer {name}", exact_bytes(nbytes)) for name, nbytes in sizes])
    for number, stage in enumerate(result.stages, start=1):
        if stage.transform.layout:
            yield Paragraph(f"// Stage {number}\n{plan_call(stage.transform)}", "code")


def _headline(result: FitResult) -> str:
    if not succeeded(result.status):
        return f"cuFFT refuses this plan with {result.status}, whatever is free."
    needed, budget = format_need_and_budget(result.needed_bytes, result.budget_bytes)
    text = f"{'Fits' if result.fits else 'Does not fit'} in {budget}"
    if result.close:
        text += ", but it is close"
    text += f": it needs {needed} free."
    if result.budget_bytes < KIB:
        text += f" For gibibytes, write {result.budget_bytes}GiB."
    return text


def _tone(result: FitResult) -> Tone:
    return "close" if result.close else "good" if result.fits else "bad"


def _peak(result: FitResult) -> Paragraph:
    """The peak as a sum of its parts."""
    if not succeeded(result.status):
        return Paragraph("")
    mixed = f" ({result.plan_source})" if result.plan_source != result.source else ""
    terms = [f"data {format_bytes(result.data_bytes - result.copy_bytes)}"]
    if result.call:
        terms.append(f"hidden copies {format_bytes(result.copy_bytes)}")
    terms.append(f"work area {format_bytes(result.work_bytes)}{mixed}")
    terms.append(f"plan tables {format_bytes(result.plan_bytes)}{mixed}")
    text = f"Peak {format_bytes(result.peak_bytes)} = {' + '.join(terms)}."
    # The headline has the one figure to act on, so a bound is given only where it matters.
    if result.upper_bytes > 1.05 * result.needed_bytes + 64 * MIB or (
        result.fits and result.upper_bytes > result.budget_bytes
    ):
        text += f" At worst it needs {format_bytes(result.upper_bytes, up=True)}."
    return Paragraph(text)


VIEW = ResultView(FitResult, "Does it fit?", describe, lambda result: not result.fits)
