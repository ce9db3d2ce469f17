import json
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fftscope
from fftscope.course.simulate import compiler, process
from fftscope.course.simulate.diagnostics import compile_problems
from fftscope.course.simulate.headers import RUNTIME
from fftscope.course.simulate.marking import Marking
from fftscope.course.simulate.source import ProgramText
from fftscope.devices.recorder import is_recording
from tests.support.cli import fftscope_command

BODY_LINE = 4


def in_main(body):
    return f"int main() {{\n  cufftComplex *d;\n  cudaMalloc(&d, 800);\n{body}\n  cudaFree(d);\n}}"


def simulated(text, **keywords):
    return fftscope.simulate(text=text, **{"backend": "emulated", **keywords})


@pytest.mark.parametrize(
    ("body", "kind", "below", "words"),
    [
        ("int x = y;", "compile_error", 0, "'y'"),
        ("cufftPlan1d(0,\n 1);", "compile_error", None, "cufftPlan1d"),
        ("int n = 1\ncudaFree(0);", "compile_error", None, "expected"),
        ("cufftStatus = CUFFT_BACKWARD;", "compile_error", 0, "cufftStatus"),
        ("\nscale<<<1, 2>>>(d);", "unsupported", 1, "kernel launch"),
        ("cudaMallocManaged(&d, 8);", "unsupported", 0, "cudaMallocManaged. fftscope trace"),
        ("cufftPlan1D(0, 1, CUFFT_C2C, 1);", "unsupported", 0, "Did you mean cufftPlan1d?"),
        ("#include <thrust/sort.h>", "unsupported", 0, "fftscope lint"),
        ("cudaMallocHost(&d, 8);\ncufftExecC2C(1, d, d, 1);", "unsupported", 1, "pinned"),
        ("for (int i = 0; i < 3; i++)\n  d[i].x = 1;", "device_pointer", 1, "cudaMemcpy"),
        ('printf("%s", (char *)d);', "device_pointer", 0, "device pointer"),
        ('do {\n  puts("");\n} while (d[0].x);', "device_pointer", 2, ""),
        ('for (int i = 0; i < 2; i += d->x)\n  puts("");', "device_pointer", 0, ""),
        ("cudaDeviceProp card;\nint n = card.warpSize;", "unsupported", 1, "warpSize in cuda"),
        ("free(d);", "device_pointer", 0, "cudaFree"),
        ("auto same = [](int i) {\n return i; };\nd[same(0)].x = 1;", "device_pointer", 2, ""),
        ("int *p = 0;\n*p = 1;", "crash", 1, "null pointer"),
        ("cudaMemcpy(d, (void *)0x7000000, 8, cudaMemcpyHostToDevice);", "crash", 0, "stray"),
        ("throw 3;", "crash", 0, "exception"),
        (
            "cufftHandle p;\ncufftPlan2d(&p, 1 << 30, 1 << 30, CUFFT_C2C);",
            "stopped",
            1,
            "too large",
        ),
    ],
)
def test_trouble_is_a_result_at_its_own_line(body, kind, below, words):
    result = simulated(in_main(body))
    (problem,) = result.problems
    assert (problem.kind, words in problem.message, result.ok) == (kind, True, False)
    # Compilers differ on which line of a call is at fault.
    assert problem.line - BODY_LINE in ((0, 1) if below is None else (below,))
    assert (result.findings, is_recording()) == ((), False)
    assert problem.where in str(result)


def test_endless_recursion_and_no_main():
    (problem,) = simulated("int f(int n) {\n  return f(n + 1);\n}\nint main() { f(0); }").problems
    assert (problem.kind, problem.line) == ("crash", 2)
    assert "no main function" in simulated("void f() {}").problems[0].message
    assert "f() is declared" in simulated("void f();\nint main() { f(); }").problems[0].message


def programs_running():
    return [each for each in psutil.Process().children(recursive=True) if each.name() == "program"]


@pytest.mark.parametrize("work", ["{}", "cudaDeviceSynchronize();"])
def test_an_endless_loop_is_stopped_with_its_output(work):
    result = simulated(in_main(f'printf("so far");\nwhile (1) {work}'), timeout=0.3)
    assert [(each.kind, each.line) for each in result.problems] == [("timed_out", BODY_LINE + 1)]
    assert (result.output, result.exit_code, programs_running()) == ("so far", None, [])


def test_endless_output_is_stopped_and_cut(monkeypatch):
    monkeypatch.setattr(process, "MOST_OUTPUT_BYTES", 2**20)
    result = simulated(in_main('for (;;) puts("and again and again and again");'))
    assert [(each.kind, each.line) for each in result.problems] == [("too_much_output", BODY_LINE)]
    assert ("left out" in result.output, len(result.output) < 2**19) == (True, True)
    assert len(str(result).splitlines()) < 60


def test_what_the_program_starts_ends_with_it():
    result = simulated('int main() { return system("sleep 300 & echo $!"); }')
    child = int(result.output)
    psutil.wait_procs([psutil.Process(child)] if psutil.pid_exists(child) else [], timeout=0.5)
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_cancel_and_an_interrupt_leave_nothing():
    cancel = threading.Event()

    def cancel_soon(activity):
        if activity == "running":
            threading.Timer(0.1, cancel.set).start()

    def interrupt(activity):
        if "calls" in activity:
            raise KeyboardInterrupt

    start = time.monotonic()
    with pytest.raises(fftscope.CancelledError):
        simulated(in_main("while (1) {}"), cancel=cancel, progress=cancel_soon)
    with pytest.raises(KeyboardInterrupt):
        simulated(in_main("while (1) cudaSetDevice(0);"), progress=interrupt)
    assert (programs_running(), is_recording()) == ([], False)
    assert time.monotonic() - start < 59  # so neither waited for the time limit


def test_idioms_keep_their_meaning_and_their_lines():
    result = simulated("""\
#include <functional>
#include <memory>
#define TWO_STEPS(n) n += 1; n += 10
#define EACH(i) for (int i = 0; i < 3; i++)
__global__ void never_launched(float *p) { p[threadIdx.x] = 0; }
template <class T> __device__ T twice(T x) { return __fmul_rn(x, 2); }
__host__ __device__ int both() { return 5; }
constexpr int size() { int n = 4; return 2 * n; }
int opened_by_a_macro() { int n = 0; EACH(i) n += 2; return n; }
int cudaTwo() { return 2; } struct App { int cudaTwo() { return ::cudaTwo(); } };
#ifdef __CUDA_ARCH__
void never_compiled() { never_launched<<<1, 1>>>(0); }
#endif
float *made() { float *p; ::cudaMalloc(&p, size()); return p; }
int main() {
  int n = 0, a[size()];
  if (n) TWO_STEPS(n);
  if (n == 10) if (n < 0) n = -1; else n += 100;
  switch (n) { case 110: n++; case 0: n++; break; default: n = 0; }
  std::unique_ptr<float, decltype(&cudaFree)> owner(made(), &cudaFree);
  printf("%d %d %d <<<\\n", n, opened_by_a_macro(), max(both(), App().cudaTwo()));  // k<<<1, 1>>>()
  cudaMemset(
      made(), 0, 9);
}""")
    assert result.output == "112 6 5 <<<\n"
    assert [(each.name, each.where) for each in result.other_failures] == [("memset", "<text>:22")]
    (leak,) = result.findings
    assert (leak.line, leak.count, "from <text>:22" in leak.message) == (14, 1, True)


def test_text_may_be_c_that_is_no_c_plus_plus():
    text = in_main('float *new = malloc(8); printf("%g", (new[0] = 2)); free(new);')
    assert (simulated(text).output, simulated(text).ok) == ("2", True)


def test_the_card_the_budget_and_the_version_are_the_programs():
    asks = """int main() {
      cudaDeviceProp card; size_t free, total; int cuda, minor;
      cudaRuntimeGetVersion(&cuda); cufftGetProperty(MINOR_VERSION, &minor);
      if (cuda != CUDART_VERSION || minor != 2) return 1;
      cudaGetDeviceProperties(&card, 0); cudaMemGetInfo(&free, &total);
      printf("%s %d.%d %zu %d", card.name, card.major, card.minor, free >> 20, CUDART_VERSION); }"""
    assert simulated(asks, card="t4", cuda="12.4", budget="1GiB").output == (
        "Emulated T4 7.5 1024 12040"
    )


def test_values_that_were_not_computed_are_nan_and_said_to_be():
    result = simulated("""int main() {
      float first, *d; cudaMalloc(&d, 703 << 20); cudaMemset(d, 0, 703 << 20);
      cudaMemcpy(&first, d, 4, cudaMemcpyDeviceToHost); cudaFree(d); return !isnan(first); }""")
    assert (result.exit_code, result.values_are_real) == (0, False)
    assert "values are not real" in result.notes[0]


def test_no_time_passes_for_a_measured_one():
    result = simulated("""int main() {
      cudaEvent_t e; float ms = 1; cudaEventCreate(&e); cudaEventRecord(e);
      cudaEventElapsedTime(&ms, e, e); return ms; }""")
    assert (result.exit_code, "Nothing is timed" in result.notes[0]) == (0, True)


@pytest.mark.parametrize(("wait", "kinds"), [("", ["race"]), ("cudaStreamSynchronize(s);", [])])
def test_an_asynchronous_copy_must_be_waited_for(wait, kinds):
    result = simulated(
        in_main(f"""cufftComplex *h; cudaMallocHost(&h, 800); cufftHandle p; cudaStream_t s;
        cufftPlan1d(&p, 100, CUFFT_C2C, 1); cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
        cudaMemcpyAsync(d, h, 800, cudaMemcpyHostToDevice, s); {wait}
        cufftExecC2C(p, d, d, CUFFT_FORWARD); cufftDestroy(p); cudaFreeHost(h);""")
    )
    assert [each.kind for each in result.findings] == kinds


@pytest.mark.parametrize(
    "reading",
    [
        "cudaFreeAsync(other, s); cudaMemcpy(h, d + 50, 8, cudaMemcpyDeviceToHost);",
        "cudaMemcpy2D(h, 8, d, 80, 8, 10, cudaMemcpyDeviceToHost); cudaFree(other);",
    ],
)
def test_a_race_is_not_hidden_by_a_free_on_a_stream_or_by_a_pitch(reading):
    result = simulated(
        in_main(f"""float2 h[10], *other; cudaMalloc(&other, 8); cufftHandle p; cudaStream_t s;
        cufftPlan1d(&p, 50, CUFFT_C2C, 1); cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
        cufftSetStream(p, s); cufftExecC2C(p, d + 50, d + 50, CUFFT_FORWARD);
        {reading} cufftDestroy(p);""")
    )
    assert [each.kind for each in result.findings] == ["race"]


@pytest.mark.parametrize(("wait", "printed"), [("", "1"), ("cudaStreamSynchronize(0);", "0")])
def test_pinned_memory_is_nan_until_the_host_waits(wait, printed):
    result = simulated(
        in_main(f"""float *h; cudaMallocHost(&h, 8); cudaMemset(d, 0, 8);
        cudaMemcpyAsync(h, d, 8, cudaMemcpyDeviceToHost); {wait}
        printf("%d", h[1] != h[1]); cudaFreeHost(h);""")
    )
    assert (result.output, "holds NaN" in result.unchecked[-1]) == (printed, True)


def test_a_refused_copy_or_free_is_explained():
    result = simulated(
        in_main("""char h[900];
        cudaMemcpy(d, h, 900, cudaMemcpyHostToDevice);
        cudaMemcpy(h, d, 800, cudaMemcpyHostToDevice);
        cudaFree(d + 1);""")
    )
    assert result.notes == (
        "The copy at <text>:5 fails, since its target has 800 bytes left, and needs 900.",
        "The copy at <text>:6 fails, since its target is host memory, where the call needs the "
        "device's.",
        "The free at <text>:7 fails, since no live buffer starts there.",
    )


def test_a_failed_program_says_that_its_leaks_were_not_judged():
    result = simulated(in_main("return 3;"))
    assert (result.findings, "only if it piled up" in result.notes[0]) == ((), True)


def test_a_forked_child_can_make_no_call():
    forks = "if (!fork()) return cudaSetDevice(0); int code; wait(&code); return code >> 8;"
    text = f"#include <sys/wait.h>\n#include <unistd.h>\nint main() {{ {forks} }}"
    assert simulated(text).exit_code == 3


def test_an_unlimited_stack_does_not_turn_host_memory_into_the_devices(tmp_path):
    copies = "void *h = calloc(1, 1 << 24); cudaMemcpy(d, h, 8, cudaMemcpyHostToDevice); free(h);"
    (tmp_path / "big.cu").write_text(in_main(copies))
    script = 'ulimit -s hard; "$0" -m fftscope simulate big.cu --backend emulated'
    assert subprocess.run(["bash", "-c", script, sys.executable], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_as_it_is_saved_with_its_own_header_and_arguments(tmp_path, encoding):
    folder = tmp_path / "a földer"
    folder.mkdir()
    (folder / "plans.h").write_text("#include <cufft.h>\ninline void drop() { cufftDestroy(7); }\n")
    text = '// é\r\n#include "plans.h"\r\nint main(int, char **v) {\r\n puts(v[2]); drop(); }\r\n'
    (path := folder / 'my $(prögram) "1".cu').write_bytes(text.encode(encoding))
    done = fftscope_command("simulate", path, "--json", "--backend", "emulated", "--", "-x", "a b")
    answer = json.loads(done.out)
    assert (done.code, answer["output"], answer["exit_code"]) == (1, "a b\n", 0)
    assert [each["where"] for each in answer["findings"]] == ["plans.h:2"]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "either a source file"),
        ({"path": "nowhere.cu"}, "There is no file"),
        ({"path": Path(sys.executable)}, "not text|binary|over"),
        ({"text": b"int main() {}"}, "string of C"),
        ({"text": "int main() {}", "arguments": "'"}, "list of words"),
        ({"text": "int main() {}", "timeout": 0}, "above zero"),
    ],
)
def test_refusals(keywords, words):
    with pytest.raises(fftscope.InputError, match=words):
        fftscope.simulate(**keywords)


def test_with_no_compiler_it_names_the_extra(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CXX", "/bin/false")
    monkeypatch.setattr(compiler, "find_spec", lambda name: None)
    with pytest.raises(fftscope.UnavailableError, match=r"false does not work.*\.\[compiler\]"):
        simulated("int main() {}")
    assert fftscope.exercise("order", backend="emulated").check(lambda *_: None).problems


@pytest.mark.skipif(not find_spec("ziglang"), reason="needs the compiler extra")
@pytest.mark.parametrize("target", ["x86_64-windows-gnu", "aarch64-macos"])
def test_the_runtime_builds_for_other_systems(target, tmp_path):
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", target]
    subprocess.run([*zig, "-c", RUNTIME / "runtime.c", "-o", tmp_path / "runtime.o"], check=True)
    assert b"fftscope_call" in (tmp_path / "runtime.o").read_bytes()


PIECES = [
    "int f() {",
    "}",
    "if (a)",
    "else",
    "for (;a;b)",
    "do",
    "while (a);",
    "x;",
    "\n",
    "/*",
    '"',
    "<<<",
    "[]{",
]
PIECES += ["__global__ void k() {", "case 1:", "#define A(x) \\\n", "#if 0\n", "::cudaFree(", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(" ".join))
def test_marking_moves_no_line_of_any_text(text):
    marking = Marking(text, ["cudaFree"])
    assert marking.marked().count(b"\n") == marking.plain().count(b"\n") == text.count("\n")
    assert all(1 <= line <= text.count("\n") + 1 for line in marking.launch_lines())


@given(
    st.lists(
        st.sampled_from(
            [
                *("program.cu:2:1: error: 'cudaFoo' was not declared", "program.cu:99: error: x"),
                *("In file included from program.cu:1:", "x.h:0:0: fatal error: \x1b[1m'", ""),
                "undefined reference to `f'",
            ]
        )
        | st.text(max_size=12),
        min_size=1,
    )
)
def test_whatever_a_compiler_prints_gives_a_problem(lines):
    source = ProgramText.of_text("int main() {\n  cudaFoo();\n}")
    printed = "\n".join(lines).replace("program.cu", source.compiled_name)
    build = SimpleNamespace(declared=frozenset({"cudaFree"}), folder=Path("build"))
    problems = compile_problems(printed, source, build)
    assert problems
    assert all(each.line in (None, 1, 2, 3) and "\x1b" not in each.message for each in problems)


def test_an_exported_program_runs():
    result = simulated(fftscope.export((70, 90), "1GiB"))
    assert result.ok
    assert "ballast   status  0" in result.output
    assert "result correct" in result.output


def test_values_that_are_not_real_lead_to_no_comparison():
    result = simulated(fftscope.export((7001, 7001)))
    assert not result.values_are_real
    assert "Next: For real values" in str(result)


def test_an_allocation_that_may_fail_is_judged_as_in_a_trace():
    probe = "void *big;\nif (!cudaMalloc(&big, 1ull << 40)) cudaFree(big);"
    handled, fatal = simulated(in_main(probe)), simulated(in_main(f"{probe} else return 1;"))
    assert (handled.ok, handled.other_failures) == (True, ())
    assert "Memory ran out at" in handled.notes[0]
    assert (fatal.ok, len(fatal.other_failures)) == (False, 1)


def test_a_buffer_inside_an_arena_is_said_to_be_unchecked():
    body = """char *arena; cufftHandle p; cudaMalloc(&arena, 1 << 26);
        cufftPlan1d(&p, 64, CUFFT_C2C, 1); cufftComplex *x = (cufftComplex *)(arena + 4096);
        cufftExecC2C(p, x, x, CUFFT_FORWARD); cufftDestroy(p); cudaFree(arena);"""
    assert any("arena" in each for each in simulated(in_main(body)).unchecked)


def test_failures_that_are_not_shown_are_counted():
    assert "And 4 more failures" in str(simulated(in_main("cudaSetDevice(9);\n" * 12)))


def test_another_width_is_not_taken_for_a_slip():
    (problem,) = simulated(in_main("cudaDataType type = CUDA_C_16F;")).problems
    assert problem.kind == "unsupported"
    assert "Did you mean" not in problem.message
