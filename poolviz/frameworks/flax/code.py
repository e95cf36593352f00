"""Code for Flax's pooling functions."""

from poolviz.frameworks.script import Body, arguments, given, sizes
from poolviz.plan.layer import Layer


def functional(layer: Layer) -> Body:
    """A sum is the general `pool`, which has no defaults."""
    is_sum = layer.op == "sum"
    padding: object = layer.padding.upper() if layer.is_same else "VALID" if is_sum else None
    window = arguments(
        window_shape=tuple(sizes(layer, "kernel")),
        strides=tuple(sizes(layer, "stride")) if is_sum or given(layer, "stride") else None,
        padding=[(axis.begin, axis.end) for axis in layer.axes] if layer.is_padded else padding,
        count_include_pad=layer.options.count_include_pad if layer.op == "avg" else None,
    )
    call = f"nn.pool(x, 0.0, jax.lax.add, {window})" if is_sum else f"nn.{layer.op}_pool(x, {window})"
    imports = "import jax\n" if is_sum else ""
    return Body(f"{imports}from flax import linen as nn", [f"y = np.array({call})"], channels_last=True)
