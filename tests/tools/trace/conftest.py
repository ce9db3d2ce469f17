import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.tools.trace.builder import Builder
from tests.tools.trace.marks import HERE


@pytest.fixture(scope="session")
def builder(tmp_path_factory):
    if sys.platform != "linux" or not all(map(shutil.which, ("gcc", "g++", "addr2line"))):
        pytest.skip("needs Linux, gcc, g++ and addr2line")
    return Builder(tmp_path_factory.mktemp("my programs"))


@pytest.fixture(scope="session")
def nvcc_program(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    folder = tmp_path_factory.mktemp("nvcc")

    @cache
    def build(name, flags="-g"):
        output = folder / (Path(name).name + flags.replace(" ", ""))
        command = ["nvcc", *flags.split(), HERE / f"{name}.cu", "-lcufft", "-o", output]
        subprocess.run(command, check=True)
        return output

    return build


@pytest.fixture(params=["stand-in", pytest.param("cufft", marks=pytest.mark.gpu)])
def program(request):
    """Builds a program here, against the stand-in and again against cuFFT."""
    if request.param == "cufft":
        return request.getfixturevalue("nvcc_program")
    return request.getfixturevalue("builder").program


@pytest.fixture(autouse=True, scope="package")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
