"""An ONNX file's pooling nodes, and the runtimes that depart from each."""

from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.models import onnx_file
from poolviz.models.audit import AuditedNode, Finding, audit_model, dynamic_sizes
from poolviz.models.example import example_model
from poolviz.plan.steps import listed
from poolviz.ui.state.opening import on_a_plane
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, prose, verdict
from poolviz.ui.widgets.remembering import remembered
from poolviz.ui.widgets.session import as_text, clicked, go_button

PAGE_LENGTH = 15
MOST_SIZES = 12
_LOOKS = {
    "same": ("same", "✓ Same in"),
    "shape": ("other", "≠ Another shape in"),
    "values": ("other", "≠ Other values in"),
    "refuses": ("other", "✕ Refused by"),
    "unknown": ("none", "? Not known for"),
}


def _open(name: str, content: bytes) -> None:
    clicked()
    state = st.session_state
    try:
        state["model"], state["problems"] = (name, onnx_file.open_model(content)), []
    except PoolingError as error:
        state["problems"] = [f"Could not open {name}. {error}"]
    state["models opened"] = state.get("models opened", 0) + 1


def onnx_model(view: View) -> None:
    state = st.session_state
    key = f"model file {state.get('models opened', 0)}"  # a new widget lets go of the upload

    def upload() -> None:
        _open(state[key].name[:60], state[key].getvalue()) if state[key] else clicked()

    with st.container(horizontal=True, vertical_alignment="center"):
        limit = onnx_file.MOST_BYTES // 2**20
        st.file_uploader(
            "An ONNX model", key=key, on_change=upload, max_upload_size=limit, label_visibility="collapsed"
        )
        st.button("Open the example", on_click=lambda: _open("the example", example_model()))
    if "model" not in state:
        prose(
            "Open an .onnx file to list its pooling nodes, and the runtimes that would give another shape or other "
            "values for each. Only the graph is read, so weights in external files are not needed."
        )
        return
    name, model = state["model"]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        sizes = {
            dim: st.number_input(
                as_text(dim),
                1,
                2**20,
                224 if axis > 1 else 1,
                width=150,
                key=f"size of {dim}",
                on_change=clicked,
                persist_state="session",
            )
            for dim, axis in list(dynamic_sizes(model).items())[:MOST_SIZES]
        }
        only_faults = st.checkbox("Only nodes that differ", on_change=clicked)
    try:
        audit = remembered("audit", (key, sizes), lambda: audit_model(model, sizes))
    except PoolingError as error:
        st.warning(as_text(str(error)), icon=":material/error:")
        return
    faulty = [node for node in audit if any(each.differs for each in node.findings.values())]
    verdict(f"In {name}, of opset {audit.opset}: {audit.verdict[0].lower()}{audit.verdict[1:]}", not faulty)
    nodes, page = faulty if only_faults else audit, 1
    if (pages := -(-len(nodes) // PAGE_LENGTH)) > 1:
        page = st.number_input(f"Page, of {pages}", 1, pages, width=150, on_change=clicked)
    for number, node in enumerate(nodes[(page - 1) * PAGE_LENGTH :][:PAGE_LENGTH]):
        _node(node, number)
    if audit:
        caption("Each runtime is held against the specification at the model's opset. Hover a name for its evidence.")


def _node(node: AuditedNode, number: int) -> None:
    by_verdict: dict[str, list[Finding]] = {}
    for finding in node.findings.values():
        by_verdict.setdefault(finding.verdict, []).append(finding)
    chips = "".join(
        f'<span class="pv-{tone}">{words} {", ".join(map(_named, by_verdict[name]))}</span>'
        for name, (tone, words) in _LOOKS.items()
        if name in by_verdict
    )
    lines = [node.pad, *node.notes, node.unchecked, *_sentences(node)]
    with st.container(horizontal=True, gap="xsmall", key=f"row-{number}"):
        title = f"<b>{escape(node.name)}</b> {escape(node.description)}<small>{escape(node.shapes)}</small>"
        remarks = "".join(f"<small>{escape(str(line))}</small>" for line in lines if line)
        st.html(f'<div class="pv-row">{title}<div class="pv-chips">{chips}</div>{remarks}</div>')
        if node.layer and not node.unchecked:
            opened = partial(_as_view, node=node)
            if other := next((each for each in node.findings.values() if each.verdict in ("shape", "values")), None):
                go_button(
                    "See why", "explore", partial(_beside, node=node, finding=other), f"why {number}", primary=True
                )
            go_button("Explore", "regions" if node.layer.is_regions else "explore", opened, f"explore {number}")
            go_button("Compare", "compare", lambda v: replace(opened(v), tab="pair"), f"compare {number}")
            go_button("Port", "compare", lambda v: replace(opened(v), tab="port"), f"port {number}")


def _named(finding: Finding) -> str:
    title = FRAMEWORKS[finding.target].title + f" ({finding.evidence.level})" * (finding.evidence.level != "run")
    return f'<abbr title="{escape(str(finding.evidence))}">{escape(title)}</abbr>'


def _sentences(node: AuditedNode) -> list[str]:
    """One for runtimes that differ in the same way."""
    alike: dict[str, list[str]] = {}
    for finding in (each for each in node.findings.values() if each.sentence):
        title = FRAMEWORKS[finding.target].title
        alike.setdefault(finding.sentence.replace(title, "\0"), []).append(title)
    return [
        text.replace("\0", first) + (f" So it is in {listed(rest)}." if rest else "")
        for text, (first, *rest) in alike.items()
    ]


def _as_view(view: View, node: AuditedNode) -> View:
    """With the Pad that feeds it, where that can be the layer's own `pad_fill`."""
    options, spatial, pad = node.layer, node.sized_input[2:], node.pad
    assert options
    is_unpadded = options.padding in ("valid", ((0, 0),) * len(spatial))
    if pad and pad.widths and pad.fill is not None and is_unpadded and min(map(min, pad.widths)) >= 0:
        options = replace(options, padding=pad.widths[2:], pad_fill=pad.fill)
        spatial = tuple(size - sum(pair) for size, pair in zip(spatial, pad.widths[2:], strict=True))
    return on_a_plane(view, options, spatial)


def _beside(view: View, node: AuditedNode, finding: Finding) -> View:
    return replace(on_a_plane(view, finding.options, node.sized_input[2:]), pinned=node.layer)
