from playwright.sync_api import expect

from tests.ui.browser.driving import choose

BOX = "op=roi&shape=8x8&data=ramp&output_size=2&rois=0,0,0,3,3"


def drag(page, handle, right, down):
    """By that many cells."""
    cell = (
        page.locator('[data-at="0,1"] rect').bounding_box()["x"]
        - page.locator('[data-at="0,0"] rect').bounding_box()["x"]
    )
    box = page.locator(handle).first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right * cell, y + down * cell, steps=4)
    page.mouse.up()


def test_dragging_a_box_gives_new_bins_and_values(page, address):
    page.goto(f"{address}/regions?{BOX}")
    outputs, columns = page.locator("[data-window]"), page.locator(".pv-card").last
    expect(outputs).to_have_text(["10", "12", "26", "28"])
    expect(page.locator(".pv-chips")).to_be_visible()
    drag(page, '[data-at="1,1"]', 2, 1)
    expect(outputs).to_have_text(["20", "22", "36", "38"])
    expect(columns).to_contain_text("2 to 3 | 4 to 5")
    drag(page, '[data-grip="3"]', 2, 0)
    expect(columns).to_contain_text("2 to 4 | 5 to 7")
    page.locator(".pv-box").focus()
    page.keyboard.press("ArrowLeft")
    page.wait_for_url("**rois=0%2C1.5%2C1%2C6.5%2C4**")


def test_a_link_to_boxes_opens_on_regions_and_each_page_keeps_its_layer(page, address):
    page.goto(f"{address}/?{BOX}")
    expect(page.locator("h2")).to_have_text("ROI max pool: 1 box on 8 × 8 → 2 × 2")
    page.get_by_role("link", name="Explore").click()
    expect(page.locator("h2")).to_have_text("Max pool: 8 × 8 → 4 × 4")
    page.get_by_role("link", name="Regions").click()
    choose(page, "Kind", "PSROI")
    expect(page.locator("[data-window]").last).to_contain_text("ch 3")
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".pv-cause")).to_contain_text("rounds, then scales")


def test_a_box_is_followed_from_the_image_to_the_output(page, address):
    page.goto(f"{address}/regions")
    formula = page.locator(".pv-formula")
    expect(formula).to_have_text("Rows: 3 to 19; columns: 5 to 25")
    expect(page.locator(".pv-chips")).to_be_visible()
    drag(page, '[data-grip="0"]', 1, 0)  # a cell of the map is four pixels of the image
    expect(formula).to_have_text("Rows: 3 to 19; columns: 9 to 25")
    for text in ("columns: 2.25 to 6.25", "columns: 2 to 6", "columns: 2 to 3 | 3 to 5 | 5 to 6", "out[0, 0] = max("):
        page.get_by_role("button", name="Next stage").click()
        expect(formula).to_contain_text(text)
        expect(formula).to_be_in_viewport()


def test_gradients_open_on_a_tie_unless_a_layer_is_set(page, address):
    page.goto(f"{address}/gradients")
    expect(page.locator(".pv-sentence")).to_contain_text("2 cells tie")
    expect(page.locator(".pv-legend")).to_contain_text("sum of several")
    page.goto(f"{address}/gradients?op=max&shape=6x6&data_seed=3&kernel=2&stride=2&data=ones&tab=check")
    expect(page.locator(".pv-cause")).to_contain_text("For 36 cells")
    expect(page.get_by_text("These are the first 6 of the 36 marked cells.")).to_be_visible()


def test_gradients_follow_hover_and_edits(page, address):
    page.goto(f"{address}/gradients?op=max&shape=1x3&values=1_9_2&data=own&kernel=1x2&stride=1")
    formula = page.locator(".pv-formula")
    expect(formula).to_have_text("dy[0, 0] = 1 sends 1 to x[0, 1]")
    page.locator('[data-window="0,1"]').dblclick()
    page.keyboard.type("7\n")
    page.wait_for_url("**upstream_edits**")
    page.locator('[data-at="0,1"]').hover()
    expect(formula).to_have_text("dx[0, 1] = 1 + 7 = 8")


def test_the_check_explains_a_tie_and_unpooling_its_size(page, address):
    page.goto(f"{address}/gradients?op=max&shape=2x3&values=5_5_1_1_2_3&data=own&kernel=2")
    choose(page, "Part", "Check with finite differences")
    expect(page.locator(".pv-cause")).to_contain_text("4 of 6 cells agree")
    expect(page.locator(".pv-cause")).to_contain_text("what a tie does")
    choose(page, "Part", "Unpool")
    expect(page.locator(".pv-card").last).to_contain_text("Inputs of 2 to 3 columns all pool to 1")
