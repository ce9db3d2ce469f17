"""Memory against size and batch: the curves, the sawtooth, and the map of what fits."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

from matplotlib.patches import Patch

from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.layout_pattern import in_same_pattern
from fftscope.core.transform import MAX_POINTS
from fftscope.model.model import Model
from fftscope.tools.fit.estimator import Estimator
from fftscope.tools.limit import landscape
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.landscape import MapColumn, Series
from fftscope.tools.limit.limit import answer_limit
from fftscope.tools.limit.result import LimitResult
from fftscope.views.figures import style
from fftscope.views.figures.units import BYTES, COUNT
from fftscope.views.live.frame import Frame
from fftscope.views.live.setting import MARK_KEYS, SORT_KEYS, Setting
from fftscope.views.live.sheet import Pane, PaneTitles, Scale, Sheet, key_for

_SMOOTH = style.MODEL_CURVE | {"color": style.BLUE}
_AWKWARD = style.MODEL_CURVE | {"color": style.PURPLE}
BATCH_CURVE = style.MODEL_CURVE | {"color": style.INK}
_ABOVE_BUDGET = 16  # how far the curves go, as a ratio
_QUICK_TEETH, _TEETH = 60, 1400
_ALL_FIT, _SOME_FIT = "#8fc4e6", "#f7dfa6"
_MAP_ROWS = 24  # of spots to point at


def _limits(setting: Setting, family: TransformRange) -> LimitResult | None:
    return setting.slow.get(answer_limit, setting.estimator, family)


def _draw_limits(pane: Pane, setting: Setting, family: TransformRange) -> list[str]:
    """`limit`'s two figures. Returns them as they are written."""
    found = _limits(setting, family)
    every = "powers of two" if family.powers_of_two_only else "all"
    lines = []
    for label, number, colour in (
        (f"{every} fit up to", found and found.all_fit_up_to, style.PURPLE),
        ("largest", found and found.largest, style.BLUE),
    ):
        lines.append(f"{label} {f'{number:,}' if number else 'none' if found else '…'}")
        pane.note(lines[-1], colour)
        if number:
            pane.rule_at_number(number, colour)
    return lines


def _draw_needs(pane: Pane, setting: Setting, family: TransformRange) -> None:
    """The budget, the choice, the two limits as points to go to, and what was run."""
    budget, found = setting.estimator.budget, _limits(setting, family)
    pane.rule_at_height(budget, style.RED, f"budget {format_bytes(budget)}")
    limits = filter(None, (found.all_fit_up_to, found.largest) if found else ())
    series = landscape.needed_series(setting.estimator, family, limits)
    setting.plot(pane, family, series, style.MARKERS["limit"])
    setting.plot_choice(pane, setting.chosen(family), setting.verdict.needed_bytes)
    setting.plot_marks(pane, setting.marks_in(family), lambda mark: mark.nbytes)


@lru_cache(maxsize=8)
def _curves_sheet(size_label: str, pixels: int) -> Sheet:
    titles = [
        PaneTitles("Memory needed, by size (modelled)", size_label, 0.53),
        PaneTitles("By batch (modelled)", "batch", 0.47),
    ]
    keys = key_for(_SMOOTH, "factors ≤ 7"), key_for(_AWKWARD, "a factor above 127")
    return Sheet(titles, [*keys, *MARK_KEYS], pixels)


class _Curves(NamedTuple):
    first: int
    last: int
    series: list[Series]


@lru_cache(maxsize=128)
def _curves(model: Model, budget: int, family: TransformRange, top_bytes: int) -> _Curves:
    """A slider moves along one family, whose curves then stay the same."""
    estimator = Estimator.modelled(model, budget)
    # Below the first a curve is flat, at the few pages that any plan takes.
    first, last = (landscape.most_by_data(family, n) for n in (MIB // 2, top_bytes))
    last = max(last + 1, 4 * first)
    if not family.axes:
        choices = [landscape.by_ratio(first, last)]
    elif family.powers_of_two_only:
        choices = [landscape.smooth_sizes(family, first, 2 * last)]
    else:
        choices = [
            landscape.smooth_sizes(family, first, last),
            landscape.awkward_sizes(first, last),
        ]
    series = [landscape.needed_series(estimator, family, numbers) for numbers in choices]
    return _Curves(first, last, series)


def curves_frame(setting: Setting) -> Frame:
    model, budget = setting.estimator.model, setting.estimator.budget
    up = Scale(min(2 * MIB, budget / 2), max(_ABOVE_BUDGET * budget, 64 * MIB), BYTES, is_log=True)
    sheet, said = _curves_sheet(setting.size_label, setting.pixels), []
    sheet.begin()
    families = (setting.sizes, (_SMOOTH, _AWKWARD)), (setting.batches, (BATCH_CURVE,))
    for index, (family, looks) in enumerate(families):
        curves = _curves(model, budget, family, int(up.high))
        first = min(curves.first, setting.chosen(family))
        pane = sheet.pane(index, Scale(first / 1.3, curves.last, COUNT, is_log=True), up, ticks=4)
        for series, look in zip(curves.series, looks, strict=False):
            setting.plot(pane, family, series, look)
        said.append(", ".join(_draw_limits(pane, setting, family)))
        _draw_needs(pane, setting, family)
    return sheet.finish(f"Memory needed. Size: {said[0]}. Batch: {said[1]}.")


@lru_cache(maxsize=8)
def _sawtooth_sheet(size_label: str, pixels: int) -> Sheet:
    title = "Memory needed, by prime factors (modelled)"
    return Sheet([PaneTitles(title, size_label)], [*SORT_KEYS, *MARK_KEYS], pixels)


def sawtooth_top(setting: Setting) -> int:
    """A little past where the data alone stops fitting."""
    return max(16, int(1.15 * landscape.most_by_data(setting.sizes, setting.estimator.budget)))


def sawtooth_frame(setting: Setting) -> Frame:
    estimator, family, top = setting.estimator, setting.sizes, sawtooth_top(setting)
    teeth = setting.slow.get(landscape.sawtooth, estimator, family, top, _TEETH)
    teeth = teeth or landscape.sawtooth(estimator, family, top, _QUICK_TEETH)
    sheet = _sawtooth_sheet(setting.size_label, setting.pixels)
    sheet.begin()
    up = Scale(0, max(3 * estimator.budget, 16 * MIB), BYTES)
    pane = sheet.pane(0, Scale(0, top, COUNT), up, ticks=6 if top < 10**7 else 3)
    is_sample = len(teeth.numbers) < top and not family.powers_of_two_only
    pane.heading(f"a sample of {len(teeth.numbers):,} sizes" if is_sample else "every size")
    setting.plot_by_factors(pane, teeth)
    said = _draw_limits(pane, setting, family)
    _draw_needs(pane, setting, family)
    return sheet.finish(f"Memory needed by each size: {', '.join(said)}.")


@lru_cache(maxsize=8)
def _map_sheet(size_label: str, pixels: int) -> Sheet:
    keys = [
        Patch(facecolor=_ALL_FIT, label="all fit"),
        Patch(facecolor=_SOME_FIT, label="mixed: the factors decide"),
        Patch(facecolor="white", edgecolor=style.MUTED, label="none fit"),
    ]
    title = "Which batch fits, at each size (modelled)"
    return Sheet([PaneTitles(title, size_label)], [*keys, *MARK_KEYS], pixels)


def map_frame(setting: Setting) -> Frame:
    estimator, choice = setting.estimator, setting.choice
    single = TransformRange.around(in_same_pattern(choice, batch=1), setting.axes)
    sizes = setting.sizes if choice.layout else single
    top_size = max(64, 2 * landscape.most_by_data(single, estimator.budget))
    top_size = min(top_size, max(2, single.most_within(MAX_POINTS)))
    top_batch = max(16, min(MAX_POINTS, estimator.budget) // single.smallest.data_bytes)
    sheet = _map_sheet(setting.size_label, setting.pixels)
    sheet.begin()
    across = Scale(0.8, top_size, COUNT, is_log=True)
    pane = sheet.pane(0, across, Scale(0.4, top_batch, COUNT, is_log=True), ticks=7)
    pane.heading(f"in {format_bytes(estimator.budget)}")
    columns = setting.slow.get(landscape.fit_map, estimator, sizes, top_size, top_batch)
    if columns:
        _fill_map(pane, columns, sizes.powers_of_two_only)
        if not any(each.none_fit_above for each in columns):
            pane.note("nothing fits in this budget", corner="upper right")
    else:
        pane.note("working out the map …", corner="upper right")

    rows = landscape.by_ratio(1, top_batch, _MAP_ROWS)
    grid = list(product(landscape.smooth_sizes(sizes, 1, top_size), rows))
    pane.add_spots(
        [size for size, _ in grid],
        [batch for _, batch in grid],
        lambda index: setting.read(landscape.at_size_and_batch(sizes, *grid[index])),
    )
    size = setting.chosen(setting.sizes)
    setting.plot_choice(pane, size, choice.batch)
    placed = setting.marks_in(setting.sizes)
    placed += [(size, mark) for _, mark in setting.marks_in(setting.batches)]
    setting.plot_marks(pane, placed, lambda mark: mark.transform.batch)
    return sheet.finish("Which sizes and batches fit: all, some or none.")


def _fill_map(pane: Pane, columns: list[MapColumn], only_powers_of_two: bool) -> None:
    """Each border lies between two whole numbers, so that no transform is on one."""
    if only_powers_of_two:
        sides = [side for each in columns for side in (each.first / 2**0.5, each.last * 2**0.5)]
    else:
        sides = [side for each in columns for side in (each.first - 0.5, each.last + 0.5)]
    for colour, tops in (
        (_SOME_FIT, [each.none_fit_above for each in columns]),
        (_ALL_FIT, [each.all_fit_up_to for each in columns]),
    ):
        pane.fill_below(sides, [top and top + 0.5 for top in tops for _ in range(2)], colour)
