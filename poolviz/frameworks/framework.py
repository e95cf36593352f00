"""What a framework's module declares."""

from collections.abc import Callable
from dataclasses import dataclass

from poolviz.plan.layer import Defaults, Feature, Layer, settle
from poolviz.plan.layout import Layout
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan


@dataclass(frozen=True)
class Framework:
    name: str
    title: str
    evidence: Evidence
    defaults: Defaults
    rules: Callable[[Layer], Plan]
    lacks: tuple[Feature, ...] = ()
    subject: str = ""  # how a sentence starts, where the title will not do
    has_pads_vector: bool = False

    @property
    def is_lowering(self) -> bool:
        return "/" in self.name

    def layer(self, layout: Layout, options: Options, return_indices: bool = False) -> Layer:
        who = self.subject or self.title
        return settle(layout, options, return_indices, self.defaults, who, self.evidence)

    def plan(self, layer: Layer) -> Plan:
        layer.refuse_any(self.lacks)
        if layer.options.pads_vector and not self.has_pads_vector:
            raise layer.missing("pads vector")
        return self.rules(layer)
