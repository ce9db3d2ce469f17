import csv
import json
import threading
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fftscope
from fftscope import InputError, RecordError, Transform
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.sweep.question import spread
from fftscope.views.figures.sweep import sweep_figure
from tests.support.cli import fftscope_command


def modelled(*shapes, **options):
    return fftscope.sweep(*shapes, backend="emulated", **options)


def shapes_of(result):
    return [row.shape for row in result.rows]


def command_rows(arguments):
    done = fftscope_command("sweep", *arguments.split(), "--backend", "emulated", "--json")
    return [(*row["shape"], row["batch"]) for row in json.loads(done.out)["rows"]]


def test_without_a_gpu_the_rows_are_fits_figures_and_say_so():
    result = modelled("7000x7000", "7001x7001", "20000x20000", budget="1GiB")
    for row in result.rows:
        fit = fftscope.fit(row.transform, "1GiB", backend="emulated")
        assert (row.fits, row.peak_bytes, row.work_bytes) == (
            fit.fits,
            fit.peak_bytes,
            fit.work_bytes,
        )
        assert row.execute_seconds == (fit.estimated_seconds if fit.fits else None)
        assert (row.source, row.plan_seconds, row.execute_min_seconds) == ("modelled", None, None)
    statuses = ["CUFFT_SUCCESS", "CUFFT_INTERNAL_ERROR", "cudaErrorMemoryAllocation"]
    assert [row.status for row in result.rows] == statuses
    assert "Nothing was run" in str(result)
    assert "inferred" in str(modelled(64, card="t4"))


def test_a_plan_that_cufft_refuses_is_a_row():
    (row,) = modelled(1021, batch=2**22, budget="900GiB").rows
    assert (row.fits, row.status) == (False, "CUFFT_INVALID_SIZE")


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ((1000, "2^10"), [(1000,), (1024,)]),
        (([1000, 1024],), [(1000,), (1024,)]),
        ((range(8, 10),), [(8,), (9,)]),
        ((np.array([8, 9, 10, 11]),), [(8,), (9,), (10,), (11,)]),
        (((64, 32),), [(64, 32)]),
        (((64, 32), (8, 8)), [(64, 32), (8, 8)]),
        ((((64, 32), (8, 8)),), [(64, 32), (8, 8)]),
        ((("64x32", "8x8"),), [(64, 32), (8, 8)]),
        (([Transform(8), [4, 4]],), [(8,), (4, 4)]),
    ],
)
def test_shapes_come_one_by_one_or_in_a_collection(shapes, expected):
    assert shapes_of(modelled(*shapes)) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("1000 1024 --batch 3", [(1000, 3), (1024, 3)]),
        ("64 x 32 8X8", [(64, 32, 1), (8, 8, 1)]),
        ("(64, 32) 2 ^ 4", [(64, 32, 1), (16, 1)]),
        ("8x8 --vary size --from 10 --to 12", [(10, 10, 1), (11, 11, 1), (12, 12, 1)]),
        ("8x4 --vary 1 --from 10 --to 11", [(8, 10, 1), (8, 11, 1)]),
        ("8 --vary batch --from 1,000 --to 3e3 --points 3", [(8, 1000), (8, 2000), (8, 3000)]),
        ("8 --vary size --from 2^4 --to 2^12 --points 3", [(16, 1), (256, 1), (4096, 1)]),
        ("8 --vary size --from 9 --to 40 --precision half", [(16, 1), (32, 1)]),
    ],
)
def test_the_command_reads_shapes_and_ranges(arguments, expected):
    assert command_rows(arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("1000,1024", "ambiguous"),
        ("8 --from 1 --to 4", "needs --vary"),
        ("8 --vary size --from 4", "needs --from and --to"),
        ("8 16 --vary size --from 1 --to 4", "one shape"),
        ("8 --vary size --from 9 --to 4", "must rise"),
        ("8 --vary size --from 1 --to 4 --points 1", "from 2 to"),
        ("8 --vary size --from 1 --to 99^99", "too large"),
        ("8 --vary size --from 1 --to 99^99 --precision half", "too large"),
        ("8x4 --vary size --from 1 --to 4", "such as --vary 1"),
        ("8 --vary 1 --from 1 --to 4", "Choose one of: size, batch, 0"),
        ("8 0", "at least 1"),
        ("8 --plot picture.svg", "must end in .png"),
        ("8 --csv same.txt -o same.txt", "a file of their own"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    done = fftscope_command("sweep", *arguments.split(), "--backend", "emulated")
    assert (done.code, done.out) == (2, "")
    assert cause in done.err


def test_a_budget_is_not_taken_for_a_size():
    with pytest.raises(InputError, match="keyword"):
        fftscope.sweep([64, 128], 2**30)


@given(st.integers(1, 2**30), st.integers(1, 2**30), st.integers(2, 300))
def test_a_range_has_its_ends_and_as_many_points_as_asked(first, more, points):
    numbers = spread(TransformRange.around(Transform(8), (0,)), first, first + more, points)
    assert (numbers[0], numbers[-1]) == (first, first + more)
    assert numbers == sorted(set(numbers))
    assert len(numbers) == min(points, more + 1)


def test_columns_keep_their_pattern_as_the_batch_grows():
    result = modelled(Transform((64, 8), axes=0), vary="batch", from_=4, to=5)
    assert [(row.batch, row.layout.istride) for row in result.rows] == [(4, 4), (5, 5)]
    assert "--istride 5" in result.to_csv()


def test_the_record_the_csv_and_pandas_hold_the_same_rows(tmp_path):
    paths = [tmp_path / name for name in ("s.json", "s.csv", "s.png")]
    flags = zip(("-o", "--csv", "--plot"), paths, strict=True)
    asked = "7000x7000 7001x7001 --budget 1GiB --backend emulated"
    done = fftscope_command("sweep", *asked.split(), *(word for pair in flags for word in pair))
    assert done.code == 1
    result = fftscope.load(paths[0])
    frames = (
        pd.DataFrame(result.rows),
        pd.DataFrame(result.to_dict()["rows"]),
        pd.read_csv(paths[1]),
    )
    for frame in frames:
        assert list(frame.fits) == [True, False]
        assert list(frame.peak_bytes) == [row.peak_bytes for row in result.rows]
        assert frame.execute_seconds.sum() == pytest.approx(result.rows[0].execute_seconds)
    assert [row["shape"] for row in csv.DictReader(paths[1].open())] == ["7000x7000", "7001x7001"]
    assert paths[2].read_bytes().startswith(b"\x89PNG")


def test_a_file_in_the_way_is_refused_first_and_a_late_one_loses_nothing(tmp_path):
    table = tmp_path / "rows.csv"
    with pytest.raises(RecordError, match="already exists") as late:
        modelled(64, csv=table, progress=lambda _: table.write_text("mine"))
    assert shapes_of(late.value.result) == [(64,)]
    with pytest.raises(RecordError, match="already exists"):
        modelled(64, csv=table, progress=pytest.fail)
    assert table.read_text() == "mine"


def test_a_cancelled_sweep_has_its_rows_so_far(tmp_path):
    cancel = threading.Event()
    result = modelled(
        range(10, 20),
        cancel=cancel,
        progress=lambda doing: doing.startswith("3 of 10") and cancel.set(),
        csv=tmp_path / "rows.csv",
    )
    assert (len(result.rows), result.complete) == (3, False)
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    "transforms",
    [
        [Transform(64)],
        [Transform(64), Transform(64)],
        [Transform(64), Transform((8, 9), kind="r2c")],
        [Transform((8, 9)), Transform((9, 8))],
        [Transform(1), Transform(2**40)],
        [Transform(64, batch) for batch in (9, 1, 10**6)],
    ],
)
def test_any_rows_are_drawn(transforms):
    result = modelled(transforms)
    assert "data:image/png" in result._repr_html_()
    assert "Stopped after 0" in replace(result, rows=(), complete=False)._repr_html_()


@pytest.mark.parametrize(
    "ends", [[7, 9], [1, 31], [1, 10**5], [1, 10**9], [10**6, 10**7], [10**8, 10**9]]
)
@pytest.mark.parametrize("width", [7.4, 9.6])
def test_a_plots_sizes_stand_apart(ends, width):
    figure = sweep_figure(modelled(ends), width)
    figure.draw_without_rendering()
    for axes in figure.axes:
        low, high = axes.get_xlim()
        labels = [each for each in axes.get_xticklabels() if low <= each.get_position()[0] <= high]
        boxes = [label.get_window_extent().padded(2) for label in labels]
        assert len(boxes) >= 2
        assert not any(left.overlaps(right) for left, right in pairwise(boxes))


def test_a_stored_row_that_is_no_transform_is_damage(tmp_path):
    stored = modelled(64).to_dict()
    stored["rows"][0]["shape"] = []
    (tmp_path / "s.json").write_text(json.dumps(stored))
    with pytest.raises(RecordError, match="damaged"):
        fftscope.load(tmp_path / "s.json")


def test_a_stored_row_is_read_as_a_typed_transform_is(tmp_path):
    result = modelled(64)
    stored = result.to_dict()
    stored["rows"][0]["precision"] = " Single"
    (tmp_path / "s.json").write_text(json.dumps(stored))
    assert fftscope.load(tmp_path / "s.json") == result


def test_the_summary_gives_the_span_of_sizes_and_of_batches():
    assert "): 8 to 4096, batch 3\n" in str(modelled(4096, 8, 512, batch=3))
    assert "): 64, batch 1 to 9\n" in str(modelled(64, vary="batch", from_=1, to=9))


def test_a_measured_plot_says_that_its_failures_stand_at_modelled_heights():
    figure = sweep_figure(fftscope.load(Path(__file__).parents[2] / "samples/v1-sweep.json"))
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert "failed (drawn at the model's figures)" in labels


def test_a_range_of_sizes_needs_no_shape():
    rows = fftscope.sweep(vary="size", from_=1000, to=1002, backend="emulated").rows
    assert [row.shape for row in rows] == [(1000,), (1001,), (1002,)]
