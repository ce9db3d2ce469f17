"""What to tell the user: each cause with its fix and call, and what else the numbers show."""

import math
from collections.abc import Iterator

import numpy as np

from fftscope.core.amounts import format_shape
from fftscope.core.errors import InputError
from fftscope.core.plan_call import c_types, plan_call
from fftscope.core.text import counted
from fftscope.core.transform import Transform, type_name
from fftscope.findings.catalogue import catalogue
from fftscope.tools.compare.agreement import Explanation
from fftscope.tools.compare.arrays import is_complex, precision_of
from fftscope.tools.compare.host_fft import HostFft
from fftscope.tools.compare.question import Question
from fftscope.tools.compare.result import ErrorLocation, ReproducedCause
from fftscope.tools.compare.search import blind_spots

_LARGEST = {"half": 65504.0, "single": float(np.finfo(np.float32).max), "double": math.inf}
_SMALL_ERROR, _DWARFED = 1e-3, 0.01


def described(question: Question, found: Explanation, meant: HostFft) -> ReproducedCause:
    entry, agreement = catalogue()[found.cause], found.agreement
    is_only_scaled = found.cause == "normalisation" and not found.why
    why, fix = ([], []) if is_only_scaled else ([found.why], [entry.fix])
    if (scale := agreement.scale) != 1:
        factor, remark = _about_the_scale(question, scale)
        lead = "The output is the right one, times" if is_only_scaled else "It is also scaled by"
        undo = f"Divide by {scale:.7g}" if abs(scale) >= 1 else f"Multiply by {1 / scale:.7g}"
        why.append(f"{lead} {factor}.")
        fix.append(f"{undo} to get cuFFT's scale.")
        if is_only_scaled and remark:
            fix.append(remark)
    if agreement.is_only_nans:
        why.append("That gives NaNs where the output has them, though NaNs have other causes too.")
    if found.if_meant:
        fix.append(f"If it is what you meant, {found.if_meant} and compare again.")
    precision = question.precision
    if found.cause == "type_mismatch" and precision != "half":
        precision = precision_of(question.memory)
    return ReproducedCause(
        id=entry.id,
        title=entry.title,
        why=" ".join(why),
        fix=" ".join(fix),
        call=_right_call(meant, precision),
        relative_error=agreement.error,
        rests_on_nans=agreement.is_only_nans,
        scale=agreement.scale,
        share=found.share,
        lesson=entry.lesson,
    )


def _about_the_scale(question: Question, scale: float) -> tuple[str, str]:
    """The factor in words, and where it may come from."""
    fft, points = question.fft, question.fft.points
    usual = "If NumPy, CuPy or PyTorch made the output, this scale is right:"
    by_n = "their inverse divides by n." if fft.inverse else 'it is their norm="forward".'
    by_points = f"the {points:,} points of one transform"
    named = [
        (1 / points, f"1/{points:,}, for {by_points}", f"{usual} {by_n}"),
        (points**-0.5, f"1/√{points:,}, for {by_points}", f'{usual} it is their norm="ortho".'),
        (points, f"{points:,}, the number of points", "A round trip multiplies by n."),
        (points**0.5, f"√{points:,}, for {by_points}", ""),
        (2 / points, f"2/{points:,}, as in a spectrum of amplitudes", ""),
        (1 / math.prod(fft.shape), f"1/{math.prod(fft.shape):,}, which counts the batch too", ""),
        *((1 / n, f"1/{n:,}, which is for one axis alone", "") for n in fft.lengths),
    ]
    for factor, words, remark in named:
        if math.isclose(scale, factor, rel_tol=max(10 * question.tolerance, 1e-6)):
            return words, remark
    return f"{scale:.7g}", ""


def _right_call(fft: HostFft, precision: str) -> str | None:
    try:
        transform = Transform(
            fft.shape, kind=fft.kind, precision=precision, inplace=False, axes=fft.axes
        )
    except InputError:
        return None
    reads, writes = c_types(fft.kind, precision)
    source = f"{format_shape(fft.input_shape)} {reads}"
    target = f"{format_shape(fft.output_shape)} {writes}"
    is_half = precision == "half"
    function = "cufftXtExec" if is_half else f"cufftExec{type_name(fft.kind, precision)}"
    direction = ", CUFFT_INVERSE" if fft.inverse else ", CUFFT_FORWARD"
    execution = f"{function}(plan, in, out{direction if fft.kind == 'c2c' or is_half else ''});"
    return f"// in: {source}. out: {target}. Both in C order.\n{plan_call(transform)}\n{execution}"


def beyond_a_match(question: Question) -> Iterator[str]:
    """What a match leaves open."""
    size, peak = question.expected_norm, question.expected_peak
    if not size:
        yield "any mistake at all, since the input is all zeros"
    elif hidden := blind_spots(question):
        yield f"{', '.join(hidden)}, which this input cannot show"
    if question.is_in_other_order:
        yield "the order of the output's indices, which is not that of its memory"
    if size and question.tolerance < math.sqrt(max(0, 1 - (peak / size) ** 2)) < _DWARFED:
        most = question.tolerance * size
        yield f"errors under {most:.2g}, since one value dwarfs the rest (take the mean off first)"
    yield from ("other inputs and sizes", "faults that come and go")


def notes_on_a_match(question: Question) -> Iterator[str]:
    fft, got = question.fft, question.got
    if got is None or not fft.batch_axes:
        return
    expected = question.expected.reshape(got.shape)
    errors, sizes = (np.abs(each).max(axis=fft.axes) for each in (got - expected, expected))
    is_off = (errors > math.sqrt(question.tolerance) * sizes) & (sizes > 0)
    if count := int(np.count_nonzero(is_off)):
        yield (
            f"The error is small against the whole, but not against {counted(count, 'weak row')} "
            "of the batch. Compare those by themselves."
        )


def leads(question: Question, where: ErrorLocation) -> Iterator[str]:
    """What an output that no mistake reproduces still suggests."""
    is_untouched = 0 < where.zeros + where.unchanged == where.wrong_elements
    is_spread = 2 * where.wrong_elements > where.elements
    last_rows = ((where.rows - where.wrong_rows, where.rows - 1),)
    if question.expected_peak > _LARGEST[question.precision]:
        peak = f"{question.expected_peak:.3g}"
        yield f"The right result reaches {peak}, which overflows {question.precision} precision."
    elif is_spread and not is_untouched and question.relative_error < _SMALL_ERROR:
        yield (
            "The error is small and spread out. If the values were printed, or passed through a "
            "lower precision, set tolerance to suit."
        )
    elif is_untouched and where.wrong_rows == where.rows:
        yield (
            "Nothing seems to have written the wrong elements. Check the status of the plan and "
            "of the execution, and the size of each copy."
        )
    elif where.wrong_rows < where.rows and where.wrong_row_ranges == last_rows:
        yield "The first rows are right. A batch or a buffer that is too small does that."
    else:
        yield "Two mistakes at once are not looked for."
    is_one_for_one = question.output.size == where.elements
    if question.fft.kind != "c2r" and is_one_for_one and not is_complex(question.output):
        yield "The output is real. If it holds magnitudes, give the complex values."
