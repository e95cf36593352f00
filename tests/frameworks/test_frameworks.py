"""What the recordings lack. Expected values were observed in the real frameworks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from poolviz import NotModelled, PoolingError, explain, pool

NAN, INF, LOWEST = np.nan, np.inf, np.finfo(np.float32).min
SPECIAL = np.array([[NAN, 1, 1, NAN, NAN, NAN, -INF, -INF, 2, 2]], np.float32)
PAIRS = {"kernel": (1, 2), "stride": (1, 2)}


@pytest.mark.parametrize(
    ("framework", "shape", "words"),
    [
        ("textbook", (2, 2), "takes the kernel as its stride"),
        ("pytorch", (2, 2), "rounds down and counts padding"),
        ("tensorflow", (2, 2), "does not count padding"),
        ("onnxruntime", (5, 5), "takes 1 as its stride"),
        ("opencv", (5, 5), "rounds up"),
        ("caffe", (5, 5), "rounds up"),
    ],
)
def test_defaults_are_the_frameworks_own_and_are_stated(framework, shape, words):
    explanation = explain((7, 7), "avg", kernel=3, framework=framework)
    assert explanation.output_shape == shape
    assert words in str(explanation)


def test_keras_has_a_default_kernel_for_max_alone():
    assert explain((6, 6), "max", framework="tensorflow").output_shape == (3, 3)
    with pytest.raises(PoolingError, match="no default kernel"):
        explain((6, 6), "avg", framework="tensorflow")


def test_darknets_kernel_is_its_stride_and_its_padding_keeps_a_map_whole():
    assert explain((13, 13), "max", stride=2, framework="darknet").output_shape == (7, 7)
    assert explain((13, 13), "max", kernel=2, framework="darknet").output_shape == (13, 13)


def test_a_missing_option_names_who_has_it():
    with pytest.raises(PoolingError, match=r"PyTorch has no SAME padding\..*tensorflow.*onnxruntime"):
        explain((6, 6), "max", kernel=3, padding="same", framework="pytorch")


@pytest.mark.parametrize(
    ("framework", "values", "indices"),
    [
        ("pytorch", [NAN, NAN, NAN, -INF, 2], [0, 3, 5, 6, 8]),
        ("tensorflow", [NAN, 1, NAN, -INF, 2], [0, 2, 4, 6, 8]),
        ("onnxruntime", [NAN, 1, NAN, -INF, 2], [0, 2, 4, 6, 8]),
        ("opencv", [1, 1, LOWEST, LOWEST, 2], [1, 2, -1, -1, 8]),
    ],
)
def test_nan_and_infinity_with_indices(framework, values, indices):
    assert_array_equal(pool(SPECIAL, "max", **PAIRS, framework=framework, return_indices=True), [[values], [indices]])


def test_tensorflow_skips_nan_without_indices():
    assert_array_equal(pool(SPECIAL, "max", **PAIRS, framework="tensorflow"), [[1, 1, LOWEST, LOWEST, 2]])


def test_tensorflow_numbers_channels_fastest():
    x = np.arange(12.0).reshape(2, 2, 3)
    _, indices = pool(x, "max", kernel=(2, 2), layout="channels_last", framework="tensorflow", return_indices=True)
    assert indices.tolist() == [[[9, 10, 11]]]


@pytest.mark.parametrize(
    ("framework", "x"), [("onnxruntime", SPECIAL), ("onnxruntime", SPECIAL[:, 6:]), ("opencv", np.tile(SPECIAL, 4))]
)
def test_answers_that_depend_on_the_code_path_are_not_guessed(framework, x):
    with pytest.raises(NotModelled, match="code path"):
        pool(x, "max", **PAIRS, framework=framework)


def test_onnxruntimes_same_ignores_dilation():
    layer = {"kernel": 3, "dilation": 2, "stride": 2, "padding": "same"}
    assert explain((6,), "avg", **layer, framework="onnxruntime").output_shape == (2,)
    assert explain((6,), "avg", **layer).output_shape == (3,)


def test_an_ignored_option_is_reported():
    assert "ignores ceil_mode" in str(
        explain((5, 5), "max", kernel=2, padding="valid", ceil_mode=True, framework="opencv")
    )


def test_a_rule_that_was_not_run_says_so():
    assert explain((5, 5), "max", kernel=2, framework="caffe").evidence.level == "run"
    assert explain((5, 5), "max", kernel=2, framework="caffe", ceil_mode=False).evidence.level == "read"


def test_a_layer_that_crashes_opencv_is_not_given_an_answer():
    with pytest.raises(NotModelled, match="out of range"):
        pool([1.0, 2.0], "avg", kernel=1, stride=3, framework="opencv")


def test_opencv5_loses_same_padding_when_asked_for_indices():
    layer = {"kernel": (1, 3), "stride": (4, 2), "padding": "same", "framework": "opencv5"}
    x = [[-6.0, -3, -1, -2, -5]]
    assert pool(x, "max", **layer)[0, 0] == -3
    assert pool(x, "max", **layer, return_indices=True)[0][0, 0] == -1


def test_openvino_gives_an_empty_window_its_planes_first_index():
    _, indices = pool(
        np.ones((1, 2, 6)), "max", kernel=(2,), stride=2, padding=2, framework="openvino", return_indices=True
    )
    assert indices[0, :, 0].tolist() == [0, 6]


def test_opencv5_gives_nan_for_an_uncounted_window_far_in_the_padding():
    y = pool([1.0, 2, 3], "avg", kernel=1, stride=4, padding=[(0, 2)], framework="opencv5")
    np.testing.assert_array_equal(y, [1, np.nan])


def test_onnxruntime_past_a_negative_same_padding_is_not_modelled():
    with pytest.raises(NotModelled, match="negative SAME"):
        pool([1.0, 2, 3], "avg", kernel=2, stride=4, dilation=2, padding="same", framework="onnxruntime")


def test_onnxruntime_gives_zero_for_a_dilated_average_that_misses_the_input():
    layer = {"op": "avg", "kernel": (1, 2), "dilation": (1, 3), "padding": (0, 1), "framework": "onnxruntime"}
    assert pool(np.ones((1, 1, 1, 2)), **layer).item() == 0
    with pytest.raises(NotModelled, match="0, or NaN"):
        pool(np.ones((1, 16, 1, 2)), **layer)


def test_onnxruntime_lets_a_leading_nan_win_a_dilated_max_only_outside_its_blocked_code():
    layer = {"op": "max", "kernel": (1, 2), "dilation": (1, 2), "framework": "onnxruntime"}
    assert pool([[1, 0, np.nan]], **layer).item() == 1
    with pytest.raises(NotModelled):
        pool(np.tile([1, 0, np.nan], (1, 16, 1, 1)), **layer)


def test_onnxruntimes_divisor_for_a_kernel_past_the_input_depends_on_its_code():
    layer = {"op": "avg", "kernel": (1, 3), "stride": 2, "count_include_pad": True, "framework": "onnxruntime"}
    assert pool([[2, 4]], **layer).item() == 3
    with pytest.raises(NotModelled, match="overhang"):
        pool(np.ones((1, 16, 1, 2)), **layer)


def test_onnxruntime_may_accept_a_negative_same_in_its_blocked_code():
    layer = {"op": "max", "kernel": 1, "stride": 2, "padding": "same", "framework": "onnxruntime"}
    with pytest.raises(PoolingError, match="refuses a max"):
        pool(np.ones((1, 1, 2, 2)), **layer)
    with pytest.raises(NotModelled, match="except where"):
        pool(np.ones((1, 16, 2, 2)), **layer)


def test_tensorrt_halves_a_negative_same_padding_downward():
    # Its header gives ⌊−1 ÷ 2⌋ = −1 before the input, so the windows start at 1 and 5.
    assert pool([np.arange(6)], "max", kernel=1, stride=4, padding="same", framework="tensorrt").tolist() == [[1, 5]]
