"""All that is known of ncnn."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.ncnn import code, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="ncnn",
    title="ncnn",
    evidence=Evidence("run", "ncnn 1.0.20261020"),
    defaults=Defaults(stride=1, ceil_mode=True, count_include_pad=False),
    lacks=(Feature.SUM, Feature.DILATION, Feature.INDICES),
    unmodelled=(Feature.ROI, Feature.PSROI, Feature.ROI_ALIGN),
    rules=rules.plan,
    adaptive=MaxRule("first", Nan.UNKNOWN),
    generators=(CodeGenerator("ncnn", "ncnn", code.net),),
    port_target=PortTarget(),
)
