"""The shortest recipe that the plans prove, and the input sizes that it holds for."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

from poolviz.analysis.compare.boxes import differing_bins
from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.compare.limits import check_limits
from poolviz.analysis.port.avoiding import AVOIDABLE, read_avoided
from poolviz.analysis.port.candidates import MOST_GATHERED, candidates
from poolviz.analysis.port.code import boxes_script, port_script, write
from poolviz.analysis.port.proof import plan_in, pooled_layout, proved
from poolviz.analysis.port.recipe import Recipe
from poolviz.analysis.port.sizes import CHANNEL_COUNTS, deciding_sizes, least_size, names_a_size
from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS, SYNONYMS, any_plan, framework_named
from poolviz.frameworks.native import native_code
from poolviz.frameworks.script import Body
from poolviz.plan.checks import one_of
from poolviz.plan.layer import Layer
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import listed, times

_TARGETS = {name: framework.port_target for name, framework in FRAMEWORKS.items() if framework.port_target}
TARGETS = tuple(_TARGETS)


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
    avoided: tuple[str, ...] = ()
    avoidable: tuple[str, ...] = ()  # the options that its pool still uses

    @property
    def summary(self) -> str:
        title = framework_named(self.target).title
        if self.avoided:
            how = "the parameters in the code" if len(self.steps) == 1 else f"a recipe: {listed(self.steps)}"
            return f"{title} has this layer{_without(self.avoided)}, by {how}."
        if len(self.steps) == 1:
            return f"{title} has this layer, with the parameters in the code."
        return f"{title} has no parameters for this layer. The recipe: {listed(self.steps)}."

    @property
    def proof(self) -> str:
        where = (
            f"at {times(self.source.layout.spatial)}. It is proved for that size only, and the code refuses any other"
        )
        if self.every_size:
            where = "of every size that is at least the kernel's"
        start = self.source.maximum.start if isinstance(self.source, Plan) and self.source.op == "max" else None
        floor = f" {self.source.who} also never gives a max below {start:.0f}." if start == -(2.0**24) else ""
        return f"The two agree, up to rounding, on every finite input {where}.{floor}"

    def as_dict(self) -> dict[str, Any]:
        options = self.options | ({"rois": self.options["rois"].tolist()} if "rois" in self.options else {})
        facts = {"target": self.target, "steps": list(self.steps), "options": options, "every_size": self.every_size}
        return facts | {"avoided": list(self.avoided), "evidence": self.evidence._asdict(), "code": self.code}

    def __str__(self) -> str:
        return f"# {self.summary}\n# {self.proof}\n{self.code}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self.summary)}</b> {escape(self.proof)}</p><pre>{escape(self.code)}</pre>"


def find_port(shape: tuple[int, ...], options: Options, to: str, avoid: object = None) -> Port:
    """The shortest proved port of a layer to the framework `to`. Raises `PoolingError` if there is none."""
    target, avoided, source = one_of("to", to, TARGETS, SYNONYMS), read_avoided(avoid), any_plan(shape, options)
    if source.unknown:
        raise NotModelled(source.unknown)
    check_limits(source)
    if isinstance(source, RegionPlan):
        return _for_boxes(source, options, target)
    found = sorted(_recipes(source, options, target, avoided), key=lambda pair: pair[0].length)
    if not found:
        title = framework_named(target).title
        raise PoolingError(f"There is no port to {title}{_without(avoided)}. {_why_none(source, options, target)}")
    shortest = [pair for pair in found if pair[0].length == found[0][0].length]
    general = next((pair for pair in shortest if _holds_for_every_size(pair[0], source, options, target)), None)
    recipe, body = general or shortest[0]
    plan = plan_in(target, pooled_layout(recipe, source.layout), recipe.pool)
    assert plan
    least = tuple(map(least_size, source.axes)) if general else None
    code = port_script(body, source.layout, options.layout == "channels_last", least)
    keywords = recipe.pool.keywords() | {"framework": target}
    used = _avoidable(_pool_layer(recipe, source, target))
    return Port(source, target, code, tuple(recipe.steps), keywords, general is not None, plan.evidence, avoided, used)


def _without(avoided: tuple[str, ...]) -> str:
    return f" without {listed([AVOIDABLE[name].title for name in avoided], 'or')}" if avoided else ""


def _whole(head: Recipe, source: Plan, target: str, channel_counts: tuple[int, ...]) -> Recipe | None:
    """The recipe that starts with `head`, if the target and whatever runs its code agree on it."""
    found, layout = set(), pooled_layout(head, source.layout)
    for name in filter(None, (target, _TARGETS[target].runs_in)):
        for channels in channel_counts:
            if plan := plan_in(name, replace(layout, channels=channels), head.pool):
                plan = replace(plan, layout=layout)
            found.add(proved(head, source, plan))
            if None in found or len(found) > 1:
                return None
    return found.pop()


def _recipes(source: Plan, options: Options, target: str, avoided: tuple[str, ...]) -> Iterator[tuple[Recipe, Body]]:
    shortest = math.inf
    for head in dict.fromkeys(candidates(source, options)):
        if framework_named(target).defaults.pads and head.pool.padding is None and head.pool.kernel:
            head = replace(head, pool=replace(head.pool, padding=0))
        if head.length <= shortest and (recipe := _whole(head, source, target, CHANNEL_COUNTS)):
            with suppress(MissingOption):  # the framework has it, but its Python interface does not
                layer = _pool_layer(recipe, source, target)
                if set(avoided).isdisjoint(_avoidable(layer)):
                    generator = FRAMEWORKS[_TARGETS[target].runs_in or target].generators[0]
                    writer = _TARGETS[target].writer(layer.rank, generator.windows)
                    yield recipe, write(recipe, layer, source.counts, writer)
                    shortest = min(shortest, recipe.length)


def _pool_layer(recipe: Recipe, source: Plan, target: str) -> Layer:
    pool = replace(_tidied(recipe, target), framework=target)
    return framework_named(target).layer(pooled_layout(recipe, source.layout), pool)


def _avoidable(layer: Layer) -> tuple[str, ...]:
    return tuple(name for name, each in AVOIDABLE.items() if each.is_used_by(layer))


def _tidied(recipe: Recipe, target: str) -> Options:
    """The recipe's pool, without the options that only repeat a default."""
    defaults, options = framework_named(target).defaults, recipe.pool
    if options.ceil_mode == defaults.ceil_mode:
        options = replace(options, ceil_mode=None)
    if options.count_include_pad == defaults.count_include_pad and defaults.counts_padding is None:
        options = replace(options, count_include_pad=None)
    return options


def _holds_for_every_size(recipe: Recipe, source: Plan, options: Options, target: str) -> bool:
    numbers, framework = range(len(source.axes)), framework_named(options.framework)
    if names_a_size(recipe, numbers) or _TARGETS[target].fixes_size(recipe.pool):
        return False
    sizes = deciding_sizes(source, options, numbers)
    for spatial in sizes or ():
        try:
            other = framework.plan(framework.layer(replace(source.layout, spatial=spatial), options))
        except PoolingError:
            continue
        if not other.unknown and _whole(recipe.head, other, target, CHANNEL_COUNTS[-1:]) != recipe:
            return False
    return sizes is not None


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
    theirs, side = replace(options, framework=name, output_size=source.counts), source.sides[0]
    if source.op == "roi_align":
        theirs = replace(theirs, aligned=side.aligned, sampling_ratio=side.sampling_ratio)
    try:
        plan, code = any_plan(shape, theirs), native_code(name, shape, theirs)
    except PoolingError as error:
        raise PoolingError(f"There is no port to {title}. {getattr(error, 'reason', error)}") from None
    assert isinstance(plan, RegionPlan)
    if differing_bins(source, plan).any():
        raise PoolingError(f"There is no port to {title}. {find_difference((options, source), (theirs, plan))}")
    code = boxes_script(code, source.layout)
    return Port(source, target, code, ("pool",), theirs.keywords() | {"framework": target}, False, plan.evidence)
