"""Source code in what is explained."""

import subprocess
import sys

import pytest

from fftscope import Transform, explain
from tests.support.shared import SHARED
from tests.support.sources import CLEAN, LEAKING, OVERWRITING, UNCHECKED, line_of, post
from tests.tools.explain import logs

CHECKED_BY_IF = CLEAN.replace("CHECK(cufftPlan", "if (cufftPlan").replace("C2C));", "C2C)) return;")


def verdict(result):
    return result.causes[0].id if result.decided else None


def lines_of(result, cause):
    return {found.line for found in result.lint.findings if found.cause == cause}


@pytest.mark.parametrize(
    ("code", "failure", "when", "cause"),
    [
        (LEAKING, "CUFFT_ALLOC_FAILED", None, "leak"),
        (LEAKING, "CUFFT_INTERNAL_ERROR", "after-repeats", "leak"),
        (OVERWRITING, "CUFFT_INTERNAL_ERROR", None, "bad_handle"),
        (OVERWRITING, "CUFFT_INVALID_PLAN", None, "bad_handle"),
        (CLEAN, "CUFFT_ALLOC_FAILED", None, None),
        (UNCHECKED, "CUFFT_ALLOC_FAILED", None, None),
        (
            CHECKED_BY_IF.replace("CHECK(cufftDestroy(plan));", ""),
            "CUFFT_ALLOC_FAILED",
            None,
            "leak",
        ),
        # Real mistakes, which cannot be what was reported.
        (LEAKING, "CUFFT_ALLOC_FAILED", "first-call", None),
        (LEAKING.replace("return", "if (bad()) return"), "CUFFT_ALLOC_FAILED", None, None),
        (LEAKING, "CUFFT_INVALID_SIZE", None, None),
        (OVERWRITING, "CUFFT_ALLOC_FAILED", None, None),
        (LEAKING.replace("    return", "...\nreturn"), "CUFFT_ALLOC_FAILED", None, None),
    ],
)
def test_a_finding_decides_only_a_failure_that_it_can_explain(code, failure, when, cause):
    assert verdict(explain(post(code, failure), when=when)) == cause


def test_the_finding_is_shown_at_its_line_of_the_file(tmp_path):
    (path := tmp_path / "post.txt").write_text(text := post(LEAKING), encoding="utf-8")
    result, line = explain(path), line_of(text, "return")
    assert f"\n{path}:{line}: error: " in str(result)
    assert f"line {line} " in result.causes[0].evidence[0]


def test_code_alone_is_explained():
    result = explain(LEAKING)
    assert (result.errors, result.fit, result.causes[0].id) == ((), None, "leak")


def test_the_codes_transform_is_judged_against_the_budget():
    result = explain(post(CLEAN), budget="1GiB")
    assert (result.fit.transform, verdict(result)) == (Transform((7001, 7001)), "too_big")


def test_a_size_that_is_given_or_reported_outranks_the_codes():
    assert explain(post(CLEAN), transform=64).fit.transform == Transform(64)
    reported = f"cufftPlan1d(&plan, 512, CUFFT_C2C, 1) returned 2\n{CLEAN}"
    assert explain(reported).fit.transform == Transform(512)


def test_a_constant_plan_does_not_stand_in_for_one_of_unknown_size():
    other = CLEAN.replace("filter(", "other(int n, ").replace("7001", "n")
    result = explain(post(CLEAN + other))
    assert (len(result.lint.transforms), result.fit) == (1, None)


def test_a_long_log_says_how_much_was_searched():
    assert "searched for code" in explain(post(LEAKING) + ("step: " * 170 + "\n") * 1100).notes[0]


def test_a_plain_log_does_not_load_the_parser():
    script = (
        "import sys, fftscope; result = fftscope.explain(sys.argv[1]); str(result);"
        "print(result.lint, 'tree_sitter' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, logs.TORCH], text=True)
    assert printed.split() == ["None", "False"]


def public(name):
    if not (path := SHARED / f"posts/{name}.txt").exists():
        pytest.skip("needs the public posts")
    return explain(path), path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "cause", "words"),
    [("leak", "leak", "return max"), ("handle", "bad_handle", "= cufftPlan2d")],
)
def test_public_posts_are_decided(name, cause, words):
    result, text = public(name)
    assert verdict(result) == cause
    assert line_of(text, words) in lines_of(result, cause)


@pytest.mark.parametrize(
    ("name", "transform"), [("batch", Transform(1024, 90_000)), ("square", Transform((4096, 4096)))]
)
def test_public_posts_give_their_transforms(name, transform):
    result, _ = public(name)
    assert result.fit.transform == result.lint.transforms[0].transform == transform
    assert result.causes[0].id == "too_big"


@pytest.mark.parametrize("name", ["square", "rows"])
def test_public_posts_leave_statuses_unchecked(name):
    assert [found.kind for found in public(name)[0].lint.findings] == ["unchecked_status"]


@pytest.mark.parametrize("jump", ["return", "continue", "break"])
def test_a_leak_at_any_jump_under_an_if_does_not_decide(jump):
    code = CLEAN.replace("    cufftHandle", "    while (more()) {\n    cufftHandle") + "}\n"
    code = code.replace("    CHECK(cufftDestroy", f"    if (bad()) {jump};\n    CHECK(cufftDestroy")
    result = explain(post(code))
    assert lines_of(result, "leak") == {line_of(post(code), "bad()")}
    assert verdict(result) is None
