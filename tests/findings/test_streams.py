"""Races, against a plain search of the graph of what waits for what."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fftscope.core.callsite import CallSite
from fftscope.core.events import (
    AwaitMark,
    Copy,
    DeviceFinished,
    Execute,
    Launch,
    MakePlan,
    MarkFinished,
    RecordMark,
    StreamFinished,
)
from fftscope.core.transform import Transform
from fftscope.findings.ledger import Ledger
from fftscope.findings.ranges import Ranges

DONE = {"status": "CUFFT_SUCCESS", "used_bytes": 0, "free_bytes": 0}
STREAMS = 0, 8, 16, 25, 33  # the default one, two that block, and two that do not
BUFFER = 4096
ACTIONS = "execute", "copy", "launch", "record", "wait", "mark done", "stream done", "all done"
steps = st.tuples(st.sampled_from(ACTIONS), st.sampled_from(STREAMS), st.integers(1, 2))


def event_of(index, action, stream, mark):
    site = CallSite(str(index))
    return {
        "execute": Execute(
            handle=1, source=BUFFER, target=BUFFER, stream=stream, site=site, **DONE
        ),
        "copy": Copy(
            source=BUFFER,
            target=0,
            nbytes=8,
            stream=stream,
            site=site,
            host_waits=False,
            is_asynchronous=True,
        ),
        "launch": Launch(stream=stream),
        "record": RecordMark(stream=stream, mark=mark),
        "wait": AwaitMark(stream=stream, mark=mark),
        "mark done": MarkFinished(mark=mark),
        "stream done": StreamFinished(stream=stream),
        "all done": DeviceFinished(),
    }[action]


def waits_directly(program, earlier, later):
    (first, one, mark), (second, other, awaited) = program[earlier], program[later]
    if first.endswith("done") or second == "all done":  # the host issues nothing until it returns
        return True
    is_newest = not any(step[::2] == ("record", mark) for step in program[earlier + 1 : later])
    if first == "record" and second in ("wait", "mark done") and mark == awaited and is_newest:
        return True
    both_block = one % 2 == other % 2 == 0
    return second != "mark done" and (one == other or (both_block and 0 in (one, other)))


def unordered_pairs(program):
    before = []
    for later in range(len(program)):
        direct = [earlier for earlier in range(later) if waits_directly(program, earlier, later)]
        before.append(set(direct).union(*(before[each] for each in direct)))
    touching = [index for index, step in enumerate(program) if step[0] in ("execute", "copy")]
    return [
        (earlier, later)
        for later in touching
        for earlier in touching
        if earlier < later and earlier not in before[later]
        if "execute" in (program[earlier][0], program[later][0])
    ]


@settings(max_examples=1500, deadline=None)
@given(st.lists(steps, max_size=12))
def test_every_race_that_is_named_is_one_and_the_first_is_named(program):
    plan = MakePlan(handle=1, transform=Transform(64), auto_allocation=False, work_bytes=0, **DONE)
    ledger = Ledger.of([plan, *(event_of(index, *step) for index, step in enumerate(program))])
    named = {int(each.where) for each in ledger.findings() if each.kind == "race"}
    pairs = unordered_pairs(program)
    assert named <= {later for _, later in pairs}
    assert not pairs or pairs[0][1] in named


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 30), st.integers(1, 8)), max_size=20))
def test_ranges_agree_with_a_list(changes):
    ranges, plain = Ranges(), []
    for value, (is_put, start, length) in enumerate(changes):
        end = start + length
        touched = sorted(each for each in plain if each[0] < end and start < each[1])
        assert [*ranges.touching(start, end)] == touched
        assert ranges.at(start) == next((each for each in touched if each[0] <= start), None)
        plain = [each for each in plain if each not in touched]
        if is_put:
            ranges.put(start, end, value)
            plain.append((start, end, value))
        else:
            ranges.drop(start, end)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), max_size=12))
def test_painted_ranges_agree_with_a_row_of_cells(strokes):
    ranges, cells = Ranges(), [None] * 42
    for value, (start, length) in enumerate(strokes):
        ranges.paint(start, start + length, value)
        cells[start : start + length] = [value] * length
    assert [(found := ranges.at(address)) and found[2] for address in range(42)] == cells
