"""Groups frameworks by their answer to one layer."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from poolviz.analysis.compare.difference import Difference, differing_cells, find_difference
from poolviz.analysis.compare.equivalence import are_same, rules_of
from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.number_text import for_arithmetic
from poolviz.engines.forward import Result, run
from poolviz.errors import NotModelled, PastLimit, PoolingError
from poolviz.frameworks import FRAMEWORKS, framework_named
from poolviz.plan.layer import layout_of
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan, checked_regions
from poolviz.plan.steps import counted, listed, times

ORDINARY = 2.0**24  # no framework starts a max above minus this


@dataclass
class Group:
    """Frameworks that give one answer. The first stands for all."""

    plans: dict[str, AnyPlan] = field(repr=False)
    x: Array | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"Group({self.frameworks}, output_shape={self.output_shape})"

    @property
    def frameworks(self) -> tuple[str, ...]:
        return tuple(self.plans)

    @property
    def plan(self) -> AnyPlan:
        return next(iter(self.plans.values()))

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.plan.output_shape

    @cached_property
    def result(self) -> Result | None:
        return None if self.x is None else run(self.plan, self.x)

    @property
    def output(self) -> Array | None:
        return self.result.output if self.result else None

    @property
    def evidence(self) -> dict[str, Evidence]:
        return {name: plan.evidence for name, plan in self.plans.items()}


def _are_alike(group: Group, plan: AnyPlan, result: Result | None) -> bool:
    return are_same(group.plan, plan) and not (result and group.result and differing_cells(group.result, result).any())


class Comparison:
    """Frameworks in `groups` by their answer to a layer, the widely used first. `str()` gives the report."""

    def __init__(
        self,
        shape: tuple[int, ...],
        options: Options,
        names: Iterable[str],
        return_indices: bool = False,
        x: Array | None = None,
        before_running: Callable[[AnyPlan], None] = lambda plan: None,
    ) -> None:
        self._before_running = before_running
        self.options, self.layout, self.x = options, layout_of(shape, options), x
        self.groups: list[Group] = []
        self._by_rules: dict[Hashable, Group] = {}
        self.refusals: dict[str, str] = {}
        self.not_modelled: dict[str, str] = {}
        # Options that fit no framework are the caller's error, not twenty refusals.
        if options.is_regions:
            checked_regions(self.layout, options, return_indices)
        else:
            kernel = options.kernel or (None if options.is_adaptive else 1)
            FRAMEWORKS["textbook"].layer(self.layout, replace(options, kernel=kernel), return_indices)
        # Only such numbers can tell equal plans apart.
        least = 0 if options.seed is not None else -ORDINARY
        self._is_extreme = x is not None and bool(x.size) and not (x.min() > least and x.max() < np.inf)
        for name in names:
            try:
                self._add(name, return_indices)
            except PastLimit:
                raise
            except NotModelled as error:
                self.not_modelled[name] = str(error)
            except PoolingError as error:
                self.refusals[name] = str(error)

    def _add(self, name: str, return_indices: bool) -> None:
        framework = framework_named(name)
        plan = framework.any_plan(self.layout, self.options, return_indices)
        if plan.unknown:
            raise NotModelled(plan.unknown)
        own = Group({name: plan}, self.x)
        result = None
        if self._is_extreme or (self.x is not None and self.options.input_scale):
            self._before_running(plan)
            result = own.result
        # Many frameworks have the very same rules here, which need not be proved equal again.
        rules = None if result else rules_of(plan)
        if not (group := self._by_rules.get(rules)):
            if (group := next((each for each in self.groups if _are_alike(each, plan, result)), own)) is own:
                self.groups.append(own)
            if rules:
                self._by_rules[rules] = group
        group.plans[name] = plan

    @property
    def agree(self) -> bool:
        """Whether all that answer give one answer."""
        return len(self.groups) == 1

    def group_of(self, framework: str) -> Group:
        name = framework_named(framework).name
        for group in self.groups:
            if name in group.plans:
                return group
        reason = self.refusals.get(name) or self.not_modelled.get(name) or "It was not among those compared."
        raise (NotModelled if name in self.not_modelled else PoolingError)(f"{name} gives no answer. {reason}")

    def difference(self, first: str, second: str, with_data: bool = True) -> Difference | None:
        """Why two frameworks differ, or None if they do not. Without the data, nothing need be run."""
        names = [framework_named(name).name for name in (first, second)]
        groups = [self.group_of(name) for name in names]
        if groups[0] is groups[1]:
            return None
        a, b = ((replace(self.options, framework=n), g.plans[n]) for n, g in zip(names, groups, strict=True))
        if not with_data and (difference := find_difference(a, b)):
            return difference
        return find_difference(a, b, self.x, tuple(group.result for group in groups if group.result))

    @property
    def differences(self) -> list[Difference]:
        """Each later group against the first."""
        found = (self.difference(self.groups[0].frameworks[0], group.frameworks[0]) for group in self.groups[1:])
        return [difference for difference in found if difference]

    @property
    def footnotes(self) -> list[str]:
        """Start values that ordinary data does not reach, but finite data can."""
        starts: dict[float, list[str]] = {}
        for plan in (plan for group in self.groups for plan in group.plans.values() if plan.op == "max"):
            if isinstance(plan, Plan) and isinstance(start := plan.maximum.start, float) and start >= -ORDINARY:
                starts.setdefault(start, []).append(plan.who)
        return [f"In {listed(who)}, a max is never below {for_arithmetic(start)[0]}." for start, who in starts.items()]

    @property
    def headline(self) -> str:
        answering = sum(len(group.plans) for group in self.groups)
        if answering < 2:
            return f"{'Only one' if answering else 'No'} framework runs this layer"
        frameworks = counted(answering, "framework")
        return f"{frameworks} agree" if self.agree else f"{frameworks} give {len(self.groups)} answers"

    def as_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, for JSON."""
        causes = [{}, *({"cause": d.cause, "sentence": d.sentence, "hidden": d.hidden} for d in self.differences)]
        groups = [
            {"frameworks": list(g.plans), "output_shape": list(g.output_shape), **cause}
            | {"evidence": {name: evidence._asdict() for name, evidence in g.evidence.items()}}
            for g, cause in zip(self.groups, causes, strict=False)
        ]
        apart = {"refusals": self.refusals, "not_modelled": self.not_modelled, "footnotes": self.footnotes}
        return {"input_shape": list(self.layout.shape), "agree": self.agree, "groups": groups, **apart}

    def __str__(self) -> str:
        lines = [f"{op_title(self.options.op)} of {times(self.layout.shape)}: {self.headline.lower()}"]
        for group, difference in zip(self.groups, [None, *self.differences], strict=False):
            names = ", ".join(f"{name} ({evidence.level})" for name, evidence in group.evidence.items())
            lines += ["", f"{times(group.output_shape)}: {names}", *([f"  {difference}"] if difference else [])]
        for title, reasons in (("Refused", self.refusals), ("Not modelled", self.not_modelled)):
            if reasons:
                lines += ["", title, *(f"  {name}: {reason}" for name, reason in reasons.items())]
        return "\n".join([*lines, "", *self.footnotes] if self.footnotes else lines)

    __repr__ = __str__


def framework_names(lowerings: bool = False, also: Iterable[str] = ()) -> list[str]:
    """List the real frameworks, the widely used first, and any others that `also` names."""
    wanted = set(also)
    return [
        name
        for name, framework in FRAMEWORKS.items()
        if name in wanted or (framework.is_real and (lowerings or not framework.is_lowering))
    ]
