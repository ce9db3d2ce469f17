"""Plans that differ only in their layout are different plans."""

import pytest

import fftscope


@pytest.mark.parametrize(
    ("mode", "kinds"),
    [
        ("strides", []),
        ("pitches", []),
        ("wide", []),
        ("one stride", ["replanned"]),
        ("ignored", ["replanned", "ignored_layout"]),
    ],
)
def test_only_the_same_layout_is_the_same_plan(program, mode, kinds):
    result = fftscope.trace([program("layouts"), mode])
    assert (result.exit_code, [finding.kind for finding in result.findings]) == (0, kinds)
    assert all(finding.code.endswith(("<- replanned", "<- ignored")) for finding in result.findings)
