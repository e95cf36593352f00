"""A line of an ncnn .param file, in a script that runs it."""

from poolviz.frameworks.ncnn.rules import rounds_up
from poolviz.frameworks.script import Body, given, sizes
from poolviz.plan.layer import Layer

LAYERS = {1: "Pooling1D", 2: "Pooling", 3: "Pooling3D"}
# The numbers of the fields that each axis has, width first.
AXIS_FIELDS = {"kernel": (1, 11, 21), "stride": (2, 12, 22), "begin": (3, 13, 23), "end": (14, 15, 16)}
OUTPUT_FIELDS = 8, 18, 28
OP, GLOBAL, PAD_MODE, COUNTS_PADDING, ADAPTIVE = 0, 4, 5, 6, 7
PAD_MODES = "full", "valid", "same", "same_lower"


def _fields(layer: Layer) -> dict[int, int]:
    fields = {OP: int(layer.op == "avg")}
    if layer.is_adaptive:
        return fields | {ADAPTIVE: 1} | dict(zip(OUTPUT_FIELDS, sizes(layer, "count")[::-1], strict=False))
    if layer.is_global:
        return fields | {GLOBAL: 1}
    is_written = {"kernel": True, "stride": given(layer, "stride"), "begin": layer.is_padded, "end": layer.is_padded}
    for name in filter(is_written.get, AXIS_FIELDS):
        fields |= zip(AXIS_FIELDS[name], sizes(layer, name)[::-1], strict=False)
    if not rounds_up(layer):
        fields[PAD_MODE] = PAD_MODES.index(layer.padding if layer.is_same else "valid")
    if layer.op == "avg" and given(layer, "count_include_pad"):
        fields[COUNTS_PADDING] = int(layer.count_include_pad)
    return fields


def net(layer: Layer) -> Body:
    """ncnn has no batch axis, and a global pool drops the spatial ones."""
    fields = " ".join(f"{number}={value}" for number, value in _fields(layer).items())
    lines = [
        f"line = '{LAYERS[layer.rank]} y 1 1 x y {fields}'",
        "net = ncnn.Net()",
        "net.opt.num_threads = 1",
        "net.opt.use_fp16_storage = net.opt.use_bf16_storage = False",
        "net.load_param_mem(f'7767517\\n2 2\\nInput x 0 1 x\\n{line}\\n')",
        "net.load_model(ncnn.DataReaderFromEmpty())",
        "outputs = []",
        "for item in np.ascontiguousarray(x):",
        "    with net.create_extractor() as extractor:",
        "        extractor.input('x', ncnn.Mat(item).clone())",
        "        status, output = extractor.extract('y')",
        "        assert status == 0, 'ncnn refuses this layer'",
        "        outputs.append(np.array(output))",
        "y = np.stack(outputs)" + (f"[...{', None' * layer.rank}]" if layer.is_global else ""),
    ]
    return Body("import ncnn", lines)
