"""A recipe as code. The steps around the pool are the target's own operations, where it has a tensor library."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from poolviz.analysis.port.recipe import Pad, Patch, Recipe, Runs
from poolviz.frameworks.native import SPELLINGS
from poolviz.frameworks.onnx import code as onnx
from poolviz.frameworks.pytorch import code as pytorch
from poolviz.frameworks.script import Body, literal, numpy_pad
from poolviz.frameworks.tensorflow import code as tensorflow
from poolviz.plan.layer import Layer


class NumPy:
    """For a target that only pools. Each step turns `x` into `x`."""

    channels_last = False

    def __init__(self, rank: int, spelling: str) -> None:
        self.rank, self.spelling, self.imports = rank, spelling, ""
        self.lines: list[str] = []

    def assign(self, expression: str) -> None:
        self.lines.append(f"x = {expression}")

    def axis(self, number: int) -> int:
        return number + 2 - self.channels_last

    def along(self, number: int, vector: str) -> str:
        """So that it broadcasts along that axis."""
        later = self.rank - 1 - number + self.channels_last
        return vector + f"[:{', None' * later}]" * bool(later)

    def widths(self, pad: Pad) -> list[tuple[int, int]]:
        return [(0, 0), *pad.widths, (0, 0)] if self.channels_last else [(0, 0), (0, 0), *pad.widths]

    def pad(self, pad: Pad) -> None:
        self.assign(numpy_pad(self.widths(pad), pad.fill))

    def absolute(self) -> None:
        self.assign("abs(x)")

    def power(self, power: str) -> None:
        self.assign(f"x ** ({power})" if "/" in power else f"x ** {power}")

    def cut(self, starts: Sequence[int], drops: Sequence[int]) -> None:
        parts = [f"{start or ''}:{-drop or ''}" for start, drop in zip(starts, drops, strict=True)]
        self.assign(f"x[{', '.join([':'] * self.axis(0) + parts)}]")

    def gather(self, number: int, cells: str) -> None:
        self.assign(f"np.take(x, {cells}, {self.axis(number)})")

    def multiply(self, factor: str) -> None:
        self.assign(f"x * {factor}")

    def where(self, mask: str, value: str) -> None:
        self.assign(f"np.where({mask}, {value}, x)")

    def pool(self, layer: Layer) -> None:
        self.imports, lines, _ = SPELLINGS[self.spelling].body(layer)
        self.lines += ["x = np.ascontiguousarray(x)"] * bool(self.lines) + [*lines, "x = y"]

    def body(self) -> Body:
        return Body(self.imports, self.lines[:-1] if self.lines[-1] == "x = y" else [*self.lines, "y = x"])


class PyTorch(NumPy):
    def pad(self, pad: Pad) -> None:
        how = repr(pad.fill) if isinstance(pad.fill, str) else f"value={literal(pad.fill)}"
        self.assign(f"F.pad(x, {sum(reversed(pad.widths), ())}, {how})")

    def gather(self, number: int, cells: str) -> None:
        self.assign(f"x.index_select({self.axis(number)}, torch.tensor({cells}))")

    def multiply(self, factor: str) -> None:
        self.assign(f"x * torch.tensor({factor})" if factor.startswith("np.") else f"x * {factor}")

    def where(self, mask: str, value: str) -> None:
        self.assign(f"x.masked_fill(torch.tensor({mask}), {value})")

    def pool(self, layer: Layer) -> None:
        self.assign(pytorch.call(layer, "x"))

    def body(self) -> Body:
        return Body(pytorch.FUNCTIONAL, ["x = torch.tensor(x)", *self.lines, "y = x.numpy()"])


class TensorFlow(NumPy):
    channels_last = True

    def pad(self, pad: Pad) -> None:
        if pad.fill != "replicate":
            how = "'REFLECT'" if isinstance(pad.fill, str) else f"constant_values={literal(pad.fill)}"
            self.assign(f"tf.pad(x, {self.widths(pad)}, {how})")
            return
        for number, pair in enumerate(pad.widths):
            if any(pair):
                self.gather(number, f"np.pad(np.arange(x.shape[{self.axis(number)}]), {pair}, 'edge')")

    def gather(self, number: int, cells: str) -> None:
        self.assign(f"tf.gather(x, {cells}, axis={self.axis(number)})")

    def where(self, mask: str, value: str) -> None:
        self.assign(f"tf.where({mask}, {value}, x)")

    def pool(self, layer: Layer) -> None:
        self.assign(tensorflow.call(layer))

    def body(self) -> Body:
        return Body("import tensorflow as tf", ["x = tf.constant(x)", *self.lines, "y = x.numpy()"], True)


class Onnx(NumPy):
    """Each line is a node."""

    def __init__(self, rank: int, spelling: str) -> None:
        super().__init__(rank, spelling)
        self.constants: list[str] = []

    def constant(self, expression: str, dtype: str = "float32") -> str:
        self.constants.append(f"from_array(np.array({expression}, '{dtype}'), 'c{len(self.constants)}')")
        return f"c{len(self.constants) - 1}"

    @property
    def last(self) -> str:
        return f"step{len(self.lines)}" if self.lines else "x"

    def node(self, kind: str, inputs: Sequence[str], attributes: str = "") -> None:
        more = f", {attributes}" * bool(attributes)
        self.lines.append(f"'{kind}', {list(inputs)}, ['step{len(self.lines) + 1}']{more}")

    def pad(self, pad: Pad) -> None:
        begins, ends = zip(*self.widths(pad), strict=True)
        inputs = [self.last, self.constant(str([*begins, *ends]), "int64")]
        if isinstance(pad.fill, str):
            self.node("Pad", inputs, f"mode='{'edge' if pad.fill == 'replicate' else 'reflect'}'")
        else:
            self.node("Pad", [*inputs, self.constant(literal(pad.fill))])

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
        kind, attributes = onnx.operator(layer)
        self.node(kind, [self.last], attributes)

    def body(self) -> Body:
        nodes = [*self.lines[:-1], self.lines[-1].replace(f"['{self.last}']", "['y']")]
        return onnx.run_in_onnxruntime(onnx.model(nodes, ["y"], self.constants))


DIALECTS: dict[str, Callable[[int, str], NumPy]] = {
    "pytorch": PyTorch,
    "tensorflow": TensorFlow,
    "onnx": Onnx,
    "onnxruntime": Onnx,
    **dict.fromkeys(("opencv", "opencv5", "openvino", "caffe", "mnn"), NumPy),
}


def write(recipe: Recipe, layer: Layer, counts: tuple[int, ...], target: str) -> Body:
    """`layer` is the recipe's pool, and `counts` are the sizes of the result."""
    recipe, code, none = recipe.merged, DIALECTS[target](layer.rank, target), (0,) * layer.rank
    if recipe.fill:
        code.pad(recipe.fill)
    if recipe.absolute:
        code.absolute()
    if recipe.power != 1:
        code.power(repr(recipe.power))
    if any(recipe.skip):
        code.cut(recipe.skip, none)
    if recipe.pad:
        code.pad(recipe.pad)
    for number, cells in enumerate(recipe.gather):
        if cells:
            code.gather(number, str(list(cells)))
    code.pool(layer)
    if any(recipe.crop):
        code.cut(none, recipe.crop)
    if recipe.scale != 1:
        code.multiply(str(recipe.scale) if recipe.scale.denominator == 1 else f"({_factor(recipe.scale)})")
    for number, runs in enumerate(recipe.factors):
        if runs:
            code.multiply(code.along(number, _vector(runs)))
    if recipe.power != 1:
        code.power(f"1 / {recipe.power!r}")
    for patch in recipe.patches:
        code.where(code.along(patch.axis, _mask(patch, counts)), literal(patch.value))
    return code.body()


def _factor(factor: Fraction | str) -> str:
    return "np.nan" if isinstance(factor, str) else str(factor).replace("/", " / ")


def _vector(runs: Runs) -> str:
    factors, lengths = [factor for factor, _ in runs], [length for _, length in runs]
    return f"np.float32([{', '.join(map(_factor, factors))}])" + f".repeat({lengths})" * (max(lengths) > 1)


def _mask(patch: Patch, counts: tuple[int, ...]) -> str:
    return f"np.isin(np.arange({counts[patch.axis]}), {list(patch.windows)})"
