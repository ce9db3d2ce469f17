"""One watch's record of one device, in bounded memory however many calls it sees."""

from collections import Counter
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from fftscope.core import status
from fftscope.core.amounts import GIB
from fftscope.core.callsite import UNKNOWN_SITE, CallSite
from fftscope.core.layout import REAL_BYTES
from fftscope.core.provenance import MODELLED
from fftscope.core.transform import Transform
from fftscope.findings.failed_plans import FailedPlan
from fftscope.findings.finding import Finding
from fftscope.findings.inventory import Inventory, PlanTally
from fftscope.findings.lifetimes import Lifetimes
from fftscope.findings.padding import Padding, SizesSeen
from fftscope.findings.resources import CallSiteStats, LiveResource, PlanKey
from fftscope.findings.shortage import was_it_memory
from fftscope.model.footprint import Footprint
from fftscope.model.model import Model
from fftscope.tools.watch.breakdown import DeviceReading, WatchedResource
from fftscope.tools.watch.result import FRAMEWORK_NAMES, MemoryHistory, PartName
from fftscope.tools.watch.work_areas import RefusedRequest

_MOST_SAMPLES = 128
_MOST_LINES = 1000
_MOST_CONTEXT_BYTES = GIB
_TAKEN: tuple[PartName, ...] = ("arrays", "pool", "work_areas", "plan_tables", "own_plans")
_COPIES_KEPT, _MANY_KEPT = 2, 10
FRAMEWORK_IDS = {name: key for key, name in FRAMEWORK_NAMES.items()}


@dataclass
class LineCount:
    site: CallSite
    library: str
    calls: int = 0
    plans: int = 0
    live_plans: int = 0
    nbytes: int = 0
    modelled_bytes: int = 0
    has_modelled: bool = False  # even if that plan has gone
    cached_sizes: SizesSeen = field(default_factory=SizesSeen)


class WatchLog:
    def __init__(self, start: dict[PartName, int], own_bytes: int, has_context: bool) -> None:
        self.start = self.parts = start
        self.reading: DeviceReading | None = None
        self.calls = self.peak_bytes = self.most_bytes = self.largest_data_bytes = 0
        self.failed_plan: Footprint | None = None
        self.failed_at: CallSite | None = None  # of the last call that failed
        self.refused: RefusedRequest | None = None  # by the last FFT call that failed
        self.inventory = Inventory()
        self.modelled: set[PartName] = set()  # at any reading, so in the change and the history too
        self.lines: dict[tuple[CallSite, str], LineCount] = {}
        self._baseline, self._awaits_context = own_bytes, not has_context
        self._samples, self._stride = [(0, start)], 1
        self._lifetimes = Lifetimes()
        self._made: dict[WatchedResource, tuple[LiveResource, LineCount]] = {}
        self._rows: WeakKeyDictionary[WatchedResource, list[PlanTally]] = WeakKeyDictionary()
        self._held_bytes = 0  # by what was made here, so that arrays are never charged to a plan

    @property
    def wants_sample(self) -> bool:
        return self.calls % self._stride == 0

    @property
    def has_seen_ffts(self) -> bool:
        return any(line.library for line in self.lines.values())

    def note(self, reading: DeviceReading, parts: dict[PartName, int], most_bytes: int) -> None:
        """`most_bytes` is the most that the process has held since the last reading."""
        if self._awaits_context and reading.card.has_context:
            self._awaits_context = False
            made = reading.own_bytes - self._baseline - sum(parts[name] for name in _TAKEN)
            self._baseline += made if made <= _MOST_CONTEXT_BYTES else parts["context"]
        self.reading, self.parts = reading, parts
        self.most_bytes = max(self.most_bytes, most_bytes)
        self.peak_bytes = max(self.peak_bytes, most_bytes - self._baseline)

    def sample(self) -> None:
        self._samples.append((self.calls, self.parts))
        if len(self._samples) > _MOST_SAMPLES:
            self._stride *= 2
            self._samples = [each for each in self._samples if each[0] % self._stride == 0]

    def history(self) -> MemoryHistory:
        samples = [*self._samples, (self.calls, self.parts)]
        return MemoryHistory(
            tuple(call for call, _ in samples),
            {name: tuple(parts.get(name, 0) for _, parts in samples) for name in self.parts},
        )

    def hold(self, item: WatchedResource, site: CallSite, seconds: float | None) -> None:
        line = self._line(site, item.library)
        self._count(item, line, 1)
        self._lifetimes.advance(
            "plan" if item.transform else "allocate", line.site, self._held_bytes
        )
        if item.transform is None:
            self._made[item] = self._lifetimes.hold_buffer(line.site, item.nbytes), line
            return
        line.plans += 1
        line.has_modelled |= item.source == MODELLED and item.table_bytes > 0
        cache = FRAMEWORK_IDS[item.library] if item.role == "cache" else None
        if cache:
            line.cached_sizes.add(item.transform)
        self._list(item, line.site, seconds)
        key = PlanKey(item.transform, True, item.nbytes)
        held = self._lifetimes.hold_plan(line.site._replace(framework=cache), item.held_bytes, key)
        held.spend(seconds)
        self._made[item] = held, line

    def release(self, item: WatchedResource) -> None:
        if item in self._made:
            held, line = self._made.pop(item)
            self._count(item, line, -1)
            call = "destroy" if item.transform else "free"
            self._lifetimes.advance(call, line.site, self._held_bytes, is_use=False)
            held.release()

    def call(self, library: str, item: WatchedResource | None, site: CallSite) -> None:
        line = self._line(site, library)
        line.calls += 1
        self.calls += 1
        self._lifetimes.advance("execute", line.site, self._held_bytes)
        if item and item.transform:
            nbytes = 2 * REAL_BYTES[item.transform.precision] * item.transform.points
            self.largest_data_bytes = max(self.largest_data_bytes, nbytes)
            if item not in self._rows:  # made before the watch, so listed where it is first used
                for row in self._list(item, line.site, None):
                    row.plans -= 1
            for row in self._rows[item]:
                row.executions += 1
        if item and (made := self._made.get(item)):  # and not before the watch
            made[0].stats.use(made[0], self._lifetimes.position, 1)

    def fail(
        self, answer: str, transform: Transform | None, library: str, site: CallSite, model: Model
    ) -> None:
        """A plan was refused, or memory ran out."""
        is_plan = transform is not None and answer != status.CUDA_OUT_OF_MEMORY
        self.failed_plan = model.footprint_if_valid(transform) if is_plan else None
        self.failed_at, site, tally = site, self._line(site, library).site, None
        call, card = "plan" if is_plan else "allocate", self.reading.card if self.reading else None
        self._lifetimes.advance(call, site, self._held_bytes)
        may_be_memory = was_it_memory(answer) is not False
        if is_plan:
            free, wanted = card.free_bytes if card else None, None
            if self.failed_plan and may_be_memory and free is not None:
                wanted = self.failed_plan.wanted_to_plan(True, free)
            site = site._replace(framework=FRAMEWORK_IDS.get(library))
            tally = self._lifetimes.failed_plan(site, FailedPlan(answer, transform, wanted, free))
        if may_be_memory:  # against the whole card, so that a few small plans are not blamed
            whole = card.used_bytes + card.free_bytes if card else self._held_bytes
            self._lifetimes.ran_short((call, answer, site.where), whole, tally)

    def is_modelled(self, finding: Finding) -> bool:
        """Whether its bytes include modelled tables. A cache is filled by many lines."""
        return finding.bytes > 0 and any(
            line.has_modelled
            and (finding.kind == "cache_growth" or line.site.where == finding.where)
            for line in self.lines.values()
        )

    def paddings(self, where: str | None, library: str) -> tuple[Padding, ...]:
        """For the plans that this line put into that framework's cache."""
        for line in self.lines.values():
            if (line.site.where, line.library) == (where, library):
                return line.cached_sizes.paddings()
        return ()

    def keeps_own(self) -> bool:
        return any(item.role != "cache" for item in self._made)

    def findings(self, strict: bool) -> tuple[Finding, ...]:
        """Unless `strict`, a few plans or buffers that outlive the block are kept on purpose."""
        judged = self._lifetimes.judge(lambda stats: not strict and _is_kept_on_purpose(stats))
        return self._lifetimes.findings(judged, in_python=True)

    def _list(
        self, item: WatchedResource, site: CallSite, seconds: float | None
    ) -> list[PlanTally]:
        """Enter its plans in the inventory, with only those figures that are each plan's own."""
        # A plan that holds no work area may yet take one for each call, or borrow one.
        is_cupy = FRAMEWORK_IDS.get(item.library) == "cupy"
        work_bytes = item.nbytes or None
        table_bytes = item.table_bytes if len(item.plans) == 1 else None
        rows = self._rows[item] = [
            self.inventory.planned(site, plan, work_bytes, table_bytes, seconds, item.source)
            for plan in item.plans
        ]
        for row in rows:
            row.inplace = None if is_cupy else row.transform.inplace  # CuPy chooses at each call
        return rows

    def _line(self, site: CallSite, library: str) -> LineCount:
        if (site, library) not in self.lines:
            site = site if len(self.lines) < _MOST_LINES else UNKNOWN_SITE
            self.lines.setdefault((site, library), LineCount(site, library))
        return self.lines[site, library]

    def _count(self, item: WatchedResource, line: LineCount, sign: int) -> None:
        self._held_bytes += sign * item.held_bytes
        if item.transform:
            line.live_plans += sign
            line.nbytes += sign * item.held_bytes
            line.modelled_bytes += sign * item.table_bytes if item.source == MODELLED else 0


def _is_kept_on_purpose(stats: CallSiteStats) -> bool:
    sizes = Counter(held.plan.transform for held in stats.live if held.plan)
    return len(stats.live) < _MANY_KEPT and sizes.total() - len(sizes) < _COPIES_KEPT
