"""Small programs and posts, for the tests of what surrounds the analyser."""

from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "docs/spectra.cu"

CLEAN = """\
#include <cufft.h>
void filter(cufftComplex *data) {
    cufftHandle plan;
    CHECK(cufftPlan2d(&plan, 7001, 7001, CUFFT_C2C));
    CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
    CHECK(cufftDestroy(plan));
}
"""
LEAKING = CLEAN.replace("    CHECK(cufftDestroy", "    return;\n    CHECK(cufftDestroy")
OVERWRITING = CLEAN.replace("CHECK(cufftPlan2d", "CHECK(plan = cufftPlan2d")
UNCHECKED = CLEAN.replace("CHECK(", "").replace("));", ");")


def post(code, failure="CUFFT_ALLOC_FAILED"):
    return f"My filter doesn\u2019t work. It stops with {failure}.\n\n{code}\nWhy is that?\n"


def line_of(text, words):
    return next(number for number, line in enumerate(text.split("\n"), 1) if words in line)
