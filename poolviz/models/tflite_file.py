"""The pooling operators of a .tflite file, held against the other runtimes that read one."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import tflite

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS, framework_named
from poolviz.frameworks.importer import ASSUMED, Imported
from poolviz.models.findings import Expected, Finding, judged, plan_of
from poolviz.models.model_formats import check_length
from poolviz.models.onnx_file import Dims, text_of
from poolviz.models.report import Audit, AuditedNode, PadNode
from poolviz.plan.options import Options, read_options

OWN = "litert"
RUNTIMES = (OWN, *(name for name, each in FRAMEWORKS.items() if each.importer and each.importer.read_tflite))
MOST_AXES = 16
_OPS = {"MAX_POOL_2D": "max", "AVERAGE_POOL_2D": "avg", "L2_POOL_2D": "lp"}
_TYPES = {number: name.lower() for name, number in vars(tflite.TensorType).items() if name.isupper()}
_ACTIVATIONS = {number: name for name, number in vars(tflite.ActivationFunctionType).items() if name.isupper()}


class TflitePool(NamedTuple):
    """An operator as the file has it, with no findings yet."""

    node: AuditedNode
    dtype: str


@dataclass(frozen=True)
class TfliteModel:
    """What an audit needs of a .tflite file."""

    pools: tuple[TflitePool, ...]
    reductions: tuple[Dims, ...]


def open_tflite(content: bytes) -> TfliteModel:
    """Read the pooling operators of every subgraph, through the format's published schema."""
    check_length(len(content))
    pools, reductions = [], []
    try:
        model = tflite.Model.GetRootAs(content)
        for graph, operator, kind, makers in _operators(model, most=len(content) // 8):
            if kind in ("MEAN", "REDUCE_MAX"):
                reductions.append(_dims(graph.Tensors(operator.Inputs(0))))
            elif any(word in kind.lower().replace("_", "") for word in ("pool", "roialign", "reducewindow")):
                pools.append(_pool(model, graph, operator, kind, makers))
    except (struct.error, IndexError, TypeError, ValueError, AttributeError, OverflowError):
        raise PoolingError("The .tflite file is damaged or cut off.") from None
    return TfliteModel(tuple(pools), tuple(reductions))


def _operators(model: Any, most: int) -> Iterator[tuple[Any, Any, str, Mapping[int, tuple[Any, str]]]]:
    """Offsets in a damaged file can repeat, so no more are read than the file has room for."""
    if not 0 < model.SubgraphsLength() <= most:
        raise IndexError
    for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
        makers: dict[int, tuple[Any, str]] = {}
        if (most := most - graph.OperatorsLength()) < 0:
            raise IndexError
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            if operator.OpcodeIndex() >= model.OperatorCodesLength():
                raise IndexError
            code = model.OperatorCodes(operator.OpcodeIndex())
            kind = text_of(code.CustomCode() or tflite.BUILTIN_OPCODE2NAME.get(code.BuiltinCode(), ""))
            yield graph, operator, kind, makers
            makers[operator.Outputs(0)] = operator, kind


def _dims(tensor: Any) -> Dims:
    """The file gives 1 for a dynamic size, and only the signature says that it is open."""
    count, read = tensor.ShapeSignatureLength(), tensor.ShapeSignature
    if not count:
        count, read = tensor.ShapeLength(), tensor.Shape
    return tuple(size if size > 0 else "?" for size in map(read, range(min(count, MOST_AXES))))


def _pool(model: Any, graph: Any, operator: Any, kind: str, makers: Mapping[int, tuple[Any, str]]) -> TflitePool:
    before, after = graph.Tensors(operator.Inputs(0)), graph.Tensors(operator.Outputs(0))
    pad = _pad(model, graph, *makers[operator.Inputs(0)]) if operator.Inputs(0) in makers else None
    node = AuditedNode(text_of(after.Name() or kind), kind, _dims(before), _dims(after), pad=pad)
    try:
        if kind not in _OPS or operator.BuiltinOptionsType() != tflite.BuiltinOptions.Pool2DOptions:
            raise NotModelled(f"{kind} is not one of LiteRT's own pooling operators.")
        given, table = tflite.Pool2DOptions(), operator.BuiltinOptions()
        given.Init(table.Bytes, table.Pos)
        keywords: dict[str, object] = {"op": _OPS[kind], "framework": OWN, "layout": "channels_last"}
        keywords |= {
            "kernel": (given.FilterHeight(), given.FilterWidth()),
            "stride": (given.StrideH(), given.StrideW()),
        }
        keywords |= {"padding": {tflite.Padding.SAME: "same", tflite.Padding.VALID: "valid"}.get(given.Padding(), "?")}
        layer = read_options(keywords | {"count_include_pad": False if _OPS[kind] == "avg" else None})
        fused = given.FusedActivationFunction()
        notes = (
            [f"The activation {_ACTIVATIONS.get(fused, fused)} is fused into it, and was not checked."] if fused else []
        )
        node = replace(node, layer=layer, notes=(*(pad.notes_for(layer) if pad else ()), *notes))
    except PoolingError as error:
        node = replace(node, unchecked=f"Not checked. {error}")
    return TflitePool(node, _TYPES.get(before.Type(), "unknown"))


def _pad(model: Any, graph: Any, operator: Any, kind: str) -> PadNode | None:
    """PAD fills with zeros. The value of PADV2, and a mirror's kind, are left unsaid."""
    if kind not in ("PAD", "PADV2", "MIRROR_PAD"):
        return None
    amounts, widths = graph.Tensors(operator.Inputs(1)), None
    buffer = model.Buffers(amounts.Buffer())
    if amounts.Type() == tflite.TensorType.INT32 and buffer.DataLength() == 32:
        batch, rows, columns, channels = map(tuple, buffer.DataAsNumpy().view("<i4").reshape(4, 2).tolist())
        widths = batch, channels, rows, columns
    return PadNode(text_of(graph.Tensors(operator.Outputs(0)).Name() or kind), widths, 0.0 if kind == "PAD" else None)


def audit_tflite(
    model: TfliteModel, sizes: Mapping[str, object], targets: tuple[str, ...], also: tuple[str, ...]
) -> Audit:
    """Hold each pool against LiteRT's own kernels, in `targets` or else in every runtime that reads the format."""
    if sizes:
        raise PoolingError(
            "The sizes in a .tflite file cannot be filled in. Convert the model with a fixed input size."
        )
    names = tuple(dict.fromkeys((*(targets or RUNTIMES), *also)))
    audit = Audit(_audited(pool, names) for pool in model.pools)
    audit.targets, audit.reference, audit.reductions = names, framework_named(OWN).title, model.reductions
    return audit


def _audited(pool: TflitePool, targets: tuple[str, ...]) -> AuditedNode:
    node, dims = pool.node, pool.node.input_shape or ()
    if node.layer is None:
        return node
    try:
        if len(dims) != 4 or "?" in dims[1:3]:
            raise PoolingError("Its input's size is not known. Convert the model with a fixed input size.")
        if pool.dtype not in (("float32",) if node.layer.traits.has_power else ("float32", "int8", "uint8", "int16")):
            raise NotModelled(f"What LiteRT does with a {node.op_type} of type {pool.dtype} is not modelled.")
        shape = tuple(size if isinstance(size, int) else 1 for size in dims)
        expected = Expected(node.layer, plan_of(shape, Imported(node.layer)))
        findings = {target: _finding(target, expected, pool.dtype) for target in targets}
    except PoolingError as error:
        return replace(node, unchecked=f"Not checked. {error}")
    return replace(node, findings=findings, plan=expected.plan)


def _finding(target: str, expected: Expected, dtype: str) -> Finding:
    framework = framework_named(target)
    importer = framework.importer if framework.importer and framework.importer.read_tflite else ASSUMED
    evidence = framework.evidence if target == OWN else importer.evidence
    read = importer.read_tflite or Imported
    options: Options = replace(expected.options, framework=target)
    finding = judged(target, options, expected, partial(read, options), evidence)
    if target != OWN and dtype != "float32" and finding.verdict == "same":
        sentence = f"The windows agree. How {framework.title} works with {dtype} is not modelled."
        return finding._replace(verdict="unknown", sentence=sentence, plan=None)
    return finding
