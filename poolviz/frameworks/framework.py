"""What a framework declares: its defaults and rules, the code that it is written in, and its ONNX importer."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from poolviz.errors import Declined, MissingOption, NotModelled
from poolviz.frameworks.importer import Importer
from poolviz.frameworks.port_code import PortTarget
from poolviz.frameworks.script import CodeGenerator
from poolviz.plan.backward import Backward, true_derivative
from poolviz.plan.kinds import Op
from poolviz.plan.layer import RARE, Defaults, Feature, Layer, resolve_defaults
from poolviz.plan.layout import Layout
from poolviz.plan.maximum import MaxRule
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan, RegionPlan, RegionRules, plan_regions


@dataclass(frozen=True)
class Framework:
    name: str
    title: str
    evidence: Evidence
    defaults: Defaults
    rules: Callable[[Layer], Plan]
    lacks: tuple[Feature, ...] = ()
    has: tuple[Feature, ...] = ()  # of the rare features
    unmodelled: tuple[Feature, ...] = ()  # features that it has, with rules that poolviz lacks
    on_other_back_ends: tuple[Feature, ...] = ()  # rare features that only a lowering has
    adaptive: MaxRule | None = None  # how its adaptive max behaves, if it has adaptive pooling
    regions: Mapping[Op, RegionRules] = field(default_factory=dict)
    backward: Callable[[Layer, Plan], Backward] | None = None
    # Refuses spatial sizes to unpool to. Its layer has the pooled values as input.
    check_unpooling: Callable[[Layer, tuple[int, ...]], None] | None = None
    generators: tuple[CodeGenerator, ...] = ()
    port_target: PortTarget | None = None
    importer: Importer | None = None  # of ONNX models
    is_real: bool = True  # the textbook is not
    is_channels_last: bool = False  # in its users' arrays, unless they say otherwise
    truncates_int64: bool = False  # its average of int64 cells is an integer division
    synonyms: tuple[str, ...] = ()  # other names that people give it
    subject: str = ""  # how a sentence starts, where the title will not do
    host: "Framework | None" = None  # the library, if this is one of its other back ends

    @property
    def is_lowering(self) -> bool:
        return self.host is not None

    @property
    def who(self) -> str:
        return self.subject or self.title

    def layer(self, layout: Layout, options: Options, return_indices: bool = False) -> Layer:
        return resolve_defaults(layout, options, return_indices, self.defaults, self.who, self.evidence)

    def plan(self, layer: Layer) -> Plan:
        for feature in RARE:
            if layer.uses(feature):
                self._require(feature)
        if layer.is_adaptive:
            if self.is_real and layer.uses(Feature.INT8):
                raise NotModelled(f"poolviz does not model {self.who}'s quantised adaptive pooling.")
            layer.refuse_any([Feature.INT8])
            layer.refuse_any(set(self.lacks) & {Feature.INDICES})
            self.refuse_unmodelled(layer.features)
            return layer.plan(layer.axes, maximum=self.adaptive)
        layer.refuse_any(self.lacks)
        self.refuse_unmodelled(layer.features)
        return self.rules(layer)

    def region_plan(self, layout: Layout, options: Options, return_indices: bool = False) -> RegionPlan:
        self._require(Feature[options.op.upper()])
        return plan_regions(layout, options, return_indices, self.regions[options.op], self.who)

    def any_plan(self, layout: Layout, options: Options, return_indices: bool = False) -> AnyPlan:
        if options.is_regions:
            return self.region_plan(layout, options, return_indices)
        return self.plan(self.layer(layout, options, return_indices))

    def backward_plan(self, layout: Layout, options: Options) -> Backward:
        plan = self.any_plan(layout, options)
        if options.mode == "max":
            raise NotModelled("poolviz does not model the gradient of RoIAlign's max mode.")
        if options.gradient == "true":
            return true_derivative(plan)
        if isinstance(plan, RegionPlan):
            return Backward.of_regions(plan)
        if self.backward is None:
            return true_derivative(plan, f"{self.who} has no backward pass.")
        return self.backward(self.layer(layout, options), plan)

    def offers(self, feature: Feature) -> bool:
        is_adaptive = feature is Feature.ADAPTIVE and self.adaptive is not None
        return feature in self.has or is_adaptive or feature.name.lower() in self.regions

    def refuse_unmodelled(self, features: Collection[Feature]) -> None:
        for feature in self.unmodelled:
            if feature in features:
                raise NotModelled(f"poolviz does not model {self.who}'s {feature.value}.")

    def _require(self, feature: Feature) -> None:
        self.refuse_unmodelled([feature])
        if not self.offers(feature):
            if self.host and self.host.offers(feature):
                raise self.host.fallback(f"{self.who} declines {feature.value}.")
            where = " on the CPU" if feature in self.on_other_back_ends else ""
            raise MissingOption(f"{self.who} has no {feature.value}{where}.")

    def fallback(self, why: str) -> Declined:
        return Declined(f"{why} {self.title} would fall back to its CPU code, which is {self.name!r} here.")
