"""An OpenVINO model of one node."""

from poolviz.frameworks.script import AUTO_PADS, Body, arguments, boxes_line, given, scale_of, sizes
from poolviz.plan.layer import Layer
from poolviz.plan.regions import RegionPlan


def model(layer: Layer) -> Body:
    window = arguments(
        kernel_shape=sizes(layer, "kernel"),
        strides=sizes(layer, "stride"),
        dilations=sizes(layer, "dilation") if layer.op == "max" else None,
        pads_begin=sizes(layer, "begin"),
        pads_end=sizes(layer, "end"),
        exclude_pad=not layer.count_include_pad if layer.op == "avg" else None,
        rounding_type=("ceil" if layer.ceil_mode else "floor") if given(layer, "ceil_mode") else None,
        auto_pad=AUTO_PADS.get(layer.padding),
    )
    call = f"{layer.op}_pool(data, {window})"
    if layer.is_adaptive:
        index_type = ", 'i32'" if layer.op == "max" else ""
        call = f"adaptive_{layer.op}_pool(data, np.array({sizes(layer, 'count')}){index_type})"
    return _run(call, layer.return_indices)


def boxes(plan: RegionPlan) -> Body:
    """Its half_pixel_for_nn is `aligned`. Its half_pixel is another rule."""
    side, (height, width) = plan.sides[0], plan.counts
    settings = arguments(
        pooled_h=height,
        pooled_w=width,
        sampling_ratio=side.sampling_ratio,
        spatial_scale=scale_of(plan),
        mode="max" if plan.point_max else "avg",
        aligned_mode="half_pixel_for_nn" if side.aligned else "asymmetric",
    )
    body = _run(f"roi_align(data, rois[:, 1:].copy(), rois[:, 0].astype(np.int32), {settings})")
    return body._replace(lines=[boxes_line(plan), *body.lines])


def _run(call: str, return_indices: bool = False) -> Body:
    lines = [
        "data = ops.parameter(x.shape, np.float32)",
        f"node = ops.{call}",
        f"model = openvino.Model({'node.outputs()' if return_indices else '[node.output(0)]'}, [data])",
        "compiled = openvino.compile_model(model, 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})",
        f"{'y, indices' if return_indices else '(y,)'} = compiled(x).to_tuple()",
    ]
    return Body("import openvino\nimport openvino.opset14 as ops", lines)
