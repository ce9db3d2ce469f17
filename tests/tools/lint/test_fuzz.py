"""Broken and hostile source is read to its end, with work that grows as the text does."""

import random
import re
import sys
from pathlib import Path

import pytest

from fftscope.tools.lint import syntax
from fftscope.tools.lint.analysis import analyse
from fftscope.tools.lint.report import SourceText

TESTS = Path(__file__).parents[2]
PLAN = "cufftHandle p; CHECK(cufftPlan1d(&p, n, CUFFT_C2C, 1));"


def mangled(text, draw):
    words = re.findall(r"\w+|\s+|.", text)
    for _ in range(draw.choice((1, 3, 20))):
        at, other = draw.randrange(len(words)), draw.randrange(len(words))
        words[at : at + draw.choice((0, 1, 1, 8))] = draw.choice(
            ([""], [words[other]], words[other : other + 30], [draw.choice("{}()[];,*&#\"'\\0\0")])
        )
    return "".join(words[: draw.choice((None, draw.randrange(len(words))))])


def programs():
    texts = [path.read_text(encoding="utf-8") for path in sorted(TESTS.rglob("*.cu"))]
    snippets = (TESTS / "tools/lint/test_rules.py").read_text(encoding="utf-8").split("\n\n")
    joined = ["\n".join(snippets[at : at + 6]) for at in range(0, len(snippets), 6)]
    texts += [f"void f(int n) {{ cufftHandle p; {each} }}" for each in joined]
    return [text.replace("PLAN;", PLAN[15:]) for text in texts if "cufft" in text]


@pytest.mark.parametrize("seed", range(8))
def test_every_call_in_mangled_source_is_read_or_named_as_unread(seed):
    draw, texts = random.Random(seed), programs()
    for _ in range(50):
        text = mangled(draw.choice(texts)[:6000], draw)
        report = analyse(SourceText("a.cu", text), is_fragment=draw.random() < 0.3)
        assert all(1 <= each.line <= text.count("\n") + 1 for each in report.findings)
        if syntax.LIFECYCLE_CALL.search(syntax.without_comments(text.encode())):
            assert report.calls or report.unread, text


@pytest.mark.parametrize(
    "middle",
    ["{" * 3000 + "return;" + "}" * 3000, "n = " + "(" * 3000 + "n" + ")" * 3000 + ";"],
    ids=["blocks", "parentheses"],
)
def test_code_nested_too_deeply_is_never_taken_as_clean(middle):
    report = analyse(SourceText("a.cu", f"void f(int n) {{ {PLAN} {middle} }}"))
    assert report.unread or report.findings


def steps(text):
    """Python's calls are counted, since a time would depend on the machine."""
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        report = analyse(SourceText("a.cu", text))
    finally:
        sys.setprofile(None)
    assert not report.unread
    return len(events)


@pytest.mark.parametrize(
    "branch",
    [
        "if (a#) n += #; else cufftExecC2C(p, d, d, 1);",
        "if (a#) { cufftDestroy(p); return; }",
        "if (a#) goto out;",
        "if (n == #) cufftExecC2C(p, d, d, 1); else",
        "for (int i = 0; i < a#; i++) if (b#) cufftExecC2C(p, d, d, 1);",
        "{ cufftHandle q; if (a#) cufftPlan1d(&q, #, CUFFT_C2C, 1); if (a#) cufftDestroy(q); }",
    ],
)
def test_work_grows_with_the_branches_and_not_with_the_paths(branch):
    def function(count):
        branches = "\n".join(branch.replace("#", str(n + 1)) for n in range(count))
        return f"void f(int n) {{ {PLAN} {branches}; out: cufftDestroy(p); }}"

    assert steps(function(800)) < 5 * steps(function(200))
