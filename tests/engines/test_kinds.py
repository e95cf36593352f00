"""Boxes, Lp, stochastic, adaptive and int8 pooling."""

import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from poolviz import NotModelled, PoolingError, explain, pool, pool_backward
from poolviz.analysis.explain import precision
from poolviz.cli import main
from poolviz.io.reading import read_file

MAP = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rois": [[0, 0, 0, 1, 1], [0, 1, np.nan, 2, 2]]}, "Box 1's y1 is nan"),
        ({"rois": [[0, 0, 0, 1e99, 1]]}, "Box 0's x2 is inf"),
        ({"rois": [[1, 0, 0, 1, 1]]}, "batch index 1, but the input has 1 batch item"),
        ({"rois": [[-1, 0, 0, 1, 1]]}, "batch index -1"),
        ({"rois": [[0, 0, 0, 1, 1], [0, 1, 1]]}, "box 1 has 3 values"),
        ({"rois": [0, 0, 0, 1, 1]}, "One box is a list of one row"),
        ({"rois": [[0, 0, "a", 1, 1]]}, "y1 is 'a'"),
        ({"op": "psroi"}, "a multiple of 2 × 2 channels, but the input has 1"),
        ({"kernel": 2}, "kernel is for"),
        ({"output_size": None}, "needs rois"),
        ({"spatial_scale": 0}, "spatial_scale"),
        ({"output_size": 2**30}, "too large"),
    ],
)
def test_bad_boxes_are_named(options, words):
    with pytest.raises(PoolingError, match=words):
        pool(MAP, **{"op": "roi", "rois": [[0, 0, 0, 1, 1]], "output_size": 2} | options)


def test_float32_stretches_the_last_of_seven_bins_over_57_cells():
    x = np.arange(64, dtype=np.float32)[None]
    assert pool(x, "roi", rois=[[0, 0, 0, 56, 0]], output_size=(1, 7))[0, 0, 0, -1] == 57


def test_caffe_passes_nothing_back_to_the_cell_that_float32_adds_to_a_box():
    x, layer = np.arange(64, dtype=np.float32), {"op": "roi", "framework": "caffe"}
    for plane, box, bins in ((x[None], [0, 0, 0, 56, 0], (1, 7)), (x[:, None], [0, 0, 0, 0, 56], (7, 1))):
        y = pool(plane, **layer, rois=[box], output_size=bins)
        dx = pool_backward(plane, np.ones_like(y), **layer, rois=[box], output_size=bins)
        assert y.flat[-1] == 57
        assert np.flatnonzero(dx).tolist() == y.flat[:-1].tolist()


def test_a_huge_box_samples_only_near_the_map():
    output = pool(np.ones((4, 4)), "roi_align", rois=[[0, -1e6, -1e6, 1e6, 1e6]], output_size=1, aligned=True)
    assert output.item() * 4e12 == pytest.approx(36)  # the points from −1 to 4, on each axis


def test_no_boxes_give_no_rows():
    assert pool(MAP, "roi_align", rois=[], output_size=2).shape == (0, 1, 2, 2)


def test_a_boxs_steps_are_explained(capsys):
    main(["explain", "8x8", "roi", "--rois", "0,5,3,25,19", "--output-size", "2", "--spatial-scale", "1/4"])
    text = capsys.readouterr().out
    assert "Scaled, × 0.25: 0.75 to 4.75\n  Rounded: 1 to 5" in text
    assert "Bins, as rows: 1 to 3 | 3 to 5" in text


@given(st.integers(1, 40), st.integers(1, 50))
def test_adaptive_windows_round_outward(size, count):
    x = np.random.default_rng(size).random(size)
    windows = [x[i * size // count : math.ceil((i + 1) * size / count)] for i in range(count)]
    assert_allclose(pool(x, "avg", output_size=count), [window.mean() for window in windows])
    assert explain((size,), "avg", output_size=count).plan.axes[0].kernel == max(map(len, windows))


def test_pytorch_and_onnx_differ_on_lp():
    layer = {"op": "lp", "kernel": 2, "stride": 2, "ceil_mode": True}
    assert_allclose(pool([3.0, 4, 2], **layer, framework="onnx"), [5, 2])
    assert_allclose(pool([3.0, 4, 2], **layer, framework="pytorch"), [5, math.sqrt(8)])
    assert [pool([3.0, -4], **layer, p=1, framework=name).item() for name in ("onnx", "pytorch")] == [7, -1]


def test_stochastic_pooling_draws_each_cell_by_its_share():
    x = np.tile([1.0, 0, 3, 4], 5000)
    drawn = pool(x, "stochastic", kernel=4, seed=7)
    assert_allclose([np.mean(drawn == value) for value in (1, 0, 3, 4)], [1 / 8, 0, 3 / 8, 4 / 8], atol=0.02)
    assert_array_equal(drawn[:100], pool(x[:400].astype(np.float32), "stochastic", kernel=4, seed=7))
    assert (drawn != pool(x, "stochastic", kernel=4, seed=8)).any()


def test_a_draws_index_points_at_the_cell_that_was_drawn():
    x = np.arange(1.0, 64).reshape(7, 9)
    drawn, indices = pool(x, "stochastic", kernel=2, stride=1, dilation=(2, 3), seed=0, return_indices=True)
    assert_array_equal(x.flat[indices], drawn)


def test_the_test_time_form_is_what_opencl_computes():
    for framework in ("textbook", "caffe", "opencv/opencl"):
        assert pool([[1.0, 3]], "stochastic", kernel=(1, 2), framework=framework) == 2.5
    with pytest.raises(PoolingError, match="OpenCV has no stochastic"):
        pool([[1.0, 3]], "stochastic", kernel=(1, 2), framework="opencv")


def test_int8_centres_rounds_away_from_zero_and_saturates():
    layer = {"kernel": (1, 2), "stride": 2, "framework": "opencv", "input_zero_point": 10, "output_zero_point": 0}
    x = np.array([[12, 13, 7, 8, 127, 127]], np.int8)
    assert pool(x, "avg", **layer).tolist() == [[3, -3, 117]]
    assert pool(x, "sum", **layer, input_scale=1, output_scale=0.5).tolist() == [[10, -10, 127]]
    with pytest.raises(NotModelled, match="halfway"):
        pool(np.tile(x, 10), "avg", **layer)
    with pytest.raises(PoolingError, match="int8 input"):
        pool(x.astype(float), "avg", **layer)


def test_cost_counts_as_opencv_does():
    assert precision.cost(explain((1, 2, 5, 5), "avg", kernel=2).plan, 4, 4) == (8 * 5, 2 * 16 * 4, 8 * 4)


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_images_keep_their_numbers_and_stand_upright():
    grey = np.arange(6, dtype=np.uint8).reshape(2, 3) * 40
    assert_array_equal(read_file(saved(Image.fromarray(grey))).array, grey[None, None], strict=True)
    assert read_file(saved(Image.fromarray(grey.astype(np.uint16) * 300))).array.max() == 60000
    assert_array_equal(read_file(saved(Image.fromarray(grey).convert("P"))).array[0], [grey] * 3)
    assert read_file(saved(Image.fromarray(grey).convert("RGBA"))).array.shape == (1, 4, 2, 3)
    (exif := Image.Exif())[0x0112] = 6
    assert read_file(saved(Image.fromarray(grey), "JPEG", exif=exif)).array.shape == (1, 1, 3, 2)
    with pytest.raises(PoolingError, match="past the limit"):
        read_file(saved(Image.fromarray(grey)), most=5)
    with pytest.raises(PoolingError, match="damaged"):
        read_file(saved(Image.fromarray(grey))[:45])
