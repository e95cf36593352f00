"""All that is known of TensorRT."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.tensorrt import importer, rules
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="tensorrt",
    title="TensorRT",
    synonyms=("trt",),
    evidence=Evidence("read", "TensorRT 8.6.1's NvInfer.h"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False),
    lacks=(Feature.SUM, Feature.DILATION, Feature.INDICES),
    # Its ONNX importer builds 1-D and Lp pools from other layers.
    unmodelled=(Feature.ONE_AXIS, Feature.LP, Feature.ROI, Feature.ROI_ALIGN, Feature.INT8),
    rules=rules.plan,
    importer=Importer(importer.read, Evidence("read", "onnx-tensorrt 10.1's importers and checkers")),
)
