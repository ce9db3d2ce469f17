import ast
import shutil
import subprocess
import sys

import pytest

import fftscope
from fftscope import Transform

CASES = [
    (Transform((30, 17), 3), None, True),
    (Transform((6, 5, 10), 2, "r2c", "double"), None, True),
    (Transform(1001, 4, "c2r"), "1GiB", True),
    (Transform((64, 32), 2, "c2r", "half", False), None, True),
    (Transform((4, 32768), 2, "r2c", "half"), None, True),
    (Transform((12, 10), 5, "r2c", inplace=False, istride=5, idist=1, onembed=(12, 8)), None, True),
    (Transform((7001, 7001)), "1GiB", False),
]
each_case = pytest.mark.parametrize(("transform", "budget", "works"), CASES, ids=str)


@pytest.fixture(autouse=True)
def _card_is_mine(monkeypatch):
    """On a GPU, pytest and its workers hold contexts, which a reproducer takes for neighbours."""
    monkeypatch.setenv("CARD_IS_MINE", "1")


@each_case
def test_the_programs_stand_alone(transform, budget, works):
    program = ast.parse(fftscope.export(transform, budget, to="cupy"))
    imported = {
        alias.name for node in program.body if isinstance(node, ast.Import) for alias in node.names
    }
    assert imported == {"math", "sys", "cupy"} | ({"os"} if budget else set())
    source = fftscope.export(transform, budget, to="c")
    assert source.isascii()
    assert f"input_bytes = {transform.buffer_bytes[0]}ull" in source
    assert ("ballast" in source) == (budget is not None)


@pytest.mark.gpu
@each_case
def test_the_c_program_compiles_and_runs(tmp_path, transform, budget, works):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    (tmp_path / "reproducer.c").write_text(fftscope.export(transform, budget, to="c"))
    subprocess.run(
        ["nvcc", "reproducer.c", "-lcufft", "-o", "reproducer"], cwd=tmp_path, check=True
    )
    done = subprocess.run([tmp_path / "reproducer"], capture_output=True, text=True)
    assert done.returncode == (not works), done.stdout
    assert ("result correct" if works else "plan      status  5") in done.stdout


@pytest.mark.gpu
@each_case
def test_the_cupy_program_runs(transform, budget, works):
    code = fftscope.export(transform, budget, to="cupy")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == (not works), done.stderr
    assert "result correct" in done.stdout if works else "out of memory" in done.stderr.lower()
