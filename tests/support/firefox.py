"""An ordinary Firefox, driven by WebDriver BiDi. Playwright drives only a build of its own.

`Page` has the few calls of Playwright's page that a test needs to run in both browsers.
"""

import base64
import json
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

import pytest
import websocket

SETTINGS = {
    "network.dns.disabled": True,  # so that no name leads anywhere
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
}
KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "PageDown": "\ue00f",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


class Page:
    def __init__(self, socket, viewport, patience):
        self.socket, self.patience, self.asked, self.on_request = socket, patience, 0, lambda url: None
        self.mouse, self.keyboard = SimpleNamespace(click=self._click), SimpleNamespace(press=self._press)
        self._send("session.new", capabilities={})
        self.context = self._send("browsingContext.create", type="tab")["context"]
        self._send("browsingContext.setViewport", context=self.context, viewport=viewport)
        self._send("session.subscribe", events=["network.beforeRequestSent"], contexts=[self.context])

    def _send(self, method, **params):
        self.asked += 1
        self.socket.send(json.dumps({"id": self.asked, "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv()))["type"] == "event":
            self.on_request(answer["params"]["request"]["url"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self.context, url=url, wait="interactive")

    def evaluate(self, function, arg=None):
        code = f"(async () => JSON.stringify(await ({function})({json.dumps(arg)}) ?? null))()"
        done = self._send(
            "script.evaluate", expression=code, target={"context": self.context}, awaitPromise=True
        )
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return json.loads(done["result"]["value"])

    def wait_for_function(self, function, arg=None, polling=100):
        deadline = time.monotonic() + self.patience
        while not self.evaluate(f"arg => !!({function})(arg)", arg):
            assert time.monotonic() < deadline, f"Never true: {function} of {arg}"
            time.sleep(polling / 1000)

    def screenshot(self):
        return base64.b64decode(self._send("browsingContext.captureScreenshot", context=self.context)["data"])

    def _act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self.context, actions=[source])

    def _click(self, x, y):
        press = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
        self._act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)}, *press)

    def _press(self, key):
        self._act("key", *({"type": name, "value": KEYS.get(key, key)} for name in ("keyDown", "keyUp")))


@contextmanager
def firefox_page(program, profile, viewport, patience):
    profile.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in SETTINGS.items())
    (profile / "user.js").write_text("".join(lines), encoding="utf-8")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (profile / "firefox.log").open("wb") as log:
        process = subprocess.Popen([*command, "about:blank"], stdout=log, stderr=log)
    try:
        address = _address(process, profile, patience)
        with closing(websocket.create_connection(address, patience, suppress_origin=True)) as socket:
            yield Page(socket, viewport, patience)
    finally:
        process.terminate()
        process.wait()


def _address(process, profile, patience):
    deadline = time.monotonic() + patience
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, ValueError):  # not written yet
            server = json.loads((profile / "WebDriverBiDiServer.json").read_text(encoding="utf-8"))
            return f"ws://127.0.0.1:{server['ws_port']}/session"
        time.sleep(0.1)
    pytest.fail(f"Firefox did not start:\n{(profile / 'firefox.log').read_text(encoding='utf-8')}")
