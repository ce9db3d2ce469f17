"""What the Measure button sweeps: what is typed, or else what the plot shows."""

import re

import ipywidgets as widgets

from fftscope.core.amounts import parse_count
from fftscope.core.errors import InputError
from fftscope.core.primes import smooth_between
from fftscope.core.transform import Transform
from fftscope.panels.widgets import FIELD_LAYOUT, row, styled
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.landscape import by_ratio, mixed_sizes
from fftscope.tools.sweep.question import MOST_ROWS, members, spread
from fftscope.views.live.limits import sawtooth_top
from fftscope.views.live.setting import Setting
from fftscope.views.live.speed import nearby_span, top_batch

_SIZES, _BATCHES = 40, 24
_RANGE = re.compile(r"\s+to\s+|\s*(?:\.{2,3}|[-–…])\s*", re.IGNORECASE)


class SweepFields:
    def __init__(self) -> None:
        self.vary = widgets.Dropdown(
            description="Over", options=["sizes", "batches"], layout={"width": "150px"}
        )
        self.numbers = widgets.Text(
            placeholder="as plotted, or 900 to 1100", layout=FIELD_LAYOUT | {"flex": "1 1 100px"}
        )
        self.box = styled(row(self.vary, styled(self.numbers, "fs-numbers")), "fs-sweep")

    def transforms(self, setting: Setting, is_nearby: bool) -> list[Transform]:
        """`is_nearby` says that the plot shows the sizes near the choice, and not all."""
        family = setting.sizes if self.vary.value == "sizes" else setting.batches
        if self.numbers.value.strip():
            return members(family, _typed_numbers(family, self.numbers.value.strip()))
        chosen = setting.chosen(family)
        if not family.axes:
            numbers = by_ratio(1, top_batch(setting), _BATCHES)
        elif is_nearby:
            first, last = nearby_span(family, chosen)
            numbers = [
                *smooth_between(first, last)[:_SIZES],
                *mixed_sizes(family, first, last, _SIZES // 2),
            ]
        else:
            numbers = mixed_sizes(family, 2, sawtooth_top(setting), _SIZES)
        return members(family, filter(family.admits, sorted({chosen, *numbers})))


def _typed_numbers(family: TransformRange, text: str) -> list[int]:
    if len(ends := _RANGE.split(text)) == 2:
        first, last = (parse_count(end, "end of a range") for end in ends)
        return spread(family, first, last)
    # "1,024" is one number, and "1024,2048" two.
    if re.search(r"(?<![0-9])[0-9]{1,3},[0-9]{3}(?![0-9])", text):
        raise InputError(
            f"{text!r} is ambiguous: a comma may separate numbers or thousands. Write 1000 1024."
        )
    words = re.split(r"[\s,;]+", text.strip(",; "))[: MOST_ROWS + 1]
    if len(words) > MOST_ROWS:
        raise InputError(f"A sweep takes at most {MOST_ROWS:,} numbers.")
    return [parse_count(word, "size" if family.axes else "batch") for word in words]
