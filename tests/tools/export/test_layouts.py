"""Programs and calls for random layouts, built and run."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, Phase, given, settings

import fftscope
from fftscope import Transform
from fftscope.core.plan_call import plan_call
from tests.support.layouts import transforms_with_layouts


def drawn_transforms(count):
    drawn = []

    @settings(
        max_examples=4 * count, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(transforms_with_layouts())
    def keep(transform):
        drawn.append(transform)

    keep()
    return drawn[::-4]


def build_and_run(folder, source):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    folder.mkdir()
    (folder / "program.c").write_text(source)
    subprocess.run(["nvcc", "program.c", "-lcufft", "-o", "program"], cwd=folder, check=True)
    return subprocess.run([folder / "program"], capture_output=True, text=True)


def test_an_embedding_that_was_left_out_is_spelt_out():
    source = fftscope.export(10000, batch=4096, istride=4096, idist=1, ostride=4096, odist=1)
    assert "inembed[] = {10000}, onembed[] = {10000}" in source
    assert "shape, inembed, 4096, 1, CUDA_C_32F" in source
    assert "NULL, 1, 0" not in source


@pytest.mark.gpu
def test_c_programs_compile_and_run(tmp_path):
    def run(number, transform):
        return build_and_run(tmp_path / str(number), fftscope.export(transform))

    transforms = drawn_transforms(16)
    with ThreadPoolExecutor(8) as pool:
        finished = list(pool.map(run, range(len(transforms)), transforms))
    for transform, done in zip(transforms, finished, strict=True):
        assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "result correct"), transform


@pytest.mark.gpu
def test_the_spelt_out_calls_compile_and_plan(tmp_path):
    transforms = [*drawn_transforms(12), Transform(64, 2, idist=2**32, odist=2**32), Transform(8)]
    calls = (re.sub(r"(?m)^cufft", "bad |= cufft", plan_call(each)) for each in transforms)
    body = "\n".join(f"{{ {call} cufftDestroy(plan); }}" for call in calls)
    source = (
        "#include <stddef.h>\n#include <cufftXt.h>\n"
        "int main(void) { cufftHandle plan; size_t work_bytes; int bad = 0;\n"
        f"{body}\nreturn bad; }}"
    )
    assert build_and_run(tmp_path / "calls", source).returncode == 0
