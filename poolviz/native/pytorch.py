"""PyTorch's two spellings."""

from poolviz.native.script import Body, arguments, given, sizes
from poolviz.plan.layer import Feature, Layer


def functional(layer: Layer) -> Body:
    name = f"{'adaptive_' * layer.is_global}{layer.op}_pool{layer.rank}d"
    return _body(
        "import torch\nimport torch.nn.functional as F", layer, f"F.{name}(torch.tensor(x), {_arguments(layer)})"
    )


def module(layer: Layer) -> Body:
    name = f"{'Adaptive' * layer.is_global}{layer.op.title()}Pool{layer.rank}d"
    return _body(
        "import torch\nfrom torch import nn", layer, "layer(torch.tensor(x))", f"layer = nn.{name}({_arguments(layer)})"
    )


def _body(imports: str, layer: Layer, call: str, *first: str) -> Body:
    last = f"y, indices = (t.numpy() for t in {call})" if layer.return_indices else f"y = {call}.numpy()"
    return Body(imports, [*first, last])


def _arguments(layer: Layer) -> str:
    indices = layer.return_indices or None
    if layer.is_global:
        return arguments(output_size=1, return_indices=indices)
    return arguments(
        kernel_size=tuple(sizes(layer, "kernel")),
        stride=tuple(sizes(layer, "stride")) if given(layer, "stride") else None,
        padding=tuple(sizes(layer, "begin")) if layer.is_padded else None,
        dilation=tuple(sizes(layer, "dilation")) if layer.uses(Feature.DILATION) else None,
        ceil_mode=layer.options.ceil_mode,
        count_include_pad=layer.options.count_include_pad if layer.op == "avg" else None,
        return_indices=indices,
    )
