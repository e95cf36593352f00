"""The shortest recipe that the plans prove, and the input sizes that it holds for."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from poolviz.analysis.compare.boxes import differing_bins
from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.compare.limits import check_limits
from poolviz.analysis.port.candidates import MOST_GATHERED, candidates
from poolviz.analysis.port.code import write
from poolviz.analysis.port.proof import plan_in, pooled_layout, proved
from poolviz.analysis.port.recipe import Recipe
from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS, SYNONYMS, any_plan, framework_named
from poolviz.frameworks.native import native_code
from poolviz.frameworks.script import framed
from poolviz.plan.axis import AdaptiveAxis
from poolviz.plan.checks import one_of
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import listed, times

_TARGETS = {name: framework.port_target for name, framework in FRAMEWORKS.items() if framework.port_target}
TARGETS = tuple(_TARGETS)
MOST_SIZES = 600  # to prove a recipe for, of which each takes a fraction of a millisecond


@dataclass(frozen=True, repr=False)
class Port:
    """`code` defines `pool(x)`. `options` are those of the target's own pool, which is one of the `steps`."""

    source: AnyPlan = field(compare=False)
    target: str
    code: str
    steps: tuple[str, ...]
    options: dict[str, Any]
    every_size: bool
    evidence: Evidence  # for the target's rules

    @property
    def summary(self) -> str:
        title = framework_named(self.target).title
        if len(self.steps) == 1:
            return f"{title} has this layer, with the parameters in the code."
        return f"{title} has no parameters for this layer. The recipe: {listed(self.steps)}."

    @property
    def proof(self) -> str:
        where = f"at {times(self.source.layout.spatial)}. It is proved for that size only"
        if self.every_size:
            where = "of every size that is at least the kernel's"
        start = self.source.maximum.start if isinstance(self.source, Plan) and self.source.op == "max" else None
        floor = f" {self.source.who} also never gives a max below {start:.0f}." if start == -(2.0**24) else ""
        return f"The plans agree, up to rounding, on every finite input {where}.{floor}"

    def as_dict(self) -> dict[str, Any]:
        options = self.options | ({"rois": self.options["rois"].tolist()} if "rois" in self.options else {})
        facts = {"target": self.target, "steps": list(self.steps), "options": options, "every_size": self.every_size}
        return facts | {"evidence": self.evidence._asdict(), "code": self.code}

    def __str__(self) -> str:
        return f"# {self.summary}\n# {self.proof}\n{self.code}"

    __repr__ = __str__


def find_port(shape: tuple[int, ...], options: Options, to: str) -> Port:
    """The shortest proved port of a layer to the framework `to`. Raises `PoolingError` if there is none."""
    target, source = one_of("to", to, TARGETS, SYNONYMS), any_plan(shape, options)
    if source.unknown:
        raise NotModelled(source.unknown)
    check_limits(source)
    if isinstance(source, RegionPlan):
        return _for_boxes(source, options, target)
    found = sorted(_recipes(source, options, target), key=lambda pair: pair[0].length)
    if not found:
        raise PoolingError(f"There is no port to {framework_named(target).title}. {_why_none(source, options, target)}")
    shortest = [pair for pair in found if pair[0].length == found[0][0].length]
    general = next((pair for pair in shortest if _holds_for_every_size(pair[0], source, options, target)), None)
    recipe, code = general or shortest[0]
    plan = plan_in(target, pooled_layout(recipe, source.layout), recipe.pool)
    assert plan
    keywords = recipe.pool.keywords() | {"framework": target}
    return Port(source, target, code, tuple(recipe.steps), keywords, general is not None, plan.evidence)


def _whole(head: Recipe, source: Plan, target: str) -> Recipe | None:
    recipe = proved(head, source, target)
    runtime = _TARGETS[target].runs_in
    return recipe if not recipe or not runtime or recipe == proved(head, source, runtime) else None


def _recipes(source: Plan, options: Options, target: str) -> Iterator[tuple[Recipe, str]]:
    shortest = math.inf
    for head in dict.fromkeys(candidates(source, options)):
        if head.length <= shortest and (recipe := _whole(head, source, target)):
            with suppress(MissingOption):  # the framework has it, but its Python interface does not
                layer = framework_named(target).layer(pooled_layout(head, source.layout), _tidied(recipe, target))
                generator = FRAMEWORKS[_TARGETS[target].runs_in or target].generators[0]
                body = write(recipe, layer, source.counts, _TARGETS[target].writer(layer.rank, generator.windows))
                yield recipe, framed(body, source.layout, source.layout)
                shortest = min(shortest, recipe.length)


def _tidied(recipe: Recipe, target: str) -> Options:
    """The recipe's pool, without the options that only repeat a default."""
    defaults, options = framework_named(target).defaults, recipe.pool
    if options.ceil_mode == defaults.ceil_mode:
        options = replace(options, ceil_mode=None)
    if options.count_include_pad == defaults.count_include_pad and defaults.counts_padding is None:
        options = replace(options, count_include_pad=None)
    return options


def _holds_for_every_size(recipe: Recipe, source: Plan, options: Options, target: str) -> bool:
    """One more stride of input is one more inner window, so a few strides past the padded kernel settle all sizes."""
    if any(recipe.gather) or any(recipe.factors) or recipe.patches or _TARGETS[target].fixes_size(recipe.pool):
        return False
    ranges: list[range | tuple[int, ...]] = []
    for axis in source.axes:
        if axis.is_global or isinstance(axis, AdaptiveAxis):  # then the target has the same rule, or fails at once
            ranges.append((axis.count, axis.count + 1, axis.size + 1, 2 * axis.size + 1))
        else:
            ranges.append(range(axis.span, 2 * axis.span + 2 * axis.stride + 1))
    own = source.layout.spatial
    sizes = ((*own[:i], size, *own[i + 1 :]) for i, each in enumerate(ranges) for size in each)
    # With SAME, whether one axis is padded can change the rule for another.
    periods = [
        each[-axis.stride :] if isinstance(options.padding, str) else each[-1:]
        for each, axis in zip(ranges, source.axes, strict=True)
    ]
    if sum(map(len, ranges)) + math.prod(map(len, periods)) > MOST_SIZES:
        return False
    head, framework = replace(recipe, crop=(), scale=Recipe().scale), framework_named(options.framework)
    for spatial in itertools.chain(sizes, itertools.product(*periods)):
        try:
            other = framework.plan(framework.layer(replace(source.layout, spatial=spatial), options))
        except PoolingError:
            continue
        if not other.unknown and _whole(head, other, target) != recipe:
            return False
    return True


def _why_none(source: Plan, options: Options, target: str) -> str:
    if source.quantised or source.op == "stochastic":
        return f"No recipe of plain pools gives {'the int8 path' if source.quantised else 'stochastic pooling'}."
    try:
        any_plan(source.layout.shape, Options("max", target, (1,) * len(source.axes), layout=options.layout))
    except MissingOption as error:
        return error.reason
    return f"No recipe of padding, cropping, rescaling, or gathering up to {MOST_GATHERED:,} cells, gives its numbers."


def _for_boxes(source: RegionPlan, options: Options, target: str) -> Port:
    """Only the plain parameters: bins cannot be padded or cropped into others."""
    shape, name, title = source.layout.shape, _TARGETS[target].runs_in or target, framework_named(target).title
    aligned = source.sides[0].aligned if source.op == "roi_align" else None
    theirs = replace(options, framework=name, aligned=aligned, output_size=source.counts)
    try:
        plan, code = any_plan(shape, theirs), native_code(name, shape, theirs)
    except PoolingError as error:
        raise PoolingError(f"There is no port to {title}. {getattr(error, 'reason', error)}") from None
    assert isinstance(plan, RegionPlan)
    if differing_bins(source, plan).any():
        raise PoolingError(f"There is no port to {title}. {find_difference((options, source), (theirs, plan))}")
    return Port(source, target, code, ("pool",), theirs.keywords() | {"framework": target}, False, plan.evidence)
