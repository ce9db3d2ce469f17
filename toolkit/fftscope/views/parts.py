"""What several kinds of result show: the headline, the origin of figures, findings, a timeline."""

from collections.abc import Iterable, Sequence

from fftscope.core.amounts import KIB, format_bytes, format_seconds, format_shape
from fftscope.core.callsite import UNKNOWN_LINE
from fftscope.core.layout import BufferShape
from fftscope.core.layout_rules import UNSUPPORTED_STRIDE, has_unsupported_stride
from fftscope.core.plan_call import plan_call
from fftscope.core.provenance import MEASURED, MODELLED, DeviceInfo
from fftscope.core.releases import name_cufft
from fftscope.core.text import counted
from fftscope.core.timeline import Timeline
from fftscope.core.transform import Transform
from fftscope.findings.finding import FailedCalls, Finding
from fftscope.findings.inventory import PlanUsage
from fftscope.views.blocks import (
    Block,
    Box,
    Details,
    Facts,
    Items,
    Origin,
    Paragraph,
    Plot,
    Span,
    Table,
    Tone,
)

_MOST_FAILURES_SHOWN = 8
_MOST_PLANS_SHOWN = 5
_MOST_PLANS_FOLDED = 50


def summary_box(headline: str, tone: Tone, blocks: Iterable[Block]) -> Box:
    return Box(Span(headline, "strong"), list(blocks), tone, "summary")


def bullets(lines: Iterable[str]) -> Items:
    return Items([[line] for line in lines])


def origin(source: str, device: DeviceInfo) -> Origin:
    """`source` is the result's: the model can speak for a real card."""
    if device.source != MEASURED:
        detail = f"without a GPU, for {name_cufft(device.cufft_version)}"
        if device.compute_capability:
            card = device.card_name
            detail += f", inferred for the {card}" if device.inferred else f" on the {card}"
        return Origin(source, detail)
    card = f"{device.name} (device {device.index}), {name_cufft(device.cufft_version)}"
    return Origin(source, f"{'for' if source == MODELLED else 'on'} {card}")


def size_and_batch(transform: Transform, after_size: str = "") -> str:
    batch = f", batch {transform.batch:,}" if transform.batch > 1 else ""
    return format_shape(transform.shape) + after_size + batch


def peak_text(peak_bytes: int, spilled_bytes: int | None) -> str:
    if not spilled_bytes:
        return format_bytes(peak_bytes)
    return f"{format_bytes(peak_bytes)} (about {format_bytes(spilled_bytes)} in host memory)"


def bytes_or_dash(nbytes: int | None) -> str:
    return "–" if nbytes is None else format_bytes(nbytes)


def exact_bytes(nbytes: int) -> str:
    return f"{nbytes:,} bytes" + (f" ({format_bytes(nbytes)})" if nbytes >= KIB else "")


def repeats(count: int) -> str:
    return f", {count:,} times" if count > 1 else ""


def failed_call(call: FailedCalls) -> str:
    return f"{call.name} at {call.where} gives {call.status or 'refused'}{repeats(call.count)}."


def failed_calls(calls: Iterable[FailedCalls]) -> list[Block]:
    return [Paragraph(Span(failed_call(call), "failed")) for call in calls]


def first_failures(calls: Sequence[FailedCalls]) -> list[Block]:
    """The rest are counted, and a page folds them away."""
    rest = failed_calls(calls[_MOST_FAILURES_SHOWN:])
    more = Details(
        f"And {counted(len(rest), 'more failure')}, in the record.", rest, title_only=True
    )
    return failed_calls(calls[:_MOST_FAILURES_SHOWN]) + ([more] if rest else [])


def findings_in(findings: Sequence[Finding], calls: int, noun: str = "call") -> str:
    found = counted(len(findings), "finding") if findings else "No findings"
    return f"{found} in {counted(calls, noun)}"


def how_many_failed(calls: Iterable[FailedCalls]) -> str:
    return f"{sum(call.count for call in calls):,} failed"


def has_no_error(findings: Iterable[Finding]) -> bool:
    """Such a result may be taken for an all-clear, so it says what was not checked."""
    return all(finding.severity == "warning" for finding in findings)


def findings_tone(findings: Sequence[Finding]) -> Tone:
    """A finding of an old record has no severity, and counts as an error."""
    if not has_no_error(findings):
        return "bad"
    return "close" if findings else "good"


def finding_boxes(findings: Iterable[Finding]) -> list[Block]:
    boxes: list[Block] = []
    for finding in findings:
        name = f"Warning: {finding.kind}" if finding.severity == "warning" else finding.kind
        # A framework's cache is counted whole, and its message gives each line's share.
        is_of_cache = finding.framework and finding.kind in ("cache_growth", "replanned")
        place = f" at {finding.where or UNKNOWN_LINE}{repeats(1 if is_of_cache else finding.count)}"
        blocks = [
            Paragraph(finding.code or "", "code"),
            Paragraph(finding.message),
            Paragraph([Span("Fix:", "strong"), f" {finding.fix}"]),
        ]
        for call in finding.consequences:
            blocks.append(Paragraph(f"Because of this: {failed_call(call)}", "note"))
        boxes.append(Box([Span(name, "strong"), place], blocks, findings_tone([finding])))
    return boxes


def inventory_blocks(rows: Sequence[PlanUsage] | None) -> list[Block]:
    """The plans that need most memory, and how to price the first."""
    if not rows:
        return []
    shown, rest = rows[:_MOST_PLANS_SHOWN], rows[_MOST_PLANS_SHOWN:]
    first = "it" if len(rows) == 1 else "the first"
    more = f"And {counted(len(rest), 'lighter plan')}, which the record's inventory lists."
    return [
        _plan_table(shown),
        Details(more, [_plan_table(rest[:_MOST_PLANS_FOLDED])], title_only=True),
        Paragraph([f"To price {first}:", Span(rows[0].fit_command, "code")]),
    ]


def _plan_table(rows: Sequence[PlanUsage]) -> Table:
    def cells(row: PlanUsage) -> list[str]:
        transform = row.transform
        strided = ", strided" if transform.is_strided else ""
        modelled = " (modelled)" if row.table_bytes and row.source == MODELLED else ""
        return [
            row.where,
            size_and_batch(transform, f" {row.type}") + strided,
            bytes_or_dash(row.work_bytes),
            bytes_or_dash(row.table_bytes) + modelled,
            f"{row.plans:,}",
            format_seconds(row.plan_seconds),
            f"{row.executions:,}",
        ]

    columns = ["Line", "Plan", ">Work area", ">Tables", ">Made", ">Planning", ">Runs"]
    return Table(columns, [cells(row) for row in rows], aside_column=5)


def not_checked(unchecked: Sequence[str] | None) -> Paragraph:
    """What an all-clear does not cover, in one line."""
    return Paragraph(f"Not checked: {'; '.join(unchecked)}." if unchecked else "", "note")


def _layout_in_words(transform: Transform) -> str:
    """Says how a distance that was left out has been read."""
    sentences = []
    if transform.batch > 1:
        reads, writes = map(_arrangement, transform.buffer_shapes)
        both = f"The inputs {reads}, and the outputs {writes}."
        sentences.append(f"The transforms {reads}." if reads == writes else both)
    if has_unsupported_stride(*transform.buffer_shapes):
        sentences.append(UNSUPPORTED_STRIDE)
    return " ".join(sentences)


def _arrangement(side: BufferShape) -> str:
    if side.overlaps:
        return "overlap"
    is_in_turn = side.distance >= side._replace(batch=1).extent
    return "follow one another" if is_in_turn else "lie side by side"


def buffer_sizes(transform: Transform) -> Facts:
    names = ["Buffer"] if transform.inplace else ["Input buffer", "Output buffer"]
    return Facts(list(zip(names, map(exact_bytes, transform.buffer_bytes), strict=True)))


def layout_blocks(transform: Transform | None) -> list[Block]:
    """The call that plans a layout, the bytes of its buffers, and its picture."""
    if transform is None or transform.layout is None:
        return []

    def draw() -> object:
        from fftscope.views.figures.layout import layout_figure

        return layout_figure(transform)

    return [
        Paragraph("Layout", "heading"),
        Paragraph(_layout_in_words(transform)),
        Paragraph(plan_call(transform), "code"),
        buffer_sizes(transform),
        Plot("Which elements each transform reads and writes", draw),
    ]


def timeline_plots(timeline: Timeline, budget: int | None, source: str) -> list[Block]:
    if budget is None or not timeline.length:
        return []

    def draw() -> object:
        from fftscope.views.figures.timeline import timeline_figure

        return timeline_figure(timeline, budget, source)

    return [Plot("Plans and buffers over device memory", draw)]
