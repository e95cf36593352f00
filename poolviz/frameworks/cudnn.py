"""cuDNN: cudnnPoolingForward, with NaN propagation on, as OpenCV and Caffe ask for it."""

from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    return pool_into(layer, [rules.count_windows(axis, ceil=False) for axis in layer.axes])


def pool_into(layer: Layer, axes: list[Axis]) -> Plan:
    """cuDNN fills whatever output it is given. A larger one has windows that overhang."""
    divided = (rules.divide_by(axis, layer.count_include_pad) for axis in axes)
    return layer.plan(divided, maximum=MaxRule("first", Nan.KEEP)).unknown_if_empty()


FRAMEWORK = Framework(
    name="cudnn",
    title="cuDNN",
    evidence=Evidence("inferred", "cuDNN's bindings and its users' reports"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=True, assumed=("stride", "count_include_pad")),
    lacks=(Feature.SUM, Feature.ONE_AXIS, Feature.DILATION, Feature.SAME, Feature.SAME_LOWER, Feature.CEIL_MODE),
    unmodelled=(Feature.UNEVEN_PADDING, Feature.INDICES),  # its graph interface has these
    rules=plan,
)
