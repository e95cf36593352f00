"""Lists the usual mistakes: small changes to a layer, or to how an array is laid out, that give another output."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from poolviz.analysis.explain.number_text import exact
from poolviz.plan import rules
from poolviz.plan.layer import Layer
from poolviz.plan.layout import Array
from poolviz.plan.options import Options

ZEROS = "Zeros were padded in before the max, so they beat negative numbers."


def mistaken_layers(layer: Layer) -> Iterator[tuple[str, Options]]:
    """Yield each mistake in words, with its options. Defaults are filled in, so that any framework can be tried."""
    if layer.is_adaptive:
        return
    strides, is_average = tuple(axis.stride for axis in layer.axes), layer.op == "avg"
    kernel, counts = layer.options.kernel or tuple(axis.kernel for axis in layer.axes), layer.count_include_pad
    own = replace(layer.options, kernel=kernel, stride=strides, ceil_mode=layer.ceil_mode, framework="textbook")
    own = replace(own, count_include_pad=counts if is_average else None, pads_vector=None)
    if layer.op == "max" and own.pad_fill is None:
        yield ZEROS, replace(own, pad_fill=0.0)
    if isinstance(own.pad_fill, float):
        yield f"The padding was ignored, not filled with {exact(own.pad_fill)}.", replace(own, pad_fill=None)
    if is_average:
        text = "left out of the divisor, not counted" if counts else "counted in the divisor, not left out"
        yield f"The other divisor: padding was {text}.", replace(own, count_include_pad=not counts)
    name, way = ("Floor for ceil", "down") if layer.ceil_mode else ("Ceil for floor", "up")
    yield f"{name}: the size was rounded {way}.", replace(own, ceil_mode=not layer.ceil_mode)
    for mode, where in (("same", "last"), ("same_lower", "first")):
        if mode != layer.padding and (layer.is_same or layer.is_padded) and not layer.ceil_mode:
            yield f"A shifted SAME: the padding was split with the odd cell {where}.", replace(own, padding=mode)  # type: ignore[arg-type]
    if layer.is_same:
        for name, half in (
            ("half the kernel", lambda a: a.span // 2),
            ("the smaller half", lambda a: rules.pad_same(a).begin),
        ):
            pads = tuple((half(axis),) * 2 for axis in layer.axes)
            yield f"A shifted SAME: both sides were padded by {name}.", replace(own, padding=pads)
    if layer.options.stride is None:
        for text, other in (("1", (1,) * layer.rank), ("the kernel", tuple(axis.kernel for axis in layer.axes))):
            yield f"The stride is left out, and your output took {text} as its default.", replace(own, stride=other)


def other_layouts(x: Array, y: Array) -> Iterator[tuple[str, Array, Array]]:
    """Yield each mistake of layout in words, with the arrays as they would be without it."""
    if (lost := x.ndim - y.ndim) > 0:
        ones = (1,) * lost
        for shape in (y.shape + ones, ones + y.shape, y.shape[:1] + ones + y.shape[1:]):
            yield "Your output has lost its axes of size 1.", x, y.reshape(shape)
    if x.ndim == y.ndim >= 2:
        yield "Swapped axes: your output has its rows and columns exchanged.", x, y.swapaxes(-1, -2)
    if x.ndim == y.ndim >= 4:
        for first, last, source, place in (("first", "last", -1, 1), ("last", "first", 1, -1)):
            text = f"A swapped layout: the input has its channels {first}, and your output has them {last}."
            yield text, x, np.moveaxis(y, source, place)

        def reread(array: Array) -> Array:
            return np.moveaxis(array.reshape(np.moveaxis(array, 1, -1).shape), -1, 1)

        lie = "A swapped layout: {} in memory with channels last, though the shape says channels first."
        yield lie.format("your output lies"), x, reread(y)
        yield lie.format("the input lies"), reread(x), y
        yield lie.format("both arrays lie"), reread(x), reread(y)
