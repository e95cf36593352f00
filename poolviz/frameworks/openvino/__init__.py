"""All that is known of OpenVINO."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.openvino import code, importer, rules
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan import bins
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence
from poolviz.plan.regions import PointMax, RegionRules

_EVIDENCE = Evidence("run", "OpenVINO 2026.5.1")
FRAMEWORK = Framework(
    name="openvino",
    title="OpenVINO",
    evidence=_EVIDENCE,
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False, assumed=("stride", "count_include_pad")),
    lacks=(Feature.SUM,),
    unmodelled=(Feature.PSROI, Feature.ROI, Feature.INT8),
    rules=rules.plan,
    adaptive=MaxRule("first", Nan.LEADING),
    regions={
        "roi_align": RegionRules(
            bins.openvino_points,
            _EVIDENCE,
            refuses_points=lambda rows, columns: rows * columns < 0,
            averages_no_points=False,
            point_max=PointMax.POINTS_OR_ZERO,
            aligned=True,
            sampling_ratio=1,
            defaults_of="OpenVINO's importer of ONNX opset 16",
        )
    },
    generators=(CodeGenerator("openvino", "OpenVINO", code.model, code.boxes),),
    port_target=PortTarget(fixes_size=lambda pool: "global" in str(pool.kernel)),
    importer=Importer(importer.read, _EVIDENCE, importer.read_tflite),
)
