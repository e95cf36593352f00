import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.ui.browser.driving import enter, unfold

PIXELS = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
BLOCKS = PIXELS.reshape(60, 2, 80, 2, 3)


def spot(user, number, row, column):
    """Where the screen shows the middle of that input pixel, in one of the photographs."""
    top, left, height, width = map(int, user.query.get("zoom", "0x0x120x160").split("x"))
    box = user.page.locator(".pv-photographs svg").nth(number).bounding_box()
    return box["x"] + (column + 0.5 - left) / width * box["width"], box["y"] + (row + 0.5 - top) / height * box[
        "height"
    ]


def picks(user, number, row, column):
    user.page.mouse.click(*(at := spot(user, number, row, column)))
    block = ", ".join(map(str, BLOCKS[row // 2, :, column // 2, :, 0].ravel()))
    expect(user.page.locator(".pv-formula").first).to_contain_text(f"out[{row // 2}, {column // 2}] = max({block})")
    user.wait()
    mark = user.page.locator(".pv-mark").nth(number).bounding_box()
    assert mark["width"] >= 13 and 0 < at[0] - mark["x"] < mark["width"] and 0 < at[1] - mark["y"] < mark["height"]


def marks(user, row, column):
    """Whether the mark is within two pixels of that one."""
    mark, (x, y) = user.page.locator(".pv-mark").first.bounding_box(), spot(user, 0, row, column)
    reach = 2 * (spot(user, 0, row, column + 1)[0] - x)
    return np.allclose([mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2], [x, y], 0, reach)


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=re.compile(f"{label}$")).click()
    return download.value.path()


def test_a_photograph_is_zoomed_picked_pinned_and_saved(user):
    page = user.page
    Image.fromarray(PIXELS).save(file := io.BytesIO(), "PNG")
    user.open("?op=max&kernel=2")
    unfold(page, "Data")
    page.locator("input[type=file]").set_input_files({"name": "a.png", "mimeType": "", "buffer": file.getvalue()})
    expect(page.locator("figcaption")).to_have_text(["Before, 120 × 160", "After, 60 × 80"])
    user.wait()
    expect(page.get_by_role("button", name="Zoom in")).to_be_in_viewport(ratio=1)
    expect(page.locator(".pv-formula")).to_contain_text("out[30, 40]")  # in the middle, where the mark is seen whole
    picks(user, 0, 101, 37)

    page.mouse.move(*spot(user, 1, 60, 80))
    page.mouse.down()
    page.mouse.move(*spot(user, 1, 30, 40), steps=2)
    expect(page.locator(".pv-band")).to_be_visible()
    page.mouse.up()
    page.wait_for_url("**zoom=**")
    user.wait()
    zoom = user.query["zoom"]
    assert np.allclose([int(n) for n in zoom.split("x")], [30, 40, 30, 40], atol=1)
    assert marks(user, 45, 60)  # the old place is out of sight
    picks(user, 1, 45, 71)
    picks(user, 0, 33, 44)
    # What is drawn under the pointer is that very pixel.
    x, y = spot(user, 0, 50, 60)
    assert Image.open(io.BytesIO(page.screenshot())).getpixel((int(x), int(y)))[:3] == tuple(PIXELS[50, 60])

    for stride, output in ((1, "119 × 159"), (2, "60 × 80")):
        enter(page, "Stride", stride)
        expect(page.locator("figcaption").last).to_contain_text(output)
        user.wait()
        assert user.query["zoom"] == zoom and marks(user, 33, 44)

    page.get_by_role("button", name="Pin").click()
    page.get_by_role("button", name="Put average beside it").click()
    expect(page.locator("figcaption")).to_contain_text(["Before", "Pinned max pool", "Current average pool"])
    user.wait()
    assert user.query["zoom"] == zoom
    picks(user, 2, 56, 47)

    unfold(page, "Download")
    assert np.array_equal(Image.open(downloaded(page, "The pinned picture")), BLOCKS.max((1, 3)))
    assert np.array_equal(Image.open(downloaded(page, "The pooled picture")), np.rint(BLOCKS.mean((1, 3))))
    for label in ("SVG", "HTML"):
        text = downloaded(page, label).read_text("utf-8")
        assert (
            text.count("<image") >= 3
            and "Pinned max pool, kernel 2" in text
            and "Current average pool, kernel 2" in text
        )

    page.get_by_role("button", name="Zoom in").press("Enter")
    page.wait_for_url(re.compile("zoom=4[89]x3[678]x1[56]x2[01]&"))  # around the mark
    page.get_by_role("button", name="Whole picture").click()
    expect(page).not_to_have_url(re.compile("zoom="))
    unfold(page, "Precision and cost")
    expect(page.locator(".pv-table tr")).to_have_count(4)
