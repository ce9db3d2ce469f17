"""Real frameworks, traced."""

from importlib.util import find_spec

import pytest

from tests.tools.trace.framework_jobs import ALLOCATORS, CORRECT, GROWING, OTHERS, RACING, trace_job

pytestmark = pytest.mark.gpu


@pytest.fixture
def python(tmp_path):
    def trace(name, code, **settings):
        if not find_spec(package := name.split()[0]):
            pytest.skip(f"needs {package}")
        result, printed = trace_job(name, code, tmp_path, **settings)
        assert result.exit_code == 0
        return result, printed

    return trace


def found(result):
    return [(finding.kind, finding.where, finding.count) for finding in result.findings]


@pytest.mark.parametrize(("package", "count"), [("torch", 200), ("cupy", 16)])
def test_a_growing_cache_holds_what_clearing_gives_back(python, package, count):
    result, printed = python(package, GROWING[package])
    print(f"{package}: found {result.findings[0].bytes:,}, cleared {int(printed):,}")
    assert found(result) == [("cache_growth", "job.py:3", count)]
    assert result.findings[0].bytes == pytest.approx(int(printed), rel=0.05)


@pytest.mark.parametrize("package", CORRECT)
def test_a_correct_loop_has_no_finding(python, package):
    result, _ = python(package, CORRECT[package])
    assert (result.findings, result.ok) == ((), True)
    assert result.executions >= 300


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_pytorchs_other_allocators(python, allocator):
    result, _ = python("torch", CORRECT["torch streams"], PYTORCH_CUDA_ALLOC_CONF=allocator)
    assert (result.findings, result.ok) == ((), True)


@pytest.mark.parametrize("package", RACING)
def test_a_result_read_on_another_stream(python, package):
    (finding,) = python(package, RACING[package])[0].findings
    assert (finding.kind, finding.where) == ("race", "job.py:5")
    assert "queued at job.py:4" in finding.message


def test_jax_keeps_a_plan_for_each_length(python):
    (finding,) = python("jax", OTHERS["jax cache"])[0].findings
    assert (finding.kind, finding.count) == ("cache_growth", 40)


def test_cupy_plans_that_are_hoarded_or_remade(python):
    expected = [("replanned", "job.py:4", 20), ("leaked_plan", "job.py:5", 50)]
    assert found(python("cupy", OTHERS["cupy hoard"])[0]) == expected


def test_nvmath_plans_again_for_each_call_of_its_function(python):
    code = """
        import cupy, nvmath.fft
        for _ in range(20): nvmath.fft.fft(cupy.ones(4096, cupy.complex64))
    """
    assert found(python("nvmath", code)[0]) == [("replanned", "job.py:3", 20)]


def test_an_nvmath_plan_that_is_never_destroyed(python):
    code = """
        from nvmath.bindings import cufft
        cufft.make_plan1d(cufft.create(), 4096, cufft.Type.C2C, 1)
    """
    assert found(python("nvmath", code)[0]) == [("leaked_plan", "job.py:3", 1)]
