"""Every pooling node of an ONNX model, held against the runtimes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import onnx

from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.words import options_in_words
from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS, any_plan, framework_named, with_layout
from poolviz.frameworks.importer import ASSUMED, Imported, OnnxNode
from poolviz.models import onnx_nodes
from poolviz.models.onnx_file import Dims, Graph, Sizes, input_shapes, text_of, with_shapes
from poolviz.models.onnx_nodes import PadNode
from poolviz.plan import rules
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import counted, listed, times

ONLY_POOLING = "Only pooling was checked: other operators can differ too."
RUNTIMES = tuple(name for name, framework in FRAMEWORKS.items() if framework.importer)
_LEVELS = ("run", "read", "inferred")


class Finding(NamedTuple):
    """What one runtime does with a node."""

    target: str
    verdict: Literal["same", "shape", "values", "refuses", "unknown"]
    sentence: str
    evidence: Evidence
    options: Options  # as imported
    plan: AnyPlan | None = None

    @property
    def differs(self) -> bool:
        return self.verdict in ("shape", "values", "refuses")

    def as_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "sentence": self.sentence, "evidence": self.evidence._asdict()}


@dataclass(frozen=True)
class AuditedNode:
    """A size that is not known is a name, and a shape that is not known is None."""

    name: str
    op_type: str
    input_shape: Dims | None
    output_shape: Dims | None
    layer: Options | None = field(default=None, repr=False)
    pad: PadNode | None = None
    findings: dict[str, Finding] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    unchecked: str = ""  # why there are no findings

    @property
    def options(self) -> dict[str, Any]:
        """Keywords for `pool`."""
        if self.layer is None:
            return {}
        return (self.layer if self.unchecked else with_layout(self.sized_input, self.layer)).keywords()

    @property
    def sized_input(self) -> tuple[int, ...]:
        """The batch and the channels change no rule, so 1 stands in for them where they are not known."""
        return tuple(size if isinstance(size, int) else 1 for size in self.input_shape or ())

    @property
    def shapes(self) -> str:
        return " → ".join("?" if shape is None else times(shape) for shape in (self.input_shape, self.output_shape))

    @property
    def description(self) -> str:
        if self.layer is None:
            return self.op_type
        if self.layer.is_regions:
            return f"{op_title(self.layer.op)}, scale {self.layer.spatial_scale:g}"
        words = options_in_words(replace(self.layer, framework="textbook"))
        return words[0].upper() + words[1:]

    def as_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("name", "op_type", "input_shape", "output_shape", "notes")}
        options = {name: value for name, value in self.options.items() if name != "rois"}
        findings = {target: finding.as_dict() for target, finding in self.findings.items()}
        return facts | {
            "options": options,
            "pad": self.pad and str(self.pad),
            "findings": findings,
            "unchecked": self.unchecked,
        }


class Audit(list[AuditedNode]):
    """The pooling nodes, in graph order. `str()` gives the report."""

    opset: int
    targets: tuple[str, ...]

    @property
    def verdict(self) -> str:
        if not self:
            return "This model has no pooling node."
        faulty = sum(any(each.differs for each in node.findings.values()) for node in self)
        unchecked = sum(
            bool(node.unchecked) or any(f.verdict == "unknown" for f in node.findings.values()) for node in self
        )
        nodes = counted(len(self), "pooling node")
        rest = f" {unchecked} could not be fully checked." if unchecked else ""
        if faulty:
            return f"Some runtime departs from the specification in {faulty} of {nodes}.{rest}"
        return f"No difference was found in {nodes}.{rest} {ONLY_POOLING}"

    def as_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "opset": self.opset, "nodes": [node.as_dict() for node in self]}

    def __str__(self) -> str:
        lines = [self.verdict]
        for node in self:
            lines += ["", f"{node.name}: {node.description}", f"  {node.shapes}"]
            lines += [f"  {text}" for text in (node.pad, *node.notes, node.unchecked) if text]
            lines += [
                f"  {f.target} ({f.evidence.level}): {f.sentence}"
                for f in node.findings.values()
                if f.verdict != "same"
            ]
        return "\n".join(lines)

    __repr__ = __str__


def audit_model(model: onnx.ModelProto, sizes: Sizes, targets: Sequence[str] | None = None) -> Audit:
    """Hold each pooling node against `targets`, or else against every runtime that imports ONNX."""
    names = tuple(dict.fromkeys(framework_named(name).name for name in targets or RUNTIMES))
    graph = with_shapes(model, sizes)
    makers = {name: node for node in graph.nodes for name in node.output}
    dynamic = [name for name in dynamic_sizes(model) if name not in sizes]
    audit = Audit(_audited(node, graph, makers, names, dynamic) for node in graph.nodes if onnx_nodes.is_pooling(node))
    audit.opset, audit.targets = graph.opset, names
    return audit


def dynamic_sizes(model: onnx.ModelProto) -> dict[str, int]:
    """Each dynamic dimension of the inputs, and the first axis that has it."""
    found: dict[str, int] = {}
    for dims in input_shapes(model).values():
        for axis, dim in enumerate(dims or ()):
            if isinstance(dim, str):
                found.setdefault(dim, axis)
    return found


def _audited(
    node: onnx.NodeProto, graph: Graph, makers: dict[str, onnx.NodeProto], targets: tuple[str, ...], dynamic: list[str]
) -> AuditedNode:
    before, after = (graph.shapes.get(names[0]) if names else None for names in (node.input, node.output))
    pad = onnx_nodes.pad_before(node, graph, makers, len(before or ()))
    name = text_of(node.name or next(iter(node.output), node.op_type))
    result = AuditedNode(name, text_of(node.op_type), before, after, pad=pad)
    try:
        options = onnx_nodes.options_of(node, graph.opset, result.sized_input[2:] or (1, 1))
        result = replace(result, layer=options)
        if before is None or not all(isinstance(size, int) for size in before[2:]):
            raise PoolingError("Its input's size is not known." + (f" Fill in {listed(dynamic)}." if dynamic else ""))
        if len(before) < 3:
            raise PoolingError(f"Its input has {len(before)} axes, and ONNX pools at least three.")
        given = frozenset(each.name for each in node.attribute)
        imported = OnnxNode(options, given, graph.producer, graph.opset, result.sized_input[1], result.sized_input[2:])
        findings, notes = _findings(result.sized_input, imported, targets)
    except PoolingError as error:
        return replace(result, unchecked=f"Not checked. {error}")
    if pad and pad.fill == 0 and options.op == "max" and any(map(any, pad.widths or [[1]])):
        notes = (*notes, "Those zeros compete in the max. Unless no input is negative, that is not a padded max pool.")
    return replace(result, findings={each.target: each for each in findings}, notes=notes)


@lru_cache(maxsize=64)
def _findings(
    shape: tuple[int, ...], node: OnnxNode, targets: tuple[str, ...]
) -> tuple[list[Finding], tuple[str, ...]]:
    spec, opset, notes = any_plan(shape, node.options), node.opset, []
    if isinstance(spec, Plan) and opset < onnx_nodes.FIRST_OPSET_THAT_DROPS and any(a.dropped for a in spec.axes):
        axes = tuple(replace(axis, count=axis.count + axis.dropped, dropped=False) for axis in spec.axes)
        notes.append(
            f"Opset {opset} keeps a last window that starts past the input. Opset 22 gives {times(spec.counts)}."
        )
        spec = replace(spec, axes=axes, who=f"ONNX opset {opset}").unknown_if_empty()
    if node.options.is_regions:
        notes.append("Boxes come with the data, so two sample boxes were used.")
    if node.options.aligned is False:
        notes.append("It samples half a pixel away from aligned=True, as Detectron2 has it. Before opset 16, all do.")
    findings = [_finding(shape, node, spec, target) for target in targets]
    return findings, tuple(filter(None, (*notes, spec.unknown)))


def _plan_of(shape: tuple[int, ...], imported: Imported) -> AnyPlan:
    options = imported.options
    try:
        plan = any_plan(shape, options)
    except MissingOption:
        if options.count_include_pad is None or options.padding != ((0, 0),) * (len(shape) - 2):
            raise
        # With no padding, a framework that has only one divisor can still take the node.
        plan = any_plan(shape, replace(options, count_include_pad=not options.count_include_pad))
    if imported.drops and isinstance(plan, Plan):
        return replace(plan, axes=tuple(map(rules.drop_last_window, plan.axes)))
    return plan


def _finding(shape: tuple[int, ...], node: OnnxNode, spec: AnyPlan, target: str) -> Finding:
    framework = framework_named(target)
    importer = framework.importer or ASSUMED
    options, evidence = replace(node.options, framework=target), importer.evidence
    try:
        imported = importer.read(node._replace(options=options))
        options = imported.options
        plan = _plan_of(shape, imported)
    except NotModelled as error:
        return Finding(target, "unknown", str(error), evidence, options)
    except PoolingError as error:
        return Finding(target, "refuses", str(getattr(error, "reason", error)), evidence, options)
    evidence = max(evidence, plan.evidence, key=lambda each: _LEVELS.index(each.level))
    is_same_shape = plan.output_shape == spec.output_shape
    if is_same_shape and plan.unknown:
        return Finding(target, "unknown", plan.unknown, evidence, options)
    # With no framework named, no default is blamed: every attribute has been settled.
    difference = find_difference((node.options, spec), (replace(options, framework="onnx"), plan))
    if difference is None:
        return Finding(target, "same", "", evidence, options, plan)
    changes = f" {framework.title}'s importer {listed(imported.changes)}." if imported.changes else ""
    return Finding(
        target, "values" if is_same_shape else "shape", difference.sentence + changes, evidence, options, plan
    )
