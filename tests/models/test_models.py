from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import poolviz
from poolviz import PoolingError
from poolviz.models.example import example_model

EXAMPLE = Path(__file__).parents[2] / "examples" / "faults.onnx"
NETWORKS = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
SQUARE = {"height": 224, "width": 224}


def saved(tmp_path, nodes, shape=(1, 1, 3, 3), opset=22, constants=(), **header):
    values = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, each) for name, each in (("x", shape), ("y", None))
    ]
    graph = helper.make_graph(nodes, "test", values[:1], values[1:], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], **header), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("path", NETWORKS, ids=lambda path: path.stem)
def test_real_networks(path):
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    values = (*model.graph.value_info, *model.graph.output)
    shapes = {each.name: tuple(dim.dim_value for dim in each.type.tensor_type.shape.dim) for each in values}
    pools, audit = [node for node in model.graph.node if "Pool" in node.op_type], poolviz.audit(path)
    assert [(n.input_shape, n.output_shape) for n in audit] == [
        (shapes[n.input[0]], shapes[n.output[0]]) for n in pools
    ]
    assert all(poolviz.explain(n.input_shape, **n.options).output_shape == n.output_shape for n in audit)
    assert "Only pooling was checked" in str(audit)


def test_the_example_and_its_faults():
    assert onnx.load(EXAMPLE).graph == onnx.load_from_string(example_model()).graph
    audit = poolviz.audit(EXAMPLE, sizes=SQUARE)
    faults = {node.name: {name: f.verdict for name, f in node.findings.items() if f.differs} for node in audit}
    assert (faults["stem"], faults["smooth"]) == ({}, {"opencv": "values"})
    assert (faults["shifted"]["mnn"], faults["shortcut"]["openvino"]) == ("values", "shape")
    assert "ignores count_include_pad" in audit[1].findings["opencv"].sentence
    assert audit[3].pad == ("zeros", ((0, 0), (0, 0), (1, 1), (1, 1)), 0)


def test_dynamic_dimensions():
    assert "Fill in height and width" in poolviz.audit(EXAMPLE)[0].unchecked
    assert poolviz.audit(EXAMPLE, sizes=SQUARE)[0].output_shape == ("batch", 4, 112, 112)
    assert poolviz.audit(EXAMPLE, sizes={"image": (2, 3, 65, 33)})[0].output_shape == (2, 4, 33, 17)
    with pytest.raises(PoolingError, match="Did you mean 'height'"):
        poolviz.audit(EXAMPLE, sizes={"hieght": 3})


@pytest.mark.parametrize("opset", [21, 22])
def test_every_opset_drops_the_last_window(tmp_path, opset):
    node = helper.make_node("MaxPool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4, ceil_mode=1)
    (found,) = poolviz.audit(saved(tmp_path, [node], opset=opset))
    assert (found.output_shape, found.findings["onnxruntime"].verdict) == ((1, 1, 2, 2), "same")
    assert bool(found.notes) == (opset < 22)


@pytest.mark.parametrize(("opset", "aligned"), [(10, False), (16, True)])
def test_the_opset_decides_where_roi_align_samples(tmp_path, opset, aligned):
    constants = [
        numpy_helper.from_array(np.zeros((5, 4), "f"), "r"),
        numpy_helper.from_array(np.zeros(5, "int64"), "b"),
    ]
    node = helper.make_node("RoiAlign", ["x", "r", "b"], ["y"], output_height=2)
    (found,) = poolviz.audit(saved(tmp_path, [node], opset=opset, constants=constants))
    assert (found.output_shape, found.options["aligned"]) == ((5, 1, 2, 1), aligned)


def test_an_old_pad_has_attributes(tmp_path):
    pad = helper.make_node("Pad", ["x"], ["p"], pads=[0, 0, 0, 1, 0, 0, 2, 3], mode="edge")
    (found,) = poolviz.audit(saved(tmp_path, [pad, helper.make_node("GlobalMaxPool", ["p"], ["y"])], opset=9))
    assert (found.input_shape, found.pad.widths[2:], found.pad.fill) == ((1, 1, 5, 7), ((0, 2), (1, 3)), "replicate")


def test_missing_external_weights(tmp_path):
    onnx.save(
        onnx.load(EXAMPLE), tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=200
    )
    (tmp_path / "weights").unlink()
    assert poolviz.audit(tmp_path / "m.onnx", sizes=SQUARE) == poolviz.audit(EXAMPLE, sizes=SQUARE)


def test_files_that_give_a_plain_message(tmp_path):
    assert (
        str(poolviz.audit(saved(tmp_path, [helper.make_node("Relu", ["x"], ["y"])])))
        == "This model has no pooling node."
    )
    for content in (b"", b"1,2\n3,4\n", EXAMPLE.read_bytes()[:300], EXAMPLE.read_bytes()[:-4]):
        (tmp_path / "m.onnx").write_bytes(content)
        with pytest.raises(PoolingError, match=r"not an ONNX model|cut off"):
            poolviz.audit(tmp_path / "m.onnx")


@pytest.mark.parametrize(("channels", "verdict"), [(3, "refuses"), (16, "unknown")])
def test_an_old_average_with_negative_same_padding_in_onnxruntime(tmp_path, channels, verdict):
    node = helper.make_node("AveragePool", ["x"], ["y"], kernel_shape=[1, 1], strides=[2, 2], auto_pad="SAME_UPPER")
    x, y = (helper.make_tensor_value_info(*each) for each in (("x", 1, [1, channels, 4, 4]), ("y", 1, None)))
    model = helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=[helper.make_opsetid("", 11)])
    onnx.save(model, path := tmp_path / "model.onnx")
    assert poolviz.audit(path)[0].findings["onnxruntime"].verdict == verdict
