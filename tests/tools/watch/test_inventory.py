"""The plans that a watch lists, and what it says that it did not check."""

import json
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest

import fftscope
from fftscope import Transform
from fftscope.findings import inventory
from tests.support.cli import fftscope_command
from tests.tools.watch.machine import table_bytes
from tests.tools.watch.tensors import transform

PRIME = 1_000_003


def priced(row):
    _, *arguments = shlex.split(row.fit_command)
    done = fftscope_command(*arguments, "--backend", "emulated", "--json")
    return Transform(**json.loads(done.out)["transform"])


def test_each_distinct_plan_has_a_row(cupy, torch, tmp_path):
    with fftscope.watch() as seen:
        for length in (PRIME, 101, PRIME, PRIME):
            cupy.fft.fft(cupy.ndarray(length))
        torch.fft.fft(torch.Tensor(1001))
    rows = [(r.shape, r.work_bytes, r.table_bytes, r.plans, r.executions) for r in seen.inventory]
    assert rows == [
        ((PRIME,), table_bytes(PRIME), table_bytes(PRIME), 1, 3),
        ((1001,), None, table_bytes(1001), 1, 1),  # PyTorch's work area is not seen
        ((101,), table_bytes(101), table_bytes(101), 1, 1),
    ]
    first = seen.inventory[0]
    assert (first.where, first.type, first.source) == (seen.lines[0].where, "C2C", "measured")
    assert first.plan_seconds > 0
    assert priced(first) == Transform(PRIME, inplace=False)
    assert first.fit_command in str(seen)
    assert fftscope.load(seen.save(tmp_path / "seen.json")).inventory == seen.inventory


@pytest.mark.parametrize(
    ("kind", "shape", "axes", "strides", "plans"),
    [
        ("c2r", (8, 21, 21), [1, 2], None, ["21x21 --batch 8 --kind c2r"]),
        ("r2c", (30, 20), [0, 1], None, ["20 --batch 30 --kind r2c", "30 --batch 11 *"]),
        ("c2c", (4, 6, 8, 10), [0, 1, 2, 3], None, ["6x8x10 --batch 4", "4 --batch 480 *"]),
        ("c2c", (4, 6, 8), [1], None, ["6 --batch 32"]),  # copied, to join the batch's axes
        ("c2c", (4, 6), [1], (0, 1), ["6 --batch 4"]),
        ("r2c", (50, 400), [1], (160, 1), ["400 --batch 50 --kind r2c *"]),
        ("c2c", (8, 8), [0, 1], (16, 1), ["8x8 *"]),
    ],
)
def test_pytorchs_rows_are_the_plans_that_it_makes(torch, kind, shape, axes, strides, plans):
    """A star marks a plan with a layout."""
    with fftscope.watch() as seen:
        for _ in range(3):
            transform(torch, kind, shape, axes, strides)
    commands = [row.fit_command.partition(" --out-of-place") for row in seen.inventory]
    assert [size + (" *" if layout else "") for size, _, layout in commands] == [
        f"fftscope fit {plan}" for plan in plans
    ]
    for row in seen.inventory:
        assert (row.executions, priced(row).shape, priced(row).layout) == (3, row.shape, row.layout)


def test_an_earlier_plan_is_listed_where_it_is_used_and_its_tables_are_modelled(torch):
    torch.fft.fft(torch.Tensor(PRIME))
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(PRIME))
    (row,) = seen.inventory
    assert (row.plans, row.executions, row.plan_seconds, row.source) == (0, 1, None, "modelled")


def test_a_plan_that_is_made_again_keeps_its_row(torch):
    torch.settings.max_size = 0
    with fftscope.watch() as seen:
        for _ in range(7):
            torch.fft.fft(torch.Tensor(101))
    assert [(row.plans, row.executions) for row in seen.inventory] == [(7, 7)]


def test_rows_that_are_left_out_are_owned_up_to(torch, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_ROWS", 4)
    with fftscope.watch() as seen:
        for length in range(101, 141, 2):
            torch.fft.fft(torch.Tensor(length))
    assert [row.shape[0] for row in seen.inventory] == [139, 137, 135, 133]
    assert "The inventory leaves out 16 plans, as the lightest." in seen.notes


@pytest.mark.parametrize(("lengths", "has_lines"), [([64], False), ([64, 128], True)])
def test_the_table_of_lines_is_shown_only_if_it_adds_something(cupy, lengths, has_lines):
    with fftscope.watch() as seen:
        for length in lengths:
            cupy.fft.fft(cupy.ndarray(length))
    assert ("Plans made" in str(seen), "Planning" in str(seen)) == (has_lines, True)


def test_a_clean_report_says_what_this_watch_could_not_see(torch, monkeypatch):
    monkeypatch.delitem(sys.modules, "jax", raising=False)
    with fftscope.watch() as plain:
        torch.fft.fft(torch.Tensor(64))
    assert "Not checked: the values; streams and their order;" in str(plain)
    monkeypatch.setitem(sys.modules, "jax", ModuleType("jax"))
    torch.fft.fft(torch.Tensor(128))
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(256))
    assert seen.unchecked == ("JAX's FFTs", "plans that PyTorch cached earlier", *plain.unchecked)


def test_an_old_record_has_neither():
    old = fftscope.load(Path(__file__).parents[2] / "samples/v1-watch.json")
    assert (old.inventory, old.unchecked, "Plans made" in str(old)) == (None, None, True)
