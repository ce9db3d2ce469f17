import bz2
import gzip
import io
import json
import lzma
import tracemalloc
import zlib
from functools import partial

import nbformat
import pytest

import fftscope
from fftscope import InputError, Transform, explain
from fftscope.core.status import CUFFT_STATUSES, FAULTS, RETIRED_STATUSES
from fftscope.tools.explain.log_reader import read
from tests.tools.explain import logs


@pytest.mark.parametrize(("log", "statuses"), logs.SPELLED.items())
def test_each_spelling(log, statuses):
    assert explain(log).statuses == statuses


@pytest.mark.parametrize("place", ["at line 13", "fft.cu:13"])
def test_a_status_that_follows_a_line_number(place):
    assert explain(f"cuFFT error {place}: 5").statuses == ("CUFFT_INTERNAL_ERROR",)


@pytest.mark.parametrize(
    "log",
    [
        "error 2",
        "status=CUFFT_ALLOC_FAILED; aborting",
        "cuFFT error: CUFFT_ALL=\r\nOC_FAILED",
        "cuFFT error: CUFFT_ALLOC_\\\nFAILED",
        "cuFFT error:&nbsp;2",
    ],
)
def test_forms_that_only_arrive_whole(log):
    assert explain(log).statuses == ("CUFFT_ALLOC_FAILED",)


@pytest.mark.parametrize(
    "message", ["    y = fft(x)  # slow\ncuFFT error: 2\nbye", "Plan:\r\n\tcuFFT error:\t2"]
)
def test_escapes_in_json_are_read_and_lines_keep_their_numbers(message):
    (error,) = explain("start\n" + json.dumps({"message": message})).errors
    assert (error.name, error.line) == ("CUFFT_ALLOC_FAILED", 2)
    assert error.text.startswith("cuFFT error: 2")


def test_a_windows_path_has_no_escapes():
    for path in (r'"C:\Users\torch\new.py"', json.dumps({"file": r"C:\torch\new.py"})):
        assert explain(f"{path}\ncuFFT error: 2").framework == "torch"


@pytest.mark.parametrize(
    "log", ["cufftExecC2C failed: 5 retries left", "cufftExecC2C error: 4 (misaligned address)"]
)
def test_what_follows_a_number_can_disown_it(log):
    assert explain(log).statuses == ()


@pytest.mark.parametrize("log", logs.UNNAMED)
def test_a_number_that_is_no_status(log):
    result = explain(log)
    assert (result.statuses, result.errors[0].name, result.decided) == ((), "cuFFT failure", False)


@pytest.mark.parametrize("log", [*logs.SOURCE, *logs.HEALTHY])
def test_a_log_without_a_failure_says_so(log):
    result = explain(log)
    assert (result.summary, result.statuses, result.causes) == (
        "No cuFFT error in this log",
        (),
        (),
    )


@pytest.mark.parametrize("source", logs.SOURCE)
def test_quoted_source_does_not_hide_the_real_error(source):
    log = f"{source}\ncupy.cuda.cufft.CuFFTError: CUFFT_NOT_IMPLEMENTED"
    assert explain(log).statuses == ("CUFFT_NOT_IMPLEMENTED",)


@pytest.mark.parametrize(
    "log",
    [
        "ERROR: out of memory in /relion/src/acc/cuda/cuda_fft.h at line 5 (error-code 2)",
        'CUDA error at fft.cu:4 code=2(cudaErrorMemoryAllocation) "cudaMalloc(&cufft_in, n)"',
        "Error code: 700",
    ],
)
def test_cuda_runtime_errors_are_told_apart(log):
    result = explain(log)
    assert result.statuses == ()
    assert result.summary.startswith("No cuFFT error in this log. Line 1 shows another")


@pytest.mark.parametrize(("code", "name"), list(enumerate(CUFFT_STATUSES))[1:])
def test_every_status_is_known_in_every_form(code, name):
    forms = (code, str(code), hex(code), name, name.lower(), name[6:], f"cuFFT error: {code}")
    for result in map(explain, forms):
        assert (result.statuses, result.errors[0].code) == ((name,), code)
        assert result.causes
        assert ("retired" in result.errors[0].meaning) == (name in RETIRED_STATUSES)


def test_numbers_that_are_no_failure():
    assert explain(0).summary == "CUFFT_SUCCESS is status 0, which is no error"
    unknown = explain(700)
    assert (unknown.statuses, unknown.causes) == ((), ())
    assert unknown.notes == (
        "As a CUDA runtime code, 700 means that a kernel faulted (cudaErrorIllegalAddress), so the "
        "process must be restarted.",
    )


def test_the_first_error_leads_and_the_rest_follow():
    result = explain(f"start\n\n{logs.CASCADE}")
    seen = [(error.name, error.line, error.count, error.follows) for error in result.errors]
    assert seen == [
        ("CUFFT_ALLOC_FAILED", 3, 1, None),
        ("CUFFT_INVALID_PLAN", 4, 2, "CUFFT_ALLOC_FAILED"),
    ]
    assert result.causes[0].id == "too_big"
    assert "bad_handle" not in [cause.id for cause in result.causes]


def test_an_unrelated_later_error_is_not_marked():
    result = explain("cuFFT error: CUFFT_ALLOC_FAILED\ncuFFT error: CUFFT_INVALID_SIZE")
    assert [error.follows for error in result.errors] == [None, None]


def test_one_message_counts_once():
    (error,) = explain(
        "CUFFTError: driver or internal cuFFT library error (code 5, CUFFT_INTERNAL_ERROR)"
    ).errors
    assert error.count == 1


@pytest.mark.parametrize(
    ("log", "transform"),
    [
        (logs.XLA, Transform(1000003, 640)),
        (f"{logs.XLA}3 workers stopped", Transform(1000003, 640)),
        (logs.XLA.replace("rank: 1", "rank: 2"), None),
        ("cufftPlan1d(&p, 4096, CUFFT_D2Z, 8) returned 2", Transform(4096, 8, "r2c", "double")),
        ("cufftPlan3d(&p, 64, 32, 16, CUFFT_C2C) returned 2", Transform((64, 32, 16))),
        ("My 7001x7001 FFT gives CUFFT_ALLOC_FAILED", Transform((7001, 7001))),
        ("FFT size: 512, batch 9\nFFT size: 640, batch 3\ncuFFT error: 2", Transform(640, 3)),
        ("FFT size: 512\n" + "working\n" * 99 + "cuFFT error: 2", None),
        ("tensor of shape (8, 512)\ncuFFT error: 2", None),
    ],
)
def test_sizes_go_to_fit(log, transform):
    fit = explain(log).fit
    assert (fit and (fit.transform, fit.source)) == (transform and (transform, "modelled"))


@pytest.mark.parametrize(
    ("size", "transform"),
    [
        ("2**28", Transform(2**28)),
        ("2 ** 28", Transform(2**28)),
        ("**4096**", Transform(4096)),
        ("16384*16384", Transform((16384, 16384))),
        ("4096²", Transform((4096, 4096))),
        ("1 << 20", Transform(2**20)),
        ("1e6.", Transform(10**6)),
        ("4096 by 4096", Transform((4096, 4096))),
        ("512, batch 90,000", Transform(512, 90_000)),
        ("512, batch 2^10", Transform(512, 1024)),
        ("512, 2 workers", Transform(512)),
        ("701 x 701 x 3, double precision", Transform((701, 701, 3), precision="double")),
        ("512, batch 4, double precision", Transform(512, 4, precision="double")),
    ],
)
def test_a_size_is_read_whole(size, transform):
    assert explain(f"FFT size {size}\ncuFFT error: 2").fit.transform == transform


@pytest.mark.parametrize(
    "size",
    [
        "16M",
        "16 M",
        "16 777 216",
        "1,024",
        "4096 x N",
        "256, 256",
        "8, batch 4k",
    ],
)
def test_an_unclear_size_is_not_used_and_nor_is_an_earlier_one(size):
    result = explain(f"FFT size 64\nFFT size {size}\ncuFFT error: 2")
    assert result.fit is None
    assert any("line 2 is unclear" in note for note in result.notes)


@pytest.mark.parametrize(
    ("words", "shape"),
    [
        ("2**20-point", (2**20,)),
        ("64 by 32", (64, 32)),
        ("16 777 216 point", None),
        ("N x 64", None),
    ],
)
def test_a_described_size_is_read_whole_or_not_at_all(words, shape):
    fit = explain(f"My {words} FFT gives CUFFT_ALLOC_FAILED").fit
    assert (fit and fit.transform.shape) == shape


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        zlib.compress,
        lzma.compress,
        partial(bz2.compress, compresslevel=1),
        partial(lzma.compress, format=lzma.FORMAT_ALONE),
        lambda text: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + zlib.compress(text),
        lambda text: b"%PDF-1.7\nstream\n" + zlib.compress(text),
    ],
)
def test_what_is_not_text_is_refused(pack):
    with pytest.raises(InputError, match="not text"):
        explain(pack(logs.TORCH.encode()))


@pytest.mark.parametrize(
    "noise", ["ошибка\n".encode("cp1251") * 40, b"\x01\0\0\0\0\0\0\x05step\n" * 40]
)
def test_text_in_another_encoding_or_with_controls_is_read(noise):
    assert explain(noise + b"CUFFT_ALLOC_FAILED").statuses == ("CUFFT_ALLOC_FAILED",)


def test_only_the_outputs_of_a_notebook_are_read(tmp_path):
    outputs = [
        nbformat.v4.new_output("stream", text="planning"),
        nbformat.v4.new_output("error", ename="E", evalue="", traceback=["cuFFT error: 5"]),
    ]
    cells = [
        nbformat.v4.new_markdown_cell("Yesterday it gave CUFFT_ALLOC_FAILED"),
        nbformat.v4.new_code_cell("run()  # CUFFT_EXEC_FAILED", outputs=outputs),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path := tmp_path / "job.ipynb")
    assert [(each.name, each.line) for each in explain(path).errors] == [
        ("CUFFT_INTERNAL_ERROR", 2)
    ]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="no whole notebook"):
        explain(path)
    nbformat.write(nbformat.v4.new_notebook(cells=cells[:1]), path)
    with pytest.raises(InputError, match="without outputs"):
        explain(path)


def test_every_kind_of_input(tmp_path):
    path = tmp_path / "job.log"
    path.write_text(logs.TORCH, encoding="utf-16")
    inputs = (
        path,
        str(path),
        path.read_bytes(),
        io.StringIO(logs.TORCH),
        io.BytesIO(path.read_bytes()),
    )
    assert all(explain(log).errors == explain(logs.TORCH).errors for log in inputs)


def test_an_exception_with_its_cause():
    error = RuntimeError("cuFFT error: CUFFT_INVALID_PLAN")
    error.__cause__ = fftscope.DeviceError("No room.", "CUFFT_ALLOC_FAILED")
    assert explain(error).statuses == ("CUFFT_ALLOC_FAILED", "CUFFT_INVALID_PLAN")


def test_a_status_passed_over_as_source_code_is_mentioned():
    (note,) = explain("ok\n    return CUFFT_INVALID_VALUE;").notes
    assert note.startswith("CUFFT_INVALID_VALUE on line 2 reads as source code")


@pytest.mark.parametrize(
    ("log", "options", "problem"),
    [
        (" \n", {}, "the log is empty"),
        (3.5, {}, "Cannot explain this float"),
        (True, {}, "Cannot explain this bool"),
        (gzip.compress(b"CUFFT_ALLOC_FAILED", mtime=0), {}, "compressed"),
        (5, {"when": "tuesday"}, "first-call, after-repeats"),
        (5, {"symptom": "smells"}, "wrong-scale, input-destroyed"),
        (5, {"probe": True, "backend": "emulated"}, "drop the emulated backend"),
    ],
)
def test_bad_input(log, options, problem):
    with pytest.raises(InputError, match=problem):
        explain(log, **options)


def test_a_path_that_cannot_be_read(tmp_path):
    for path in (tmp_path, tmp_path / "absent.log", "absent.log"):
        with pytest.raises(InputError, match="Cannot read"):
            explain(path)


@pytest.mark.parametrize("ending", ["\n", " "], ids=["lines", "one line"])
def test_memory_does_not_grow_with_the_log(ending):
    def peak(chunks):
        chunk = f"cuFFT error: CUFFT_EXEC_FAILED {'ok ' * 100}{ending}" * 60
        tracemalloc.start()
        try:
            reading = read(chunk for _ in range(chunks))
            assert reading.counts == {"CUFFT_EXEC_FAILED": min(1000, 60 * chunks)}
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # compiles the patterns
    assert peak(30) < peak(3) + 200_000  # the longer log is 540,000 characters longer


def test_a_status_in_a_conditional_expression_is_source_code():
    assert not fftscope.explain("return ok ? CUFFT_SUCCESS : CUFFT_INTERNAL_ERROR;").errors


@pytest.mark.parametrize("name", FAULTS)
def test_every_fault_is_known_by_both_its_names(name):
    for written in (name, f"CUDA_ERROR_{FAULTS[name].driver_name}"):
        assert fftscope.explain(f"failed: {written}").errors, written
