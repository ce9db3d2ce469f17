"""From a key press on a slider to the new plot painted, in JupyterLab under Chromium.

python -m benchmarks.frame_latency
"""

import shutil
import tempfile
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Page, sync_playwright

from tests.support.lab import CHROMIUM_FLAGS, lab_server, open_notebook

# The clock starts at the key event, and stops in the first frame after the new image has loaded.
ARM = """() => { window.latency = new Promise(resolve => {
  const once = {once: true, capture: true};
  addEventListener('keydown', key => document.querySelector('img.fs-live').addEventListener(
    'load', () => requestAnimationFrame(() => resolve(performance.now() - key.timeStamp)), once
  ), once);
}) }"""


def press(page: Page, control: str, keys: list[str]) -> list[float]:
    page.locator(f"{control} .noUi-handle").focus()
    times = []
    for key in keys:
        page.evaluate(ARM)
        page.keyboard.press(key)
        times.append(page.evaluate("window.latency"))
        page.wait_for_timeout(250)
    return times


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
        page.get_by_text("Failed at plan").wait_for()  # the last cell has run
        page.locator(".fs-batch input").fill("4")
        page.wait_for_timeout(2000)
        # Every press reaches a value not seen before, so no curve comes from a cache.
        for name, control, key in (
            ("size", ".fs-axis-0", "ArrowLeft"),
            ("batch", ".fs-batch", "ArrowRight"),
        ):
            times = press(page, control, [key] * 25)
            ninetieth = quantiles(times, n=10)[-1]
            print(
                f"{name} slider: median {median(times):.0f} ms, 90th percentile {ninetieth:.0f} ms"
            )


if __name__ == "__main__":
    main()
