"""Plans that a framework's cache makes and keeps."""

import re

import pytest

from fftscope.core.amounts import GIB, MIB
from fftscope.core.callsite import UNKNOWN_SITE, CallSite
from fftscope.core.display import renderer
from fftscope.core.events import Destroy, Execute, MakePlan
from fftscope.core.transform import Transform
from fftscope.findings.ledger import Ledger
from fftscope.findings.lifetimes import Lifetimes
from fftscope.findings.resources import PlanKey


def calls(lengths, plan_bytes, room=4096, lines=1, clear=False):
    """The events of a least-recently-used cache with room for so many plans."""
    cache, handles = {}, iter(range(1, 10**6))

    def event(kind, handle, site=UNKNOWN_SITE, **details):
        readings = {"used_bytes": len(cache) * plan_bytes, "free_bytes": 0}
        return kind(status="CUFFT_SUCCESS", handle=handle, site=site, **readings, **details)

    for length in lengths:
        line, is_new = length % lines, length not in cache
        site = CallSite(f"job.py:{line}", "job.py", line, framework="torch")
        handle = cache[length] = cache.pop(length, None) or next(handles)
        if is_new:
            plan = {"transform": Transform(length), "auto_allocation": False, "work_bytes": 0}
            yield event(MakePlan, handle, site, **plan)
        yield event(Execute, handle, site)
        if len(cache) > room:
            yield event(Destroy, cache.pop(next(iter(cache))), site)
    while clear and cache:
        yield event(Destroy, cache.popitem()[1])


@pytest.mark.parametrize("clear", [False, True])
@pytest.mark.parametrize(
    ("count", "plan_bytes", "lines"), [(200, 30 * MIB, 1), (16, 248 * MIB, 1), (500, 0, 100)]
)
def test_a_growing_cache_is_one_finding(count, plan_bytes, lines, clear):
    (finding,) = Ledger.of(
        calls(range(1000, 1000 + count), plan_bytes, 4096, lines, clear)
    ).findings()
    assert (finding.kind, finding.count, finding.bytes) == (
        "cache_growth",
        count,
        count * plan_bytes,
    )
    assert (finding.where, finding.file, finding.line) == ("job.py:0", "job.py", 0)
    assert (finding.cause, finding.framework) == ("plan_cache", "torch")
    assert "cufft_plan_cache" in finding.fix


@pytest.mark.parametrize(
    ("lengths", "plan_bytes", "room"),
    [
        ([64], GIB, 16),
        ([64, 128, 256], GIB, 16),
        (list(range(100, 112)), MIB, 16),
        (list(range(100, 112)) * 50, 200 * MIB, 16),
        (list(range(100, 160)) * 50, MIB, 4096),
        (list(range(100, 400)), MIB, 16),
        (list(range(100, 400)), 248 * MIB, 2),
    ],
)
def test_a_settled_small_or_bounded_cache_is_no_finding(lengths, plan_bytes, room):
    assert Ledger.of(calls(lengths, plan_bytes, room)).findings() == ()


@pytest.mark.parametrize(
    ("lengths", "room", "story"),
    [(range(100, 200), 16, "new sizes"), ([*range(100, 120), *[64] * 500], 4096, "never wanted")],
)
def test_a_heavy_cache_of_sizes_used_once(lengths, room, story):
    (finding,) = Ledger.of(calls(lengths, 248 * MIB, room)).findings()
    assert finding.kind == "cache_growth"
    assert story in finding.message


def test_a_cache_that_is_turned_off_replans():
    (finding,) = Ledger.of(calls([64] * 50, MIB, room=0)).findings()
    assert (finding.kind, finding.count) == ("replanned", 50)
    assert "plan cache" in finding.fix


def filled(*phases, framework="torch", room=4096):
    """Each phase is a line, its plans' bytes and its transforms, or else None for a clearing."""
    lifetimes, cache = Lifetimes(), {}
    for phase in phases:
        while phase is None and cache:
            cache.popitem()[1].release()
        line, plan_bytes, transforms = phase or (0, 0, ())
        site = CallSite(f"job.py:{line}", "job.py", line, framework=framework)
        for transform in (
            each if isinstance(each, Transform) else Transform(each) for each in transforms
        ):
            lifetimes.advance("execute", site, 0)
            if (held := cache.pop(transform, None)) is None:
                held = lifetimes.hold_plan(site, plan_bytes, PlanKey(transform, False, 0))
                held.spend(0.01)
            cache[transform] = held
            held.stats.use(held, lifetimes.position, 1)
            if len(cache) > room:
                cache.pop(next(iter(cache))).release()
    return lifetimes.findings()


ONCE = 1, 295 * MIB, range(1000, 1016)
THERE_AND_BACK = 1, 295 * MIB, [n + k for n in range(1000, 1016, 2) for k in (0, 1, 0, 1)]
STEADY = 2, MIB, [64] * 500


@pytest.mark.parametrize(
    ("phases", "room"),
    [
        ([ONCE, None], 4096),
        ([ONCE, None, STEADY], 4096),
        ([THERE_AND_BACK, None, STEADY], 4096),
        ([(2, 0, range(100, 130)), None, ONCE, None, STEADY], 4096),
        ([(2, 0, range(100, 130)), ONCE, None, STEADY], 15),
    ],
)
def test_a_cache_is_judged_when_it_held_most(phases, room):
    (finding,) = filled(*phases, room=room)
    assert (finding.kind, finding.where) == ("cache_growth", "job.py:1")
    assert (finding.count, finding.bytes) == (16, 16 * 295 * MIB)


def test_a_cache_that_is_cleared_regularly_or_was_well_used_is_no_finding():
    rounds = [(1, 40 * MIB, range(n, n + 10)) for n in range(1000, 1100, 10)]
    assert filled(*(phase for each in rounds for phase in (each, None))) == ()
    assert filled((1, 295 * MIB, list(range(1000, 1016)) * 20), None, STEADY) == ()


def test_jaxs_cache_gets_no_other_frameworks_fix():
    (finding,) = filled(ONCE, framework="jax")
    assert "jax.clear_caches()" in finding.fix
    assert not re.search("torch|cupy", finding.message + finding.fix, re.IGNORECASE)


def test_the_lengths_the_planning_time_and_the_sizes_to_pad_to_are_given():
    (finding,) = filled((1, MIB, range(20_000, 100_000, 800)))
    assert finding.seconds == pytest.approx(1.0)
    assert finding.fix.startswith("Pad ")
    assert finding.message.endswith(
        "Making 100 plans took 1.00 s. At this line the length ran from 20,000 to 99,200: "
        "pad it up to 28,672, 57,344 or 114,688."
    )


def test_each_line_is_given_its_own_share_of_the_plans():
    frames = [Transform(400, batch) for batch in range(300, 584)]
    (finding,) = filled((1, MIB, frames), (2, MIB, range(1000, 1260)))
    assert (finding.where, finding.count) == ("job.py:1", 544)
    assert "Of all 544, this line made 284 and job.py:2 made 260." in finding.message
    assert "the batch ran from 300 to 583" in finding.message
    assert "length" not in finding.message
    assert "544 times" not in renderer().findings_text([finding])


def test_replanning_is_reported_at_the_line_that_replans():
    (finding,) = filled((1, GIB, [4096]), (2, MIB, [64] * 30), (3, MIB, [64] * 10), room=0)
    assert (finding.kind, finding.where, finding.count) == ("replanned", "job.py:2", 40)
    assert "this line made 30 and job.py:3 made 10" in finding.message
    assert "job.py:2, 40 times" not in renderer().findings_text([finding])
