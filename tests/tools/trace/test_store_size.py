"""What repeats is stored once, wherever the program happens to be loaded."""

import random
from collections import Counter
from itertools import cycle, islice

import pytest

from fftscope.core.amounts import MIB
from fftscope.tools.trace import trace_file
from tests.tools.trace.stores import analysed, stored

LOOPS = ["ab", "aabb", "aaabbb", "abacabad", "a" * 50 + "bc" * 70]
# No pair of calls tells where these turns start. The last is as long as a turn may be.
AMBIGUOUS_LOOPS = ["aaabab", "aaababbb", "".join(random.Random(0).choices("ab", k=256))]


def test_a_million_executions_are_stored_as_counts(builder, tmp_path):
    path = stored([builder.program("mistakes"), "clean", "1000000"], tmp_path)
    assert (path.stat().st_size, analysed(path).executions) == (MIB, 1_000_000)


@pytest.mark.parametrize("pattern", LOOPS + AMBIGUOUS_LOOPS, ids=lambda pattern: pattern[:12])
def test_a_loop_of_any_shape_is_stored_as_counts(builder, tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("PATTERN", pattern)
    path = stored([builder.program("streams"), "pattern", "300007"], tmp_path)
    counts = {chr(row.shape[0]): row.executions for row in analysed(path).inventory}
    assert counts == Counter(islice(cycle(pattern), 300_007))
    assert path.stat().st_size == MIB


def test_each_stack_is_stored_once(builder, tmp_path):
    path = stored([builder.program("habits"), "many_lines", "3"], tmp_path)
    store = trace_file.open_trace_file(lambda: path.open("rb"))
    copies = Counter(record for _, record in store._records(trace_file._STACK_TYPE))
    assert len(copies) >= 400
    assert set(copies.values()) == {1}
