"""Keyboards, screen readers, dark mode and phones."""

import os
import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.ui.browser.driving import SCREEN, choose, unfold

AXE = Path(sys.prefix) / "node_modules/axe-core/axe.min.js"
OURS = '[data-testid="stHtml"], [data-testid="stBidiComponentIsolated"], summary'
LAYER = "shape=5x6&kernel=3&stride=2&padding=1&ceil_mode=true"
VIEWS = [
    *("", f"?{LAYER}&show=mask&data=ties", "?shape=99x99&kernel=3&show=coverage", f"?{LAYER}&pinned_kernel=2"),
    "?shape=1x3x40x50&data=harbour&kernel=4&show=picture",
    *(
        "learn",
        "learn?lesson=regions",
        "regions",
        "regions?op=roi_align&tab=beside",
        "gradients",
        "gradients?tab=unpool",
    ),
    *(
        f"compare?{LAYER}&op=avg",
        "compare?tab=opencv",
        "check",
        "check?tab=reverse",
        "check?tab=vectors",
        "model",
        "model?stack=nn.MaxPool2d(2),nn.Linear(size,2)",
        "model?tab=onnx",
        "speed",
    ),
    "check?tab=output&shape=4x4&kernel=2&mine_shape=2x2&mine_values=1_2_3_4",
]


# Pictures and charts are loaded, and drawn, after the page has come to rest.
IS_DRAWN = """() => !document.querySelector("[data-testid=stSkeleton], [data-stale=true]") &&
  [...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")].every((host) => {
    const scheme = host.shadowRoot?.querySelector(".pv")?.style.colorScheme;
    return host.shadowRoot?.querySelector("svg") &&
      (!scheme || matchMedia(`(prefers-color-scheme: ${scheme})`).matches);
  })"""


def settled(page, url):
    page.goto(url)
    expect(page.locator('[data-test-script-state="notRunning"] h2')).to_have_count(1)
    page.wait_for_function(IS_DRAWN)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious_in_our_components(user, page, theme):
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` installs axe-core, if npm is there.")
    page.emulate_media(color_scheme=theme)
    page.add_init_script(path=AXE)
    options = {"resultTypes": ["violations"]}
    if theme == "dark":  # the themes differ in nothing but their colours
        options["runOnly"] = ["color-contrast", "link-in-text-block"]
    faults = []
    for view in VIEWS:
        user.visit(view)
        assert page.locator("[aria-current=page]").inner_text().lower() == (view.partition("?")[0] or "explore")
        if view == "model?tab=onnx":
            page.get_by_role("button", name="Open the example").click()
            expect(page.locator(".pv-row").first).to_be_visible()
        page.wait_for_function(IS_DRAWN)
        report = page.evaluate("([selector, options]) => axe.run(selector, options)", [OURS, options])
        assert report["passes"], view
        serious = [each for each in report["violations"] if each["impact"] in ("serious", "critical")]
        faults += [
            (view, each["id"], n["html"][:90], n["failureSummary"][27:]) for each in serious for n in each["nodes"]
        ]
    assert not faults, "\n".join(map(str, faults))


def tab_to(page, selector):
    for _ in range(120):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return
    pytest.fail(f"Tab never reaches {selector}.")


def test_the_keyboard_changes_a_layer_and_a_cell_and_each_window_is_announced(page, address):
    settled(page, f"{address}/?shape=4x4&data=ramp&kernel=2&stride=2&op=max")
    tab_to(page, 'input[aria-label="Input size"]')
    page.keyboard.press("ArrowUp")
    expect(page.locator("h2")).to_contain_text("5 × 5")
    tab_to(page, ".pv-input")
    for key in ("ArrowRight", "9", "9", "Enter"):
        page.keyboard.press(key)
    tab_to(page, ".pv-output")
    announced = page.locator(".pv-arithmetic[role=status][aria-live=polite]")
    for key, words in (("ArrowDown", "max(11, 12, 16, 17) = 17"), ("ArrowUp", "max(99, 2, 6, 7) = 99")):
        page.keyboard.press(key)
        expect(announced).to_contain_text(words)


def test_the_keyboard_moves_and_resizes_a_box(page, address):
    settled(page, f"{address}/regions?shape=8x8&output_size=2&rois=0,1,1,4,4&op=roi")
    tab_to(page, ".pv-box")
    for key in ("ArrowRight", "ArrowRight", "Shift+ArrowDown", "Shift+ArrowDown"):
        page.keyboard.press(key)
    page.wait_for_url("**rois=0%2C2%2C1%2C5%2C5*")


def test_all_eight_pages_stand_in_the_narrowest_top_bar(page, address):
    page.set_viewport_size({"width": 769, "height": 700})
    settled(page, f"{address}/speed")
    expect(page.get_by_test_id("stTopNav").get_by_role("link")).to_have_count(8)  # which leaves out those folded away
    expect(page.locator("[aria-current=page]")).to_have_text("Speed")


def test_nothing_moves_by_itself_for_one_who_asks_for_less_motion(page, address):
    page.emulate_media(reduced_motion="reduce")
    settled(page, address)
    moving = """[...document.querySelectorAll('*')].map((each) => getComputedStyle(each))
        .filter((style) => parseFloat(style.transitionDuration) > 0.01 || parseFloat(style.animationDuration) > 0.01)"""
    assert page.evaluate(f"{moving}.length") == 0
    expect(page.get_by_role("button", name="Play")).to_be_visible()


@pytest.mark.parametrize("view", ["", "learn?lesson=size&step=1"])
def test_a_phone_shows_the_whole_picture_and_answers_a_tap(browser, address, view):
    phone = {"width": 375, "height": SCREEN["height"]}
    with browser.new_context(viewport=phone, has_touch=True, is_mobile=True) as context:
        settled(page := context.new_page(), f"{address}/{view}")
        expect(page.locator(".pv")).to_have_attribute("style", re.compile(r"--pv-width:[23]\d\dpx"))
        if view:  # a question about the size draws no outputs until it is answered
            page.get_by_role("button", name="Show me").tap()
            expect(page.locator(".pv-formula")).to_contain_text("max(")
        last = page.locator("[data-window]").last
        last.tap()
        expect(page.locator(".pv-formula")).to_contain_text(
            f"out[{last.get_attribute('data-window').replace(',', ', ')}]"
        )
        for part in (".pv-stage", '[data-testid="stMain"]'):
            assert page.locator(part).evaluate("each => each.scrollWidth <= each.clientWidth"), part


def test_a_phone_has_the_main_controls_with_the_picture_and_says_why_a_paste_is_refused(browser, address):
    with browser.new_context(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True) as context:
        (page := context.new_page()).goto(address)
        dock = page.locator(".st-key-dock")
        dock.get_by_role("button", name="Increment").tap()
        expect(page.locator("h2")).to_have_text("Max pool: 6 × 6 → 2 × 2")
        choose(dock, "Setting", "Rounding")
        choose(dock, "Rounding", "Ceil")
        expect(page.locator("h2")).to_have_text("Max pool: 6 × 6 → 3 × 3")
        for part in (dock, page.locator(".pv-input"), page.get_by_test_id("stMainMenu")):
            expect(part).to_be_in_viewport(ratio=1)
        page.get_by_test_id("stExpandSidebarButton").tap()
        unfold(page, "Data")
        page.get_by_label("Paste a matrix").fill("1 2\n3 x")
        page.get_by_role("button", name="Use these numbers").tap()
        reason = page.get_by_test_id("stSidebar").get_by_text("Row 2, column 2: 'x' is not a number")
        expect(reason).to_be_in_viewport(ratio=1)
        page.get_by_role("link", name="Compare").tap()
        expect(page.locator("h2")).to_contain_text("frameworks")
        expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
        expect(page.get_by_text("is not a number")).to_have_count(0)
