import re

from playwright.sync_api import expect

from tests.ui.browser.driving import choose, select

CEIL = "op=max&framework=pytorch&shape=3x3&data=ramp&kernel=2&stride=2&padding=1&ceil_mode=true"


def test_two_groups_stand_side_by_side_with_the_cause(page, address):
    page.goto(f"{address}/compare?{CEIL}&between=pytorch,mnn")
    expect(page.locator(".pv-cause")).to_contain_text("PyTorch drops it and MNN keeps it")
    expect(page.locator(".pv-differs")).to_have_count(5)
    page.locator('[data-window="1,1"]').first.hover()
    expect(page.locator(".pv-formula")).to_have_text(["out[1, 1] = max(5, 6, 8, 9) = 9"] * 2)
    page.locator('[data-window="2,2"]').hover()
    expect(page.locator(".pv-formula").first).to_have_text("There is no out[2, 2] here.")
    select(page, "Right", "Caffe")
    expect(page.locator(".pv-cause")).to_contain_text("the same answer on every finite input")


def test_a_hidden_difference_comes_with_data_that_shows_it(page, address):
    page.goto(f"{address}/compare?op=max&shape=4x4&kernel=3&stride=1&padding=1&between=mnn,mnn/coreml")
    expect(page.locator(".pv-cause")).to_contain_text("This data hides it")
    page.get_by_role("button", name="Use data that shows it").click()
    expect(page.locator(".pv-differs")).to_have_count(24)


def test_the_layer_follows_from_explore_to_every_tab(page, address):
    page.goto(f"{address}/?{CEIL}")
    expect(page.locator(".pv-chips")).to_contain_text("MNN: 3 × 3")
    page.get_by_role("button", name="MNN: 3 × 3").click()
    expect(page.locator(".pv-title")).to_contain_text(["PyTorch: 2 × 2", "MNN: 3 × 3"])
    expect(page.get_by_text("On the right")).to_be_visible()
    expect(page.locator("[aria-current=page]")).to_have_text("Compare")
    choose(page, "Part", "Input sizes")
    expect(page.locator(".js-plotly-plot")).to_contain_text("≠ 3×3")
    choose(page, "Part", "OpenCV's back ends")
    expect(page.locator(".pv-table tr", has_text="CUDA").first).to_contain_text("undefined")
    choose(page, "Part", "Code")
    expect(page.locator("pre")).to_contain_text("ceil_mode=True")
    choose(page, "Code for", "Caffe")
    expect(page.locator("pre")).to_contain_text("pad_h: 1 pad_w: 1")


def test_where_all_agree_one_click_opens_a_layer_where_they_differ(user):
    user.open("compare?op=max&shape=6x6&kernel=2&stride=2")
    expect(user.page.locator("h2")).to_contain_text("agree")
    user.page.get_by_role("button", name="Input 7 × 7, padding 1 and ceil mode").click()
    expect(user.page.locator(".pv-cause")).to_contain_text("A dropped window")
    expect(user.page.locator(".pv-nearby")).to_have_count(0)
    user.go("back")
    expect(user.page.locator("h2")).to_contain_text("agree")

    user.visit("?op=max&framework=pytorch&shape=6x6&kernel=2")
    expect(user.page.locator(".pv-chips")).to_contain_text("Differs by default in ONNX")
    expect(user.page.locator(".pv-chips .pv-other")).to_have_count(0)

    user.visit("?op=max&framework=tensorflow&shape=6x6&kernel=3&stride=2&padding=same")
    user.page.get_by_role("button", name="No answer in PyTorch").click()
    expect(user.page.locator(".pv-cause")).to_contain_text(re.compile("From TensorFlow.*PyTorch refuses these options"))
    expect(user.page.locator("h2")).to_have_text(re.compile(r"agree, and \d+ refuse$"))
    expect(user.page.locator("pre")).to_contain_text("ceil_mode=True")
    user.page.get_by_text("Do without ceil mode").click()
    expect(user.page.locator("pre")).not_to_contain_text("ceil_mode=True")

    user.visit("?op=max&framework=pytorch&shape=6x6&kernel=3&stride=2&padding=same")
    user.page.get_by_role("button", name="Port it from TensorFlow").click()
    expect(user.page.locator("pre")).to_contain_text("F.max_pool2d")


def test_a_pinned_layer_stays_while_the_other_changes(page, address):
    page.goto(f"{address}/?op=max&shape=5x5&kernel=2")
    page.get_by_role("button", name="Pin").click()
    expect(page.locator(".pv-title")).to_have_count(2)
    choose(page, "Rounding", "Ceil")
    expected = ["Pinned max pool: 2 × 2", "Current max pool, ceil mode: 3 × 3, of which 5 differ"]
    expect(page.locator(".pv-title")).to_have_text(expected)
    page.wait_for_url("**ceil_mode=true**")
    page.reload()
    expect(page.locator(".pv-title")).to_have_text(expected)
