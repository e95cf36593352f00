"""All that is known of Darknet, in AlexeyAB's fork, which YOLOv4 uses."""

from poolviz.frameworks.darknet import code, rules
from poolviz.frameworks.framework import Framework
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="darknet",
    title="Darknet",
    evidence=Evidence("run", "AlexeyAB's Darknet of December 2025"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False, pads=True, kernel_is_stride=True),
    lacks=(
        Feature.SUM,
        Feature.ONE_AXIS,
        Feature.THREE_AXES,
        Feature.DILATION,
        Feature.SAME,
        Feature.SAME_LOWER,
        Feature.CEIL_MODE,
        Feature.COUNTED_PADDING,
        Feature.INDICES,
    ),
    rules=rules.plan,
    backward=rules.backward,
    generators=(CodeGenerator("darknet", "Darknet", code.network),),
    port_target=PortTarget(fixes_size=lambda pool: pool.op == "max" and "global" in str(pool.kernel)),
)
