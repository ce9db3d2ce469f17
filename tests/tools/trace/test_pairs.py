"""Programs with one realistic mistake each, and their corrected twins."""

import os

import pytest

import fftscope
from tests.tools.trace.marks import line_of

# The kind, its cause, the line that it names, and words of its message.
PAIRS = {
    "created_twice": ("leaked_plan", "leak", "cufftCreate", "bare handle"),
    "plan_each_frame": ("replanned", "replanned", "<-", "30 times"),
    "never_created": ("failed_plan", "bad_handle", "<-", "never created"),
    "status_dropped": ("failed_plan", "empty_input", "<-", "batch is 0"),
    "wrapped_count": ("failed_plan", "int32_overflow", "cufftPlan1d", "overflows a 32-bit int"),
    "batch_buffer": ("buffer_too_small", "buffer_too_small", "cufftExec", "without the batch"),
    "r2c_output_size": ("buffer_too_small", "buffer_too_small", "cufftExec", "n/2+1 = 25"),
    "vector_as_input": ("host_pointer", "host_pointer", "<-", "The input"),
    "null_embed": ("ignored_layout", "ignored_layout", "<-", "odist 129, not 256"),
    "one_scratch_two_lanes": ("race", "race", "cufftExec", "8 MiB of work area"),
    "read_too_soon": ("race", "race", "<-", "This copy"),
    "spectrum_reused": ("destroyed_input", "c2r_overwrite", "<-", "C2R overwrites"),
    "fresh_thread": ("no_context", "no_context", "<-", "no CUDA context"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_mistake_is_the_one_finding(program, name):
    kind, cause, line, words = PAIRS[name]
    result = fftscope.trace([program(f"pairs/{name}.bad")])
    (finding,) = result.findings
    assert (finding.kind, finding.cause) == (kind, cause)
    assert finding.where == line_of(f"pairs/{name}.bad.cu", line)
    assert words in finding.message
    assert result.other_failures == ()


@pytest.mark.parametrize("name", PAIRS)
def test_its_twin_has_none(program, name):
    result = fftscope.trace([program(f"pairs/{name}.good")])
    assert (result.findings, result.ok) == ((), True)


@pytest.mark.parametrize("name", ["batch_buffer", "r2c_output_size"])
def test_a_small_buffer_is_named_with_its_allocation(builder, name):
    (finding,) = fftscope.trace([builder.program(f"pairs/{name}.bad")]).findings
    assert f"allocated at {line_of(f'pairs/{name}.bad.cu', '<-')}" in finding.message


def test_with_no_gpu_that_is_the_cause(program):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "STAND_IN_INIT": "100"}
    result = fftscope.trace([program("pairs/wrapped_count.good")], env=hidden)
    (finding,) = result.findings
    assert (finding.kind, finding.cause) == ("failed_plan", "no_device")
    assert "sees no GPU" in finding.message
