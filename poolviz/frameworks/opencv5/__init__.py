"""All that is known of OpenCV 5."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.opencv.importer import read_tflite
from poolviz.frameworks.opencv5 import code, importer, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="opencv5",
    title="OpenCV 5",
    evidence=Evidence("run", "OpenCV 5.1.0"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False),
    has=(Feature.LP,),
    unmodelled=(Feature.SUM, Feature.STOCHASTIC, Feature.INT8, Feature.ROI, Feature.PSROI, Feature.ROI_ALIGN),
    rules=rules.plan,
    generators=(CodeGenerator("opencv5", "OpenCV 5", code.in_opencv5),),
    port_target=PortTarget(),
    importer=Importer(importer.read, Evidence("run", "OpenCV 5.1.0"), read_tflite),
)
