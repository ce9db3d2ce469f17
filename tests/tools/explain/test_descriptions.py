"""Failures told in words. The sentences were written for these tests."""

import time

import pytest

from fftscope import Transform, explain
from fftscope.views.results.explain import headline
from tests.support.sources import CLEAN
from tests.tools.explain import logs

FIRST = {
    "dimension_order": [
        "2D FFT is correct for square matrices but wrong for rectangular ones",
        "cufftPlan2d gives garbage whenever width != height",
        "my 3D transform only matches FFTW on cubic grids",
        "non-square images come back scrambled",
        "fft2 in my mex file disagrees with MATLAB unless the matrix is square",
        "32x32x32 is fine, but the FFT of 48x32x16 is wrong",
        "works for 512x512 but 512x256 gives nonsense",
    ],
    "strided_layout": [
        "FFT along the columns of a matrix gives incorrect output",
        "the result is wrong for a transposed view, and right after .contiguous()",
        "I allocated with cudaMallocPitch and the spectrum is garbage",
        "cupy fft of a non-contiguous array doesnt match numpy",
    ],
    "r2c_layout": [
        "the second half of my R2C output is garbage",
        "in-place real to complex transform, and the image is skewed afterwards",
        "D2Z only fills half of the output array, the rest is zeros",
        "irfft of an odd length signal does not give back the original",
    ],
    "non_hermitian": [
        "I filter the spectrum and then C2R gives different values than numpy",
        "irfft2 of random phases disagrees between CPU and GPU",
    ],
    "reference_mismatch": [
        "the quadrants of my spectrum are swapped compared with the MATLAB plot",
        "the DC peak is in the corners, not in the centre, so the result looks wrong",
    ],
    "direction": [
        "the C2C spectrum comes out mirrored",
        "my tone shows up at the negative frequency",
        "the imaginary parts have the opposite sign",
    ],
    "normalisation": [
        "forward then inverse gives values much larger than the input",
        "the shape of the signal is right after ifft but the amplitude is not",
        "cufft and numpy differ by a constant factor",
        "I can't get my original data back after fft and ifft",
    ],
    "wrong_batch": [
        "only the first image of my C2C batch is transformed, the rest are untouched",
    ],
    "type_mismatch": [
        "I switched to double and now the output is all NaN",
        "cufftExecC2C on my float64 data gives huge numbers",
    ],
    "buffer_too_small": [
        "after the FFT another buffer is corrupted",
        "the output is right at first and garbage after row 300",
    ],
    "c2r_overwrite": [
        "my spectrum is different after calling cufftExecC2R",
        "irfftn clobbers its input",
    ],
    "race": [
        "the same FFT run from multiple threads throws a cuFFT execution error",
        "with two streams the results are occasionally wrong",
        "my OpenMP version gives different output every run",
    ],
    "no_context": ["cufftExecC2C fails in a worker thread but works in the main thread"],
    "host_pointer": ["I pass a std::vector to cufftExecC2C and get CUFFT_EXEC_FAILED"],
    "missing_work_area": ["I turned auto allocation off and now the exec call fails"],
    "plan_in_capture": [
        "torch.fft.rfft raises an error inside a CUDA graph",
        "cufftPlan1d returns CUFFT_INTERNAL_ERROR during stream capture",
    ],
    "not_nvidia": ["stft fails with CUFFT_INTERNAL_ERROR on my Radeon, everything else works"],
    "library_bug": [
        "the FFT results are wrong since we upgraded CUDA, and our code did not change",
        "on CUDA 9.0 cufft fails after about a thousand plans",
        "with CUDA 11.1 the second call of a prime length FFT returns zeros",
    ],
    "leak": ["my C++ program eats more and more GPU memory with every FFT"],
    "too_big": ["plan creation fails for large volumes, small ones are fine"],
    "awkward_size": ["the plan fails only when the length is a big prime"],
    "int32_overflow": ["the inverse is off by a factor once I pass 2^31 elements"],
    "half_precision": ["the stft fails when I train with fp16"],
    "empty_input": ["rfft throws an exception on an empty batch"],
    "wrong_context": [
        "the FFT works on GPU 0 and fails on the others",
        "it runs on cuda:0, and the process dies on cuda:2",
    ],
    "other_process": ["plan creation fails when another user is on the card"],
    "fork": ["torch.fft fails in my DataLoader"],
}
# Other words for the same troubles, where the cause need only be near the top.
NEAR_THE_TOP = {
    "r2c_layout": [
        "my real FFT has zeros where Octave has numbers",
        "I padded the rows for an in-place transform and the picture looks smeared",
        "why are there just N/2+1 bins?",
    ],
    "strided_layout": ["the batched FFT is good along one axis but not along the other"],
    "wrong_batch": ["one signal is fine, but a batch of them gives incorrect spectra"],
    "dimension_order": ["the FFT of my 300x200 image looks strange next to MATLAB's"],
    "reference_mismatch": [
        "the FFT of a box should be a sinc, and mine oscillates",
        "the phases of the spectrum are not what the textbook has",
        "the imaginary parts have the opposite sign",
    ],
    "non_hermitian": ["irfft of noise gives other values on the CPU"],
    "c2r_overwrite": ["why is my buffer altered once Z2D has run?"],
    "type_mismatch": ["with a store callback I get CUFFT_INTERNAL_ERROR"],
    "race": ["cufftExecC2C fails in a worker thread", "my FFT gives junk on a side stream"],
    "bad_argument": ["cufftExecC2C fails on a host pointer"],
    "wrong_context": ["the FFT crashes as soon as I use both GPUs"],
    "int32_overflow": ["the transform segfaults at 1400^3"],
    "half_precision": ["under autocast the run stops in rfft"],
    "plan_cache": ["the memory that the FFT took is not ever released"],
    "version_mismatch": ["the binary won't start on our new Blackwell card"],
}
NO_TROUBLE = [
    "Using batched R2C transforms with the cuFFT backend",
    "The FFT plan uses 512 MB of GPU memory",
    "Scaling the output of the inverse FFT",
    "FFT result matches the reference",
    "cuFFT does not support strides here, falling back to a copy",
    "no problem found in the batched FFT",
    "no difference between the FFT and the reference",
    "We use a 3D FFT in double precision",
    "my batched R2C works fine now, thanks",
    "the inverse FFT gives correct values",
    "How do I run a batched 2D FFT?",
]
NO_KNOWN_WORDS = [
    "my solver misbehaves",
    "Something odd is going on with the reconstruction",
    "what am I doing wrong?",
    "spectrogram trouble",
    "cuFFT is slower than FFTW",
    "la transformée ne marche pas",
    "There was no cuFFT error",
    "All results are zero-padded",
    "The loss is 10 times larger than before",
    "The pipeline was fine last week.\nNow the pictures are not what they were.",
    "Hello.\n" + "We have a large code for ocean waves, and it has served us for years.\n" * 60,
]


def ids(result):
    return [cause.id for cause in result.causes]


@pytest.mark.parametrize(
    ("words", "cause"), [(words, cause) for cause, told in FIRST.items() for words in told]
)
def test_the_cause_that_the_words_point_to(words, cause):
    assert ids(explain(words))[:1] == ids(explain(symptom=words))[:1] == [cause]


@pytest.mark.parametrize(
    ("words", "cause"), [(words, cause) for cause, told in NEAR_THE_TOP.items() for words in told]
)
def test_cues_add_up_whatever_the_phrasing(words, cause):
    result = explain(words)
    assert (cause in ids(result)[:3], result.decided) == (True, False)


@pytest.mark.parametrize("words", NO_TROUBLE)
def test_cues_alone_are_no_failure(words):
    assert explain(words).causes == ()


@pytest.mark.parametrize(
    ("words", "symptom"),
    [
        ("my batched FFT gives something else", "wrong-values"),
        ("the FFT hangs", "fails"),
        ("why does one FFT need so much memory?", "memory-climbs"),
    ],
)
def test_a_guess_is_called_one_and_can_be_corrected(words, symptom):
    result = explain(words)
    assert (result.symptoms, result.decided) == ((symptom,), False)
    assert ("taken to" in result.summary, result.questions[0].id) == (True, "failure")
    assert any("taken to" in piece for piece in result.causes[0].evidence)
    assert explain(words, answer="crash").symptoms == ("crash",)
    assert explain(words, answer="real").symptoms == ("wrong-values",)


def test_a_signal_is_no_sign():
    result = explain("the FFT of the second signal is wrong")
    assert "direction" not in ids(result)


def test_null_embeddings_come_up_only_where_they_are_mentioned():
    assert "ignored_layout" not in ids(explain("the FFT of a strided view is wrong"))[:2]
    assert "ignored_layout" in ids(explain("istride is 2, inembed is NULL, output is wrong"))[:2]


@pytest.mark.parametrize("words", NO_KNOWN_WORDS, ids=lambda words: words[:30])
def test_words_that_are_not_understood_get_a_question(words):
    for result in (explain(words), explain(symptom=words)):
        assert (result.causes, [each.id for each in result.questions]) == ((), ["failure"])
        assert "No cuFFT error" not in str(result)
        assert headline(result).tone == "close"


@pytest.mark.parametrize(
    "words", ["my FFT ends in a segmentation fault", "I get CUDA out of memory in the transform"]
)
def test_another_error_in_a_description_is_no_clean_log(words):
    result = explain(words)
    assert result.causes
    assert "No cuFFT error" not in result.summary


def test_the_words_of_a_long_post_are_read_and_its_code_is_not():
    code = CLEAN + "double *host = (double *)malloc(batch * stride);\n" * 80
    result = explain(f"My result is wrong unless the image is square.\n\n{code}")
    assert result.symptoms == ("wrong-values",)
    assert ids(result) == ids(explain(f"My result is wrong unless the image is square.\n\n{CLEAN}"))


def test_talk_of_the_output_is_taken_for_a_wrong_result_until_the_user_says_otherwise():
    words = "where does the scaling of cuFFT come from?"
    guessed, told = explain(words), explain(words, answer="fails")
    assert (ids(guessed)[0], guessed.decided) == ("normalisation", False)
    assert (guessed.questions[0].id, "taken to" in guessed.summary) == ("failure", True)
    assert told.symptoms == ("fails",)


@pytest.mark.parametrize(
    "words",
    [
        "cuFFT gives me an error",
        "I keep getting errors from cufft",
        "The plan could not be created",
        "Error when calling cufftExecC2C",
    ],
)
def test_an_error_that_is_not_named(words):
    result = explain(words)
    assert (result.symptoms, ids(result)[0]) == (("fails",), "too_big")
    assert result.question.startswith("When")


@pytest.mark.parametrize(
    ("words", "is_decided"),
    [
        ("the inverse is 512 times too large", True),
        ("the amplitudes are too small", False),
        ("my inverse FFT output is too large for the buffer", False),
        ("the input is changed by my C2C", False),
    ],
)
def test_only_exact_words_that_nothing_contradicts_decide(words, is_decided):
    assert explain(words).decided == is_decided


def test_a_failed_plan_of_no_known_library_is_mentioned():
    assert "reports a failed plan" in explain("Error: unable to create plan").notes[0]


def test_what_is_denied_does_not_count():
    result = explain("there is no error and I use no streams, but the FFT output is wrong")
    assert (result.symptoms, "race" in ids(result)[:3]) == (("wrong-values",), False)


def test_matlab_as_the_reference_is_not_the_framework():
    assert explain("my cuFFT output differs from MATLAB").framework is None


@pytest.mark.parametrize(
    "log",
    [
        "Relative L2 error: 0.73",
        "planning\nmax error = 1.5e+03\nelapsed 2 ms",
        "L1 Error of ifft(fft(x))-x: 912.5",
        "max_abs_diff=nan",
        "error norm: 41",
        "L2 norm of the error: 12.7",
        "size 64\nerror = 0.93",
        "Test failed!\nexit 1",
        "Mismatch at index 5: expected 1.0, got 4096.0",
        "running\nFFT self-test FAILED",
        "Verification ... failed",
    ],
)
def test_a_large_error_norm_or_a_failed_self_test_is_a_wrong_result(log):
    result = explain(log)
    assert [error.name for error in result.errors] == ["Wrong output"]
    assert result.summary.startswith("A wrong result")
    assert result.causes
    assert result.questions


@pytest.mark.parametrize(
    "log",
    [
        "plan creation failed at line 5",
        "plan creation failed for size 8",
        "fft.cu:4: plan creation failed",
        "unable to create plan: 16 x 16",
        "plan creation failed: 4, 8",
        "plan creation failed: CUDA error 2",
        "plan creation failed: 2 (out of memory)",
        "plan creation failed\nexit code 1",
        "plan creation failed 3 times",
        "plan creation failed: 700",
        "explanation failed: 2",
    ],
)
def test_other_numbers_after_a_failed_plan_are_no_status(log):
    assert explain(log).statuses == ()


def test_a_status_with_no_library_named_is_said_to_be_assumed():
    assert "names no library" in explain("plan creation failed: 2").notes[0]
    assert explain(logs.XLA.splitlines()[0]).notes == ()


@pytest.mark.parametrize(
    ("words", "transform"),
    [
        ("it fails at 131 points", Transform(131)),
        ("it fails for length 131, but 128 works", Transform(131)),
        ("it fails with 2^20 samples, batch 8", Transform(2**20, 8)),
        ("it works at 128 points but not at 131", None),
        ("it fails at 131 points and at 137 points", None),
        ("it fails above 4096 points", None),
        ("it fails at 4096 points with a huge batch", None),
        ("it fails at 1,024 points", None),
        ("it fails for length 4 million", None),
        ("it fails for length 64 x 64", None),
    ],
)
def test_a_size_in_words_is_used_only_if_it_is_the_one_that_fails(words, transform):
    fit = explain(f"I get CUFFT_INTERNAL_ERROR, and {words}").fit
    assert (fit and fit.transform) == transform


@pytest.mark.parametrize("piece", ["a", "only ", "fft ", "the input c2r changes ", "1 ", "error "])
def test_no_description_takes_long(piece):
    explain("my fft is wrong")  # compiles the patterns
    started = time.process_time()
    assert explain("my fft is wrong " + piece * (8000 // len(piece))).causes
    assert time.process_time() - started < 3


def test_a_transform_that_is_only_slow_is_sent_to_fit():
    result = explain("my FFT is very slow for size 7001")
    assert result.causes == ()
    assert "fftscope fit SIZE" in " ".join(str(result).split())
