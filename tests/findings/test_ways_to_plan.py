"""A program has the same findings whether it plans in one call or in two."""

import pytest
from msgspec.structs import replace

from fftscope.core.amounts import MIB
from fftscope.core.callsite import CallSite
from fftscope.core.events import Create, MakePlan
from fftscope.findings.ledger import Ledger
from tests.findings.test_ledger import emulated
from tests.support.events import event_of

LENGTH = 2**17


def in_one_call(gpu, length):
    return gpu.plan(length)[1]


def on_two_lines(gpu, length):
    _, plan = gpu.create()
    gpu.make_plan(plan, length)
    return plan


def on_one_line(gpu, length):
    """As a macro does, or any Python class that owns a plan."""
    gpu.make_plan(plan := gpu.create()[1], length)
    return plan


def leaks(gpu, plan, run):
    for _ in range(50):
        run(plan(LENGTH))


def leaks_on_one_path(gpu, plan, run):
    for turn in range(150):
        run(handle := plan(LENGTH))
        if turn % 3:
            gpu.destroy(handle)


def leaks_with_a_buffer(gpu, plan, run):
    for _ in range(50):
        gpu.malloc(4 * MIB)
        run(plan(LENGTH))


def keeps_one(gpu, plan, run):
    handle = plan(LENGTH)
    for _ in range(20):
        run(handle)


def fills_a_cache(gpu, plan, run):
    cache = []
    for turn in range(20):
        cache.append(plan(LENGTH + 1 + 2 * turn))
        run(cache[-1]), run(cache[0])


def replans_beside_a_cache(gpu, plan, run):
    older = plan(64)
    for turn in range(30):
        newer = plan(64 if turn % 3 else 100 + turn)
        run(newer), gpu.destroy(older)
        older = newer
    gpu.destroy(older)


def figures(finding):
    return finding.bytes, finding.bytes_per_call or 0, finding.forecast_call or 0


def report_of(program, way):
    with emulated() as gpu:
        _, data = gpu.malloc(4 * MIB)
        program(
            gpu,
            lambda length: way(gpu, length),
            lambda plan: gpu.exec_c2c(plan, data, data, gpu.FORWARD),
        )
        gpu.free(data)
    return gpu.report()


@pytest.mark.parametrize("way", [on_one_line, on_two_lines])
@pytest.mark.parametrize(
    ("program", "kinds"),
    [
        (leaks, ["leaked_plan"]),
        (leaks_on_one_path, ["leaked_plan"]),
        (leaks_with_a_buffer, ["leaked_buffer", "leaked_plan"]),
        (keeps_one, ["leaked_plan"]),
        (fills_a_cache, ["cache_growth"]),
        (replans_beside_a_cache, ["replanned"]),
    ],
)
def test_two_calls_make_one_plan(program, kinds, way):
    found, expected = report_of(program, way).findings, report_of(program, in_one_call).findings
    assert [each.kind for each in found] == [each.kind for each in expected] == kinds
    for finding, other in zip(found, expected, strict=True):
        assert (finding.count, finding.fix) == (other.count, other.fix)
        assert figures(finding) == pytest.approx(figures(other), rel=0.01)


def test_a_wrapper_of_every_call_is_reached_from_where_the_plan_is_made():
    def through_wrapper(event):
        caller = {Create: "job.py:8", MakePlan: "job.py:9"}.get(type(event))
        return replace(event, site=CallSite("job.py:2", caller=caller))

    steps = report_of(fills_a_cache, on_two_lines).events
    (finding,) = Ledger.of(through_wrapper(event_of(step)) for step in steps).findings()
    assert finding.message.endswith("Reached from job.py:9.")


def test_handles_that_are_made_first_are_not_evicted_by_their_plans():
    def sweep(gpu, plan, run):
        def call(function, *arguments):
            return function(*arguments)

        for turn, handle in enumerate([call(gpu.create)[1] for _ in range(12)]):
            call(gpu.make_plan, handle, 100 + turn)
            run(handle)

    (finding,) = report_of(sweep, None).findings
    assert (finding.kind, finding.count) == ("leaked_plan", 12)
