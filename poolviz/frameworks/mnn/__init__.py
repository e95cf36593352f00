"""All that is known of MNN."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.mnn import code, importer, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="mnn",
    title="MNN",
    evidence=Evidence("run", "MNN 3.6.1"),
    defaults=Defaults(
        1, ceil_mode=True, count_include_pad=True, assumed=("stride",), counts_padding=rules.counts_padding
    ),
    lacks=(Feature.SUM, Feature.ONE_AXIS, Feature.DILATION, Feature.SAME_LOWER),
    has=(Feature.PADS_VECTOR, Feature.GRADIENT_CHOICE),
    unmodelled=(Feature.THREE_AXES, Feature.INT8, Feature.ROI, Feature.ROI_ALIGN),
    rules=rules.plan,
    backward=rules.backward,
    generators=(CodeGenerator("mnn", "MNN", code.expression),),
    port_target=PortTarget(),
    importer=Importer(importer.read, Evidence("read", "MNN's OnnxPooling.cpp")),
)
