"""ncnn: the layers Pooling, Pooling1D and Pooling3D, in float32 on an x86 CPU. Ceil mode is its "full" pad_mode."""

import math
import operator
from dataclasses import replace

from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Plan
from poolviz.plan.steps import AXIS_CELLS


def rounds_up(layer: Layer) -> bool:
    """VALID and SAME are pad_modes of their own, but the full mode can be asked for with no padding."""
    return layer.ceil_mode if layer.padding == "explicit" else bool(layer.options.ceil_mode) and not layer.is_same


def plan(layer: Layer) -> Plan:
    """It pads a copy of the input, and then takes every window that fits."""
    if layer.is_same and layer.options.ceil_mode:
        layer = layer.noting("{who} has one pad_mode for SAME, which fixes the output size.")
    counts_all = layer.count_include_pad or layer.is_same
    if layer.is_same and layer.uses(Feature.UNCOUNTED_PADDING):
        layer = layer.noting("{who} counts SAME's padding in the divisor, even when it is told not to.")

    if _is_cut(layer, layer.axes[-2:]):
        layer = layer.noting(
            "SAME's padding is negative on one axis, and {who} then writes past the end of its padded copy. "
            "This is its answer on one thread, if it does not crash."
        )

    def windows(axis: Axis, cell: str) -> Axis:
        room = axis.size + axis.begin + axis.end - axis.kernel
        if layer.is_same:
            axis = rules.count_windows(_pad_same(layer, axis, cell), ceil=False)
        elif rounds_up(layer) and room < 0 and room % axis.stride:
            count = rules.ceil_div(room, axis.stride) + 2
            axis = rules.set_count(axis, count, "The kernel is too large, and ncnn then pads a stride too far, for")
        else:
            axis = rules.count_windows_toward_zero(axis, rounds_up(layer))
        axis = rules.divide_by(axis, counts_all, Divisor.KERNEL)
        return replace(axis, empty="lowest" if layer.op == "max" else None if counts_all else math.nan)

    result = layer.plan(map(windows, layer.axes, AXIS_CELLS[layer.rank]), maximum=MaxRule("unknown", Nan.UNKNOWN))
    return replace(result, unknown=_why_unknown(layer, result))


def _same_total(axis: Axis) -> int:
    return axis.kernel + (axis.size - 1) // axis.stride * axis.stride - axis.size


def _is_cut(layer: Layer, axes: tuple[Axis, ...]) -> bool:
    """Whether one of these axes gets a negative padding, which it does only if another gets a positive one."""
    return layer.is_same and min(map(_same_total, axes)) < 0 < max(map(_same_total, layer.axes))


def _pad_same(layer: Layer, axis: Axis, cell: str) -> Axis:
    """Depth always has its odd cell last. Rows are copied from the first, even if their padding is negative."""
    if cell == "row" or not _is_cut(layer, (axis,)):
        return rules.pad_same(axis, lower=layer.padding == "same_lower" and cell != "slice")
    if layer.padding == "same_lower" and cell != "slice":
        return rules.pad_same(axis, clamp=False, divide=operator.floordiv)
    return rules.pad_same(axis, clamp=False)


def _why_unknown(layer: Layer, result: Plan) -> str:
    columns = result.axes[-1]
    if _is_cut(layer, layer.axes[-2:]) and (not layer.layout.channels % 4 or (columns.begin < 0 and columns.size > 11)):
        return "SAME's padding is negative on one axis. On long rows or packed channels, ncnn then scrambles its input."
    if not layer.is_same and not rounds_up(layer) and any(map(Axis.has_overhang, result.axes)):
        return "The kernel is larger than the padded input, and ncnn reads out of range."
    return ""
