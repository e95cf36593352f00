"""Live layers and tensors, with stand-ins. `make conformance` checks the real ones, and live tracing."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import poolviz

Module = type("Module", (), {"__module__": "torch.nn.modules.module"})
KerasLayer = type("Layer", (), {"__module__": "keras.src.layers.layer"})


def stand_in(base, name, **settings):
    own = {"__module__": base.__module__, "forward": lambda self, x: x, "call": lambda self, x: x}
    return type(name, (base,), own | settings)()


def max_pool(rank=2, **settings):
    return stand_in(Module, f"MaxPool{rank}d", **{"kernel_size": 2, "stride": 2, "padding": 0} | settings)


@pytest.fixture
def keras_pool(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras", SimpleNamespace(config=SimpleNamespace(backend=lambda: "tensorflow")))
    settings = {"pool_size": (2, 2), "strides": (2, 2), "padding": "same", "data_format": "channels_last"}
    return stand_in(KerasLayer, "AveragePooling2D", **settings)


@pytest.mark.parametrize(
    ("layer", "shape", "output"),
    [
        (max_pool(ceil_mode=True), (1, 9, 5, 3), (1, 9, 3, 2)),
        (max_pool(), (4, 6, 8), (4, 3, 4)),
        (max_pool(1), (4, 6, 8), (4, 6, 4)),
        (max_pool(1), (6, 8), (6, 4)),
        (max_pool(3), (2, 4, 6, 8), (2, 2, 3, 4)),
        (stand_in(Module, "AdaptiveAvgPool2d", output_size=(None, 3)), (2, 5, 7), (2, 5, 3)),
    ],
)
def test_a_layer_knows_its_rank_and_layout(layer, shape, output):
    assert poolviz.explain(shape, layer).output_shape == output
    assert poolviz.explain(np.zeros(shape), layer).output_shape == output


def test_a_keras_layer_has_its_channels_last(keras_pool):
    assert poolviz.explain((None, 5, 7, 2), keras_pool).output_shape == (1, 3, 4, 2)
    assert poolviz.compare((5, 7, 2), keras_pool).groups[0].frameworks[0] == "tensorflow"
    assert poolviz.explain(np.asarray(Image.new("RGB", (7, 5))), keras_pool).output_shape == (3, 4, 3)
    sys.modules["keras"].config.backend = lambda: "jax"
    with pytest.raises(poolviz.NotModelled, match="runs on jax"):
        poolviz.explain((1, 5, 7, 2), keras_pool)


def test_every_function_takes_a_layer():
    x, layer = np.array([[[1.0, 5.0], [3.0, 2.0]]]), max_pool(return_indices=True)
    assert [each.tolist() for each in poolviz.pool(x, layer)] == [[[[5.0]]], [[[1]]]]
    options = {"op": "max", "kernel": (2, 2), "stride": 2, "padding": 0, "framework": "pytorch"}
    assert poolviz.port(x, layer, to="onnx").code == poolviz.port(x.shape, **options, to="onnx").code
    assert poolviz.show(x, layer).export("svg") == poolviz.show(x, **options, show="mask").export("svg")
    assert poolviz.pool_backward(x, [[[7.0]]], layer).tolist() == [[[0, 7], [0, 0]]]
    assert poolviz.diagnose(x, [[[5.0]]], layer)[0].options["op"] == "max"
    meta = SimpleNamespace(shape=(1, 1, 4, 6), is_meta=True)
    assert poolviz.compare(meta, max_pool()).groups[0].output_shape == (1, 1, 2, 3)


def test_options_may_repeat_a_layer_but_not_contradict_it():
    same = {"kernel": 2, "stride": (2, 2), "padding": [0, 0], "framework": "pytorch", "layout": "channels_first"}
    assert poolviz.explain((1, 4, 4), max_pool(), **same).output_shape == (1, 2, 2)
    for other in ({"kernel": (2, 3)}, {"framework": "textbook"}, {"layout": "channels_last"}, {"pad_fill": 0}):
        with pytest.raises(poolviz.PoolingError, match="contradicts this MaxPool2d"):
            poolviz.explain((1, 4, 4), max_pool(), **other)


def test_what_is_no_pool_or_does_not_fit_is_refused():
    changed = type("Mine", (type(max_pool()),), {"forward": lambda self, x: -x})()
    for layer in (changed, stand_in(Module, "Conv2d")):
        with pytest.raises(poolviz.PoolingError, match="not a pooling layer"):
            poolviz.explain((1, 4, 4), layer)
    with pytest.raises(poolviz.PoolingError, match="takes 4 axes, or 3 with no batch"):
        poolviz.explain((4, 4), max_pool())


def test_a_row_of_whole_numbers_is_still_a_shape():
    assert poolviz.explain(np.array([4, 6]), "max", kernel=2).output_shape == (2, 3)
    assert poolviz.trace("nn.MaxPool2d(2)", np.zeros((1, 1, 4, 6))).output_shape == (1, 1, 2, 3)


def test_other_objects_are_refused_with_no_framework_imported():
    with pytest.raises(poolviz.PoolingError, match="not object"):
        poolviz.trace(object(), (1, 4, 4))
    assert not {"torch", "keras", "tensorflow"} & sys.modules.keys()
