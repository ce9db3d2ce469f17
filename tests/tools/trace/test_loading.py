"""The ways in which a program comes by cuFFT, from Python and from C."""

import os
import shutil
import sys
import textwrap

import pytest

import fftscope

FRAMEWORK = """
#include <cufft.h>
int transform(int length) {
  int plan;
  size_t bytes;
  cufftCreate(&plan), cufftSetAutoAllocation(plan, 0);
  return cufftMakePlan1d(plan, length, CUFFT_C2C, 1, &bytes);
}
"""
ALLOCATOR = """
#include <cufft.h>
void *allocate(void) {
  void *data;
  cudaMalloc(&data, 1 << 20);
  return data;
}
"""
SHIM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int cufftDestroy(int plan) {
  puts("shim");
  return ((int (*)(int))dlsym(RTLD_NEXT, "cufftDestroy"))(plan);
}
"""


@pytest.fixture
def python(builder, tmp_path):
    def trace(code):
        script = tmp_path / "jöb.py"
        script.write_text("from ctypes import *" + textwrap.dedent(code))
        result = fftscope.trace([sys.executable, script], cwd=builder.folder)
        assert result.exit_code == 0
        return result

    return trace


def found(result):
    return [(finding.kind, finding.where, finding.count) for finding in result.findings]


@pytest.mark.parametrize("loader", ["CDLL", "PyDLL"], ids=["without the GIL", "with it"])
def test_python_lines_in_any_thread(python, loader):
    result = python(f"""
        import threading
        cufft, plan = {loader}("./libcufft.so.12"), c_int()
        def work():
            cufft.cufftPlan1d(byref(plan), 64, 0x29, 1)
        for _ in range(30):
            thread = threading.Thread(target=work); thread.start(); thread.join()
        CDLL("./libcuda.so.1").cuCtxSetCurrent(), cufft.cufftExecR2C(plan, 8, 8)
        cufft.cufftDestroy(777)
    """)
    assert found(result) == [
        ("leaked_plan", "jöb.py:5", 30),
        ("wrong_type", "jöb.py:8", 1),
        ("unknown_handle", "jöb.py:9", 1),
    ]


def test_a_lock_that_the_gil_owner_wants_is_no_deadlock(builder, python):
    text = """
    #include <cufft.h>
    #include <unistd.h>
    static _Atomic int stage;
    void plan_when_awaited(void) { int plan; stage = 1; while (stage < 2) usleep(1000);
      cufftPlan1d(&plan, 64, CUFFT_C2C, 1), cufftDestroy(plan), stage = 3; }
    int has_begun(void) { return stage; }
    void await_plan(void) { stage = 2; while (stage < 3) usleep(1000); }
    """
    builder.library("liblocks.so", builder.source("locks.c", text), "-l:libcufft.so.12")
    assert python("""
        import threading
        threading.Thread(target=CDLL("./liblocks.so").plan_when_awaited).start()
        while not CDLL("./liblocks.so").has_begun(): pass
        PyDLL("./liblocks.so").await_plan()
    """).ok


@pytest.mark.parametrize(
    ("module", "lengths", "expected"),
    [
        ("libtorch_cuda.so", "range(1000001, 1000041, 2)", [("cache_growth", "jöb.py:3", 20)]),
        ("libtorch_cuda.so", "64, 128", []),
        ("libmine.so", "64,", [("leaked_plan", "framework.c:7", 1)]),
    ],
)
def test_a_framework_keeps_its_plans(builder, python, module, lengths, expected):
    builder.library(module, "-g", builder.source("framework.c", FRAMEWORK), "-l:libcufft.so.12")
    result = python(f"""
        for length in {lengths}:
            CDLL("./{module}").transform(length)
    """)
    assert found(result) == expected


def test_a_package_outside_site_packages_is_not_the_users_code(builder, python):
    (builder.folder / "nvmath/bindings").mkdir(parents=True)
    source, links = builder.source("framework.c", FRAMEWORK), "-Wl,-rpath,$ORIGIN/../.."
    builder.library("nvmath/bindings/cufft.so", "-g", source, links, "-l:libcufft.so.12")
    text = "from ctypes import CDLL\ndef fft(): CDLL('nvmath/bindings/cufft.so').transform(64)"
    builder.source("nvmath/__init__.py", text)
    result = python("""
        import os, sys; sys.path.insert(0, os.getcwd())
        import nvmath; nvmath.fft()
    """)
    assert found(result) == [("leaked_plan", "jöb.py:3", 1)]


@pytest.mark.parametrize(
    ("module", "kinds"),
    [
        ("site-packages/cuda/bindings/cyruntime.so", []),
        ("target/cuda/bindings/cyruntime.so", []),
        ("mine/libmine.so", ["leaked_buffer"]),
    ],
)
def test_a_pool_may_grow_through_the_bindings_wherever_they_lie(builder, python, module, kinds):
    (builder.folder / module).parent.mkdir(parents=True, exist_ok=True)
    source, links = builder.source("allocator.c", ALLOCATOR), f"-Wl,-rpath,{builder.folder}"
    builder.library(module, source, builder.runtime, links, "-ldl")
    result = python(f"""
        cufft, plan, allocate = CDLL("./libcufft.so.12"), c_int(), CDLL("./{module}").allocate
        allocate.restype = c_void_p
        for _ in range(50):
            data = c_void_p(allocate())
            if not plan: cufft.cufftPlan1d(byref(plan), 64, 0x29, 1)
            assert cufft.cufftExecC2C(plan, data, data, -1) == 0
        cufft.cufftDestroy(plan)
    """)
    assert [finding.kind for finding in result.findings] == kinds


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ("range(1000001, 1000041, 2)", [("cache_growth", "jöb.py:4", 20)]),
        ("64, 128", []),
        ("0, 64", []),
        ("64, 0", [("failed_plan", "jöb.py:4", 1)]),
    ],
    ids=["growing", "settled", "refused and recovered", "refused"],
)
def test_plans_that_cupy_has_nvmath_make_are_its_cache(builder, python, lengths, expected):
    site = builder.folder / "site-packages"
    for folder in ("nvmath/bindings", "cupy/fft"):
        (site / folder).mkdir(parents=True, exist_ok=True)
    source, links = builder.source("framework.c", FRAMEWORK), "-Wl,-rpath,$ORIGIN/../../.."
    builder.library("site-packages/nvmath/bindings/cufft.so", source, links, "-l:libcufft.so.12")
    module = site / "nvmath/bindings/cufft.so"
    text = f"from ctypes import CDLL\ndef fft(n): CDLL({str(module)!r}).transform(n)"
    (site / "cupy/fft/__init__.py").write_text(text)
    result = python(f"""
        import sys; sys.path.insert(0, {str(site)!r}); import cupy.fft
        for length in {lengths}:
            cupy.fft.fft(length)
    """)
    assert found(result) == expected
    assert all(finding.framework == "cupy" for finding in result.findings)


def test_plans_piled_until_python_ends(python):
    result = python("""
        cufft = CDLL("./libcufft.so.12")
        class Plan:
            def __del__(self, destroy=cufft.cufftDestroy): destroy(self.handle)
        def make(): plan = Plan(); plan.handle = c_int(); return plan
        kept = make(); cufft.cufftPlan1d(byref(kept.handle), 64, 0x29, 1)
        pile = [make() for _ in range(40)]
        for plan in pile: cufft.cufftPlan1d(byref(plan.handle), 64, 0x29, 1)
    """)
    assert found(result) == [("leaked_plan", "jöb.py:8", 40)]


def test_two_copies_of_cufft_keep_their_own_handles(builder, python):
    builder.cufft("libcufft.so.11", "-Wl,-Bsymbolic")
    builder.library("libold.so", builder.source("framework.c", FRAMEWORK), "-l:libcufft.so.11")
    assert python("""
        new, plan = CDLL("./libcufft.so.12", RTLD_GLOBAL), c_int()
        new.cufftPlan1d(byref(plan), 64, 0x69, 1)
        CDLL("./libold.so").transform(64)
        old = CDLL("./libcufft.so.11")
        cuda, data = CDLL("./libcuda.so.1"), c_void_p()
        cuda.cuCtxSetCurrent(), cuda.cuMemAlloc_v2(byref(data), 1024)
        assert plan.value == 1 and old.cufftExecC2C(1, data, data, -1) == old.cufftDestroy(1) == 0
        assert new.cufftExecZ2Z(1, data, data, -1) == new.cufftDestroy(1) == 0
    """).ok


@pytest.mark.parametrize(("version", "copies"), [(11201, 1), (12000, 0)])
def test_a_failed_plan_is_priced_for_the_cufft_that_is_loaded(builder, python, version, copies):
    builder.cufft(f"libcufft.so.{version}", f"-DVERSION={version}")
    result = python(f"""
        cufft, plan = CDLL("./libcufft.so.{version}"), c_int()
        assert cufft.cufftPlan3d(byref(plan), 1024, 1024, 1024, 0x2a) == 5
    """)
    (finding,) = result.findings
    assert round(finding.wanted_bytes / 2**32) == copies


def test_asking_for_cufft_before_it_is_loaded(python):
    result = python("""
        assert not hasattr(CDLL(None), "cufftDestroy")
        assert not hasattr(CDLL("./libcufft.so.12", RTLD_GLOBAL), "cufftExecZ2D")
        assert CDLL(None).cufftDestroy(5) == 1
    """)
    assert found(result) == [("unknown_handle", "jöb.py:4", 1)]


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-no-pie"])
def test_a_program_that_links_the_driver_itself(builder, flags):
    text = """#include <cufft.h>
    int cuCtxSetCurrent(void), cuMemAlloc_v2(void *, size_t), cuMemFree_v2(void *);
    int main(void) {
      int plan; void *data;
      cuCtxSetCurrent(), cuMemAlloc_v2(&data, 8), cufftPlan1d(&plan, 64, CUFFT_C2C, 1);
      cufftExecC2C(plan, data, data, -1);
      return cufftDestroy(plan) + cuMemFree_v2(data);
    }"""
    source, links = builder.source("direct.c", text), ("-l:libcufft.so.12", "-l:libcuda.so.1")
    result = fftscope.trace([builder.compile("gcc", "direct", "-g", flags, source, *links)])
    assert (result.exit_code, found(result)) == (0, [("buffer_too_small", "direct.c:6", 1)])


@pytest.mark.parametrize(
    ("module", "expected"),
    [("libc10_cuda.so", []), ("libmine.so", [("leaked_buffer", "pool.c:2", 50)])],
)
def test_a_frameworks_pool_is_no_leak(builder, python, module, expected):
    text = "#include <cuda_runtime.h>\nvoid grow(void) { void *block; cudaMalloc(&block, 64); }"
    builder.library(module, "-g", builder.source("pool.c", text), builder.runtime)
    result = python(f"""
        cufft, plan = CDLL("./libcufft.so.12"), c_int()
        cufft.cufftPlan1d(byref(plan), 64, 0x29, 1), cufft.cufftDestroy(plan)
        for _ in range(50): CDLL("./{module}").grow()
    """)
    assert found(result) == expected


def test_a_module_that_links_the_driver_and_is_loaded_late(builder, python):
    text = """int cuMemAlloc_v2(void *, long);
    void grow(void) { void *block; cuMemAlloc_v2(&block, 64); }"""
    builder.library("liblate.so", "-g", builder.source("late.c", text), "-l:libcuda.so.1")
    result = python("""
        cufft, plan = CDLL("./libcufft.so.12"), c_int()
        cufft.cufftPlan1d(byref(plan), 64, 0x29, 1), cufft.cufftDestroy(plan)
        for _ in range(50): CDLL("./liblate.so").grow()
    """)
    assert found(result) == [("leaked_buffer", "late.c:2", 50)]


def test_a_library_that_loads_the_driver_by_hand_is_unharmed(builder, python):
    text = """#include <dlfcn.h>
    int (*cuCtxSynchronize)(void), (*cuGetProcAddress_v2)(const char *, void *, int, long, void *);
    int probe(void) {
      void *driver = dlopen("libcuda.so.1", RTLD_NOW);
      cuGetProcAddress_v2 = dlsym(driver, "cuGetProcAddress_v2");
      cuGetProcAddress_v2("cuCtxSynchronize", &cuCtxSynchronize, 12000, 0, 0);
      return cuCtxSynchronize() + dlclose(driver);
    }"""
    builder.library("libbyhand.so", builder.source("by_hand.c", text), "-ldl")
    result = python("""
        library = CDLL("./libbyhand.so")
        assert library.probe() == library.probe() == 0
        assert c_void_p.in_dll(library, "cuCtxSynchronize").value
        cufft, plan = CDLL("./libcufft.so.12"), c_int()
        cufft.cufftPlan1d(byref(plan), 64, 0x29, 1), cufft.cufftDestroy(plan)
    """)
    assert result.ok


def test_constructors_keep_their_order(builder, python):
    first = """#include <dlfcn.h>
    int is_ready;
    __attribute__((constructor)) static void start(void) { is_ready = !!dlsym(0, "puts"); }"""
    second = """extern int is_ready; int saw; int cuCtxSynchronize(void);
    __attribute__((constructor)) static void start(void) { saw = is_ready + cuCtxSynchronize(); }"""
    builder.library("libfirst.so", builder.source("first.c", first), "-ldl")
    links = "-l:libfirst.so", "-l:libcuda.so.1"
    builder.library("libsecond.so", builder.source("second.c", second), *links)
    python("""
        assert c_int.in_dll(CDLL("./libsecond.so"), "saw").value == 1
    """)


def test_a_process_that_makes_no_fft_is_not_judged(python):
    result = python("""
        cuda, data = CDLL("./libcuda.so.1"), c_void_p()
        for _ in range(50): cuda.cuMemAlloc_v2(byref(data), 64)
    """)
    assert (result.findings, result.processes, result.ok) == ((), 0, False)


def test_the_users_own_preload_still_runs(builder, tmp_path):
    shim = shutil.copy(builder.library("libshim.so", builder.source("shim.c", SHIM)), tmp_path)
    with (tmp_path / "out").open("w") as out:
        command, environment = [builder.program("mistakes"), "clean"], {"LD_PRELOAD": shim}
        result = fftscope.trace(command, env=os.environ | environment, stdout=out)
    assert (result.ok, result.calls, (tmp_path / "out").read_text()) == (True, 1402, "shim\n")
