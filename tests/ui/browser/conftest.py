import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ui.browser.driving import SCREEN, User, launch, serving
from tests.ui.browser.latency import SlowProxy

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        if not (chromium := launch(playwright)):
            report = pytest.fail if os.environ.get("CI") else pytest.skip
            report("Browser tests need Chromium: put it on PATH, or run `playwright install chromium`.")
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def address(browser):
    with serving() as url:
        yield url


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request to another host."""
    context = browser.new_context(viewport=SCREEN)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    local = ("http://127.0.0.1:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def user(page, address):
    with SlowProxy(address, latency=0) as proxy:
        yield User(page, proxy)


@pytest.fixture
def distant_user(user):
    user.proxy.latency = 0.2
    return user
