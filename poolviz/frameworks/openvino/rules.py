"""OpenVINO: MaxPool and AvgPool of opset 14 on the CPU plugin, with rounding types FLOOR and CEIL."""

from poolviz.errors import NotModelled, PoolingError
from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.layer import Feature, Layer, no_window_fits
from poolviz.plan.maximum import MaxRule, Nan, NoArgmax, Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.steps import AXIS_CELLS


def plan(layer: Layer) -> Plan:
    if layer.op == "avg" and layer.uses(Feature.DILATION):
        raise NotModelled("OpenVINO has a dilated average from opset 16 on, which poolviz does not model.")

    def windows(axis: Axis, cell: str) -> Axis:
        if layer.is_same:
            axis = rules.pad_same(axis, layer.padding == "same_lower")
        if axis.span > axis.size + axis.begin + axis.end:
            raise PoolingError(no_window_fits(axis, cell))
        if layer.uses(Feature.UNCOUNTED_PADDING):
            rules.require_padding_below_kernel(axis, layer.who)
        return rules.count_windows(axis, layer.ceil_mode)  # after SAME and VALID too, and with no drop rule

    axes = list(map(windows, layer.axes, AXIS_CELLS[layer.rank]))
    # With no padding at all, even an average that counts padding divides by its input cells.
    counts_all = layer.count_include_pad and any(axis.begin or axis.end for axis in axes)
    axes = [rules.divide_by(axis, counts_all, Divisor.KERNEL) for axis in axes]
    return layer.plan(axes, maximum=MaxRule("lowest", Nan.SKIP, Numbering.TENSOR, NoArgmax.PLANE_START))
