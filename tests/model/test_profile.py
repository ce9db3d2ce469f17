import json
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import data
from fftscope import InputError, RecordError
from fftscope.model.accuracy import score
from fftscope.model.calibration import Measurement
from fftscope.model.choose import choose_model
from fftscope.model.profile import as_profile, fitted, read_profile
from tests.support.model import (
    CALIBRATION,
)

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE = SAMPLES / "v1-profile-measured.json"


@pytest.fixture(scope="module")
def profile():
    return read_profile(SAMPLE)


def test_a_profile_or_its_path_gives_its_calibration(profile):
    assert as_profile(SAMPLE) == as_profile(str(SAMPLE)) == profile
    assert choose_model(profile).calibration == profile.calibration.with_layout_kernels_of(
        CALIBRATION
    )
    assert (choose_model(profile).calibration.card, profile.source) == (
        "NVIDIA H100 80GB HBM3",
        "measured",
    )


def test_an_unfinished_profile_is_fitted_as_far_as_it_got(profile):
    lost_kernel = Measurement((512,), 1024, "c2c", "single", "CUFFT_SUCCESS", 2**22, 0)
    unfinished = replace(profile, complete=False, calibration=None, measurements=(lost_kernel,))
    assert 512 in CALIBRATION.single.contiguous
    assert 512 not in choose_model(unfinished).calibration.single.contiguous


def test_the_refitted_error_comes_from_plans_left_out_of_the_fit(profile):
    # Each length loses its kernel or keeps it by no rule, so only a fit that saw it can know.
    lengths = sorted(CALIBRATION.single.contiguous.measured)[100:400]
    plans = tuple(
        Measurement((n,), 2**16, "c2c", "single", "CUFFT_SUCCESS", i % 2 * n * 2**19, 0)
        for i, n in enumerate(lengths)
    )
    result = fitted(replace(profile, measurements=plans))
    assert score(plans, result.calibration).within_5_percent > 0.95
    assert result.refitted_accuracy.within_5_percent < 0.7


def test_a_profiles_crowds_refit_the_code(profile):
    crowds = tuple(replace(c, held_bytes=2 * c.held_bytes) for c in data.crowds()[::11])
    code = fitted(replace(profile, crowds=crowds)).calibration.code
    assert code.mixed_radix == pytest.approx(2 * CALIBRATION.code.mixed_radix, rel=0.2)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda p: p.update(version=2), "Upgrade fftscope"),
        (lambda p: p.update(measurements=[]), "is empty"),
        (lambda p: p.update(plans=10**12), "damaged.*plans"),
        (lambda p: p["measurements"][0].update(shape=[0]), "damaged.*at least 1"),
        (lambda p: p["measurements"][0].update(kind="C2C"), "damaged.*lower case"),
        (lambda p: p["measurements"][0].update(work_bytes=10**400), "damaged.*work_bytes"),
        (lambda p: p["crowds"][0].update(plans=0), "damaged.*at least one plan"),
        (lambda p: p["calibration"].pop("single"), "damaged.*single"),
        (lambda p: p["calibration"]["code"].update(passes=-1), "damaged.*code"),
        (lambda p: p["calibration"].update(card="Another"), "damaged.*Another"),
        (lambda p: p["provenance"]["device"].update(cufft_version="x"), "damaged.*cufft_version"),
        (lambda p: p["provenance"]["device"].update(backend="emulated"), "damaged.*modelled"),
    ],
)
def test_an_unusable_profile_is_refused_with_its_cause(profile, tmp_path, damage, cause):
    content = profile.to_dict()
    damage(content)
    (tmp_path / "card.json").write_text(json.dumps(content))
    with pytest.raises(RecordError, match=cause):
        as_profile(tmp_path / "card.json")


def test_other_things_are_no_profile(tmp_path):
    with pytest.raises(RecordError, match="holds a 'run' record"):
        as_profile(SAMPLES / "v1-run-measured.json")
    with pytest.raises(RecordError, match="Cannot read"):
        as_profile(tmp_path / "missing.json")
    with pytest.raises(InputError, match="Profile or a path"):
        as_profile(3)


def test_a_profile_draws_itself_with_its_text_escaped(profile):
    page = replace(profile, notes=("<script>",))._repr_html_()
    assert "H100" in page
    assert f"{profile.shipped_accuracy.worst_error:.1%}" in page
    assert "<script>" not in page
