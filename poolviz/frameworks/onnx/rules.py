"""The ONNX specification: MaxPool and AveragePool of opset 22."""

from typing import Any

from poolviz.errors import NotModelled
from poolviz.plan import bins, rules
from poolviz.plan.axis import Axis
from poolviz.plan.kinds import Op
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, Numbering
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import PointMax, RegionRules


def plan(layer: Layer) -> Plan:
    if layer.padding != "explicit" and layer.ceil_mode:
        layer = layer.noting("{who} gives VALID and SAME one size, whatever ceil_mode is.")

    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            axis = rules.same_windows(axis, layer.padding == "same_lower")
        else:
            axis = rules.count_and_drop(axis, layer.ceil_mode and layer.padding == "explicit")
        if axis.dropped and axis.start(axis.count - 1) >= axis.size:
            raise NotModelled(
                "Several windows start in the end padding. The specification ignores them all, "
                "but its shape inference drops only one."
            )
        return rules.divide_by(axis, layer.count_include_pad)

    require_whole_power(layer)
    result = layer.plan(
        map(windows, layer.axes), maximum=MaxRule("first", Nan.UNKNOWN, Numbering.TENSOR), absolute=True
    )
    is_clamped = layer.is_same and any(a.start(a.count - 1) + a.span < a.size for a in result.axes)
    result = result.inferred_if(is_clamped, "the ONNX specification, whose SAME formula goes negative here")
    return result if layer.uses(Feature.COUNTED_PADDING) or layer.traits.has_power else result.unknown_if_empty()


def require_whole_power(layer: Layer) -> None:
    if layer.power < 1 or not layer.power.is_integer():
        raise layer.missing(f"Lp pooling with p = {layer.power:g}: p is a positive whole number")


def region_rules(roi: Evidence, roi_align: Evidence, **more: Any) -> dict[Op, RegionRules]:
    """MaxRoiPool, and RoiAlign, whose half_pixel is `aligned`. Its max mode is that of ONNX's own test case."""
    return {
        "roi": RegionRules(bins.fast_rcnn, roi, skips_nan=False),
        "roi_align": RegionRules(
            bins.sample_points, roi_align, point_max=PointMax.CORNERS, aligned=True, output_size=1, **more
        ),
    }
