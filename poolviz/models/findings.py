"""Hold what one runtime makes of a pooling node against what the node should give."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from poolviz.analysis.compare.difference import find_difference
from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import framework_named
from poolviz.frameworks.importer import ASSUMED, Imported, OnnxNode
from poolviz.plan.layer import layout_of
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.rules import count_windows
from poolviz.plan.steps import listed, times

FIRST_OPSET_THAT_DROPS = 22
_LEVELS = ("run", "read", "inferred")


class Finding(NamedTuple):
    """What one runtime does with a node, or what the model that it was exported from did."""

    target: str
    title: str
    verdict: Literal["same", "shape", "values", "refuses", "unknown"]
    sentence: str
    evidence: Evidence
    options: Options  # as imported
    plan: AnyPlan | None = None  # None unless it holds all that the runtime does

    @property
    def differs(self) -> bool:
        return self.verdict in ("shape", "values", "refuses")

    def as_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "sentence": self.sentence, "evidence": self.evidence._asdict()}


def sentences_of(findings: Iterable[Finding]) -> list[str]:
    """Return one sentence for all the runtimes that differ in the same way."""
    alike: dict[str, list[str]] = {}
    for finding in (each for each in findings if each.sentence):
        alike.setdefault(finding.sentence.replace(finding.title, "\0"), []).append(finding.title)
    return [
        text.replace("\0", first) + (f" The same goes for {listed(rest)}." if rest else "")
        for text, (first, *rest) in alike.items()
    ]


class Expected(NamedTuple):
    """What a node should give."""

    options: Options
    plan: AnyPlan


def plan_of(shape: tuple[int, ...], imported: Imported, has_indices: bool = False) -> AnyPlan:
    """The plan that a runtime follows for a node that it has imported."""
    options = imported.options
    framework, layout = framework_named(options.framework), layout_of(shape, options)
    if imported.rules:
        return imported.rules(framework.layer(layout, options, has_indices))
    try:
        return framework.any_plan(layout, options, has_indices)
    except MissingOption:
        if options.count_include_pad is None or options.padding not in ("valid", ((0, 0),) * len(layout.spatial)):
            raise
        # With no padding, a framework that has only one divisor can still take the node.
        return framework.any_plan(layout, replace(options, count_include_pad=not options.count_include_pad))


def imported_by(target: str, node: OnnxNode) -> Imported:
    """What a runtime's ONNX importer makes of a node."""
    importer = framework_named(target).importer or ASSUMED
    return importer.read(node._replace(options=replace(node.options, framework=target)))


@lru_cache(maxsize=256)
def expected_of(node: OnnxNode) -> Expected:
    """What an ONNX node should give, by the specification's newest rules."""
    return Expected(node.options, plan_of(node.shape, Imported(node.options), node.uses_indices))


def inference_note(node: OnnxNode) -> str:
    """Say so if ONNX's shape inference gives a node another size than the one that it is held to."""
    plan = expected_of(node).plan
    if not isinstance(plan, Plan) or not node.options.ceil_mode:
        return ""
    rounded = tuple(count_windows(axis, ceil=True).count for axis in plan.axes)
    if node.options.padding == "valid" and rounded != plan.counts:
        return (
            f"ONNX is of two minds here. Its formula for VALID ignores ceil_mode and gives {times(plan.counts)}, "
            f"which is used. Its shape inference gives {times(rounded)}."
        )
    if any(axis.dropped for axis in plan.axes) and node.opset < FIRST_OPSET_THAT_DROPS:
        return (
            f"The formula of opset {node.opset} keeps a last window that starts past the input, and gives "
            f"{times(rounded)}. Opset 22 corrected it to {times(plan.counts)}, which is used."
        )
    return ""


@lru_cache(maxsize=1024)
def onnx_finding(node: OnnxNode, target: str) -> Finding:
    """Judge what one runtime does with an ONNX node."""
    evidence = (framework_named(target).importer or ASSUMED).evidence
    expected = None if node.is_unpooling else expected_of(node)
    return judged(target, node.options, expected, lambda: imported_by(target, node), evidence)


def judged(
    target: str, given: Options, expected: Expected | None, read: Callable[[], Imported], evidence: Evidence
) -> Finding:
    """Judge what `read` imports. With nothing `expected`, a node that is imported is taken to be run as it is."""
    framework = framework_named(target)
    finding = Finding(target, framework.title, "same", "", evidence, replace(given, framework=target))
    try:
        imported = read()
        finding = finding._replace(options=imported.options)
        if expected is None:
            return finding
        spec = expected.plan
        plan = plan_of(spec.layout.shape, imported, isinstance(spec, Plan) and spec.return_indices)
    except NotModelled as error:
        return finding._replace(verdict="unknown", sentence=str(error))
    except PoolingError as error:
        return finding._replace(verdict="refuses", sentence=str(getattr(error, "reason", error)))
    weakest = max(evidence, plan.evidence, key=lambda each: _LEVELS.index(each.level))
    finding = compared(finding._replace(evidence=weakest), expected, plan)
    if finding.differs and imported.changes:
        finding = finding._replace(
            sentence=f"{finding.sentence} {framework.title}'s importer {listed(imported.changes)}."
        )
    if imported.departs:
        verdict = finding.verdict if finding.differs else "values"
        return finding._replace(verdict=verdict, sentence=f"{imported.departs} {finding.sentence}".strip(), plan=None)
    return finding


def compared(finding: Finding, expected: Expected, plan: AnyPlan) -> Finding:
    """Fill in a finding's verdict from the plan that its runtime follows."""
    is_same_shape = plan.output_shape == expected.plan.output_shape
    if is_same_shape and (unknown := plan.unknown or expected.plan.unknown):
        return finding._replace(verdict="unknown", sentence=unknown)
    # With one framework named, no default is blamed: every attribute has been settled.
    difference = find_difference(expected, (replace(finding.options, framework=expected.options.framework), plan))
    if difference is None:
        return finding._replace(plan=plan)
    return finding._replace(verdict="values" if is_same_shape else "shape", sentence=difference.sentence, plan=plan)
