"""Code for TensorFlow: its functions, Keras's layers, and the steps of a port. Its CPU kernels want channels last."""

from poolviz.errors import MissingOption
from poolviz.frameworks.port_code import Pairs, StepWriter
from poolviz.frameworks.script import Body, arguments, given, literal, sizes
from poolviz.plan.layer import Layer
from poolviz.plan.options import PadFill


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


class TensorFlowSteps(StepWriter):
    channels_last = True

    def pad(self, widths: Pairs, fill: PadFill) -> None:
        if fill != "replicate":
            how = "'REFLECT'" if isinstance(fill, str) else f"constant_values={literal(fill)}"
            self.assign(f"tf.pad(x, {self.all_widths(widths)}, {how})")
            return
        for number, pair in enumerate(widths):
            if any(pair):
                self.gather(number, f"np.pad(np.arange(x.shape[{self.axis(number)}]), {pair}, 'edge')")

    def gather(self, number: int, cells: str) -> None:
        self.assign(f"tf.gather(x, {cells}, axis={self.axis(number)})")

    def where(self, mask: str, value: str) -> None:
        self.assign(f"tf.where({mask}, {value}, x)")

    def pool(self, layer: Layer) -> None:
        self.assign(call(layer))

    def body(self) -> Body:
        return Body("import tensorflow as tf", ["x = tf.constant(x)", *self.lines, "y = x.numpy()"], True)
