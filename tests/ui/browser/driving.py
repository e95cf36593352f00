"""A real server and a real browser, for tests and benchmarks."""

import contextlib
import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from urllib.parse import parse_qsl, urlsplit

import numpy as np

SCREEN = {"width": 1366, "height": 768}
POOLVIZ_APP = (sys.executable, "-m", "poolviz", "app", "--no-browser", "--port")
IS_IDLE = """async () => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done, 20)));
  const has = (selector) => document.querySelector(selector) !== null;
  return has('[data-test-script-state="notRunning"] h2') && !has("[data-testid=stSkeleton]");
}"""


@contextlib.contextmanager
def serving(command=POOLVIZ_APP, cwd=None, **environment):
    """Yields the address of a server that `command`, with a port added, starts."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log, tempfile.TemporaryDirectory() as elsewhere:
        server = subprocess.Popen(
            [*command, str(port)], cwd=cwd or elsewhere, env=os.environ | environment, stdout=log, stderr=log
        )
        try:
            _wait_for(port, server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
            server.wait()
            log.seek(0)
            output = log.read()
            assert "Traceback" not in output, output[-5000:]


def _wait_for(port, server):
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.03)
    raise RuntimeError("The server did not start.")


def launch(playwright, *flags):
    """The Chromium on PATH, or else Playwright's own. None if there is neither."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", playwright.chromium.executable_path)
    path = next(filter(None, map(shutil.which, names)), None)
    return path and playwright.chromium.launch(executable_path=path, args=["--disable-background-networking", *flags])


def choose(page, group, option):
    page.get_by_role("radiogroup", name=group, exact=True).get_by_text(option, exact=True).click()


def select(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def enter(page, label, value):
    field = page.get_by_label(label, exact=True)
    field.fill(str(value))
    field.press("Enter")


def unfold(page, label):
    page.locator("summary", has_text=label).click()


class User:
    """Acts on a page behind a `SlowProxy`. Only `open`, `go` and `wait` wait for the server."""

    def __init__(self, page, proxy):
        self.page, self.proxy = page, proxy

    def wait(self):
        deadline, quiet = time.monotonic() + 90, 0
        while quiet < 2:
            assert time.monotonic() < deadline, "The page never came to rest."
            quiet = quiet + 1 if self.page.evaluate(IS_IDLE) and self.proxy.is_quiet() else 0

    def open(self, link):
        self.page.goto(f"{self.proxy.address}/{link}")
        self.wait()

    def visit(self, link):
        """Opens a link as Forward would, which spares loading the app again."""
        if self.page.url == "about:blank":
            return self.open(link)
        self.proxy.is_answered = False
        arrive = (
            "History.prototype.pushState.call(history, null, '', url); dispatchEvent(new PopStateEvent('popstate'))"
        )
        self.page.evaluate(f"(url) => {{ {arrive} }}", f"/{link}")
        return self.wait()

    def go(self, where):
        """`back`, `forward` or `reload`, between two rests."""
        self.wait()
        getattr(self.page, where if where == "reload" else f"go_{where}")()
        self.wait()

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def type(self, label, text):
        """Over what the field holds, and with no Enter."""
        self.field(label).select_text()
        for key in text:
            self.page.keyboard.press("Tab" if key == "\t" else key)

    def paste(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()

    def press(self, group, option, ms=150):
        self.page.get_by_role("radiogroup", name=group, exact=True).get_by_text(option, exact=True).click(delay=ms)

    def upload(self, name, array, within="body"):
        np.save(content := io.BytesIO(), array)
        file = {"name": name, "mimeType": "", "buffer": content.getvalue()}
        field = self.page.locator(f"{within} input[type=file]").element_handle()
        field.set_input_files(file)
        # The app lets go of an upload once it has read it.
        self.page.wait_for_function("(field) => !field.isConnected", arg=field, timeout=90_000)
        self.wait()
