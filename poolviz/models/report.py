"""What an audit gives: each pooling node with its findings, and one verdict."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, NamedTuple

from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.words import as_sentence, options_in_words, sizes_in_words
from poolviz.frameworks import with_layout
from poolviz.models.findings import Finding
from poolviz.plan.checks import quoted
from poolviz.plan.options import Options, PadFill
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import counted, listed, times

ONLY_POOLING = "Only pooling was checked: other operators can differ too."
SOURCE = "source"  # among a node's findings, the model that the file was exported from


class PadNode(NamedTuple):
    """A Pad node that feeds a pool. None stands for what is only known when the model runs."""

    name: str
    widths: tuple[tuple[int, int], ...] | None  # for every axis, channels first
    fill: PadFill | None

    def __str__(self) -> str:
        parts = [f"padding {sizes_in_words(self.widths[2:])}"] if self.widths and self.widths[2:] else []
        if self.fill is not None:
            parts.append(f"filled by {self.fill}" if isinstance(self.fill, str) else f"filled with {exact(self.fill)}")
        return f"The Pad node {quoted(self.name)} feeds it{': ' if parts else ''}{', '.join(parts)}."

    def notes_for(self, options: Options) -> tuple[str, ...]:
        if self.fill == 0 and options.op == "max" and any(map(any, self.widths or [[1]])):
            return ("Those zeros compete in the max. Unless no input is negative, that is not a padded max pool.",)
        return ()


@dataclass(frozen=True)
class AuditedNode:
    """A size that is not known is a name, and a shape that is not known is None."""

    name: str
    op_type: str
    input_shape: tuple[int | str, ...] | None
    output_shape: tuple[int | str, ...] | None
    layer: Options | None = field(default=None, repr=False)
    pad: PadNode | None = None
    findings: dict[str, Finding] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    unchecked: str = ""  # why there are no findings
    plan: AnyPlan | None = field(default=None, repr=False)  # what it should give

    @property
    def options(self) -> dict[str, Any]:
        """Keywords for `pool`."""
        if self.layer is None:
            return {}
        return (with_layout(self.plan.layout.shape, self.layer) if self.plan else self.layer).keywords()

    @property
    def differs(self) -> bool:
        return any(each.differs for each in self.findings.values())

    @property
    def is_checked(self) -> bool:
        return not self.unchecked and all(each.verdict != "unknown" for each in self.findings.values())

    @property
    def shapes(self) -> str:
        text = " → ".join("?" if shape is None else times(shape) for shape in (self.input_shape, self.output_shape))
        return re.sub(r"\bunk__\d+", "?", text)  # the names that ONNX's shape inference makes up

    @property
    def description(self) -> str:
        if self.layer is None:
            return self.op_type
        if self.layer.is_regions:
            return f"{op_title(self.layer.op)}, scale {self.layer.spatial_scale:g}"
        return as_sentence(options_in_words(replace(self.layer, framework="textbook", layout=None))).rstrip(".")

    @property
    def remarks(self) -> list[str]:
        return [str(text) for text in (self.pad, *self.notes, self.unchecked) if text]

    def with_its_pad(self) -> tuple[Options, tuple[int, ...]]:
        """The layer and its spatial sizes, with the Pad that feeds it where that can be the layer's `pad_fill`."""
        assert self.layer and self.plan
        options, spatial, pad = self.layer, self.plan.layout.spatial, self.pad
        is_unpadded = options.padding in ("valid", ((0, 0),) * len(spatial)) and not options.ceil_mode
        if not (is_unpadded and pad and pad.widths and pad.fill is not None):
            return options, spatial
        inner = tuple(size - sum(pair) for size, pair in zip(spatial, pad.widths[2:], strict=True))
        if min(map(min, pad.widths)) < 0 or min(inner) < 1:
            return options, spatial
        return replace(options, padding=pad.widths[2:], pad_fill=pad.fill), inner

    def as_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("name", "op_type", "input_shape", "output_shape", "notes")}
        return facts | {
            "options": {name: value for name, value in self.options.items() if name != "rois"},
            "pad": self.pad and str(self.pad),
            "findings": {target: finding.as_dict() for target, finding in self.findings.items()},
            "unchecked": self.unchecked,
        }


class Audit(list[AuditedNode]):
    """The pooling nodes, in graph order. `str()` gives the report."""

    opset: int | None = None  # a .tflite file has none
    targets: tuple[str, ...] = ()
    reference: str = "the specification"  # what each runtime is held against
    needs: Mapping[str, str] = {}  # the sizes that unchecked nodes wait for, each with an example
    missing: tuple[str, ...] = ()  # a sentence for each pool of the source model that no node matches
    reductions: tuple[tuple[int | str, ...], ...] = ()  # the input shapes of means and maxima over axes

    @property
    def is_clean(self) -> bool:
        """Whether every pooling node was checked for every target, and none differs."""
        return not self.missing and all(node.is_checked and not node.differs for node in self)

    @property
    def verdict(self) -> str:
        nodes, parts = counted(len(self), "pooling node"), []
        differing = [{each.target for each in node.findings.values() if each.differs} for node in self]
        if exported := sum(SOURCE in targets for targets in differing):
            parts.append(f"The file departs from its source model in {exported} of {nodes}.")
        if faulty := sum(bool(targets - {SOURCE}) for targets in differing):
            parts.append(f"Some runtime departs from {self.reference} in {faulty} of {nodes}.")
        if unchecked := [node for node in self if not node.is_checked]:
            unknown = dict.fromkeys(f.title for node in self for f in node.findings.values() if f.verdict == "unknown")
            whom = "" if any(node.unchecked for node in self) else f" for {listed(unknown)}"
            parts.append(f"{len(unchecked)} of {nodes} could not be checked{whom}.")
        if self.missing:
            parts.append(f"No node matches {counted(len(self.missing), 'pool')} of the source model.")
        if parts:
            return " ".join(parts)
        return f"No difference was found in {nodes}. {ONLY_POOLING}" if self else "This model has no pooling node."

    def as_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("verdict", "is_clean", "opset", "missing")}
        return facts | {"nodes": [node.as_dict() for node in self]}

    def __str__(self) -> str:
        lines = [self.verdict, *self.missing]
        for node in self:
            lines += ["", f"{node.name}: {node.description}", *(f"  {text}" for text in (node.shapes, *_said_of(node)))]
        if self and not self.is_clean:
            lines += ["", ONLY_POOLING]
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        rows = [[[node.name], [node.description, node.shapes], _said_of(node)] for node in self]
        return html_report([self.verdict, *self.missing], ("Node", "Layer", "Findings"), rows)


def _said_of(node: AuditedNode) -> list[str]:
    findings = (each for each in node.findings.values() if each.verdict != "same")
    lines = [*node.remarks, *(f"{each.target} ({each.evidence.level}): {each.sentence}" for each in findings)]
    same = [each.target for each in node.findings.values() if each.verdict == "same"]
    return [*lines, f"Same in {listed(same)}."] if same else lines


def html_report(sentences: list[str], head: tuple[str, ...], rows: list[list[list[str]]]) -> str:
    """Write sentences and a table for a notebook. Each cell is a list of lines."""

    def row(tag: str, cells: list[list[str]]) -> str:
        style = 'style="text-align:left;vertical-align:top"'
        return "<tr>" + "".join(f"<{tag} {style}>{'<br>'.join(map(escape, cell))}</{tag}>" for cell in cells) + "</tr>"

    body = row("th", [[title] for title in head]) + "".join(row("td", cells) for cells in rows)
    return "".join(f"<p>{escape(text)}</p>" for text in sentences) + (f"<table>{body}</table>" if rows else "")
