"""A value that could be meant in two ways says how it was read."""

import ast
import json
import math
import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fftscope
from fftscope import InputError, Transform
from fftscope.core.amounts import parse_amount, parse_shape
from fftscope.core.reading_notes import reading_notes
from fftscope.gps.units import parse_doppler_range, parse_if
from tests.support.cli import fftscope_command

EMULATED = {"backend": "emulated"}


def read(parse, text):
    with reading_notes() as notes:
        return parse(text), notes


def says(notes, words):
    return sum(words in note for note in notes) == 1


@pytest.mark.parametrize(
    ("parse", "text", "value", "other_way"),
    [
        (parse_shape, "512^3", (512**3,), "512x512x512"),
        (parse_shape, "7001 ** 2", (7001**2,), "7001x7001"),
        (parse_shape, "64x512^2", (64, 512**2), "64x512x512"),
        (parse_shape, "(4,194,304)", (4, 194, 304), "4194304"),
        (parse_shape, "[262,144]", (262, 144), "262144"),
        (parse_shape, "3*2^20", (3, 2**20), "3145728"),
        (parse_shape, "10³", (10, 10, 10), "1000"),
        (parse_amount, "24,564 MiB", 24564 * 2**20, "24.564MiB"),
        (parse_amount, "8.192 MB", 8_192_000, "8192MB"),
        (parse_doppler_range, "5", (-5, 5), "5kHz"),
        (parse_doppler_range, 5, (-5, 5), "5kHz"),
        (parse_doppler_range, "7:13k", (7, 13_000), "7kHz"),
        (parse_if, "4.092", 4.092, "4.092MHz"),
    ],
)
def test_the_other_meaning_is_named(parse, text, value, other_way):
    found, (note,) = read(parse, text)
    assert (found, note.endswith(f"write {other_way}.")) == (value, True)


@pytest.mark.parametrize(
    ("parse", "texts"),
    [
        (parse_shape, "2^20 10^6 3^7 512³ 1<<20 64x64 (256,256) (4,128,256) torch.Size([8,192])"),
        (parse_amount, "24564MiB 1,048,576 1,048,576KiB 1,024.5MiB 1.871GiB"),
        (parse_doppler_range, "5k 5Hz 5000 0"),
        (parse_if, "0 4.092MHz 38400"),
    ],
)
def test_a_clear_value_has_no_note(parse, texts):
    assert [text for text in texts.split() if read(parse, text)[1]] == []


@given(st.integers(3, 10**4), st.sampled_from([2, 3]), st.sampled_from(["^", "**", " ^ "]))
def test_a_power_is_a_length_and_its_note_gives_the_superscript_s_shape(edge, rank, sign):
    shape, notes = read(parse_shape, f"{edge}{sign}{rank}")
    assert shape == (edge**rank,)
    offered = [parse_shape(note.split()[-1].rstrip(".")) for note in notes]
    assert offered == ([] if edge == 10 else [parse_shape(f"{edge}{'²³'[rank - 2]}")])


@given(st.integers(1, 999), st.lists(st.integers(100, 999), min_size=1, max_size=2))
def test_what_may_be_digits_in_groups_has_a_note_unless_it_is_a_typical_shape(first, others):
    digits = ",".join(map(str, (first, *others)))
    shape, notes = read(parse_shape, f"({digits})")
    is_typical = len(set(shape)) == 1 or math.prod(shape).bit_count() == 1
    assert shape == (first, *others)
    assert says(notes, f"write {digits.replace(',', '')}.") != is_typical


@pytest.mark.parametrize(
    "ask",
    [
        lambda shape, budget: fftscope.fit(shape, budget, **EMULATED),
        lambda shape, budget: fftscope.fit(shape, budget, via="torch", **EMULATED),
        lambda shape, budget: fftscope.fit(64, budget, then=[shape], **EMULATED),
        lambda shape, budget: fftscope.limit(shape, budget, vary="batch", **EMULATED),
        lambda shape, budget: fftscope.run(shape, budget, **EMULATED),
        lambda shape, budget: fftscope.sweep(shape, shape, budget=budget, **EMULATED),
        lambda shape, budget: fftscope.explain("2", transform=shape, budget=budget),
    ],
    ids=["fit", "via", "then", "limit", "run", "sweep", "explain"],
)
@pytest.mark.parametrize("shape", ["16^3", Transform("16^3")], ids=["text", "transform"])
def test_every_result_has_the_notes(ask, shape):
    notes = ask(shape, "1,024 MiB").notes
    assert (says(notes, "16x16x16"), says(notes, "1.024MiB")) == (True, True)


def test_a_note_belongs_to_one_question():
    typed = Transform("16^3")
    assert pickle.loads(pickle.dumps(typed)) == typed == Transform(4096)
    assert fftscope.fit(typed, **EMULATED).to_dict()["transform"].keys() == {*vars(Transform(1))}
    assert not says(fftscope.fit(4096, **EMULATED).notes, "was read as")


@pytest.mark.parametrize(
    "words", ["fit 512^3", "fit 64 --then 512^3", "explain 2 --shape 512^3", "sweep 8 512^3"]
)
def test_commands_have_the_note(words):
    done = fftscope_command(*words.split(), "--backend", "emulated", "--json")
    assert says(json.loads(done.out)["notes"], "512x512x512")


def test_a_sweep_splits_the_new_forms():
    words = "torch.Size([8, 16]) 1 << 4 8² (4, 2) --backend emulated --json"
    rows = json.loads(fftscope_command("sweep", *words.split()).out)["rows"]
    assert [row["shape"] for row in rows] == [[8, 16], [16], [8, 8], [4, 2]]


def test_an_exported_program_has_the_note():
    done = fftscope_command("export", "512^3")
    assert re.search(r"^// .*512x512x512", done.out, re.M)
    assert "512x512x512" in done.err
    assert "512x512x512" in ast.get_docstring(ast.parse(fftscope.export("512^3", to="cupy")))


def test_a_refusal_has_the_note():
    with pytest.raises(InputError, match=r"Half precision.*100x100\.$") as raised:
        fftscope.fit("100^2", precision="half", **EMULATED)
    assert str(raised.value).count("was read as") == 1


def test_only_the_size_that_is_used_from_a_log_has_a_note():
    log = "FFT size 64^2\nFFT size 512^3\ncuFFT error: 2"
    notes = [note for note in fftscope.explain(log).notes if "was read as" in note]
    assert (len(notes), says(notes, "512x512x512")) == (1, True)


def test_an_acquisition_has_the_note_and_keeps_its_samples(tmp_path):
    sky = fftscope.synthesise(duration_ms=1)
    result = fftscope.acquire(sky, prns=1, doppler=5, duration_ms=1, **EMULATED)
    assert says(result.notes, "5kHz")
    assert result.plot(tmp_path / "sky.png").stat().st_size


def test_the_explorer_has_the_notes():
    panel = fftscope.explorer("16^3", "1,024 MiB", **EMULATED)
    notes = panel._verdict.result.notes
    assert (says(notes, "16x16x16"), says(notes, "1.024MiB")) == (True, True)
    panel._controls.sizes[0].text.value = "100^2"
    notes = panel._verdict.result.notes
    assert (says(notes, "16x16x16"), says(notes, "100x100")) == (False, True)
    assert "100x100" in panel._verdict.headline.value
    assert "100x100" not in panel._verdict.memory.reasons.value


def test_a_scope_has_the_note():
    with fftscope.scope("8.192 MiB", **EMULATED) as gpu:
        pass
    assert says(gpu.report().notes, "8192MiB")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("512^3 --budget 1.5GiB", "512^3 was read as one length"),
        ("1024 --budget 16000", "write 16000MiB"),
        ("38720x38720 --card t4 --budget 24GB", "more than the T4 has free"),
    ],
)
def test_a_note_that_may_change_the_verdict_stands_with_it(arguments, words):
    printed = fftscope_command("fit", *arguments.split(), "--backend", "emulated").out
    assert words in printed.partition("\n\n")[0]
    assert printed.count(words) == 1
