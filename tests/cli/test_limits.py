import json

import pytest

import fftscope
from tests.support.cli import fftscope_command


def emulated(*arguments):
    return fftscope_command(*arguments, "--backend", "emulated")


def test_fit_exits_by_its_verdict_and_its_record_loads(tmp_path):
    assert emulated("fit", "7000x7000", "--budget", "1g").code == 0
    done = emulated("fit", "7001x7001", "--budget", "1g", "--json", "-o", tmp_path / "fit.json")
    answer = json.loads(done.out)
    assert (done.code, answer["fits"], answer["source"]) == (1, False, "modelled")
    assert fftscope.load(tmp_path / "fit.json").to_dict() == answer


def test_fit_via_a_framework_prints_copies_and_remedies():
    done = emulated("fit", "64x1021x1021", "--via", "cupy", "--axes", "0,2", "--budget", "1g")
    assert "hidden copies" in done.out
    assert "2. Split axis 1" in done.out


def test_limit(tmp_path):
    done = emulated("limit", "--rank", "3", "--budget", "1g", "--json", "-o", tmp_path / "l.json")
    answer = json.loads(done.out)
    assert (done.code, answer["largest"], answer["all_fit_up_to"]) == (0, 510, 405)
    assert fftscope.load(tmp_path / "l.json").to_dict() == answer
    assert (
        "130,048 (modelled)" in emulated("limit", "1024", "--vary", "batch", "--budget", "1g").out
    )


def test_limit_with_no_room_exits_1():
    done = emulated("limit", "--rank", "1", "--budget", "100")
    assert (done.code, done.out.splitlines()[0]) == (1, "Nothing fits in 100 B")


@pytest.mark.parametrize("command", [["fit", "64"], ["limit", "--rank", "1"]])
def test_a_damaged_profile_is_refused(tmp_path, command):
    (tmp_path / "card.json").write_text('{"format": "fftscope", "version": 1, "record": "profile"}')
    done = fftscope_command(*command, "--profile", tmp_path / "card.json")
    assert (done.code, "card.json is damaged" in done.err) == (2, True)


def test_a_profile_speaks_for_its_own_card(pytestconfig):
    sample = next((pytestconfig.rootpath / "tests/samples").glob("v1-profile*.json"))
    answer = json.loads(fftscope_command("fit", "7000x7000", "--profile", sample, "--json").out)
    assert (answer["source"], answer["budget_bytes"] > 70 * 2**30) == ("modelled", True)
    assert fftscope.load(sample).provenance.device.name in answer["notes"][0]


def test_export_chooses_the_language_by_the_file(tmp_path):
    assert "cufftXtMakePlanMany" in fftscope_command("export", "64x64").out
    assert fftscope_command("export", "64x64", "-o", tmp_path / "bug.py").code == 0
    assert "import cupy" in (tmp_path / "bug.py").read_text()
    assert fftscope_command("export", "8", "-o", tmp_path / "bug.py").code == 2


def test_wrong_usage_still_gives_one_json_object():
    done = fftscope_command("fit", "--json")
    assert (done.code, list(json.loads(done.out))) == (2, ["error"])


@pytest.mark.parametrize(
    ("words", "code", "hint"),
    [
        ("fit 64x64 --budget 2 GB", 2, "as in 2GB"),
        ("fit 4096 4096", 2, "4096x4096"),
        ("fit 64x64 --budget 8", 1, "write 8GiB"),
        ("limit --rank 2 --precision half --budget 1g", 0, "Every power of two fits"),
    ],
)
def test_what_newcomers_type_gets_a_hint(words, code, hint):
    done = fftscope_command(*words.split(), "--backend", "emulated")
    assert (done.code, hint in done.out + done.err) == (code, True)
