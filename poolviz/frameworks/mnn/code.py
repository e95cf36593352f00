"""MNN's expression interface."""

from poolviz.errors import MissingOption
from poolviz.frameworks.mnn import rules as mnn
from poolviz.frameworks.script import Body, sizes
from poolviz.plan.layer import Layer


def expression(layer: Layer) -> Body:
    if mnn.is_beyond_python(layer):
        raise MissingOption(
            "MNN's Python interface always rounds explicit padding up, and has no pads vector, countType or indices."
        )
    mode = "CAFFE" if layer.padding == "explicit" else layer.padding.upper()
    kernel, stride, pads = (sizes(layer, name)[::-1] for name in ("kernel", "stride", "begin"))
    if mnn.is_global(layer):
        kernel = [-1, -1]
    lines = [
        "data = F.convert(F.const(x, x.shape, F.NCHW, F.float), F.NC4HW4)",
        f"pooled = F.{layer.op}_pool(data, {kernel}, {stride}, F.{mode}, {pads})  # width first",
        "y = np.array(F.convert(pooled, F.NCHW).read())",
    ]
    return Body("import MNN.expr as F", lines)
