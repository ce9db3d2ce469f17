"""Which framework failed, and what its call needs."""

import pytest

import fftscope
from fftscope import Transform, explain

LOGS = {
    "torch": "y = torch.fft.rfft2(x)\nRuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR",
    "cupy": "cupy.cuda.cufft.CuFFTError: CUFFT_INTERNAL_ERROR",
}
IMAGES = Transform((4096, 4096), 64, "r2c")


@pytest.mark.parametrize("via", LOGS)
def test_a_size_is_priced_with_the_frameworks_copies(via):
    assert fftscope.fit(IMAGES, "6GiB", backend="emulated").fits
    result = explain(LOGS[via], transform=IMAGES, budget="6GiB")
    through = fftscope.fit(IMAGES, "6GiB", via=via, backend="emulated")
    assert (result.fit.needed_bytes, result.fit.fits) == (through.needed_bytes, False)
    assert (result.causes[0].id, result.fit.transform) == ("too_big", IMAGES)
    assert f"--via {via}" in result.causes[0].check


def test_copies_that_are_not_known_are_owned_up_to():
    result = explain("jaxlib: CUFFT_INTERNAL_ERROR", transform=IMAGES, budget="6GiB")
    assert "JAX may make copies" in " ".join(result.notes)


def test_a_real_transform_that_was_priced_as_complex_says_so():
    for kind, is_said in (("c2c", True), ("r2c", False)):
        notes = explain(LOGS["torch"], transform=Transform(4096, kind=kind)).notes
        assert any("--kind" in note for note in notes) == is_said


def test_a_size_that_half_precision_refuses_is_not_priced():
    result = explain(
        "RuntimeError: cuFFT only supports dimensions whose sizes are powers of two when "
        "computing in half precision, but got a signal size of[85, 85]"
    )
    assert result.decided
    assert result.fit is None


@pytest.mark.parametrize(
    ("where", "framework"),
    [
        ("in the ajax backend", None),
        ("in JAX", "jax"),
        ("in PyTorch", "torch"),
        ("in Julia", "julia"),
        ("in C++", "c"),
        ("in my Fortran code", "c"),
    ],
)
def test_a_framework_is_named_by_a_whole_word(where, framework):
    assert explain(symptom=f"the output is all zeros {where}").framework == framework
