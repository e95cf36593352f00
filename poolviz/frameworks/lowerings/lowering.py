"""What every lowering shares."""

from collections.abc import Callable
from dataclasses import replace

from poolviz.errors import Declined
from poolviz.frameworks.framework import Framework
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage


def lowering(
    host: Framework, name: str, title: str, evidence: Evidence, lower: Callable[[Layer, Plan], Plan]
) -> Framework:
    """`lower` gets the host's layer, and the host's own plan, whose shape the host allocates."""

    def rules(layer: Layer) -> Plan:
        return lower(layer, host.rules(replace(layer, notes=())))

    name, title = f"{host.name}/{name}", f"{host.title} on {title}"
    return replace(host, name=name, title=title, evidence=evidence, rules=rules)


def declined(layer: Layer, what: str) -> Declined:
    return Declined(f"{layer.who} declines {what}. OpenCV would fall back to its CPU code, which is 'opencv' here.")


def decline_any(layer: Layer, *features: Feature) -> None:
    if refused := [feature.value for feature in features if layer.uses(feature)]:
        raise declined(layer, " and ".join(refused))


def staged(plan: Plan, *stages: Stage) -> Plan:
    return replace(plan, stages=stages)
