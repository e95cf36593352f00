"""All that is known of OpenVINO."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.openvino import code, importer, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="openvino",
    title="OpenVINO",
    evidence=Evidence("run", "OpenVINO 2026.5.1"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False, assumed=("stride", "count_include_pad")),
    lacks=(Feature.SUM,),
    unmodelled=(Feature.PSROI, Feature.ROI_ALIGN, Feature.ROI, Feature.INT8),
    rules=rules.plan,
    adaptive=MaxRule("first", Nan.LEADING),
    generators=(CodeGenerator("openvino", "OpenVINO", code.model),),
    port_target=PortTarget(fixes_size=lambda pool: "global" in str(pool.kernel)),
    importer=Importer(importer.read, Evidence("run", "OpenVINO 2026.5.1")),
)
