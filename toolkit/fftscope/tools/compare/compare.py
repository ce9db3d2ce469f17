"""`fftscope.compare`."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from fftscope.core.array_layout import AxesLike, parse_axes
from fftscope.core.errors import InputError
from fftscope.core.transform import KINDS, choose
from fftscope.tools.compare import advice
from fftscope.tools.compare.agreement import Explanation
from fftscope.tools.compare.arrays import MAX_ELEMENTS, Values, read_array, with_pairs_joined
from fftscope.tools.compare.host_fft import HostFft
from fftscope.tools.compare.location import locate
from fftscope.tools.compare.preview import preview
from fftscope.tools.compare.question import Question, questions, size_refusal
from fftscope.tools.compare.result import CompareResult
from fftscope.tools.compare.search import explanations

_MOST_AXES, _MOST_TOLERANCE = 8, 0.1


def compare(
    input: object,
    output: object,
    kind: str = "c2c",
    axes: AxesLike | None = None,
    inverse: bool = False,
    *,
    tolerance: float | str | None = None,
) -> CompareResult:
    """Check `output` against the true transform of `input`, and name the mistake that gives it.

    Each is a NumPy, CuPy or PyTorch array, or a .npy file. `input` has the shape that you mean,
    and `output` any shape. cuFFT's result, which is unscaled in both directions, is a match.
    """
    kind, chosen_tolerance = choose(kind, KINDS, "kind"), _parse_tolerance(tolerance)
    if not isinstance(inverse, bool | np.bool_):
        raise InputError(f"inverse must be True or False, not {inverse!r}.")
    if inverse and kind == "r2c":
        raise InputError("R2C is always forward. For its inverse, set kind to c2r.")
    source = read_array(input, "input")
    target = read_array(output, "output", 2 * MAX_ELEMENTS)  # a C2R's, or pairs of floats
    if kind == "c2c":
        source = with_pairs_joined(source, target)
    _check_input(source.values)
    rank = source.values.ndim
    chosen = parse_axes(range(rank) if axes is None else axes, rank)
    # A wrong output may hold any number. On a busy machine, BLAS's threads make the many small
    # products here several times slower.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        asked = list(questions(source, target, kind, chosen, bool(inverse), chosen_tolerance))
        if right := next((each for each in asked if each.got is not None and each.matches), None):
            return _match(right)
        for question in (each for each in asked if each.is_searched):
            if found := explanations(question):
                return _mismatch(question, found, kind)
        if plain := [each for each in asked if each.got is not None and not each.is_guess]:
            return _mismatch(min(plain, key=lambda each: each.relative_error), [], kind)
    raise size_refusal(
        HostFft(source.values.shape, chosen, kind, False), source.values, target.values
    )


def _parse_tolerance(given: float | str | None) -> float | None:
    if given is None:
        return None
    try:
        tolerance = float(given)
    except (TypeError, ValueError):
        tolerance = math.nan
    if not 0 < tolerance <= _MOST_TOLERANCE:
        raise InputError(
            f"The tolerance is a relative error above 0 and up to {_MOST_TOLERANCE}, such as 1e-4, "
            f"and not {given!r}."
        )
    return tolerance


def _check_input(values: Values) -> None:
    if values.ndim > _MOST_AXES:
        raise InputError(f"The input has {values.ndim} axes, and the most is {_MOST_AXES}.")
    if not (is_finite := np.isfinite(values)).all():
        first = [int(index) for index in np.unravel_index(is_finite.argmin(), values.shape)]
        raise InputError(
            f"The input has a NaN or an infinity at {first}, which spoils every output of its "
            "transform. The fault lies before the FFT."
        )


def _result(question: Question, *notes: str) -> CompareResult:
    fft, got, error = question.fft, question.got, question.relative_error
    if not math.isfinite(question.expected_norm):
        raise InputError("The input is so large that its transform overflows even float64.")
    if question.is_in_other_order:
        notes = ("The output was read as it lies in memory, and not by its indices.", *notes)
    return CompareResult(
        matches=False,
        causes=(),
        shape=fft.shape,
        output_shape=fft.output_shape,
        axes=fft.axes,
        kind=fft.kind,
        inverse=fft.inverse,
        precision=question.precision,
        tolerance=question.tolerance,
        relative_error=error if math.isfinite(error) else None,
        location=None,
        unchecked=(),
        notes=tuple(filter(None, [question.note, *notes])),
        preview=None if got is None else preview(question, got),
        is_in_other_order=question.is_in_other_order,
    )


def _match(question: Question) -> CompareResult:
    result = _result(question, *advice.notes_on_a_match(question))
    return replace(result, matches=True, unchecked=tuple(advice.beyond_a_match(question)))


def _mismatch(question: Question, found: list[Explanation], kind: str) -> CompareResult:
    location = None if question.got is None else locate(question, question.got)
    notes = list(advice.leads(question, location)) if location and not found else []
    if not question.is_hermitian and all(each.cause != "non_hermitian" for each in found):
        notes.append("The input is not the spectrum of a real signal, so its C2R is undefined.")
    meant = replace(question.fft, kind="r2c") if kind == "r2c" else question.fft
    causes = tuple(advice.described(question, each, meant) for each in found)
    return replace(_result(question, *notes), kind=meant.kind, causes=causes, location=location)
