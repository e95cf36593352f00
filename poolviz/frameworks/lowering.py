"""A lowering is a library on another back end: its options are translated, and then the back end's rules apply."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from poolviz.errors import Declined
from poolviz.frameworks.framework import Framework
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage


def lowering(
    host: Framework, name: str, title: str, evidence: Evidence, lower: Callable[[Layer, Plan], Plan], **extras: Any
) -> Framework:
    """Declare a back end of `host`. `lower` gets the layer, and the host's own plan, whose shape the host allocates."""

    def rules(layer: Layer) -> Plan:
        # A host works out the shape of a stochastic pool even if it cannot compute one.
        options = replace(layer.options, op="sum") if layer.traits.is_random else layer.options
        try:
            return lower(layer, host.rules(replace(layer, options=options, notes=())))
        except Declined as error:
            raise host.fallback(str(error)) from None

    back_end = Framework(
        f"{host.name}/{name}",
        f"{host.title} on {title}",
        evidence,
        host.defaults,
        rules,
        lacks=host.lacks,
        has=tuple({Feature.PADS_VECTOR} & set(host.has)),
        unmodelled=host.unmodelled,
        host=host,
    )
    return replace(back_end, **extras)


def declined(layer: Layer, what: str) -> Declined:
    return Declined(f"{layer.who} declines {what}.")


def decline_any(layer: Layer, *features: Feature) -> None:
    if refused := [feature.value for feature in features if layer.uses(feature)]:
        raise declined(layer, " and ".join(refused))


def staged(plan: Plan, *stages: Stage) -> Plan:
    return replace(plan, stages=stages)
