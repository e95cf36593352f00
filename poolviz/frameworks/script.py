"""The script around a framework's own call. Only numbers and fixed words ever reach it."""

import math
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from poolviz.plan.layer import Layer
from poolviz.plan.layout import Layout
from poolviz.plan.options import PadFill
from poolviz.plan.regions import RegionPlan

AUTO_PADS = {"valid": "VALID", "same": "SAME_UPPER", "same_lower": "SAME_LOWER"}


class Body(NamedTuple):
    """Lines that turn `x` into the array `y`, and into `indices` if the layer asks for them."""

    imports: str
    lines: list[str]
    channels_last: bool = False  # the layout that the lines work in


class CodeGenerator(NamedTuple):
    """One way to write a framework's layers. A framework may have several, as TensorFlow has Keras."""

    name: str
    title: str
    windows: Callable[[Layer], Body]
    boxes: Callable[[RegionPlan], Body] | None = None
    quantises: bool = False  # it can write a layer with a scale and a zero point


def boxes_line(plan: RegionPlan) -> str:
    return f"rois = np.array({plan.boxes}, np.float32).reshape(-1, 5)"


def scale_of(plan: RegionPlan) -> float:
    """The spatial scale with the digits that were typed, not those of the nearest float32."""
    return float(str(plan.sides[0].scale))


def sizes(layer: Layer, name: str) -> list[int]:
    return [getattr(axis, name) for axis in layer.axes]


def given(layer: Layer, name: str) -> bool:
    return getattr(layer.options, name) is not None


def arguments(**values: object) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items() if value is not None)


def _wrapped(line: str) -> str:
    """A long call, broken before its keywords."""
    first = re.search(r"(?<=[( ])[a-z]\w*=", line)
    if len(line) <= 96 or not first or "\n" in line:
        return line
    return line[: first.start()].rstrip() + "\n    " + re.sub(r", (?=\w+=)", ",\n    ", line[first.start() :])


def literal(value: float) -> str:
    """A float as Python code, infinities and NaN included."""
    return repr(value) if math.isfinite(value) else f"float('{value}')"


def pooled_shape(layer: Layer) -> list[int]:
    return [layer.layout.batch, layer.layout.channels, *sizes(layer, "size")]


def numpy_pad(widths: list[tuple[int, int]], fill: PadFill) -> str:
    modes = {"reflect": "'reflect'", "replicate": "'edge'"}
    return f"np.pad(x, {widths}, {modes[fill] if isinstance(fill, str) else f'constant_values={literal(fill)}'})"


def script(layer: Layer, body: Body) -> str:
    """A whole script for a layer with windows, its padding layer included."""
    lines = []
    if layer.fill is not None:
        widths = [(0, 0), *(axis.fill for axis in layer.axes)]
        widths.insert(len(widths) if body.channels_last else 1, (0, 0))
        lines.append(f"x = {numpy_pad(widths, layer.fill)}")
    integers = ("uint8" if rule.input_zero_point > 127 else "int8") if (rule := layer.quantised) else ""
    body = body._replace(lines=lines + body.lines)
    return framed(body, layer.layout, layer.layout, layer.return_indices, integers=integers)


def framed(
    body: Body,
    layout: Layout,
    output: Layout,
    return_indices: bool = False,
    opening: Sequence[str] = (),
    example: tuple[int, ...] = (),
    integers: str = "",
) -> str:
    """A whole script around `body`, whose `pool(x)` takes and returns arrays in the user's own layout.

    `opening` are first lines that leave `x` an array, and `example` is the shape that the script tries.
    A quantised layer keeps the type of `x`, and its example is of the type `integers`.
    """
    before, after = _layout_changes(layout, body.channels_last)[0], _layout_changes(output, body.channels_last)[1]
    results = ", ".join(after.format(name) for name in ("y", "indices")[: 1 + return_indices])
    array = before.format("x" if opening else "np.asarray(x)" if integers else "np.asarray(x, np.float32)")
    lines = [*opening, *([] if array == "x" else [f"x = {array}"]), *map(_wrapped, body.lines), f"return {results}"]
    inside, shape = textwrap.indent("\n".join(lines), "    "), example or layout.shape
    numbers = f"np.arange({math.prod(shape)})" + (f".astype(np.{integers})" if integers else "")
    main = f'if __name__ == "__main__":\n    print(pool({numbers}.reshape{shape}))'
    return f"import numpy as np\n{body.imports}\n\n\ndef pool(x):\n{inside}\n\n\n{main}\n"


def _layout_changes(layout: Layout, channels_last: bool) -> tuple[str, str]:
    """Templates that take the user's array to the framework's layout, and its result back."""
    if layout.outer_axes == 0:
        return ("{}[None, ..., None]", "{}[0, ..., 0]") if channels_last else ("{}[None, None]", "{}[0, 0]")
    before, after = "{}[None]" if layout.outer_axes == 1 else "{}", "{}"
    if layout.channels_last != channels_last:
        own, native = (1, -1) if channels_last else (-1, 1)
        before, after = f"np.moveaxis({before}, {own}, {native}).copy()", f"np.moveaxis({{}}, {native}, {own})"
    return before, f"{after}[0]" if layout.outer_axes == 1 else after
