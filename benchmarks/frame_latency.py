"""From a key press on a control to the new plot painted, in JupyterLab under Chromium.

python -m benchmarks.frame_latency
"""

import shutil
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Locator, Page, sync_playwright

from tests.support.lab import CHROMIUM_FLAGS, lab_server, open_notebook

ROUNDS, PRESSES = 3, 20  # the views take turns, so that a busy minute falls on them all
# A clock starts at the key event, and is read in the first frame after each image has loaded.
# The verdict has a clock too, since a plot beside the old verdict would be no new frame.
ARM = """image => {
  window.frames_ms = [];
  window.verdict_ms = [];
  addEventListener('keydown', key => {
    const clock = times => () =>
      requestAnimationFrame(() => times.push(performance.now() - key.timeStamp));
    image.onload = clock(frames_ms);
    window.watcher?.disconnect();
    window.watcher = new MutationObserver(clock(verdict_ms));
    watcher.observe(document.querySelector('.fs-forecast'), {childList: true, subtree: true});
  }, {once: true, capture: true});
}"""
# Each view: the buttons that open it, and its picture.
VIEWS = {
    "curves": (("Limits", "curves"), ".fs-live img"),
    "sawtooth": (("Limits", "sawtooth"), ".fs-live img"),
    "map": (("Limits", "map"), ".fs-live img"),
    "speed": (("Speed",), ".fs-live img"),
    "layout": (("Layout", "pitched"), ".fs-layout-picture img"),
}


def press(page: Page, image: Locator, control: str, key: str) -> tuple[list[float], list[float]]:
    """The times to the first frame, and to the last, which has every search's answer."""
    page.locator(f"{control} .noUi-handle").focus()
    first, last = [], []
    for _ in range(PRESSES):
        image.evaluate(ARM)
        page.keyboard.press(key)
        page.wait_for_timeout(700)
        frames, verdicts = page.evaluate("[frames_ms, verdict_ms]")
        first.append(max([frames[0], *verdicts]))
        last.append(max(frames + verdicts))
    return first, last


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        lab_server(Path(home)) as server,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )
        page = open_notebook(browser, server, "01-explorer.ipynb")
        panel = page.locator(".fs-explorer")
        firsts, lasts = defaultdict(list), defaultdict(list)
        for number, (_, view) in enumerate(product(range(ROUNDS), VIEWS)):
            buttons, picture = VIEWS[view]
            for name in buttons:
                panel.get_by_role("button", name=name, exact=True).click()
            # With a budget of its own, every press reaches a setting that no cache has.
            page.locator(".fs-budget input").fill(f"{8 + number}GiB")
            page.locator(".fs-axis-0 input").fill("8192")
            page.locator(".fs-batch input").fill("4")
            page.wait_for_timeout(3000)
            for name, control, key in (
                ("size", ".fs-axis-0", "ArrowLeft"),
                ("batch", ".fs-batch", "ArrowRight"),
            ):
                first, last = press(page, page.locator(picture), control, key)
                firsts[view, name] += first
                lasts[view, name] += last
    for (view, name), first in firsts.items():
        last = lasts[view, name]
        print(
            f"{view}, {name} slider: median {median(first):.0f} ms, 90th percentile "
            f"{quantiles(first, n=10)[-1]:.0f} ms; complete after {median(last):.0f} ms"
        )


if __name__ == "__main__":
    main()
