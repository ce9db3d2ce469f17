"""The largest size or batch that fits."""

from collections.abc import Iterable, Iterator

from fftscope.core.amounts import format_bytes, format_shape
from fftscope.core.provenance import MODELLED
from fftscope.tools.limit.quoted_limits import QuotedLimit
from fftscope.tools.limit.result import LimitResult
from fftscope.views.blocks import Block, Facts, Notes, Table
from fftscope.views.kinds import ResultView
from fftscope.views.parts import bullets, layout_blocks, origin, summary_box

QUOTED_TITLE = f"Limits quoted in old reports, and today's ({MODELLED})"


def describe(result: LimitResult) -> Iterator[Block]:
    budget, largest = format_bytes(result.budget_bytes), result.transform
    headline = f"Largest in {budget}: {largest}" if largest else f"Nothing fits in {budget}"
    blocks: list[Block] = [
        origin(result.source, result.provenance.device),
        Facts(list(_facts(result))),
        bullets(result.method),
        Notes(result.notes),
    ]
    yield summary_box(headline, "good" if result.largest else "bad", blocks)
    yield from layout_blocks(largest)


def _facts(result: LimitResult) -> Iterator[tuple[str, str]]:
    def written(number: int) -> str:
        shape = result.transform.shape if result.transform else ()
        is_cube = result.vary == "size" and len(shape) > 1 and len(set(shape)) == 1
        return format_shape([number] * len(shape)) if is_cube else f"{number:,}"

    if result.largest is None:
        return
    proof = "measured, and confirmed by a run" if result.confirmed else result.source
    yield f"Largest {result.vary}", f"{written(result.largest)} ({proof})"
    everything = written(result.all_fit_up_to) if result.all_fit_up_to else "none"
    only_powers = result.smallest.precision == "half" and result.vary == "size"
    each = "power of two" if only_powers else result.vary
    yield f"Every {each} fits up to", f"{everything} ({result.all_fit_source})"


def describe_quoted(limits: Iterable[QuotedLimit]) -> Iterator[Block]:
    rows = []
    for row in limits:
        today = [row.pattern.format(n) if n else "none" for n in (row.largest, row.all_fit_up_to)]
        rows.append(
            [row.quote, format_bytes(row.peak_bytes), format_bytes(row.budget_bytes), *today]
        )
    yield Table(
        ("Quoted then", ">Its peak today", ">With this free", ">Largest today", ">All fit up to"),
        rows,
    )
    yield Notes(["In-place single C2C. Those cards had less free than their nominal size."])


VIEW = ResultView(LimitResult, "The largest that fits", describe, lambda r: r.largest is None)
