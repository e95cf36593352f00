"""Code for PyTorch: its functions, its modules, and the steps of a port."""

from poolviz.frameworks.port_code import Pairs, StepWriter
from poolviz.frameworks.pytorch.rules import is_channels_last_in_memory
from poolviz.frameworks.script import Body, arguments, boxes_line, given, literal, scale_of, sizes
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.options import PadFill
from poolviz.plan.regions import RegionPlan

FUNCTIONAL = "import torch\nimport torch.nn.functional as F"


def call(layer: Layer, tensor: str) -> str:
    return f"F.{'adaptive_' if _is_adaptive(layer) else ''}{layer.op}_pool{layer.rank}d({tensor}, {_arguments(layer)})"


def functional(layer: Layer) -> Body:
    return _body(FUNCTIONAL, layer, call(layer, _tensor(layer)))


def module(layer: Layer) -> Body:
    kind = "LP" if layer.traits.has_power else layer.op.title()
    name = f"{'Adaptive' if _is_adaptive(layer) else ''}{kind}Pool{layer.rank}d"
    return _body(
        "import torch\nfrom torch import nn",
        layer,
        f"layer({_tensor(layer)})",
        f"layer = nn.{name}({_arguments(layer)})",
    )


def _tensor(layer: Layer) -> str:
    return "q" if layer.quantised else "torch.tensor(x)"


def _is_adaptive(layer: Layer) -> bool:
    needs_kernel = layer.traits.has_power or layer.options.divisor_override or layer.quantised
    return layer.is_adaptive or (layer.is_global and not needs_kernel)


def _body(imports: str, layer: Layer, call: str, *first: str) -> Body:
    if rule := layer.quantised:
        memory = ".contiguous(memory_format=torch.channels_last)" if is_channels_last_in_memory(layer) else ""
        made = f"torch._make_per_tensor_quantized_tensor(stored, {rule.input_scale}, {rule.input_zero_point})"
        lines = [f"stored = torch.tensor(x){memory}", f"q = {made}"]
        return Body(imports, [*first, *lines, f"y = {call}.int_repr().numpy()"])
    last = f"y, indices = (t.numpy() for t in {call})" if layer.return_indices else f"y = {call}.numpy()"
    return Body(imports, [*first, last])


def _arguments(layer: Layer) -> str:
    indices = layer.return_indices or None
    if _is_adaptive(layer):
        return arguments(output_size=tuple(sizes(layer, "count")) if layer.is_adaptive else 1, return_indices=indices)
    kernel = sizes(layer, "kernel")
    return arguments(
        norm_type=layer.power if layer.traits.has_power else None,
        kernel_size=kernel[0] if layer.traits.has_power and layer.rank == 1 else tuple(kernel),
        stride=tuple(sizes(layer, "stride")) if given(layer, "stride") else None,
        padding=tuple(sizes(layer, "begin")) if layer.is_padded else None,
        dilation=tuple(sizes(layer, "dilation")) if layer.uses(Feature.DILATION) else None,
        ceil_mode=layer.options.ceil_mode,
        count_include_pad=layer.options.count_include_pad if layer.op == "avg" else None,
        divisor_override=layer.options.divisor_override,
        return_indices=indices,
    )


def _torchvision_arguments(plan: RegionPlan) -> str:
    side, is_align = plan.sides[0], plan.op == "roi_align"
    sampling = {"sampling_ratio": side.sampling_ratio or -1, "aligned": side.aligned} if is_align else {}
    return arguments(output_size=plan.counts, spatial_scale=scale_of(plan), **sampling)


def functional_boxes(plan: RegionPlan) -> Body:
    name = {"roi": "roi_pool", "psroi": "ps_roi_pool"}.get(plan.op, plan.op)
    call = f"y = ops.{name}(torch.tensor(x), torch.tensor(rois), {_torchvision_arguments(plan)}).numpy()"
    return Body("import torch\nfrom torchvision import ops", [boxes_line(plan), call])


def module_boxes(plan: RegionPlan) -> Body:
    name = {"roi": "RoIPool", "psroi": "PSRoIPool"}.get(plan.op, "RoIAlign")
    lines = [
        f"layer = ops.{name}({_torchvision_arguments(plan)})",
        "y = layer(torch.tensor(x), torch.tensor(rois)).numpy()",
    ]
    return Body("import torch\nfrom torchvision import ops", [boxes_line(plan), *lines])


class TorchSteps(StepWriter):
    def pad(self, widths: Pairs, fill: PadFill) -> None:
        how = repr(fill) if isinstance(fill, str) else f"value={literal(fill)}"
        self.assign(f"F.pad(x, {sum(reversed(widths), ())}, {how})")

    def gather(self, number: int, cells: str) -> None:
        self.assign(f"x.index_select({self.axis(number)}, torch.tensor({cells}))")

    def multiply(self, factor: str) -> None:
        self.assign(f"x * torch.tensor({factor})" if factor.startswith("np.") else f"x * {factor}")

    def where(self, mask: str, value: str) -> None:
        self.assign(f"x.masked_fill(torch.tensor({mask}), {value})")

    def pool(self, layer: Layer) -> None:
        self.assign(call(layer, "x"))

    def body(self) -> Body:
        return Body(FUNCTIONAL, ["x = torch.tensor(x)", *self.lines, "y = x.numpy()"])
