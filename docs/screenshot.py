"""Makes the screenshots of Explore and Model: `python -m docs.screenshot`."""

from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from poolviz.ui.state.examples import EXAMPLES
from poolviz.ui.state.links import encode
from tests.ui.browser.driving import SCREEN, launch, serving

with sync_playwright() as playwright, serving() as url:
    page = launch(playwright).new_page(viewport=SCREEN)
    page.goto(url + "/?" + urlencode(encode(EXAMPLES["Ceil mode's last window"].view)))
    page.wait_for_selector(".pv-formula b")
    page.wait_for_timeout(2000)
    page.screenshot(path=Path(__file__).with_name("explore.png"))
    page.goto(url + "/model")
    page.wait_for_selector(".pv-layer b")
    page.wait_for_timeout(2000)
    page.screenshot(path=Path(__file__).with_name("model.png"))
