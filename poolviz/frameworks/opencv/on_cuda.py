"""OpenCV on CUDA: cuDNN, which pads both ends alike, or OpenCV's own kernel for a max with indices."""

from dataclasses import replace
from typing import NamedTuple

from poolviz.frameworks import cudnn, opencv
from poolviz.frameworks.lowering import decline_any, lowering, staged
from poolviz.plan import bins, rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import RegionRules
from poolviz.plan.stages import Piece, Stage
from poolviz.plan.steps import step, times


class Split(NamedTuple):
    """An axis's padding: what both ends share, and what is left over at each."""

    common: int
    left: int
    right: int


def lower(layer: Layer, host: Plan) -> Plan:
    decline_any(layer, Feature.SUM)
    if layer.return_indices:
        return _own_kernel(layer, host)
    splits = [_split(layer, axis) for axis in layer.axes]
    copies = any(split.left for split in splits)
    axes = [_as_cudnn_sees(axis, split, copies) for axis, split in zip(layer.axes, splits, strict=True)]
    stages = _stages(layer, host, splits, axes, copies)
    described = tuple(axis.count for axis in axes)
    if described != host.counts:
        why = (
            f"{layer.who} describes an output of {times(described)} to cuDNN, but allocates {times(host.counts)}. "
            "Rows are misplaced, and cuDNN may write out of range."
        )
        return replace(layer.plan(host.axes), stages=stages, unknown=why)
    return staged(cudnn.pool_into(replace(layer, fill=0.0) if copies else layer, axes), *stages)


def _split(layer: Layer, axis: Axis) -> Split:
    if layer.is_same:
        axis = rules.pad_same(axis)
    end, spare = axis.end, (axis.size + axis.begin + axis.end - axis.kernel) % axis.stride
    if layer.ceil_mode and layer.padding == "explicit" and spare:  # cuDNN rounds down, so pad until it fits
        end, spare = end + axis.stride - spare, 0
    common = min(axis.begin, end)
    return Split(common, axis.begin - common, max(end - common - spare, 0))


def _as_cudnn_sees(axis: Axis, split: Split, copies: bool) -> Axis:
    common, left, right = split
    axis = replace(axis, begin=common + left, end=common + right)
    if copies:
        axis = rules.fill_padding(axis, left, right)
    # After a copy, the left and right padding are in the size already, and are added again.
    counted = rules.count_windows(replace(axis, begin=common + left, end=common + right), ceil=False)
    return replace(counted, begin=common, end=common)


def _stages(layer: Layer, host: Plan, splits: list[Split], axes: list[Axis], copies: bool) -> tuple[Stage, ...]:
    def bars(copied: bool) -> tuple[tuple[Piece, ...], ...]:
        return tuple(
            (
                Piece("common", common, "padding"),
                Piece("left", left, "fill" if copied else "overhang"),
                Piece("input", axis.size, "input"),
                Piece("right", right, "fill" if copied else "overhang"),
                Piece("common", common, "padding"),
            )
            for axis, (common, left, right) in zip(layer.axes, splits, strict=True)
        )

    def outputs(axis: Axis, allocated: int) -> tuple[Piece, ...]:
        own = min(max((axis.size + 2 * axis.begin - axis.kernel) // axis.stride + 1, 0), allocated)
        added, stray = min(axis.count, allocated) - own, max(axis.count - allocated, 0)
        return (
            Piece("cuDNN's own", own, "output"),
            Piece("added", added, "overhang"),
            Piece("not allocated", stray, "stray"),
        )

    split = "cuDNN pads both ends alike, so it is given only the common padding."
    stages = [Stage("Split the padding", step("split", split), bars(copied=False))]
    if copies:
        copy = "Left padding forces a copy of the input. Its left and right padding become zeros, which are data."
        stages.append(Stage("Make a padded copy", step("copy", copy), bars(copied=True)))
    enlarge = "The output is described as if all the padding were there" + (
        ", though the copy has it." if copies else "."
    )
    stages.append(Stage("Enlarge the output", step("enlarge", enlarge), tuple(map(outputs, axes, host.counts))))
    return tuple(stages)


def _own_kernel(layer: Layer, host: Plan) -> Plan:
    axes = [rules.same_windows(axis) for axis in layer.axes] if layer.is_same else host.axes
    layer = replace(layer, evidence=Evidence("read", "OpenCV 4.7.0's max_unpooling.cu"))
    result = layer.plan((replace(axis, empty=None) for axis in axes), maximum=MaxRule("lowest", Nan.SKIP))
    if any(axis.start(axis.count - 1) > axis.size or axis.begin > axis.kernel for axis in axes):
        result = replace(result, unknown=f"A window lies beyond the input, and {layer.who} reads out of range there.")
    text = "cuDNN gives no indices, so OpenCV's own kernel runs, with the CPU's shape and only the begin padding."
    return staged(result, Stage("Bypass cuDNN", step("bypass", text)))


FRAMEWORK = lowering(
    opencv.FRAMEWORK,
    "cuda",
    "CUDA",
    Evidence("inferred", "OpenCV 4.7.0's cuda4dnn source and reports of cuDNN"),
    lower,
    regions={"roi": RegionRules(bins.fast_rcnn, Evidence("read", "OpenCV's roi_pooling.cu"))},
)
