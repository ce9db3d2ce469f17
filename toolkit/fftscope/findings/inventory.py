"""Where the memory goes: one row for each distinct plan of each line."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fftscope.core.callsite import CallSite
from fftscope.core.plan_call import fit_command
from fftscope.core.provenance import MEASURED, Source
from fftscope.core.stored_transform import StoredTransform
from fftscope.core.text import counted
from fftscope.core.transform import Transform, type_name, unchecked, with_layout

MOST_ROWS = 1000


@dataclass(frozen=True)
class PlanUsage(StoredTransform):
    """docs/records.md describes each field."""

    where: str
    file: str | None
    line: int | None
    type: str
    inplace: bool | None
    work_bytes: int | None
    table_bytes: int | None
    source: Source
    plan_seconds: float | None
    plans: int
    executions: int
    fit_command: str


@dataclass(eq=False, slots=True)
class PlanTally:
    """A row that is still being counted."""

    site: CallSite
    transform: Transform
    work_bytes: int | None
    table_bytes: int | None = None
    source: Source = MEASURED
    plan_seconds: float | None = None
    plans: int = 0
    executions: int = 0
    inplace: bool | None = None  # whether every execution was, if their buffers were seen

    def add_plan(
        self, seconds: float | None, table_bytes: int | None, source: Source, is_exact: bool
    ) -> None:
        self.plans += 1
        if seconds is not None:
            self.plan_seconds = (self.plan_seconds or 0) + seconds
        if table_bytes is None:
            return
        # A reading misses what fits in an open page. An exact count has too much instead, if the
        # plan was the first and made the tables that all plans share.
        known = self.table_bytes
        if known is None or (table_bytes < known if is_exact else table_bytes > known):
            self.table_bytes, self.source = table_bytes, source

    def add_executions(self, times: int, source: int | None, target: int | None) -> None:
        self.executions += times
        if source is not None:
            self.inplace = source == target and self.inplace is not False

    def row(self) -> PlanUsage:
        transform, site = self.transform, self.site
        if transform.layout and not self.inplace:  # then a layout that is dense says nothing
            transform = with_layout(unchecked(transform, inplace=False), **vars(transform.layout))
        return PlanUsage.of(
            transform,
            where=site.where,
            file=site.file,
            line=site.line,
            type=type_name(transform.kind, transform.precision),
            inplace=self.inplace,
            work_bytes=self.work_bytes,
            table_bytes=self.table_bytes,
            source=self.source,
            plan_seconds=self.plan_seconds,
            plans=self.plans,
            executions=self.executions,
            fit_command=fit_command(unchecked(transform, inplace=bool(self.inplace))),
        )


class Inventory:
    def __init__(self) -> None:
        self.unlisted_plans = 0  # of the rows that were dropped, as the lightest
        self._tallies: dict[tuple[str, Transform], PlanTally] = {}

    def planned(
        self,
        site: CallSite,
        transform: Transform,
        work_bytes: int | None,
        table_bytes: int | None,
        seconds: float | None,
        source: Source = MEASURED,
        is_exact: bool = False,
    ) -> PlanTally:
        """`source` and `is_exact` describe `table_bytes`. The caller counts the executions."""
        key = site.where, transform
        if (tally := self._tallies.get(key)) is None:
            if len(self._tallies) >= 2 * MOST_ROWS:
                self._drop_lightest()
            tally = self._tallies[key] = PlanTally(site, transform, work_bytes)
        tally.add_plan(seconds, table_bytes, source, is_exact)
        return tally

    def rows(self) -> tuple[PlanUsage, ...]:
        self._drop_lightest()
        return heaviest_first(tally.row() for tally in self._tallies.values())

    def _drop_lightest(self) -> None:
        ranked = sorted(self._tallies.items(), key=lambda item: -_weight(item[1]))
        self.unlisted_plans += sum(tally.plans for _, tally in ranked[MOST_ROWS:])
        self._tallies = dict(ranked[:MOST_ROWS])


def _weight(plan: PlanTally | PlanUsage) -> int:
    return (plan.work_bytes or 0) + (plan.table_bytes or 0)


def heaviest_first(rows: Iterable[PlanUsage]) -> tuple[PlanUsage, ...]:
    """With like rows, such as those of several processes, added up."""
    joined: dict[tuple[str, str], PlanUsage] = {}
    for row in rows:
        if like := joined.get(key := (row.where, row.fit_command)):
            seconds = (like.plan_seconds or 0) + (row.plan_seconds or 0)
            joined[key] = replace(
                like,
                plans=like.plans + row.plans,
                executions=like.executions + row.executions,
                plan_seconds=seconds or None,
            )
        else:
            joined[key] = row
    return tuple(sorted(joined.values(), key=lambda row: -_weight(row))[:MOST_ROWS])


def unlisted_note(plans: int) -> str:
    return f"The inventory leaves out {counted(plans, 'plan')}, as the lightest."
