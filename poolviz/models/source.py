"""Hold a file's pooling nodes against the pools of the model that it was exported from."""

import copy
from dataclasses import replace

from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan, framework_named
from poolviz.models.findings import Expected, Finding, compared
from poolviz.models.report import SOURCE, Audit, AuditedNode
from poolviz.models.trace.result import Trace, TracedLayer
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.steps import times


def check_source(source: object) -> Trace:
    """Refuse anything but the trace of a model that runs."""
    if not isinstance(source, Trace):
        raise PoolingError("source takes what poolviz.trace gives for the model that the file was exported from.")
    if source.problem or source.input_shape is None:
        raise PoolingError(f"The source model does not run, so it cannot be compared. {source.problem or ''}".strip())
    return source


def with_source(audit: Audit, source: Trace) -> Audit:
    """Add a finding to each node, against the source's pool of the same kind and input size, in running order."""
    result, free, missing = copy.copy(audit), list(range(len(audit))), []
    reductions = [sorted(map(str, shape[1:])) for shape in audit.reductions]
    for layer in source.pools:
        found = [(at, finding) for at in free if (finding := _finding(audit[at], layer))]
        is_global = isinstance(layer.plan, Plan) and set(layer.plan.counts) == {1} and _is_whole(layer.plan)
        sizes = sorted(map(str, layer.input_shape[1:]))
        # Branches may be written in another order than they ran in, so a node that agrees is taken first.
        at, finding = next((pair for pair in found if pair[1].verdict == "same"), (None, None))
        if finding is None and is_global and sizes in reductions:  # exporters write a global pool as a reduction
            reductions.remove(sizes)
            continue
        if finding is None and not found:
            if layer.input_shape != layer.output_shape or not (layer.pool and layer.pool.is_adaptive):
                missing.append(f"No node matches {_named(layer)}, which pools {times(layer.input_shape)}.")
            continue
        at, finding = found[0] if at is None or finding is None else (at, finding)
        free.remove(at)
        result[at] = replace(audit[at], findings={SOURCE: finding} | audit[at].findings)
    for at in free:
        node, sentence = audit[at], "No pool of the source model matches it."
        if node.layer and not node.unchecked:
            finding = Finding(
                SOURCE, "the source model", "unknown", sentence, Evidence("read", "its trace"), node.layer
            )
            result[at] = replace(node, findings={SOURCE: finding} | node.findings)
    result.missing = tuple(missing)
    return result


def _named(layer: TracedLayer) -> str:
    return f"the {layer.name} on line {layer.line}" if layer.line else f"the source's {layer.title}"


def _is_whole(plan: Plan) -> bool:
    """Whether its one window is a plain mean or max of the whole input."""
    is_plain = plan.scale == 1 and plan.fill is None and plan.op in ("max", "avg")
    return is_plain and all(axis.kernel == axis.size and not (axis.begin or axis.end) for axis in plan.axes)


def _finding(node: AuditedNode, layer: TracedLayer) -> Finding | None:
    """None if the node cannot be this pool. An exporter may have moved the pool's padding into a Pad node."""
    if not (node.layer and layer.pool and isinstance(node.plan, Plan) and isinstance(layer.plan, Plan)):
        return None
    theirs = layer.plan.layout
    if node.layer.traits.is_max != layer.pool.traits.is_max or len(theirs.spatial) != len(node.plan.axes):
        return None
    readings = [(node.layer, node.plan.layout.spatial), node.with_its_pad()]
    options = next((options for options, spatial in readings if spatial == theirs.spatial), None)
    if options is None:
        return None
    (given, file), (own, plan) = (_on_one_plane(each, theirs.spatial) for each in (options, layer.pool))
    title = f"the {framework_named(layer.pool.framework).title} model"
    finding = Finding(SOURCE, title, "same", "", plan.evidence, own)
    if options.op != layer.pool.op:
        return finding._replace(
            verdict="unknown", sentence=f"It is only a part of {_named(layer)}, with other operators."
        )
    finding = compared(finding, Expected(given, replace(file, who="the file")), replace(plan, who=title))
    if finding.differs:
        lost = " The export dropped divisor_override." if layer.pool.divisor_override else ""
        finding = finding._replace(sentence=f"It differs from {_named(layer)}. {finding.sentence}{lost}")
    return finding._replace(plan=None)


def _on_one_plane(options: Options, spatial: tuple[int, ...]) -> Expected:
    options = replace(options, layout="channels_first")
    return Expected(options, any_plan((1, 1, *spatial), options))
