"""A real JupyterLab on loopback, driven through Chromium."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
}
_KERNEL_IDLE = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)


@contextmanager
def lab_server(home, python=sys.executable):
    """Start `fftscope lab` with all of its state under `home`. Yields its address and token."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config, token = home / "config", secrets.token_hex(16)
    for name, values in _SETTINGS.items():
        path = config / "lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    exposed = {"LabApp": {"expose_app_in_browser": True}}
    (config / "jupyter_lab_config.json").write_text(json.dumps(exposed))
    environment = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(config),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "IPYTHONDIR": str(home / "ipython"),
    }
    command = [python, "-m", "fftscope", "lab", str(home / "notebooks")]
    with (home / "lab.log").open("w") as log:
        server = subprocess.Popen(
            [*command, "--no-browser", "--port", str(port)],
            env=environment,
            cwd=home,
            stdout=log,
            stderr=log,
        )
    try:
        address = f"http://127.0.0.1:{port}"
        _wait_for(server, f"{address}/api/status?token={token}", home / "lab.log")
        yield address, token
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):  # it can hang after its kernels have gone
            server.wait(20)
        server.kill()
        server.wait()


def _wait_for(server, url, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(url, timeout=5).close()
            return
        except OSError:
            time.sleep(0.2)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")


def command(page, name, **arguments):
    page.evaluate(
        "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }",
        [name, arguments],
    )


def restart_kernel(page):
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.wait_for_function(_KERNEL_IDLE)


def open_notebook(browser, server, name, size=(1366, 768)):
    """A page with the notebook open and all of its cells run."""
    address, token = server
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.set_default_timeout(60_000)
    page.goto(f"{address}/lab/workspaces/w{secrets.token_hex(4)}/tree/{name}?token={token}")
    page.wait_for_function(_KERNEL_IDLE)
    command(page, "notebook:run-all-cells")
    return page
