"""The traced program's surroundings, the interposer's build, and the command."""

import json
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

import fftscope
from fftscope.core.amounts import MIB
from fftscope.tools.trace import build, judging, summary
from fftscope.tools.trace.neighbours import OtherProcessMonitor
from tests.support.cli import fftscope_command
from tests.tools.trace.stores import analysed, stored

TRACE = [sys.executable, "-m", "fftscope", "trace"]


def test_the_program_sees_no_difference(builder):
    command = [builder.program("habits"), "surroundings"]
    plain, traced, as_json = (
        subprocess.run([*prefix, *command], input="x", capture_output=True, text=True)
        for prefix in ([], [*TRACE, "--"], [*TRACE, "--json", "--"])
    )
    assert plain.stdout == "errno 33, next descriptor 3, input x\n"
    assert (traced.stdout.startswith(plain.stdout), traced.stderr) == (True, plain.stderr)
    assert as_json.stderr == plain.stdout + plain.stderr
    assert (json.loads(as_json.stdout)["findings"], as_json.returncode) == ([], 0)


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]
)
def test_a_signal_ends_the_program_and_not_the_report(builder, number, send):
    command = [*TRACE, "--json", builder.program("habits"), "waits"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as tracer:
        assert tracer.stderr.readline() == "ready\n"
        send(tracer.pid, number)
        record = json.loads(tracer.stdout.read())
    assert (record["exit_code"], record["findings"][0]["count"]) == (-number, 20)


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_a_signal_reaches_the_program_once(builder, send):
    script = (
        "trap 'echo got; got=1' USR1; echo ready; "
        'until [ "$got" ]; do sleep 0.05; done; sleep 0.5; :'
    )
    command = [*TRACE, "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as tracer:
        assert tracer.stdout.readline() == b"ready\n"
        send(tracer.pid, signal.SIGUSR1)
        assert tracer.stdout.read().splitlines().count(b"got") == 1


def test_a_time_limit_kills_the_children_too(builder):
    result = fftscope.trace(["sh", "-c", '"$0" waits; :', builder.program("habits")], timeout=0.5)
    assert (result.exit_code, result.plans) == (-signal.SIGKILL, 20)
    assert "time limit" in result.notes[0]


def test_cancelling(builder):
    (cancel := threading.Event()).set()
    with pytest.raises(fftscope.CancelledError):
        fftscope.trace([builder.program("habits"), "waits"], cancel=cancel)


def test_a_trace_that_saw_nothing_is_not_clean(builder):
    done = fftscope_command("trace", "--", "true")
    assert done.code == 1
    assert "No cuFFT call was seen" in done.out
    assert "statically" in done.out


def test_the_report_is_one_screen_and_is_saved(builder, tmp_path):
    done = fftscope_command("trace", "-o", tmp_path / "t.json", builder.program("mistakes"), "leak")
    assert done.code == 1
    assert sum(len(line) // 80 + 1 for line in done.out.splitlines()) <= 30
    assert "leaked_plan at mistakes.cu:31, 1,400 times" in done.out
    assert "mistakes.cu:31" in fftscope.load(tmp_path / "t.json")._repr_html_()


def test_the_users_text_stays_text(builder):
    result = fftscope.trace([builder.program("mistakes"), "clean", "3", b"<b>\x1b[2J\xff"])
    assert json.loads(result.to_json())["command"][-1] == r"<b>\x1b[2J\udcff"
    assert "&lt;b&gt;" in replace(result, command=result.command[-1:])._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no command"),
        (["--", "no-such-program"], "No such file"),
        (["--", "ls -l"], "separate words"),
        (["--", "/dev/null"], "Permission denied"),
        (["--timeout", "0", "true"], "above zero"),
    ],
)
def test_a_bad_command(builder, arguments, cause):
    done = fftscope_command("trace", *arguments)
    assert done.code == 2
    assert cause in done.err


@pytest.mark.parametrize(
    ("compiler", "cause"), [("", "needs a C compiler"), ("/bin/false", "could not build")]
)
def test_without_a_working_compiler(builder, tmp_path, monkeypatch, compiler, cause):
    for name, value in {"XDG_CACHE_HOME": tmp_path, "PATH": tmp_path, "CC": compiler}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(fftscope.UnavailableError, match=cause):
        fftscope.trace(["/bin/true"])


def test_a_built_interposer_needs_no_tools(builder, monkeypatch):
    program = builder.program("mistakes")
    build.interposer()
    monkeypatch.setenv("PATH", "")
    result = fftscope.trace([program, "mistyped"])
    assert result.findings[0].where.startswith("mistakes-g+0x")
    assert "install addr2line" in result.notes[0]


def test_a_damaged_library_is_rebuilt_by_racing_callers(builder):
    library = build.interposer()
    library.write_bytes(library.read_bytes()[:5000])
    program = builder.program("mistakes")
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: fftscope.trace([program, "clean"]).ok, range(2)))
    assert list(library.parent.iterdir()) == [library]


@pytest.mark.parametrize("name", ["a b", "a:b", "shared"])
def test_an_unfit_cache_is_passed_over(builder, tmp_path, monkeypatch, name):
    (tmp_path / "shared/fftscope").mkdir(parents=True)
    (tmp_path / "shared/fftscope").chmod(0o777)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert build._cache_folder() == tmp_path / f"fftscope-{os.getuid()}"


def test_analysis_does_not_grow_with_the_calls(builder, tmp_path):
    peaks = []
    for turns in (5000, 9000):
        (folder := tmp_path / str(turns)).mkdir()
        path = stored([builder.program("habits"), "churn", str(turns)], folder)
        tracemalloc.start()
        assert analysed(path).findings[0].count == turns
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + MIB // 16


@pytest.mark.parametrize(("kept", "tail"), [(100, b""), (13001, b""), (13000, b"\xff" * MIB)])
def test_a_torn_store_is_never_clean(builder, tmp_path, kept, tail):
    path = stored([builder.program("mistakes"), "clean"], tmp_path)
    path.write_bytes(path.read_bytes()[:kept] + tail)
    result = analysed(path)
    assert (result.ok, result.findings) == (False, ())
    assert "could not be stored" in result.notes[0]


@pytest.mark.parametrize("blocks", [0, 2048])
def test_a_limit_on_files_does_not_harm_the_program(builder, blocks):
    script = f'ulimit -f {blocks}; exec "$0" churn 5000'
    result = fftscope.trace(["sh", "-c", script, builder.program("habits")])
    assert result.exit_code == 0
    assert any("could not be stored" in note for note in result.notes)


@pytest.mark.parametrize(("others", "is_noted"), [([0], False), ([0, 900 * MIB], True)])
def test_a_growing_neighbour_is_noted(builder, tmp_path, others, is_noted):
    path = stored([builder.program("mistakes"), "leak"], tmp_path)
    neighbours = OtherProcessMonitor()
    neighbours.note(0, int(path.name.partition("-")[2]), 0)
    for nbytes in others:
        neighbours.note(0, 1, nbytes)
    result = analysed(path, neighbours)
    assert len(result.findings) == 2
    assert any("Other processes" in note for note in result.notes) == is_noted


@pytest.mark.parametrize(
    ("is_wsl", "calls", "is_noted"),
    [(True, "15000", True), (True, "9", False), (False, "15000", False)],
)
def test_a_card_that_filled_up_under_wsl_may_have_spilled(
    builder, tmp_path, monkeypatch, is_wsl, calls, is_noted
):
    monkeypatch.setattr(judging, "is_wsl", lambda: is_wsl)
    result = analysed(stored([builder.program("mistakes"), "leak", calls], tmp_path))
    assert (summary._MAY_HAVE_SPILLED in result.notes) == is_noted


def test_neighbours_are_read_from_each_card(monkeypatch):
    readings = iter([[(7, MIB), (8, None)], [(7, 2 * MIB), (8, 900 * MIB)]])
    card = SimpleNamespace(driver_version="580.1", processes=lambda: next(readings))
    card.used_bytes = lambda: None
    monkeypatch.setattr("fftscope.devices.cards.all_cards", lambda: [card])
    neighbours = OtherProcessMonitor()
    neighbours.poll()
    neighbours.poll()
    assert (neighbours.moved_bytes(7), neighbours.driver_version) == (900 * MIB, "580.1")
