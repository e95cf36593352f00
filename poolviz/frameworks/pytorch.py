"""PyTorch: `max_pool1d` to `avg_pool3d` on the CPU."""

from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, NoWinner
from poolviz.plan.plan import Evidence, Plan

MAXIMUM = MaxRule(start="first", nan=Nan.KEEP, no_winner=NoWinner.FIRST_TAP)


def plan(layer: Layer) -> Plan:
    if layer.op == "avg" and layer.uses(Feature.DILATION):
        raise layer.missing("dilation for an average")
    for axis in layer.axes:
        if axis.begin > axis.kernel // 2:
            raise layer.refusal(
                f"allows padding of at most half the kernel: {axis.begin} is more than half of {axis.kernel}"
            )
        if layer.op == "avg" and layer.rank == 3 and axis.kernel > axis.size:
            raise layer.refusal(
                f"needs a 3-D average's kernel to fit the input without its padding: "
                f"{axis.kernel} is more than {axis.size}"
            )
    axes = (rules.count_and_drop(axis, layer.ceil_mode) for axis in layer.axes)
    return layer.plan((rules.divide_by(axis, layer.count_include_pad) for axis in axes), maximum=MAXIMUM)


FRAMEWORK = Framework(
    name="pytorch",
    title="PyTorch",
    evidence=Evidence("run", "PyTorch 2.14.1"),
    defaults=Defaults(stride="kernel", ceil_mode=False, count_include_pad=True),
    lacks=(Feature.SUM, Feature.SAME, Feature.SAME_LOWER, Feature.UNEVEN_PADDING),
    rules=plan,
)
