"""An ONNX file as a graph with shapes. Weights are dropped, and external data is never opened."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import onnx
from google.protobuf.message import Error as ProtobufError
from onnx import inliner, shape_inference

from poolviz.errors import PoolingError
from poolviz.plan.checks import is_sequence, quoted, read_shape, suggestion, whole

MOST_BYTES = 2**30
LARGEST_KEPT = 1024  # values: shapes and pads are smaller, and weights do not matter
OWN_DOMAINS = ("", "ai.onnx")
Dims = tuple[int | str, ...]  # a name stands for a size that is not known
Sizes = Mapping[str, int | Sequence[int]]
_FAILURES = (shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, ValueError, IndexError)


def check_length(length: int) -> None:
    """Refuse a model file by its size in bytes, before it is read."""
    if length > MOST_BYTES:
        raise PoolingError("The model is past the limit of 1 GB. Save its weights as external data.")


def open_model(content: bytes) -> onnx.ModelProto:
    """Parse an ONNX file's bytes, and drop its weights."""
    check_length(len(content))
    try:
        model = onnx.ModelProto.FromString(content)
    except (ProtobufError, RuntimeError):
        raise PoolingError("The file is damaged or cut off, or it is not an ONNX model.") from None
    if not model.ir_version or not model.graph.node:
        raise PoolingError("The file is not an ONNX model: it holds no graph.")
    if not opset_of(model):
        raise PoolingError("The model names no ONNX opset. It may be cut off.")
    for graph in graphs_in(model.graph):
        values = (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))
        for tensor in (*graph.initializer, *values):
            if math.prod(tensor.dims) > LARGEST_KEPT or tensor.data_location == tensor.EXTERNAL:
                tensor.CopyFrom(
                    onnx.TensorProto(
                        name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, data_location=tensor.EXTERNAL
                    )
                )
    try:
        # Through bytes, which lets go of the memory that held the weights.
        small = onnx.ModelProto.FromString(model.SerializeToString())
        return inliner.inline_local_functions(small) if small.functions else small
    except (*_FAILURES, ProtobufError) as error:
        raise PoolingError(f"The model is damaged: {str(error)[:200]}") from None


def opset_of(model: onnx.ModelProto) -> int:
    versions = [each.version for each in model.opset_import if each.domain in OWN_DOMAINS]
    return int(max(versions, default=model.ir_version < 3))


def nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """In graph order, with those of a branch or a loop where it stands."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for inner in (*[attribute.g] * attribute.HasField("g"), *attribute.graphs):
                yield from nodes_in(inner)


def graphs_in(graph: onnx.GraphProto) -> list[onnx.GraphProto]:
    attributes = [attribute for node in nodes_in(graph) for attribute in node.attribute]
    return [graph, *(inner for each in attributes for inner in (*[each.g] * each.HasField("g"), *each.graphs))]


def _dims(value: onnx.ValueInfoProto) -> Dims | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return tuple(
        dim.dim_value if dim.dim_value > 0 else text_of(dim.dim_param) or f"{text_of(value.name)}[{axis}]"
        for axis, dim in enumerate(tensor.shape.dim)
    )


def text_of(name: str | bytes) -> str:
    """A name from the file, which may be any bytes, as one line."""
    text = name.decode(errors="replace") if isinstance(name, bytes) else name
    return "".join(character if character.isprintable() else "�" for character in text[:300])


def _inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def input_shapes(model: onnx.ModelProto) -> dict[str, Dims | None]:
    return {text_of(value.name): _dims(value) for value in _inputs(model)}


@dataclass(frozen=True)
class Graph:
    nodes: list[onnx.NodeProto]
    shapes: dict[str, Dims]
    constants: dict[str, onnx.TensorProto]
    opset: int
    producer: str


def with_shapes(opened: onnx.ModelProto, sizes: Sizes) -> Graph:
    """`sizes` has numbers for dynamic dimensions, or whole shapes for inputs, by name."""
    model = onnx.ModelProto()
    model.CopyFrom(opened)
    _fill_in(model, sizes)
    # Shapes saved in the file may be for another size. They are kept only where nothing else can give them.
    foreign = {name for node in nodes_in(model.graph) if node.domain not in OWN_DOMAINS for name in node.output}
    for graph in graphs_in(model.graph):
        kept = [value for value in graph.value_info if value.name in foreign]
        del graph.value_info[:]
        graph.value_info.extend(kept)
        for value in (*graph.value_info, *graph.output):
            for dim in value.type.tensor_type.shape.dim if value.name in foreign else ():
                if isinstance(size := sizes.get(dim.dim_param), int):
                    dim.dim_value = size
            if value.name not in foreign and value.type.tensor_type.HasField("shape"):
                value.type.tensor_type.ClearField("shape")
    try:
        model = shape_inference.infer_shapes(model, data_prop=True)
    except (*_FAILURES, ProtobufError) as error:
        raise PoolingError(f"The model is damaged: {text_of(str(error))}") from None
    graphs, nodes = graphs_in(model.graph), list(nodes_in(model.graph))
    values = [value for graph in graphs for value in (*graph.output, *graph.value_info, *graph.input)]
    constants = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
    shapes = {name: tuple(tensor.dims) for name, tensor in constants.items()}
    shapes |= {value.name: dims for value in values if (dims := _dims(value)) is not None}
    return Graph(nodes, shapes, constants, opset_of(model), text_of(model.producer_name))


def _fill_in(model: onnx.ModelProto, sizes: Sizes) -> None:
    shapes = input_shapes(model)
    names = [*shapes, *dict.fromkeys(dim for dims in shapes.values() for dim in dims or () if isinstance(dim, str))]
    for name in sizes.keys() - set(names):
        raise PoolingError(
            f"The model has no input or dynamic dimension {quoted(name)}. {suggestion(name, names or ['none'])}"
        )
    for value, (name, dims) in zip(_inputs(model), shapes.items(), strict=False):
        given = sizes.get(name)
        if is_sequence(given):
            if dims is not None and len(given) != len(dims):
                raise PoolingError(f"{quoted(name)} has {len(dims)} axes, not {len(given)}.")
            dims = read_shape(given)
        elif given is not None and name not in (dims or ()):
            raise PoolingError(f"{quoted(name)} is an input, so it takes a whole shape.")
        if dims is not None:
            value.type.tensor_type.shape.ClearField("dim")
            for dim in (whole(dim, sizes[dim]) if isinstance(dim, str) and dim in sizes else dim for dim in dims):
                value.type.tensor_type.shape.dim.add(**{"dim_param" if isinstance(dim, str) else "dim_value": dim})
