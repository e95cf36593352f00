"""`make conformance` runs ports in the real targets. Here, a recipe runs in NumPy around the target's rules."""

import ast

import numpy as np
import pytest
from numpy.testing import assert_allclose

import poolviz
from conformance.ports import MAIN_TARGETS, layers
from poolviz.analysis.port import dialects
from poolviz.frameworks.script import Body

STEM = {"kernel": 3, "stride": 2, "padding": 1}


@pytest.mark.parametrize("target", MAIN_TARGETS)
def test_random_layers_give_the_sources_numbers(target, monkeypatch):
    class Modelled(dialects.NumPy):
        def pool(self, layer):
            self.assign(
                f"modelled(x, **{layer.options.keywords() | {'framework': target, 'layout': 'channels_first'}})"
            )

        def body(self):
            return Body("from poolviz import pool as modelled", [*self.lines, "y = x"])

    for x, case in layers(120, seed=0):
        real = ast.parse(poolviz.port(x.shape, **case, to=target).code)
        assert "poolviz" not in ast.unparse(real)
        with monkeypatch.context() as patch:
            patch.setitem(dialects.DIALECTS, target, Modelled)
            # With −inf for padding, a whole window can be −inf. The recipe overwrites those.
            patch.setattr(poolviz.engines.forward, "_refuse_unknown_results", lambda plan, output: None)
            exec(poolviz.port(x.shape, **case, to=target).code, scope := {"__name__": "port"})
            with np.errstate(all="ignore"):
                assert_allclose(scope["pool"](x), poolviz.pool(x, **case), 1e-5, 1e-4, err_msg=str(case))


@pytest.mark.parametrize(
    ("layer", "target", "steps", "every_size"),
    [
        ({"op": "max", **STEM, "framework": "pytorch"}, "onnx", ["pool"], True),
        ({"op": "max", **STEM, "framework": "caffe"}, "pytorch", ["pool"], True),
        ({"op": "avg", **STEM, "framework": "pytorch"}, "tensorflow", ["pad with 0", "pool"], True),
        ({"op": "avg", **STEM, "padding": "same", "framework": "tensorflow"}, "pytorch", ["pool"], False),
        ({"op": "max", "kernel": 4, "stride": 1, "padding": "same"}, "pytorch", ["pad with −∞", "pool"], True),
        ({"op": "avg", **STEM, "framework": "caffe"}, "tensorflow", ["pad with 0", "pool", "rescale the edges"], False),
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
