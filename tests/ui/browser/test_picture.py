"""The picture's handles, terms and marks, driven as a user drives them."""

import itertools
import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

import poolviz
from tests.ui.browser.driving import choose, enter

# The smallest font of any digit, in screen pixels, and how far anything passes the right edge.
LEGIBILITY = """(board) => {
  const texts = [...board.closest(".pv").querySelectorAll("svg text")].filter((text) => /\\d/.test(text.textContent));
  const sizes = texts.map((text) => text.getAttribute("font-size") * text.getScreenCTM().a);
  return [Math.min(...sizes), Math.max(...texts.map((text) => text.getBoundingClientRect().right)) - innerWidth];
}"""

# How many cells the still picture has, and those of them that the live one shows otherwise.
MISPLACED = """() => {
  const live = document.querySelector("[class^=poolviz]").shadowRoot;
  const cells = [...document.querySelectorAll("#still :is(.pv-input, .pv-output) > g")];
  const wrong = cells.filter((cell) => {
    const sheet = live.querySelector(`.${cell.parentNode.classList[0]} [data-sheet]`);
    const [left, top, size] = sheet.dataset.frame.split(",").map(Number);
    const { e, f } = cell.transform.baseVal[0].matrix;
    const column = sheet.querySelector(".pv-numbers").children[Math.round((e - left) / size)];
    const lines = [...column.children].flatMap((run) => run.textContent.split("\\n"));
    const centre = new DOMPoint(e + size / 2, f + size / 2);
    const tile = [...sheet.querySelectorAll("path")].find((path) => path.isPointInFill(centre));
    const label = lines[Math.round((f - top) / size)].trim();
    return label !== cell.textContent || column.offsetHeight !== lines.length * size
      || tile.getAttribute("fill") !== cell.firstChild.getAttribute("fill");
  });
  return [cells.length, wrong.map((cell) => cell.outerHTML)];
}"""


# The input cells and the outputs whose centres lie in one of a layer's marks.
MARKED = """(layer) => Object.fromEntries(["at", "window"].map((name) => {
  const cells = [...layer.closest(".pv").querySelectorAll(`[data-${name}]`)].filter((cell) => {
    const [{ e, f }, half] = [cell.transform.baseVal[0].matrix, cell.firstChild.width.baseVal.value / 2];
    const point = new DOMPoint(e + half, f + half);
    return [...layer.querySelectorAll(".pv-region")].some((mark) => mark.isPointInFill(point));
  });
  return [name, cells.map((cell) => cell.dataset[name])];
}))"""


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def cell(page, at):
    return centre(page.locator(f'[data-at="{at}"]'))


def pitch(page):
    return cell(page, "0,1")[0] - cell(page, "0,0")[0]


def grip(page, name, along=None):
    return page.locator(f'[data-handle="{name}"]' + (f'[data-along="{along}"]' if along else "")).first


def hold(page, start, right, down):
    end = start + pitch(page) * np.array([right, down])
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    return end


def drag(user, start, right, down, heading):
    hold(user.page, start, right, down)
    user.page.mouse.up()
    expect(user.page.locator("h2")).to_have_text(f"Max pool: {heading}")
    user.wait()


def cells_under(page, selector):
    """The first and the last input cell whose centres a mark covers."""
    return page.locator(selector).first.evaluate("""(mark) => {
      const box = mark.getBoundingClientRect();
      const inside = [...mark.closest(".pv").querySelectorAll("[data-at]")].filter((cell) => {
        const { x, y, width } = cell.firstChild.getBoundingClientRect();
        const [across, down] = [x + width / 2, y + width / 2];
        return across > box.left && across < box.right && down > box.top && down < box.bottom;
      });
      return [inside[0].dataset.at, inside.at(-1).dataset.at];
    }""")


def test_the_mouse_and_the_keyboard_change_the_layer_by_its_handles(user):
    page = user.page
    user.open("?op=max&framework=pytorch&shape=6x6&kernel=2&stride=2")
    expect(grip(page, "size")).to_have_css("opacity", "0")
    end = hold(page, centre(grip(page, "kernel")), 1.3, 0.8)
    outline = page.locator(".pv-outline").bounding_box()  # at once, with no word from the server
    assert [outline["x"] + outline["width"], outline["y"] + outline["height"]] == pytest.approx(end, abs=3)
    assert (cells_under(page, ".pv-tint"), user.query["kernel"]) == (["0,0", "2,2"], "2")
    page.keyboard.press("Escape")
    page.mouse.up()
    expect(page.locator(".pv-outline")).to_have_count(0)

    drag(user, centre(grip(page, "kernel")), 1, 1, "6 × 6 → 2 × 2")
    expect(page.locator(".pv-news-words")).to_have_text("5 windows dropped")
    drag(user, cell(page, "1,3"), -1, 0, "6 × 6 → 4 × 4")  # the ghost, by its middle
    drag(user, cell(page, "4,5") + np.array([pitch(page) / 2, 0]), 2, 0, "6 × 8 → 4 × 6")  # the edge, off its grip
    drag(user, centre(grip(page, "padding", "0")), 0, -1, "6 × 8 → 6 × 6")  # split axes are dragged apart
    drag(user, centre(grip(page, "padding", "0")), 0, -1, "6 × 8 → 6 × 6")
    expect(page.get_by_role("alert")).to_contain_text("The padding is unchanged. PyTorch")
    expect(page.locator(".pv-outline")).to_have_count(0)
    user.go("back")
    expect(page.locator("h2")).to_have_text("Max pool: 6 × 8 → 4 × 6")

    user.proxy.latency = 0.2  # keys count on from what was sent
    grip(page, "size").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowLeft"):
        page.keyboard.press(key)
    grip(page, "stride").focus()
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("h2")).to_have_text("Max pool: 8 × 7 → 6 × 3")
    expect(grip(page, "stride")).to_be_focused()


def test_terms_light_what_they_measure_and_ceil_marks_what_it_adds(user):
    page = user.page
    user.open("?op=max&framework=pytorch&shape=8x8&kernel=3&stride=2&window=1x1")
    expect(page.locator(".pv-card h3")).to_have_text(["Why 3 rows and 3 columns"])
    expect(page.locator(".pv-terms > div")).to_have_text(["⌊(input − kernel) ÷ stride⌋ + 1", "⌊(8 − 3) ÷ 2⌋ + 1"])
    lit = ("input", ".pv-tint", "0,0 7,7"), ("kernel", ".pv-tint", "2,2 4,4"), ("stride", ".pv-ghost", "2,4 4,6")
    for term, mark, cells in lit:
        page.locator(f'[data-term="{term}"]').last.hover()
        assert cells_under(page, f".pv-measure {mark}") == cells.split()
        expect(page.locator("[data-measure]:visible")).to_have_attribute("data-measure", term)
    page.mouse.move(0, 0)
    expect(page.locator(".pv-measure *")).to_have_count(0)
    page.locator('[data-term="kernel"]').first.focus()
    expect(page.locator(".pv-pill").first).to_have_text("kernel 3")
    choose(page, "Rounding", "Ceil")
    expect(page.locator(".pv-news-words")).to_have_text("7 windows added")
    added = page.locator(".pv-news").evaluate(MARKED)
    assert added["at"] == [f"{y},{x}" for y in range(8) for x in range(8) if max(y, x) >= 6]
    assert added["window"] == [f"{y},{x}" for y in range(4) for x in range(4) if max(y, x) == 3]
    expect(page.locator(".pv-news path")).to_have_count(0)


def test_windows_are_marked_where_they_came_and_not_on_the_input_if_they_only_moved(user):
    page, news = user.page, user.page.locator(".pv-news")
    user.open("?op=max&shape=4x4&kernel=3&stride=1&padding=0")
    enter(page, "Padding", 1)
    expect(page.locator(".pv-news-words")).to_have_text("12 windows added")
    assert news.evaluate(MARKED)["window"] == [f"{y},{x}" for y in range(4) for x in range(4) if {y, x} & {0, 3}]
    enter(page, "Kernel", 4)
    expect(page.locator(".pv-news-words")).to_have_text("7 windows dropped")
    assert news.evaluate(MARKED) == {"at": [], "window": []}


def test_the_player_travels_over_the_windows_that_are_not_drawn(user):
    page, formula = user.page, user.page.locator(".pv-formula")
    user.open("?op=max&shape=100x100&data=ramp&kernel=2&stride=2")
    page.get_by_role("slider", name="Window").press("End")
    expect(formula).to_have_text("out[49, 49] = max(9899, 9900, 9999, 10000) = 10000")
    for _ in range(7):  # faster than the server, and out of the detail
        page.get_by_role("button", name="Next window").click()
    expect(formula).to_have_text("out[0, 6] = max(13, 14, 113, 114) = 114")
    expect(page.locator(".pv-position")).to_have_text("window 7 of 2,500")
    user.visit("?op=max&shape=1x1x6x2x2&data=ramp&kernel=2x2x2")
    page.get_by_role("button", name="Play").click()
    expect(formula).to_contain_text("out[2, 0, 0] = max(17,")  # two slices on


def test_a_large_grid_answers_the_pointer_and_the_keys_and_a_plane_is_chosen_in_the_stack(user):
    page = user.page
    user.open("?op=max&shape=1x2x24x24&data=ramp&kernel=2&stride=1")
    assert page.locator(".pv-grids *").count() < 600
    page.locator('[data-channel="1"]').click()
    page.mouse.move(0, 0)  # or the chosen plane's cells come to lie under it
    expect(page.locator(".pv-formula")).to_have_text("out[0, 0] = max(577, 578, 601, 602) = 602")
    sheet = page.locator('[data-sheet="at"] > rect').bounding_box()
    page.mouse.click(sheet["x"] + sheet["width"] * 10.5 / 24, sheet["y"] + sheet["height"] * 20.5 / 24)
    expect(page.locator(".pv-formula")).to_have_text(f"x[20, 10] = {577 + 20 * 24 + 10}")
    page.mouse.move(0, 0)
    for key in ("ArrowRight", "5", "Enter"):
        page.keyboard.press(key)
    user.wait()
    expect(page.locator(".pv-formula")).to_have_text("x[20, 11] = 5")


@pytest.mark.parametrize("show", ["values", "mask"])
def test_a_merged_grid_has_each_number_and_colour_where_its_own_cell_would(page, show):
    x = np.random.default_rng(0).integers(-9, 9, (21, 22))
    figure = poolviz.show(x, "max", kernel=3, stride=1, padding=1, show=show)
    page.set_content(figure._repr_html_() + f"<div id=still>{figure.panels[0].drawing.draw()}</div>")
    assert page.evaluate(MISPLACED) == [23 * 24 + 21 * 22, []]


def test_a_finger_taps_drags_and_scrolls_and_a_phone_can_read_every_digit(browser, address):
    with browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        for link in ("gradients?tab=unpool&op=max&shape=8x8&kernel=2", "?op=avg&shape=14x14&kernel=3&stride=1"):
            page.goto(f"{address}/{link}")
            page.locator('.pv[style*="--pv-width:3"]').wait_for()
            smallest, spill = page.locator(".pv-board").evaluate(LEGIBILITY)
            assert smallest >= 10.99
            assert spill <= 0
            assert page.locator(".pv-stage").evaluate("each => each.scrollWidth <= each.clientWidth")
        touch, heading = context.new_cdp_session(page), page.locator("h2")

        def swipe(start, right, down):
            for kind, share in (("Start", 0), ("Move", 0.5), ("Move", 1), ("End", None)):
                points = [] if share is None else [{"x": start[0] + share * right, "y": start[1] + share * down}]
                # The times are given, so that a busy machine does not turn a swipe into a long press.
                event = {"type": f"touch{kind}", "touchPoints": points, "timestamp": next(clock)}
                touch.send("Input.dispatchTouchEvent", event)

        clock = itertools.count(time.time(), 0.05)
        page.touchscreen.tap(*centre(grip(page, "kernel")) - 6)
        expect(page.locator(".pv-formula")).to_contain_text("x[2, 2] =")
        swipe(centre(grip(page, "kernel")), 2 * pitch(page), 2 * pitch(page))
        expect(heading).to_have_text("Average pool: 14 × 14 → 10 × 10")
        top = heading.bounding_box()["y"]
        swipe(centre(grip(page, "kernel")), 0, -80)
        page.wait_for_function("(top) => document.querySelector('h2').getBoundingClientRect().y < top", arg=top)
        expect(page.locator(".pv-outline")).to_have_count(0)
        expect(heading).to_have_text("Average pool: 14 × 14 → 10 × 10")
        page.get_by_role("button", name="Previous window").tap()
        last, desk = (page.locator(part).bounding_box() for part in ('[data-window="9,9"]', ".pv-desk"))
        assert last["y"] + last["height"] <= desk["y"]


def test_a_narrow_window_gets_a_picture_drawn_to_fit(user):
    page = user.page
    user.visit("?op=avg&shape=1x3x8x8&kernel=3&stride=1")
    board = page.locator(".pv-board")
    wide = board.bounding_box()["width"]
    page.set_viewport_size({"width": 1100, "height": 768})
    expect(page.locator(".pv")).not_to_have_attribute("style", re.compile(f"--pv-width:{wide:.0f}px"))
    smallest, spill = board.evaluate(LEGIBILITY)
    assert smallest >= 10.99
    assert spill <= 0


def test_a_notebook_lights_terms_with_no_server(page):
    layer = {"kernel": 3, "stride": 2, "padding": 1}
    page.set_content(poolviz.explain((7, 7), "max", **layer)._repr_html_())
    page.locator('[data-term="padding"]').first.hover()
    expect(page.locator("[data-measure] rect:visible")).to_have_count(2)
    page.set_content(poolviz.show((7, 7), "max", **layer)._repr_html_())
    page.locator('[data-term="padding"]').first.hover()
    expect(page.locator(".pv-pill")).to_have_text(["padding 1"] * 4)
    expect(page.locator(".pv-grip")).to_have_count(0)
