"""The shape, type and constant value of what flows through an ONNX graph.

ONNX's own inference does the work, on a copy in which each node that it would get wrong has a stand-in.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import onnx
from onnx import shape_inference

from poolviz.errors import PoolingError
from poolviz.models import onnx_file
from poolviz.models.onnx_file import FAILURES, OWN_DOMAINS, Dims, dims_of, graphs_in, is_pooling, nodes_in, text_of
from poolviz.models.onnx_folding import constant_of, fold
from poolviz.models.onnx_stand_ins import put_stand_in, put_unpooled_shape
from poolviz.plan.checks import is_sequence, quoted, read_shape, suggestion, whole

MOST_PASSES = 200  # each lets a padding that is worked out from a shape settle the next shape
Sizes = Mapping[str, int | Sequence[int]]


@dataclass(frozen=True)
class GraphScope:
    """What is known of the names that one graph can see. Two branches may use one name for two things."""

    shapes: ChainMap[str, Dims] = field(default_factory=ChainMap)
    types: ChainMap[str, int] = field(default_factory=ChainMap)
    constants: ChainMap[str, onnx.TensorProto] = field(default_factory=ChainMap)
    makers: ChainMap[str, onnx.NodeProto] = field(default_factory=ChainMap)
    depth: int = -1  # 0 is the main graph


class Site(NamedTuple):
    """A node, with the graph that holds it and what is known there."""

    node: onnx.NodeProto
    graph: onnx.GraphProto
    scope: GraphScope

    @property
    def input_shape(self) -> Dims | None:
        return self.scope.shapes.get(self.node.input[0]) if self.node.input else None

    @property
    def output_shape(self) -> Dims | None:
        return self.scope.shapes.get(self.node.output[0]) if self.node.output else None


def sites_in(opened: onnx.ModelProto, sizes: Sizes) -> list[Site]:
    """List every node in graph order. `sizes` has numbers for dynamic dimensions, or shapes for inputs, by name."""
    model = onnx_file.copy_of(opened)
    try:
        is_resized = fill_in(model, sizes)
        for node in nodes_in(model.graph):
            put_stand_in(node)
        forget_shapes(model, sizes, is_resized)
        if not any(each.domain == onnx_file.UNKNOWN_DOMAIN for each in model.opset_import):
            model.opset_import.add(domain=onnx_file.UNKNOWN_DOMAIN, version=1)
        for _ in range(MOST_PASSES):
            inferred = shape_inference.infer_shapes(model, data_prop=True)
            sites = list(_sites(opened.graph, inferred.graph, GraphScope()))
            if all(_is_settled(site) for site in sites if is_pooling(site.node)) or not _learn(model, sites):
                break
    except PoolingError:
        raise
    except FAILURES as error:
        raise PoolingError(f"The model is damaged: {text_of(str(error))}") from None
    return sites


def _sites(graph: onnx.GraphProto, inferred: onnx.GraphProto, outer: GraphScope) -> Iterator[Site]:
    values = (*inferred.output, *inferred.value_info, *inferred.input)
    constants = {tensor.name: tensor for tensor in inferred.initializer}
    constants |= {node.output[0]: tensor for node in inferred.node if (tensor := constant_of(node)) is not None}
    shapes: dict[str, Dims] = {name: tuple(tensor.dims) for name, tensor in constants.items()}
    types = {name: tensor.data_type for name, tensor in constants.items()}
    scope = GraphScope(
        outer.shapes.new_child(shapes | {each.name: dims for each in values if (dims := dims_of(each)) is not None}),
        outer.types.new_child(
            types | {each.name: kind for each in values if (kind := each.type.tensor_type.elem_type)}
        ),
        outer.constants.new_child(constants),
        outer.makers.new_child({name: node for node in graph.node for name in node.output}),
        outer.depth + 1,
    )
    for node, stand_in in zip(graph.node, inferred.node, strict=True):
        yield Site(node, graph, scope)
        for pair in zip(onnx_file.branches_of(node), onnx_file.branches_of(stand_in), strict=True):
            yield from _sites(*pair, scope)


def _is_settled(site: Site) -> bool:
    shapes = site.input_shape, site.output_shape
    return all(shape is not None and all(isinstance(size, int) for size in shape[1:]) for shape in shapes)


def _learn(model: onnx.ModelProto, sites: list[Site]) -> bool:
    """Replace the nodes whose results are now known, and say whether there were any."""
    has_learnt, opset = False, onnx_file.opset_of(model)
    for node, (_, _, scope) in zip(list(nodes_in(model.graph)), sites, strict=True):
        has_learnt |= put_unpooled_shape(node, scope.types) or fold(
            node, opset, scope.constants, scope.shapes, scope.makers
        )
    return has_learnt


def forget_shapes(model: onnx.ModelProto, sizes: Sizes, is_resized: bool) -> None:
    """Shapes saved in the file may be for another size. They are kept only where nothing else can give them."""
    nodes = () if is_resized else nodes_in(model.graph)
    foreign = {name for node in nodes if node.domain not in OWN_DOMAINS for name in node.output}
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


def fill_in(model: onnx.ModelProto, sizes: Sizes) -> bool:
    """Write `sizes` into a model's inputs. Return whether that changed a size which the file had fixed."""
    shapes, is_resized = onnx_file.input_shapes(model), False
    names = [*shapes, *onnx_file.dynamic_sizes(model)]
    for name in sizes.keys() - set(names):
        raise PoolingError(
            f"The model has no input or dynamic dimension {quoted(name)}. {suggestion(name, names or ['none'])}"
        )
    for value in onnx_file.inputs_of(model):
        name, old = text_of(value.name), dims_of(value)
        dims, given = old, sizes.get(name)
        if is_sequence(given):
            if old is not None and len(given) != len(old):
                raise PoolingError(f"{quoted(name)} has {len(old)} axes, not {len(given)}.")
            dims = read_shape(given)
            is_resized |= any(isinstance(a, int) and a != b for a, b in zip(old or (), dims, strict=False))
        elif given is not None and name not in (dims or ()):
            raise PoolingError(f"{quoted(name)} is an input, so it takes a whole shape.")
        if dims is not None:
            value.type.tensor_type.shape.ClearField("dim")
            for dim in (whole(dim, sizes[dim]) if isinstance(dim, str) and dim in sizes else dim for dim in dims):
                value.type.tensor_type.shape.dim.add(**{"dim_param" if isinstance(dim, str) else "dim_value": dim})
    return is_resized
