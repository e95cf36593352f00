"""OpenCV on Halide: a max that clamps its coordinates, and an average with no edges at all."""

from dataclasses import replace

from poolviz.frameworks import opencv
from poolviz.frameworks.lowering import decline_any, declined, lowering, staged
from poolviz.plan.axis import Divisor
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage
from poolviz.plan.steps import step


def lower(layer: Layer, host: Plan) -> Plan:
    decline_any(layer, Feature.SUM, Feature.ONE_AXIS, Feature.THREE_AXES)
    notes = layer.notes + host.notes
    if layer.op == "max":
        axes = (replace(axis, empty=None, clamps=True) for axis in host.axes)
        result = layer.plan(axes, maximum=MaxRule("unknown", Nan.UNKNOWN), notes=notes)
        text = "Coordinates are clamped to the input, so a window outside it reads the nearest cell."
        return staged(result, Stage("Clamp the coordinates", step("clamp", text)))
    if any(axis.begin or axis.end for axis in host.axes):
        raise declined(layer, "a padded average")
    for axis in host.axes:
        if (axis.size - axis.kernel) % axis.stride:
            raise layer.refusal(
                f"refuses an average unless the windows end where the input does: "
                f"{axis.size} − {axis.kernel} is no multiple of {axis.stride}"
            )
    result = layer.plan((replace(axis, divisor=Divisor.KERNEL) for axis in host.axes), notes=notes)
    if any(axis.has_overhang() for axis in host.axes):
        result = replace(result, unknown=f"The last window overhangs, and {layer.who} reads out of range there.")
    text = "Every window is read whole, with no bounds, and divided by the kernel."
    return staged(result, Stage("Sum whole windows", step("whole", text)))


FRAMEWORK = lowering(opencv.FRAMEWORK, "halide", "Halide", Evidence("read", "OpenCV 4.7.0's pooling_layer.cpp"), lower)
