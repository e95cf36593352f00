"""An ONNX file's pooling nodes, and the runtimes that differ from each."""

from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.models import onnx_file
from poolviz.models.audit import AuditedNode, Finding, audit_model, dynamic_sizes
from poolviz.models.example import example_model
from poolviz.plan.steps import listed
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.opening import on_a_plane
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import as_text, caption, prose, verdict, warning
from poolviz.ui.widgets.inputs import button, go_button, number, upload
from poolviz.ui.widgets.session import cached, current

PAGE_LENGTH = 15
MOST_SIZES = 12
LARGEST_SIZE = 2**20
EXAMPLE = "the example"
_LOOKS = {
    "same": ("same", "✓ Same in"),
    "shape": ("other", "≠ Another shape in"),
    "values": ("other", "≠ Other values in"),
    "refuses": ("other", "✕ Refused by"),
    "unknown": ("none", "? Not known for"),
}


def _with_model(extras: dict[str, Any], view: View, name: str, content: bytes) -> View:
    try:
        extras["model"] = name, onnx_file.open_model(content), object()  # the last tells two files of one name apart
    except PoolingError as error:
        raise PoolingError(f"Could not open {name}. {error}") from None
    return replace(view, model=name, model_sizes=())


def _with_size(defaults: list[int], at: int, view: View, size: int) -> View:
    return replace(view, model_sizes=replaced([*view.model_sizes, *defaults[len(view.model_sizes) :]], at, size))


def onnx_model(view: View) -> None:
    """Draw the Model page's tab for an ONNX file."""
    extras = current().extras
    with st.container(horizontal=True, vertical_alignment="center"):
        upload("An ONNX model", partial(_with_model, extras), onnx_file.MOST_BYTES, label_visibility="collapsed")
        button("Open the example", lambda v: _with_model(extras, v, EXAMPLE, example_model()))
    if view.model == EXAMPLE and extras.get("model", [""])[0] != EXAMPLE:
        _with_model(extras, view, EXAMPLE, example_model())
    name, model, token = extras.get("model", ("", None, None))
    if not model or name != view.model:
        if view.model:
            warning(f"A link cannot hold a file. Open {view.model} again.")
        prose(
            "Open an .onnx file to list its pooling nodes, and the runtimes that would give another shape or other "
            "values for each. Only the graph is read, so weights in external files are not needed."
        )
        return
    axes = dict(list(dynamic_sizes(model).items())[:MOST_SIZES])
    defaults = [224 if axis > 1 else 1 for axis in axes.values()]
    given = (min(max(size, 1), LARGEST_SIZE) for size in (*view.model_sizes, *defaults[len(view.model_sizes) :]))
    sizes = dict(zip(axes, given, strict=False))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        for at, (dim, size) in enumerate(sizes.items()):
            number(as_text(dim), size, partial(_with_size, defaults, at), 1, LARGEST_SIZE, width=150)
        only_faults = st.checkbox("Only nodes that differ")
    try:
        audit = cached("audit", (token, sizes), lambda: audit_model(model, sizes))
    except PoolingError as error:
        warning(str(error))
        return
    faulty = [node for node in audit if any(each.differs for each in node.findings.values())]
    verdict(f"In {name}, of opset {audit.opset}: {audit.verdict[0].lower()}{audit.verdict[1:]}", not faulty)
    nodes, page = faulty if only_faults else audit, 1
    if (pages := -(-len(nodes) // PAGE_LENGTH)) > 1:
        page = st.number_input(f"Page, of {pages}", 1, pages, width=150)
    for row, node in enumerate(nodes[(page - 1) * PAGE_LENGTH :][:PAGE_LENGTH]):
        _node(node, row)
    if audit:
        caption("Each runtime is compared with the specification at the model's opset. Hover a name for its evidence.")


def _node(node: AuditedNode, row: int) -> None:
    by_verdict: dict[str, list[Finding]] = {}
    for finding in node.findings.values():
        by_verdict.setdefault(finding.verdict, []).append(finding)
    chips = "".join(
        f'<span class="pv-{tone}">{words} {", ".join(map(_named, by_verdict[name]))}</span>'
        for name, (tone, words) in _LOOKS.items()
        if name in by_verdict
    )
    lines = [node.pad, *node.notes, node.unchecked, *_sentences(node)]
    with st.container(horizontal=True, gap="xsmall", key=f"row-{row}"):
        title = f"<b>{escape(node.name)}</b> {escape(node.description)}<small>{escape(node.shapes)}</small>"
        remarks = "".join(f"<small>{escape(str(line))}</small>" for line in lines if line)
        st.html(f'<div class="pv-row">{title}<div class="pv-chips">{chips}</div>{remarks}</div>')
        if node.layer and not node.unchecked:
            opened = partial(_as_view, node=node)
            if other := next((each for each in node.findings.values() if each.verdict in ("shape", "values")), None):
                go_button("See why", "explore", partial(_beside, node=node, finding=other), f"why {row}", primary=True)
            go_button("Explore", "regions" if node.layer.is_regions else "explore", opened, f"explore {row}")
            go_button("Compare", "compare", lambda v: replace(opened(v), tab="pair"), f"compare {row}")
            go_button("Port", "compare", lambda v: replace(opened(v), tab="port"), f"port {row}")


def _named(finding: Finding) -> str:
    title = FRAMEWORKS[finding.target].title
    if finding.evidence.level != "run":
        title += f" ({finding.evidence.level})"
    return f'<abbr title="{escape(str(finding.evidence))}">{escape(title)}</abbr>'


def _sentences(node: AuditedNode) -> list[str]:
    """Return one sentence for all the runtimes that differ in the same way."""
    alike: dict[str, list[str]] = {}
    for finding in (each for each in node.findings.values() if each.sentence):
        title = FRAMEWORKS[finding.target].title
        alike.setdefault(finding.sentence.replace(title, "\0"), []).append(title)
    return [
        text.replace("\0", first) + (f" So it is in {listed(rest)}." if rest else "")
        for text, (first, *rest) in alike.items()
    ]


def _as_view(view: View, node: AuditedNode) -> View:
    """Return the node's view, with the Pad that feeds it where that can be the layer's own `pad_fill`."""
    options, spatial, pad = node.layer, node.sized_input[2:], node.pad
    assert options
    is_unpadded = options.padding in ("valid", ((0, 0),) * len(spatial))
    if pad and pad.widths and pad.fill is not None and is_unpadded and min(map(min, pad.widths)) >= 0:
        options = replace(options, padding=pad.widths[2:], pad_fill=pad.fill)
        spatial = tuple(size - sum(pair) for size, pair in zip(spatial, pad.widths[2:], strict=True))
    return on_a_plane(view, options, spatial)


def _beside(view: View, node: AuditedNode, finding: Finding) -> View:
    return replace(on_a_plane(view, finding.options, node.sized_input[2:]), pinned=node.layer)
