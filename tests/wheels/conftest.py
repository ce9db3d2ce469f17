"""The frameworks' real wheels, as far as they work with no GPU.

Each check is a function of `checks.py`, and runs in a process of its own, which has one release
on its path. FFTSCOPE_WHEELS names a folder that `install.sh` has filled. This environment's own
CuPy and PyTorch are checked too.
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def runner(folders):
    libraries = [path for folder in folders for path in folder.glob("nvidia/*/lib")]
    added = {"PYTHONPATH": [*folders, ROOT], "LD_LIBRARY_PATH": libraries}
    paths = {
        name: os.pathsep.join(filter(None, [*map(str, more), os.environ.get(name)]))
        for name, more in added.items()
    }

    def run(check, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "tests.wheels.checks", check],
            env=os.environ | paths | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        if reason := done.stdout.partition("skip: ")[2]:
            pytest.skip(reason.strip())

    return run


@pytest.fixture(params=["cupy-14.2", "cupy-14.3", "installed"])
def with_cupy(request):
    if request.param == "installed":
        if not importlib.util.find_spec("cupy"):
            pytest.skip("CuPy is not installed")
        return runner([])
    if not (folder := os.environ.get("FFTSCOPE_WHEELS")):
        pytest.skip("needs CuPy's wheels: run tests/wheels/install.sh, and set FFTSCOPE_WHEELS")
    return runner([Path(folder, request.param), Path(folder, "common")])


@pytest.fixture
def with_torch():
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    return runner([])
