"""What each entry point's arguments mean."""

from dataclasses import asdict
from functools import lru_cache
from typing import NamedTuple

from fftscope.core.layout import MAX_RANK, Layout, layout_as_given
from fftscope.core.transform import (
    DATA_TYPE_CODES,
    TYPE_CODES,
    TYPES,
    Transform,
    unchecked,
    with_layout,
    xt_meaning,
)
from fftscope.tools.trace.trace_file import PLAN, UNKNOWN

_BFLOAT_AS_HALF = dict(zip((14, 15), DATA_TYPE_CODES["half"], strict=True))  # of the same size
_MANY = "plan rank n inembed istride idist onembed ostride odist type batch"
_XT = "plan rank n inembed istride idist input_type onembed ostride odist output_type batch"
_PARAMETERS = {"1d": "plan nx type batch", "2d": "plan nx ny type", "3d": "plan nx ny nz type"}


class PlanArguments(NamedTuple):
    transform: Transform | None = None  # None if they describe none
    work_bytes: int | None = None
    ignored_layout: Layout | None = None


def executed_as(entry: str) -> str | None:
    return entry[-3:] if entry[-3:] in TYPES else None


@lru_cache(maxsize=1024)
def read_plan(entry: str, stored: bytes) -> PlanArguments:
    is_many, is_xt = "Many" in entry, entry == "cufftXtMakePlanMany"
    parameters = _XT if is_xt else _MANY if is_many else _PARAMETERS.get(entry[-2:])
    if not (stored and parameters):
        return PlanArguments()
    numbers = PLAN.unpack(stored)
    work_bytes, lengths, embeddings = numbers[0], numbers[1:4], numbers[18:]
    wide = dict(zip(parameters.split(), numbers[4:18], strict=False))
    # The upper half of a register that carries an int holds anything.
    narrow = {name: (value + 2**31) % 2**32 - 2**31 for name, value in wide.items()}
    counts = wide if is_xt or entry.endswith("64") else narrow
    if not is_many:
        lengths = tuple(narrow[name] for name in ("nx", "ny", "nz") if name in narrow)
    rank, batch, meaning = (
        narrow.get("rank", len(lengths)),
        counts.get("batch", 1),
        _meaning(narrow),
    )
    if meaning is None or not 1 <= rank <= MAX_RANK:
        return PlanArguments()
    kind, precision = meaning
    transform = unchecked(
        shape=lengths[:rank], batch=batch, kind=kind, precision=precision, inplace=False
    )
    asked = PlanArguments(transform, None if work_bytes == UNKNOWN else work_bytes)
    if not is_many:
        return asked
    inembed = (0, *embeddings[: rank - 1]) if wide["inembed"] else None
    onembed = (0, *embeddings[2 : rank + 1]) if wide["onembed"] else None
    layout = layout_as_given(
        (inembed, counts["istride"], counts["idist"]), (onembed, counts["ostride"], counts["odist"])
    )
    if layout.is_ignored:
        return asked._replace(ignored_layout=layout)
    if work_bytes == UNKNOWN and not layout.is_accepted:  # kept as it is, to say why it failed
        return asked._replace(transform=unchecked(transform, layout=layout))
    if not (inembed and onembed):
        return PlanArguments(work_bytes=asked.work_bytes)  # what such a cuFFT does is not known
    transform = with_layout(transform, **asdict(layout))
    if transform.layout is None and kind != "c2c":  # in place it stays unpadded, unlike no layout
        transform = unchecked(transform, layout=Layout.of(*transform.dense_shapes))
    return asked._replace(transform=transform)


def _meaning(given: dict[str, int]) -> tuple[str, str] | None:
    if "type" in given:
        return TYPES.get(TYPE_CODES.get(given["type"], ""))
    reads, writes = given["input_type"], given["output_type"]
    return xt_meaning(_BFLOAT_AS_HALF.get(reads, reads), _BFLOAT_AS_HALF.get(writes, writes))
