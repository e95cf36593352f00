"""TensorRT: IPoolingLayer, as its header documents it."""

import operator

from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Plan


def padding_mode(layer: Layer, caffe_modes: bool = False) -> str:
    if layer.is_same:
        return "kSAME_LOWER" if layer.padding == "same_lower" else "kSAME_UPPER"
    return f"k{'CAFFE' if caffe_modes else 'EXPLICIT'}_ROUND_{'UP' if layer.ceil_mode else 'DOWN'}"


def plan(layer: Layer, caffe_modes: bool = False) -> Plan:
    """The CAFFE modes were removed in TensorRT 10."""
    if layer.is_same and layer.ceil_mode:
        raise layer.missing("padding mode with both SAME and ceil rounding")

    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            lower = layer.padding == "same_lower"
            axis = rules.pad_same(axis, lower, clamp=False, divide=operator.floordiv)
        axis = rules.count_and_drop_if_padded(axis, layer.ceil_mode, is_padded=caffe_modes)
        return rules.divide_by(axis, layer.count_include_pad)

    layer = layer.noting(f"TensorRT's padding mode is {padding_mode(layer, caffe_modes)}.")
    result = layer.plan(map(windows, layer.axes), maximum=MaxRule("first", Nan.UNKNOWN))
    is_negative = any(axis.begin + axis.end < 0 for axis in result.axes)
    result = result.inferred_if(is_negative, "TensorRT's SAME formula, which goes negative here")
    # A max pads with −inf. An average has nothing to divide by once a window leaves what is counted.
    is_undefined = layer.op == "avg" and (
        not layer.count_include_pad or any(a.start(a.count - 1) >= a.size + a.end for a in result.axes)
    )
    return result.unknown_if_empty() if is_undefined else result
