"""Where a traced program's memory goes."""

import json
import shlex

import fftscope
from fftscope.core.amounts import KIB
from fftscope.findings import inventory
from tests.support.cli import fftscope_command
from tests.tools.trace.marks import line_of


def test_like_plans_are_one_row(builder):
    (row,) = fftscope.trace([builder.program("mistakes"), "replan", "30"]).inventory
    assert (row.where, row.type) == (line_of("mistakes.cu", "<- replanned"), "C2C")
    assert (row.shape, row.batch, row.inplace, row.layout) == ((38192,), 1, True, None)
    assert (row.work_bytes, row.table_bytes, row.source) == (8 * 38192, 139 * KIB, "measured")
    assert (row.plans, row.executions, row.plan_seconds > 0) == (30, 30, True)


def test_each_rows_command_prices_that_plan(builder):
    script = '"$0" every_planner; "$1" inputs_overlap; "$1" pitched; "$1" padded; "$2" wide'
    programs = map(builder.program, ("habits", "buffers", "layouts"))
    rows = fftscope.trace(["sh", "-c", script, *programs]).inventory
    assert len(rows) == 14
    for row in rows:
        done = fftscope_command(
            *shlex.split(row.fit_command)[1:], "--backend", "emulated", "--json"
        )
        priced = json.loads(done.out)["transform"]
        asked = [list(row.shape), row.batch, row.kind, row.precision, bool(row.inplace)]
        assert [priced[key] for key in ("shape", "batch", "kind", "precision", "inplace")] == asked
        assert priced["layout"] == json.loads(json.dumps(row.layout and vars(row.layout)))


def test_a_full_inventory_keeps_the_heaviest_and_says_so(builder, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_ROWS", 3)
    result = fftscope.trace([builder.program("habits"), "sweep"])
    assert [row.shape for row in result.inventory] == [(2**25,), (2**24,), (2**23,)]
    assert "The inventory leaves out 13 plans, as the lightest." in result.notes
