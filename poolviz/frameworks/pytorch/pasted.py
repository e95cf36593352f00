"""PyTorch's pooling modules and functions, and torchvision's region operators, as code calls them."""

import re

from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import CallStyle, Pasted, pasted_layer
from poolviz.plan.checks import flag

CALL_STYLE = CallStyle(
    "PyTorch",
    ("torch", "torchvision"),
    r"^(torch\.|F\.|nn\.(Module|Linear|Sequential)\b)|[A-Z][a-z]+[123]d\b"
    r"|^\w+_pool[123]d(?!.* (ksize=|strides=|data_format=|'SAME'|'VALID'))",
)
_WINDOW, _BINS = "kernel_size! stride padding", "output_size! spatial_scale"
_MODULES = {
    "MaxPool": f"{_WINDOW} dilation return_indices ceil_mode",
    "AvgPool": f"{_WINDOW} ceil_mode count_include_pad divisor_override",
    "LPPool": "norm_type! kernel_size! stride ceil_mode",
    "AdaptiveMaxPool": "output_size! return_indices",
    "AdaptiveAvgPool": "output_size!",
}
_FUNCTIONS = {
    "max_pool": f"{_WINDOW} dilation ceil_mode return_indices",  # the module has the last two the other way round
    "avg_pool": _MODULES["AvgPool"],
    "lp_pool": _MODULES["LPPool"],
    "adaptive_max_pool": _MODULES["AdaptiveMaxPool"],
    "adaptive_avg_pool": _MODULES["AdaptiveAvgPool"],
}
# Each name's arguments, after the input and any boxes.
SIGNATURES = {
    **{f"{stem}{rank}d": names for stem, names in (_MODULES | _FUNCTIONS).items() for rank in (1, 2, 3)},
    **{f"max_pool{rank}d_with_indices": _FUNCTIONS["max_pool"] for rank in (1, 2, 3)},
    **dict.fromkeys(("RoIPool", "roi_pool", "PSRoIPool", "ps_roi_pool"), _BINS),
    **dict.fromkeys(("RoIAlign", "roi_align"), f"{_BINS} sampling_ratio aligned"),
}
_REGION_OPS = {"roipool": "roi", "psroipool": "psroi", "roialign": "roi_align"}


def read(call: Call) -> Pasted | None:
    """The layer that a call makes or runs, or None if it is no pool."""
    if (signature := SIGNATURES.get(call.name)) is None:
        return None
    name, is_function = call.name.lower().replace("_", ""), call.name.islower()
    if name in _REGION_OPS:
        given = call.arguments(f"input boxes {signature}" if is_function else signature, unread="boxes")
        return pasted_layer(2, op=_REGION_OPS[name], framework="pytorch", **given)
    op, rank, with_indices = re.findall(r"(max|avg|lp)pool([123])d(.*)", name)[0]
    given = call.arguments(f"input {signature}" if is_function else signature)
    renamed = {"kernel": given.pop("kernel_size", None), "p": given.pop("norm_type", None)}
    if given.get("stride") in ([], ()):
        del given["stride"]
    indices = flag("return_indices", given.pop("return_indices", False)) or bool(with_indices)
    return pasted_layer(int(rank), indices, op=op, framework="pytorch", **given, **renamed)
