"""Find the shortest recipe that gives one ONNX node's answer in several runtimes, as their importers read it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from poolviz.analysis.compare.limits import check_limits
from poolviz.analysis.port.candidates import candidates
from poolviz.analysis.port.proof import pooled_layout, proved
from poolviz.analysis.port.recipe import Recipe
from poolviz.analysis.port.sizes import CHANNEL_COUNTS, deciding_sizes, names_a_size
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.models import onnx_nodes
from poolviz.models.findings import Finding, expected_of, imported_by, inference_note, onnx_finding, plan_of
from poolviz.models.onnx_file import Dims
from poolviz.models.recipe_nodes import FIRST_OPSET, pool_node
from poolviz.plan.layer import layout_of
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times

SPECIFICATION = "onnx"
RUNTIME_OF_SPECIFICATION = "onnxruntime"  # a repair stays right there too, where it can
STEP_TYPES = {"float": "float32", "float16": "float16"}  # for which the steps around a pool have been run


class OpenSize(PoolingError):
    """A node has no proof because its input's size is open."""


class NodeRepair:
    """One node, at every size that its input can have."""

    def __init__(self, node: OnnxNode, dims: Dims | None) -> None:
        if dims is None and node.is_global:
            raise OpenSize("The number of its input's axes is not known.")
        dims = dims or ("?",) * len(node.shape)
        self.open_axes = [number for number, size in enumerate(dims[2:]) if isinstance(size, str)]
        self.channel_counts = CHANNEL_COUNTS if isinstance(dims[1], str) else (dims[1],)
        self.is_open = any(isinstance(size, str) for size in dims[1:])
        batch = dims[0] if isinstance(dims[0], int) else 2
        self.nodes = [node._replace(shape=(batch, *node.shape[1:]))]
        if self.open_axes and not (node.options.is_regions or node.is_unpooling):
            self.nodes = list(self._at_deciding_sizes(self.nodes[0]))

    def _at_deciding_sizes(self, node: OnnxNode) -> Iterator[OnnxNode]:
        layer = framework_named(SPECIFICATION).layer(layout_of(node.shape, node.options), node.options)
        spatial = [2 * a.span + a.stride if i in self.open_axes else a.size for i, a in enumerate(layer.axes)]
        yield (first := node._replace(shape=(*node.shape[:2], *spatial)))
        sizes = deciding_sizes(self._source(first), node.options, self.open_axes)
        if sizes is None:
            raise OpenSize("Its input's size is open, and its window is too large to prove for every size.")
        yield from (node._replace(shape=(*node.shape[:2], *each)) for each in sizes)

    @staticmethod
    def _source(node: OnnxNode) -> Plan:
        plan = expected_of(node).plan
        assert isinstance(plan, Plan)
        return plan

    def fault_in(self, target: str) -> Finding | None:
        """The first finding of a runtime that is not known to give the node's answer."""
        nodes = (
            each._replace(shape=(each.shape[0], n, *each.spatial)) for each in self.nodes for n in self.channel_counts
        )
        for node in nodes:
            if (found := onnx_finding(node, target)).verdict != "same":
                is_sized = self.open_axes and found.verdict in ("shape", "values")
                return (
                    found._replace(sentence=f"Take an input of {times(node.spatial)}. {found.sentence}")
                    if is_sized
                    else found
                )
        return None

    def inference_note(self) -> str:
        """What ONNX's shape inference gets wrong about the node, at some size."""
        return next(filter(None, map(inference_note, self.nodes)), "")

    def recipe(self, targets: tuple[str, ...]) -> Recipe:
        """The shortest recipe that is proved for all of `targets`. Raises PoolingError, with the reason, for none."""
        node = self.nodes[0]
        if node.options.is_regions or node.is_unpooling or node.is_quantised:
            raise PoolingError(f"There is no recipe for a {node.kind}.")
        if node.uses_indices:
            raise PoolingError("Its indices are used, and no recipe keeps them.")
        for each in self.nodes:
            check_limits(source := self._source(each))
            if source.unknown:
                raise PoolingError(source.unknown)
        judges = dict.fromkeys((*targets, SPECIFICATION))
        for names in dict.fromkeys((tuple(judges | {RUNTIME_OF_SPECIFICATION: None}), tuple(judges))):
            if recipe := self._shortest(names):
                return recipe
        if self.is_open and node.dtype in STEP_TYPES:
            raise OpenSize("Its input's size is open, and no recipe is proved for every size.")
        kind = "" if node.dtype == "float" else f" for the type {node.dtype}"
        raise PoolingError(f"No recipe of padding, gathering, cropping and rescaling is proved{kind}.")

    def _shortest(self, judges: tuple[str, ...]) -> Recipe | None:
        first, best, shortest = self.nodes[0], None, math.inf
        for head in sorted(dict.fromkeys(candidates(self._source(first), first.options)), key=lambda head: head.length):
            if head.length >= shortest:
                break
            pool = self._as_imported(head)
            recipe = pool and self._whole(head, pool, first, judges)
            if not (pool and recipe and recipe.length < shortest and self._can_be_written(recipe)):
                continue
            if all(self._whole(head, pool, other, judges) == recipe for other in self.nodes[1:]):
                best, shortest = recipe, recipe.length
        return best

    def _can_be_written(self, recipe: Recipe) -> bool:
        node = self.nodes[0]
        may_overflow = recipe.power != 1 and node.dtype != "float"
        has_steps = node.dtype in STEP_TYPES and node.opset >= FIRST_OPSET and not may_overflow
        # OpenCV 4 cannot broadcast a table of factors over an axis that is open.
        is_sized = names_a_size(recipe, self.open_axes) or (self.is_open and any(recipe.factors))
        return (has_steps or len(recipe.steps) == 1) and not is_sized

    def _as_imported(self, head: Recipe) -> OnnxNode | None:
        """The recipe's pool, read back from the node that would be written, if the model's opset has that."""
        node, written = self.nodes[0], pool_node(head.pool)
        if written is None or onnx_nodes.why_invalid(written, node.opset, node.dtype):
            return None
        given = onnx_nodes.attributes_of(written)
        options = onnx_nodes.options_of(written.op_type, given, node.opset, node.spatial)
        plain = {"has_indices": False, "is_column_major": False, "invalid": ""}
        return node._replace(options=options, kind=written.op_type, attributes=frozenset(given), **plain)  # type: ignore[arg-type]

    def _whole(self, head: Recipe, pool: OnnxNode, node: OnnxNode, judges: tuple[str, ...]) -> Recipe | None:
        source, found = self._source(node), set()
        layout = pooled_layout(head, source.layout)
        for name, channels in itertools.product(judges, self.channel_counts):
            plan = _sure_plan(pool._replace(shape=replace(layout, channels=channels).shape), name)
            found.add(proved(head, source, replace(plan, layout=layout) if plan else None))
            if None in found or len(found) > 1:
                return None
        return found.pop()


def _sure_plan(node: OnnxNode, judge: str) -> Plan | None:
    """None where a rule is only inferred, or ONNX gives two sizes, since a plainer recipe does without those."""
    try:
        if (
            judge == SPECIFICATION
            and node.options.ceil_mode
            and (isinstance(node.options.padding, str) or inference_note(node))
        ):
            return None
        plan = plan_of(node.shape, Imported(node.options) if judge == SPECIFICATION else imported_by(judge, node))
    except PoolingError:
        return None
    assert isinstance(plan, Plan)
    is_guessed = plan.evidence.level == "inferred" != framework_named(judge).evidence.level
    return None if plan.unknown or is_guessed else plan
