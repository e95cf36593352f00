"""OpenCV 4's Pooling layer. Python reaches all of its parameters only through the Caffe reader."""

from poolviz.frameworks.script import Body, boxes_line, given, scale_of, sizes
from poolviz.plan.layer import Layer
from poolviz.plan.option_text import option_text
from poolviz.plan.regions import RegionPlan


def layer_from_text(layer: Layer) -> Body:
    fields = [f"pool: {'AVE' if layer.op == 'avg' else layer.op.upper()}"]
    if given(layer, "ceil_mode"):
        fields.append(f"ceil_mode: {int(layer.ceil_mode)}")
    if given(layer, "count_include_pad"):
        fields.append(f"ave_pool_padded_area: {int(layer.count_include_pad)}")
    if layer.padding != "explicit":
        fields.append(f"pad_mode: {layer.padding.upper()}")
    lists: dict[str, list[int]] = {}
    if any(axis.is_global for axis in layer.axes):
        for axis, letter in zip(layer.axes, "dhw"[-layer.rank :], strict=True):
            fields.append(f"global_pooling_{letter}: 1" if axis.is_global else f"kernel_{letter}: {axis.kernel}")
    else:
        lists["kernel_size"] = sizes(layer, "kernel")
    # A global axis makes OpenCV size its lists for three axes, unless they are given.
    if given(layer, "stride") or not lists:
        lists["stride"] = sizes(layer, "stride")
    if layer.is_padded or "kernel_size" not in lists:
        filler = [0] if layer.rank == 1 else []  # two pads alone would be read as height and width
        lists["pad"] = sizes(layer, "begin") + filler + sizes(layer, "end") + filler
    repeated = " ".join(f"{name}: {value}" for name, values in lists.items() for value in values)
    lines = [
        "# The reader hands the layer every field of every block. Only convolution_param has lists.",
        'text = b"""input: "x" layer { name: "y" type: "Pooling" bottom: "x" top: "y"',
        f"    convolution_param {{ {repeated} }}",
        f'    other_param {{ {" ".join(fields)} }} }}"""',
        "net = cv2.dnn.readNetFromCaffe(np.frombuffer(text, np.uint8))",
        "net.setInput(cv2.Mat(x, wrap_channels=False))",
        "y, indices = net.forwardAndRetrieve(['y'])[0]" if layer.return_indices else "y = net.forward()",
    ]
    return Body("import cv2  # version 4", lines)


def _box_fields(plan: RegionPlan) -> str:
    height, width = plan.counts
    bins = f"pooled_h: {height} pooled_w: {width}"
    if plan.op == "psroi":
        bins = f"group_size: {height} output_dim: {plan.output_layout.channels}"
    return f"spatial_scale: {option_text(scale_of(plan))} {bins}"


def boxes_from_text(plan: RegionPlan) -> Body:
    lines = [
        boxes_line(plan),
        'text = b"""input: "x" input: "rois" layer { name: "y" type: "Pooling" bottom: "x" bottom: "rois" top: "y"',
        f'    other_param {{ {_box_fields(plan)} }} }}"""',
        "net = cv2.dnn.readNetFromCaffe(np.frombuffer(text, np.uint8))",
        "net.setInput(cv2.Mat(x, wrap_channels=False), 'x')",
        "net.setInput(rois, 'rois')",
        "y = net.forward()",
    ]
    return Body("import cv2  # version 4", lines)
