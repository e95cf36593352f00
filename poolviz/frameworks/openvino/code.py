"""An OpenVINO model of one node."""

from poolviz.frameworks.script import AUTO_PADS, Body, arguments, given, sizes
from poolviz.plan.layer import Layer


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
    lines = [
        "data = ops.parameter(x.shape, np.float32)",
        f"node = ops.{call}",
        f"model = openvino.Model({'node.outputs()' if layer.return_indices else '[node.output(0)]'}, [data])",
        "compiled = openvino.compile_model(model, 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})",
        f"{'y, indices' if layer.return_indices else '(y,)'} = compiled(x).to_tuple()",
    ]
    return Body("import openvino\nimport openvino.opset14 as ops", lines)
