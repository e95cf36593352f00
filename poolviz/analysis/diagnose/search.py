"""Searches for layers that turn one array into another."""

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np

from poolviz.analysis.compare.comparison import framework_names
from poolviz.analysis.compare.difference import first_marked
from poolviz.analysis.compare.equivalence import are_same
from poolviz.analysis.diagnose.axis_guesses import Known, Pooling
from poolviz.analysis.diagnose.candidates import guessed_layers
from poolviz.analysis.diagnose.sieve import Sieve
from poolviz.analysis.diagnose.tolerance import Tolerance
from poolviz.analysis.explain.pooled import Index
from poolviz.engines import forward
from poolviz.errors import PastLimit, PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.layer import each_axis, explicit_padding
from poolviz.plan.layout import Array, Layout, read_layout
from poolviz.plan.options import LayoutName, Options, read_options
from poolviz.plan.plan import Plan

MOST_FITS = 6
MOST_CLASSES = 40  # to try of one kind, and `MORE_CLASSES` once one has fitted
MORE_CLASSES = 6
MOST_OUTSIDE = 1024
MOST_READS = 5 * 10**9  # cells, for one layer that is tried
SLOW_POWER = 12  # a read with a power other than 1 or 2 counts as this many
PLANES = 4
# The second round is tried only if nothing of the first fits.
ROUNDS = (
    (Pooling("max"), Pooling("avg"), Pooling("max", 0.0), Pooling("sum"), Pooling("max", clamps=True)),
    (Pooling("avg", "reflect"), Pooling("avg", "replicate"), Pooling("max", "reflect"), Pooling("lp", power=2)),
)
SEARCHED_OPS = list(dict.fromkeys(each.op for each in itertools.chain(*ROUNDS)))
_KIND_COSTS = {"max": 0, "avg": 0.01}
_RARE_KIND_COST = 0.5


class Tried(NamedTuple):
    options: Options
    plan: Plan
    cost: float
    wrong: Array  # a mask of the output


class Search:
    """`known` holds checked keywords of `pool`."""

    def __init__(self, x: Array, y: Array, known: dict[str, Any], tolerance: Tolerance, deadline: float) -> None:
        self.x, self.y, self.known, self.tolerance, self.deadline = x, y, known, tolerance, deadline
        self._is_cut, self._others = False, list[Search]()
        self.most_classes = MOST_CLASSES
        self.layouts = list(self._layouts())
        self._results: dict[object, Array | None] = {}

    def on(self, x: Array, y: Array, known: dict[str, Any]) -> "Search":
        """Another search, within this one's time. If it is cut short, so is this."""
        other = Search(x, y, known, self.tolerance, self.deadline)
        other.most_classes = self.most_classes
        if x is self.x and y is self.y:
            other._results = self._results
        self._others.append(other)
        return other

    @property
    def is_cut(self) -> bool:
        return self._is_cut or any(other.is_cut for other in self._others)

    def check_limits(self) -> None:
        for layout in self.layouts:
            self._known_axes(layout)

    def _layouts(self) -> Iterator[Layout]:
        lists = [self.known.get(name) for name in ("kernel", "output_size", "stride", "dilation", "padding")]
        # Four axes are read as the channels of a volume only if an option has three entries.
        usual = [2] if self.x.ndim == 4 else [1, 2, 3]
        ranks = [len(each) for each in lists if isinstance(each, tuple)][:1] or usual
        names = [self.known["layout"]] if "layout" in self.known else get_args(LayoutName)
        found = (read_layout(self.x.shape, rank, name == "channels_last") for name in names for rank in ranks)
        for layout in dict.fromkeys(found if self.x.ndim == self.y.ndim else ()):
            if layout.planes(self.y).shape[:2] == (layout.batch, layout.channels):
                yield layout

    @property
    def is_late(self) -> bool:
        self._is_cut |= time.perf_counter() > self.deadline
        return time.perf_counter() > self.deadline

    def _kinds(self, round_: int) -> list[Pooling]:
        op, fill, power = self.known.get("op"), self.known.get("pad_fill"), self.known.get("p")
        kinds = [kind for kind in ROUNDS[round_] if op in (None, kind.op) and (kind.power or not power)]
        kinds = [kind._replace(power=power or kind.power) for kind in kinds]
        return kinds if fill is None else list(dict.fromkeys(each._replace(fill=fill, clamps=False) for each in kinds))

    def _known_axes(self, layout: Layout) -> list[Known]:
        given, axes = read_options({"op": "max", **self.known}), []
        sizes: Any = (each_axis(name, getattr(given, name), layout) for name in ("kernel", "stride", "dilation"))
        pads: Any = explicit_padding(given, layout)
        if given.padding in (None, "same", "same_lower"):
            pads = [given.padding] * len(pads)
        for size, kernel, stride, dilation, pad in zip(layout.spatial, *sizes, pads, strict=True):
            kernel = size if kernel == "global" else kernel
            outside = max(((kernel or 1) - 1) * (dilation or 1) - size, *(pad if isinstance(pad, tuple) else [0]))
            if outside > MOST_OUTSIDE:
                raise PastLimit(
                    f"This layer reaches {outside:,} cells outside the input. The limit is {MOST_OUTSIDE:,}."
                )
            axes.append(Known(kernel, stride, dilation, pad, given.ceil_mode, given.count_include_pad))
        return axes

    def _sieves(self, layout: Layout, round_: int) -> Iterator[Sieve]:
        x, y = layout.planes(self.x), layout.planes(self.y)
        # Planes that a ReLU has left blank tell nothing.
        places = itertools.islice(np.ndindex(x.shape[:2]), 64)
        chosen = sorted(places, key=lambda at: -np.count_nonzero(y[at]))[: PLANES if len(layout.spatial) < 3 else 2]
        x, y = (np.stack([array[at] for at in chosen], axis=-1) for array in (x, y))
        for kind in () if "output_size" in self.known else self._kinds(round_):
            if not self.is_late:
                yield Sieve(x, y, self._known_axes(layout), kind, self.tolerance)

    def _whole_layers(self, layout: Layout) -> Iterator[tuple[float, Options]]:
        """Yield the global and adaptive layers, which the sizes alone determine."""
        counts = layout.planes(self.y).shape[2:]
        for op in [self.known["op"]] if "op" in self.known else ("max", "avg", "sum"):
            if max(counts) == 1 and np.all(np.ravel(self.known.get("kernel", "global")) == "global"):
                yield 0, read_options({"op": op, "kernel": ["global"] * len(counts)})
            if op in ("max", "avg"):
                yield 2.2, read_options({"op": op, "output_size": counts})

    def attempts(self, options: Options, layout: Layout, cost: float = 0) -> Iterator[Tried]:
        """In each framework that gives the right shape, the textbook first."""
        options = replace(options, layout="channels_last" if layout.channels_last else None)
        given = {name: value for name, value in self.known.items() if name != "kernel" or not options.kernel}
        options = replace(options, **{k: v for k, v in given.items() if k != "output_size" or options.is_adaptive})
        for name in [self.known["framework"]] if "framework" in self.known else ["textbook", *framework_names()]:
            with suppress(PoolingError):
                framework = framework_named(name)
                plan = framework.plan(framework.layer(layout, options))
                if plan.output_shape == self.y.shape and (wrong := self._wrong_cells(plan)) is not None:
                    extra = 0.3 if framework.is_real else 0
                    yield Tried(replace(options, framework=name), plan, cost + extra, wrong)

    def _wrong_cells(self, plan: Plan) -> Array | None:
        rule = (plan.maximum.start, plan.maximum.nan) if plan.op == "max" else None
        formula = plan.scale, plan.divides, plan.absolute, plan.saturates
        key = plan.op, plan.layout, plan.axes, plan.fill, formula, plan.unknown, rule
        if key not in self._results:
            if len(self._results) * self.y.size > 2**26:
                self._results.clear()
            self._results[key] = None
            if plan.reads * (1 if plan.power in (1, 2) else SLOW_POWER) > MOST_READS:
                self._is_cut = True
            elif not self.is_late:
                output = forward.run(plan, self.x).output
                self._results[key] = self.tolerance.wrong_cells(plan, self.x, output, self.y)
        return self._results[key]

    def _fit_of(self, layers: list[tuple[float, Options]], layout: Layout, refuting: set[Index]) -> Tried | None:
        for cost, options in layers:
            extra = _KIND_COSTS.get(options.op, _RARE_KIND_COST) + (0 if options.pad_fill is None else 1)
            extra += 0.1 if layout.channels_last else 0
            for tried in self.attempts(options, layout, cost + extra + 0.2 * len(layout.spatial)):
                if not tried.wrong.any():
                    return tried
                if len(refuting) < MOST_CLASSES:
                    refuting.add(tuple(first_marked(layout.planes(tried.wrong))[2:]))
        return None

    def fits(self) -> list[Tried]:
        """The simplest first, and no two alike."""
        found: list[Tried] = []
        for round_, layout in itertools.product(range(len(ROUNDS)), self.layouts):
            # A later reading of the axes mostly finds the same layer again, with a kernel of 1 on an axis.
            if found:
                break
            if not round_:
                found += filter(None, (self._fit_of([each], layout, set()) for each in self._whole_layers(layout)))
            for sieve in self._sieves(layout, round_):
                refuting: set[Index] = set()
                for number, leaders in enumerate(sieve.survivors(refuting)):
                    if number >= (min(MORE_CLASSES, self.most_classes) if found else self.most_classes) or self.is_late:
                        self._is_cut |= not found
                        break
                    found += filter(None, [self._fit_of(guessed_layers(sieve.axes, leaders), layout, refuting)])
                self._is_cut |= sieve.is_cut and not found
        distinct: list[Tried] = []
        for tried in sorted(found, key=lambda each: each.cost):
            if len(distinct) < MOST_FITS and not any(are_alike(tried.plan, other.plan) for other in distinct):
                distinct.append(tried)
        return distinct

    def nearest_miss(self) -> Tried | None:
        """The layer with the fewest wrong cells, among those that come nearest on the probes."""
        ranked, tried = [], list[Tried]()
        for layout in self.layouts[:2]:
            for cost, options in self._whole_layers(layout):
                tried += self.attempts(options, layout, cost)
            for sieve in self._sieves(layout, 0):
                ranked += [(miss, leaders, sieve, layout) for miss, leaders in sieve.nearest(4)]
        for miss, leaders, sieve, layout in sorted(ranked, key=lambda each: each[0])[:8]:
            for _, options in guessed_layers(sieve.axes, leaders)[:3]:
                tried += itertools.islice(self.attempts(options, layout, miss), 1)
        return min(tried, key=lambda each: (int(each.wrong.sum()), each.cost), default=None)


def are_alike(a: Plan, b: Plan) -> bool:
    return a.layout == b.layout and (a.op == "max") == (b.op == "max") and are_same(a, b)
