"""Traces of real programs on a real card, judged again."""

import json
import lzma

import pytest

import fftscope
from fftscope.core.amounts import MIB
from fftscope.findings.catalogue import catalogue
from tests.recordings import RECORDINGS, figures_of
from tests.tools.trace.test_pairs import PAIRS

TRACES = RECORDINGS / "traces"
NAMES = sorted(path.name.removesuffix(".json.xz") for path in TRACES.glob("*.json.xz"))
COUNTS = "ok", "calls", "plans", "executions", "peak_bytes", "cache_bytes", "other_failures"


@pytest.fixture
def judged(tmp_path):
    def judge(name):
        content = lzma.decompress((TRACES / f"{name}.json.xz").read_bytes())
        (path := tmp_path / "saved.json").write_bytes(content)
        return fftscope.trace(saved=path), json.loads(content)

    return judge


@pytest.mark.parametrize("name", NAMES)
def test_a_recorded_trace_gives_the_findings_that_it_was_saved_with(judged, name):
    result, saved = judged(name)
    again = result.to_dict()
    assert figures_of(again["findings"]) == figures_of(saved["findings"])
    assert [again[key] for key in COUNTS] == [saved[key] for key in COUNTS]
    assert result.ok or not name.endswith(("correct", "good"))


@pytest.mark.parametrize("name", PAIRS)
def test_each_pairs_mistake(judged, name):
    (finding,) = judged(f"{name}.bad")[0].findings
    assert (finding.kind, finding.cause) == PAIRS[name][:2]


def test_a_failed_strided_plan_is_priced_with_its_stride(judged):
    (finding,) = judged("columns-full")[0].findings
    assert (finding.cause, finding.severity, finding.line) == ("too_big", "error", 7)
    assert finding.file.endswith("/columns.cu")
    assert "refused 312.5 MiB" in finding.message
    assert "--istride 4096 --idist 1 --onembed 10000 --ostride 4096 --odist 1" in finding.message
    assert finding.free_bytes < 312.5 * MIB < finding.wanted_bytes < 320 * MIB


@pytest.mark.parametrize("name", ["cupy_cache", "cupy_14.3_cache", "torch_cache", "jax_cache"])
def test_a_frameworks_cache_gets_that_frameworks_fix(judged, name):
    (finding,), framework = judged(name)[0].findings, name.partition("_")[0]
    assert (finding.framework, finding.cause) == (framework, "plan_cache")
    assert finding.fix == catalogue()["plan_cache"].fix_for(framework, "framework_cache")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("cupy_hoard", "drop every reference"),
        ("cupy_14.3_hoard", "drop every reference"),
        ("mistakes-leak", "Call cufftDestroy"),
    ],
)
def test_a_leaked_plans_fix_suits_who_destroys_it(judged, name, advice):
    (leak,) = [each for each in judged(name)[0].findings if each.kind == "leaked_plan"]
    assert advice in leak.fix


@pytest.mark.parametrize("name", ["cupy_hoard", "cupy_14.3_hoard"])
def test_a_hoards_rate_and_forecast_agree_with_what_it_holds(judged, name):
    """Another process freed 12 MiB during the second, which hides half of its growth."""
    result = judged(name)[0]
    hoard = result.findings[-1]
    assert hoard.bytes_per_call == pytest.approx(hoard.bytes / 50, abs=1)
    free_bytes = result.provenance.device.free_bytes
    assert hoard.forecast_call * hoard.bytes_per_call == pytest.approx(free_bytes, rel=0.05)
