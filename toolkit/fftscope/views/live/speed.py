"""The time of one execution, for the sizes near the choice and against the batch."""

import math
from functools import lru_cache

from fftscope.core.transform import MAX_POINTS
from fftscope.model.faster import NEARBY
from fftscope.tools.limit import landscape
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.landscape import Series
from fftscope.views.figures import style
from fftscope.views.figures.units import COUNT, SECONDS
from fftscope.views.live.frame import Frame
from fftscope.views.live.limits import BATCH_CURVE
from fftscope.views.live.setting import MARK_KEYS, SORT_KEYS, Setting
from fftscope.views.live.sheet import Pane, PaneTitles, Scale, Sheet, key_for

_QUICK_SIZES, _SIZES, _BATCHES = 45, 1200, 12
_RANGE = {"color": style.GREEN, "linewidth": 1.0}


def nearby_span(family: TransformRange, size: int) -> tuple[int, int]:
    if family.powers_of_two_only:
        return max(1, size // 8), 8 * size
    return max(1, min(size - 4, int(size * (1 - NEARBY / 4)))), max(
        size + 8, int(size * (1 + NEARBY))
    )


def top_batch(setting: Setting) -> int:
    """A little past where the data alone stops fitting."""
    by_data = landscape.most_by_data(setting.batches, setting.estimator.budget)
    most = setting.batches.most_within(MAX_POINTS)
    return min(max(4, 2 * by_data, setting.choice.batch), max(most, 2))


@lru_cache(maxsize=8)
def _sheet(size_label: str, source: str, pixels: int) -> Sheet:
    titles = [
        PaneTitles(f"One execution, at nearby sizes ({source})", size_label, 0.65),
        PaneTitles("By batch", "batch", 0.35),
    ]
    return Sheet(
        titles, [*SORT_KEYS, key_for(style.MARKERS["faster"], "best padding"), *MARK_KEYS], pixels
    )


def speed_frame(setting: Setting) -> Frame:
    sheet = _sheet(setting.size_label, setting.time_source, setting.pixels)
    sheet.begin()
    _draw_sizes(sheet, setting)
    _draw_batches(sheet, setting)
    return sheet.finish("The time of one execution, at nearby sizes and against the batch.")


def _draw_sizes(sheet: Sheet, setting: Setting) -> None:
    estimator, family, size = setting.estimator, setting.sizes, setting.chosen(setting.sizes)
    first, last = nearby_span(family, size)
    series = setting.slow.get(landscape.nearby_times, estimator, family, first, last, _SIZES)
    series = series or landscape.nearby_times(estimator, family, first, last, _QUICK_SIZES)
    own = setting.verdict.estimated_seconds
    placed = setting.marks_in(family)
    measured = [mark.seconds or 0 for number, mark in placed if first <= number <= last]
    times = [seconds for seconds in (*series.heights, *measured, own) if seconds] or [1e-6]
    if family.powers_of_two_only:
        across = Scale(first / 1.3, last * 1.3, COUNT, is_log=True)
        up = Scale(min(times) / 2, 2 * max(times), SECONDS, is_log=True)
    else:
        margin = 0.02 * (last - first)
        across = Scale(first - margin, last + margin, COUNT)
        up = Scale(0, 1.12 * max(times), SECONDS)
    pane = sheet.pane(0, across, up, ticks=5 if last < 10**6 else 3)
    setting.plot_by_factors(pane, series)
    for best in (setting.verdict.faster or ())[:1]:
        if best.transform and (number := family.number_of(best.transform)):
            pick = Series([number], [estimator.model.seconds(best.transform)])
            setting.plot(pane, family, pick, style.MARKERS["faster"])
    _draw_times(pane, setting, family)


def _draw_batches(sheet: Sheet, setting: Setting) -> None:
    family, top = setting.batches, top_batch(setting)
    series = landscape.time_series(setting.estimator, family, landscape.by_ratio(1, top, _BATCHES))
    times = series.heights or [1e-6]
    up = Scale(min(times) / 3, max(times) * 4, SECONDS, is_log=True)
    pane = sheet.pane(1, Scale(0.7, 1.4 * top, COUNT, is_log=True), up, ticks=3)
    setting.plot(pane, family, series, BATCH_CURVE)
    _draw_times(pane, setting, family)


def _draw_times(pane: Pane, setting: Setting, family: TransformRange) -> None:
    setting.plot_choice(pane, setting.chosen(family), setting.verdict.estimated_seconds)
    placed = setting.marks_in(family)
    ends = [
        (number, seconds)
        for number, mark in placed
        if mark.seconds_range
        for seconds in (*mark.seconds_range, math.nan)
    ]
    pane.plot([number for number, _ in ends], [seconds for _, seconds in ends], _RANGE)
    setting.plot_marks(pane, placed, lambda mark: mark.seconds)
