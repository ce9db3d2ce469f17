"""What each entry point's arguments mean."""

from dataclasses import asdict
from functools import lru_cache
from typing import NamedTuple

from fftscope.core.layout import MAX_RANK, Layout, layout_as_given
from fftscope.core.transform import TYPE_CODES, TYPES, Transform, unchecked, with_layout
from fftscope.tools.trace.trace_file import PLAN, UNKNOWN

# cudaDataType: the precision, and whether it is complex. The last two are bfloat16.
_DATA_TYPES = {
    0: ("single", False),
    4: ("single", True),
    1: ("double", False),
    5: ("double", True),
    2: ("half", False),
    6: ("half", True),
    14: ("half", False),
    15: ("half", True),
}


class PlanArguments(NamedTuple):
    transform: Transform | None = None  # None if they describe none
    work_bytes: int | None = None
    ignored_layout: Layout | None = None


def executed_as(entry: str) -> str | None:
    return entry[-3:] if entry[-3:] in TYPES else None


@lru_cache(maxsize=1024)
def read_plan(entry: str, stored: bytes) -> PlanArguments:
    is_many, is_xt = "Many" in entry, entry == "cufftXtMakePlanMany"
    if not stored or not (is_many or entry.endswith(("1d", "2d", "3d"))):
        return PlanArguments()
    numbers = PLAN.unpack(stored)
    work_bytes, lengths, wide, embeddings = numbers[0], numbers[1:4], numbers[4:18], numbers[18:]
    # The upper half of a register that carries an int holds anything.
    narrow = [(value + 2**31) % 2**32 - 2**31 for value in wide[:11]]
    counts = wide if is_xt or entry.endswith("64") else narrow
    if is_xt:
        rank, batch, meaning = narrow[1], counts[11], _xt_meaning(narrow[6], narrow[10])
    elif is_many:
        rank, batch, meaning = narrow[1], counts[10], TYPES.get(TYPE_CODES.get(narrow[9], ""))
    else:
        rank = int(entry[-2])
        lengths, batch = tuple(narrow[1:4]), narrow[3] if rank == 1 else 1
        meaning = TYPES.get(TYPE_CODES.get(narrow[1 + rank], ""))
    if meaning is None or not 1 <= rank <= MAX_RANK:
        return PlanArguments()
    kind, precision = meaning
    transform = unchecked(
        shape=lengths[:rank], batch=batch, kind=kind, precision=precision, inplace=False
    )
    asked = PlanArguments(transform, None if work_bytes == UNKNOWN else work_bytes)
    if not is_many:
        return asked
    output = 7 if is_xt else 6  # where onembed is among the arguments
    inembed = (0, *embeddings[: rank - 1]) if wide[3] else None
    onembed = (0, *embeddings[2 : rank + 1]) if wide[output] else None
    layout = layout_as_given(
        (inembed, counts[4], counts[5]), (onembed, counts[output + 1], counts[output + 2])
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


def _xt_meaning(input_type: int, output_type: int) -> tuple[str, str] | None:
    if input_type not in _DATA_TYPES or output_type not in _DATA_TYPES:
        return None
    (precision, from_complex), (_, to_complex) = _DATA_TYPES[input_type], _DATA_TYPES[output_type]
    return ("c2c" if to_complex else "c2r") if from_complex else "r2c", precision
