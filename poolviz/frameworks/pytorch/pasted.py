"""PyTorch's pooling modules and functions, and torchvision's region operators."""

import re

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import Pasted, pasted_layer
from poolviz.plan.options import flag, is_sequence

_WINDOW = "kernel_size! stride padding"
_SIGNATURES = {
    "max": f"{_WINDOW} dilation ceil_mode return_indices",
    "Max": f"{_WINDOW} dilation return_indices ceil_mode",  # the module has the last two the other way round
    "avg": f"{_WINDOW} ceil_mode count_include_pad divisor_override",
    "lp": "norm_type! kernel_size! stride ceil_mode",
    "adaptivemax": "output_size! return_indices",
    "adaptiveavg": "output_size!",
}
_BINS = "output_size! spatial_scale"
_REGIONS = {"roipool": ("roi", _BINS), "psroipool": ("psroi", _BINS)}
_REGIONS["roialign"] = "roi_align", f"{_BINS} sampling_ratio aligned"


def read(call: Call) -> Pasted | None:
    name, is_function = call.name.lower().replace("_", ""), call.name.islower()
    if name in _REGIONS:
        op, signature = _REGIONS[name]
        given = call.arguments("input boxes " * is_function + signature, unread="boxes")
        return pasted_layer(2, op=op, framework="pytorch", **given)
    if not (found := re.fullmatch(r"((?:adaptive)?(?:max|avg)|lp)pool([123])d(withindices)?", name)):
        return None
    kind, rank = found[1], int(found[2])
    given = call.arguments("input " * is_function + _SIGNATURES["Max" if kind == "max" and not is_function else kind])
    if is_sequence(sizes := given.get("output_size")) and None in sizes:
        raise PoolingError("output_size has None, which keeps that axis's size. Write the size in its place.")
    renamed = {"kernel": given.pop("kernel_size", None), "p": given.pop("norm_type", None)}
    if given.get("stride") in ([], ()):
        del given["stride"]
    indices = flag("return_indices", given.pop("return_indices", bool(found[3])))
    return pasted_layer(rank, indices, op=kind.removeprefix("adaptive"), framework="pytorch", **given, **renamed)
