"""A block of a Darknet .cfg file, in a script that runs it through Darknet's shared library."""

from poolviz.frameworks.script import Body, given
from poolviz.plan.layer import Layer


def network(layer: Layer) -> Body:
    """The library has no call for a layer's output shape, so the script works that out."""
    rows, columns = layer.axes
    total = rows.begin + rows.end
    block = ["[maxpool]" if layer.op == "max" else "[local_avgpool]", f"size={rows.kernel}"]
    if given(layer, "stride"):
        is_even = rows.stride == columns.stride
        block += [f"stride={rows.stride}"] if is_even else [f"stride_y={rows.stride}", f"stride_x={columns.stride}"]
    if total != rows.kernel - 1:
        block.append(f"padding={total}")
    counts = [f"int(({n} + {total} - {rows.kernel}) / {axis.stride}) + 1" for n, axis in (("h", rows), ("w", columns))]
    if layer.is_global and layer.op == "avg":
        block, counts = ["[avgpool]"], ["1", "1"]
    lines = [
        f"block = {block}",
        "# Darknet's reader crashes unless some layer has a map of 2 × 2 or more. The route gives the pool's output.",
        "block += ['[upsample]', '[upsample]', '[route]', 'layers=0']",
        "n, c, h, w = x.shape",
        f"shape = n, c, {', '.join(counts)}",
        "assert min(shape) > 0, 'No window fits'",
        "darknet = ctypes.CDLL('libdarknet.so')",
        "darknet.load_network_custom.restype = ctypes.c_void_p",
        "darknet.network_predict_ptr.restype = ctypes.POINTER(ctypes.c_float)",
        "with tempfile.NamedTemporaryFile('w') as file:",
        "    print(f'[net]\\nbatch={n}\\nchannels={c}\\nheight={h}\\nwidth={w}', file=file)",
        "    print(*block, sep='\\n', file=file, flush=True)",
        "    net = ctypes.c_void_p(darknet.load_network_custom(file.name.encode(), None, 0, n))",
        "x = np.ascontiguousarray(x)",
        "y = np.ctypeslib.as_array(darknet.network_predict_ptr(net, x.ctypes), shape).copy()",
        "darknet.free_network_ptr(net)",
    ]
    return Body("import ctypes\nimport tempfile", lines)
