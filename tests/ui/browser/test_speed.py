import re

import pytest
from playwright.sync_api import expect

from poolviz.engines.cuda import device
from tests.ui.browser.driving import unfold

pytestmark = pytest.mark.skipif(not device.why_unavailable(), reason="this is about a server with no GPU")


def test_timing_a_layer(page, address):
    page.goto(address + "/speed?v=1&shape=6x6&kernel=2&tab=64K&op=max")
    page.get_by_role("button", name="Time it").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(2, timeout=90_000)
    expect(page.locator(".legendtext", has_text="Memory floor")).to_be_visible()
    expect(page.locator(".annotation-text")).to_have_text(re.compile(r"Your input, 6 × 6: [\d.]+ [µm]s"))
    expect(page.get_by_role("row", name="Plain NumPy").get_by_role("cell").last).to_have_text("0")
    expect(page.get_by_text("No GPU is timed")).to_be_visible()


def test_the_gpu_cannot_be_chosen_and_never_falls_back(page, address):
    page.goto(address)
    unfold(page, "Engine: CPU")
    expect(page.get_by_role("radio", name="GPU (CuPy)")).to_be_disabled()
    expect(page.get_by_text("The GPU engine needs")).to_be_visible()
    page.goto(address + "/?v=1&shape=6x6&kernel=2&engine=gpu&op=max")
    expect(page.get_by_role("heading", name="This layer does not run")).to_be_visible()
    page.get_by_role("button", name="Use the CPU").click()
    expect(page.locator(".pv-formula")).to_be_visible()
