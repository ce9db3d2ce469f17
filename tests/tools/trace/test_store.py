"""A traced program can scribble on its own store, so any bytes must give a result."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fftscope
from fftscope.tools.trace import call_sites as places
from tests.tools.trace.stores import analysed, stored

EXTREMES = [0, 1, 2, 3, 5, 255, 2**31 - 1, 2**31, 2**32 - 1, 2**47, 2**63 - 1, 2**63, 2**64 - 1]
SCRIBBLES = st.binary(min_size=1, max_size=8) | st.sampled_from(
    [value.to_bytes(8, "little")[:width] for value in EXTREMES for width in (4, 8)]
)


@pytest.fixture(scope="module")
def store(builder, tmp_path_factory):
    path = stored([builder.program("habits"), "several", "6"], tmp_path_factory.mktemp("store"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(places, "look_up", lambda module, offsets: {})
        yield path, path.read_bytes().rstrip(b"\0") + bytes(256)


@settings(max_examples=settings().max_examples * 3 // 5)
@given(st.data())
def test_any_damage_gives_a_result(store, data):
    path, whole = store
    content, words = bytearray(whole), len(whole) // 4
    offsets = st.integers(0, 12) | st.integers(2048, words) | st.integers(0, words)
    for word, scribble in data.draw(st.lists(st.tuples(offsets, SCRIBBLES), max_size=12)):
        content[4 * word : 4 * word + len(scribble)] = scribble
    with path.open("wb") as file:
        file.write(content)
        file.truncate(data.draw(st.just(2**20) | st.integers(0, len(content))))
    result = analysed(path)
    result.save(saved := path.with_suffix(".json"), overwrite=True)
    assert fftscope.load(saved).findings == result.findings
    assert str(result)


def test_what_is_no_store_is_passed_over(tmp_path):
    assert not analysed(tmp_path).ok
