"""The main path in Firefox. Playwright drives only its own build of it, so this speaks WebDriver to geckodriver."""

import http.client
import json
import shutil
import time
from urllib.parse import urlsplit

import pytest

from tests.ui.browser.driving import SCREEN, serving

DRIVER = shutil.which("firefox") and shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not DRIVER, reason="needs firefox and geckodriver on PATH")
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}
# The box of the first match that is drawn, in the page or in a picture.
FIND = """const [selector, words] = arguments;
const hosts = [...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")];
const found = [document, ...hosts.flatMap((host) => host.shadowRoot ?? [])]
  .flatMap((root) => [...root.querySelectorAll(selector)])
  .find((each) => each.textContent.includes(words) && each.getClientRects().length);
const isIdle = document.querySelector("[data-test-script-state=notRunning]:not(:has([data-testid=stSkeleton]))");
return isIdle && found?.getBoundingClientRect().toJSON();"""


class Firefox:
    def __init__(self, driver):
        self.connection, self.path = http.client.HTTPConnection(urlsplit(driver).netloc, timeout=120), "/session"
        options = {"args": ["-headless"], "prefs": OFFLINE}
        self.path += "/" + self.ask("", capabilities={"alwaysMatch": {"moz:firefoxOptions": options}})["sessionId"]

    def ask(self, command, method="POST", **body):
        self.connection.request(method, self.path + command, json.dumps(body) if body else None)
        answer = self.connection.getresponse()
        value = json.load(answer)["value"]
        assert answer.status == 200, value
        return value

    def find(self, selector, words=""):
        """Waits for it, and gives its box."""
        deadline = time.monotonic() + 60
        while not (box := self.ask("/execute/sync", script=FIND, args=[selector, words])):
            assert time.monotonic() < deadline, f"No {selector} says {words!r}."
            time.sleep(0.1)
        return box

    def at(self, selector, words="", across=0.5, down=0.5):
        box = self.find(selector, words)
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        return {"type": "pointerMove", "x": round(x), "y": round(y)}

    def mouse(self, *actions):
        self.ask("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def drag(self, start, *later):
        self.mouse(start, {"type": "pointerDown", "button": 0}, *later, {"type": "pointerUp", "button": 0})

    def click(self, *place):
        self.drag(self.at(*place))

    def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.ask("/actions", actions=[{"type": "key", "id": "keys", "actions": keys}])


@pytest.fixture
def firefox():
    with serving([DRIVER, "--port"]) as driver:
        firefox = Firefox(driver)
        try:
            firefox.ask("/window/rect", width=SCREEN["width"], height=SCREEN["height"] + 100)
            yield firefox
        finally:
            firefox.ask("", "DELETE")


def test_from_a_layer_to_its_differences_and_a_photograph(firefox, address):
    firefox.ask("/url", url=f"{address}/?op=max&framework=pytorch&shape=5x5&data=ramp&kernel=2&stride=2")
    firefox.mouse(firefox.at('[data-window="1,1"]'))
    firefox.find(".pv-formula", "out[1, 1] = max(13, 14, 18, 19) = 19")
    firefox.click('[data-at="0,0"]')
    firefox.type("99\ue007")  # Enter
    firefox.find('[data-window="0,0"]', "99")
    firefox.click(".st-key-Rounding button", "Ceil")
    firefox.find("h2", "5 × 5 → 3 × 3")
    firefox.click(".st-key-Padding [data-testid=stNumberInputStepUp]")
    firefox.click(".pv-chips button", "MNN: 4 × 4")
    firefox.find(".pv-cause", "A dropped window")
    firefox.find("[aria-current=page]", "Compare")
    firefox.ask("/execute/sync", script="history.back()", args=[])
    firefox.find("h2", "5 × 5 → 3 × 3")

    firefox.ask("/url", url=f"{address}/?op=max&shape=4x4&data=ramp&kernel=2&stride=1")
    firefox.mouse(firefox.at('[data-window="0,0"]'))
    firefox.drag(firefox.at('[data-handle="kernel"]'), firefox.at('[data-at="2,2"]', "", 1, 1))
    firefox.find("h2", "4 × 4 → 2 × 2")
    firefox.find('[data-window="0,0"]', "11")

    firefox.ask("/url", url=f"{address}/?op=max&shape=1x3x40x40&data=harbour&kernel=2&show=picture")
    photograph = ".pv-photographs figure:last-child svg"
    firefox.drag(firefox.at(photograph, "", 0.25, 0.25), firefox.at(photograph, "", 0.75, 0.75))
    firefox.find(".pv-zoom", "Rows 10 to 29, columns 10 to 29")
    firefox.click(photograph, "", 0.125, 0.825)
    firefox.find(".pv-formula", "out[13, 6]")
