"""Whatever is typed, pasted or handed in gives an answer or a refusal, and never a traceback."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import fftscope
from fftscope import InputError, Transform
from fftscope.cli.stages import parse_stage
from fftscope.core.layout import LAYOUT_ARGUMENTS
from fftscope.core.magics import parse_line
from fftscope.core.transform import checked
from fftscope.model.choose import choose_model
from fftscope.tools.lint.pasted import find_code
from fftscope.tools.sweep.question import MOST_ROWS, pose_sweep

SAMPLES = Path(__file__).with_name("samples")


def typed(*pieces, joiner="", most=6):
    """Pieces that mean something, in any order, with a little of anything."""
    piece = st.one_of(*[st.sampled_from(pieces)] * 5, st.text(max_size=3))
    return st.lists(piece, min_size=1, max_size=most).map(joiner.join)


NUMBERS = typed(*"0123456789", "64", "-", ",", "x", "^", "k", " ", "1e", "²", "9" * 30, most=4)
VERSIONS = typed("11", "12", "13", "0", "4", "8", ".", "cu", "CUDA ", "x", "12040", "9" * 30)
CARDS = typed("t4", "RTX", "4090", "a100", "80GB", "sm_", "75", "8.9", " ", "-", "Ti", "NVIDIA ")
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["error", "stream", "CUFFT_EXEC_FAILED", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text/plain", "text", "ename"]), inner)
    ),
    max_leaves=4,
)


@given(st.none() | VERSIONS, st.none() | VERSIONS, st.none() | CARDS)
def test_versions_and_cards(cuda, cufft, card):
    with suppress(InputError):
        model = choose_model(None, cuda, cufft, card)
        assert model.footprint(Transform(1024)).peak_bytes >= 8192


@given(st.dictionaries(st.sampled_from(["axes", *LAYOUT_ARGUMENTS]), NUMBERS, max_size=3))
def test_axes_and_layouts(flags):
    with suppress(InputError):
        transform = Transform((8, 12), inplace=False, **flags)
        assert transform.is_valid
        assert min(transform.buffer_bytes) > 0


@given(
    typed(
        *("64", "8x8", "--kind", "r2c", "--batch", "0", "--out-of-place", "--axes", "--help"),
        *("--istride=2", "--", "'", "--bogus"),
        joiner=" ",
    )
)
def test_a_pipelines_stage(text):
    with suppress(InputError):
        assert parse_stage(text).is_valid


@given(typed("seen", "-o", "--budget", "-1", "--overwrite", '"', "\\", "class", "-h", joiner=" "))
def test_a_magics_line(line):
    with suppress(InputError):
        name = parse_line(line, "%%magic", ["budget"]).name
        assert not name or name.isidentifier()


@given(
    st.sampled_from(["size", "batch", "0", "1"]) | NUMBERS, NUMBERS, NUMBERS, st.none() | NUMBERS
)
def test_a_sweeps_range(vary, first, last, points):
    with suppress(InputError):
        transforms = pose_sweep([(4, 4)], vary, first, last, points)
        assert 1 <= len(set(map(checked, transforms))) == len(transforms) <= MOST_ROWS


@given(
    typed(
        *("cufftPlan1d(&p, n,", "CUFFT_C2C, 1);", "cufftDestroy(p);", "{", "}", "...", "```c"),
        *("/*", "*/", "#define A \\", "#if 0", "> if (a)", "12 | int n = 3;", "It fails here."),
        *('puts("', "&lt;", "\x1b[31m", "[code]", ""),
        joiner="\n",
        most=14,
    )
)
def test_pasted_code(text):
    lines = range(1, len(text.replace("\r", "\n").split("\n")) + 1)
    if code := find_code(text):
        assert set(code.shown) <= set(lines)
    assert all(finding.line in lines for finding in fftscope.lint(text=text).findings)


@given(
    st.lists(
        st.fixed_dictionaries(
            {"output_type": st.sampled_from(["error", "stream"]) | JSON},
            optional=dict.fromkeys(["text", "data", "traceback", "ename", "evalue"], JSON),
        ),
        max_size=3,
    )
)
def test_a_notebooks_outputs(outputs):
    cell = {"source": "print('CUFFT_ALLOC_FAILED')", "outputs": outputs}
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        (path := Path(folder, "job.ipynb")).write_text(json.dumps({"cells": [cell]}))
        assert "CUFFT_ALLOC_FAILED" not in fftscope.explain(path).statuses


@given(st.sampled_from([".json", ".html", ".txt"]), st.floats(0, 1), st.binary(max_size=8))
def test_a_damaged_hand_in_spoils_no_other(suffix, share, inserted):
    whole = (SAMPLES / "v1-hand_in.json").read_bytes()
    cut = int(share * (len(whole) - 2))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "whole.json").write_bytes(whole)
        Path(folder, f"damaged{suffix}").write_bytes(whole[:cut] + inserted)
        result = fftscope.gradebook(folder)
    assert len(result.rows) == 1
    assert f"damaged{suffix}" in str(result)
