"""All that is known of TensorFlow and Keras."""

from poolviz.frameworks.framework import Framework
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.frameworks.tensorflow import code, rules
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="tensorflow",
    title="TensorFlow",
    synonyms=("keras", "tf", "tf.nn", "tf.keras"),
    is_channels_last=True,
    evidence=Evidence("run", "TensorFlow 2.22.1"),
    defaults=Defaults(stride="kernel", ceil_mode=False, count_include_pad=False, kernel={"max": 2}),
    lacks=(Feature.SUM, Feature.SAME_LOWER, Feature.CEIL_MODE, Feature.COUNTED_PADDING),
    unmodelled=(Feature.ADAPTIVE, Feature.INT8, Feature.DILATION),  # `tf.nn.pool` has the dilation
    rules=rules.plan,
    backward=rules.backward,
    generators=(
        CodeGenerator("tensorflow", "TensorFlow", code.functional),
        CodeGenerator("keras", "Keras", code.keras),
    ),
    port_target=PortTarget(code.TensorFlowSteps),
)
