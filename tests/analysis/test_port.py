"""Ports to ONNX are run here in ONNX Runtime. The rest are held against code that the real targets have run."""

import ast
import pickle
import random

import numpy as np
import pytest

import poolviz
from conformance import worker
from conformance.judging import fault
from conformance.ports import jobs_for, layers
from poolviz.analysis.port.port import TARGETS
from tests.recordings import STALE, real_answer, rows, unpack

EMPTY = "set the empty windows"
STEM = {"kernel": 3, "stride": 2, "padding": 1}


def test_ports_to_onnx_run_and_give_the_sources_numbers():
    jobs, declined = jobs_for("onnx", layers(100, seed=1), random.Random(1))
    assert not declined
    for x, case, port, expected in jobs:
        assert not fault(x, expected, worker.answer({"code": port.code, "x": x})), case


@pytest.mark.parametrize("target", TARGETS)
def test_the_port_is_what_the_target_ran_and_gave_the_sources_numbers(target):
    recorded = rows(f"ports/{target}")
    assert len(recorded) > 20
    for row in recorded:
        x, case = unpack(row["x"]), row["case"]
        code = poolviz.port(x.shape, **case, to=target).code
        del case["avoid"]
        assert ast.dump(ast.parse(code)) == ast.dump(ast.parse(row["code"])), STALE
        assert not fault(x, poolviz.pool(x, **case), real_answer(row)), case


@pytest.mark.parametrize(
    ("layer", "target", "steps", "every_size"),
    [
        ({"op": "max", **STEM, "framework": "pytorch"}, "onnx", ["pool"], True),
        ({"op": "max", **STEM, "framework": "caffe"}, "pytorch", ["pool"], True),
        ({"op": "avg", **STEM, "framework": "pytorch"}, "tensorflow", ["pad with 0", "pool"], True),
        ({"op": "avg", **STEM, "padding": "same", "framework": "tensorflow"}, "pytorch", ["pool"], False),
        ({"op": "max", "kernel": 4, "stride": 1, "padding": "same"}, "pytorch", ["pad with −∞", "pool"], True),
        ({"op": "avg", **STEM, "framework": "caffe"}, "tensorflow", ["pad with 0", "pool", "rescale the edges"], False),
        ({"op": "max", "kernel": 2, "padding": [(2, 0)] * 2}, "pytorch", ["pad with −∞", "pool", EMPTY], False),
        ({"op": "sum", "kernel": 2}, "onnxruntime", ["pool", "multiply by 4"], True),
        ({"op": "max", "output_size": 7}, "onnx", ["gather each window's cells", "pool"], False),
        ({"op": "avg", "output_size": 1}, "tensorflow", ["pool"], True),
        ({"op": "avg", "output_size": 6}, "tensorflow", ["pool"], False),
    ],
)
def test_the_shortest_recipe_and_its_reach(layer, target, steps, every_size):
    port = poolviz.port((1, 2, 12, 12), **layer, layout="channels_first", to=target)
    assert (list(port.steps), port.every_size) == (steps, every_size)


def test_no_port_has_a_reason():
    with pytest.raises(poolviz.PoolingError, match="stochastic"):
        poolviz.port((4, 4), "stochastic", kernel=2, to="pytorch")
    with pytest.raises(poolviz.PoolingError, match="Caffe has no 3-D"):
        poolviz.port((1, 1, 4, 4, 4), "max", kernel=2, to="caffe")
    boxes = {"rois": [[0, 1.4, 1, 6, 6]], "output_size": 2, "framework": "pytorch"}
    with pytest.raises(poolviz.PoolingError, match="no port to OpenCV"):
        poolviz.port((1, 4, 8, 8), "psroi", **boxes, to="opencv")
    assert "output_half_pixel" in poolviz.port((1, 4, 8, 8), "roi_align", **boxes, to="onnx").code


def ported(port):
    exec(port.code, scope := {"__name__": "ported"})
    return scope["pool"]


@pytest.mark.parametrize(
    ("shape", "layout", "batch"),
    [
        ((6, 6), "channels_first", (2, 3, 6, 6)),
        ((6, 6), "channels_last", (2, 6, 6, 3)),
        ((6, 6, 2), "channels_last", (2, 6, 6, 3)),
    ],
)
def test_ported_code_takes_a_batch_and_refuses_a_size_that_was_not_proved(shape, layout, batch):
    layer = {"op": "avg", "kernel": (3, 3), "stride": 2, "padding": 1, "framework": "caffe", "layout": layout}
    port = poolviz.port(shape, **layer, to="opencv5")
    with pytest.raises(ValueError, match=r"proved for \(H, W\) of 3 × 3 and larger"):
        exec(
            port.code.replace("import cv2", "") + f"pool(np.ones({tuple(min(n, 2) for n in shape)}))", {"__name__": ""}
        )
    layer |= {"padding": None, "ceil_mode": True, "kernel": (1, 3)}
    port = poolviz.port(shape, **layer, to="onnx")
    for x in (np.random.default_rng(0).random(each, np.float32) for each in (shape, batch)):
        np.testing.assert_allclose(ported(port)(x), poolviz.pool(x, **layer), 1e-5)
    with pytest.raises(ValueError, match=r"proved for \(H, W\) of 6 × 6"):
        ported(port)(np.ones((35, 35, *shape[2:])))


@pytest.mark.parametrize(
    ("layer", "avoid", "steps", "every_size"),
    [
        ({"op": "max", "kernel": 3, "stride": 2, "ceil_mode": True}, "ceil_mode", ["pad with −∞", "pool"], True),
        ({"op": "max", **STEM}, ["padding"], ["pad with −∞", "pool"], True),
        ({"op": "avg", "kernel": 2, "divisor_override": 1}, {"divisor_override"}, ["pool", "multiply by 4"], True),
        ({"op": "avg", "output_size": 1}, "output_size", ["pool"], False),
        ({"op": "max", "output_size": 3}, "adaptive, ceil", ["gather each window's cells", "pool"], False),
    ],
)
def test_a_port_does_without_what_is_avoided(layer, avoid, steps, every_size):
    port = pickle.loads(pickle.dumps(poolviz.port((8, 8), **layer, framework="pytorch", to="pytorch", avoid=avoid)))
    assert (list(port.steps), port.every_size) == (steps, every_size)
    assert not any(word in port.code for word in ("ceil_mode", "adaptive", "divisor_override", "padding="))
    assert "without" in port.summary and port.as_dict()["avoided"] and "<pre>" in port._repr_html_()


def test_what_cannot_be_avoided_is_named():
    with pytest.raises(poolviz.PoolingError, match="Did you mean 'ceil_mode'"):
        poolviz.port((8, 8), "max", kernel=2, to="pytorch", avoid="ceil_mod")
    with pytest.raises(poolviz.PoolingError, match="no port to Caffe without count_include_pad"):
        poolviz.port((8, 8), "avg", kernel=2, to="caffe", avoid="count_include_pad")
