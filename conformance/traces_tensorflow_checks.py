"""Checks of live Keras tracing, for `conformance.traces_worker`. Each `check_` function raises at a fault."""

import random
import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers

import poolviz
from conformance.traces_worker import refusal


class Skip(keras.Model):
    def __init__(self):
        super().__init__()
        self.down = [layers.Conv2D(2, 3, padding="same", name="conv"), layers.MaxPooling2D(name="pool")]
        self.up = layers.UpSampling2D(name="up")

    def call(self, x, training=False):
        x = self.down[0](x)
        y = self.up(self.down[1](x))
        return keras.ops.average_pool(x + y, 2, 2)


class Scale(layers.Layer):
    def build(self, shape):
        self.scale, self.inner = self.add_weight(shape=shape[-1:]), layers.Dense(3)

    def call(self, x):
        return self.inner(x * self.scale)


def check_sequential_functional_and_nested_models():
    inner = keras.Sequential([layers.Conv2D(4, 3, name="conv"), layers.MaxPooling2D(name="pool")], name="block")
    start = keras.Input((None, None, 3))
    x = inner(start)
    model = keras.Model(start, layers.GlobalAveragePooling2D(name="mean")(x + keras.ops.relu(x)))
    found = poolviz.trace(model, (2, 11, 12, 3))
    assert [(layer.title, layer.output_shape, layer.feeds) for layer in found.layers] == [
        ("block.conv: Conv2D", (2, 9, 10, 4), (-1,)),
        ("block.pool: MaxPooling2D", (2, 4, 5, 4), (0,)),
        ("Relu", (2, 4, 5, 4), (1,)),
        ("Add", (2, 4, 5, 4), (1, 2)),
        ("mean: GlobalAveragePooling2D", (2, 4), (3,)),
    ], found
    assert (found.pools[0].dropped, found.pools[0].receptive_field) == ((1, 0), (4, 4))
    assert "1 × 4 × 4 × 3" in poolviz.trace(model, (1, 3, 3, 3)).problem.fix
    assert poolviz.trace(keras.Sequential([keras.Input((8, 8, 1)), layers.MaxPool2D()])).output_shape == (1, 4, 4, 1)
    pair = [keras.Input((4,)), keras.Input((5,))]
    assert poolviz.trace(keras.Model(pair, layers.Concatenate()(pair))).output_shape == (1, 9)


def check_subclassed_models():
    found, first = poolviz.trace(Skip(), tf.zeros((1, 8, 8, 1))), Skip.call.__code__.co_firstlineno
    assert [(layer.name, layer.line - first) for layer in found.layers] == [
        *[("Conv2D", 1), ("MaxPooling2D", 2), ("UpSampling2D", 2), ("Add", 3), ("AveragePool", 3)]
    ], found
    assert found.output_shape == (1, 4, 4, 2) and found.pools[1].options["op"] == "avg"
    problem = poolviz.trace(Skip(), (1, 9, 9, 1)).problem
    assert (problem.line - first, problem.culprit) == (3, 1) and "multiples of 2" in problem.fix, problem
    raw = poolviz.trace(layers.Lambda(lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID")), (1, 4, 4, 1))
    assert raw.output_shape == (1, 2, 2, 1) and "does not look inside" in raw.layers[0].derivation[0]


def check_a_built_layer_names_what_it_was_built_for():
    (dense := layers.Dense(3)).build((None, 5))
    assert "built for 5" in poolviz.trace(dense, (1, 6)).problem.sentence


def check_the_model_and_the_random_state_are_left_alone():
    unbuilt = keras.Sequential([Skip(), Scale(), layers.Dropout(0.5), layers.BatchNormalization()])
    built = keras.Sequential(
        [keras.Input((8, 8, 1)), Skip(), Scale(), layers.Dropout(0.5), layers.BatchNormalization()]
    )

    def state(model):
        parts = [(repr(vars(each)), [x.numpy().tolist() for x in each.variables]) for each in model._flatten_layers()]
        return parts, random.getstate(), keras.Layer.__call__, keras.Operation.symbolic_call

    for model in (unbuilt, built):
        before = state(model)
        assert poolviz.trace(model, (1, 8, 8, 1)).output_shape == (1, 4, 4, 3)
        assert state(model) == before
    assert unbuilt(np.zeros((1, 4, 4, 7))).shape == (1, 2, 2, 3)


def check_huge_weights_are_never_made():
    model = keras.Sequential([layers.Flatten(), layers.Dense(10**6)])
    assert poolviz.trace(model, (1, 1000, 1000, 3)).output_shape == (1, 10**6)
    with keras.StatelessScope():  # which would give values to any weights that still wait for them
        assert "torch" not in sys.modules


def check_a_pool_that_disagrees_with_its_plan_raises():
    layer = layers.MaxPooling2D()
    layer.compute_output_shape = lambda shape: shape
    assert "disagrees" in refusal(poolviz.trace, layer, (1, 4, 4, 1))


def check_a_layer_stands_for_its_options():
    for rank in (1, 2, 3):
        x = np.random.default_rng(rank).random((2, *(8, 7, 6)[:rank], 3), "float32")
        for name in ("MaxPooling", "AveragePooling", "GlobalMaxPooling", "GlobalAveragePooling"):
            settings = {"keepdims": True} if "Global" in name else {"pool_size": 3, "strides": 2, "padding": "same"}
            for layout in ("channels_last", "channels_first"):
                layer = getattr(layers, f"{name}{rank}D")(**settings, data_format=layout)
                real = layer(x).numpy()
                assert np.allclose(poolviz.pool(x, layer), real, atol=1e-5), (layer, layout)
                assert np.allclose(poolviz.pool(x[0], layer), real[0], atol=1e-5), (layer, layout)
                assert poolviz.explain(tf.constant(x), layer).output_shape == real.shape
                assert poolviz.trace(layer, x).output_shape == real.shape
    layer, symbolic = layers.MaxPooling2D(3, 2, "same"), keras.Input((6, 6, 3))
    assert poolviz.compare(symbolic, layer).groups[0].output_shape == (1, 3, 3, 3)
    assert poolviz.explain(tf.zeros((1, 6, 6, 3)).shape, layer).output_shape == (1, 3, 3, 3)
    assert "def pool" in poolviz.port(symbolic, layer, to="pytorch").code
    assert "contradicts" in refusal(poolviz.explain, symbolic, layer, layout="channels_first")
