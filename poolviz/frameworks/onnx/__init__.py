"""All that is known of the ONNX specification."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.onnx import code, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

_SPECIFICATION = Evidence("read", "the ONNX specification, opset 22")
FRAMEWORK = Framework(
    name="onnx",
    title="ONNX",
    evidence=_SPECIFICATION,
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False),
    lacks=(Feature.SUM,),
    has=(Feature.LP,),
    unmodelled=(Feature.INT8,),
    rules=rules.plan,
    regions=rules.region_rules(
        Evidence("inferred", "ONNX Runtime, as the specification gives no rounding"), _SPECIFICATION
    ),
    port_target=PortTarget(code.OnnxSteps, runs_in="onnxruntime"),
)
