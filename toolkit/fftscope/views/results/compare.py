"""An output against the true transform: the mistake that gives it, or where it is wrong."""

from collections.abc import Iterator, Sequence

from fftscope.core.amounts import format_shape
from fftscope.core.array_layout import format_axes
from fftscope.core.text import counted
from fftscope.tools.compare.result import CompareResult, ErrorLocation, ReproducedCause
from fftscope.views import parts
from fftscope.views.blocks import Block, Box, Facts, Notes, Paragraph, Plot, Span, Tone
from fftscope.views.kinds import ResultView

# The headlines of the causes that lie outside the cuFFT calls.
_WITH_A_RIGHT_CALL = {
    "normalisation": "The output is right but for its scale",
    "non_hermitian": "The input has no true C2R transform",
    "reference_mismatch": "The output is not cuFFT's, but follows another convention",
}


def describe(result: CompareResult) -> Iterator[Block]:
    about = [
        Paragraph(_what_was_meant(result)),
        Paragraph(_error(result)),
        parts.not_checked(result.unchecked),
    ]
    tone: Tone = "bad" if not result.matches else "close" if result.is_in_other_order else "good"
    yield parts.summary_box(_headline(result), tone, about)
    if len(result.causes) > 1:
        yield Paragraph(
            "This input cannot tell them apart. Random complex values, with a different length on "
            "each axis, tell most mistakes apart.",
            "note",
        )
    yield from (_cause_box(cause) for cause in result.causes)
    calls = (cause.call for cause in result.causes if cause.id not in _WITH_A_RIGHT_CALL)
    if call := next(calls, None):
        yield Paragraph("The call that you meant", "heading")
        yield Paragraph(call, "code")
    if result.location and not result.causes:
        yield Paragraph("Where the error lies", "heading")
        yield Facts(list(_where(result.location)))
    yield Notes(result.notes)
    if result.preview:
        yield Plot(
            "The expected output, the one given, and their difference", lambda: _draw(result)
        )


def _draw(result: CompareResult) -> object:
    from fftscope.views.figures.comparison import comparison_figure

    return comparison_figure(result)


def _headline(result: CompareResult) -> str:
    if result.matches and result.is_in_other_order:
        return "The output's memory matches the true transform, but its indices are transposed"
    if result.matches:
        return "The output matches the true transform"
    if len(result.causes) > 1:
        return f"The output is wrong, and any one of {len(result.causes)} mistakes reproduces it"
    if not result.causes:
        return "The output is wrong, and no known mistake reproduces it"
    usual = "The output is wrong, and this mistake reproduces it"
    return _WITH_A_RIGHT_CALL.get(result.causes[0].id, usual)


def _what_was_meant(result: CompareResult) -> str:
    direction = f" {'inverse' if result.inverse else 'forward'}" if result.kind == "c2c" else ""
    along = f" along {format_axes(result.axes)}" if len(result.shape) > 1 else ""
    return (
        f"{format_shape(result.shape)}{direction} {result.kind.upper()}{along}, {result.precision}"
    )


def _error(result: CompareResult) -> str:
    if result.relative_error is None:
        return ""
    return (
        f"Relative error {result.relative_error:.2g} against float64 on the CPU. "
        f"The tolerance is {result.tolerance:.2g}."
    )


def _cause_box(cause: ReproducedCause) -> Box:
    part = f", over the {cause.share:.0%} of the output that it wrote" if cause.share < 1 else ""
    residual = f"Reproduced to a relative error of {cause.relative_error:.2g}{part}."
    blocks = [
        Paragraph(cause.why),
        Paragraph([Span("Fix:", "strong"), f" {cause.fix}"]),
        Paragraph("" if cause.rests_on_nans else residual, "note"),
    ]
    return Box([Span(cause.title, "strong"), " ", Span(f"({cause.id})", "quiet")], blocks, "bad")


def _where(location: ErrorLocation) -> Iterator[tuple[str, str]]:
    if not location.wrong_elements:
        return
    first, last = _index(location.first_wrong), _index(location.last_wrong)
    span = f"at {first}" if first == last else f"from {first} to {last}"
    yield "Wrong", f"{location.wrong_elements:,} of {counted(location.elements, 'element')}, {span}"
    if location.rows > 1:
        yield "Rows", _rows(location)
    if location.not_finite:
        yield (
            "NaN or infinite",
            f"{location.not_finite:,}, from {_index(location.first_not_finite)}",
        )
    if location.zeros:
        yield "Zero", f"{location.zeros:,}"
    if location.unchanged:
        yield "Still the input", f"{location.unchanged:,}"


def _rows(location: ErrorLocation) -> str:
    along = f"counted along {format_axes(location.row_axes)}"
    if location.wrong_rows == location.rows:
        return f"all {location.rows:,}, {along}"
    ranges = location.wrong_row_ranges
    names = [f"{first}" if first == last else f"{first} to {last}" for first, last in ranges]
    if sum(last - first + 1 for first, last in ranges) < location.wrong_rows:
        names.append("…")
    return f"{location.wrong_rows:,} of {location.rows:,}, {along}: {', '.join(names)}"


def _index(index: Sequence[int] | None) -> str:
    return str(list(index or ()))


VIEW = ResultView(CompareResult, "An output, compared", describe, lambda result: not result.matches)
