"""What the user meant, and the ways in which the output can be read as its answer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fftscope.core.amounts import format_shape
from fftscope.core.array_layout import halved
from fftscope.core.errors import InputError
from fftscope.core.text import listed
from fftscope.core.transform import PRECISIONS
from fftscope.tools.compare.arrays import (
    UserArray,
    Values,
    in_memory_order,
    is_complex,
    is_real_valued,
    mirrored,
    precision_of,
    reread,
)
from fftscope.tools.compare.host_fft import HostFft
from fftscope.tools.compare.norms import distance, norm, pieces
from fftscope.tools.run.tolerance import HALF_SUBNORMAL_STEP, rounding_bound

_ROUGHLY_HERMITIAN = 1e-3


@dataclass(frozen=True)
class Question:
    fft: HostFft
    given: Values  # the input, as it came
    output: Values  # flat, in its own type
    got: Values | None  # the output in the result's shape and type, if it has the size for that
    precision: str
    chosen_tolerance: float | None
    note: str = ""  # how it was read, where that is not plain
    is_guess: bool = False  # it stands only if it matches, or if a mistake reproduces it
    is_searched: bool = True
    is_in_other_order: bool = False  # the output's memory, than its indices

    @cached_property
    def values(self) -> Values:
        """What the transform should read."""
        values = self.given[tuple(map(slice, self.fft.input_shape))]
        return values.real if self.fft.kind == "r2c" else values

    @cached_property
    def memory(self) -> Values:
        """The input in C order, as the type that the plan takes."""
        flat = np.ascontiguousarray(self.given.real if self.fft.kind == "r2c" else self.given)
        is_widened = self.fft.kind != "r2c" and not is_complex(flat)
        return (
            flat.astype(np.promote_types(flat.dtype, np.complex64)) if is_widened else flat
        ).ravel()

    @cached_property
    def real_values(self) -> Values | None:
        """The input, if it is a real signal in whatever type."""
        if self.fft.kind == "c2r" or not is_real_valued(self.given):
            return None
        return self.given.real

    @cached_property
    def expected(self) -> Values:
        return self.fft(self.values)

    @cached_property
    def expected_norm(self) -> float:
        return norm(self.expected)

    @cached_property
    def got_norm(self) -> float:
        return math.nan if self.got is None else norm(self.got)

    @cached_property
    def expected_peak(self) -> float:
        return max(float(np.abs(piece).max()) for (piece,) in pieces(self.expected))

    @cached_property
    def tolerance(self) -> float:
        if self.chosen_tolerance is not None:
            return self.chosen_tolerance
        bound = rounding_bound(self.fft.lengths, self.precision)
        if self.precision == "half" and self.expected_norm:
            bound += HALF_SUBNORMAL_STEP * math.sqrt(self.expected.size) / self.expected_norm
        return bound

    @cached_property
    def relative_error(self) -> float:
        """Infinite where there is no such figure."""
        if self.got is None:
            return math.inf
        error = distance(self.got.ravel(), self.expected)
        if not (self.expected_norm and math.isfinite(error)):
            return math.inf if error else 0.0
        return error / self.expected_norm

    @cached_property
    def is_hermitian(self) -> bool:
        return self.fft.asymmetry(self.values) <= self.tolerance * self.expected_norm

    @property
    def matches(self) -> bool:
        return self.relative_error <= self.tolerance and self.is_hermitian


def questions(
    source: UserArray,
    target: UserArray,
    kind: str,
    axes: tuple[int, ...],
    inverse: bool,
    tolerance: float | None,
) -> Iterator[Question]:
    """The plainest first."""
    given, output = source.values, target.values
    if kind == "r2c" and not is_real_valued(given):
        raise InputError(
            "R2C takes real values, and the input has imaginary parts. Give the real signal that "
            "you meant, or set kind to c2c."
        )
    stated = [each.precision for each in (source, target) if each.precision]
    precision = min(stated, key=PRECISIONS.index, default="single")
    fft = HostFft(given.shape, axes, kind, inverse or kind == "c2r")
    base = Question(fft, given, in_memory_order(output), None, precision, tolerance)
    readings = _of_real_output(base) if kind == "c2r" else _of_complex_output(base)
    for question in readings:
        if output.flags.c_contiguous:
            yield question
        elif output.shape != question.fft.output_shape:
            is_permuted = not np.array_equal(question.output, output.ravel(), equal_nan=True)
            yield replace(question, is_in_other_order=is_permuted)
        else:
            # A framework's result may lie in any order, and be right by its indices.
            by_index = np.ascontiguousarray(output)
            yield replace(question, output=by_index.ravel(), got=_as_result(by_index, question.fft))
            yield replace(question, is_guess=True, is_searched=False, is_in_other_order=True)


def _as_result(output: Values, fft: HostFft) -> Values | None:
    """An output with one element for each of the result's."""
    if fft.kind != "c2r":
        return output.astype(np.promote_types(output.dtype, np.complex64), copy=False)
    return np.ascontiguousarray(output.real) if is_real_valued(output) else None


def _sized(base: Question, fft: HostFft, note: str = "", is_guess: bool = False) -> Question:
    output, got = base.output, None
    if output.size == fft.output_size:
        got = _as_result(output.reshape(fft.output_shape), fft)
    elif fft.kind != "c2r" and not is_complex(output) and output.size == 2 * fft.output_size:
        got = reread(output, precision_of(output), True).reshape(fft.output_shape)
        note = f"{note} The output was read as pairs of a real and an imaginary part.".strip()
    return replace(base, fft=fft, got=got, note=note, is_guess=is_guess)


def _of_complex_output(base: Question) -> Iterator[Question]:
    plain = _sized(base, base.fft)
    if plain.got is None and base.fft.kind == "r2c":
        note = "The output has the size of the whole spectrum, so it was compared with all of it."
        whole = _sized(base, replace(base.fft, kind="c2c"), note)
        yield from [whole] if whole.got is not None else []
    elif plain.got is None:
        yield from (each for each in _of_another_kind(base) if each.got is not None)
    yield plain


def _of_another_kind(base: Question) -> Iterator[Question]:
    """C2C is only the default, and the sizes may show that a real transform was meant."""
    note = "The sizes are those of {}, so that is what was checked."
    if base.real_values is not None and not base.fft.inverse:
        yield _sized(base, replace(base.fft, kind="r2c"), note.format("R2C"), is_guess=True)
    if is_complex(base.given) and not is_complex(base.output):
        for fft in _real_inverses(replace(base.fft, kind="c2r", inverse=True)):
            yield _sized(base, fft, note.format("C2R"), is_guess=True)


def with_length(fft: HostFft, length: int) -> HostFft:
    """With another length on the axis that a real transform halves."""
    shape = (length if axis == fft.axes[-1] else n for axis, n in enumerate(fft.shape))
    return replace(fft, shape=tuple(shape))


def _real_inverses(of_spectrum: HostFft) -> list[HostFft]:
    """An even and an odd length have the same number of bins."""
    bins = of_spectrum.lengths[-1]
    return [with_length(of_spectrum, n) for n in (2 * bins - 2, 2 * bins - 1) if n]


def _of_real_output(base: Question) -> list[Question]:
    inverses = _real_inverses(base.fft)
    readings = [_sized(base, fft) for fft in inverses]
    if exact := [each for each in readings if each.fft.output_size == base.output.size]:
        return exact
    if base.output.size == base.given.size and _is_whole_spectrum(base):
        return [_sized(base, base.fft, "The input is a whole spectrum, of which C2R needs half.")]
    floats = reread(base.output, precision_of(base.output), False)
    if base.fft.axes[-1] == base.given.ndim - 1 and floats.size == 2 * base.given.size:
        lines = floats.reshape(*base.given.shape[:-1], -1)
        note = "The output's lines have the padding of a transform in place, which was left out."
        return [
            replace(base, fft=fft, got=lines[..., : fft.shape[-1]].copy(), note=note)
            for fft in inverses
        ]
    return readings


def _is_whole_spectrum(base: Question) -> bool:
    given, axes = base.given, base.fft.axes
    upper_half = given.take(
        range(halved(given.shape, axes[-1])[axes[-1]], given.shape[axes[-1]]), axes[-1]
    )
    asymmetry = distance(given.ravel(), mirrored(given, axes).conj().ravel())
    return asymmetry < _ROUGHLY_HERMITIAN * norm(upper_half)


def size_refusal(fft: HostFft, given: Values, output: Values) -> InputError:
    """`fft` is as it was asked for, with the input's shape."""
    right = _real_inverses(fft) if fft.kind == "c2r" else [fft]
    sizes = (f"{each.output_size:,}" for each in right)
    shapes = f" ({listed((format_shape(each.output_shape) for each in right), 'or')})"
    return InputError(
        f"The sizes do not match. {fft.kind.upper()} of a {format_shape(given.shape)} input gives "
        f"{listed(sizes, 'or')} {'real' if fft.kind == 'c2r' else 'complex'} values"
        f"{shapes if given.ndim > 1 else ''}, and the output has {output.size:,} "
        f"{'complex' if is_complex(output) else 'real'} ones. No known mistake accounts for that. "
        "Check kind and axes, and that the arrays are not swapped."
    )
