"""Caffe's prototxt, in a script that runs it."""

from poolviz.frameworks.port_code import StepWriter
from poolviz.frameworks.script import Body, given, pooled_shape
from poolviz.plan.layer import Layer


def prototxt(layer: Layer) -> str:
    fields = [f"pool: {'AVE' if layer.op == 'avg' else layer.op.upper()}"]
    height, width = layer.axes
    is_global = height.is_global and width.is_global
    fields.append("global_pooling: true" if is_global else f"kernel_h: {height.kernel} kernel_w: {width.kernel}")
    if given(layer, "stride"):
        fields.append(f"stride_h: {height.stride} stride_w: {width.stride}")
    if layer.is_padded:
        fields.append(f"pad_h: {height.begin} pad_w: {width.begin}")
    if not layer.ceil_mode:
        fields.append("round_mode: FLOOR  # newer than release 1.0")
    dims = " ".join(f"dim: {size}" for size in pooled_shape(layer))
    tops = 'top: "y" top: "indices"' if layer.return_indices else 'top: "y"'
    return "\n".join(
        [
            f'layer {{ name: "x" type: "Input" top: "x" input_param {{ shape {{ {dims} }} }} }}',
            "layer {",
            f'  name: "pool" type: "Pooling" bottom: "x" {tops}',
            "  pooling_param {",
            *(f"    {field}" for field in fields),
            "  }",
            "}",
        ]
    )


def net(layer: Layer) -> Body:
    lines = [
        f'prototxt = """\n{prototxt(layer)}\n"""',
        "with tempfile.NamedTemporaryFile('w') as file:",
        "    print(prototxt, file=file, flush=True)",
        f"    outputs = caffe.Net(file.name, caffe.{'TEST' if layer.options.seed is None else 'TRAIN'}).forward(x=x)",
        "y, indices = outputs['y'], outputs['indices']" if layer.return_indices else "y = outputs['y']",
    ]
    if layer.traits.is_random:
        lines.insert(0, "caffe.set_mode_gpu()  # the CPU has no stochastic pooling")
    return Body("import tempfile\nimport caffe", lines)


class CaffeSteps(StepWriter):
    """A prototxt names its input's shape, so the net is reshaped for the batch at hand."""

    def pool(self, layer: Layer) -> None:
        super().pool(layer)
        self.lines[-3:-1] = [
            "    net = caffe.Net(file.name, caffe.TEST)",
            "net.blobs['x'].reshape(*x.shape)",
            "y = net.forward(x=x)['y'].copy()",
        ]
