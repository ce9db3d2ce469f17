import json
import signal
import subprocess
import sys
import time

from fftscope.model.profile import read_profile
from fftscope.tools.survey.checkpoint import SurveyCheckpoint
from tests.support.cli import fftscope_command

EMULATED = ("survey", "--backend", "emulated")


def test_the_summary_names_the_file_the_source_and_both_errors(tmp_path):
    done = fftscope_command(*EMULATED, "-o", tmp_path / "card.json", "--plans", 30)
    assert done.code == 0
    for words in ("card.json", "Modelled", "shipped", "refitted", "says nothing of any card"):
        assert words in done.out


def test_json_is_the_saved_profile(tmp_path):
    path = tmp_path / "card.json"
    done = fftscope_command(*EMULATED, "-o", path, "--plans", 5, "--seed", 7, "--json")
    assert json.loads(done.out) == json.loads(path.read_text())
    assert (read_profile(path).seed, read_profile(path).plans) == (7, 5)


def test_a_budget_too_small_for_any_plan_is_bad_news(tmp_path):
    done = fftscope_command(*EMULATED, "-o", tmp_path / "card.json", "--plans", 5, "--budget", "1k")
    assert done.code == 1
    assert "No plan succeeded" in done.out
    assert "want of memory" in done.out


def test_another_file_is_refused_in_one_message(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = fftscope_command(*EMULATED, "-o", tmp_path / "notes.txt")
    assert (done.code, len(done.err.splitlines())) == (2, 1)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_ctrl_c_saves_and_says_how_to_resume(tmp_path):
    path = tmp_path / "card.json"
    command = [sys.executable, "-m", "fftscope", *EMULATED, "-o", path, "--plans", "20000"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (path.exists() and read_profile(path).measurements):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert "resumes it" in errors
    assert "Traceback" not in errors
    assert not read_profile(path).complete
    assert read_profile(path).measurements


def test_a_ctrl_c_that_lands_in_a_finalizer_is_not_lost(tmp_path, monkeypatch):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def add_then_interrupt(checkpoint, outcome):
        add(checkpoint, outcome)
        Interrupted()

    add, path = SurveyCheckpoint.add, tmp_path / "card.json"
    monkeypatch.setattr(SurveyCheckpoint, "add", add_then_interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = fftscope_command(*EMULATED, "-o", path, "--plans", 30)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert "resumes it" in done.err
    assert len(read_profile(path).outcomes) == 1
