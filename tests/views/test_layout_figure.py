import pytest
from hypothesis import given, settings

from fftscope import Transform
from fftscope.core.errors import InputError
from fftscope.core.layout import Layout
from fftscope.core.transform import unchecked
from fftscope.views.figures.buffer_grid import Use, buffer_grids
from fftscope.views.figures.layout import layout_figure
from tests.views.test_miniature import any_layouts, presets


def words(transform):
    figure = layout_figure(transform)
    texts = [*figure.axes[0].texts, *figure.legends[0].texts]
    return [" ".join(text.get_text().split()) for text in texts]


def test_each_element_is_where_the_manual_puts_it():
    transform = Transform((2, 3), 2, inplace=False, inembed=(2, 4), istride=2, idist=17)
    source, target = buffer_grids(transform, transform)
    assert source.uses == {
        17 * b + (4 * x + y) * 2: [Use(b, 3 * x + y)]
        for b in range(2)
        for x in range(2)
        for y in range(3)
    }
    assert (source.columns, source.has_gaps, target.has_gaps) == (8, True, False)


def test_columns_are_drawn_as_columns():
    transform = Transform((5, 7), axes=0)
    source, _ = buffer_grids(transform, transform)
    assert (source.rows, source.columns) == (5, 7)
    assert all(use == Use(at % 7, at // 7) for at, (use,) in source.uses.items())


def test_in_place_the_padding_is_the_spectrums_room():
    transform = Transform(6, 2, "r2c")
    real, spectrum = buffer_grids(transform, transform)
    assert (real.borrowed, real.has_gaps) == ({6, 7, 14, 15}, False)
    assert real.width == spectrum.width


def test_a_large_layout_says_that_it_is_shrunk_and_gives_the_true_numbers():
    said = words(Transform((480, 640), 50, inplace=False, inembed=(480, 704), ostride=50, odist=1))
    assert said[0].startswith("Not to scale")
    assert {"inembed[1] = 704", "idist = 337920", "ostride = 50", "odist = 1"} <= set(said)
    assert words(Transform(4, 2))[0].startswith("Every element is drawn")


def test_only_an_overlap_that_does_harm_is_called_wrong():
    windows = Transform(6, 3, inplace=False, idist=4)
    assert "shared" in words(windows)
    assert not any("cannot work" in text for text in words(windows))
    clash = unchecked(windows, layout=Layout((6,), 1, 4, (6,), 1, 4))
    assert {"shared", "shared, and must not be", "✕ This layout cannot work"} <= set(words(clash))


@pytest.mark.parametrize(
    ("layout", "name"),
    [(Layout((6,), 0, 6, (6,), 1, 6), "istride"), (Layout((6,), 1, 6, (6, 6), 1, 6), "onembed")],
)
def test_a_layout_that_gives_no_addresses_is_refused(layout, name):
    with pytest.raises(InputError, match=name):
        layout_figure(unchecked(Transform(6, 2), layout=layout))


@settings(max_examples=25)
@given(any_layouts() | presets())
def test_any_layout_is_drawn_within_its_figure(transform):
    figure = layout_figure(transform)
    assert figure.get_figheight() < 25
    for text in [*figure.axes[0].texts, *figure.legends]:
        corners = text.get_window_extent().get_points()
        assert all(figure.bbox.contains(*corner) for corner in corners), text
