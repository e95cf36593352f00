"""All that is known of OpenCV 4."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.opencv import code, importer, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan import bins
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence
from poolviz.plan.regions import RegionRules

_EVIDENCE = Evidence("run", "OpenCV 4.7.0 and 4.14.0")
FRAMEWORK = Framework(
    name="opencv",
    title="OpenCV",
    synonyms=("cv2", "opencv4"),
    evidence=_EVIDENCE,
    defaults=Defaults(stride=1, ceil_mode=True, count_include_pad=True),
    lacks=(Feature.DILATION, Feature.SAME_LOWER),
    has=(Feature.INT8,),
    on_other_back_ends=(Feature.STOCHASTIC,),
    rules=rules.plan,
    regions={
        "roi": RegionRules(bins.opencv_roi, _EVIDENCE),
        "psroi": RegionRules(bins.opencv_psroi, _EVIDENCE, is_square=True),
    },
    generators=(CodeGenerator("opencv", "OpenCV", code.layer_from_text, code.boxes_from_text),),
    port_target=PortTarget(),
    importer=Importer(
        importer.read, Evidence("run", "OpenCV 4.14.0"), importer.read_tflite, reads_external_weights=False
    ),
)
