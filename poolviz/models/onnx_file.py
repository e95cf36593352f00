"""An ONNX file as one graph. Weights are dropped, and external data is never opened."""

import math
from collections.abc import Iterator

import onnx
from google.protobuf.message import Error as ProtobufError
from onnx import defs, inliner, shape_inference

from poolviz.errors import PoolingError
from poolviz.models.model_formats import check_length, refuse_other_format

LARGEST_KEPT = 1024  # values: shapes and pads are smaller, and weights do not matter
OWN_DOMAINS = ("", "ai.onnx")
UNKNOWN_DOMAIN = "poolviz.unknown"  # for a node of a function, which the model's opset would read otherwise
FROM_FUNCTION = "poolviz: from a local function of opset "
_ONNX_ERRORS = (shape_inference.InferenceError, onnx.checker.ValidationError, defs.SchemaError)
FAILURES = (*_ONNX_ERRORS, ProtobufError, RuntimeError, ValueError, IndexError, TypeError)
Dims = tuple[int | str, ...]  # a name stands for a size that is not known


def parse_model(content: bytes, name: str = "") -> onnx.ModelProto:
    """Parse an ONNX file's bytes. A file of another format is refused by name."""
    check_length(len(content))
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(content)
    except (ProtobufError, RuntimeError):
        refuse_other_format(content, name)
        raise PoolingError("The file is not an ONNX model, or it is damaged or cut off.") from None
    if not model.ir_version or not model.graph.node:
        refuse_other_format(content, name)
        raise PoolingError("The file is not an ONNX model: it holds no graph.")
    if not opset_of(model):
        refuse_other_format(content, name)
        raise PoolingError("The model names no ONNX opset. It may be cut off.")
    return model


def open_model(content: bytes, name: str = "") -> onnx.ModelProto:
    """Parse an ONNX file's bytes, drop its weights, and put each local function's nodes where it is called."""
    return inlined(without_weights(parse_model(content, name)))


def without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Empty a model's large and external tensors, and return a light copy of it."""
    for tensor in tensors_in(model):
        if math.prod(tensor.dims) > LARGEST_KEPT or tensor.data_location == tensor.EXTERNAL:
            kept = {field: getattr(tensor, field) for field in ("name", "dims", "data_type", "external_data")}
            tensor.CopyFrom(onnx.TensorProto(**kept, data_location=tensor.EXTERNAL))
    return copy_of(model)


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    """Copy a model through its bytes, which leaves behind the memory of what was dropped from it."""
    copy: onnx.ModelProto = onnx.ModelProto.FromString(model.SerializeToString())
    return copy


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return the model with no local function. The nodes that come from one are marked in their `doc_string`.

    ONNX inlines only functions of the model's own opsets, so the others are changed to claim those.
    """
    if not model.functions:
        return model
    versions, opset = {each.domain: each.version for each in model.opset_import}, opset_of(model)
    try:
        for function in model.functions:
            own = max((each.version for each in function.opset_import if each.domain in OWN_DOMAINS), default=opset)
            for node in nodes_in(function):
                node.doc_string = f"{FROM_FUNCTION}{own}\n{text_of(node.doc_string)}"
                if node.domain in OWN_DOMAINS and not is_pooling(node) and not _reads_alike(node, own, opset):
                    node.domain = UNKNOWN_DOMAIN
            for each in function.opset_import:
                each.version = opset if each.domain in OWN_DOMAINS else versions.setdefault(each.domain, each.version)
        return inliner.inline_local_functions(model)
    except FAILURES as error:
        raise PoolingError(f"The model is damaged: {text_of(str(error))}") from None


def _reads_alike(node: onnx.NodeProto, own: int, other: int) -> bool:
    """Whether two opsets give an operator the same attributes and defaults, and take the node's inputs."""
    if own == other or not (defs.has(node.op_type, own) and defs.has(node.op_type, other)):
        return own == other
    ours, theirs = (defs.get_schema(node.op_type, each) for each in (own, other))
    shared = ours.attributes.keys() & theirs.attributes.keys()
    return (
        all(each.name in theirs.attributes for each in node.attribute)
        and all(ours.attributes[name].default_value == theirs.attributes[name].default_value for name in shared)
        and theirs.min_input <= len(node.input) <= theirs.max_input
    )


def function_opset(node: onnx.NodeProto) -> int | None:
    """The opset of the local function that a node came from, if it came from one."""
    first = node.doc_string.partition("\n")[0] if isinstance(node.doc_string, str) else ""
    number = first.removeprefix(FROM_FUNCTION)
    return int(number) if number != first and number.isdecimal() and len(number) < 9 else None


def is_pooling(node: onnx.NodeProto) -> bool:
    """Whether a node pools or unpools, in any domain. PyTorch's ATen node names its operator in an attribute."""
    names = [node.op_type, *(each.s for each in node.attribute if each.name == "operator")]
    return any(word in text_of(name).lower().replace("_", "") for name in names for word in ("pool", "roialign"))


def opset_of(model: onnx.ModelProto) -> int:
    """The version of ONNX's own operators that a model uses, or 0."""
    versions = [each.version for each in model.opset_import if each.domain in OWN_DOMAINS]
    return int(max(versions, default=model.ir_version < 3))


def branches_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    """The graphs in a node's attributes, as If and Loop have."""
    return [inner for each in node.attribute for inner in ([each.g] if each.HasField("g") else each.graphs)]


def nodes_in(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
    """Yield the nodes in graph order, with those of a branch or a loop where it stands."""
    for node in graph.node:
        yield node
        for inner in branches_of(node):
            yield from nodes_in(inner)


def graphs_in(graph: onnx.GraphProto) -> list[onnx.GraphProto]:
    """List a graph and all those inside it."""
    return [graph, *(inner for node in nodes_in(graph) for inner in branches_of(node))]


def tensors_in(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    """List a model's initializers, and the tensors in its nodes' attributes."""
    nodes = [node for body in (model.graph, *model.functions) for node in nodes_in(body)]
    graphs = [model.graph, *(inner for node in nodes for inner in branches_of(node))]
    held = [attribute.t for node in nodes for attribute in node.attribute if attribute.HasField("t")]
    return [*(tensor for graph in graphs for tensor in graph.initializer), *held]


def dims_of(value: onnx.ValueInfoProto) -> Dims | None:
    """A value's declared shape. A dimension with neither a size nor a name is called after its place."""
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


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """List a model's inputs, less those that are weights."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def input_shapes(model: onnx.ModelProto) -> dict[str, Dims | None]:
    """The declared shape of each input, by name."""
    return {text_of(value.name): dims_of(value) for value in inputs_of(model)}


def dynamic_sizes(model: onnx.ModelProto) -> dict[str, bool]:
    """Each dynamic dimension of the inputs, and whether it only ever comes first, as a batch does."""
    found: dict[str, bool] = {}
    for dims in input_shapes(model).values():
        for axis, dim in enumerate(dims or ()):
            if isinstance(dim, str):
                found[dim] = found.get(dim, True) and axis == 0
    return found
