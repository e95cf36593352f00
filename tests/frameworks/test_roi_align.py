"""RoIAlign's max mode, and OpenVINO's rules. Expected values were observed in the real frameworks."""

import importlib
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx.backend.test.case import node as cases

from conformance.cases import draw_case
from poolviz import NotModelled, PoolingError, compare, explain, pool, pool_backward
from poolviz.analysis.explain.box_steps import describe_bin

SQUARES = np.arange(36, dtype=np.float32).reshape(1, 1, 6, 6) ** 2
LAYER = {"op": "roi_align", "rois": [[0, 0, 0, 6, 6]], "output_size": 2}
MAX = LAYER | {"mode": "max", "sampling_ratio": 2, "aligned": True}


def test_the_defaults_of_an_onnx_model_differ_by_runtime():
    assert pool(SQUARES, **LAYER, framework="onnxruntime").flat[0] == pytest.approx(73.67, abs=0.005)
    assert pool(SQUARES, **LAYER, framework="openvino").flat[0] == 49
    assert "sampling_ratio is left out" in str(compare(SQUARES, **LAYER, frameworks=["onnxruntime", "openvino"]))


def test_onnxruntime_takes_the_largest_weighted_cell_and_openvino_the_largest_point():
    assert pool(SQUARES, **MAX, framework="onnxruntime").ravel().tolist() == [110.25, 162.5625, 576, 689.0625]
    assert pool(SQUARES, **MAX, framework="openvino").ravel().tolist() == [157, 239.5, 922, 1112.5]


def test_onnxs_own_test_case():
    importlib.import_module("onnx.backend.test.case.node.roialign")
    (case,) = (case for case in cases._NodeTestCases if case.name == "test_roialign_mode_max")
    (x, boxes, batch), (expected,) = case.data_sets[0]
    layer = MAX | {"rois": np.c_[batch, boxes], "output_size": 5, "aligned": False}
    assert_allclose(pool(x, **layer, framework="onnx"), expected, case.rtol, case.atol)


@pytest.mark.parametrize(
    ("framework", "start", "key"), [("onnxruntime", "max(0.563 × 0,", "0.563 × 196"), ("openvino", "max(0, ", "157")]
)
def test_the_arithmetic_is_that_of_a_max(framework, start, key):
    plan, y = explain(SQUARES.shape, **MAX, framework=framework).plan, pool(SQUARES, **MAX, framework=framework)
    arithmetic = describe_bin(plan, 0, (0, 0), 0, SQUARES[0, 0], y.flat[0], -1)
    assert start in str(arithmetic) and "averages" not in arithmetic.sentence
    assert all(text == key for text, role in arithmetic.formula if role == "key")


def test_compare_groups_by_the_answers_to_random_maps():
    rng, seen = random.Random(0), 0
    while seen < 40:
        x, case = draw_case(rng)
        if case["op"] == "roi_align" and x.size < 400:
            seen += 1
            case |= {"mode": "max", "aligned": True, "sampling_ratio": case.get("sampling_ratio") or 1}
            comparison = compare(x.shape, **case, frameworks=["textbook", "onnx", "openvino"])
            assert all(each.is_shown_by(each.sample) for each in comparison.differences)
            x = np.nan_to_num(x, posinf=1, neginf=1)
            for group in comparison.groups:
                first, *others = (pool(x, **case, framework=name) for name in group.frameworks)
                assert all(np.allclose(first, other, atol=1e-3) for other in others), case


def test_what_has_no_max_mode_says_so():
    with pytest.raises(PoolingError, match=r"PyTorch has no max mode.*onnxruntime"):
        pool(SQUARES, **MAX, framework="pytorch")
    with pytest.raises(NotModelled, match="gradient of RoIAlign's max mode"):
        pool_backward(SQUARES, np.ones((1, 1, 2, 2)), **MAX)
