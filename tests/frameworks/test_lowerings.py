"""A library on another back end, beside its own CPU code. Each example is one row of a 2-D tensor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from poolviz import NotModelled, PoolingError, explain, pool

NAN, INF, LOWEST = np.nan, np.inf, np.finfo(np.float32).min
CEIL, FLOOR = {"ceil_mode": True}, {"ceil_mode": False}
COUNTED, UNCOUNTED = {"count_include_pad": True}, {"count_include_pad": False}
VECTOR = {"pads_vector": True}

# The lowering, op, row, kernel, stride, padding, other options; the host's answer; the lowering's.
EXAMPLES = [
    ("opencv/cuda", "max", [-1, -2, -3], 2, 2, (1, 0), {}, [-1, -2], [0, -2]),
    ("opencv/cuda", "avg", [2, 4, 6], 2, 2, (1, 0), UNCOUNTED, [2, 5], [1, 5]),
    ("opencv/cuda", "max", [1, 2, 3], 2, 1, (1, 0), {}, [1, 2, 3], (NotModelled, "of 1 × 4 .* allocates 1 × 3")),
    ("opencv/cuda", "max", [1, 2, 3], 2, 2, 1, CEIL, [1, 3], (NotModelled, "of 1 × 3 .* allocates 1 × 2")),
    ("opencv/cuda", "avg", [2, 4, 6], 2, 1, (0, 1), COUNTED, [3, 5, 3], [3, 5, 6]),
    ("opencv/cuda", "max", [1, 2, 3, 4, 5], 3, 4, "same", {}, [3, 5], [2, 5]),
    ("opencv/cuda", "max", [NAN, 1], 2, 1, 0, {}, [1], [NAN]),
    ("opencv/cuda", "sum", [1, 2], 2, 1, 0, {}, [3], (PoolingError, "fall back to its CPU")),
    ("opencv/halide", "avg", [1, 2, 3], 2, 2, 0, FLOOR, [1.5], (PoolingError, "no multiple of 2")),
    ("opencv/halide", "avg", [1, 2, 3], 2, 1, "same", {}, [1.5, 2.5, 3], (NotModelled, "out of range")),
    ("opencv/halide", "max", [-1, -2], 1, 2, 0, CEIL, [-1, 0], [-1, -2]),
    ("opencv/halide", "avg", [3, 6], 2, 1, 1, {}, [1.5, 4.5, 3], (PoolingError, "declines a padded average")),
    ("opencv/openvino", "max", [1, 2, 3], 2, 2, 1, CEIL, [1, 3], (PoolingError, "1 × 3 .* allocates 1 × 2")),
    ("opencv/openvino", "max", [1, 2, 3], 2, 2, "valid", {}, [2], (PoolingError, "1 × 2 .* allocates 1 × 1")),
    ("opencv/openvino", "max", [1, 2, 3, 4, 5], 3, 4, "same", FLOOR, [3, 5], [2, 5]),
    ("opencv/openvino", "avg", [1, 2, 3], 2, 1, "same", COUNTED, [1.5, 2.5, 3], [1.5, 2.5, 1.5]),
    ("opencv/openvino", "avg", [1, 2, 3, 4], 3, 2, 1, CEIL | COUNTED, [1, 3, 2], [1, 3, 4 / 3]),
    ("opencv/openvino", "sum", [1, 2, 3, 4], 2, 2, 0, {}, [3, 7], (PoolingError, "1 × 4 .* allocates 1 × 2")),
    ("opencv/webnn", "max", [1, 2, 3], 2, 2, 0, CEIL, [2, 3], [2]),
    ("opencv/webnn", "max", [1, 2, 3], 2, 2, 0, FLOOR, [2], (PoolingError, "declines floor")),
    ("opencv/webnn", "avg", [3, 6, 9], 3, 1, 1, COUNTED, [3, 6, 5], [4.5, 6, 7.5]),
    ("opencv/webnn", "max", [1, 2, 3, 4, 5], 3, 4, "same", {}, [3, 5], [2, 5]),
    ("opencv/vulkan", "avg", [2, 4, 6], 2, 1, (0, 1), COUNTED, [3, 5, 3], [3, 5, 6]),
    ("opencv/vulkan", "max", [-1, -2], 1, 2, 0, CEIL, [-1, 0], [-1, -INF]),
    ("opencv/opencl", "max", [-1, -2], 1, 2, 0, CEIL, [-1, 0], [-1, LOWEST]),
    ("opencv/opencl", "sum", [1, 2], 2, 1, 0, {}, [3], (PoolingError, "fall back to its CPU")),
    ("mnn/tensorrt", "max", [1, 2, 3], 2, 2, 0, {}, [2, 3], [2]),
    ("mnn/tensorrt", "avg", [3, 6, 9], 3, 1, 1, {}, [3, 6, 5], [4.5, 6, 7.5]),
    ("mnn/tensorrt", "max", [1, 2, 3], 2, 1, (0, 1), {}, [2, 3, 3], [2, 3]),
    ("mnn/tensorrt", "max", [1, 2], 3, 1, "valid", {}, [2], (PoolingError, "No window fits")),
    ("mnn/tensorrt", "max", [1, 2], "global", 1, 1, {}, [2], [1, 2]),
    ("mnn/coreml", "max", [-1, -2, -3], 3, 1, 1, {}, [-1, -1, -2], [0, -1, 0]),
    ("mnn/coreml", "avg", [3, 6, 9], 3, 1, 1, VECTOR, [4.5, 6, 7.5], [3, 6, 5]),
    ("mnn/coreml", "max", [1, 2, 3, 4], 3, 2, 1, CEIL, [2, 4, 4], [2, 4]),
    ("mnn/coreml", "max", [1, 2, 3], 2, 2, 0, FLOOR, [2], [2, 3]),
    ("mnn/coreml", "avg", [3, 6, 9], 3, 1, "same", COUNTED, [3, 6, 5], [4.5, 6, 7.5]),
    ("mnn/coreml", "avg", [2, 4], "global", 1, 1, {}, [3], [1.5]),
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: "-".join(map(str, example[:7])))
def test_a_lowering_beside_its_host(example):
    name, op, row, kernel, stride, padding, options, on_host, lowered = example
    layer = {
        "kernel": kernel if kernel == "global" else (1, kernel),
        "stride": (1, stride),
        "padding": padding if isinstance(padding, str) else (0, padding),
    }

    def answer(framework):
        return pool(np.array([row], np.float32), op, **layer, **options, framework=framework)

    assert_allclose(answer(name.partition("/")[0]), [on_host], rtol=1e-6)
    if isinstance(lowered, tuple):
        with pytest.raises(lowered[0], match=lowered[1]):
            answer(name)
    else:
        assert answer(name).shape == (1, len(lowered))
        assert_allclose(answer(name), [lowered], rtol=1e-6)


@pytest.mark.parametrize(
    ("framework", "indices"), [("opencv", [1, 1]), ("opencv/cuda", [1, 3]), ("opencv/opencl", [1, 3])]
)
def test_only_the_cpu_numbers_a_signal_from_each_window(framework, indices):
    assert (
        pool([1.0, 2, 3, 4], "max", kernel=2, stride=2, framework=framework, return_indices=True)[1].tolist() == indices
    )


def test_mnn_on_core_ml_loses_padding_of_the_height_alone():
    layer = {"kernel": (3, 1), "stride": 1, "padding": (1, 0)}
    assert explain((3, 1), "max", **layer, framework="mnn").output_shape == (3, 1)
    assert explain((3, 1), "max", **layer, framework="mnn/coreml").output_shape == (1, 1)


@pytest.mark.parametrize(
    ("framework", "words"),
    [
        ("opencv/cuda", "Columns: 1 left + 3 input"),
        ("mnn/coreml", "Columns: 1 zeros + 3 input"),
        ("mnn/tensorrt", "kCAFFE_ROUND_DOWN"),
    ],
)
def test_a_lowering_shows_its_steps_and_is_not_called_run(framework, words):
    explanation = explain((2, 3), "max", kernel=2, stride=2, padding=(0, (1, 0)), framework=framework)
    assert words in str(explanation)
    assert explanation.evidence.level != "run"
