"""A small ONNX model, and the runtimes that take one."""

from collections.abc import Callable, Sequence

from poolviz.frameworks.port_code import Pairs, StepWriter
from poolviz.frameworks.script import AUTO_PADS, Body, arguments, boxes_line, given, literal, scale_of, sizes
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.options import PadFill
from poolviz.plan.regions import RegionPlan

IMPORT = "from onnx import TensorProto, helper"
OPERATORS = {"max": "MaxPool", "avg": "AveragePool", "lp": "LpPool"}


def operator(layer: Layer) -> tuple[str, str]:
    """The name of a layer's ONNX operator, and its attributes as code."""
    if layer.is_global and not layer.return_indices and not layer.traits.has_power:
        return f"Global{OPERATORS[layer.op]}", ""
    return OPERATORS[layer.op], arguments(
        kernel_shape=sizes(layer, "kernel"),
        strides=sizes(layer, "stride") if given(layer, "stride") else None,
        dilations=sizes(layer, "dilation") if layer.uses(Feature.DILATION) else None,
        pads=sizes(layer, "begin") + sizes(layer, "end") if layer.is_padded else None,
        auto_pad=AUTO_PADS.get(layer.padding),
        ceil_mode=int(layer.ceil_mode) if given(layer, "ceil_mode") else None,
        count_include_pad=int(layer.count_include_pad)
        if given(layer, "count_include_pad") and layer.op == "avg"
        else None,
        p=int(layer.power) if given(layer, "p") else None,
    )


def model_lines(layer: Layer) -> list[str]:
    (kind, attributes), outputs = operator(layer), ["y", "indices"][: 1 + layer.return_indices]
    return model([f"'{kind}', ['x'], {outputs}" + (f", {attributes}" if attributes else "")], outputs)


def model(nodes: Sequence[str], outputs: list[str], constants: Sequence[str] = (), opset: int = 22) -> list[str]:
    """Lines that build `model`. Each of `nodes` is the arguments of one `make_node`."""
    types = zip(outputs, ("FLOAT", "INT64"), strict=False)
    results = ", ".join(f"value('{name}', TensorProto.{dtype}, None)" for name, dtype in types)
    inputs = "[value('x', TensorProto.FLOAT, x.shape)]"
    return [
        "nodes = []",
        *(f"nodes.append(helper.make_node({node}))" for node in nodes),
        *(["constants = [", *(f"    numpy_helper.{each}," for each in constants), "]"] if constants else []),
        "value = helper.make_tensor_value_info",
        f"graph = helper.make_graph(nodes, 'pool', {inputs}, [{results}]{', constants' if constants else ''})",
        f"model = helper.make_model(graph, opset_imports=[helper.make_opsetid('', {opset})], ir_version=10)",
    ]


def in_onnxruntime(layer: Layer) -> Body:
    return run_in_onnxruntime(model_lines(layer), layer.return_indices)


def run_in_onnxruntime(model: list[str], return_indices: bool = False) -> Body:
    lines = [
        "session = onnxruntime.InferenceSession(model.SerializeToString(), providers=['CPUExecutionProvider'])",
        f"{'y, indices' if return_indices else '(y,)'} = session.run(None, {{'x': x}})",
    ]
    imports = f"{IMPORT}, numpy_helper" if "constants = [" in model else IMPORT
    return Body(f"import onnxruntime\n{imports}", model + lines)


def boxes_in_onnxruntime(plan: RegionPlan) -> Body:
    side, (height, width) = plan.sides[0], plan.counts
    node = (
        f"'MaxRoiPool', ['x', 'rois'], ['y'], {arguments(pooled_shape=[height, width], spatial_scale=scale_of(plan))}"
    )
    constants = ["from_array(rois, 'rois')"]
    if plan.op == "roi_align":
        mode = "half_pixel" if side.aligned else "output_half_pixel"
        sizes = {"output_height": height, "output_width": width, "sampling_ratio": side.sampling_ratio}
        names = {"coordinate_transformation_mode": mode, "mode": "max" if plan.point_max else None}
        attributes = arguments(**sizes, spatial_scale=scale_of(plan), **names)
        node = f"'RoiAlign', ['x', 'boxes', 'batch'], ['y'], {attributes}"
        constants = ["from_array(rois[:, 1:], 'boxes')", "from_array(rois[:, 0].astype(np.int64), 'batch')"]
    return run_in_onnxruntime([boxes_line(plan), *model([node], ["y"], constants, opset=16)])


class OnnxSteps(StepWriter):
    """Writes each step as a node."""

    def __init__(self, rank: int, pool_body: Callable[[Layer], Body]) -> None:
        super().__init__(rank, pool_body)
        self.constants: list[str] = []

    def constant(self, expression: str, dtype: str = "float32") -> str:
        self.constants.append(f"from_array(np.array({expression}, '{dtype}'), 'c{len(self.constants)}')")
        return f"c{len(self.constants) - 1}"

    @property
    def last(self) -> str:
        return f"step{len(self.lines)}" if self.lines else "x"

    def node(self, kind: str, inputs: Sequence[str], attributes: str = "") -> None:
        more = f", {attributes}" if attributes else ""
        self.lines.append(f"'{kind}', {list(inputs)}, ['step{len(self.lines) + 1}']{more}")

    def pad(self, widths: Pairs, fill: PadFill) -> None:
        begins, ends = zip(*self.all_widths(widths), strict=True)
        inputs = [self.last, self.constant(str([*begins, *ends]), "int64")]
        if isinstance(fill, str):
            self.node("Pad", inputs, f"mode='{'edge' if fill == 'replicate' else 'reflect'}'")
        else:
            self.node("Pad", [*inputs, self.constant(literal(fill))])

    def absolute(self) -> None:
        self.node("Abs", [self.last])

    def power(self, power: str) -> None:
        self.node("Pow", [self.last, self.constant(power)])

    def cut(self, starts: Sequence[int], drops: Sequence[int]) -> None:
        lists = starts, [-drop or 2**31 for drop in drops], map(self.axis, range(self.rank))
        self.node("Slice", [self.last, *(self.constant(str(list(each)), "int64") for each in lists)])

    def gather(self, number: int, cells: str) -> None:
        self.node("Gather", [self.last, self.constant(cells, "int64")], f"axis={self.axis(number)}")

    def multiply(self, factor: str) -> None:
        self.node("Mul", [self.last, self.constant(factor)])

    def where(self, mask: str, value: str) -> None:
        self.node("Where", [self.constant(mask, "bool"), self.constant(value), self.last])

    def pool(self, layer: Layer) -> None:
        kind, attributes = operator(layer)
        self.node(kind, [self.last], attributes)

    def body(self) -> Body:
        nodes = [*self.lines[:-1], self.lines[-1].replace(f"['{self.last}']", "['y']")]
        return run_in_onnxruntime(model(nodes, ["y"], self.constants))
