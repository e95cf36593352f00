"""All that is known of ONNX Runtime."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.onnx import code
from poolviz.frameworks.onnx import rules as onnx
from poolviz.frameworks.onnxruntime import importer, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

_EVIDENCE = Evidence("run", "ONNX Runtime 1.32.0")
FRAMEWORK = Framework(
    name="onnxruntime",
    title="ONNX Runtime",
    synonyms=("ort", "onnx runtime", "onnx_runtime"),
    evidence=_EVIDENCE,
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False),
    lacks=(Feature.SUM,),
    has=(Feature.LP,),
    unmodelled=(Feature.INT8,),
    rules=rules.plan,
    regions=onnx.region_rules(_EVIDENCE, _EVIDENCE, refuses_points=lambda rows, columns: (rows < 0) | (columns < 0)),
    generators=(CodeGenerator("onnxruntime", "ONNX Runtime", code.in_onnxruntime, code.boxes_in_onnxruntime),),
    port_target=PortTarget(code.OnnxSteps),
    importer=Importer(importer.read, _EVIDENCE),
)
