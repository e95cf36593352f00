"""Code for Paddle's pooling functions."""

from poolviz.frameworks.script import Body, arguments, given, sizes
from poolviz.plan.layer import Feature, Layer


def functional(layer: Layer) -> Body:
    """A global max or average is adaptive, to one output."""
    name, mask = f"{layer.op}_pool{layer.rank}d", layer.return_indices or None
    if layer.is_adaptive or (layer.is_global and not layer.traits.has_power):
        counts = sizes(layer, "count") if layer.is_adaptive else [1]
        name, window = f"adaptive_{name}", arguments(output_size=counts if counts[1:] else counts[0], return_mask=mask)
    else:
        window = arguments(
            norm_type=layer.power if layer.traits.has_power else None,
            kernel_size=sizes(layer, "kernel"),
            stride=sizes(layer, "stride") if given(layer, "stride") else None,
            padding=_padding(layer),
            ceil_mode=layer.options.ceil_mode,
            exclusive=not layer.count_include_pad if layer.op == "avg" and given(layer, "count_include_pad") else None,
            return_mask=mask,
        )
    call = f"F.{name}(paddle.to_tensor(x), {window})"
    line = f"y, indices = (t.numpy() for t in {call})" if mask else f"y = {call}.numpy()"
    return Body("import paddle\nimport paddle.nn.functional as F", [line])


def _padding(layer: Layer) -> str | list[int] | None:
    if layer.uses(Feature.UNEVEN_PADDING):
        return [amount for axis in layer.axes for amount in (axis.begin, axis.end)]
    if layer.padding != "explicit":
        return layer.padding.upper()
    return sizes(layer, "begin") if layer.is_padded else None
