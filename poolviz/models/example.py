"""A small model with the faults that people meet. `python -m poolviz.models.example FILE` writes it."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper


def example_model() -> bytes:
    """Build the small faulty model that the Model page offers."""

    def pool(kind: str, source: str, name: str, kernel: int, stride: int, **attributes: Any) -> NodeProto:
        return helper.make_node(
            kind, [source], [name], name, kernel_shape=[kernel] * 2, strides=[stride] * 2, **attributes
        )

    nodes = [
        helper.make_node("Conv", ["image", "weights"], ["conv"], "conv", pads=[1] * 4),
        pool("MaxPool", "conv", "stem", 3, 2, pads=[1] * 4),
        pool("AveragePool", "stem", "smooth", 3, 1, pads=[1] * 4, count_include_pad=1),
        pool("MaxPool", "smooth", "shifted", 3, 2, auto_pad="SAME_LOWER"),
        helper.make_node("Pad", ["shifted", "pads"], ["padded"], "zeros"),
        pool("MaxPool", "padded", "converted", 3, 2),
        pool("MaxPool", "converted", "shortcut", 1, 2, ceil_mode=1),
        helper.make_node("GlobalAveragePool", ["shortcut"], ["head"], "head"),
    ]
    constants = {
        "weights": np.linspace(-1, 1, 108, dtype=np.float32).reshape(4, 3, 3, 3),
        "pads": np.array([0, 0, 1, 1] * 2),
    }
    graph = helper.make_graph(
        nodes,
        "faults",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, "height", "width"])],
        [helper.make_tensor_value_info("head", TensorProto.FLOAT, ["batch", 4, 1, 1])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10, producer_name="poolviz"
    )
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(example_model())
