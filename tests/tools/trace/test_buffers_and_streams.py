"""Each mode of buffers.cu and streams.cu has just the findings that its lines mark."""

import os

import pytest

import fftscope
from fftscope.core.amounts import MIB
from tests.tools.trace.marks import found, line_of, marked, modes_of

PROGRAMS = "buffers", "streams"
FAILING = {
    "fails_to_estimate": ("cufftEstimate1d", "CUFFT_INVALID_SIZE"),
    "fails_to_set_callback": ("cufftXtSetCallback", "CUFFT_"),
    "fails_to_copy": ("copy", "cudaErrorInvalidValue"),
    "fails_to_free": ("free", "cudaErrorInvalidValue"),
    "fails_in_kernel": ("synchronize", "cudaErrorIllegalAddress"),
}
ANYWHERE, STAND_IN_ONLY = (
    [(name, mode) for name in PROGRAMS for mode in modes_of(f"{name}.cu")[part]] for part in (0, 1)
)


def traced(program, *arguments, **settings):
    return fftscope.trace([program, *arguments], env=os.environ | settings)


def check(result, name, mode):
    expected = marked(mode, f"{name}.cu")
    # Some machines' GPUs can read host memory, and there it is a warning.
    assert {(k.replace("host_pointer?", "host_pointer"), at) for k, at in found(result)} == expected
    assert result.ok == (not expected and mode not in FAILING), result


@pytest.mark.parametrize(("name", "mode"), ANYWHERE)
def test_a_mode_has_its_findings(program, name, mode):
    result = traced(program(name), mode)
    check(result, name, mode)
    if mode in FAILING:
        (call, *_), (called, status) = result.other_failures, FAILING[mode]
        assert (call.name, call.status[: len(status)]) == (called, status)
        assert call.where.startswith((f"{name}.cu:", "modes.h:"))


@pytest.mark.parametrize(("name", "mode"), STAND_IN_ONLY)
def test_a_mode_of_the_stand_in_has_its_findings(builder, name, mode):
    check(traced(builder.program(name), mode), name, mode)


@pytest.mark.parametrize(
    ("mode", "missing", "words"),
    [
        ("one_row", 15 * 8192, "needs 131,072 bytes, and 8,192 were allocated at modes.h"),
        ("one_row", 15 * 8192, "without the batch of 16"),
        ("floats", 65536, "with 4 bytes for each element, where a complex single takes 8"),
        ("elements", 7 * 16384, "in elements, where bytes were meant"),
        ("half_bins", 80, "n/2+1 = 513"),
        ("unpadded", 80, "padded to 2(n/2+1) = 1,026"),
        ("past_arena", 8192, "it starts 139,264 bytes into the 262,144"),
        ("gaps_left_out", 72, "not the gaps"),
        ("last_frame_cut", 3072, "the last transform reaches 768 elements further"),
        ("past_end", 131072, "has 0: it starts 131,328 bytes into the 131,328"),
        ("both_short", 24576, "without the batch of 4. The output of"),
    ],
)
def test_a_small_buffer_is_given_its_bytes_and_its_slip(builder, mode, missing, words):
    (finding,) = traced(builder.program("buffers"), mode).findings
    assert (finding.bytes, finding.count) == (missing, 1)
    assert words in finding.message


@pytest.mark.parametrize("mode", ["one_short", "past_arena"])
def test_no_slip_is_made_up(builder, mode):
    (finding,) = traced(builder.program("buffers"), mode).findings
    assert "That " not in finding.message


@pytest.mark.parametrize(("mode", "nbytes"), [("tiny_leak", 4), ("large_leak", 4 * MIB)])
def test_a_leak_of_any_size_is_counted_exactly(builder, mode, nbytes):
    (finding,) = traced(builder.program("buffers"), mode).findings
    assert (finding.count, finding.bytes, finding.bytes_per_call) == (200, 200 * nbytes, nbytes)


def test_a_freed_buffer_is_named_with_its_free(builder):
    (finding,) = traced(builder.program("buffers"), "freed").findings
    assert f"freed at {line_of('buffers.cu', r'{ cudaFree.in.; }')} " in finding.message


@pytest.mark.parametrize(("access", "severities"), [(0, ["error"]), (1, ["warning"]), (2, [])])
def test_host_memory_is_judged_by_what_the_gpu_can_reach(builder, access, severities):
    result = traced(builder.program("buffers"), "host_output", STAND_IN_HOST_ACCESS=str(access))
    assert [finding.severity for finding in result.findings] == severities


@pytest.mark.parametrize("turns", [1, 2, 3, 4, 5, 50, 12_345])
def test_a_race_on_every_turn_of_a_loop_is_counted_exactly(builder, turns):
    result = traced(builder.program("streams"), "long_loop", str(turns))
    assert ([finding.count for finding in result.findings], result.executions) == ([turns], turns)


@pytest.mark.parametrize("mode", ["default_stream", "pipeline", "copy_on_other_stream"])
def test_with_a_default_stream_for_each_thread(builder, mode):
    check(traced(builder.program("streams"), mode, STAND_IN_PER_THREAD="1"), "streams", mode)


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["default_stream", "pipeline", "copy_on_other_stream"])
@pytest.mark.parametrize("flags", ["-g --default-stream per-thread", "-g -O2 -cudart shared"])
def test_however_nvcc_built_it(nvcc_program, flags, mode):
    check(traced(nvcc_program("streams", flags), mode), "streams", mode)


def test_the_runtimes_of_cuda_11(builder):
    result = traced(builder.program("buffers"), "one_row", STAND_IN_RUNTIME="11080")
    check(result, "buffers", "one_row")


@pytest.mark.parametrize(("name", "mode"), [("buffers", "exact"), ("streams", "free_between")])
def test_a_driver_function_of_the_future_gives_no_false_alarm(builder, name, mode):
    result = traced(builder.program(name), mode, STAND_IN_RUNTIME="99000")
    assert result.findings == ()
    assert any("no allocation could be followed" in each for each in result.unchecked)


@pytest.mark.parametrize(
    ("name", "mode", "words"),
    [
        ("buffers", "exact", None),
        ("buffers", "end_of_arena", "inside a pool or an arena"),
        ("buffers", "pinned", "pinned"),
        ("buffers", "with_callback", "callbacks"),
        ("streams", "graph", "CUDA graphs"),
        ("streams", "host_function_between", "races across"),
        ("streams", "long_pause", "races across"),
        ("streams", "consumer_queued_first", "waited for a value"),
    ],
)
def test_a_clean_report_says_what_it_did_not_check(builder, name, mode, words):
    result = traced(builder.program(name), mode)
    assert result.unchecked[:2] == ("the values", "the order of dimensions")
    assert any(words in each for each in result.unchecked) if words else len(result.unchecked) == 3
    assert "Not checked: the values; the order of dimensions" in str(result)
