"""One small way to drive a page in both Chromium and Firefox, with real clicks and keys.

Playwright needs its own build of Firefox, so the system's is driven through WebDriver BiDi.
"""

import base64
import contextlib
import json
import os
import subprocess
from itertools import count

import pytest
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from tests.support.programs import require
from tests.support.sandbox import eventually

# Firefox does not pass a refusal by the page's policy on to its driver.
_TELL_REFUSALS = """() => addEventListener("securitypolicyviolation", (event) =>
  console.error(`Content Security Policy refused ${event.blockedURI}`))"""
_KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "ArrowRight": "\ue014"}


class Tab:
    """`noise` is each request, dialog, error and console message since it was opened."""

    def texts(self, selector):
        return self.js(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)"
        )

    def box(self, selector, text=""):
        """Of the first such element that holds the text, once it is in view."""
        return self.js(
            f"""(() => {{
              const nodes = [...document.querySelectorAll({json.dumps(selector)})];
              const node = nodes.find((node) => node.textContent.includes({json.dumps(text)}));
              node.scrollIntoView({{ block: "nearest" }});
              return node.getBoundingClientRect().toJSON();
            }})()"""
        )

    def click(self, selector, text=""):
        box = self.box(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def tap(self, selector, text=""):
        box = self.box(selector, text)
        self.tap_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def overflows(self):
        return self.js("document.documentElement.scrollWidth > document.documentElement.clientWidth")


class ChromiumTab(Tab):
    def __init__(self, browser):
        self.noise, self._address, self._page = [], None, browser.new_page(has_touch=True)
        self._page.on(
            "request", lambda request: request.url == self._address or self.noise.append(request.url)
        )
        for event in ("console", "pageerror"):
            self._page.on(event, lambda message: self.noise.append(str(message)))
        self._page.on("dialog", lambda dialog: (self.noise.append("dialog"), dialog.dismiss()))
        self.js, self.click_at, self.press = (
            self._page.evaluate,
            self._page.mouse.click,
            self._page.keyboard.press,
        )
        self.tap_at = self._page.touchscreen.tap

    def open(self, path, width=1280, height=1000):
        self._address = path.as_uri()
        self._page.set_viewport_size({"width": width, "height": height})
        self._page.goto(self._address)
        return self

    def picture(self, path):
        self._page.screenshot(path=path)


class FirefoxTab(Tab):
    def __init__(self, socket):
        self.noise, self._address, self._socket, self._numbers = [], None, socket, count()
        self._call("session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "dismiss"}})
        self._context = self._call("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"]
        self._call("session.subscribe", events=events, contexts=[self._context])
        self._call("script.addPreloadScript", functionDeclaration=_TELL_REFUSALS)

    def _call(self, method, **params):
        self._socket.send(
            json.dumps({"id": (number := next(self._numbers)), "method": method, "params": params})
        )
        while (message := json.loads(self._socket.recv(60))).get("id") != number:
            told = message["params"]
            heard = told.get("request", {}).get("url") or told.get("text") or "dialog"
            if heard != self._address and not heard.startswith("data:font/"):  # Firefox's own marker font
                self.noise.append(heard)
        assert message["type"] == "success", message
        return message["result"]

    def open(self, path, width=1280, height=1000):
        self._address = path.as_uri()
        self._call(
            "browsingContext.setViewport", context=self._context, viewport={"width": width, "height": height}
        )
        self._call("browsingContext.navigate", context=self._context, url=self._address, wait="complete")
        return self

    def js(self, expression):
        wrapped = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        done = self._call(
            "script.evaluate", expression=wrapped, target={"context": self._context}, awaitPromise=True
        )
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])

    def _act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def click_at(self, x, y):
        presses = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._act("pointer", {"type": "pointerMove", "x": round(x), "y": round(y)}, *presses)

    def tap_at(self, x, y):
        presses = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        actions = [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses]
        finger = {
            "type": "pointer",
            "id": "finger",
            "parameters": {"pointerType": "touch"},
            "actions": actions,
        }
        self._call("input.performActions", context=self._context, actions=[finger])
        self.js("new Promise((done) => setTimeout(done, 100))")  # the click comes after the touch

    def press(self, key):
        self._act("key", *({"type": kind, "value": _KEYS.get(key, key)} for kind in ("keyDown", "keyUp")))

    def picture(self, path):
        path.write_bytes(
            base64.b64decode(self._call("browsingContext.captureScreenshot", context=self._context)["data"])
        )


@contextlib.contextmanager
def chromium():
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def _driver_address(profile):
    with contextlib.suppress(OSError, ValueError):
        return "ws://{ws_host}:{ws_port}/session".format(
            **json.loads((profile / "WebDriverBiDiServer.json").read_text())
        )


@contextlib.contextmanager
def firefox_tab(profile):
    """It resolves no host's name, so Firefox's own services reach nobody."""
    command = [require("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    environment = {"HOME": str(profile), "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as firefox:
        try:
            with connect(
                eventually(lambda: _driver_address(profile), 90), max_size=None, proxy=None
            ) as socket:
                yield FirefoxTab(socket)
        finally:
            firefox.terminate()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_browser(request, tmp_path_factory):
    if request.param == "firefox":
        with firefox_tab(tmp_path_factory.mktemp("firefox")) as tab:
            yield tab
    else:
        with chromium() as browser:
            yield ChromiumTab(browser)


@pytest.fixture
def tab(any_browser):
    """A test that uses it runs in both browsers, and fails on any noise."""
    any_browser.noise.clear()
    yield any_browser
    any_browser.js("new Promise((done) => setTimeout(done, 20))")
    assert any_browser.noise == []
