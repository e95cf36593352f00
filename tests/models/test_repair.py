"""Repaired models are run here in ONNX Runtime, and audited. `make conformance` runs them in the other runtimes."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest

import poolviz
from conformance import importers, repair
from poolviz import PoolingError
from poolviz.cli import main
from poolviz.models.audit import audit_model
from poolviz.models.onnx_file import open_model
from tests.models.onnx_text import in_onnxruntime, written

EXAMPLE = Path(__file__).parents[2] / "examples" / "faults.onnx"
BOTH = ["opencv", "openvino"]
DROPPING = "kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1"
DILATED = "y = MaxPool<kernel_shape = [2, 2], dilations = [2, 2]>(x)"


def numbers(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("models", "least"), [(repair.fixed_models, 0.95), (repair.open_models, 0.5)])
def test_random_models_come_out_right(models, least):
    jobs, changed, refused = models(40, 0), 0, 0
    for x, model, expected in jobs:
        new = repair.repaired(model, [*BOTH, "onnxruntime"])
        if isinstance(new, Exception):
            refused += 1
            continue
        changed += new != model
        content, dtype = new.SerializeToString(), importers.dtype_of(new)
        assert audit_model(open_model(content), {"x": x.shape}, BOTH).is_clean
        assert not importers.fault_in(new, x, expected, {"arrays": [in_onnxruntime(content, x.astype(dtype))]})
    assert changed > 10 and refused <= (1 - least) * len(jobs)


def test_the_example_keeps_all_but_its_faulty_pools(tmp_path):
    result = pickle.loads(pickle.dumps(poolviz.repair(EXAMPLE, targets=BOTH)))
    assert [(each.name, each.nodes, each.every_size) for each in result.changes] == [
        ("smooth", ("Pad", "AveragePool"), True),
        ("shifted", ("MaxPool",), True),
        ("shortcut", ("MaxPool",), True),
    ]
    assert "ignores count_include_pad" in str(result) and "<table>" in result._repr_html_()
    result.save(path := tmp_path / "new.onnx")
    old, new = onnx.load(EXAMPLE), onnx.load(path)
    onnx.checker.check_model(new, full_check=True)
    assert [node.name for node in old.graph.node if node not in new.graph.node] == ["smooth", "shifted", "shortcut"]
    assert (new.graph.input, new.graph.initializer[:2]) == (old.graph.input, old.graph.initializer[:])
    for x in (numbers(1, 3, 32, 32), numbers(2, 3, 45, 27)):
        np.testing.assert_allclose(in_onnxruntime(path, x), in_onnxruntime(EXAMPLE, x), 1e-5)
    assert poolviz.repair(path, targets=BOTH).to_bytes() == path.read_bytes()


def test_a_recipe_for_one_size_is_never_used_on_an_open_axis(tmp_path):
    path = written(tmp_path, DILATED, "float[n,1,h,w] x")
    with pytest.raises(PoolingError, match=r"no recipe is proved for every size\. Give the input's sizes"):
        poolviz.repair(path, targets="opencv")
    fixed = poolviz.repair(path, targets="opencv", sizes={"h": 5, "w": 6}).to_bytes()
    assert np.array_equal(in_onnxruntime(fixed, x := numbers(2, 1, 5, 6)), in_onnxruntime(path, x))
    with pytest.raises(Exception, match="invalid dimensions"):
        in_onnxruntime(fixed, numbers(2, 1, 7, 6))
    body = "y = AveragePool<kernel_shape = [3, 1], pads = [1, 0, 1, 0]>(x)"
    with pytest.raises(PoolingError, match="is open"):  # OpenCV would not load factors for the rows
        poolviz.repair(written(tmp_path, body, "float[1,1,5,w] x", producer="pytorch"), targets="opencv")
    path = written(tmp_path, DILATED.replace("dilations = [2, 2]", "dilations = [2, 1]"), "float[n,1,5,w] x")
    free = poolviz.repair(path, targets="opencv", sizes={"w": 6}).to_bytes()  # only the fixed axis needs a gather
    assert np.array_equal(in_onnxruntime(free, x := numbers(1, 1, 5, 9)), in_onnxruntime(path, x))


def test_a_pool_that_inference_gets_wrong_changes_only_if_it_has_to_fit_another(tmp_path):
    pools = f"a = MaxPool<{DROPPING}>(x) b = AveragePool<{DROPPING}, count_include_pad = 1>(x)"
    apart = poolviz.repair(written(tmp_path, f"{pools} y = Relu(b)"), targets="opencv")
    joined = poolviz.repair(path := written(tmp_path, f"{pools} y = Add(a, b)"), targets="opencv")
    assert [[change.name for change in each.changes] for each in (apart, joined)] == [["b"], ["a", "b"]]
    x = numbers(1, 1, 5, 5)
    np.testing.assert_allclose(in_onnxruntime(joined.to_bytes(), x), in_onnxruntime(path, x), 1e-5)


def test_a_pool_in_a_function_and_in_a_branch(tmp_path):
    function = f'<domain: "local", opset_import: ["": 13]> Block (a) => (b) {{ b = MaxPool<{DROPPING}>(a) }}'
    branches = (
        f"{name}_branch = {name} () => (float[1,1,4,4] b) {{ b = local.Block(x) }}" for name in ("then", "else")
    )
    body = f"m = ReduceMax<keepdims = 0>(x) c = Cast<to = 9>(m) y = If<{', '.join(branches)}>(c)"
    path = written(tmp_path, body, outputs="float[1,1,4,4] y", functions=function)
    new = onnx.load_from_string(content := poolviz.repair(path, targets="openvino").to_bytes())
    onnx.checker.check_model(new, full_check=True)  # the declared 4 × 4 was the old formula's
    expected = poolviz.pool(x := numbers(1, 1, 5, 5), "max", kernel=2, padding=1, ceil_mode=True, framework="pytorch")
    assert not new.functions and b"poolviz" not in content and np.array_equal(in_onnxruntime(content, x), expected)


@pytest.mark.parametrize(
    ("body", "header", "target", "words"),
    [
        ("y, i = MaxPool<kernel_shape = [2, 2]>(x)", {"outputs": "int64[?,?,?,?] i"}, "tensorrt", "indices are used"),
        ("y = AveragePool<kernel_shape = [2, 2]>(x)", {"inputs": "double[1,1,5,5] x"}, "onnxruntime", "type double"),
        ("y = local.FancyPool(x)", {}, "opencv", "FancyPool is not a pooling operator that poolviz knows"),
        (
            f"p = MaxPool<{DROPPING}>(x) y = Add(p, b)",
            {"inputs": "float[1,1,5,5] x, float[4,4] b"},
            "openvino",
            "do not fit",
        ),
        (DILATED, {}, [], "Name the targets"),
    ],
)
def test_a_refusal_has_its_reason(tmp_path, body, header, target, words):
    with pytest.raises(PoolingError, match=words) as error:
        poolviz.repair(written(tmp_path, body, **header), targets=target)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


def test_external_weights_follow_the_model_and_nothing_of_the_users_is_replaced(tmp_path):
    path, elsewhere, taken = tmp_path / "model.onnx", tmp_path / "a", tmp_path / "b"
    onnx.save(onnx.load(EXAMPLE), path, save_as_external_data=True, location="weights", size_threshold=200)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    (tmp_path / "link.onnx").symlink_to(path)
    result = poolviz.repair(path, targets="opencv")
    assert "OpenCV reads no external weights" in str(result)
    for name in ("model.onnx", "link.onnx", "weights"):
        with pytest.raises(PoolingError, match="Choose another name"):
            result.save(tmp_path / name)
    elsewhere.mkdir()
    for new in (tmp_path / "new.onnx", elsewhere / "new.onnx", elsewhere / "new.onnx"):
        result.save(new)
        np.testing.assert_allclose(in_onnxruntime(new, x := numbers(1, 3, 32, 32)), in_onnxruntime(EXAMPLE, x), 1e-5)
    taken.mkdir()
    (taken / "weights").write_text("mine")
    with pytest.raises(PoolingError, match="is another file"):
        result.save(taken / "new.onnx")
    assert [file.read_text() for file in taken.iterdir()] == ["mine"]
    assert before == {file: file.read_bytes() for file in before}


def test_the_command(tmp_path, capsys):
    command = ["repair", str(path := written(tmp_path, DILATED)), "--targets", "opencv"]
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["changes"][0]["nodes"] == ["Gather", "Gather", "MaxPool"]
    assert main(["audit", str(tmp_path / "model.repaired.onnx"), "--fail-on", "opencv"]) == 0
    assert [main([*command, *more]) for more in ([], ["--force"], ["--force", "-o", str(path)])] == [2, 0, 2]
