"""The default: PyTorch's answer wherever it has one, extended plainly to every option."""

import math
from dataclasses import replace

from poolviz.frameworks import pytorch
from poolviz.frameworks.framework import Framework
from poolviz.frameworks.pytorch.rules import MAXIMUM, lp_plan
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import NoArgmax
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import PointMax

_EVIDENCE = Evidence("read", "PyTorch's rules and the ONNX specification")
_POINT_MAX = Evidence("inferred", "the average mode, with the largest point in place of the mean")


def plan(layer: Layer) -> Plan:
    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            # Rounding up would only add a window past the input, for the drop rule to remove.
            axis = rules.same_windows(axis, layer.padding == "same_lower")
        else:
            axis = rules.count_and_drop(axis, layer.ceil_mode)
        # With padding left out, a window with no input cell is 0 ÷ 0.
        empty = math.nan if layer.uses(Feature.UNCOUNTED_PADDING) and not layer.options.divisor_override else None
        return replace(rules.divide_by(axis, layer.count_include_pad), empty=empty)

    if layer.is_same and layer.ceil_mode:
        layer = layer.noting("ceil_mode has no effect: SAME fixes the output size.")
    if layer.options.pads_vector:
        layer = layer.noting("pads_vector has no effect: the textbook has one way to give padding.")
    if layer.uses(Feature.GRADIENT_CHOICE):
        layer = layer.noting("gradient has no effect: the textbook has one backward pass.")
    if layer.op == "stochastic":
        layer = replace(layer, evidence=Evidence("read", "Caffe's rule"))
    axes = [windows(axis) for axis in layer.axes]
    if layer.traits.has_power:
        return lp_plan(layer, axes)
    # PyTorch's index for an empty window points at a cell outside it. Beyond PyTorch's range, say −1.
    like_pytorch = all(axis.begin == axis.end <= axis.kernel // 2 for axis in axes)
    no_argmax = NoArgmax.FIRST_TAP if like_pytorch else NoArgmax.MINUS_ONE
    return layer.plan(axes, maximum=replace(MAXIMUM, no_argmax=no_argmax))


FRAMEWORK = Framework(
    name="textbook",
    title="Textbook",
    is_real=False,
    subject="The textbook",
    evidence=_EVIDENCE,
    defaults=pytorch.FRAMEWORK.defaults,
    rules=plan,
    has=(
        Feature.PADS_VECTOR,
        Feature.LP,
        Feature.STOCHASTIC,
        Feature.DIVISOR_OVERRIDE,
        Feature.INT8,
        Feature.GRADIENT_CHOICE,
    ),
    adaptive=MAXIMUM,
    regions={
        op: each._replace(
            evidence=Evidence("read", "torchvision's rules"),
            refuses_points=None,
            point_max=PointMax.POINTS,
            max_evidence=_POINT_MAX,
        )
        for op, each in pytorch.FRAMEWORK.regions.items()
    },
    backward=lambda layer, forward: Backward(forward, forward),
)
