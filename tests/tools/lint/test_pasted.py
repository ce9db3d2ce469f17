import html
import time
from pathlib import Path

import pytest

import fftscope
from fftscope.tools.lint.pasted import find_code
from tests.support.sources import CLEAN, LEAKING, line_of, post
from tests.tools.explain import logs

PROGRAMS = sorted((Path(__file__).parents[1] / "trace").rglob("*.cu"))


def numbered(text):
    return {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}


def each_line(change):
    return lambda text: "".join(change(n, line) for n, line in enumerate(text.splitlines(True), 1))


@pytest.mark.parametrize(
    "paste",
    [
        str,
        html.escape,
        lambda code: code.replace(" ", "\xa0"),
        lambda code: code.replace("\n", "\r\n"),
        lambda code: f"[code]{code.rstrip()}[/code]\n",
        lambda code: f"```{code.rstrip()}```",
        each_line(lambda _, line: f"`{line.strip()}`\n"),
        each_line(lambda _, line: f"> {line}"),
        each_line(lambda number, line: f"{number + 40:4} | {line}"),
    ],
)
def test_the_code_keeps_its_lines_however_it_was_pasted(paste):
    assert numbered(find_code(post(paste(CLEAN))).text) == numbered(f"\n\n{CLEAN}")


def test_a_whole_program_is_left_as_it_is():
    texts = [path.read_text(encoding="utf-8") for path in PROGRAMS]
    found = [(text, code) for text in texts if (code := find_code(text))]
    assert len(found) > 20
    for text, code in found:
        assert numbered(code.text) == numbered(text)


def test_smart_quotes_make_a_string_again():
    code = find_code(
        post(CLEAN.replace("    cufftHandle", "puts(“so far it is fine }”); cufftHandle"))
    )
    assert 'puts("so far it is fine }");' in code.text
    assert code.text.rstrip().endswith("}")


def test_a_fence_and_an_arrow_are_no_part_of_the_code():
    pointed = CLEAN.replace("C2C));", "C2C)); <--- it fails right here")
    result = fftscope.lint(text=f"```c++\n{pointed}```\n")
    assert (result.ok, [each.line for each in result.transforms]) == (True, [5])


def test_text_in_which_no_code_is_found_is_not_counted_as_clean():
    stamped = "".join(f"12:00:01 {line}\n" for line in LEAKING.splitlines())
    assert not fftscope.lint(text=stamped, allow_no_cufft=True).ok


def test_a_comment_may_hold_prose_and_prose_a_comments_mark():
    comment = "/* It filters the data.\n   Don't call it twice! */\n"
    code = find_code(f"I have put it in /opt/fft/* for now\n{comment}{CLEAN}")
    assert numbered(code.text) == numbered(f"\n{comment}{CLEAN}")


@pytest.mark.parametrize(
    "log",
    [
        *(text for name, text in vars(logs).items() if name.isupper() and isinstance(text, str)),
        "fft.cu:12: cufftExecC2C(plan, a, a, CUFFT_FORWARD);",
        "12:00:01 cufftPlan1d(&plan, 64, CUFFT_C2C, 1);",
        "CUFFT error: cufftPlan1d(&plan, 64, CUFFT_C2C, 1);",
        "Breakpoint 1, main () at fft.cu:42\n42\t  cufftDestroy(plan);",
        "fft.cu:7:3: error: too few arguments\n    7 |   cufftDestroy();\n      |   ^",
        'Traceback:\n  File "a.py", line 3, in f\n    cufft.cufftDestroy(plan)\nOSError: gone;',
        "I call cufftPlan1d(&plan, 64, CUFFT_C2C, 1) and then it fails;",
    ],
)
def test_a_log_has_no_code(log):
    assert find_code(log) is None


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "macro",
    [
        ["#define CHECK(call)", "do { if (call) exit(1); } while (0)"],
        ["#define CHECK(call) do {", "if (call) exit(1);", "}", "while (0)"],
        ["#define CHECK(call)", "if (call)", "exit(1)"],
        ["#define CHECK(call) { \\", "if (call) exit(1); \\", "}"],
    ],
)
def test_a_macro_gets_its_backslashes_back(macro, gap):
    text = gap.join(macro)
    lines, last = find_code(f"{text}\n{CLEAN}").text.split("\n"), text.count("\n")
    assert [n for n, line in enumerate(lines) if line.endswith("\\")] == [*range(last)]


def test_an_empty_macro_does_not_take_the_function_after_it():
    assert "\\" not in find_code("#define TRACE(x)\n" + CLEAN.partition("\n")[2]).text


def test_a_function_that_stops_short_is_closed_and_not_blamed():
    text = post(
        CLEAN.partition("    CHECK(cufftDestroy")[0] + "\nThe other one is here:\n" + LEAKING
    )
    code = find_code(text).text
    assert code.count("{") == code.count("}") == 2
    assert [found.line for found in fftscope.lint(text=text).findings] == [line_of(text, "return")]


def test_prose_inside_a_function_does_not_end_it():
    text = CLEAN.replace("    CHECK(cufftExec", "and this is where it fails:\n    CHECK(cufftExec")
    assert list(numbered(find_code(text).text).values()) == list(numbered(CLEAN).values())


@pytest.mark.parametrize(
    ("left_out", "severity"), [("", "error"), ("...", "warning"), ("// …", "warning")]
)
def test_code_that_was_left_out_may_release_the_plan(left_out, severity):
    (found,) = fftscope.lint(text=LEAKING.replace("    return;", f"{left_out}\nreturn;")).findings
    assert (found.kind, found.severity) == ("leaked_plan", severity)


def test_a_statement_that_is_taken_for_prose_is_not_counted_as_clean():
    result = fftscope.lint(text=f"{CLEAN}and after that I call cufftDestroy(plan);\n")
    assert not result.ok
    assert [each.partition(" ")[0] for each in result.unread] == ["<text>:8:"]


@pytest.mark.parametrize(
    "piece", ["#define A(x) {\n", "{\nit is so\n", "}\n", "a ", '"\\', "/*", "(", ". ", ";"]
)
def test_time_is_linear(piece):
    started = time.process_time()
    find_code(CLEAN + piece * (40_000 // len(piece)) + "x")
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    "spoil",
    [lambda line: f"\x1b[32m{line}\x1b[0m", lambda line: line.replace("_", "\\_")],
    ids=["colours", "markdown"],
)
def test_code_is_mended_as_a_log_is(spoil):
    lines = "cufftHandle p;", "cufftPlan1d(&p, 1024, CUFFT_C2C, 3);", "cufftDestroy(p);"
    (found,) = fftscope.lint(text="\n".join(map(spoil, lines))).transforms
    assert found.transform == fftscope.Transform(1024, 3)
