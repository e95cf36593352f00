"""What every lowering shares."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from poolviz.errors import Declined
from poolviz.frameworks.framework import Framework
from poolviz.frameworks.opencv import rules as opencv
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage


def lowering(
    host: Framework, name: str, title: str, evidence: Evidence, lower: Callable[[Layer, Plan], Plan], **extras: Any
) -> Framework:
    """`lower` gets the host's layer, and the host's own plan, whose shape the host allocates."""

    def rules(layer: Layer) -> Plan:
        # A host works out the shape of a stochastic pool even if it cannot compute one.
        options = replace(layer.options, op="sum") if layer.op == "stochastic" else layer.options
        return lower(layer, host.rules(replace(layer, options=options, notes=())))

    own: dict[str, Any] = {
        "has": (Feature.PADS_VECTOR,) * (Feature.PADS_VECTOR in host.has),
        "regions": {},
        "synonyms": (),
    }
    own |= {"name": f"{host.name}/{name}", "title": f"{host.title} on {title}", "evidence": evidence}
    return replace(host, rules=rules, backward=None, host=host, **(own | extras))


def declined(layer: Layer, what: str) -> Declined:
    return opencv.FRAMEWORK.fallback(f"{layer.who} declines {what}.")


def decline_any(layer: Layer, *features: Feature) -> None:
    if refused := [feature.value for feature in features if layer.uses(feature)]:
        raise declined(layer, " and ".join(refused))


def staged(plan: Plan, *stages: Stage) -> Plan:
    return replace(plan, stages=stages)
