"""TensorFlow's two spellings. Its CPU kernels want channels last."""

from poolviz.errors import MissingOption
from poolviz.frameworks.script import Body, arguments, given, sizes
from poolviz.plan.layer import Layer


def call(layer: Layer) -> str:
    padding: object = "SAME" if layer.is_same else "VALID"
    if layer.is_padded:
        padding = [[0, 0], *([axis.begin, axis.end] for axis in layer.axes), [0, 0]]
    window = arguments(ksize=sizes(layer, "kernel"), strides=sizes(layer, "stride"), padding=padding)
    if layer.return_indices:
        return f"tf.nn.max_pool_with_argmax(x, {window})"
    if layer.is_global:
        reduce = "max" if layer.op == "max" else "mean"
        return f"tf.reduce_{reduce}(x, axis={list(range(1, layer.rank + 1))}, keepdims=True)"
    return f"tf.nn.{layer.op}_pool{layer.rank}d(x, {window})"


def functional(layer: Layer) -> Body:
    line = f"y, indices = (t.numpy() for t in {call(layer)})" if layer.return_indices else f"y = {call(layer)}.numpy()"
    return Body("import tensorflow as tf", [line], channels_last=True)


def keras(layer: Layer) -> Body:
    if layer.is_padded or layer.return_indices:
        raise MissingOption("Keras's layers have no explicit padding and no indices. TensorFlow's functions do.")
    name = f"{'Max' if layer.op == 'max' else 'Average'}Pooling{layer.rank}D"
    window = arguments(
        pool_size=tuple(sizes(layer, "kernel")) if given(layer, "kernel") else None,
        strides=tuple(sizes(layer, "stride")) if given(layer, "stride") else None,
        padding="same" if layer.is_same else None,
    )
    made = f"Global{name}(keepdims=True)" if layer.is_global else f"{name}({window})"
    lines = [f"layer = keras.layers.{made}", "y = keras.ops.convert_to_numpy(layer(x))"]
    return Body("import keras", lines, channels_last=True)
