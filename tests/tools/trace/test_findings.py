"""What a trace finds in C++ programs."""

import re
import shutil
import signal
import subprocess

import pytest

import fftscope
from fftscope.core.amounts import MIB
from fftscope.core.events import MakePlan
from fftscope.core.timeline import TimelineBuilder
from fftscope.tools.trace.symbols import look_up
from tests.tools.trace.marks import found, line_of, marked

BUFFER_BYTES = 8 * 38192


@pytest.mark.parametrize(
    ("mode", "kind", "count"),
    [
        ("replan", "replanned", 1400),
        ("overwritten", "unknown_handle", 1),
        ("ignored", "failed_plan", 1),
        ("destroyed", "use_after_destroy", 1),
        ("mistyped", "wrong_type", 1),
    ],
)
def test_each_mistake_is_the_one_finding_at_its_line(program, mode, kind, count):
    result = fftscope.trace([program("mistakes"), mode])
    (finding,) = result.findings
    assert (finding.kind, finding.where) == (kind, line_of("mistakes.cu", f"<- {kind}"))
    assert (finding.count, result.other_failures, result.ok) == (count, (), False)
    assert finding.code.endswith(f"<- {kind}")


def test_the_leaked_buffer_shows_beside_the_leaked_plan(program):
    result = fftscope.trace([program("mistakes"), "leak"])
    buffers, plans = result.findings
    assert (plans.kind, plans.count, buffers.kind) == ("leaked_plan", 1400, "leaked_buffer")
    assert plans.where == line_of("mistakes.cu", "<- leaked_plan")
    assert buffers.where == line_of("mistakes.cu", "<- leaked_buffer")
    assert buffers.bytes == 1400 * BUFFER_BYTES
    assert plans.bytes + buffers.bytes == pytest.approx(result.peak_bytes, rel=0.03)
    per_call = result.peak_bytes / 1400
    assert plans.forecast_call == pytest.approx(result.budget_bytes / per_call, rel=0.03)


def test_a_clean_program_has_every_call_counted(program):
    result = fftscope.trace([program("mistakes"), "clean", "100000"])
    assert (result.ok, result.findings) == (True, ())
    assert (result.calls, result.plans, result.executions) == (100_002, 1, 100_000)
    lives = [(life.is_plan, life.start, life.end) for life in result.timeline.lives]
    assert lives == [(False, 1, 100_004), (True, 2, 100_003)]


@pytest.mark.parametrize(
    ("mode", "count"),
    [
        *(("wrapped", 200), ("buffers_only", 200), ("plans_only", 200), ("no_work_area", 200)),
        *(("twice", 1), ("gives_up", 1), ("by_name", 1)),
        *(("threads_leaking", 1600), ("killed_leaking", 200)),
    ],
)
def test_other_mistakes(program, mode, count):
    result = fftscope.trace([program("habits"), mode])
    assert found(result) == marked(mode)
    assert {finding.count for finding in result.findings} == {count}


@pytest.mark.parametrize(
    "mode", ["sweep", "streams", "destructors", "threads 12", "slices", "results_kept"]
)
def test_correct_programs_have_no_finding(program, mode):
    result = fftscope.trace([program("habits"), *mode.split()])
    assert (result.findings, result.ok) == ((), True)


@pytest.mark.parametrize("mode", ["killed_leaking", "threads_leaking"])
def test_memory_is_read_for_a_thread_with_no_context(program, mode):
    (finding,) = fftscope.trace([program("habits"), mode, "100"]).findings
    assert finding.bytes_per_call == pytest.approx(1.35 * BUFFER_BYTES, rel=0.15)


def test_a_few_leaks_that_fill_the_card_explain_giving_up(builder):
    result = fftscope.trace([builder.program("habits"), "fills_card"])
    (finding,) = result.findings
    assert (finding.kind, finding.count, result.exit_code) == ("leaked_plan", 3, 5)
    assert [call.name for call in finding.consequences] == ["plan"]


def test_leaked_buffers_are_measured(program):
    findings = fftscope.trace([program("habits"), "buffers_only"]).findings
    (buffers,) = (finding for finding in findings if finding.kind == "leaked_buffer")
    assert buffers.bytes_per_call == 4 * MIB


def test_buffers_that_leak_under_one_plan(program):
    result = fftscope.trace([program("habits"), "one_plan_many_buffers"])
    assert found(result) == marked("one_plan_many_buffers")
    assert result.findings[0].count == 200
    assert result.findings[0].bytes_per_call == 4 * MIB


def test_a_leaked_buffer_that_is_transformed_twice_counts_once(builder):
    (finding,) = fftscope.trace([builder.program("habits"), "there_and_back", "2000"]).findings
    assert (finding.kind, finding.count) == ("leaked_buffer", 2000)
    assert finding.bytes_per_call == BUFFER_BYTES


def test_buffers_that_fill_the_card_explain_the_failed_execution(builder):
    result = fftscope.trace([builder.program("habits"), "buffers_fill_card"])
    (finding,) = result.findings
    assert (finding.kind, finding.forecast_call) == ("leaked_buffer", None)
    assert ([call.name for call in finding.consequences], result.other_failures) == (
        ["allocate", "execute"],
        (),
    )


def test_a_killed_programs_buffers_are_a_leak_if_they_piled_up(builder):
    result = fftscope.trace([builder.program("habits"), "buffers_then_killed"])
    assert found(result) == marked("buffers_then_killed")


def test_mistakes_that_share_a_wrapper_are_kept_apart(builder):
    result = fftscope.trace([builder.program("habits"), "several"])
    kinds = {finding.kind: finding for finding in result.findings}
    assert set(kinds) == {"replanned", "leaked_plan", "use_after_destroy"}
    for kind, mark in (("replanned", "// plans again"), ("leaked_plan", "// leaks")):
        assert kinds[kind].message.endswith(f"Reached from {line_of('habits.cu', mark)}.")
    assert kinds["leaked_plan"].bytes_per_call == pytest.approx(BUFFER_BYTES + 139 * 1024, rel=0.05)


def test_a_misuse_in_a_wrapper_is_named_with_its_caller(builder):
    (finding,) = fftscope.trace([builder.program("habits"), "used_late"]).findings
    assert finding.message.endswith(f"Reached from {line_of('habits.cu', '// too late')}.")


def test_an_error_exit_excuses_a_pool_but_not_abandoned_plans(builder):
    assert fftscope.trace([builder.program("habits"), "pool", "1"]).findings == ()
    (finding,) = fftscope.trace([builder.program("habits"), "leaks_then_fails"]).findings
    assert (finding.kind, finding.count) == ("leaked_plan", 3)


def test_plans_kept_to_the_end_are_not_said_to_grow(builder):
    (finding,) = fftscope.trace([builder.program("habits"), "pool", "0"]).findings
    assert (finding.count, finding.bytes_per_call, finding.forecast_call) == (16, None, None)
    assert "does not grow" in finding.message


@pytest.mark.parametrize(
    ("mode", "words"), [("both_overwritten", "The same goes for"), ("created_twice", "bare handle")]
)
def test_lost_handles(builder, mode, words):
    result = fftscope.trace([builder.program("habits"), mode])
    assert found(result) == marked(mode)
    assert words in result.findings[0].message


def test_a_wrapper_is_named_with_its_caller(program):
    (finding,) = fftscope.trace([program("habits"), "wrapped"]).findings
    assert f"Reached from {line_of('habits.cu', '// the caller')}." in finding.message


def test_the_plans_of_a_killed_program_are_no_leak(program):
    result = fftscope.trace([program("habits"), "streams", "0"])
    assert (result.findings, result.exit_code, result.ok) == ((), -signal.SIGKILL, False)
    assert result.executions == 800


def test_every_planner_is_understood(program, monkeypatch):
    events = []
    monkeypatch.setattr(TimelineBuilder, "add", lambda _, event: events.append(event))
    assert fftscope.trace([program("habits"), "every_planner"]).ok
    plans = [event.transform for event in events if isinstance(event, MakePlan)]
    assert [(p.shape, p.batch, p.kind, p.precision) for p in plans] == [
        ((100,), 3, "r2c", "single"),
        ((20, 30), 1, "c2c", "double"),
        ((4, 5, 6), 1, "c2r", "single"),
        ((12, 10), 7, "r2c", "double"),
        ((50,), 2, "c2r", "double"),
        ((6, 8), 1, "c2c", "single"),
        ((8, 6, 4), 1, "r2c", "single"),
        ((12, 10, 8), 5, "c2c", "single"),
        ((16, 32), 9, "c2c", "double"),
        ((16,), 4, "r2c", "half"),
    ]


@pytest.mark.parametrize(("threads", "kinds"), [("8", []), ("200", ["replanned"])])
def test_each_worker_may_have_its_own_plan(builder, threads, kinds):
    result = fftscope.trace([builder.program("habits"), "workers", threads])
    assert [finding.kind for finding in result.findings] == kinds


def test_threads_that_trade_handles(builder):
    result = fftscope.trace([builder.program("habits"), "threads", "1000"])
    assert (result.findings, result.ok, result.calls) == ((), True, 24_000)


def test_forked_children_have_handles_of_their_own(builder):
    result = fftscope.trace([builder.program("habits"), "forked"])
    assert found(result) == marked("forked")
    assert (result.findings[0].count, result.processes) == (3, 4)


def test_the_children_of_a_script(builder):
    script = '"$0" clean & "$0" mistyped; "$0" mistyped; wait; exit 3'
    result = fftscope.trace(["sh", "-c", script, builder.program("mistakes")])
    assert [(finding.kind, finding.count) for finding in result.findings] == [("wrong_type", 2)]
    assert (result.exit_code, result.processes) == (3, 3)


def test_a_planner_outside_the_headers_is_no_mistake(builder):
    assert fftscope.trace([builder.program("habits"), "unlisted"]).ok


def test_a_descriptor_that_is_never_freed(builder):
    result = fftscope.trace([builder.program("habits"), "descriptors"])
    assert (found(result), result.findings[0].bytes) == (marked("descriptors"), 8 * MIB)


def test_a_leak_explains_the_calls_that_fail_after_it(builder):
    result = fftscope.trace([builder.program("mistakes"), "leak", "6000"])
    assert {finding.kind for finding in result.findings} == {"leaked_plan", "leaked_buffer"}
    failed = {call.name for finding in result.findings for call in finding.consequences}
    assert (failed, result.other_failures) == ({"allocate", "plan", "execute"}, ())


def test_a_crash_inside_cufft_is_placed(builder):
    result = fftscope.trace([builder.program("habits"), "crashes"])
    assert (result.exit_code, result.findings) == (-signal.SIGSEGV, ())
    assert (
        f"inside cufftExecC2C, called at {line_of('habits.cu', 'MODE.crashes')}." in result.notes[0]
    )


@pytest.mark.parametrize(
    ("flags", "where"),
    [
        ("-g -O2 -fno-plt -Wl,-z,now", line_of("mistakes.cu", "<- replanned")),
        ("-no-pie", r"replan\(int\) in mistakes-no-pie\+0x[0-9a-f]+"),
        ("-s", r"mistakes-s\+0x[0-9a-f]+"),
    ],
)
def test_however_it_was_built(builder, flags, where):
    result = fftscope.trace([builder.program("mistakes", flags), "replan"])
    (finding,) = result.findings
    assert re.fullmatch(where, finding.where)
    assert any("compile with -g" in note for note in result.notes) == ("-g" not in flags)


@pytest.mark.parametrize(
    ("flags", "where"),
    [
        ("-g -O2", line_of("buffers.cu", "<- tiny_leak")),
        ("-no-pie", r"leak_each_frame\(unsigned long\) in buffers-no-pie\+0x[0-9a-f]+"),
        ("-s", r"buffers-s\+0x[0-9a-fx,]+"),
    ],
)
def test_an_allocation_is_named_past_the_runtime_however_it_was_built(builder, flags, where):
    (finding,) = fftscope.trace([builder.program("buffers", flags), "tiny_leak"]).findings
    assert re.fullmatch(where, finding.where)
    assert finding.count == 200


def test_an_inline_function_that_nvcc_compiled_has_its_file(tmp_path):
    if not (shutil.which("nvcc") and shutil.which("readelf")):
        pytest.skip("needs nvcc and readelf")
    source, program = tmp_path / "my lane.cu", tmp_path / "lane"
    source.write_text(
        "struct Lane {\n  int run() { return 0; }\n};\nint main() { return Lane().run(); }"
    )
    subprocess.run(
        ["nvcc", "-g", "-cudart", "none", "-c", source, "-o", f"{program}.o"], check=True
    )
    links = "-Wl,--unresolved-symbols=ignore-all"
    subprocess.run(["g++", f"{program}.o", links, "-o", program], check=True)
    listing = subprocess.check_output(["nm", "-C", program], text=True)
    offset = int(re.search(r"(\w+) W Lane::run", listing)[1], 16)
    assert look_up(str(program), [offset]) == {offset: [("Lane::run()", str(source), 2)]}
