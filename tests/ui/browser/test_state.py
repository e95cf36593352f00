"""The controls, the picture and the address agree, on a slow network and through the browser's history."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.ui.browser.driving import select, unfold

PASTE = "Paste a matrix"
LARGE = np.arange(2500, dtype=np.float32).reshape(50, 50)


def shows(user, selector, text):
    user.wait()
    expect(user.page.locator(selector)).to_contain_text(text)
    expect(user.page.get_by_test_id("stException")).to_have_count(0)


def open_data(user, link=""):
    user.open(link)
    unfold(user.page, "Data")
    user.wait()


def test_pasted_numbers_outlast_back_reload_and_other_data(user):
    open_data(user)
    user.paste(PASTE, "1 2\n3 6")
    user.wait()
    user.press("Operation", "Average")
    user.go("back")
    user.press("Operation", "Average")
    shows(user, ".pv-formula", "(1 + 2 + 3 + 6) ÷ 4 = 3")
    user.go("reload")
    unfold(user.page, "Data")
    user.paste(PASTE, "1 2\n3 10")
    user.wait()
    user.press("Operation", "Sum")
    shows(user, ".pv-formula", "1 + 2 + 3 + 10 = 16")
    for name, number, op in (("a.npy", 7, "Max"), ("b.npy", 8, "Sum")):
        user.upload(name, np.full((2, 2), number))
        user.press("Operation", op)
        user.wait()
    shows(user, ".pv-formula", "8 + 8 + 8 + 8 = 32")


def test_typing_with_no_enter_outlasts_a_press_and_back_undoes_the_first_change(distant_user):
    user = distant_user
    user.open("")
    user.type("Kernel", "3")
    user.press("Operation", "Average")
    shows(user, "h2", "Average pool: 6 × 6 → 2 × 2")
    assert user.query["kernel"] == "3x3"
    while "kernel" in user.query and user.query["kernel"] != "2":
        user.go("back")
    shows(user, "h2", "Max pool: 6 × 6 → 3 × 3")
    user.page.get_by_text("Split the axes").click()
    user.type("Input height", "7\t7\t")
    shows(user, "h2", "Max pool: 7 × 7 → 3 × 3")
    select(user.page, "Example", "A first max pool")
    shows(user, "h2", "Max pool: 6 × 6 → 3 × 3")


def test_a_cell_and_a_paste_outlast_a_press(distant_user):
    user = distant_user
    open_data(user)
    user.page.locator('[data-at="0,0"]').dblclick()
    user.page.keyboard.type("77")
    user.press("Operation", "Sum")
    shows(user, ".pv-input", "77")
    select(user.page, "Example", "A first max pool")
    user.wait()
    user.field(PASTE).fill("1 2\n3 6")
    user.press("Operation", "Average")
    shows(user, ".pv-formula", "(1 + 2 + 3 + 6) ÷ 4 = 3")


def test_the_pair_outlasts_a_change_of_groups_and_starts_the_port(user):
    user.open("compare?op=max&shape=112x112&kernel=3&stride=2&padding=1&between=caffe,pytorch")
    for rounding in ("Ceil", "Floor"):
        user.press("Rounding", rounding)
        user.wait()
    assert user.query["between"] == "caffe,pytorch"
    user.open("compare?op=max&shape=112x112&kernel=3&stride=2&padding=1&between=caffe,pytorch&tab=port")
    shows(user, "code", "ceil_mode=True")
    shows(user, ".pv-cause", "From Caffe")
    user.open("compare?op=max&shape=112x112&kernel=3&stride=2&between=caffe,mnn&framework=pytorch&tab=port&to=onnx")
    shows(user, ".pv-cause", "From PyTorch")


def test_checked_arrays_outlast_an_example_and_an_empty_box_clears_them(user):
    user.open("check?op=sum&kernel=2&tab=output")
    user.paste("Paste the input", "1 2\n3 6")
    user.paste("Paste your output", "[[6]]")
    shows(user, ".pv-cause", "wrong")
    select(user.page, "Example", "A first max pool")
    shows(user, ".pv-cause", "Pass")
    for label in ("Paste your output", "Paste the input"):
        user.paste(label, "")
    shows(user, ".pv-caption", "6 × 6 pattern")
    assert not {"values", "mine_values"} & user.query.keys()


def test_unpools_size_outlasts_a_reload(user):
    user.open("gradients?op=max&shape=5x5&kernel=2&tab=unpool")
    user.page.get_by_text("Give it output_shape").click()
    user.go("reload")
    expect(user.page.get_by_label("Give it output_shape")).not_to_be_checked()


def test_the_onnx_tab_outlasts_other_pages_and_a_reload(user):
    user.open("model")
    user.press("Part", "An ONNX or LiteRT file")
    user.page.get_by_role("button", name="Open the example").click()
    user.type("height", "64\n")
    user.wait()
    user.page.locator(".st-key-row-1").get_by_role("button", name="Port").click()
    shows(user, ".pv-cause", "From ONNX")
    user.page.get_by_text("Model", exact=True).click()
    user.go("reload")
    shows(user, ".st-key-row-1", "1 × 4 × 32 × 112")


def test_one_back_returns_from_another_page(user):
    user.open("?op=sum&shape=4x6&kernel=2")
    user.page.get_by_role("link", name="Gradients").click()
    shows(user, "h2", "Gradients: Sum pool")
    user.go("back")
    shows(user, "h2", "Sum pool: 4 × 6 → 2 × 3")


def test_back_returns_through_lessons_and_exercises(user):
    user.open("learn")
    for name in ("5. Ceil mode", "A bit of everything"):
        user.page.get_by_text(name).click()
        user.wait()
    for title in ("Ceil mode", "Window and stride"):
        user.go("back")
        expect(user.page.locator("[data-testid=stRadio] label:has(input:checked)")).to_have_text(re.compile(title))


def test_a_row_of_boxes_is_typed_at_speed(distant_user):
    user = distant_user
    user.open("regions?op=roi&shape=8x10&output_size=2&spatial_scale=0.25&rois=0,5,3,25,19")
    user.type("x1 of box 0", "8\t4\t230\t97\t")
    user.wait()
    assert user.query["rois"] == "0,8,4,230,97"
    expect(user.field("x2 of box 0")).to_have_value("230")
    expect(user.field("y2 of box 0")).to_have_value("97")


def test_the_heading_names_the_layers_that_are_drawn(user):
    user.open("regions?op=roi&shape=8x10&output_size=2&rois=0,1,1,7,6&tab=beside")
    user.press("Kind", "PSROI")
    shows(user, ".pv-output", "ch 3")
    expect(user.page.locator(".pv-title")).to_have_count(0)


def test_large_arrays_come_back_and_are_never_replaced_in_silence(user):
    open_data(user, "?op=max&kernel=2")
    user.upload("a.npy", LARGE)
    user.upload("b.npy", LARGE + 5000)
    user.go("back")
    shows(user, ".pv-formula", "max(0, 1, 50, 51)")
    user.go("forward")
    shows(user, ".pv-formula", "max(5000, 5001, 5050, 5051)")
    user.go("reload")
    user.press("Operation", "Sum")
    shows(user, "[role=alert]", "random numbers stand in")
    assert user.query["data"] == "own"
    user.upload("b.npy", LARGE + 5000, ".st-key-lost")
    shows(user, ".pv-formula", "5000 + 5001 + 5050 + 5051")
