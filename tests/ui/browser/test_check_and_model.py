import numpy as np
from playwright.sync_api import expect

import poolviz
from tests.models.onnx_text import written
from tests.models.test_repair import DILATED
from tests.ui.browser.driving import choose, enter, select


def paste(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Control+Enter")


def test_from_a_pasted_layer_to_its_picture(page, address):
    page.goto(address + "/check")
    paste(page, "A PyTorch, Keras", "nn.AvgPool2d(3, 2, 1, ceil_mode=True)")
    expect(page.get_by_text("Average pool: 6 × 6 → 4 × 4")).to_be_visible()
    expect(page.locator(".pv-formula")).to_contain_text("÷ 9")
    paste(page, "A PyTorch, Keras", "nn.AvgPool2d(size)")
    expect(page.get_by_text("kernel_size is size, whose value")).to_be_visible()
    expect(page.get_by_text("Average pool: 6 × 6 → 4 × 4")).to_be_visible()


def test_from_two_arrays_to_a_cause(page, address, tmp_path):
    page.goto(address + "/check?v=1&shape=6x6&kernel=3&stride=2&padding=1&tab=output&op=max")
    paste(page, "Paste the input", "tensor([[-1., -2., -3.], [-4., -5., -6.], [-7., -8., -9.]])")
    expect(page.get_by_text("The input: the pasted numbers, 3 × 3")).to_be_visible()
    paste(page, "Paste your output", "0 0\n0 0")
    expect(page.locator(".pv-hint b")).to_have_text(
        ["zero_padding", "max_starts_at_zero", "wrong_operation", "unwritten"]
    )
    expect(page.locator(".pv-cause")).to_contain_text("Zeros were padded in")
    expect(page.locator(".pv-differs")).to_have_count(8)
    page.reload()
    expect(page.locator(".pv-cause")).to_contain_text("4 of 4 cells are wrong")
    np.float32([-1, -2, -4, -5]).tofile(tmp_path / "dump.bin")
    page.locator(".st-key-output-file input[type=file]").set_input_files(tmp_path / "dump.bin")
    enter(page, "Your output's shape", "2x2")
    expect(page.locator(".pv-cause")).to_contain_text("Pass")
    choose(page, "Part", "Find the layer")
    expect(page.locator(".pv-cause")).to_contain_text("cannot tell")
    choose(page, "Part", "Test vectors")
    select(page, "Number type", "int8")
    expect(page.locator(".pv-table")).to_contain_text("unsigned")
    with page.expect_download() as download:
        page.get_by_role("button", name="C header").click()
    assert "typedef int8_t poolviz_input_t" in download.value.path().read_text()
    choose(page, "Part", "Check my output")
    choose(page, "What to check", "Gradient")
    paste(page, "Paste the output's gradient", "[[1, 2], [3, 4]]")
    expect(page.get_by_text("The output's gradient: the pasted numbers")).to_be_visible()
    paste(page, "Paste your gradient", "[[1, 1, 0], [1, 1, 0], [0, 0, 0]]")
    expect(page.locator(".pv-hint b")).to_have_text(["upstream_ignored"])
    enter(page, "atol", "3")
    expect(page.locator(".pv-cause")).to_contain_text("Pass")
    page.reload()
    expect(page.locator(".pv-cause")).to_contain_text("gradient are right, compared to within 3")


def test_a_flat_int8_input_with_channels_last(page, address):
    page.goto(address + "/check?v=1&shape=6x6&kernel=2&stride=2&tab=output&op=avg&framework=litert&padding=valid")
    paste(page, "Paste the input", "const int8_t in[] = {1, 10, 2, 20, 2, 30, 2, 43, 5, -1, 6, -2, 7, -2, 9, -2};")
    enter(page, "Input shape", "1x4x2x2")
    expect(page.get_by_text("read as 2 channels of 4 × 2, channels last")).to_be_visible()
    paste(page, "Paste your output", "out[0] = 1\nout[1] = 25\nout[2] = 6\nout[3] = -1")
    expect(page.locator(".pv-hint b")).to_have_text(["truncation"])
    paste(page, "Paste your output", "2 26 7 -2")
    expect(page.locator(".pv-cause")).to_contain_text("Pass")
    paste(page, "Paste your output", "[2, 26")
    expect(page.get_by_text("Could not read")).to_be_visible()
    expect(page.locator(".pv-cause")).to_have_text(["Unreadable, so not in use."])
    enter(page, "atol", "1")
    expect(page.get_by_text("Could not read")).to_have_count(0)
    expect(page.locator(".pv-cause")).to_have_text(["Unreadable, so not in use."])


def test_a_finding_is_shown_under_its_runtime_and_the_model_is_repaired(page, address):
    page.goto(address + "/model?tab=onnx&model=the+example&model_sizes=1x16x16")
    page.locator(".st-key-row-1").get_by_role("button", name="See why").click()
    expect(page.get_by_text("OpenCV: 8 × 8, of which")).to_be_visible()
    page.go_back()
    page.locator(".st-key-row-1").get_by_role("button", name="Compare").click()
    expect(page.locator(".pv-table tr", has_text="Other values")).to_contain_text("OpenCV's importer ignores")
    page.get_by_role("button", name="All nodes").click()
    page.locator(".st-key-repair").get_by_text("OpenCV", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the repaired model").click()
    assert poolviz.audit(download.value.path(), sizes={"height": 16, "width": 16}, targets=["opencv"]).is_clean


def test_a_repair_for_one_size_is_offered(page, address, tmp_path):
    page.goto(address + "/model?tab=onnx")
    page.locator("input[type=file]").set_input_files(written(tmp_path, DILATED, "float[n,1,h,w] x"))
    page.locator(".st-key-repair").get_by_text("OpenCV", exact=True).click()
    expect(page.locator(".pv-cause").last).to_contain_text("There is a repair for h = 224 and w = 224")
    page.get_by_text("Fix the input's size").click()
    expect(page.get_by_role("button", name="Download the repaired model")).to_be_visible()


def test_from_a_model_to_a_node_in_explore_and_port(page, address):
    page.goto(address + "/model?tab=onnx")
    page.locator("input[type=file]").set_input_files("examples/faults.onnx")
    enter(page, "height", 64)
    row = page.locator(".st-key-row-1")
    expect(row).to_contain_text("1 × 4 × 32 × 112")
    expect(row).to_contain_text("Other values in OpenCV")
    row.get_by_role("button", name="Explore").click()
    expect(page.get_by_role("heading", name="Average pool: 32 × 112 → 32 × 112")).to_be_visible()
    page.go_back()
    page.locator(".st-key-row-1").get_by_role("button", name="Port").click()
    select(page, "To", "TensorFlow")
    expect(page.locator("code")).to_contain_text("tf.pad")
    select(page, "To", "PyTorch")
    page.get_by_text("Do without padding").click()
    expect(page.locator("code")).to_contain_text("F.pad")
