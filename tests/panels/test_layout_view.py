import pytest

import fftscope
from fftscope import Transform
from fftscope.core.layout import Layout
from fftscope.core.layout_pattern import PRESETS, with_preset
from fftscope.core.transform import unchecked
from fftscope.panels import layout_view

PLAIN = Transform(64, 8)
SOME_COLUMNS = Transform(64, 8, inplace=False, istride=10, idist=1)
TILES = Transform((8, 8), 4, inplace=False, inembed=(8, 100), idist=8)


@pytest.fixture
def explorer():
    panel = fftscope.explorer(PLAIN, backend="emulated")
    panel._tabs.view.value = "Layout"
    return panel


def view(panel):
    return panel._layout


def choose(panel, preset):
    panel._controls.layout.preset.value = preset


def type_in(panel, **texts):
    for name, text in texts.items():
        panel._controls.layout.fields[name].value = text


def typed(panel):
    return [field.value for field in panel._controls.layout.fields.values()]


def test_nothing_is_drawn_while_another_view_is_shown(explorer, monkeypatch):
    choose(explorer, "columns")
    before = view(explorer).picture.shown.image
    explorer._tabs.view.value = "Limits"
    with monkeypatch.context() as patch:
        patch.setattr(layout_view, "layout_frame", lambda *_: pytest.fail("drawn while hidden"))
        explorer._controls.batch.text.value = "30"
    assert "--istride 30" in explorer._verdict.headline.value
    explorer._tabs.view.value = "Layout"
    assert view(explorer).picture.shown.image != before
    assert typed(explorer) == ["64", "30", "1"] * 2


def test_the_picture_reads_out_its_cells(explorer):
    explorer.transform = Transform(3, 2, inplace=False, istride=3, idist=1)
    (spots,) = view(explorer).picture.shown.spots
    assert [spots.read(index).text for index in (1, 2, 3)] == [
        "Input, offset 1: element 0 of transform 1.",
        "Input, offset 2: a gap.",
        "Input, offset 3: element 1 of transform 0.",
    ]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_follows_the_sliders_and_is_recognised(explorer, preset):
    choose(explorer, preset)
    explorer._controls.sizes[0].text.value = "1000"
    explorer._controls.batch.text.value = "50"
    wanted = with_preset(Transform(1000, 50), preset)
    assert explorer.transform == explorer._verdict.result.transform == wanted
    explorer.transform = TILES
    explorer.transform = wanted
    assert explorer._controls.layout.preset.value == preset


def test_the_view_gives_the_call_and_each_buffers_bytes(explorer):
    explorer.transform = SOME_COLUMNS
    shown = view(explorer).call.value
    assert "cufftPlanMany(&amp;plan, 1, n, inembed, 10, 1, onembed, 1, 64, CUFFT_C2C, 8);" in shown
    assert "5,104 bytes" in shown
    assert "4,096 bytes" in shown


def test_real_columns_move_the_placement(explorer):
    choose(explorer, "columns")
    explorer._controls.kind.value = "r2c"
    assert not explorer.transform.inplace
    assert (explorer._controls.inplace.value, explorer._controls.inplace.disabled) == (False, True)
    explorer.transform = PLAIN
    assert (explorer.transform, explorer._controls.inplace.disabled) == (PLAIN, False)


def test_typing_makes_it_custom_and_in_place_the_output_follows(explorer):
    type_in(explorer, idist="7")
    type_in(explorer, idist="70")
    assert explorer._controls.layout.preset.value == "custom"
    assert explorer.transform == Transform(64, 8, idist=70, odist=70)


def test_what_is_typed_is_not_rewritten(explorer):
    explorer.transform = Transform(64, 8, inplace=False)
    type_in(explorer, inembed="", idist="2^7")
    assert typed(explorer)[:3] == ["", "1", "2^7"]
    assert explorer.transform == Transform(64, 8, inplace=False, idist=128)


def test_a_custom_layout_follows_in_its_pattern_and_comes_back(explorer):
    explorer.transform = SOME_COLUMNS
    batch = explorer._controls.batch.text
    batch.value = "100"
    assert typed(explorer) == ["64", "102", "1", "64", "1", "64"]
    for text in ("1", "", "8"):
        batch.value = text
    assert explorer.transform == SOME_COLUMNS


def test_a_layout_that_cannot_work_is_named_drawn_and_mended_by_the_size(explorer):
    explorer.transform = Transform(64, 8, inplace=False)
    type_in(explorer, odist="32")
    assert "The outputs overlap" in explorer._verdict.headline.value
    assert "odist 32" in view(explorer).hint.value
    assert explorer._runner.button.disabled
    assert (bool(view(explorer).picture.shown), view(explorer).call.value) == (True, "")
    explorer._controls.sizes[0].text.value = "32"
    assert not explorer._runner.button.disabled


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("istride", "0", "istride must be at least 1"),
        ("inembed", "64x2", "one number for each axis"),
        ("odist", "<img src=x>", "&lt;img"),
    ],
)
def test_an_unreadable_argument_is_named_and_hides_the_picture(explorer, name, text, cause):
    type_in(explorer, **{name: text})
    assert cause in view(explorer).hint.value
    assert view(explorer).picture.shown is None
    choose(explorer, "rows")
    assert (explorer.transform, bool(view(explorer).picture.shown)) == (PLAIN, True)


def test_another_rank_does_not_drop_a_custom_layout(explorer):
    explorer.transform = TILES
    explorer._controls.rank.value = 1
    assert "inembed needs one number for each axis" in explorer._verdict.headline.value
    explorer._controls.rank.value = 2
    assert explorer.transform == TILES


@pytest.mark.parametrize("make", [fftscope.explorer, fftscope.limits_explorer])
@pytest.mark.parametrize(
    "transform",
    [SOME_COLUMNS, TILES, Transform(64, 8, "r2c", idist=66), Transform(64, istride=3, ostride=3)],
    ids=str,
)
def test_both_panels_open_with_the_layout_that_they_are_given(make, transform):
    panel = make(transform, "64MiB", backend="emulated")
    assert panel.transform == panel._verdict.result.transform == transform
    panel._tabs.view.value = "Layout"
    assert view(panel).picture.shown


def test_a_broken_layout_can_be_opened():
    broken = unchecked(PLAIN, inplace=False, layout=Layout((64,), 1, 64, (64,), 1, 32))
    panel = fftscope.explorer(broken, backend="emulated")
    assert "The outputs overlap" in panel._verdict.headline.value


def test_a_run_and_its_recall_carry_the_layout(backend):
    explorer = fftscope.explorer(SOME_COLUMNS, backend=backend)
    explorer.run()
    (result,) = explorer.history
    assert (result.ok, result.transform) == (True, SOME_COLUMNS)
    explorer.transform = PLAIN
    explorer._history.recall_button.click()
    explorer._runner.wait()
    assert explorer.transform == SOME_COLUMNS


def test_each_remedy_is_applied_with_its_layout():
    columns = with_preset(Transform(7001, 4096), "columns")
    explorer = fftscope.explorer(columns, "300MiB", backend="emulated")
    remedies = explorer._verdict.result.remedies
    assert any(part.layout for remedy in remedies for part in remedy.parts)
    for index, remedy in enumerate(remedies):
        explorer.transform = columns
        if (button := explorer._verdict.memory.rows[index].button).layout.display != "none":
            button.click()
            assert explorer.transform == remedy.parts[0]
            assert explorer._verdict.result.peak_bytes == remedy.peak_bytes


def test_the_first_switch_to_one_dimension_gives_a_useful_length():
    panel = fftscope.explorer(backend="emulated")
    panel._controls.rank.value = 1
    assert panel.transform.shape == (2**20,)
