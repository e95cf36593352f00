"""Layers that pool boxes."""

from collections.abc import Callable

from poolviz.frameworks.onnx import code as onnx
from poolviz.frameworks.script import Body, arguments
from poolviz.plan.option_text import option_text
from poolviz.plan.regions import RegionPlan


def _rois(plan: RegionPlan) -> str:
    return f"rois = np.array({plan.boxes}, np.float32).reshape(-1, 5)"


def _scale(plan: RegionPlan) -> float:
    return float(str(plan.sides[0].scale))


def _torchvision_arguments(plan: RegionPlan) -> str:
    side, is_align = plan.sides[0], plan.op == "roi_align"
    sampling = {"sampling_ratio": side.sampling_ratio or -1, "aligned": side.aligned} if is_align else {}
    return arguments(output_size=plan.counts, spatial_scale=_scale(plan), **sampling)


def functional(plan: RegionPlan) -> Body:
    name = {"roi": "roi_pool", "psroi": "ps_roi_pool"}.get(plan.op, plan.op)
    call = f"y = ops.{name}(torch.tensor(x), torch.tensor(rois), {_torchvision_arguments(plan)}).numpy()"
    return Body("import torch\nfrom torchvision import ops", [_rois(plan), call])


def module(plan: RegionPlan) -> Body:
    name = {"roi": "RoIPool", "psroi": "PSRoIPool"}.get(plan.op, "RoIAlign")
    lines = [
        f"layer = ops.{name}({_torchvision_arguments(plan)})",
        "y = layer(torch.tensor(x), torch.tensor(rois)).numpy()",
    ]
    return Body("import torch\nfrom torchvision import ops", [_rois(plan), *lines])


def in_onnxruntime(plan: RegionPlan) -> Body:
    side, (height, width) = plan.sides[0], plan.counts
    node = f"'MaxRoiPool', ['x', 'rois'], ['y'], {arguments(pooled_shape=[height, width], spatial_scale=_scale(plan))}"
    constants = ["from_array(rois, 'rois')"]
    if plan.op == "roi_align":
        mode = "half_pixel" if side.aligned else "output_half_pixel"
        sizes = {"output_height": height, "output_width": width, "sampling_ratio": side.sampling_ratio}
        attributes = arguments(**sizes, spatial_scale=_scale(plan), coordinate_transformation_mode=mode)
        node = f"'RoiAlign', ['x', 'boxes', 'batch'], ['y'], {attributes}"
        constants = ["from_array(rois[:, 1:], 'boxes')", "from_array(rois[:, 0].astype(np.int64), 'batch')"]
    return onnx.run_in_onnxruntime([_rois(plan), *onnx.model([node], ["y"], constants, opset=16)])


def _fields(plan: RegionPlan) -> str:
    height, width = plan.counts
    bins = f"pooled_h: {height} pooled_w: {width}"
    if plan.op == "psroi":
        bins = f"group_size: {height} output_dim: {plan.output_layout.channels}"
    return f"spatial_scale: {option_text(_scale(plan))} {bins}"


def in_opencv(plan: RegionPlan) -> Body:
    lines = [
        _rois(plan),
        'text = b"""input: "x" input: "rois" layer { name: "y" type: "Pooling" bottom: "x" bottom: "rois" top: "y"',
        f'    other_param {{ {_fields(plan)} }} }}"""',
        "net = cv2.dnn.readNetFromCaffe(np.frombuffer(text, np.uint8))",
        "net.setInput(cv2.Mat(x, wrap_channels=False), 'x')",
        "net.setInput(rois, 'rois')",
        "y = net.forward()",
    ]
    return Body("import cv2  # version 4", lines)


BODIES: dict[str, Callable[[RegionPlan], Body]] = {
    "pytorch": functional,
    "torch.nn": module,
    "onnxruntime": in_onnxruntime,
    "opencv": in_opencv,
}
