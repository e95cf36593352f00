"""The plan of a layer that pools boxes: a table of bins for each box and axis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.plan.bins import MOST_TABLE_ROWS, BoxAxis, Cuts, Rule
from poolviz.plan.boxes import Boxes
from poolviz.plan.kinds import TRAITS, Op, Traits
from poolviz.plan.layer import check_kind, each_axis
from poolviz.plan.layout import Array, Layout
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.steps import Step, counted, step, times

LARGEST_COORDINATE = 2**24  # past this, float32 skips whole cells, and the frameworks' ints soon overflow


class PointMax(Enum):
    """What RoIAlign's max mode gives for a bin. The value completes "ONNX Runtime …"."""

    POINTS = "blends each point's four nearest cells, and takes the largest point"
    POINTS_OR_ZERO = "blends each point's four nearest cells, and takes the largest point, or 0 if that is larger"
    CORNERS = "weights each point's four nearest cells, and takes the largest of them without adding them up"


class RegionRules(NamedTuple):
    """What a framework declares for one kind."""

    cut: Rule
    evidence: Evidence
    backward: Rule | None = None  # None: it has no backward pass
    has_indices: bool = False
    is_square: bool = False
    skips_nan: bool = True  # or else what NaN does is unknown
    # For a box that is inverted, from its numbers of sample points along each axis, which may be negative.
    refuses_points: Callable[[Array, Array], Array] | None = None
    averages_no_points: bool = True  # to 0; or else it divides by 0
    point_max: PointMax | None = None  # None: it has no max mode
    max_evidence: Evidence | None = None  # for that mode, if it is known in another way
    aligned: bool = False  # defaults
    sampling_ratio: int = 0
    defaults_of: str = ""  # whose those are, if not the operation's own
    output_size: int | None = None


@dataclass(frozen=True, eq=False)
class RegionPlan:
    op: Op
    layout: Layout
    boxes: Boxes
    sides: tuple[BoxAxis, ...]  # rows, then columns
    cuts: tuple[Cuts, ...] = field(repr=False)
    rules: RegionRules
    who: str
    return_indices: bool = False
    notes: tuple[Step, ...] = ()
    unknown: str = ""
    point_max: PointMax | None = None  # in RoIAlign's max mode

    @property
    def traits(self) -> Traits:
        traits = TRAITS[self.op]
        return traits._replace(adds=False, is_linear=False, keeps_range=False) if self.point_max else traits

    @property
    def whom(self) -> str:
        return self.who.replace("The ", "the ", 1)

    @property
    def evidence(self) -> Evidence:
        return (self.point_max and self.rules.max_evidence) or self.rules.evidence

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(side.bins for side in self.sides)

    @property
    def cell_names(self) -> tuple[str, ...]:
        return "row", "column"

    @property
    def has_argmax(self) -> bool:
        return self.op == "roi"

    @cached_property
    def output_layout(self) -> Layout:
        """One batch item for each box."""
        channels = self.layout.channels // (math.prod(self.counts) if self.op == "psroi" else 1)
        is_last = self.layout.channels_last and self.layout.outer_axes > 0
        return Layout(len(self.boxes), channels, self.counts, channels_last=is_last)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.output_layout.shape

    @cached_property
    def reads(self) -> int:
        rows, columns = (cuts.taps.sum(axis=1, dtype=np.float64) for cuts in self.cuts)
        return int(rows @ columns) * self.output_layout.channels

    def source_channel(self, channel: int, row: int, column: int) -> int:
        """The input channel that feeds a bin."""
        return (channel * self.counts[0] + row) * self.counts[1] + column if self.op == "psroi" else channel

    def cut_by(self, rule: Rule) -> Self:
        return replace(self, cuts=tuple(map(rule, self.sides)))


AnyPlan = Plan | RegionPlan


def plan_regions(layout: Layout, options: Options, return_indices: bool, rules: RegionRules, who: str) -> RegionPlan:
    """Cut a layer's boxes into bins by the `rules` of the framework `who`."""
    boxes, bins = checked_regions(
        layout, replace(options, output_size=options.output_size or rules.output_size), return_indices
    )
    if return_indices and not rules.has_indices:
        raise MissingOption(f"{who} has no indices for ROI pooling.")
    if rules.is_square and bins[0] != bins[1]:
        raise MissingOption(f"{who} has no position-sensitive pooling with unequal sides: the bins are {times(bins)}.")
    point_max = rules.point_max if options.mode == "max" else None
    if options.mode == "max" and not point_max:
        raise MissingOption(f"{who} has no max mode for RoIAlign.")
    scale = np.float32(options.spatial_scale or 1)
    if float(np.abs(boxes.array[:, 1:]).max(initial=0)) * max(float(scale), 1) > LARGEST_COORDINATE:
        raise NotModelled(f"A box reaches past ±{LARGEST_COORDINATE:,}, where float32 no longer tells cells apart.")
    aligned = rules.aligned if options.aligned is None else options.aligned
    ratio = rules.sampling_ratio if options.sampling_ratio is None else options.sampling_ratio
    sides = tuple(
        BoxAxis(boxes.array[:, columns], scale, count, size, ratio, aligned)
        for columns, count, size in zip(([2, 4], [1, 3]), bins, layout.spatial, strict=True)
    )
    notes = []
    if options.op == "roi_align" and options.aligned is None:
        notes.append(step("note", f"{{who}} by default has aligned={aligned}.", who=rules.defaults_of or who))
    if ratio and options.sampling_ratio is None:
        notes.append(step("note", f"{{who}} by default has sampling_ratio={ratio}.", who=rules.defaults_of or who))
    if point_max:
        notes.append(step("note", f"In max mode, {{who}} {point_max.value}.", who=who.replace("The ", "the ", 1)))
    if options.op == "roi_align" and not ratio:
        notes.append(step("note", "With no sampling_ratio, a bin has as many points as it has cells, rounded up."))
    cuts = tuple(map(rules.cut, sides))
    if rules.refuses_points and not ratio:
        points = [np.ceil(each.length / np.float32(count)) for each, count in zip(cuts, bins, strict=True)]
        if (is_refused := rules.refuses_points(*points)).any():
            raise PoolingError(f"{who} refuses box {is_refused.argmax()}, which is inverted, with no sampling_ratio.")
        if not (rules.averages_no_points or point_max or np.all(points)):
            raise NotModelled(f"A box has no width or no height, and so no points. {who} then divides by 0.")
    return RegionPlan(options.op, layout, boxes, sides, cuts, rules, who, return_indices, tuple(notes), "", point_max)


def checked_regions(layout: Layout, options: Options, return_indices: bool) -> tuple[Boxes, tuple[int, ...]]:
    """The boxes and the number of bins, if they make sense for this input in any framework."""
    check_kind(options, return_indices)
    if len(layout.spatial) != 2:
        raise PoolingError(f"Boxes lie on a 2-D feature map, but the input is {len(layout.spatial)}-D.")
    if options.rois is None or options.output_size is None:
        raise PoolingError(f"{options.op!r} needs rois, as rows of (batch, x1, y1, x2, y2), and output_size.")
    boxes, bins = options.rois, each_axis("output_size", options.output_size, layout)
    if (is_outside := boxes.array[:, 0] >= layout.batch).any():
        box = is_outside.argmax()
        items = counted(layout.batch, "batch item")
        raise PoolingError(f"Box {box} has batch index {boxes.array[box, 0]:g}, but the input has {items}.")
    if max(len(boxes), 1) * max(bins) > MOST_TABLE_ROWS:
        raise PoolingError(f"The tables for {counted(len(boxes), 'row')} of rois and {times(bins)} bins are too large.")
    if options.op == "psroi":
        groups, rest = divmod(layout.channels, math.prod(bins))
        if rest or options.output_dim not in (None, groups):
            wanted = f"{options.output_dim} ×" if options.output_dim else "a multiple of"
            raise PoolingError(
                f"Position-sensitive pooling reads a channel for each bin, so it needs {wanted} {times(bins)} "
                f"channels, but the input has {layout.channels}."
            )
    return boxes, bins
