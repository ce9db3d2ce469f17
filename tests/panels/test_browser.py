import shutil
import urllib.error
import urllib.request

import pytest

import fftscope
from tests.support.lab import CHROMIUM_FLAGS, command, lab_server, open_notebook

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not found:
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(browser, home):
    with lab_server(home) as started:
        yield started


@pytest.fixture
def changes(expect):
    """Do something, and see an image change."""

    def check(image, action):
        expect(image).to_be_visible()
        before = image.get_attribute("src")
        action()
        expect(image).not_to_have_attribute("src", before)
        expect(image).to_be_visible()

    return check


def test_lab_needs_its_token(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{server[0]}/api/contents")


def test_explorer_from_choice_to_failure(browser, server, home, expect, changes):
    page = open_notebook(browser, server, "01-explorer.ipynb")
    live, forecast = page.locator("img.fs-live"), page.locator(".fs-forecast")
    summary = page.locator(".fs-summary")
    run = page.locator("button.fs-primary")
    size, batch = page.locator(".fs-axis-0 input"), page.locator(".fs-batch input")

    changes(live, page.get_by_role("button", name="1-D").click)
    changes(live, lambda: size.fill("4096"))
    changes(live, lambda: page.locator(".fs-axis-0 .noUi-handle").press("ArrowRight"))
    expect(size).to_have_value("5120")
    expect(page.locator(".fs-axis-0 .fs-factors")).to_have_text("2¹⁰ × 5")
    changes(live, lambda: batch.fill("64"))
    expect(forecast).to_contain_text("data 2.5 MiB")

    run.click()
    expect(summary).to_contain_text("Ran and checked: 5120 C2C, single, in place, batch 64")
    changes(
        page.locator("img.fs-correlation"),
        lambda: page.locator(".fs-delay .noUi-handle").press("ArrowRight"),
    )

    size.fill("0")
    expect(forecast).to_contain_text("Every size must be at least 1")
    expect(run).to_be_disabled()
    size.fill("<b>1</b>")
    expect(forecast).to_contain_text("<b>1</b>")

    page.get_by_role("button", name="2-D").click()
    expect(size).to_have_value("4096")
    batch.fill("1")
    size.fill("7001")
    expect(page.locator(".fs-axis-1 .fs-factors")).to_have_text("prime")
    page.locator(".fs-card select").select_option(label="T4, 14.03 GiB free")
    expect(forecast).to_contain_text("Fits in 14.03 GiB")
    page.locator(".fs-budget input").fill("1GiB")
    expect(forecast).to_contain_text("Does not fit in 1 GiB")
    changes(page.locator("img.fs-cycle"), run.click)
    expect(summary).to_contain_text("Failed at plan: 7001×7001")
    expect(summary).to_contain_text("Out of memory")
    expect(page.locator("img.fs-correlation")).to_be_hidden()
    expect(page.locator("img.fs-comparison")).to_be_visible()

    page.get_by_role("button", name="Save all").click()
    expect(page.locator(".fs-history")).to_contain_text("Saved 2 runs")
    saved = map(fftscope.load, (home / "notebooks/fftscope-runs").iterdir())
    assert sorted(record.ok for record in saved) == [False, True]

    expect(live).to_have_css("filter", "none")
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(live).not_to_have_css("filter", "none")


def test_explorer_from_a_preset_to_a_custom_layout(browser, server, expect, changes):
    page = open_notebook(browser, server, "01-explorer.ipynb")
    view, picture = page.locator(".fs-layout"), page.locator("img.fs-layout-picture")
    run, distance = page.locator("button.fs-primary"), page.locator(".fs-odist input")
    page.get_by_role("button", name="1-D").click()
    page.locator(".fs-axis-0 input").fill("1000")
    expect(page.locator(".fs-axis-0 .fs-factors")).to_have_text("2³ × 5³")
    expect(picture).to_be_hidden()

    view.get_by_role("button", name="columns").click()
    changes(picture, lambda: page.locator(".fs-batch input").fill("64"))
    expect(view).to_contain_text("cufftPlanMany(&plan, 1, n, inembed, 64, 1, onembed, 64, 1,")
    changes(picture, page.get_by_role("button", name="out of place").click)

    changes(picture, lambda: page.locator(".fs-ostride input").fill("1"))
    expect(view.locator("button.mod-active", has_text="custom")).to_be_visible()
    expect(view).to_contain_text("The outputs overlap")
    expect(run).to_be_disabled()
    changes(picture, lambda: distance.fill("1024"))
    expect(view).to_contain_text("524,096 bytes")
    run.click()
    expect(page.locator(".fs-summary")).to_contain_text("out of place, batch 64, strided")

    view.get_by_role("button", name="Buffers").click()
    expect(picture).to_be_hidden()


def test_limits_from_verdict_to_remedy(browser, server, expect, changes):
    page = open_notebook(browser, server, "02-limits.ipynb")
    verdict = page.locator(".fs-forecast")
    expect(verdict).to_contain_text("Does not fit in 1 GiB")
    expect(page.get_by_text("3136² works on a 512 MB 8800 GT")).to_be_visible()
    padding = page.locator(".fs-remedy", has_text="Pad with zeros")
    changes(page.locator("img.fs-sawtooth"), padding.get_by_role("button").click)
    expect(page.locator(".fs-axis-0 input")).to_have_value("7056")
    expect(verdict).to_contain_text("Fits in 1 GiB")
    page.get_by_role("button", name="Largest size").click()
    expect(page.locator(".fs-found")).to_contain_text("8151×8151")


# What each host puts around an output. Widgets bring Jupyter's light colours with them.
LIGHT_JUPYTER = "--jp-ui-font-color1: #000; --vscode-editor-background: #1f1f1f"
DARK_HOSTS = {
    "vscode": '<body class="vscode-dark">',
    "vscode-widgets": f'<body class="vscode-dark" style="{LIGHT_JUPYTER}">',
    "vscode-contrast": '<body class="vscode-high-contrast">',
    "colab": '<html theme="dark"><body>',
}


@pytest.mark.parametrize("host", DARK_HOSTS)
def test_ink_and_figures_suit_a_dark_host(browser, expect, host):
    page, shown = browser.new_page(), fftscope.run(64, backend="emulated")._repr_html_()
    page.set_content(DARK_HOSTS[host] + shown)
    output, figure = page.locator(".fftscope").first, page.locator(".fs-plot").first
    expect(output).to_have_css("color", "rgb(230, 237, 243)", timeout=1000)
    expect(figure).not_to_have_css("filter", "none", timeout=1000)
    if host == "vscode-widgets":
        expect(output).to_have_css("background-color", "rgb(31, 31, 31)", timeout=1000)
    page.set_content(f'<body class="vscode-high-contrast vscode-high-contrast-light">{shown}')
    expect(output).to_have_css("color", "rgb(31, 35, 40)", timeout=1000)
    expect(figure).to_have_css("filter", "none", timeout=1000)
