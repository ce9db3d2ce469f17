import gzip
import io
import json
import os
import re
import shlex
import sys
import threading
from pathlib import Path

import pytest

import fftscope
from fftscope.core import text_sources
from fftscope.tools.lint import files
from fftscope.views.results.lint import describe
from fftscope.views.text import styled_text
from tests.support.cli import fftscope_command
from tests.support.sources import CLEAN, EXAMPLE, LEAKING, UNCHECKED, line_of, post

HOOKS = Path(__file__).parents[3] / ".pre-commit-hooks.yaml"
RETURN = line_of(LEAKING, "return")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    ("source", "flags", "code"),
    [
        (CLEAN, "", 0),
        (LEAKING, "", 1),
        (LEAKING, "--fail-on error --allow-no-cufft", 1),
        (UNCHECKED, "", 1),
        (UNCHECKED, "--fail-on error", 0),
        ("int main() {}", "", 1),
        ("#include <cufft.h>", "--fail-on error", 1),
        ("int main() {}", "--allow-no-cufft", 0),
        (CLEAN, "--fail-on never", 2),
        (CLEAN, "missing.cu", 2),
        (CLEAN, "--sarif a.cu", 2),
        (CLEAN, "--sarif out -o out", 2),
    ],
)
def test_exit_codes(write, source, flags, code):
    assert fftscope_command("lint", write("a.cu", source), *flags.split()).code == code


@pytest.mark.parametrize(
    "given",
    [{}, {"path": ""}, {"path": 5}, {"path": b"a.cu"}, {"text": b""}, {"path": ".", "text": ""}],
)
def test_bad_input_is_refused(given):
    with pytest.raises(fftscope.InputError):
        fftscope.lint(**given)


def test_a_finding_is_one_line_at_any_width(write):
    result = fftscope.lint(write("src/a.cu", LEAKING))
    wanted = f"{Path('src/a.cu')}:{RETURN}: error: {result.findings[0].message} [leaked_plan]"
    assert wanted in styled_text(describe(result), 40).plain.splitlines()


def test_standard_input_may_be_a_post(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(post(LEAKING).encode())))
    (found,) = json.loads(fftscope_command("lint", "-", "--json").out)["findings"]
    assert (found["kind"], found["line"]) == ("leaked_plan", RETURN + 2)


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\r")]
)
def test_encodings_and_line_ends(write, encoding, end):
    path = write("a.cu", f"// café\n{LEAKING}".replace("\n", end).encode(encoding))
    assert [found.line for found in fftscope.lint(path).findings] == [RETURN + 1]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_a_folder_is_walked_once(write):
    for name in ("a.cu", "deep/b.CPP", ".git/c.cu", "notes.txt"):
        write(name, LEAKING)
    write("plain.c", "int main() {}")
    Path("deep/loop").symlink_to("..")
    Path("same.cu").symlink_to("a.cu")
    os.mkfifo("pipe.cu")
    result = fftscope.lint([".", "a.cu"])
    assert [found.file for found in result.findings] == ["a.cu", "deep/b.CPP"]
    assert (result.files, result.cufft_files) == (3, 2)
    assert [each.partition(":")[0] for each in result.unread] == ["pipe.cu"]


@pytest.mark.parametrize(
    "content",
    [CLEAN * 9, gzip.compress(b"cufft"), CLEAN.encode("utf-16-le")],
    ids=["oversized", "compressed", "wide"],
)
def test_a_file_that_is_skipped_is_named_and_is_not_clean(write, monkeypatch, content):
    monkeypatch.setattr(text_sources, "MOST_SOURCE_BYTES", 4 * len(CLEAN))
    paths = write("good.cu", CLEAN), write("odd.cu", content)
    result = fftscope.lint(paths, fail_on="error", allow_no_cufft=True, sarif="out.sarif")
    assert (result.ok, result.files, result.findings) == (False, 1, ())
    assert all("odd.cu: " in text for text in (result.unread[0], result.unchecked[0], str(result)))
    (run,) = json.loads(Path("out.sarif").read_text())["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False


@pytest.mark.parametrize(
    ("header", "given"), [("one/src/a.h", "one/src/a.cu"), ("one/include/a.cuh", ".")]
)
def test_a_file_is_read_with_its_own_header(write, header, given):
    write("one/src/a.cu", CLEAN.replace("7001, 7001", "SIDE, SIDE"))
    write("another/a.h", "#define SIDE 64\n")
    write(header, "#define SIDE 512\n")
    assert [each.shape for each in fftscope.lint(given).transforms] == [(512, 512)]


@pytest.mark.parametrize("model", [{}, {"cuda": "11.8", "card": "t4"}])
def test_a_transform_is_priced_as_fit_prices_it(model):
    (found,) = fftscope.lint(text=CLEAN, **model).transforms
    fit = fftscope.fit((7001, 7001), backend="emulated", **model)
    assert (found.transform, found.source) == (fit.transform, "modelled")
    assert (found.needed_bytes, found.work_bytes) == (fit.needed_bytes, fit.work_bytes)


def test_a_transforms_command_prices_the_same_transform():
    (found,) = fftscope.lint(EXAMPLE).transforms
    asked = fftscope_command(*shlex.split(found.fit_command)[1:], "--backend=emulated", "--json")
    assert (found.inplace, json.loads(asked.out)["peak_bytes"]) == (False, found.peak_bytes)


def test_sarif_and_the_record(write):
    path = write("my src/a.cu", LEAKING)
    assert fftscope_command("lint", path, "--sarif", "a.sarif", "-o", "a.json").code == 1
    (run,) = json.loads(Path("a.sarif").read_text())["runs"]
    (found,) = run["results"]
    assert run["tool"]["driver"]["rules"][found["ruleIndex"]]["id"] == found["ruleId"]
    assert (found["ruleId"], found["level"]) == ("leaked_plan", "error")
    assert found["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20src/a.cu"},
        "region": {"startLine": RETURN},
    }
    assert fftscope.load("a.json").findings == fftscope.lint(path).findings
    assert fftscope_command("lint", path, "--sarif", "a.sarif", "--overwrite").code == 1


def test_the_page_puts_a_finding_under_its_line_and_escapes_the_source(write):
    source = "int a;\n" * 500 + LEAKING.replace("return;", "return;  // <img src=x onerror=y>")
    result = fftscope.lint(write("a.cu", source))
    page = result._repr_html_()
    assert "<img" not in page
    assert page.index("&lt;img") < page.index("(leaked_plan)") < page.index("CHECK(cufftDestroy")
    assert sum(len(excerpt.lines) for excerpt in result.excerpts) < 30


def test_the_hook_takes_every_source_and_passes_those_without_cufft(write):
    hook = dict(re.findall(r"^  (\w+): '?(.*?)'?$", HOOKS.read_text(), re.MULTILINE))
    assert all(re.search(hook["files"], f"a{suffix}") for suffix in files.SUFFIXES)
    command = hook["entry"].split()[1:]
    assert fftscope_command(*command, write("a.c", "int a;")).code == 0
    assert fftscope_command(*command, "a.c", write("b.cu", LEAKING)).code == 1


def test_it_can_be_cancelled_between_files(write):
    cancel = threading.Event()
    paths = write("a.cu", CLEAN), write("b.cu", CLEAN)
    with pytest.raises(fftscope.CancelledError):
        fftscope.lint(paths, progress=lambda _: cancel.set(), cancel=cancel)
