"""Users' text stays text."""

import re
from urllib.parse import urlencode

import onnx
import pytest
from playwright.sync_api import expect

from poolviz.models.example import example_model
from tests.ui.browser.driving import unfold

MARKUP = "<i id=mark>*a* [b](c) :red[d] $e$ `f`"


def expect_plain(page):
    expect(page.get_by_text("<i id=mark>").first).to_be_visible()
    expect(page.locator("#mark, em, .katex, a[href='c']")).to_have_count(0)


@pytest.mark.parametrize(
    "link",
    [
        "?op={}",
        "?{}=1",
        "compare?between={}",
        "learn?lesson={}",
        "model?network=max+{}",
        "regions?op=roi&spatial_scale={}",
    ],
)
def test_in_a_link(page, address, link):
    page.goto(f"{address}/{link.format(urlencode({'': '<i id=mark>*a*$e$[b](c)'})[1:])}")
    expect_plain(page)


@pytest.mark.parametrize("content", [b"1,2\n3,4", b"1,2\n3"])
def test_in_a_file_name(page, address, content):
    page.goto(address)
    unfold(page, "Data")
    page.locator("input[type=file]").set_input_files({"name": f"{MARKUP}.csv", "mimeType": "", "buffer": content})
    expect(page.get_by_test_id("stMain")).to_contain_text(re.compile(r"\[b\]\(c\) :.?red"))
    expect_plain(page)


def test_in_a_node_name_and_a_dimension(page, address):
    model = onnx.load_from_string(example_model())
    for node in model.graph.node:
        node.name = MARKUP + node.name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = MARKUP
    page.goto(f"{address}/model?tab=onnx")
    file = {"name": f"{MARKUP}.onnx", "mimeType": "", "buffer": model.SerializeToString()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".pv-row").first).to_contain_text(MARKUP)
    expect_plain(page)
