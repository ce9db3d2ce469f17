"""What a version and a card, given or stated in the log, do to an explanation."""

import pytest

import fftscope
from fftscope import Transform

FAILURE = "cuFFT error: CUFFT_INTERNAL_ERROR"
CUBE = {"transform": Transform("512x512x512", kind="r2c"), "budget": "600MiB"}


@pytest.mark.parametrize(
    ("lines", "cufft"),
    [
        ("PyTorch version: 2.5.1+cu124", "11.2"),
        ("PyTorch version: 2.5.1+cu1\n24", "11.2"),
        ("torch==2.1.0+cu118\n8 workers\ntorchvision==0.16+cu118", "10.9"),
        ("[pip3] nvidia-cufft-cu12==11.3.3.83", "11.3"),
        ("nvidia-cufft-cu12        11.0.2.54", "11.0"),
        ("Downloading nvidia_cufft_cu12-11.2.1.3-py3-none.whl", "11.2"),
        ("nvidia-cufft-cu11==10.9.0.58\ntorch==2.5.1+cu124", "11.2"),
        ("nvidia-cufft-cu11==10.9.0.58\nnvidia-cufft-cu12==11.2.1.3", "12.0"),
        ("| NVIDIA-SMI 550.54   Driver Version: 550.54   CUDA Version: 12.4 |", "12.0"),
    ],
)
def test_the_version_that_the_log_states_is_modelled(lines, cufft):
    result = fftscope.explain(f"{lines}\n{FAILURE}", **CUBE)
    assert result.fit.provenance.device.cufft_version.startswith(cufft)
    is_stated = cufft != "12.0"
    assert (result.decided, result.fit.fits) == (is_stated, not is_stated)
    assert any("version is from line" in note for note in result.notes) == is_stated


def test_a_version_that_is_given_overrides_the_logs():
    assert fftscope.explain(f"nvidia-cufft-cu12==11.2.1.3\n{FAILURE}", cuda="13.0", **CUBE).fit.fits


@pytest.mark.parametrize(
    ("log", "asked"),
    [
        (FAILURE, {"cuda": "11.7", "card": "4090"}),
        (FAILURE, {"cuda": "13.0", "card": "v100", "transform": 64}),
        (f"torch 2.5.1+cu124\n{FAILURE}", {"card": "5090"}),
    ],
)
def test_a_version_that_cannot_run_on_the_card_is_the_cause(log, asked):
    result = fftscope.explain(log, **asked)
    assert (result.decided, result.causes[0].id) == (True, "version_mismatch")
    assert "does not support" in result.causes[0].evidence[0]


@pytest.mark.parametrize(("card", "is_too_big"), [("a100", False), ("t4", True)])
def test_a_card_is_not_taken_to_be_idle(card, is_too_big):
    result = fftscope.explain("CUFFT_INTERNAL_ERROR", transform="50000x50000", card=card)
    assert (result.causes[0].id, result.decided) == ("too_big", is_too_big)
    assert (result.budget_bytes is not None) == is_too_big


def test_the_status_of_an_unplanned_handle_under_cuda_12_suggests_that():
    result = fftscope.explain("CUFFT_INCOMPLETE_PARAMETER_LIST")
    assert (result.decided, "bad_handle" in [cause.id for cause in result.causes]) == (False, True)


@pytest.mark.parametrize(("cufft", "cuda"), [("11.0.0", "12.0"), ("11.0", "12.3")])
def test_a_cufft_rules_out_what_its_cuda_does(cufft, cuda):
    by_cufft = fftscope.explain(symptom="memory-climbs", cufft=cufft)
    assert by_cufft.ruled_out == fftscope.explain(symptom="memory-climbs", cuda=cuda).ruled_out
