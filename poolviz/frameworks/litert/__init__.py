"""All that is known of LiteRT, which was TensorFlow Lite."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.litert import code, rules
from poolviz.frameworks.port_code import ChannelsLastSteps, PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="litert",
    title="LiteRT",
    synonyms=("tflite", "tf.lite", "tensorflow lite", "tensorflow_lite"),
    is_channels_last=True,
    evidence=Evidence("run", "LiteRT 2.5.1"),
    defaults=Defaults(stride="kernel", ceil_mode=False, count_include_pad=False, assumed=("stride",)),
    lacks=(
        Feature.SUM,
        Feature.DILATION,
        Feature.SAME_LOWER,
        Feature.UNEVEN_PADDING,
        Feature.CEIL_MODE,
        Feature.COUNTED_PADDING,
    ),
    has=(Feature.LP, Feature.INT8),
    unmodelled=(Feature.THREE_AXES, Feature.INDICES),  # these are custom operators
    rules=rules.plan,
    generators=(CodeGenerator("litert", "LiteRT", code.model, quantises=True),),
    port_target=PortTarget(ChannelsLastSteps, fixes_size=lambda pool: "global" in str(pool.kernel)),
)
