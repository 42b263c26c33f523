"""A real JupyterLab on loopback, driven in Chromium or Firefox, for testing widgets.

with jupyterlab(tmp_path) as lab:
    lab.open(["import corpuslab as cl", "cl.label(cl.Corpus('acts'))"])
    lab.run(0)
    lab.run(1).get_by_role("button", name="correct").click()
    lab.restart()
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import nbformat
import pytest
from firefox import firefox_page

PATIENCE = 120  # seconds; only a fault waits that long
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SERVER_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.terminals_enabled=False",
]
CONFIG = {"LabApp": {"news_url": None}, "LanguageServerManager": {"autodetect": False}}
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # cells out of sight are drawn too
}


class Lab:
    """One notebook in the browser. `page` is Playwright's, or in Firefox the small one of `firefox.py`."""

    def __init__(self, page, folder, address, token):
        self.page, self.folder, self.address, self.token = page, folder, address, token
        self.outside = []  # the requests that the page tried to send elsewhere; none is let through

    def _is_outside(self, url):
        return urlsplit(url).netloc not in ("", urlsplit(self.address).netloc)

    def _stop(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def open(self, cells, name="test.ipynb", mode="doc"):
        """Writes a notebook of these code cells, opens it and waits for its kernel.

        The mode "lab" is the usual screen, with tabs and the file browser.
        """
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cells])
        notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)
        self.page.goto(f"{self.address}{mode}/tree/{name}?token={self.token}")
        self._wait_for_kernel()

    def _wait_for_kernel(self):
        self.page.wait_for_function(
            """() => {
                const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
                return kernel?.connectionStatus === 'connected' && kernel.status === 'idle';
            }""",
            polling=200,
        )

    def output(self, number):
        """The locator of a cell's output."""
        return self.page.locator(".jp-Notebook .jp-CodeCell").nth(number).locator(".jp-Cell-outputArea")

    def run(self, number):
        """Runs a cell to its end, and returns the locator of its output. An exception fails the test."""
        self.execute(number)
        return self.output(number)

    def execute(self, number):
        errors = self.page.evaluate(
            """async number => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = number;
                await jupyterapp.commands.execute('notebook:run-cell');
                const outputs = notebook.widgets[number].model.outputs.toJSON();
                return outputs.filter(one => one.traceback).map(one => one.traceback.join('\\n'));
            }""",
            number,
        )
        assert not errors, errors[0]

    def restart(self):
        """Restarts the kernel, so that every variable is lost."""
        self.page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self._wait_for_kernel()


@contextmanager
def jupyterlab(folder, width=1280, height=1000):
    """A `Lab` whose notebooks run in `folder`. The test is skipped where there is no Chromium."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("the browser tests need chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    token = secrets.token_hex(16)
    with _server(folder, token) as (process, home), playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        try:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(PATIENCE * 1000)
            lab = Lab(page, folder, _address(process, home), token)
            page.route(lab._is_outside, lab._stop)
            yield lab
        finally:
            browser.close()


@contextmanager
def jupyterlab_in_firefox(folder, width=1280, height=1000):
    """The same in Firefox, whose page has no locators."""
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("this browser test needs firefox on the PATH")
    token, viewport = secrets.token_hex(16), {"width": width, "height": height}
    with (
        _server(folder, token) as (process, home),
        firefox_page(firefox, home / "firefox", viewport, PATIENCE) as page,
    ):
        lab = Lab(page, folder, _address(process, home), token)
        page.on_request = lambda url: lab._is_outside(url) and lab.outside.append(url)
        yield lab


@contextmanager
def _server(folder, token):
    """The server keeps its settings and state under `folder`, and reads none of the user's."""
    home = folder / ".jupyter"
    files = {
        f"settings/@jupyterlab/{name}.jupyterlab-settings": values for name, values in SETTINGS.items()
    } | {"config/jupyter_server_config.json": CONFIG}
    for name, values in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(json.dumps(values), encoding="utf-8")
    places = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = os.environ | {key: str(home / name) for key, name in places.items()}
    command = [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS]
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=environment | {"JUPYTER_TOKEN": token}, stdout=log, stderr=log
        )
    try:
        yield process, home
    finally:
        process.terminate()  # it then shuts its kernels down
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _address(process, home):
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        for file in (home / "runtime").glob("jpserver-*.json"):
            with suppress(ValueError):  # half written
                return json.loads(file.read_text(encoding="utf-8"))["url"]
        time.sleep(0.1)
    pytest.fail(f"JupyterLab did not start:\n{(home / 'server.log').read_text(encoding='utf-8')}")
