"""What each runtime's ONNX importer does to a node's attributes, before the runtime's own rules apply."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import any_plan, make_plan
from poolviz.frameworks.onnxruntime.rules import suits_blocked_code
from poolviz.plan import rules
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan


class Node(NamedTuple):
    options: Options  # by the specification
    attributes: frozenset[str]  # those that the file gives
    producer: str
    opset: int
    channels: int
    spatial: tuple[int, ...]

    @property
    def is_global(self) -> bool:
        return "kernel_shape" not in self.attributes and not self.options.is_regions


class Imported(NamedTuple):
    options: Options
    changes: tuple[str, ...] = ()  # each completes "Its importer …"
    drops: bool = False  # a last window that starts past the input, which the runtime's own rounding keeps

    def plan(self, shape: tuple[int, ...]) -> AnyPlan:
        options = self.options
        try:
            plan = any_plan(shape, options)
        except MissingOption:
            if options.count_include_pad is None or options.padding != ((0, 0),) * (len(shape) - 2):
                raise
            # With no padding, a framework that has only one divisor can still take the node.
            plan = any_plan(shape, replace(options, count_include_pad=not options.count_include_pad))
        if self.drops and isinstance(plan, Plan):
            return replace(plan, axes=tuple(map(rules.drop_last_window, plan.axes)))
        return plan

    def with_(self, why: str, **values: object) -> "Imported":
        options = replace(self.options, **values)  # type: ignore[arg-type]
        return self if options == self.options else Imported(options, (*self.changes, why))

    def with_one_same(self) -> "Imported":
        return self.with_("reads SAME_LOWER as SAME", padding="same") if self.options.padding == "same_lower" else self


def _is_windowed_average(node: Node) -> bool:
    return node.options.count_include_pad is not None


def _onnxruntime(node: Node) -> Imported:
    options = node.options
    if node.is_global and options.op == "lp" and node.opset >= 22:
        raise PoolingError("ONNX Runtime has no GlobalLpPool of opset 22.")
    is_vectorised = node.opset < 19 and not (options.ceil_mode and options.count_include_pad)
    if _is_windowed_average(node) and is_vectorised and options.padding in ("same", "same_lower"):
        axes = make_plan((1, 1, *node.spatial), options).axes
        if any(min(axis.begin, axis.end) < 0 for axis in axes):
            why = "Before opset 19, ONNX Runtime refuses an average whose SAME padding comes out negative"
            if suits_blocked_code(len(node.spatial), node.channels):
                raise NotModelled(f"{why}, except where the channels fill the processor's vectors.")
            raise PoolingError(f"{why}.")
    return Imported(options)


def _opencv(node: Node) -> Imported:
    if node.is_global and len(node.spatial) != 2:
        raise NotModelled("What OpenCV's importer does with a global pool that is not 2-D is not modelled.")
    if node.options.is_regions:
        raise NotModelled("What OpenCV's importer does with boxes is not modelled.")
    imported = Imported(node.options).with_one_same().with_("ignores dilations", dilation=None)
    if isinstance(padding := node.options.padding, tuple) and len(padding) == 1:
        imported = imported.with_("pads both ends of a signal by the first amount", padding=((padding[0][0],) * 2,))
    if _is_windowed_average(node):
        why = "ignores count_include_pad, and counts padding only if the model's producer is pytorch"
        imported = imported.with_(why, count_include_pad=node.producer == "pytorch")
    return imported


def _opencv5(node: Node) -> Imported:
    if node.is_global and node.options.op == "lp":
        raise PoolingError("OpenCV 5 has no GlobalLpPool.")
    if _is_windowed_average(node) and "count_include_pad" not in node.attributes and node.producer == "pytorch":
        why = "counts padding when count_include_pad is absent and the model's producer is pytorch"
        return Imported(node.options).with_(why, count_include_pad=True)
    return Imported(node.options)


def _openvino(node: Node) -> Imported:
    if node.options.op == "lp" or (node.options.op == "avg" and node.options.dilation):
        raise NotModelled("OpenVINO's importer turns this into operators that are not modelled.")
    return Imported(node.options, drops=node.options.op == "avg" and bool(node.options.ceil_mode))  # CEIL_TORCH


def _mnn(node: Node) -> Imported:
    if node.options.op == "lp" or (isinstance(kernel := node.options.kernel, tuple) and len(kernel) != 2):
        raise NotModelled("MNN's converter turns this into other operators, which are not modelled.")
    imported = Imported(node.options).with_one_same().with_("drops dilations", dilation=None)
    return imported._replace(options=replace(imported.options, pads_vector="pads" in node.attributes or None))


class Importer(NamedTuple):
    read: Callable[[Node], Imported]
    evidence: Evidence


ASSUMED = Importer(lambda node: Imported(node.options), Evidence("inferred", "the attributes, taken as they are"))
IMPORTERS = {
    "onnxruntime": Importer(_onnxruntime, Evidence("run", "ONNX Runtime 1.32.0")),
    "opencv": Importer(_opencv, Evidence("run", "OpenCV 4.14.0")),
    "opencv5": Importer(_opencv5, Evidence("run", "OpenCV 5.1.0")),
    "tensorrt": ASSUMED,
    "openvino": Importer(_openvino, Evidence("run", "OpenVINO 2026.5.1")),
    "mnn": Importer(_mnn, Evidence("read", "MNN's OnnxPooling.cpp")),
}
