"""What each entry point's arguments mean."""

from functools import lru_cache
from typing import Any

from fftscope.core.layout import MAX_RANK
from fftscope.core.transform import TYPE_CODES, TYPES, Transform, unchecked, with_layout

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
_EVENT_NAMES = {
    "Create": "create",
    "Plan": "plan",
    "Exec": "execute",
    "WorkArea": "work_area",
    "AutoAllocation": "auto_allocation",
    "Malloc": "allocate",
    "Free": "free",
    "Destroy": "destroy",
}


def event_name(entry: str) -> str:
    return next((name for part, name in _EVENT_NAMES.items() if part in entry), entry)


def executed_as(entry: str) -> str | None:
    return entry[-3:] if entry[-3:] in TYPES else None


def transform_of(entry: str, stored: tuple[int, ...]) -> Transform | None:
    """From a plan's stored lengths and arguments. None if they describe no transform."""
    lengths, wide, embeddings = stored[1:4], stored[4:18], stored[18:]
    # The upper half of a register that carries an int holds anything.
    narrow = [(value + 2**31) % 2**32 - 2**31 for value in wide[:11]]
    is_xt = entry == "cufftXtMakePlanMany"
    counts = wide if is_xt or entry.endswith("64") else narrow
    if is_xt:
        rank, batch, meaning = narrow[1], counts[11], _xt_meaning(narrow[6], narrow[10])
    elif "Many" in entry:
        rank, batch, meaning = narrow[1], counts[10], TYPES.get(TYPE_CODES.get(narrow[9], ""))
    else:
        rank = int(entry[-2])
        lengths, batch = tuple(narrow[1:4]), narrow[3] if rank == 1 else 1
        meaning = TYPES.get(TYPE_CODES.get(narrow[1 + rank], ""))
    if meaning is None or not 1 <= rank <= MAX_RANK:
        return None
    layout: dict[str, Any] = {}
    output = 7 if is_xt else 6  # where onembed is among the arguments
    if "Many" in entry and wide[3]:  # with a null embedding, cuFFT ignores stride and distance
        layout.update(inembed=(0, *embeddings[: rank - 1]), istride=counts[4], idist=counts[5])
    if "Many" in entry and wide[output]:
        embedding = (0, *embeddings[2 : rank + 1])
        layout.update(onembed=embedding, ostride=counts[output + 1], odist=counts[output + 2])
    return _shared(lengths[:rank], batch, *meaning, **layout)


@lru_cache(maxsize=1024)
def _shared(
    shape: tuple[int, ...], batch: int, kind: str, precision: str, **layout: Any
) -> Transform:
    plain = unchecked(shape=shape, batch=batch, kind=kind, precision=precision, inplace=False)
    return with_layout(plain, **layout)


def _xt_meaning(input_type: int, output_type: int) -> tuple[str, str] | None:
    if input_type not in _DATA_TYPES or output_type not in _DATA_TYPES:
        return None
    (precision, from_complex), (_, to_complex) = _DATA_TYPES[input_type], _DATA_TYPES[output_type]
    return ("c2c" if to_complex else "c2r") if from_complex else "r2c", precision
