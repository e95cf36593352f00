"""A recipe as ONNX nodes of the model's own opset."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from poolviz.analysis.port.recipe import Pad, Recipe
from poolviz.frameworks.onnx.code import OPERATORS
from poolviz.frameworks.script import AUTO_PADS
from poolviz.plan.options import Options

FIRST_OPSET = 7  # before it, Mul does not broadcast by itself


def pool_node(pool: Options) -> onnx.NodeProto | None:
    """A recipe's pool as a node with no input or output yet. None if ONNX has no such operator."""
    if pool.op not in OPERATORS or pool.divisor_override:
        return None
    power = int(pool.p) if pool.p else None
    if "global" in str(pool.kernel):
        return helper.make_node(f"Global{OPERATORS[pool.op]}", [], [], p=power)
    pairs = pool.padding if isinstance(pool.padding, tuple) else ()
    attributes: dict[str, Any] = {
        "kernel_shape": pool.kernel,
        "strides": pool.stride,
        "dilations": pool.dilation if isinstance(pool.dilation, tuple) and max(pool.dilation) > 1 else None,
        "pads": [pair[side] for side in (0, 1) for pair in pairs] or None,
        "auto_pad": AUTO_PADS.get(str(pool.padding)),
        "ceil_mode": 1 if pool.ceil_mode else None,
        "count_include_pad": int(bool(pool.count_include_pad))
        if pool.op == "avg"
        else None,  # importers' defaults vary
    }
    return helper.make_node(OPERATORS[pool.op], [], [], p=power, **attributes)


class NodeWriter:
    """Writes a chain of nodes, each fed by the one before. `fresh` gives a name that the model does not have yet."""

    def __init__(
        self, replaced: onnx.NodeProto, opset: int, dtype: str, rank: int, fresh: Callable[[str], str]
    ) -> None:
        self.replaced, self.opset, self.dtype, self.rank, self.fresh = replaced, opset, dtype, rank, fresh
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def write(self, recipe: Recipe) -> None:
        """Write the steps of a recipe whose source is an ONNX node, and so has no padding layer or empty window."""
        assert not recipe.fill and not recipe.patches
        none = (0,) * self.rank
        if recipe.absolute:
            self._add("Abs")
        if recipe.power != 1:
            self._add("Pow", self._constant(recipe.power))
        if any(recipe.skip):
            self._cut(recipe.skip, none)
        if recipe.pad:
            self._pad(recipe.pad)
        for number, cells in enumerate(recipe.gather):
            if cells:
                self._add("Gather", self._constant(cells, "int64"), axis=2 + number)
        pool = pool_node(recipe.pool)
        assert pool
        self._add(pool.op_type)
        self.nodes[-1].attribute.extend(pool.attribute)
        self.nodes[-1].name = self.replaced.name
        if any(recipe.crop):
            self._cut(none, recipe.crop)
        if recipe.scale != 1:
            self._add("Mul", self._constant(float(recipe.scale)))
        for number, runs in enumerate(recipe.factors):
            if runs:
                factors = np.repeat([float(factor) for factor, _ in runs], [length for _, length in runs])
                shape = [-1 if axis == 2 + number else 1 for axis in range(2 + self.rank)]
                self._add("Mul", self._constant(factors.reshape(shape)))
        if recipe.power != 1:
            self._add("Pow", self._constant(1 / recipe.power))
        self.nodes[-1].output[0] = self.replaced.output[0]

    def _add(self, kind: str, *constants: str, **attributes: Any) -> None:
        last, name = self.nodes[-1].output[0] if self.nodes else self.replaced.input[0], self.fresh(kind)
        self.nodes.append(helper.make_node(kind, [last, *constants], [f"{name}_output"], name, **attributes))

    def _constant(self, values: Any, dtype: str = "") -> str:
        self.constants.append(numpy_helper.from_array(np.array(values, dtype or self.dtype), self.fresh("constant")))
        return str(self.constants[-1].name)

    def _pad(self, pad: Pad) -> None:
        widths = [pair[side] for side in (0, 1) for pair in ((0, 0), (0, 0), *pad.widths)]
        if self.opset < 11:  # OpenVINO cannot read −∞ in an attribute
            self._add("Pad", pads=widths, value=max(float(pad.fill), float(np.finfo(self.dtype).min)))
        else:
            self._add("Pad", self._constant(widths, "int64"), self._constant(pad.fill))

    def _cut(self, starts: Sequence[int], drops: Sequence[int]) -> None:
        lists: dict[str, Any] = {"starts": [0, 0, *starts], "ends": [-drop or 2**31 - 1 for drop in (0, 0, *drops)]}
        lists["axes"] = range(2 + self.rank)
        if self.opset < 10:
            self._add("Slice", **lists)
        else:
            self._add("Slice", *(self._constant(each, "int64") for each in lists.values()))
