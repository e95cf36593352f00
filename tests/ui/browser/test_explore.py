import re

import numpy as np
from playwright.sync_api import expect

from poolviz.ui.state.examples import EXAMPLES, FIRST_VIEW, examples_for
from tests.ui.browser.driving import choose, enter, select, unfold

MATRIX = "7\t9\t8\t5\t9\t9\n9\t1\t5\t6\t3\t4\n6\t8\t6\t2\t7\t8\n2\t5\t4\t9\t1\t5\n9\t4\t2\t8\t9\t9"


def formula(page):
    return expect(page.locator(".pv-formula"))


def heading(page):
    return expect(page.locator("h2"))


def paste(page, text):
    page.get_by_label("Paste a matrix").fill(text)
    page.get_by_role("button", name="Use these numbers").click()


def test_paste_turn_on_ceil_mode_and_read_the_last_window(page, address):
    page.goto(f"{address}/?op=avg&framework=pytorch&kernel=2x3&stride=2&padding=1")
    unfold(page, "Data")
    paste(page, MATRIX)
    heading(page).to_have_text("Average pool: 5 × 6 → 3 × 3")
    choose(page, "Rounding", "Ceil")
    page.locator('[data-window="2,3"]').hover()
    formula(page).to_have_text("out[2, 3] = (5 + 0 + 9 + 0) ÷ 4 = 3.5")
    expect(page.locator(".pv-sentence")).to_have_text(
        "The window covers 6 cells: 2 input, 2 padding, 2 overhang. "
        "PyTorch counts padding in the divisor, but never overhang."
    )
    rows, columns = page.locator(".pv-card").all()
    expect(rows).to_contain_text("⌈(5 + 1 + 1 − 2) ÷ 2⌉ + 1 = ⌈2.5⌉ + 1 = 4")
    expect(rows).to_contain_text("The last window would start at row 5, past the input: 4 − 1 = 3")
    expect(columns).to_contain_text("The last window starts at column 5, inside the input, so it stays.")
    assert columns.bounding_box()["y"] + columns.bounding_box()["height"] < 768

    page.locator('[data-window="1,3"]').click()
    expect(page).to_have_url(re.compile("window=1x3"))
    page.reload()
    formula(page).to_have_text("out[1, 3] = (4 + 0 + 8 + 0) ÷ 4 = 3")


def test_a_square_layer_has_one_field_for_each_number_and_shows_what_is_left_out(page, address):
    def is_marked(label):
        tag = page.locator(f".st-key-{label} label").first.evaluate("e => getComputedStyle(e, '::after').content")
        return tag == '"default"'

    page.goto(f"{address}/?op=avg&framework=pytorch&shape=6x6&kernel=2")
    fields, switch = page.locator("[data-testid=stSidebar] input[type=number]"), page.get_by_label("Split the axes")
    rounding = page.get_by_role("radiogroup", name="Rounding").locator("[aria-checked=true]")
    enter(page, "Input size", 7)
    enter(page, "Kernel", 3)
    heading(page).to_have_text("Average pool: 7 × 7 → 2 × 2")
    expect(fields).to_have_count(4)
    expect(rounding).to_have_count(0)
    assert [is_marked(label) for label in ("Kernel", "Stride", "Rounding")] == [False, True, True]
    assert is_marked("Padding-mode")
    choose(page, "Padding mode", "Explicit")
    expect(page).to_have_url(re.compile("padding=0"))
    choose(page, "Padding mode", "Explicit")
    expect(page).not_to_have_url(re.compile("padding"))
    choose(page, "Rounding", "Floor")
    expect(page).to_have_url(re.compile("ceil_mode=false"))
    expect(page.locator(".pv-notes")).not_to_contain_text("rounds down")
    choose(page, "Rounding", "Floor")
    expect(page).not_to_have_url(re.compile("ceil_mode"))
    page.get_by_role("radio", name="Ceil").dblclick(delay=50)
    enter(page, "Input size", 8)
    heading(page).to_have_text("Average pool: 8 × 8 → 3 × 3")

    page.goto(f"{address}/?op=max&shape=6x6&kernel=2x3&stride=1")
    expect(switch).to_be_checked()
    assert not is_marked("Stride-width")
    enter(page, "Kernel width", 2)
    heading(page).to_have_text("Max pool: 6 × 6 → 5 × 5")
    expect(fields).to_have_count(8)  # they do not join under the user's hands
    enter(page, "Input width", 9)
    heading(page).to_have_text("Max pool: 6 × 9 → 5 × 8")
    page.get_by_text("Split the axes").click()
    heading(page).to_have_text("Max pool: 6 × 6 → 5 × 5")
    expect(fields).to_have_count(4)


def test_hover_keys_and_play_do_not_wait_for_the_server(page, address):
    is_cut_off = []

    def relay(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda message: is_cut_off or server.send(message))

    page.route_web_socket(re.compile("stream"), relay)
    page.goto(f"{address}/?op=max&shape=3x3&data=ramp&kernel=2&stride=1")
    formula(page).to_have_text("out[0, 0] = max(1, 2, 4, 5) = 5")
    is_cut_off.append(True)
    page.locator('[data-at="1,0"]').hover()
    expect(page.locator(".pv-sentence")).to_contain_text("Read by 2 windows: out[0, 0], out[1, 0].")
    expect(page.locator(".pv-spot rect")).to_have_count(3)
    page.locator('[data-window="0,1"]').click()
    page.keyboard.press("ArrowDown")
    formula(page).to_have_text("out[1, 1] = max(5, 6, 8, 9) = 9")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".pv-position")).to_have_text("window 3 of 4")


def test_cells_are_edited_in_place_and_a_bad_edit_changes_nothing(page, address):
    page.goto(f"{address}/?op=sum&shape=2x2&data=ramp&kernel=2")
    page.locator('[data-at="0,0"]').dblclick()
    page.keyboard.type("10")
    page.keyboard.press("Tab")
    page.keyboard.type("2,5\n")
    expect(page.locator("[data-window]")).to_have_text("19.5")
    page.locator('[data-at="1,1"]').dblclick()
    page.keyboard.type("four\n")
    expect(page.get_by_role("alert")).to_contain_text("'four' is not a number")
    page.reload()
    formula(page).to_have_text("out[0, 0] = 10 + 2.5 + 3 + 4 = 19.5")


def test_bad_data_names_the_row_and_loses_nothing(page, address):
    page.goto(address)
    unfold(page, "Data")
    paste(page, "1,2\n3,![a](x)")
    expect(page.get_by_role("alert")).to_contain_text("Row 2, column 2: '![a](x)' is not a number")
    expect(page.get_by_label("Paste a matrix")).to_have_value("1,2\n3,![a](x)")
    heading(page).to_have_text("Max pool: 6 × 6 → 3 × 3")


def test_a_file_goes_in_and_the_result_comes_out(page, address, tmp_path):
    x = np.arange(96, dtype=np.int16).reshape(2, 3, 4, 4)
    np.save(tmp_path / "x.npy", x)
    page.goto(address)
    unfold(page, "Data")
    page.locator("input[type=file]").set_input_files(tmp_path / "x.npy")
    enter(page, "Batch item", 1)
    formula(page).to_have_text("out[0, 0] = max(48, 49, 52, 53) = 53")
    enter(page, "Channel", 2)
    formula(page).to_have_text("out[0, 0] = max(80, 81, 84, 85) = 85")
    unfold(page, "Download")
    for label, load in (("Output as .npy", np.load), ("Output as CSV", lambda path: np.loadtxt(path, delimiter=","))):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).click()
        assert load(download.value.path()).ravel().tolist() == x[..., 1::2, 1::2].ravel().tolist()


def test_a_missing_option_is_one_click_from_a_framework_that_has_it(page, address):
    page.goto(f"{address}/?op=max&framework=pytorch&kernel=3&stride=1")
    choose(page, "Padding mode", "Same")
    expect(page.get_by_role("alert")).to_contain_text("PyTorch has no SAME padding")
    page.get_by_role("button", name="TensorFlow", exact=True).click()
    heading(page).to_have_text("Max pool: 6 × 6 → 6 × 6")
    page.get_by_text("Split the axes").click()
    enter(page, "Kernel height", 9)
    expect(page).to_have_url(re.compile("kernel=9x3"))
    choose(page, "Padding mode", "Valid")
    page.get_by_role("button", name="Use kernel 6 × 3").click()
    heading(page).to_have_text("Max pool: 6 × 6 → 1 × 4")


def test_mask_and_coverage(page, address):
    page.goto(f"{address}/?op=max&shape=2x3&values=1_5_0_5_2_0&kernel=2")
    choose(page, "Show", "Mask")
    expect(page.locator('[data-at="0,1"]:has(.pv-winner)')).to_have_text("#15")
    expect(page.locator('[data-at="1,0"] .pv-tie')).to_have_count(1)
    choose(page, "Show", "Coverage")
    expect(page.locator(".pv-summary")).to_have_text("2 of 6 cells are never read. The rest are read once.")


def test_the_detail_of_a_large_input_moves(page, address):
    page.goto(f"{address}/?op=max&shape=224x224&data=ramp&kernel=2")
    box = page.locator(".pv-map").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 500)
    page.mouse.up()
    page.locator('[data-window="111,111"]').hover()
    formula(page).to_have_text("out[111, 111] = max(49951, 49952, 50175, 50176) = 50176")
    page.reload()
    expect(page.locator('[data-at="223,223"]')).to_be_visible()


def test_one_and_three_axes(page, address):
    page.goto(f"{address}/?op=sum&shape=2x2&data=ramp&kernel=2")
    unfold(page, "More options")
    choose(page, "Axes", "3-D")
    enter(page, "Output slice", 1)
    formula(page).to_have_text("out[1, 0, 0] = 9 + 10 + 11 + 12 + 13 + 14 + 15 + 16 = 100")
    choose(page, "Axes", "1-D")
    formula(page).to_have_text("out[0] = 1 + 2 = 3")


def test_every_example_opens_and_back_returns(page, address):
    page.goto(address)
    names = examples_for(FIRST_VIEW)
    for name in names:
        select(page, "Example", name)
        expect(page.get_by_text(EXAMPLES[name].hint)).to_be_visible()
        expect(page.locator(".pv-formula")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_text(EXAMPLES[names[-2]].hint)).to_be_visible()


def test_the_picture_follows_the_theme(page, address):
    page.emulate_media(color_scheme="dark")
    page.goto(address)
    expect(page.locator(".pv")).to_have_css("color-scheme", "dark")
    page.emulate_media(color_scheme="light")
    expect(page.locator(".pv")).to_have_css("color-scheme", "light")
