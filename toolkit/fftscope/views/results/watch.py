"""Watched code: what holds the card's memory, why, and how to get it back."""

from collections.abc import Iterator
from functools import partial

from fftscope.core.amounts import format_bytes
from fftscope.core.callsite import UNKNOWN_LINE
from fftscope.tools.watch.result import (
    FRAMEWORK_NAMES,
    LABELS,
    LineUsage,
    MemoryRelease,
    PartName,
    WatchResult,
)
from fftscope.views import blocks, parts
from fftscope.views.blocks import Block, Box, Paragraph, Phrase, Span, Tone
from fftscope.views.kinds import ResultView

_MOST_LINES = 10
_MEANINGS: dict[PartName, str] = {
    "arrays": "still referenced by your code",
    "pool": "freed, and kept for reuse",
    "work_areas": "held by cached plans, inside the pool",
    "plan_tables": "held by cached plans, unseen by the framework",
    "own_plans": "their work areas and tables",
    "context": "taken once by each process",
    "other_processes": "everything outside this process",
    "unexplained": "loaded kernels, other libraries, the driver",
}


def describe(result: WatchResult) -> Iterator[Block]:
    def draw(width: float) -> object:
        from fftscope.views.figures.watch import timeline_figure

        return timeline_figure(result, width)

    yield parts.summary_box(result.summary, _tone(result), _about(result))
    if failure := result.failure:
        yield Box(
            [Span(failure.type, "strong"), f" at {failure.where or UNKNOWN_LINE}"],
            [Paragraph(failure.text, "code"), Paragraph(failure.message)],
            "bad" if failure.status else "close",
        )
    yield from parts.finding_boxes(result.findings)
    yield from map(release_box, result.remedies)
    if result.breakdown:
        yield from _breakdown(result)
    if result.executions and result.history.executions:
        alt = "The card's memory against FFT calls, stacked by part"
        yield blocks.Plot(alt, partial(draw, 9.6), "roomy")
        yield blocks.Plot(alt, partial(draw, 3.9), "cramped")
    if not _are_lines_in_inventory(result):
        yield from _lines(result)
    if result.inventory:
        yield Paragraph("Plans, heaviest first", "heading")
    yield from parts.inventory_blocks(result.inventory)


def _are_lines_in_inventory(result: WatchResult) -> bool:
    """Whether each line made one plan and kept it, so that the two tables would say the same."""
    rows = [(row.where, row.executions, row.plans, row.plans) for row in result.inventory or ()]
    lines = [(line.where, line.executions, line.plans, line.live_plans) for line in result.lines]
    return sorted(rows) == sorted(lines)


def _lines(result: WatchResult) -> Iterator[Block]:
    rows = [_line_row(line, result.source) for line in result.lines[:_MOST_LINES]]
    yield blocks.Table(
        ("Line", ">Calls", ">Plans made", ">Alive", ">Holding"), rows, aside_column=3
    )
    if left := len(result.lines[_MOST_LINES:]):
        yield Paragraph(f"And {left:,} more that hold less, in the result's lines.", "note")


def release_box(release: MemoryRelease) -> Box:
    title: list[str | Span | blocks.Swatch] = [release.advice]
    if release.bytes is not None:
        amount = f"{format_bytes(release.bytes)} ({release.source})"
        title.append(Span(f" It gives back up to {amount}.", "quiet"))
    return Box(title, [Paragraph(release.code or "", "copy")])


def _tone(result: WatchResult) -> Tone:
    if result.failure and result.failure.status:
        return "bad"
    if result.findings or result.ok:
        return parts.findings_tone(result.findings)
    # An old record does not say whether it is ok.
    return "plain" if result.ok is None or not result.executions else "close"


def _about(result: WatchResult) -> Iterator[Block]:
    if result.provenance:
        device = result.provenance.device
        amounts = {"Peak above the start": result.peak_bytes, "Free at the end": device.free_bytes}
        known = [(label, format_bytes(n)) for label, n in amounts.items() if n is not None]
        yield parts.origin(result.source, device)
        yield blocks.Facts([("FFT calls", f"{result.executions:,}"), *known])
    yield blocks.Notes(result.notes)
    if result.provenance and not (result.findings or result.failure):
        yield parts.not_checked(result.unchecked)


def _breakdown(result: WatchResult) -> Iterator[Block]:
    whole = max(1, sum(max(0, part.bytes) for part in result.breakdown.values()))
    shares = []
    rows: list[list[Phrase]] = []
    for name, part in result.breakdown.items():
        if name == "own_plans" and not (part.bytes or part.change_bytes):
            continue
        swatch, change = blocks.Swatch(LABELS[name], name, part.source), part.change_bytes
        shares.append((swatch, round(100 * max(0, part.bytes) / whole, 2)))
        label: Phrase = [swatch, Span(f" {_MEANINGS[name]}", "aside")]
        signed = f"{'+' if change > 0 else '−'}{format_bytes(abs(change))}" if change else ""
        rows.append([label, format_bytes(part.bytes), signed, Span(part.source, "badge")])
    label = [Span("In use on the card", "strong"), Span(" as nvidia-smi shows it", "aside")]
    total = Span(parts.bytes_or_dash(result.nvml_used_bytes), "strong")
    rows.append([label, total, "", Span(result.source, "badge")])
    yield Paragraph("What holds the memory at the end", "heading")
    yield blocks.Bar(shares)
    yield blocks.Table(("Part", ">Holds", ">Change", "Figure"), rows)


def _line_row(line: LineUsage, source: str) -> list[Phrase]:
    framework = Span(f" {FRAMEWORK_NAMES.get(line.framework, line.framework)}", "quiet")
    place: Phrase = [line.where, framework, Span(line.code, "code")]
    counts = [f"{count:,}" for count in (line.executions, line.plans, line.live_plans)]
    held = format_bytes(line.bytes)
    if line.source != source:
        return [place, *counts, [f"{held} ", Span(line.source, "badge")]]
    return [place, *counts, held]


VIEW = ResultView(WatchResult, "Watched code", describe)
