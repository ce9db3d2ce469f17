"""Each plan's and buffer's life, and the memory curve, small enough to store and draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fftscope.core.amounts import format_bytes, format_shape
from fftscope.core.events import Event

_MOST_POINTS = 400
_MOST_LIVES = 14
_MOST_MARKS = 40


@dataclass(frozen=True)
class Life:
    label: str
    is_plan: bool
    start: int
    end: int | None = None  # None if it was never released
    uses: tuple[int, ...] = ()


@dataclass(frozen=True)
class Timeline:
    """Positions count events, from 1."""

    length: int
    curve: tuple[tuple[int, int], ...]  # position and used bytes
    lives: tuple[Life, ...]  # an even sample, if there are many
    life_count: int
    failures: tuple[int, ...]


def _sample(items: Sequence[int], most: int) -> tuple[int, ...]:
    return tuple(items[:: -(-len(items) // most) or 1])


def timeline_of(events: Sequence[Event]) -> Timeline:
    lives: list[Life] = []
    uses: dict[int, list[int]] = {}
    alive: dict[tuple[bool, int | None], int] = {}
    for position, event in enumerate(events, start=1):
        if not event.ok:
            continue
        if event.name == "allocate" and event.pointer:
            alive[False, event.pointer] = len(lives)
            lives.append(Life(f"buffer, {format_bytes(event.nbytes or 0)}", False, position))
        elif event.name == "plan" and event.plan:
            alive[True, event.handle] = len(lives)
            lives.append(
                Life(f"plan {event.handle}, {format_shape(event.plan.shape)}", True, position)
            )
        elif event.name == "work_area" and (False, event.pointer) in alive:
            area = alive[False, event.pointer]
            lives[area] = replace(
                lives[area], label=lives[area].label.replace("buffer", "work area")
            )
        elif event.name == "execute" and (True, event.handle) in alive:
            uses.setdefault(alive[True, event.handle], []).append(position)
        elif event.name in ("free", "destroy"):
            key = (False, event.pointer) if event.name == "free" else (True, event.handle)
            if (index := alive.pop(key, None)) is not None:
                lives[index] = replace(lives[index], end=position)
    shown = sorted(
        index
        for is_plan in (True, False)
        for index in _sample(
            [i for i, life in enumerate(lives) if life.is_plan == is_plan], _MOST_LIVES // 2
        )
    )
    step = -(-len(events) // _MOST_POINTS) or 1
    # Each point is the highest of its stretch, so that no peak is skipped.
    curve = [
        (start + 1, max(event.used_bytes for event in events[start : start + step]))
        for start in range(0, len(events), step)
    ]
    return Timeline(
        len(events),
        ((0, 0), *curve, *([(len(events), events[-1].used_bytes)] if events else [])),
        tuple(replace(lives[i], uses=_sample(uses.get(i, []), _MOST_MARKS)) for i in shown),
        len(lives),
        _sample([p for p, event in enumerate(events, start=1) if not event.ok], _MOST_MARKS),
    )
