"""Choosing a version and a card, and what the answer says about the choice."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest

import fftscope
from fftscope import InputError, Transform
from fftscope.core.amounts import GIB, MIB
from fftscope.core.provenance import MEASURED, DeviceInfo
from fftscope.core.releases import name_cufft
from fftscope.jobs import choice
from fftscope.jobs.job import Job
from fftscope.model.choose import choose_model
from fftscope.model.known_cards import architecture_of, architectures, find_card, known_cards
from tests.support.model import MODEL, model_of

CUBE = Transform("512x512x512", kind="r2c")
LONG_LINES = Transform(32768, 20_000)
PROFILE = Path(__file__).parents[1] / "samples/v1-profile-measured.json"


def gpu(cufft="12.0.0", capability="9.0", name="NVIDIA H100 80GB HBM3"):
    return DeviceInfo("cufft", 0, name, MEASURED, 80 * GIB, 79 * GIB, cufft, capability)


def notes_of(model):
    return model.notes(model.emulated_device())


@pytest.mark.parametrize(
    ("asked", "cufft"),
    [
        *(({"cuda": typed}, "11.2") for typed in ("12.4", 12.4, " CUDA 12.4.1", "cu124", "12,4")),
        *(({"cufft": typed}, "11.2") for typed in ("11.2", "11.2.1.3", 11201, "cuFFT v11.2")),
        ({"cuda": "12040"}, "11.2"),
        ({"cuda": "2.5.1+cu121"}, "11.0"),
        ({"cufft": 11008}, "11.0"),
        ({"cufft": 12000}, "12.0"),
        ({"cuda": "11.8"}, "10.9"),
        ({"cuda": "12.1"}, "11.0"),
        ({"cuda": "12.6"}, "11.3"),
        ({"cuda": "12.6.1"}, "11.2"),
        ({"cuda": "12.6", "cufft": "11.2"}, "11.2"),
        ({"cuda": "12.9"}, "11.4"),
        ({"cuda": 13.0}, "12.0"),
        ({"cuda": "13.5"}, "12.5"),
        ({}, "12.0"),
    ],
)
def test_a_version_as_people_write_it(asked, cufft):
    model = choose_model(None, **asked)
    assert (model.calibration.rules, notes_of(model)) == (cufft, ())


@pytest.mark.parametrize(
    ("asked", "cufft", "listed"),
    [
        ({"cufft": "12.2"}, "12.0", "11.4"),
        ({"cufft": "12.4"}, "12.5", "11.4"),
        ({"cufft": "11.10"}, "11.4", "12.5"),
        ({"cufft": "10.7"}, "10.9", "12.5"),
        ({"cuda": "11.2"}, "10.9", "12.9"),
        ({"cuda": "12.7"}, "11.3", "12.9"),
        ({"cuda": "14.0"}, "12.5", "12.9"),
        ({"cuda": "12"}, "11.0", "12.0"),
    ],
)
def test_an_unknown_version_takes_the_nearest_and_says_so(asked, cufft, listed):
    model = choose_model(None, **asked)
    (note,) = notes_of(model)
    assert (model.calibration.rules, listed in note) == (cufft, True)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        *(({"cuda": typed}, "11.8, 12.0") for typed in ("", "new", "12.x", "-1", True, "١٢.٤")),
        ({"cufft": "124"}, "10.9, 11.0"),
        *(({"cuda": typed}, "--cufft") for typed in ("cufft 11.2", 11201)),
        *(({"cufft": typed}, "--cuda") for typed in ("CUDA 12.4", "cu12", 12040)),
        ({"cuda": "2.5.1"}, "11.8, 12.0"),
        ({"cuda": "12.4", "cufft": "12.0"}, "does not bring"),
        *(({"card": name}, "T4, V100") for name in ("", "GTX 1080", "A100 60GB", "H100 NVL")),
        ({"card": "RTX 4090 Laptop GPU"}, "Unknown card"),
        ({"card": "v100", "cuda": "13.0"}, "9.0 to 12.9"),
        ({"card": "5090", "cuda": "12.6"}, "12.8 or newer"),
        ({"card": "4090", "cuda": "11.7"}, "11.8 or newer"),
        ({"card": "h100", "cufft": "10.7"}, "11.8 or newer"),
        ({"card": "5090", "cuda": "12.4"}, "12.8 or newer"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_its_cause(asked, cause):
    with pytest.raises(InputError, match=cause):
        choose_model(None, **asked)


@pytest.mark.parametrize("asked", [{"cuda": "11.2", "card": "t4"}, {"cufft": 11.3, "card": 5090}])
def test_a_version_that_may_run_on_the_card_is_accepted(asked):
    assert choose_model(None, **asked).target.card


@pytest.mark.parametrize("command", [fftscope.fit, fftscope.run])
@pytest.mark.parametrize(("budget", "count"), [("14GiB", 0), ("16GiB", 1)])
def test_a_budget_above_the_cards_memory_is_pointed_out(command, budget, count):
    assert sum("14.03 GiB" in note for note in command(64, budget, card="t4").notes) == count


def test_a_profile_admits_no_other_choice():
    with pytest.raises(InputError, match="profile"):
        choose_model(PROFILE, card="t4")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("t4", "T4"),
        ("Tesla T4", "T4"),
        ("rtx4090", "RTX 4090"),
        ("GPU 0: Tesla T4 (UUID: GPU-0a1b2c3d-0000-1111-2222-333344445555)", "T4"),
        ("NVIDIA GeForce RTX 2080 Ti", "RTX 2080 Ti"),
        ("2080", "RTX 2080"),
        ("a100", "A100 40GB"),
        ("NVIDIA A100-SXM4-80GB", "A100 80GB"),
        ("NVIDIA H100 80GB HBM3", "H100"),
    ],
)
def test_a_card_as_people_write_it(typed, name):
    assert find_card(typed).name == name


@pytest.mark.parametrize("card", known_cards(), ids=lambda card: card.name)
def test_a_card_brings_its_memory_and_says_if_it_is_inferred(card):
    assert architecture_of(card.compute_capability) in architectures()
    assert 0.8 * card.gigabytes < card.usable_bytes / GIB < card.gigabytes
    result = fftscope.fit(64, card=card.name)
    is_inferred = card.model not in ("H100", "H200")
    assert result.budget_bytes == card.usable_bytes
    assert result.provenance.device.inferred == ("inferred for" in str(result)) == is_inferred


@pytest.mark.parametrize(
    ("card", "transform", "is_copied"),
    [
        ("a100", LONG_LINES, False),
        ("rtx 4060", LONG_LINES, True),
        ("rtx 4060", Transform(20_000, 1000), False),
        ("t4", Transform(20_000, 1000), True),
        ("t4", Transform(16384, 1000), False),
        ("t4", Transform(16384, 1000, precision="double"), True),
    ],
)
def test_no_kernel_is_longer_than_the_cards_ceiling(card, transform, is_copied):
    work_bytes = model_of(card=card).footprint(transform).work_bytes
    assert work_bytes == (transform.data_bytes if is_copied else 0)


def test_a_kernel_in_doubt_counts_against_the_upper_bound():
    square = Transform((4096, 4096))
    assert model_of(card="t4").footprint(square).upper_bytes > 2 * square.data_bytes
    assert model_of(card="h100").footprint(square).upper_bytes < 1.1 * square.data_bytes


def test_a_card_that_cuda_13_dropped_defaults_to_the_last_cuda_12():
    assert name_cufft(model_of(card="v100").cufft_version) == "CUDA 12.9 (cuFFT 11.4)"


@pytest.mark.parametrize("via", ["cufft", "cupy-14.2", "torch"])
def test_a_version_that_would_flip_the_verdict_is_named_once(via):
    def fit(budget=None, **chosen):
        cubes = {"kind": "r2c", "axes": (1, 2, 3), "via": via, "backend": "emulated"}
        return fftscope.fit("8x256x256x256", budget, **cubes, **chosen)

    old, new = fit(cuda="12.4"), fit(cuda="13.0")
    assert old.needed_bytes >= new.needed_bytes + 500 * MIB
    between = (old.needed_bytes + new.needed_bytes) // 2
    (note,) = fit(between).notes
    assert "CUDA 11.8 to 12.8 (cuFFT 10.9 to 11.3)" in note
    assert not fit(between, cuda="13.0").notes
    assert not fit("8GiB").notes


def test_a_newer_version_that_would_fit_is_named():
    transform = Transform(3000, 19_582, "c2r")
    result = fftscope.fit(transform, 2 * transform.data_bytes + 32 * MIB, backend="emulated")
    (note,) = result.notes
    assert (result.fits, "CUDA 13.5 (cuFFT 12.5) it would fit" in note) == (False, True)


def test_a_card_that_would_flip_the_verdict_is_named():
    (note,) = fftscope.fit(LONG_LINES, "7GiB", cuda="13.0").notes
    assert ("RTX 40" in note, "A100" in note) == (True, False)
    assert not fftscope.fit(LONG_LINES, "7GiB", cuda="13.0", card="h100").notes


def test_run_limit_and_explain_follow_the_version():
    emulated = {"backend": "emulated"}
    assert fftscope.run(CUBE, "600MiB", cuda="12.4").failure.cause == "memory"
    largest = fftscope.limit(budget="1GiB", rank=3, kind="r2c", **emulated)
    assert fftscope.limit(budget="1GiB", rank=3, kind="r2c", cuda="12.4").largest < largest.largest
    failed = {"log": "CUFFT_INTERNAL_ERROR", "transform": CUBE, "budget": "600MiB"}
    assert not fftscope.explain(**failed, cuda="12.4").fit.fits
    for result in (fftscope.run(CUBE, "600MiB", **emulated), largest, fftscope.explain(**failed)):
        assert sum("--cuda" in note for note in result.notes) == 1


def test_a_real_card_has_the_model_of_what_is_loaded():
    assert MODEL.on(gpu("11.2.1")).footprint(CUBE).work_bytes == 514 * MIB
    assert MODEL.on(gpu(capability="8.9")).footprint(LONG_LINES).work_bytes > 0
    assert MODEL.on(gpu(capability="6.1")).footprint(LONG_LINES).work_bytes > 0


@pytest.mark.parametrize("device", [gpu("unknown"), gpu("12.3.0"), gpu(capability="8.6")])
def test_what_a_real_cards_model_assumes_is_said_where_it_decides(device):
    model = MODEL.on(device)
    assert (len(model.notes(device, is_decisive=True)), model.notes(device)) == (1, ())
    assert MODEL.on(gpu()).notes(gpu(), is_decisive=True) == ()


def test_a_profile_serves_only_its_own_cufft():
    profiled = choose_model(PROFILE)
    assert profiled.on(gpu()) is profiled
    older = gpu("11.3.3")
    in_worker = profiled.on(older).on(older)
    assert in_worker.footprint(CUBE).work_bytes == 514 * MIB
    (note,) = choice.DeviceChoice("cufft", in_worker).notes
    assert ("not used" in note, in_worker.notes(older)) == (True, (note,))


@pytest.mark.parametrize(
    ("asked", "cause"), [({"cuda": "12.4"}, "is loaded"), ({"card": "t4"}, "not the T4")]
)
def test_a_real_card_does_not_answer_for_another(monkeypatch, asked, cause):
    monkeypatch.setattr(choice, "try_gpu", lambda backend, attempt: (gpu(), None))
    with pytest.raises(InputError, match=cause):
        choice.choose_device(Job(), "cufft", 0, choose_model(None, **asked))
    assert choice.choose_device(Job(), "cufft", 0, model_of("12.0", "h100")).has_gpu


def test_a_shipped_model_reaches_a_worker_without_its_tables():
    model = model_of("11.0", "t4")
    assert len(pickle.dumps(model)) < 1000
    assert pickle.loads(pickle.dumps(model)) is model
    changed = replace(model, context_bytes=1)
    assert pickle.loads(pickle.dumps(changed)).context_bytes == 1
