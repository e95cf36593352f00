"""A model file's pooling nodes, the runtimes that differ from each, and the repaired model."""

from dataclasses import dataclass, field, replace
from functools import partial
from html import escape
from pathlib import PurePath
from typing import Any

import onnx
import streamlit as st

from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.models.audit import Model, audit_model, open_any_model
from poolviz.models.example import example_model
from poolviz.models.findings import Finding, sentences_of
from poolviz.models.model_formats import MOST_BYTES
from poolviz.models.onnx_file import dynamic_sizes
from poolviz.models.repair import NoRepair, Repair, repair_model
from poolviz.models.report import Audit, AuditedNode
from poolviz.plan.steps import listed
from poolviz.ui.state.audited import as_view
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.view import View
from poolviz.ui.widgets.finding import LOOKS, drawable, node_title, opened, show_findings
from poolviz.ui.widgets.frame import as_text, caption, prose, verdict, warning
from poolviz.ui.widgets.inputs import button, checkbox, choices, go_button, number, set_field, upload
from poolviz.ui.widgets.session import cached, current

PAGE_LENGTH = 15
MOST_SIZES = 12
USUAL_SIZE = 224
LARGEST_SIZE = 2**20
EXAMPLE = "the example"


@dataclass(frozen=True, eq=False)
class ModelFile:
    """The open file. Its bytes are kept for the repaired model."""

    name: str
    model: Model
    content: bytes = field(repr=False)


def _with_model(extras: dict[str, Any], view: View, name: str, content: bytes) -> View:
    try:
        model = open_any_model(content, name)
    except PoolingError as error:
        raise PoolingError(f"Could not open {name}. {error}") from None
    extras["model"] = ModelFile(name, model, content if isinstance(model, onnx.ModelProto) else b"")
    if name == view.model:  # as after a link, whose sizes and node are for this file
        return view
    return replace(view, model=name, model_sizes=(), node=0, runtime="", fixes_size=False)


def _with_size(defaults: list[int], at: int, view: View, size: int) -> View:
    return replace(view, model_sizes=replaced([*view.model_sizes, *defaults[len(view.model_sizes) :]], at, size))


def onnx_model(view: View) -> None:
    """Draw the Model page's tab for a model file."""
    extras = current().extras
    if view.model == EXAMPLE and getattr(extras.get("model"), "name", "") != EXAMPLE:
        _with_model(extras, view, EXAMPLE, example_model())
    file: ModelFile | None = extras.get("model")
    if file is None or file.name != view.model:
        _opening_controls(view, {}, [])
        if view.model:
            warning(f"A link cannot hold a file. Open {view.model} again.")
        prose(
            "Open an .onnx or .tflite file to list its pooling nodes, and the runtimes that would give another shape "
            "or other values for each. An ONNX model can then be repaired for them. Only the graph is read, so "
            "weights in external files are not needed."
        )
        return
    is_batch = dynamic_sizes(file.model) if isinstance(file.model, onnx.ModelProto) else {}
    defaults = [1 if each else USUAL_SIZE for each in is_batch.values()][:MOST_SIZES]
    given = (min(max(size, 1), LARGEST_SIZE) for size in (*view.model_sizes, *defaults[len(view.model_sizes) :]))
    sizes = dict(zip(list(is_batch)[:MOST_SIZES], given, strict=False))
    try:
        audit = cached("audit", (file, sizes), lambda: audit_model(file.model, sizes))
    except PoolingError as error:
        _opening_controls(view, sizes, defaults)
        warning(str(error))
        return
    if 0 < view.node <= len(audit):
        show_findings(view, audit[view.node - 1])
        return
    _opening_controls(view, sizes, defaults)
    spatial = {name: size for name, size in sizes.items() if not is_batch[name]}
    where = f"{file.name}{f', of opset {audit.opset}' if audit.opset else ''}{', at these sizes' if spatial else ''}"
    verdict(f"In {where}: {audit.verdict[0].lower()}{audit.verdict[1:]}", audit.is_clean)
    if audit:
        with st.container(horizontal=True, vertical_alignment="center", key="repair"):
            if file.content and (not audit.is_clean or spatial):
                choices(
                    "Repair for",
                    {name: FRAMEWORKS[name].title for name in audit.targets},
                    view.repair_for,
                    set_field("repair_for"),
                )
            only_faults = not audit.is_clean and st.checkbox("Hide nodes that agree")
        if file.content and (not audit.is_clean or spatial):
            _repair(view, file, tuple(name for name in audit.targets if name in view.repair_for), spatial)
        _nodes(audit, only_faults)


def _opening_controls(view: View, sizes: dict[str, int], defaults: list[int]) -> None:
    extras = current().extras
    with st.container(horizontal=True, vertical_alignment="center", key="model-file"):
        is_open = getattr(extras.get("model"), "name", None) == view.model != EXAMPLE
        with st.container(horizontal=True, vertical_alignment="center", key="model-open" if is_open else "model-none"):
            looks: dict[str, Any] = {"label_visibility": "collapsed", "width": 95 if is_open else "stretch"}
            upload("A model file", partial(_with_model, extras), MOST_BYTES, **looks)
            if is_open:
                st.html(f"<b>{escape(view.model)}</b> is open.", width="content")
        if view.model != EXAMPLE:
            button("Open the example", lambda v: _with_model(extras, v, EXAMPLE, example_model()))
        for at, (dim, size) in enumerate(sizes.items()):
            number(as_text(dim), size, partial(_with_size, defaults, at), 1, LARGEST_SIZE, width=205)


def _repair(view: View, file: ModelFile, targets: tuple[str, ...], sizes: dict[str, int]) -> None:
    """The sizes are fixed in the model only if the user says so, since those on show may be mere defaults."""
    if not targets:
        return

    def attempt(fixed: dict[str, int]) -> Repair | PoolingError:
        assert isinstance(file.model, onnx.ModelProto)
        try:
            return repair_model(file.model, file.content, targets, fixed)
        except PoolingError as error:
            return error

    result = cached("repair", (file, targets), lambda: attempt({}))
    if isinstance(result, NoRepair) and result.needs and sizes:
        result = cached("fixed repair", (file, targets, sizes), lambda: attempt(sizes))
        if isinstance(result, Repair):
            fixed = listed([f"{name} = {size}" for name, size in sizes.items()])
            with st.container(horizontal=True, vertical_alignment="center"):
                checkbox("Fix the input's size in the repaired model", view.fixes_size, set_field("fixes_size"))
                caption("Some pool has no recipe for every size.")
            if not view.fixes_size:
                offer = f"There is a repair for {fixed} alone. Tick the box above to get it."
                st.html(f'<p class="pv-cause pv-none">{escape(offer)}</p>')
                return
    if isinstance(result, PoolingError):
        verdict(getattr(result, "reasons", str(result)), is_good=False)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict(result.summary, is_good=True)
        if result.changes:
            name = f"{'example' if file.name == EXAMPLE else PurePath(file.name).stem}.repaired.onnx"
            style: dict[str, Any] = {"type": "primary", "icon": ":material/download:"}
            st.download_button("Download the repaired model", result.to_bytes, name, on_click="ignore", **style)
    lines = [f"<b>{escape(change.name)}:</b> {escape(change.action)}" for change in result.changes]
    st.html(f'<div class="pv-row pv-changes">{"".join(f"<span>{line}</span>" for line in lines)}</div>')
    caption(" ".join(result.notes))


def _nodes(audit: Audit, only_faults: bool) -> None:
    rows = [(row, node) for row, node in enumerate(audit) if not only_faults or node.differs or not node.is_checked]
    page = 1
    if (pages := -(-len(rows) // PAGE_LENGTH)) > 1:
        page = st.number_input(f"Page, of {pages}", 1, pages, width=150)
    for row, node in rows[(page - 1) * PAGE_LENGTH :][:PAGE_LENGTH]:
        _node(node, row)
    caption(f"Each runtime is compared with {audit.reference}. Hover a name for its evidence.")


def _node(node: AuditedNode, row: int) -> None:
    by_verdict: dict[str, list[Finding]] = {}
    for finding in node.findings.values():
        by_verdict.setdefault(finding.verdict, []).append(finding)
    chips = "".join(
        f'<span class="pv-{tone}">{words} {joint} {", ".join(map(_named, by_verdict[name]))}</span>'
        for name, (tone, words, joint) in LOOKS.items()
        if name in by_verdict
    )
    remarks = "".join(
        f"<small>{escape(line)}</small>" for line in (*node.remarks, *sentences_of(node.findings.values()))
    )
    with st.container(horizontal=True, gap="xsmall", key=f"row-{row}"):
        st.html(f'<div class="pv-row">{node_title(node)}<div class="pv-chips">{chips}</div>{remarks}</div>')
        findings = partial(opened, node=node, number=row + 1)
        if first := next(iter(drawable(node)), None):
            button("See why", partial(findings, runtime=first), key=f"why {row}", type="primary")
        if node.layer and node.plan:
            go_button(
                "Explore",
                "regions" if node.layer.is_regions else "explore",
                partial(as_view, node=node),
                f"explore {row}",
            )
        if node.findings and set(by_verdict) != {"same"}:  # the Compare page knows no importer
            button("Compare", partial(findings, runtime=""), key=f"compare {row}")
        elif node.plan:
            go_button("Compare", "compare", lambda v: replace(as_view(v, node), tab="pair"), f"compare {row}")
        if node.layer and node.plan:
            go_button("Port", "compare", lambda v: replace(as_view(v, node), tab="port"), f"port {row}")


def _named(finding: Finding) -> str:
    title = finding.title if finding.evidence.level == "run" else f"{finding.title} ({finding.evidence.level})"
    return f'<abbr title="{escape(str(finding.evidence))}">{escape(title)}</abbr>'
