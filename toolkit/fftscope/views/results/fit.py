"""Whether a transform fits, why, and the remedies."""

from collections.abc import Iterator

from fftscope.core.amounts import KIB, format_bytes
from fftscope.core.plan_call import plan_call
from fftscope.core.status import succeeded
from fftscope.model.remedy import Remedy
from fftscope.tools.fit.fit import FitResult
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
        yield Items([remedy_lines(remedy) for remedy in result.remedies], numbered=True)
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
    return Box(title, [_peak(result)], _tone(result), "summary")


def remedy_lines(remedy: Remedy) -> list[str | Span]:
    """The advice, its outcome, and any remarks."""
    outcome = "Changes the result." if remedy.changes_result else "Same result."
    if remedy.peak_bytes is not None:
        peak = f"Peak {format_bytes(remedy.peak_bytes)} ({remedy.source})"
        outcome = f"{peak}, {'fits' if remedy.fits else 'not enough alone'}, {outcome.lower()}"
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
    text = f"{'Fits' if result.fits else 'Does not fit'} in {format_bytes(result.budget_bytes)}"
    if result.close:
        text += ", but it is close"
    text += f": it needs {format_bytes(result.needed_bytes, up=True)} free."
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
    peak, upper = format_bytes(result.peak_bytes), format_bytes(result.upper_bytes, up=True)
    return Paragraph(f"Peak {peak} = {' + '.join(terms)}; upper bound {upper}.")


VIEW = ResultView(FitResult, "Does it fit?", describe, lambda result: not result.fits)
