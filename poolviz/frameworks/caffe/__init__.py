"""All that is known of Caffe."""

from poolviz.frameworks.caffe import code, rules
from poolviz.frameworks.framework import Framework
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan import bins
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence
from poolviz.plan.regions import RegionRules

_FAST_RCNN = Evidence("read", "the roi_pooling_layer.cu of Fast R-CNN's Caffe")
_RFCN = Evidence("read", "the psroi_pooling_layer.cu of R-FCN's Caffe")
FRAMEWORK = Framework(
    name="caffe",
    title="Caffe",
    evidence=Evidence("run", "Caffe 1.0"),
    defaults=Defaults(stride=1, ceil_mode=True, count_include_pad=True),
    lacks=(
        Feature.SUM,
        Feature.ONE_AXIS,
        Feature.THREE_AXES,
        Feature.DILATION,
        Feature.SAME,
        Feature.SAME_LOWER,
        Feature.UNEVEN_PADDING,
        Feature.UNCOUNTED_PADDING,
    ),
    has=(Feature.STOCHASTIC,),
    rules=rules.plan,
    regions={
        "roi": RegionRules(bins.fast_rcnn, _FAST_RCNN, backward=bins.fast_rcnn_backward),
        "psroi": RegionRules(bins.rfcn, _RFCN, backward=bins.rfcn, is_square=True),
    },
    backward=rules.backward,
    generators=(CodeGenerator("caffe", "Caffe", code.net),),
    port_target=PortTarget(code.CaffeSteps, fixes_size=lambda pool: True),
)
