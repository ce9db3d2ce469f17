"""Mistakes that are not another transform: each is the right one, in part or but for a factor."""

import math
from collections.abc import Iterator

import numpy as np

from fftscope.tools.compare import type_mistakes
from fftscope.tools.compare.agreement import Agreement, Explanation, agree, reproduces
from fftscope.tools.compare.arrays import Values, is_complex, precision_of
from fftscope.tools.compare.location import unchanged_elements
from fftscope.tools.compare.misread_output import scaled_after_misreading
from fftscope.tools.compare.question import Question, with_length
from fftscope.tools.compare.reenactment import Reenactment, output_as
from fftscope.tools.run.tolerance import rounding_bound


def _as_it_is(question: Question) -> Agreement | None:
    if (got := question.got) is None:
        return None
    return reproduces(question, Reenactment("", "", question.fft, None, lambda: got))


def scale_alone(question: Question) -> Iterator[Explanation]:
    if (agreement := _as_it_is(question)) and agreement.scale != 1:
        yield Explanation("normalisation", "", agreement)


def round_trip(question: Question) -> Iterator[Explanation]:
    given, output, points = question.given.ravel(), question.output, question.fft.points
    if output.size != given.size or is_complex(output) != is_complex(given) or points == 1:
        return
    # Two transforms, each with its rounding.
    agreement = agree(output, given * points, 2 * question.tolerance)
    if agreement and agreement.scale == 1:
        why = (
            f"The output is the input times {points:,}, its number of points. A forward and an "
            "inverse transform give that, since cuFFT scales neither."
        )
        yield Explanation("normalisation", why, agreement)


def asymmetric_input(question: Question) -> Iterator[Explanation]:
    if question.is_hermitian or question.got is None or not (agreement := _as_it_is(question)):
        return
    fft, length = question.fft, question.fft.lengths[-1]
    bins = "bin 0 is" if length % 2 else f"bins 0 and {length // 2:,} are"
    symmetry = "real" if len(fft.axes) == 1 else "conjugate-symmetric over the other axes"
    share = fft.asymmetry(question.values) / (question.expected_norm or math.nan)
    amount = f", by {share:.2g} of the spectrum's size" if math.isfinite(share) else ""
    if agree(question.got.ravel(), question.expected, question.tolerance):
        outcome = "This output ignores that part, as NumPy does, but at other sizes cuFFT does not."
    else:
        outcome = "The output is right in every other bin."
    why = (
        f"In a real signal's spectrum {bins} {symmetry}. The input breaks that{amount}, so its C2R "
        f"is undefined. {outcome}"
    )
    yield Explanation("non_hermitian", why, agreement)
    odd = with_length(fft, length | 1)
    if odd.asymmetry(question.values) <= question.tolerance * question.expected_norm:
        why = (
            f"The input is a sound spectrum for the length {length + 1:,}, which has as many bins, "
            f"and the plan's length was {length:,}. An odd length must be given."
        )
        yield Explanation("r2c_layout", why, agreement)


def bin_dropped(question: Question) -> Iterator[Explanation]:
    fft = question.fft
    if fft.kind != "r2c" or question.got is not None:
        return
    axis, kept = fft.axes[-1], fft.lengths[-1] // 2
    lines, output = fft.output_size // (kept + 1), output_as(question, fft)
    if lines > 1 and output.size == lines * kept:
        expected = question.expected.reshape(fft.output_shape).take(range(kept), axis)
        if agreement := agree(output, expected.ravel(), question.tolerance):
            why = f"Each line of the output has {kept:,} bins, and lacks the last of {kept + 1:,}."
            yield Explanation("r2c_layout", why, agreement)


def some_rows(question: Question) -> Iterator[Explanation]:
    """The first rows of the batch are right, and nothing wrote the others."""
    fft, got = question.fft, question.got
    if got is None or (rows := math.prod(fft.shape) // fft.points) == 1:
        return
    expected = question.expected.reshape(got.shape)

    def agreement_of(count: int) -> Agreement | None:
        places = np.unravel_index(np.arange(count), [got.shape[axis] for axis in fft.batch_axes])
        order = (*fft.batch_axes, *fft.axes)
        rows_got = got.transpose(order)[places].ravel()
        rows_expected = expected.transpose(order)[places].ravel()
        return agree(rows_got, rows_expected, question.tolerance)

    def rows_before(is_untouched: Values) -> int:
        touched = np.flatnonzero(~is_untouched.all(axis=fft.axes).ravel())
        return int(touched[-1]) + 1 if touched.size else 0

    last = got.ravel()[-1]
    fill = "are zero" if last == 0 else "all hold one value" if np.isfinite(last) else "are NaN"
    counts = {
        fill: rows_before(got == last if np.isfinite(last) else ~np.isfinite(got)),
        "still hold the input": rows_before(unchanged_elements(question, got)),
    }
    if (of_one := agreement_of(1)) and of_one.scale != 1:
        scaled = unchanged_elements(question, got, of_one.scale)
        counts["hold the input, scaled"] = rows_before(scaled)
    rest, count = min(counts.items(), key=lambda pair: pair[1])
    if 0 < count < rows and (agreement := agreement_of(count)):
        done = "transform" if count == 1 else f"{count:,} transforms"
        why = f"Only the first {done} of {rows:,} ran. The others {rest}."
        yield Explanation("wrong_batch", why, agreement)


def is_made_of_floats(question: Question) -> bool:
    """Whether an output of doubles was widened from single precision."""
    if question.precision != "double" or precision_of(question.output) != "double":
        return False
    parts = question.output.view(np.float64)
    return bool((parts == parts.astype(np.float32)).all())


def ran_in_single(question: Question) -> Iterator[Explanation]:
    if agreement := _as_it_is(question):
        why = "The arrays are doubles, but every output is a float: it ran in single precision."
        yield Explanation(type_mistakes.CAUSE, why, agreement, if_meant="give it as floats")


def scaled_in_single(question: Question) -> Iterator[Explanation]:
    """Mistakes of precision whose marks a later scaling has blurred."""
    if question.precision == "double" and question.got is not None:
        single = rounding_bound(question.fft.lengths, "single")
        agreement = agree(question.got.ravel(), question.expected, single)
        if agreement and agreement.scale != 1:
            why = "The arrays are doubles, but the output is right only to single precision."
            yield Explanation(type_mistakes.CAUSE, why, agreement, if_meant="give it as floats")
            return
    for mistake in type_mistakes.other_precision(question):
        if agreement := scaled_after_misreading(question, mistake):
            yield Explanation(mistake.cause, mistake.why, agreement, mistake.share)
