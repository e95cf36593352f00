"""Verdicts that were once false. Those of ONNX Runtime, OpenCV and OpenVINO are what the real runtimes did."""

import io
import pickle
import zipfile

import numpy as np
import pytest

import poolviz
from poolviz import PoolingError
from poolviz.cli import main
from poolviz.models.onnx_file import dynamic_sizes
from tests.models.onnx_text import in_onnxruntime, model_of, written

HALVING = "kernel_shape = [2, 2], strides = [2, 2]"
DROPPING = f"{HALVING}, pads = [1, 1, 1, 1], ceil_mode = 1"
WITH_INDICES = {"outputs": "float[?,?,?,?] y, int64[?,?,?,?] i"}
BYTES = {"inputs": "uint8[1,2,4,5] x", "outputs": "uint8[?,?,?,?] y"}
STEPS = "s = Constant<value = float {0.5}>() z = Constant<value = uint8 {0}>()"
QUANTISED = "s = Constant<value_float = 0.5>() z = Cast<to = 2>(s) y = com.microsoft.QLinearAveragePool<{}>(x,s,z,s,z)"
FUNCTION = f'<domain: "local", opset_import: ["": 13]> Block (a) => (b) {{ b = MaxPool<{HALVING}>(a) }}'
ORDER = ("onnxruntime", "opencv", "opencv5", "openvino", "tensorrt")


def audited(folder, *arguments, sizes=None, targets=None, source=None, **keywords):
    return poolviz.audit(written(folder, *arguments, **keywords), sizes=sizes, targets=targets, source=source)


@pytest.mark.parametrize(
    ("body", "header", "verdicts"),
    [
        (f"y = MaxPool<{DROPPING}>(x)", {}, "same same same shape shape"),
        (f'y = MaxPool<{HALVING}, auto_pad = "VALID", ceil_mode = 1>(x)', {}, "shape same shape shape shape"),
        (f"y, i = MaxPool<{HALVING}>(x)", WITH_INDICES, "same same same same refuses"),
        (
            f"y, i = MaxPool<{HALVING}>(x)",
            WITH_INDICES | {"inputs": "float[1,2,5,5] x"},
            "same values same same refuses",
        ),
        (f"y, i = MaxPool<{HALVING}, storage_order = 1>(x)", WITH_INDICES, "same values same values refuses"),
        (f"y = AveragePool<{HALVING}>(x)", {"inputs": "double[1,1,5,5] x"}, "refuses same refuses same unknown"),
        (f"y = AveragePool<{HALVING}, dilations = [1, 1]>(x)", {}, "refuses same same same same"),
        (f"y = MaxPool<{HALVING}>(x)", {"opset": 29}, "refuses same same same same"),
        (
            QUANTISED.format(f"{HALVING}, ceil_mode = 1, count_include_pad = 1"),
            BYTES,
            "values unknown unknown unknown refuses",
        ),
        ("y = local.Block(x)", {"functions": FUNCTION}, "same refuses refuses refuses same"),
        (QUANTISED.format(HALVING), BYTES, "same shape shape unknown refuses"),
        (
            f"{STEPS} y = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(x, s, z, s, z)",
            BYTES,
            "same values values refuses refuses",
        ),
        (
            f"p, i = MaxPool<{HALVING}>(x) y = MaxUnpool<{HALVING}>(p, i)",
            {"inputs": "float[2,2,4,4] x"},
            "same refuses refuses same refuses",
        ),
    ],
)
def test_what_each_runtime_does(tmp_path, body, header, verdicts):
    audit = audited(tmp_path, body, **header)
    assert " ".join(audit[-1].findings[name].verdict for name in ORDER) == verdicts
    assert not audit.is_clean and "No difference" not in audit.verdict
    assert pickle.loads(pickle.dumps(audit)).as_dict() == audit.as_dict()


@pytest.mark.parametrize(
    ("body", "shape", "verdict"),
    [
        ("y = MaxPool<kernel_shape = [2]>(x)", "1,1,5", "same"),
        (f'y = MaxPool<{HALVING}, auto_pad = "SAME_UPPER", ceil_mode = 1>(x)', "1,1,5,5", "same"),
        (f'y = MaxPool<{HALVING}, auto_pad = "SAME_UPPER", pads = [0, 0, 0, 0]>(x)', "1,1,5,5", "refuses"),
        (f"y = LpPool<{HALVING}, p = 1, pads = [1, 1, 1, 1]>(x)", "1,1,5,5", "same"),
        (f"y = LpPool<{HALVING}, ceil_mode = 1>(x)", "1,1,5,5", "values"),  # a short window is scaled up
        (f"y = LpPool<{HALVING}, p = 3>(x)", "1,1,5,5", "refuses"),
        ("y = GlobalLpPool<p = 1>(x)", "1,1,5,5", "values"),  # it takes no absolute value
        (
            "r = Constant<value = float[1,5] {0,0,0,3,3}>() y = MaxRoiPool<pooled_shape = [2, 2]>(x, r)",
            "1,1,5,5",
            "refuses",
        ),
    ],
)
def test_what_tensorrts_source_says(tmp_path, body, shape, verdict):
    finding = audited(tmp_path, body, f"float[{shape}] x", opset=19)[0].findings["tensorrt"]
    assert (finding.verdict, finding.evidence.level) == (verdict, "read")


@pytest.mark.parametrize(
    ("first", "size", "note"),
    [
        (DROPPING, 3, "gives 4 × 4. Opset 22 corrected"),
        (f'{HALVING}, auto_pad = "VALID", ceil_mode = 1', 2, "inference gives 3 × 3"),
    ],
)
def test_the_size_that_is_judged_is_the_one_carried_on(tmp_path, first, size, note):
    one, two = audited(tmp_path, f"p = MaxPool<{first}>(x) y = GlobalMaxPool(p)")
    assert one.output_shape == two.input_shape == (1, 1, size, size) and note in one.notes[0]


def test_a_padding_that_the_graph_works_out(tmp_path):
    """As PyTorch exports ZeroPad2d, and then as libraries write SAME, from the input's shape."""
    body = f"""
        given = Constant<value = int64[4] {{0, 1, 2, 3}}>() four = Constant<value = int64[1] {{4}}>()
        rest = ConstantOfShape<value = int64[1] {{0}}>(four) all = Concat<axis = 0>(given, rest)
        two = Constant<value = int64[2] {{-1, 2}}>() pairs = Reshape(all, two)
        last = Constant<value = int64[1] {{-1}}>() far = Constant<value = int64[1] {{-99}}>()
        zero = Constant<value = int64[1] {{0}}>() flipped = Slice(pairs, last, far, zero, last)
        turned = Transpose<perm = [1, 0]>(flipped) flat = Reshape(turned, last) padded = Pad(x, flat)
        p = MaxPool<{HALVING}>(padded)
        shape = Shape(p) width = Gather(shape, last) odd = Mod(width, four)
        seven = Constant<value = int64[7] {{0, 0, 0, 0, 0, 0, 0}}>() more = Concat<axis = 0>(seven, odd)
        again = Pad(p, more) y = MaxPool<kernel_shape = [1, 1]>(again)"""
    first, second = audited(tmp_path, body, "float[n,1,5,5] x", targets=["opencv"])
    assert first.pad.widths[2:] == ((2, 3), (0, 1))
    assert second.output_shape[1:] == in_onnxruntime(tmp_path / "model.onnx", np.ones((1, 1, 5, 5), "f")).shape[1:]


def test_shapes_pass_quantised_operators_and_unpooling(tmp_path):
    body = f"{STEPS} a = com.microsoft.QLinearAdd(x, s, z, x, s, z, s, z) y = MaxPool<{HALVING}>(a)"
    assert audited(tmp_path, body, **BYTES)[0].output_shape == (1, 2, 2, 2)
    pair = f"p, i = MaxPool<{HALVING}>(x) s = Shape(x) u = MaxUnpool<{HALVING}>(p, i{{}}) y = GlobalMaxPool(u)"
    assert audited(tmp_path, pair.format(", s"), targets=["onnxruntime"]).is_clean
    assert "count through 1 × 5 × 5, but it writes 1 × 4 × 4" in audited(tmp_path, pair.format(""))[1].unchecked


def test_two_branches_may_use_one_name(tmp_path):
    branch = "() => (float[?,?,?,?] b) {{ a = MaxPool<kernel_shape = [{0}, {0}]>(x) b = GlobalMaxPool(a) }}"
    body = f"y = If<then_branch = one {branch.format(2)}, else_branch = two {branch.format(3)}>(c)"
    assert [node.input_shape[-1] for node in audited(tmp_path, body, "float[1,1,5,5] x, bool c")] == [5, 4, 5, 3]


@pytest.mark.parametrize(
    ("body", "shape", "words"),
    [
        ('y = local.ATen<operator = "adaptive_max_pool2d">(x)', "1,1,5,5", "1 of 1 pooling node could not be checked."),
        (f"y = MaxPool<{HALVING}>(x)", "1,1,h,5", "could not be checked."),
        (f"y = LpPool<{HALVING}>(x)", "1,1,4,4", "could not be checked for OpenVINO."),
        (
            'y = MaxPool<kernel_shape = [1, 1], strides = [2, 2], auto_pad = "SAME_UPPER">(x)',
            "1,c,4,4",
            "for ONNX Runtime.",
        ),
    ],
)
def test_the_headline_is_not_clean_for_what_was_not_checked(tmp_path, body, shape, words):
    audit = audited(tmp_path, body, f"float[{shape}] x", targets=["onnxruntime", "openvino"])
    assert not audit.is_clean and audit.verdict.endswith(words) and "No difference" not in str(audit)


def test_only_a_first_axis_is_taken_for_a_batch():
    assert dynamic_sizes(model_of("y = Relu(x)", "float[n,h,w,3] x, float[h] a")) == {"n": True, "h": False, "w": False}


def archive(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr(name, "{}")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.onnx", archive("model/data.pkl"), "a PyTorch file.*torch.onnx.export"),
        ("a.bin", archive("config.json"), "a Keras model"),
        ("a.bin", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("a.pb", b"\n\x10\n\x01x\x12\x0bPlaceholder", "TensorFlow graph.*tf2onnx"),
        ("a.txt", b"7767517\n3 3\n", "ncnn"),
        ("a.caffemodel", b"\n\x05LeNet", "Caffe"),
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_another_format_is_named(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PoolingError, match=words) as error:
        poolviz.audit(tmp_path / name)
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize(
    ("layers", "body", "words"),
    [
        ("nn.AvgPool2d(2, divisor_override=1)", f"y = AveragePool<{HALVING}>(x)", "dropped divisor_override"),
        (
            "nn.MaxPool2d(2, padding=1)",
            f"w = Constant<value_ints = [0,0,1,1,0,0,1,1]>() p = Pad(x, w) y = MaxPool<{HALVING}>(p)",
            "Zeros compete",
        ),
        (
            "nn.AvgPool2d(2, padding=1)",
            f"w = Constant<value_ints = [0,0,1,1,0,0,1,1]>() p = Pad(x, w) y = AveragePool<{HALVING}>(p)",
            "No difference",
        ),
        (
            "nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1)",
            f"p = MaxPool<{HALVING}>(x) y = ReduceMean<axes = [2, 3]>(p)",
            "No difference",
        ),
        (
            "nn.AdaptiveAvgPool2d(3)",
            "y = AveragePool<kernel_shape = [4, 4], strides = [2, 2]>(x)",
            "departs from its source",
        ),
        ("nn.MaxPool2d(2)", "y = Relu(x)", "No node matches the MaxPool2d on line 1"),
        ("nn.ReLU()", f"y = MaxPool<{HALVING}>(x)", "No pool of the source model matches it"),
    ],
)
def test_the_file_against_its_source(tmp_path, layers, body, words):
    source = poolviz.trace(f"nn.Sequential(nn.Conv2d(2, 2, 1), {layers})", (1, 2, 8, 8))
    audit = audited(tmp_path, body, "float[n,2,h,w] x", source=source, targets=["onnxruntime"])
    assert words in str(audit) and words in audit._repr_html_() and audit.is_clean == (words == "No difference")


def test_a_source_can_fail_a_build(tmp_path):
    (text := tmp_path / "net.py").write_text("nn.Sequential(nn.AvgPool2d(2, divisor_override=1))")
    command = ["audit", str(written(tmp_path, f"y = AveragePool<{HALVING}>(x)")), "--fail-on", "source"]
    assert (main(command), main([*command, "--source", str(text), "--source-input", "1x1x5x5"])) == (2, 1)
