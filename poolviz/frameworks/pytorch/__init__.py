"""All that is known of PyTorch."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.pytorch import code, rules
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan import bins
from poolviz.plan.kinds import Op
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence
from poolviz.plan.regions import RegionRules

_TORCHVISION = Evidence("run", "torchvision 0.29.2")
REGIONS: dict[Op, RegionRules] = {
    "roi": RegionRules(bins.fast_rcnn, _TORCHVISION, backward=bins.fast_rcnn, has_indices=True),
    "psroi": RegionRules(bins.torchvision_psroi, _TORCHVISION, backward=bins.torchvision_psroi_backward),
    "roi_align": RegionRules(
        bins.sample_points,
        _TORCHVISION,
        backward=bins.sample_points,
        refuses_points=lambda rows, columns: rows * columns < 0,
    ),
}

FRAMEWORK = Framework(
    name="pytorch",
    title="PyTorch",
    synonyms=("torch", "torch.nn", "torchvision"),
    evidence=Evidence("run", "PyTorch 2.16.0"),
    defaults=Defaults(stride="kernel", ceil_mode=False, count_include_pad=True),
    lacks=(Feature.SUM, Feature.SAME, Feature.SAME_LOWER, Feature.UNEVEN_PADDING),
    has=(Feature.LP, Feature.DIVISOR_OVERRIDE, Feature.INT8),
    truncates_int64=True,
    rules=rules.plan,
    adaptive=rules.MAXIMUM,
    regions=REGIONS,
    backward=rules.backward,
    check_unpooling=rules.check_unpooling,
    generators=(
        CodeGenerator("pytorch", "PyTorch", code.functional, code.functional_boxes, quantises=True),
        CodeGenerator("torch.nn", "torch.nn", code.module, code.module_boxes, quantises=True),
    ),
    port_target=PortTarget(code.TorchSteps),
)
