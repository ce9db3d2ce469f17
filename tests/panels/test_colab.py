"""Each panel's result, its progress and a way to stop it reach a page that ignores threads."""

from importlib.metadata import version

import pytest

from tests.support.colab import colab_page

EXPLORER = 'fftscope.explorer((64, 64), backend="emulated")'
HANG_ONCE = """
from fftscope.jobs.choice import DeviceChoice
from tests.support import jobs

def hanging(choice, job, _, request, run_work=DeviceChoice.run):
    DeviceChoice.run = run_work
    return run_work(choice, job, jobs.cycle_that_stops_at, request, "plan", "hang")

DeviceChoice.run = hanging
"""
HAS_COLABS_KERNEL = version("ipykernel").startswith("6.")


@pytest.fixture(scope="module")
def kernel_page(tmp_path_factory):
    with colab_page(tmp_path_factory.mktemp("colab")) as page:
        yield page


@pytest.fixture
def page(kernel_page):
    kernel_page.updates_from_threads = 0
    yield kernel_page
    assert kernel_page.updates_from_threads == 0


def hang(page, start):
    page.open(EXPLORER)
    page.wait(page.execute(HANG_ONCE))
    request = start()
    page.wait(request, until=lambda: page.text("fs-activity").startswith("plan"))
    assert page.control("Run")["disabled"]
    return request


def assert_runs_again(page):
    assert (page.control("Run")["disabled"], page.control("Cancel")["disabled"]) == (False, True)
    page.wait(page.click("Run"))
    assert "Ran and checked" in page.text("fs-summary")
    assert page.text("fs-problem") == ""


def test_a_run_and_its_progress(page):
    page.open(EXPLORER)
    assert_runs_again(page)
    assert {"plan", "execute", "correlate"} <= {line.split()[0] for line in page.activities}
    page.activities.clear()
    page.wait(page.change("Delay (%)", value=50))
    assert page.activities[-1].startswith("correlate")


def test_a_search(page):
    page.open('fftscope.limits_explorer((7001, 7001), "1GiB", backend="emulated")')
    page.wait(page.click("Largest size"))
    assert "8151×8151" in page.text("fs-found")


def test_a_sweep_and_the_limits_need_no_thread(page):
    page.open(EXPLORER)
    (plot,) = (state for state in page.states.values() if "fs-live" in state["_dom_classes"])
    assert "largest 23,157" in plot["frame"]["description"]
    page.wait(page.click("Measure"))
    assert "these points are modelled" in page.text("fs-problem")


def test_the_gps_search_that_starts_by_itself(page):
    page.open('fftscope.gps_explorer(backend="emulated")')
    assert "dB-Hz" in page.text("fs-outcome")


def test_an_explanation_follows_its_controls(page):
    page.open('fftscope.error_explorer("CUFFT_ALLOC_FAILED")')
    page.wait(page.change("Shape", value="7001x7001"))
    assert "7001×7001" in page.text("fs-answer")


@pytest.mark.skipif(not HAS_COLABS_KERNEL, reason="needs tests/panels/colab/requirements.txt")
def test_cancel_stops_a_run_and_no_other_message_is_lost(page):
    hang(page, lambda: page.click("Run"))
    assert not page.control("Cancel")["disabled"]
    page.change("Precision", index=0)
    page.change("Precision", index=2)
    page.wait(page.click("Cancel"))
    assert "Cancelled" in page.text("fs-problem")
    assert_runs_again(page)
    assert "double" in page.text("fs-summary")


@pytest.mark.skipif(HAS_COLABS_KERNEL, reason="needs ipykernel 7")
def test_a_kernel_that_hides_its_clicks_offers_no_cancel(page):
    request = hang(page, lambda: page.click("Run"))
    activity, is_disabled = page.text("fs-activity"), page.control("Cancel")["disabled"]
    page.interrupt()
    page.wait(request)
    assert (activity, is_disabled) == ("plan (to stop, interrupt the kernel)", True)


@pytest.mark.parametrize("in_a_cell", [False, True])
def test_an_interrupt_stops_a_run_and_its_cell(page, in_a_cell):
    request = hang(page, lambda: page.execute("panel.run()") if in_a_cell else page.click("Run"))
    page.interrupt()
    assert page.wait(request) == ("KeyboardInterrupt" if in_a_cell else None)
    assert "Interrupted" in page.text("fs-problem")
    assert_runs_again(page)
