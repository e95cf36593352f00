"""The Model page: a pasted network beside its maps."""

import re

from playwright.sync_api import expect

from tests.models.trace.pastes import NET, module
from tests.ui.browser.driving import SCREEN, select
from tests.ui.browser.test_state import shows

CODE = "Your network"
MARKED_LINES = """(area) => [...decodeURIComponent(area.style.backgroundImage).matchAll(/<rect y="(\\d+)" width="4"/g)]
    .map((found) => found[1] / 20 + 1)"""


def click_line(user, line):
    user.field(CODE).click(position={"x": 120, "y": 20 * line - 2})


def visit(user, name):
    user.page.get_by_text(name, exact=True).click()
    user.wait()


def test_from_the_wrong_linear_to_its_fix_and_a_pool_in_explore(distant_user):
    user, page = distant_user, distant_user.page
    user.open("model")
    shows(user, ".pv-other", "Write nn.Linear(576, 10).")
    for part in (page.locator(".pv-network"), user.field(CODE)):
        assert (box := part.bounding_box())["y"] + box["height"] <= SCREEN["height"]
    # These are read sooner than the server could answer.
    click_line(user, 10)
    assert "conv1: Conv2d" in page.locator(".pv-layer").inner_text()
    page.locator('[data-row="3"]').click()
    assert user.field(CODE).evaluate(MARKED_LINES) == [12, 5]
    page.keyboard.press("ArrowUp")
    assert user.field(CODE).evaluate(MARKED_LINES) == [11, 6]
    page.wait_for_url("**row=2*")
    page.keyboard.press("Enter")
    shows(user, "h2", "Max pool: 1 × 8 × 30 × 30 → 1 × 8 × 15 × 15")
    assert (user.query["shape"], user.query["framework"]) == ("1x8x30x30", "pytorch")
    user.go("back")
    shows(user, ".pv-layer", "1 × 8 × 30 × 30 → 1 × 8 × 15 × 15")
    user.paste(CODE, user.field(CODE).input_value().replace("16 * 8 * 8", "576"))
    shows(user, ".pv-same", "Output: 1 × 10.")


def test_the_page_asks_and_a_stop_keeps_the_layers_so_far(user):
    user.open("model")
    user.paste(CODE, "nn.max_pool(x, 2, 2, 'SAME')")
    user.press("Framework", "TensorFlow")
    shows(user, ".pv-cause", "What is the input's shape?")
    user.press("Type it above, or take a usual one", "1 × 32 × 32 × 3")
    shows(user, ".pv-cause", "Output: 1 × 16 × 16 × 3.")
    user.paste(CODE, module("x = F.max_pool2d(x, 2)\nreturn elsewhere.layer(x)"))
    shows(user, ".pv-none", "Stopped at line 7.")
    expect(user.page.locator("[data-row]")).to_have_count(3)
    expect(user.page.locator(".pv-same")).to_have_count(0)


def test_rows_that_are_scrolled_out_of_sight_are_counted(user):
    user.open("model")
    user.paste(CODE, module("for _ in range(23):\n    x = x.relu()\nreturn x.view(7)") + "M()(torch.ones(1, 1, 2, 2))")
    shows(user, ".pv-other", "Line 8")
    for top, words in ((0, r"^Scroll for \d+ more rows$"), (9999, "^$")):
        user.page.locator(".pv-rows").evaluate("(list, top) => { list.scrollTop = top; }", top)
        expect(user.page.locator(".pv-key")).to_have_attribute("data-more", re.compile(words))


def test_a_large_network_unfolds_and_a_long_one_outlasts_other_pages(user):
    user.open("model")
    select(user.page, "Example", "ResNet-50")
    user.page.get_by_role("option", name="layer2").click()
    expect(user.page.locator("[data-row]")).to_have_count(16)
    user.go("reload")
    expect(user.page.locator("[data-row]")).to_have_count(16)
    long = NET + "# a remark\n" * 600
    user.paste(CODE, long)
    expect(user.page.get_by_text("A link cannot hold")).to_be_visible()
    visit(user, "Check")
    visit(user, "Model")
    expect(user.field(CODE)).to_have_value(long)
    user.go("back")
    user.go("back")
    expect(user.field(CODE)).to_have_value(long)
    user.go("back")
    expect(user.field("Example")).to_have_value("ResNet-50")
    select(user.page, "Example", "Your own network")
    expect(user.field(CODE)).to_have_value(long)


def test_check_sends_several_pools_to_model(user):
    user.open("check")
    user.page.get_by_label("A PyTorch, Keras").fill(NET)
    user.page.get_by_label("A PyTorch, Keras").blur()
    user.page.get_by_role("button", name="Trace it on Model").click()
    expect(user.field(CODE)).to_have_value(NET)


def test_back_returns_to_text_that_was_typed_just_before_leaving(user):
    for text, latency, ms in (("max 3", 0, 0), ("max 4", 0.2, 100)):
        user.proxy.latency = latency
        user.open("model")
        user.field(CODE).fill(text)
        user.page.get_by_role("link", name="Compare").click(delay=ms)
        user.page.wait_for_url("**/compare*")
        user.go("back")
        expect(user.field(CODE)).to_have_value(text)
