"""Put new nodes into an ONNX model, leave the rest as it is, and save it beside its weights."""

import contextlib
import filecmp
import mmap
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from onnx import helper

from poolviz.errors import PoolingError
from poolviz.io.saving import is_stream, saving
from poolviz.models import onnx_file
from poolviz.models.onnx_file import graphs_in, nodes_in, text_of
from poolviz.models.onnx_shapes import Sizes, fill_in, sites_in
from poolviz.plan.checks import quoted


class Replacement(NamedTuple):
    """The nodes that take the place of one, which is known by its place in graph order."""

    place: int
    nodes: tuple[onnx.NodeProto, ...]
    constants: tuple[onnx.TensorProto, ...]


class Edits(NamedTuple):
    """All that a repair does to a model."""

    replacements: tuple[Replacement, ...] = ()
    inlines: bool = False
    sizes: Sizes | None = None  # to fix in its inputs


def edited(content: bytes, edits: Edits) -> bytes:
    """Apply edits to an ONNX file. Tensors are passed on as they are, so external ones are never opened."""
    if edits == Edits():
        return content
    model = onnx_file.parse_model(content)
    model = onnx_file.inlined(model) if edits.inlines else model
    apply(model, edits)
    return bytes(model.SerializeToString())


def apply(model: onnx.ModelProto, edits: Edits) -> None:
    """Change a model, whose functions are already inline if they have to be."""
    places = list(_places(model.graph))
    for place, nodes, constants in reversed(edits.replacements):
        graph, index = places[place]
        graph.node[index].CopyFrom(nodes[-1])
        for node in reversed(nodes[:-1]):
            graph.node.insert(index, node)
        model.graph.initializer.extend(constants)
        if model.ir_version < 4:  # where every initializer is an input too
            model.graph.input.extend(
                helper.make_tensor_value_info(c.name, c.data_type, list(c.dims)) for c in constants
            )
    for node in nodes_in(model.graph):
        if onnx_file.function_opset(node) is not None:
            node.doc_string = node.doc_string.partition("\n")[2]
    if edits.sizes:
        fill_in(model, edits.sizes)
    _correct_declared_shapes(model)


def _places(graph: onnx.GraphProto) -> Iterator[tuple[onnx.GraphProto, int]]:
    for index, node in enumerate(graph.node):
        yield graph, index
        for inner in onnx_file.branches_of(node):
            yield from _places(inner)


def _correct_declared_shapes(model: onnx.ModelProto) -> None:
    """An exporter may have declared sizes by the rule that ONNX has since corrected, and runtimes trust them."""
    light = onnx_file.without_weights(onnx_file.copy_of(model))
    for (graph, index), site in zip(_places(model.graph), sites_in(light, {}), strict=True):
        for value in () if index else (*graph.value_info, *graph.output):
            for dim, size in zip(value.type.tensor_type.shape.dim, site.scope.shapes.get(value.name, ()), strict=False):
                if dim.dim_value > 0 and isinstance(size, int):
                    dim.dim_value = size


def names_in(model: onnx.ModelProto) -> set[str]:
    """Every name of a node or a value."""
    graphs = graphs_in(model.graph)
    values = {each.name for graph in graphs for each in (*graph.input, *graph.value_info, *graph.initializer)}
    return values | {name for node in nodes_in(model.graph) for name in (node.name, *node.output)}


def weight_files(model: onnx.ModelProto) -> tuple[str, ...]:
    """The files that hold a model's external tensors, as the model names them."""
    tensors = (each for each in onnx_file.tensors_in(model) if each.data_location == each.EXTERNAL)
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return tuple(dict.fromkeys(text_of(entry.value) for entry in entries if entry.key == "location"))


def save_model(path: Path, content: bytes, original: Path | None, weights: Sequence[str]) -> None:
    """Write a model whole, and never over its original. In another folder, it gets a copy of its weight files."""
    folder, home = path.parent, original.parent if original else path.parent
    for kept in filter(None, (original, *(each / name for name in weights for each in (home, folder)))):
        if os.path.realpath(kept) == os.path.realpath(path) or (
            kept.exists() and path.exists() and kept.samefile(path)
        ):
            raise PoolingError(f"{path} is the model that was repaired, or holds its weights. Choose another name.")
    with contextlib.ExitStack() as files:
        contents: dict[Path, Any] = {}
        is_elsewhere = folder.is_dir() and os.path.realpath(folder) != os.path.realpath(home) and not is_stream(path)
        for name in weights if is_elsewhere else ():
            old, new = home / name, folder / name
            if not (old.resolve().is_relative_to(home.resolve()) and new.resolve().is_relative_to(folder.resolve())):
                raise PoolingError(f"The weights in {quoted(name)} lie outside the model's folder. Save it in {home}.")
            if new.exists() and old.is_file() and not filecmp.cmp(old, new, shallow=False):
                raise PoolingError(f"The model keeps its weights in {quoted(name)}, and {new} is another file.")
            if old.is_file() and old.stat().st_size and not new.exists():
                new.parent.mkdir(parents=True, exist_ok=True)
                number = files.enter_context(old.open("rb")).fileno()
                contents[new] = files.enter_context(mmap.mmap(number, 0, access=mmap.ACCESS_READ))
        with saving(contents | {path: content}):
            pass
