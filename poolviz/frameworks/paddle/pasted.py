"""Paddle's pooling layers and functions as code calls them. They have PyTorch's names, but another order."""

import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import CallStyle, Pasted, pasted_layer
from poolviz.plan.checks import flag, is_sequence, one_of

CALL_STYLE = CallStyle(
    "Paddle",
    ("paddle",),
    r"^(paddle|fluid)\.|^nn\.(\w+[123]D|Layer)\b|[Pp]ool.* (exclusive|return_mask|pool_type)="
    r"|^F\.\w+_pool.* data_format=|[123]D\b.* stride=.* ceil_mode=",
)
_WINDOW = "kernel_size! stride padding"
_ARGUMENTS = {  # of the function in 1-D, and in 2-D and 3-D
    "max_pool": (f"{_WINDOW} return_mask ceil_mode", f"{_WINDOW} return_mask ceil_mode data_format"),
    "avg_pool": (f"{_WINDOW} exclusive ceil_mode", f"{_WINDOW} ceil_mode exclusive divisor_override data_format"),
    "lp_pool": (f"norm_type! {_WINDOW} ceil_mode data_format",) * 2,
    "adaptive_max_pool": ("output_size! return_mask",) * 2,
    "adaptive_avg_pool": ("output_size!", "output_size! data_format"),
}
# Each name's arguments, after the input. A layer has those of its function.
SIGNATURES = {
    name: f"{names[rank > 1]} name"
    for stem, names in _ARGUMENTS.items()
    for rank in (1, 2, 3)
    for name in (f"{stem}{rank}d", f"{stem.title().replace('_', '').replace('Lp', 'LP')}{rank}D")
}
_FORMATS = {1: ("ncl", "nlc"), 2: ("nchw", "nhwc"), 3: ("ncdhw", "ndhwc")}


def read(call: Call) -> Pasted | None:
    """The layer that a call makes or runs, or None if it is no pool."""
    if (signature := SIGNATURES.get(call.name)) is None:
        return None
    op, digit = re.findall(r"(max|avg|lp)_?pool([123])d", call.name.lower())[0]
    given = call.arguments(f"x {signature}" if call.name.islower() else signature, unread="x")
    first, last = _FORMATS[rank := int(digit)]
    is_last = one_of("data_format", given.pop("data_format", first), [first, last]) == last
    indices = flag("return_mask", given.pop("return_mask", False))
    renamed = {"kernel": given.pop("kernel_size", None), "p": given.pop("norm_type", None)}
    renamed |= {"padding": _padding(given.pop("padding", None), rank, is_last)}
    if "exclusive" in given:
        renamed["count_include_pad"] = not flag("exclusive", given.pop("exclusive"))
    layout = "channels_last" if is_last else None
    return pasted_layer(rank, indices, op=op, framework="paddle", layout=layout, **given, **renamed)


def _padding(padding: Any, rank: int, is_last: bool) -> Any:
    """A list has an amount for each axis, a begin and an end for each in turn, or pairs for all of the tensor's."""
    if not is_sequence(padding) or not any(map(is_sequence, padding)):
        is_flat = is_sequence(padding) and len(padding) == 2 * rank
        return list(zip(padding[::2], padding[1::2], strict=True)) if is_flat else padding
    pairs = [list(pair) if is_sequence(pair) else pair for pair in padding]
    if len(pairs) != rank + 2 or [pairs.pop(-1 if is_last else 1), pairs.pop(0)] != [[0, 0]] * 2:
        raise PoolingError("Paddle's pairs of padding are for every axis, with [0, 0] for the batch and the channels.")
    return pairs
