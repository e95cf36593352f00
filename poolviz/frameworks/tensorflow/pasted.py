"""Keras's pooling layers, and the functions of `tf.nn`, as code calls them."""

import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import CallStyle, Pasted, pasted_layer
from poolviz.plan.checks import is_sequence, one_of, quoted
from poolviz.plan.options import LayoutName

CALL_STYLE = CallStyle(
    "TensorFlow",
    ("tensorflow", "keras", "tf_keras"),
    r"^(tf|tensorflow|keras)\.|[A-Z][a-z]+[123]D(Transpose)?\b|\bDense\b|pool.* ksize=|^nn\.pool\b"
    r"|^\w+_pool[123]d.* (strides=|data_format=|'SAME'|'VALID')",
)
LAYOUTS: dict[str, LayoutName] = {
    **dict.fromkeys(("channels_first", "ncw", "nchw", "ncdhw"), "channels_first"),
    **dict.fromkeys(("channels_last", "nwc", "nhwc", "ndhwc"), "channels_last"),
}
_STEMS = ("MaxPool", "MaxPooling", "AvgPool", "AveragePooling")
LAYERS = [f"{scope}{stem}{rank}D" for scope in ("", "Global") for stem in _STEMS for rank in (1, 2, 3)]
FUNCTIONS = [f"{op}_pool{ending}" for op in ("max", "avg") for ending in ("", "1d", "2d", "3d")]
FUNCTIONS += ["pool", "max_pool_with_argmax"]


def read(call: Call, layout: LayoutName = "channels_last") -> Pasted | None:
    """The layer that a call makes or runs, or None if it is no pool. `layout` is Keras's default."""
    if call.name in LAYERS:
        is_global, rank = call.name.startswith("Global"), int(call.name[-2])
        signature = "data_format keepdims" if is_global else "pool_size strides padding data_format"
        given = call.arguments(signature, unread="input_shape")
        given["data_format"] = given.get("data_format") or layout
        kernel = "global" if is_global else given.get("pool_size")
        return _layer(rank, "max" if "Max" in call.name else "avg", kernel, given)
    if call.name not in FUNCTIONS or call.path.startswith(("F.", "torch.")):
        return None
    if call.name == "pool":
        given = call.arguments("input window_shape! pooling_type! strides padding data_format dilations")
        op, kernel = one_of("pooling_type", given["pooling_type"], ["max", "avg"]), given["window_shape"]
        rank = len(kernel) if is_sequence(kernel) else 1
        return _layer(rank, op, kernel, given | {"strides": given.get("strides") or 1})
    op, digit, argmax = re.findall(r"(max|avg)_pool(\d?)(_with_argmax)?", call.name)[0]
    signature = "input ksize! strides! padding! data_format"
    given = call.arguments(f"{signature} output_dtype" if argmax else signature, unread="output_dtype")
    return _from_function(op, int(digit) if digit else 2 if argmax else None, given)._replace(
        return_indices=bool(argmax)
    )


def _layout_named(data_format: object) -> str:
    return LAYOUTS[one_of("data_format", data_format or "channels_last", list(LAYOUTS))]


def _layer(rank: int | None, op: str, kernel: object, given: dict[str, Any]) -> Pasted:
    window = {"stride": given.get("strides"), "padding": given.get("padding"), "dilation": given.get("dilations")}
    layout = _layout_named(given.get("data_format"))
    return pasted_layer(rank, op=op, framework="tensorflow", kernel=kernel, layout=layout, **window)


def _from_function(op: str, rank: int | None, given: dict[str, Any]) -> Pasted:
    """A function of `tf.nn`, whose lists may have entries for the batch and the channels too."""
    channel = -1 if _layout_named(given.get("data_format")) == "channels_last" else 1
    lists = [name for name in ("ksize", "strides", "padding") if is_sequence(given[name])]
    lengths = {len(given[name]) for name in lists} - {1}
    if rank is None and lengths:
        if lengths == {3} and all(given[name][0] == given[name][channel] == 1 for name in lists if given[name][1:]):
            raise PoolingError("Three entries may be 1-D or 3-D here. Call it as max_pool1d, avg_pool3d or the like.")
        rank = max(lengths) - 2 if max(lengths) > 3 else max(lengths)
    for name in lists:
        if rank and len(entries := list(given[name])) == rank + 2:
            outer = [entries.pop(channel), entries.pop(0)]
            if any(each not in ([[0, 0], (0, 0)] if name == "padding" else [1]) for each in outer):
                raise PoolingError(f"{name} is {quoted(given[name])}, which pools or pads the batch or the channels.")
            given[name] = entries
    return _layer(rank, op, given["ksize"], given)
