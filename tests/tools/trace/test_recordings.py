"""Traces of real programs on a real card, judged again."""

import json
import lzma

import pytest

from fftscope.core.amounts import MIB
from fftscope.findings.catalogue import catalogue
from fftscope.tools.trace import call_sites
from fftscope.tools.trace.symbols import Symbol
from tests.recordings import RECORDINGS, figures_of
from tests.tools.trace.stores import analysed

TRACES = RECORDINGS / "traces"


@pytest.fixture
def judged(tmp_path, monkeypatch):
    def judge(name):
        recorded = json.loads((TRACES / f"{name}.json").read_text())

        def look_up(module, offsets):
            known = recorded["symbols"].get(module, {})
            return {int(at): [Symbol(*each) for each in found] for at, found in known.items()}

        monkeypatch.setattr(call_sites, "look_up", look_up)
        store = tmp_path / "store"
        store.write_bytes(lzma.decompress((TRACES / f"{name}.store.xz").read_bytes()))
        return analysed(store, exit_code=recorded["exit_code"]), recorded["expected"]

    return judge


@pytest.mark.parametrize("name", sorted(path.stem for path in TRACES.glob("*.json")))
def test_a_recorded_trace_gives_its_findings(judged, name):
    result, expected = judged(name)
    found = result.to_dict() | {"findings": figures_of(result.to_dict()["findings"])}
    assert {key: found[key] for key in expected} == expected


def test_a_failed_strided_plan_is_priced_with_its_stride(judged):
    (finding,) = judged("layouts-columns")[0].findings
    assert (finding.cause, finding.severity, finding.line) == ("too_big", "error", 53)
    assert finding.file.endswith("/layouts.cu")
    assert "--istride 4096 --idist 1 --onembed 10000 --ostride 4096 --odist 1" in finding.message
    assert finding.free_bytes < 625 * MIB < finding.wanted_bytes < 640 * MIB


@pytest.mark.parametrize("framework", ["cupy", "torch", "jax"])
def test_a_frameworks_cache_gets_that_frameworks_fix(judged, framework):
    (finding,) = judged(f"{framework}-cache")[0].findings
    assert (finding.framework, finding.cause) == (framework, "plan_cache")
    assert finding.fix == catalogue()["plan_cache"].fix_for(framework, "framework_cache")
