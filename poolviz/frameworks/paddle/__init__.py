"""All that is known of PaddlePaddle."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.paddle import code, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="paddle",
    title="Paddle",
    synonyms=("paddlepaddle", "paddle.nn"),
    evidence=Evidence("run", "PaddlePaddle 3.3.1"),
    defaults=Defaults(stride="kernel", ceil_mode=False, count_include_pad=False),
    lacks=(Feature.SUM, Feature.DILATION, Feature.SAME_LOWER),
    has=(Feature.LP,),
    unmodelled=(Feature.DIVISOR_OVERRIDE, Feature.INT8, Feature.ROI, Feature.PSROI, Feature.ROI_ALIGN),
    rules=rules.plan,
    adaptive=rules.WITH_INDICES,
    backward=rules.backward,
    generators=(CodeGenerator("paddle", "Paddle", code.functional),),
    port_target=PortTarget(),
)
