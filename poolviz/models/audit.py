"""Every pooling node of a model file, held against the runtimes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import onnx

from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS, framework_named
from poolviz.frameworks.importer import OnnxNode
from poolviz.models import onnx_file, onnx_nodes
from poolviz.models.findings import Finding, expected_of, inference_note, onnx_finding
from poolviz.models.model_formats import check_length, is_tflite, refuse_other_format
from poolviz.models.onnx_file import Dims, text_of
from poolviz.models.onnx_nodes import NodeReader
from poolviz.models.onnx_shapes import Site, Sizes, sites_in
from poolviz.models.report import Audit, AuditedNode
from poolviz.models.source import check_source, with_source
from poolviz.models.tflite_file import TfliteModel, audit_tflite, open_tflite
from poolviz.plan.steps import listed

RUNTIMES = tuple(name for name, framework in FRAMEWORKS.items() if framework.importer)
_NO_SIZE = "Its input's size is not known."
Model = onnx.ModelProto | TfliteModel


def read_model_file(path: str | os.PathLike[str]) -> bytes:
    """Read a model file, unless it is too large, or is a folder as some formats are."""
    if (path := Path(path)).is_dir():
        refuse_other_format(b"", "saved_model.pb" if (path / "saved_model.pb").exists() else path.name)
    check_length(path.stat().st_size)
    return path.read_bytes()


def open_any_model(content: bytes, name: str = "") -> Model:
    """Open an ONNX or .tflite model, without its weights. Any other format is refused by name."""
    return open_tflite(content) if is_tflite(content) else onnx_file.open_model(content, name)


def target_names(targets: str | Sequence[str] | None) -> tuple[str, ...]:
    """The frameworks' own names for one target or several."""
    names = [targets] if isinstance(targets, str) else targets or ()
    return tuple(dict.fromkeys(framework_named(name).name for name in names))


def audit_file(
    path: str | os.PathLike[str], sizes: Sizes, targets: Sequence[str] | None, source: object, also: Sequence[str] = ()
) -> Audit:
    """Audit a model file, and compare it with `source` if that is given. Its input fills in the file's sizes."""
    model = open_any_model(read_model_file(path), os.fspath(path))
    if source is None:
        return audit_model(model, sizes, targets, also)
    trace = check_source(source)
    shapes = {} if sizes or isinstance(model, TfliteModel) else onnx_file.input_shapes(model)
    for dims in shapes.values() if len(shapes) == 1 else ():
        pairs = list(zip(dims or (), trace.input_shape or (), strict=False))
        if len(pairs) == len(dims or ()) and all(isinstance(dim, str) or dim == size for dim, size in pairs[1:]):
            sizes = {dim: size for dim, size in pairs if isinstance(dim, str) and isinstance(size, int)}
    return with_source(audit_model(model, sizes, targets, also), trace)


def audit_model(
    model: Model, sizes: Sizes, targets: str | Sequence[str] | None = None, also: Sequence[str] = ()
) -> Audit:
    """Hold each pooling node against `targets`, or else against every runtime that reads the format, and `also`."""
    if isinstance(model, TfliteModel):
        return audit_tflite(model, sizes, target_names(targets), target_names(also))
    names, sites = target_names([*(target_names(targets) or RUNTIMES), *also]), sites_in(model, sizes)
    reader, open_sizes = NodeReader(model), needed_sizes(model, sizes)
    audit = Audit(_audited(site, reader, names, open_sizes) for site in sites if onnx_file.is_pooling(site.node))
    audit.opset, audit.targets = reader.opset, names
    audit.needs = open_sizes if any(_NO_SIZE in node.unchecked for node in audit) else {}
    reducing = (site for site in sites if site.node.op_type in ("ReduceMean", "ReduceMax"))
    audit.reductions = tuple(site.input_shape for site in reducing if site.input_shape)
    return audit


def needed_sizes(model: onnx.ModelProto, sizes: Sizes) -> dict[str, str]:
    """What `sizes` leaves open, each with an example of its value. A batch is listed only if nothing else is open."""
    shapes = onnx_file.input_shapes(model)
    given = {*sizes, *(dim for name, dims in shapes.items() if name in sizes for dim in dims or ())}
    is_batch = {name: each for name, each in onnx_file.dynamic_sizes(model).items() if name not in given}
    needed = {name: "224" for name in is_batch if not is_batch[name]}
    needed |= {name: "1x3x224x224" for name, dims in shapes.items() if dims is None and name not in given}
    return needed or dict.fromkeys(is_batch, "1")


def _audited(site: Site, reader: NodeReader, targets: tuple[str, ...], open_sizes: dict[str, str]) -> AuditedNode:
    name, kind = onnx_nodes.name_of(site.node), text_of(site.node.op_type)
    result = AuditedNode(name, kind, site.input_shape, site.output_shape, pad=onnx_nodes.pad_before(site))
    try:
        node, dims = reader.read(site), onnx_nodes.channels_first(site)
        layer = replace(node.options, layout="channels_last") if node.is_channels_last else node.options
        result = replace(result, layer=None if node.is_unpooling else layer)
        if dims is None or not all(isinstance(size, int) for size in dims[2:]):
            advice = f" Fill in {listed(open_sizes)}." if open_sizes else ""
            raise PoolingError(_NO_SIZE + advice)
        if node.is_unpooling:
            onnx_nodes.check_pairing(site, node)
        findings = {target: _for_any_open_size(node, dims, target) for target in targets}
        plan = None if node.is_unpooling else expected_of(node).plan
    except PoolingError as error:
        return replace(result, unchecked=f"Not checked. {error}")
    notes = (*(result.pad.notes_for(layer) if result.pad and plan else ()), *_notes(node))
    if plan and node.is_channels_last:
        plan = replace(plan, layout=replace(plan.layout, channels_last=True))
    return replace(result, findings=findings, notes=notes, plan=plan)


def _for_any_open_size(node: OnnxNode, dims: Dims, target: str) -> Finding:
    """A batch or a channel count that is not known may change a runtime's answer, so two are tried."""
    finding = onnx_finding(node, target)
    others = (size if isinstance(size, int) else other for size, other in zip(dims, (2, 16), strict=False))
    other = onnx_finding(node._replace(shape=(*others, *node.spatial)), target)
    if other.verdict == finding.verdict:
        return finding
    sentence = f"It depends on the batch or the channels, which are not known. {other.sentence or finding.sentence}"
    return finding._replace(verdict="unknown", sentence=sentence, plan=None)


def _notes(node: OnnxNode) -> list[str]:
    notes = [f"It is not valid ONNX: {node.invalid}."] if node.invalid else []
    if node.is_unpooling:
        return notes
    options, plan = node.options, expected_of(node).plan
    notes += filter(None, [inference_note(node)])
    if node.is_quantised:
        notes.append("Its windows and divisors were checked, but not how it rounds to whole numbers.")
    if options.is_regions:
        notes.append("Boxes come with the data, so two sample boxes were used.")
    if options.aligned is False:
        notes.append("It samples half a pixel away from aligned=True, as Detectron2 has it. Before opset 16, all do.")
    return [*notes, plan.unknown] if plan.unknown else notes
