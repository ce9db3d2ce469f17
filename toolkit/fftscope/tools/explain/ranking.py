"""Adds up the evidence for each cause."""

from collections.abc import Sequence
from typing import NamedTuple

from fftscope.findings.catalogue import Cause, Points, catalogue
from fftscope.tools.explain.result import RankedCause

MOST_CAUSES, _ALWAYS_SHOWN = 6, 3
_NAMES_THE_CAUSE, _CLEAR_LEAD, _OUT_OF_SIGHT = 9, 4, 10


class Evidence(NamedTuple):
    kind: str
    name: str
    reads: str
    weight: float = 1.0


class _Scored(NamedTuple):
    entry: Cause
    points: dict[Evidence, float]

    @property
    def total(self) -> float:
        return sum(self.points.values())

    @property
    def untimed(self) -> list[float]:
        return [points for piece, points in self.points.items() if piece.kind != "when"]

    @property
    def is_named(self) -> bool:
        """Timing only narrows the field: a second GPU may just as well be full, or another kind."""
        return any(points >= _NAMES_THE_CAUSE for points in self.untimed)


def rank(
    evidence: Sequence[Evidence], framework: str | None
) -> tuple[tuple[RankedCause, ...], bool]:
    """The causes, likeliest first, and whether the evidence settles on the first."""
    entries = catalogue().values()
    suggested = [entry for entry in entries if _points(entry.suggested_by, evidence)]
    if not suggested:  # no failure was described, so only the machine or the timing can speak
        evidence = [piece for piece in evidence if piece.kind in ("when", "probe")]
        suggested = [entry for entry in entries if _stands_out(entry, evidence)]
    scored = [_score(entry, evidence) for entry in suggested]
    scored = [cause for cause in scored if cause.is_named or not _is_ruled_out(cause, evidence)]
    scored.sort(key=lambda cause: -cause.total)
    if not scored:
        return (), False
    best = scored[0]
    decided = best.is_named and all(
        best.total - cause.total >= _CLEAR_LEAD for cause in scored[1:] if cause.total > 0
    )
    shown = _in_sight({cause.entry.id: cause.total for cause in scored})
    shown |= _in_sight({cause.entry.id: sum(cause.untimed) for cause in scored})
    listed = [cause for cause in scored if cause is best or cause.entry.id in shown]
    return tuple(_describe(cause, framework) for cause in listed[:MOST_CAUSES]), decided


def _in_sight(totals: dict[str, float]) -> set[str]:
    """Runners-up stay in view, since even strong evidence can mislead."""
    ordered = sorted(totals, key=lambda name: -totals[name])
    floor = totals[ordered[0]] - _OUT_OF_SIGHT
    return {
        name
        for place, name in enumerate(ordered)
        if totals[name] > 0 and (place < _ALWAYS_SHOWN or totals[name] > floor)
    }


def _points(table: Points, evidence: Sequence[Evidence]) -> dict[Evidence, float]:
    return {
        piece: table[piece.kind][piece.name] * piece.weight
        for piece in evidence
        if piece.name in table.get(piece.kind, ())
    }


def _is_ruled_out(cause: _Scored, evidence: Sequence[Evidence]) -> bool:
    return any(piece.name in cause.entry.ruled_out_by.get(piece.kind, ()) for piece in evidence)


def _stands_out(entry: Cause, evidence: Sequence[Evidence]) -> bool:
    return any(points >= _CLEAR_LEAD for points in _points(entry.weighed_by, evidence).values())


def _score(entry: Cause, evidence: Sequence[Evidence]) -> _Scored:
    points = _points(entry.suggested_by, evidence) | _points(entry.weighed_by, evidence)
    return _Scored(entry, points)


def _describe(cause: _Scored, framework: str | None) -> RankedCause:
    entry = cause.entry
    ordered = sorted(cause.points.items(), key=lambda pair: -abs(pair[1]))
    return RankedCause(
        entry.id,
        entry.title,
        entry.why,
        entry.check,
        entry.fix_for(framework),
        entry.lesson,
        evidence=tuple(piece.reads for piece, points in ordered if points > 0),
        against=tuple(
            piece.reads for piece, points in ordered if points < 0 and piece.kind != "status"
        ),
    )
