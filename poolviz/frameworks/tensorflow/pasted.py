"""Keras's pooling layers, and the functions of `tf.nn`."""

import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import Pasted, pasted_layer
from poolviz.plan.options import is_sequence, one_of, quoted

_FORMATS = dict.fromkeys(("channels_first", "ncw", "nchw", "ncdhw"), "channels_first")
_FORMATS |= dict.fromkeys(("channels_last", "nwc", "nhwc", "ndhwc"), "channels_last")
_OWN_WORDS = {"ksize", "strides", "data_format"}


def read(call: Call) -> Pasted | None:
    if found := re.fullmatch(r"(Global)?(Max|Avg|Average)Pool(?:ing)?([123])D", call.name):
        op, rank = "max" if found[2] == "Max" else "avg", int(found[3])
        signature = "data_format keepdims" if found[1] else "pool_size strides padding data_format"
        given = call.arguments(signature, unread="input_shape")
        kernel = "global" if found[1] else given.get("pool_size")
        return _layer(rank, op, kernel, given)
    if call.path.endswith("nn.pool"):
        given = call.arguments("input window_shape! pooling_type! strides padding data_format dilations")
        op, kernel = one_of("pooling_type", given["pooling_type"], ["max", "avg"]), given["window_shape"]
        rank = len(kernel) if is_sequence(kernel) else 1
        return _layer(rank, op, kernel, given | {"strides": given.get("strides") or 1})
    found = re.fullmatch(r"(max|avg)_pool(?:([123])d|(_with_argmax))?", call.name)
    # PyTorch has functions of the same names, with other arguments.
    keywords = {keyword.arg for keyword in call.node.keywords}
    if not found or (found[2] and not re.match(r"(tf|tensorflow)\.", call.path) and not keywords & _OWN_WORDS):
        return None
    given = call.arguments(
        "input ksize! strides! padding! data_format" + " output_dtype" * bool(found[3]), "output_dtype"
    )
    return _from_function(found[1], int(found[2]) if found[2] else 2 if found[3] else None, given)._replace(
        return_indices=bool(found[3])
    )


def layout_named(data_format: object) -> str:
    return _FORMATS[one_of("data_format", data_format or "channels_last", list(_FORMATS))]


def _layer(rank: int | None, op: str, kernel: object, given: dict[str, Any]) -> Pasted:
    window = {"stride": given.get("strides"), "padding": given.get("padding"), "dilation": given.get("dilations")}
    layout = layout_named(given.get("data_format"))
    return pasted_layer(rank, op=op, framework="tensorflow", kernel=kernel, layout=layout, **window)


def _from_function(op: str, rank: int | None, given: dict[str, Any]) -> Pasted:
    """Its lists may have entries for the batch and the channels too."""
    channel = -1 if layout_named(given.get("data_format")) == "channels_last" else 1
    lists = [name for name in ("ksize", "strides", "padding") if is_sequence(given[name])]
    lengths = {len(given[name]) for name in lists} - {1}
    if rank is None and lengths:
        if lengths == {3} and all(given[name][0] == given[name][channel] == 1 for name in lists if given[name][1:]):
            raise PoolingError("Three entries may be 1-D or 3-D here. Call it as max_pool1d, avg_pool3d or the like.")
        rank = max(lengths) - 2 * (max(lengths) > 3)
    for name in lists:
        if rank and len(entries := list(given[name])) == rank + 2:
            outer = [entries.pop(channel), entries.pop(0)]
            if any(each not in ([[0, 0], (0, 0)] if name == "padding" else [1]) for each in outer):
                raise PoolingError(f"{name} is {quoted(given[name])}, which pools or pads the batch or the channels.")
            given[name] = entries
    return _layer(rank, op, given["ksize"], given)
