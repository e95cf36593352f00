import os
import re
from contextlib import ExitStack
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ui.browser.driving import SCREEN, User, launch
from tests.ui.browser.latency import SlowProxy

expect.set_options(timeout=20_000)
# What these set outlasts a navigation, so a tab that has met one is not used again.
LASTING = re.compile("on|(add_init|emulate|expose|grant|new|route|set_default|set_offline|set_viewport).*")


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        if not (chromium := launch(playwright, "--disable-gpu")):
            report = pytest.fail if os.environ.get("CI") else pytest.skip
            report("Browser tests need Chromium: put it on PATH, or run `playwright install chromium`.")
        yield chromium
        chromium.close()


class Tab:
    """A tab that notes script errors, and requests to another host."""

    def __init__(self, browser):
        self.page, self.faults = browser.new_context(viewport=SCREEN).new_page(), []
        self.devtools = self.page.context.new_cdp_session(self.page)
        local = ("http://127.0.0.1:", "data:", "blob:")
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("request", lambda request: request.url.startswith(local) or self.faults.append(request.url))

    def clear(self):
        if self.page.url.startswith("http"):
            self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.goto("about:blank")
        self.page.mouse.up()
        self.page.mouse.move(0, 0)
        self.devtools.send("Page.resetNavigationHistory")


@pytest.fixture(scope="session")
def spare_tabs():
    """A new tab takes three times as long to load the app as one that has its scripts compiled."""
    return []


@pytest.fixture
def page(browser, spare_tabs, request):
    """A blank tab with no history. Fails the test on a script error, or on a request to another host."""
    tab, failures = spare_tabs.pop() if spare_tabs else Tab(browser), request.session.testsfailed
    with ExitStack() as stack:
        spies = [
            stack.enter_context(mock.patch.object(each, name, wraps=getattr(each, name)))
            for each in (tab.page, tab.page.context)
            for name in filter(LASTING.fullmatch, dir(each))
        ]
        yield tab.page
    if tab.faults or request.session.testsfailed > failures or any(spy.called for spy in spies):
        tab.page.context.close()
    else:
        tab.clear()
        spare_tabs.append(tab)
    assert not tab.faults


@pytest.fixture(scope="session")
def proxy(address):
    with SlowProxy(address, latency=0) as proxy:
        yield proxy


@pytest.fixture
def user(page, proxy):
    proxy.latency, proxy.is_answered = 0, False
    return User(page, proxy)


@pytest.fixture
def distant_user(user):
    user.proxy.latency = 0.2
    return user
