import numpy as np
import pytest

import fftscope
from fftscope import InputError, compare
from fftscope.tools.compare import arrays
from fftscope.views.figures.comparison import comparison_figure
from fftscope.views.figures.style import to_png


def noise(*shape, dtype=np.complex64):
    parts = np.random.default_rng(sum(shape)).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def ids(result):
    return [cause.id for cause in result.causes]


IMAGE, REAL = noise(12, 20), noise(12, 20, dtype=np.float32)
RAMP = np.arange(9600).reshape(96, 100) + 0j
SPECTRUM, HALF = np.fft.fft2(IMAGE), np.fft.rfft2(REAL)


@pytest.mark.parametrize(
    "output",
    [
        SPECTRUM.ravel(),
        SPECTRUM.reshape(20, 12),
        SPECTRUM.T,  # the same memory
        np.asfortranarray(SPECTRUM),  # right by its indices, as a framework's result may be
        SPECTRUM.ravel().reshape(12, 20, order="F"),
        SPECTRUM.view(np.float32),
        SPECTRUM.view([("x", "f4"), ("y", "f4")]),
        SPECTRUM.astype(">c8"),
        SPECTRUM.astype(np.clongdouble),
        SPECTRUM.tolist(),
        np.pad(SPECTRUM, 1)[1:-1, 1:-1],
    ],
)
def test_a_right_output_matches_in_any_form(output):
    assert compare(IMAGE, output).matches


def test_real_transforms_match_as_programs_hold_them():
    odd = noise(4, 9, dtype=np.float32)
    padded = np.pad(odd * 9, ((0, 0), (0, 1)), constant_values=np.nan)
    for result, kind in [
        (compare(REAL, HALF), "r2c"),
        (compare(REAL + 0j, HALF, "R2C"), "r2c"),
        (compare(REAL, np.fft.fft2(REAL), "r2c"), "c2c"),
        (compare(HALF, REAL * REAL.size), "c2r"),
        (compare(HALF, REAL * REAL.size + 0j, "c2r", inverse=True), "c2r"),
        (compare(np.fft.fft2(REAL), REAL * REAL.size, "c2r"), "c2r"),
        (compare(np.fft.fft2(REAL), REAL * REAL.size, inverse=True), "c2c"),
        (compare(np.fft.rfft(odd), padded, "c2r", -1), "c2r"),
        (compare(np.fft.rfft(odd), padded.view(np.complex64), "c2r", -1), "c2r"),
        (compare(REAL, np.fft.rfftn(REAL, axes=(1, 0)), "r2c", "1,0"), "r2c"),
        (compare([1, 2, 3, 4], [10, -2 + 2j, -2], "r2c"), "r2c"),
    ]:
        assert (result.matches, result.kind) == (True, kind)


def test_the_tolerance_is_that_of_the_narrower_array():
    wide = IMAGE.astype(np.complex128)
    assert (
        compare(wide, SPECTRUM).precision == compare(IMAGE, np.fft.fft2(wide)).precision == "single"
    )
    assert not compare(wide, np.fft.fft2(wide) + 1e-10).matches
    halves = REAL.astype(np.float16)
    rounded = np.fft.rfft2(halves).view(np.float32).astype(np.float16)
    assert (compare(halves, rounded, "r2c").matches, compare(halves, rounded).precision) == (
        True,
        "half",
    )


def test_doubles_that_ran_in_single_precision():
    result = compare(IMAGE.astype(np.complex128), SPECTRUM.astype(np.complex128))
    assert ids(result) == ["type_mismatch"]
    assert "cufftExecZ2Z" in result.causes[0].call


def test_printed_values_need_a_tolerance():
    printed = np.round(SPECTRUM, 3)
    result = compare(IMAGE, printed)
    assert (result.matches, result.causes) == (False, ())
    assert "set tolerance" in result.notes[0]
    assert compare(IMAGE, printed, tolerance="1e-4").matches
    assert ids(compare(IMAGE, printed.conj(), tolerance=1e-4)) == ["reference_mismatch"]


@pytest.mark.parametrize(
    ("scale", "words"),
    [
        (1 / 240, "1/240"),
        (240**-0.5, "1/√240"),
        (240, "240, the"),
        (1 / 20, "one axis"),
        (-3, "-3"),
    ],
)
def test_a_scale_is_named_by_its_factor(scale, words):
    (cause,) = compare(IMAGE, SPECTRUM * scale).causes
    assert (cause.id, cause.scale) == ("normalisation", pytest.approx(scale, rel=1e-5))
    assert words in cause.why


def test_numpys_inverse_is_scaled_and_cuffts_is_not():
    assert compare(SPECTRUM, IMAGE * IMAGE.size, inverse=True).matches
    assert "this scale is right" in compare(SPECTRUM, IMAGE, inverse=True).causes[0].fix


def test_the_corrected_call_is_the_one_that_was_meant():
    (cause,) = compare(IMAGE, np.fft.fft(IMAGE), axes=0).causes
    assert "set axes to 1" in cause.fix
    assert cause.call.splitlines()[1:] == [
        "int n[] = {12}, inembed[] = {12}, onembed[] = {12};",
        "cufftPlanMany(&plan, 1, n, inembed, 20, 1, onembed, 20, 1, CUFFT_C2C, 20);",
        "cufftExecC2C(plan, in, out, CUFFT_FORWARD);",
    ]
    cube = noise(4, 5, 6)
    assert compare(cube, np.fft.fft(cube), axes=1).causes[0].call is None  # no one plan does it


def test_mistakes_that_the_input_cannot_tell_apart_are_listed_together():
    result = compare(REAL, np.fft.fft2(REAL).conj())
    assert ids(result) == ["direction", "reference_mismatch"]
    assert "cannot tell them apart" in str(result)


def test_a_match_says_what_its_input_cannot_show():
    square, impulse = noise(8, 8), np.eye(1, 64)[0]
    assert "dimension_order" in compare(square, np.fft.fft2(square)).unchecked[0]
    assert "direction" in compare(impulse, np.ones(64, complex)).unchecked[0]
    assert "all zeros" in compare(np.zeros(8), np.zeros(8, complex)).unchecked[0]
    assert compare(IMAGE, SPECTRUM).unchecked == (
        "other inputs and sizes",
        "faults that come and go",
    )


def test_a_weak_row_that_is_wrong_is_not_passed_over():
    rows = IMAGE * np.float32([[1e-9]] + [[1]] * 11)
    output = np.fft.fft(rows)
    output[0] *= 2
    assert "1 weak row" in compare(rows, output, axes=1).notes[0]


@pytest.mark.parametrize(
    ("given", "output", "keywords", "cause"),
    [
        (IMAGE, np.fft.fft2(IMAGE.real), {}, "type_mismatch"),
        (IMAGE, SPECTRUM.real, {}, "type_mismatch"),
        (IMAGE, SPECTRUM.view(np.float32).ravel()[:240], {}, "type_mismatch"),
        (IMAGE, SPECTRUM.view(np.complex128), {}, "type_mismatch"),
        (REAL, np.fft.fft2(REAL.view(np.complex64)), {}, "type_mismatch"),
        (HALF, (REAL * 240).view(np.complex64), {"kind": "c2r"}, "type_mismatch"),
        (IMAGE, SPECTRUM.T.copy(), {}, "strided_layout"),
        (IMAGE, np.fft.fft(IMAGE.ravel()), {}, "strided_layout"),
        (REAL, np.fft.rfft(REAL, axis=0), {"kind": "r2c"}, "strided_layout"),
        (REAL, np.fft.rfftn(REAL, axes=(1, 0)), {"kind": "r2c"}, "strided_layout"),
        (IMAGE, np.fft.fft(IMAGE.reshape(20, 12)), {"axes": 1}, "dimension_order"),
        (REAL, np.pad(HALF, ((0, 0), (0, 9))), {"kind": "r2c"}, "r2c_layout"),
        (REAL, HALF.ravel()[:120], {"kind": "r2c"}, "r2c_layout"),
        (REAL, np.fft.rfft(REAL)[:, :10], {"kind": "r2c", "axes": 1}, "r2c_layout"),
        (REAL, np.fft.rfft(REAL, 11), {"kind": "r2c", "axes": 1}, "r2c_layout"),
        (HALF, np.fft.irfft2(HALF, (12, 11)), {"kind": "c2r"}, "r2c_layout"),
        (HALF, np.fft.irfft2(HALF.real), {"kind": "c2r"}, "type_mismatch"),
        (IMAGE, np.fft.fft(IMAGE.ravel()), {"axes": 1}, "strided_layout"),
        (IMAGE, np.fft.fft2(IMAGE.reshape(20, 12).T), {}, "strided_layout"),
        (IMAGE.astype(complex), SPECTRUM.astype(complex) / 60, {}, "type_mismatch"),
        (IMAGE.astype(complex), np.fft.fft(IMAGE).astype(complex), {}, "strided_layout"),
        (RAMP, np.fft.fft(RAMP), {"axes": 0}, "strided_layout"),
        (RAMP, np.fft.fft2(RAMP) / 3, {}, "normalisation"),
        (IMAGE, np.fft.fft2(np.fft.ifftshift(IMAGE)), {}, "reference_mismatch"),
        (IMAGE, np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(IMAGE))), {}, "reference_mismatch"),
        (IMAGE, np.fft.fftshift(np.fft.fft(IMAGE)), {"axes": 1}, "reference_mismatch"),
    ],
)
def test_other_forms_of_the_mistakes(given, output, keywords, cause):
    assert ids(compare(given, output, **keywords)) == [cause]


def test_a_spectrum_that_no_real_signal_has_never_matches():
    phases = np.exp(1j * np.arange(1, 34)).astype(np.complex64)
    as_numpy = np.fft.irfft(phases, norm="forward")
    assert ids(compare(phases, as_numpy, "c2r")) == ["non_hermitian"]
    assert ids(compare(phases, as_numpy + 0.8 * (-1) ** np.arange(64), "c2r")) == ["non_hermitian"]
    # An offset far beyond what those bins hold is not their doing.
    result = compare(phases, as_numpy + 100, "c2r")
    assert (result.matches, result.causes) == (False, ())
    assert "not the spectrum of a real signal" in result.notes[-1]


def test_a_forgotten_odd_length_is_not_only_the_spectrums_fault():
    spectrum = np.fft.rfft(noise(11, dtype=np.float32))
    assert ids(compare(spectrum, np.fft.irfft(spectrum), "c2r")) == ["non_hermitian", "r2c_layout"]


def test_a_match_by_memory_or_beside_a_huge_mean_says_so():
    assert "order of the output's indices" in compare(IMAGE, SPECTRUM.T).unchecked[0]
    bright = 1000 + np.random.default_rng(0).random((512, 512), np.float32)
    output = np.fft.fft2(bright)
    assert "one value dwarfs the rest" in str(compare(bright, output))
    output[100:103] = 0
    assert compare(bright, output).location.wrong_row_ranges == ((100, 102),)


def test_an_input_may_be_pairs_too():
    pairs = IMAGE.view(np.float32).reshape(12, 20, 2)
    assert compare(pairs, SPECTRUM).matches
    assert compare(pairs, SPECTRUM.view(np.float32).reshape(12, 20, 2)).matches


def test_an_axis_of_one_is_no_transform():
    assert compare(IMAGE[:1], IMAGE[:1], axes=1).causes == ()


def test_the_frameworks_norm_is_named_only_for_a_scale_alone():
    assert "Multiply by 240" in (fix := compare(IMAGE, np.fft.ifft2(IMAGE)).causes[0].fix)
    assert "norm=" not in fix


def spoilt(place, value, axes=1):
    output = np.fft.fftn(IMAGE, axes=range(2) if axes is None else [axes])
    output[place] = value
    result = compare(IMAGE, output, axes=axes)
    assert (result.matches, result.causes) == (False, ())
    return result


def test_an_unexplained_error_is_located():
    where = spoilt(np.s_[[3, 4, 9], 5:], 7).location
    assert (where.first_wrong, where.last_wrong, where.wrong_elements) == ((3, 5), (9, 19), 45)
    assert (where.wrong_rows, where.wrong_row_ranges) == (3, ((3, 4), (9, 9)))
    assert spoilt(np.s_[:, 2], 1, axes=0).location.wrong_row_ranges == ((2, 2),)
    assert spoilt(np.s_[6], 0).location.zeros == spoilt(np.s_[6], IMAGE[6]).location.unchanged == 20
    nans = spoilt(np.s_[2, 7:9], np.nan, axes=None)
    assert (nans.location.not_finite, nans.location.first_not_finite) == (2, (2, 7))
    assert nans.relative_error is None
    assert "3 to 4, 9" in str(spoilt(np.s_[[3, 4, 9], 5:], 7))


def test_a_lead_is_no_cause():
    assert "first rows are right" in spoilt(np.s_[5:], noise(7, 20)).notes[0]
    assert "Nothing seems to have written" in spoilt(np.s_[:], IMAGE).notes[0]
    assert "Nothing seems to have written" in spoilt(np.s_[:], 0).notes[0]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_nans_alone_are_no_type_mismatch(dtype):
    signal = noise(4096, dtype=dtype)
    assert compare(signal, np.full_like(signal, np.nan)).causes == ()


def test_one_bad_value_is_not_blamed_on_a_plan_that_wrote_less():
    signal = noise(1000, dtype=np.float32)
    output = np.fft.fft(signal)
    output[700] = 0
    assert compare(signal, output).causes == ()


def test_large_arrays_with_few_peaks():
    tone = np.exp(2j * np.pi * (np.arange(160)[:, None] * 3 / 160 + np.arange(384) * 5 / 384))
    assert ids(compare(tone, np.fft.fft2(tone.reshape(384, 160)))) == ["dimension_order"]
    assert ids(compare(tone, np.fft.ifft2(tone)))[0] == "direction"


@pytest.mark.parametrize(
    ("given", "output", "keywords", "words"),
    [
        (IMAGE, SPECTRUM[:5], {}, "gives 240 complex values"),
        (np.ones(8), np.ones(5), {}, "sizes do not match"),
        (HALF, REAL[:, :15], {"kind": "c2r"}, "240 or 252 real values"),
        (IMAGE[:0], SPECTRUM, {}, "input is empty"),
        (IMAGE, [], {}, "output is empty"),
        (IMAGE, None, {}, "output is a single value"),
        (IMAGE, [[1, 2], [3]], {}, "Cannot read the output"),
        (IMAGE.astype(object), SPECTRUM, {}, "not numbers"),
        (np.ma.masked_array(IMAGE), SPECTRUM, {}, "masked"),
        ([1, np.inf], [1j, 1j], {}, r"infinity at \[1\]"),
        (np.full(4, 1e308), np.ones(4, complex), {}, "overflows"),
        (IMAGE, HALF, {"kind": "r2c"}, "imaginary parts"),
        (REAL, HALF, {"kind": "r2c", "inverse": True}, "always forward"),
        (IMAGE, SPECTRUM, {"inverse": "no"}, "True or False"),
        (IMAGE, SPECTRUM, {"axes": 2}, "out of range"),
        (IMAGE, SPECTRUM, {"kind": "z2q"}, "Unknown kind"),
        (IMAGE, SPECTRUM, {"tolerance": 0}, "above 0"),
        (IMAGE, SPECTRUM, {"tolerance": "1,5"}, "such as 1e-4"),
        (np.broadcast_to(1j, arrays.MAX_ELEMENTS + 1), SPECTRUM, {}, "the most is 67,108,864"),
    ],
)
def test_refusals(given, output, keywords, words):
    with pytest.raises(InputError, match=words):
        compare(given, output, **keywords)


def test_the_arrays_are_left_as_they_were():
    given, output = noise(12, 20, dtype=np.complex128), noise(20, 12, dtype=np.complex128)
    before = given.copy(), output.copy()
    compare(given, output)
    assert all(map(np.array_equal, (given, output), before))


@pytest.mark.parametrize(
    ("given", "output", "kind"),
    [
        (IMAGE, SPECTRUM, "c2c"),
        (IMAGE[0], np.full(20, np.nan + 0j), "c2c"),
        (noise(3, 300, 200), noise(3, 300, 200) * np.float64(1e305), "c2c"),
        (noise(5000), np.zeros(5000, complex), "c2c"),
        (HALF, REAL, "c2r"),
        (HALF, np.full_like(REAL, np.inf), "c2r"),
        ([1j], [1j], "c2c"),
    ],
)
def test_a_saved_result_opens_and_draws(given, output, kind, tmp_path):
    result = compare(given, output, kind)
    loaded = fftscope.load(result.save(tmp_path / "compare.json"))
    assert loaded == result
    assert "data:image/png" in loaded._repr_html_()


def test_the_picture_keeps_a_lone_error():
    signal = noise(100_000)
    output = np.fft.fft(signal)
    output[75_000] += 40
    figure = comparison_figure(compare(signal, output))
    places, heights = figure.axes[2].lines[0].get_data()
    assert (places[heights.argmax()], heights.max()) == pytest.approx((75_000, 40), rel=0.01)
    assert to_png(figure)


@pytest.mark.gpu
@pytest.mark.parametrize("axis", [0, 1])
def test_arrays_on_the_gpu(axis):
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    on_card = cupy.asarray(IMAGE)
    assert compare(on_card, cupy.fft.fft(on_card, axis=axis), axes=axis).matches
    assert ids(compare(on_card, cupy.fft.fft(on_card, axis=axis), axes=1 - axis)) == [
        "strided_layout"
    ]
    tensor = torch.tensor(IMAGE, device="cuda", requires_grad=True)
    assert compare(tensor, torch.fft.fft(tensor, dim=axis), axes=axis).matches
    assert ids(compare(tensor, torch.fft.fft2(tensor).conj())) == ["reference_mismatch"]
    halves = torch.randn(64, 256, device="cuda").half()
    result = compare(halves, torch.fft.rfft(halves, dim=axis), "r2c", axis)
    assert (result.matches, result.precision) == (True, "half")
    with pytest.raises(InputError, match="Cannot read the input"):
        compare(halves.bfloat16(), halves)


@pytest.mark.parametrize("signal", [IMAGE, REAL], ids=["complex", "real"])
def test_a_round_trip_without_its_scale_is_named(signal):
    result = compare(signal, signal * signal.size)
    assert ids(result) == ["normalisation"]
    assert "the input times 240" in result.causes[0].why
    assert not compare(signal, signal * 7).causes


def test_a_match_by_memory_alone_says_so_in_its_headline():
    for output, is_said in ((SPECTRUM.T, True), (SPECTRUM, False)):
        assert ("transposed" in str(compare(IMAGE, output)).splitlines()[0]) == is_said


def test_a_structs_parts_are_told_by_their_names():
    pairs = np.empty(IMAGE.shape, [("im", "f4"), ("re", "f4")])
    pairs["re"], pairs["im"] = IMAGE.real, IMAGE.imag
    assert compare(pairs, SPECTRUM).matches
