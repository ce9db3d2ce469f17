"""A saved trace is judged again from its calls."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fftscope
from fftscope.core.amounts import KIB
from fftscope.findings.access_rules import AccessRules
from fftscope.tools.trace import recording
from tests.support.cli import fftscope_command

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="module")
def race(builder):
    return fftscope.trace([builder.program("streams"), "long_loop"])


def test_it_gives_the_same_result_without_the_program(builder, tmp_path):
    program = tmp_path / "gone"
    program.symlink_to(builder.program("mistakes"))
    first = fftscope.trace(["sh", "-c", '"$0" leak 50; "$0" mistyped', program])
    program.unlink()
    assert fftscope.trace(saved=first.save(tmp_path / "run.json")) == first


def test_a_later_rule_finds_what_an_earlier_one_passed(builder, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(AccessRules, "add", lambda *_: None)
        passed = fftscope.trace([builder.program("streams"), "copy_on_other_stream"])
    again = fftscope.trace(saved=passed)
    assert (passed.ok, again.ok, [each.kind for each in again.findings]) == (True, False, ["race"])


def test_the_command(race, tmp_path):
    done = fftscope_command("trace", "--saved", race.save(tmp_path / "run.json"), "--json")
    assert (done.code, json.loads(done.out)["findings"][0]["count"]) == (1, 200)


@pytest.mark.parametrize("limit", ["MOST_KEPT_BYTES", "MOST_CALLS_BYTES"])
def test_a_long_trace_keeps_its_start_and_is_never_clean_again(builder, monkeypatch, limit):
    monkeypatch.setattr(recording, limit, (100 if "KEPT" in limit else 2048) * KIB)
    first = fftscope.trace([builder.program("habits"), "churn", "20000"], fail_on="error")
    again = fftscope.trace(saved=first, fail_on="error")
    assert len(first.recording) <= recording.MOST_KEPT_BYTES
    assert (first.ok, again.ok) == (True, False)
    assert 0 < again.plans < first.plans
    assert [each.kind for each in again.findings] == ["replanned"]
    assert "only the first of them" in first.notes[-1]
    assert "only some were judged" in again.notes[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([SAMPLES / "v1-trace.json"], "trace the program again"),
        ([SAMPLES / "v1-watch.json"], "expected one of: trace"),
        ([SAMPLES / "none.json"], "Cannot read"),
        ([SAMPLES / "v1-trace.json", "true"], "either a command or a saved trace"),
    ],
)
def test_what_cannot_be_judged_again(arguments, cause):
    done = fftscope_command("trace", "--saved", *arguments)
    assert (done.code, cause in " ".join(done.err.split())) == (2, True)


@given(st.data())
def test_damaged_calls_are_refused_or_do_not_matter(race, data):
    content = bytearray(race.recording)
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    damaged = replace(race, recording=bytes(content[: data.draw(st.integers(1, 2 * len(content)))]))
    try:
        outcome = fftscope.trace(saved=damaged).findings
    except fftscope.RecordError as error:
        outcome = race.findings if "damaged" in str(error) else None
    assert outcome == race.findings


@pytest.mark.parametrize(
    ("mode", "flags", "code"),
    [
        ("left_at_exit", [], 1),
        ("left_at_exit", ["--fail-on", "error"], 0),
        ("left_at_exit", ["--fail-on", "Warning"], 1),
        ("tiny_leak", ["--fail-on", "error"], 1),
        ("fails_to_copy", ["--fail-on", "error"], 1),
        ("exact", ["--fail-on", "nothing"], 2),
    ],
)
def test_warnings_pass_only_if_asked(builder, mode, flags, code):
    assert fftscope_command("trace", *flags, builder.program("buffers"), mode).code == code
