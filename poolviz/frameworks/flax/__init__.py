"""All that is known of Flax, whose pools are JAX's `reduce_window`."""

from poolviz.frameworks.flax import code, rules
from poolviz.frameworks.framework import Framework
from poolviz.frameworks.port_code import ChannelsLastSteps, PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.layer import Defaults, Feature
from poolviz.plan.plan import Evidence

FRAMEWORK = Framework(
    name="flax",
    title="Flax",
    synonyms=("jax", "linen", "flax.linen", "nnx", "flax.nnx"),
    is_channels_last=True,
    evidence=Evidence("run", "Flax 0.12.12 on JAX 0.12.2"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=True),
    lacks=(Feature.DILATION, Feature.CEIL_MODE, Feature.INDICES),
    rules=rules.plan,
    backward=rules.backward,
    generators=(CodeGenerator("flax", "Flax", code.functional),),
    port_target=PortTarget(ChannelsLastSteps, fixes_size=lambda pool: "global" in str(pool.kernel)),
)
