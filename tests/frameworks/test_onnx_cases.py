"""The node tests that ship with the onnx package."""

import importlib

import numpy as np
from onnx import helper
from onnx.backend.test.case import node as cases

import poolviz

OPS = {"MaxPool": "max", "AveragePool": "avg", "LpPool": "lp"}
MODULES = ["maxpool", "averagepool", "lppool", "globalmaxpool", "globalaveragepool"]
# Its expected values contradict both the specification and ONNX Runtime.
CONTRADICTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def test_the_first_output_of_every_pooling_case():
    for name in MODULES:  # importing one registers its cases
        importlib.import_module(f"onnx.backend.test.case.node.{name}")
    found = [case for case in cases._NodeTestCases if case.name != CONTRADICTED and "_expanded" not in case.name]
    found = [case for case in found if "pool" in case.name]  # other tests register theirs too
    assert len(found) > 45
    for case in found:
        (node,), ((x,), (expected, *_)) = case.model.graph.node, case.data_sets[0]
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        pads, mode = given.get("pads"), given.get("auto_pad", b"NOTSET").decode().lower().removesuffix("_upper")
        output = poolviz.pool(
            x,
            OPS[node.op_type.removeprefix("Global")],
            framework="onnx",
            kernel=given.get("kernel_shape", ["global"] * (x.ndim - 2)),
            stride=given.get("strides"),
            dilation=given.get("dilations"),
            padding=mode if mode != "notset" else pads and np.reshape(pads, (2, -1)).T,
            **{name: given.get(name) for name in ("ceil_mode", "count_include_pad", "p")},
        )
        np.testing.assert_allclose(output, expected, case.rtol, case.atol, strict=True, err_msg=case.name)
