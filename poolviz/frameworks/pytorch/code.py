"""PyTorch's two spellings."""

from poolviz.frameworks.script import Body, arguments, given, sizes
from poolviz.plan.layer import Feature, Layer

FUNCTIONAL = "import torch\nimport torch.nn.functional as F"


def call(layer: Layer, tensor: str) -> str:
    return f"F.{'adaptive_' * _is_adaptive(layer)}{layer.op}_pool{layer.rank}d({tensor}, {_arguments(layer)})"


def functional(layer: Layer) -> Body:
    return _body(FUNCTIONAL, layer, call(layer, "torch.tensor(x)"))


def module(layer: Layer) -> Body:
    name = f"{'Adaptive' * _is_adaptive(layer)}{layer.op.title().replace('Lp', 'LP')}Pool{layer.rank}d"
    return _body(
        "import torch\nfrom torch import nn", layer, "layer(torch.tensor(x))", f"layer = nn.{name}({_arguments(layer)})"
    )


def _is_adaptive(layer: Layer) -> bool:
    return layer.is_adaptive or (layer.is_global and layer.op != "lp" and not layer.options.divisor_override)


def _body(imports: str, layer: Layer, call: str, *first: str) -> Body:
    last = f"y, indices = (t.numpy() for t in {call})" if layer.return_indices else f"y = {call}.numpy()"
    return Body(imports, [*first, last])


def _arguments(layer: Layer) -> str:
    indices = layer.return_indices or None
    if _is_adaptive(layer):
        return arguments(output_size=tuple(sizes(layer, "count")) if layer.is_adaptive else 1, return_indices=indices)
    kernel = sizes(layer, "kernel")
    return arguments(
        norm_type=layer.power if layer.op == "lp" else None,
        kernel_size=kernel[0] if layer.op == "lp" and layer.rank == 1 else tuple(kernel),
        stride=tuple(sizes(layer, "stride")) if given(layer, "stride") else None,
        padding=tuple(sizes(layer, "begin")) if layer.is_padded else None,
        dilation=tuple(sizes(layer, "dilation")) if layer.uses(Feature.DILATION) else None,
        ceil_mode=layer.options.ceil_mode,
        count_include_pad=layer.options.count_include_pad if layer.op == "avg" else None,
        divisor_override=layer.options.divisor_override,
        return_indices=indices,
    )
