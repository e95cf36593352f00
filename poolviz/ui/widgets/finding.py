"""One pooling node of a model: what each runtime gives, and the picture of where one differs."""

from dataclasses import replace
from html import escape

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.models.findings import Finding
from poolviz.models.report import AuditedNode
from poolviz.plan.steps import times
from poolviz.ui.state import edits
from poolviz.ui.state.audited import for_finding, run_plan
from poolviz.ui.state.pairs import Half, difference_between
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, table, verdict, warning
from poolviz.ui.widgets.inputs import COMPACT, button, choice
from poolviz.ui.widgets.pair import show_pair
from poolviz.ui.widgets.session import cached

LOOKS = {  # the tone, the words alone, and what joins them to a runtime's name
    "same": ("same", "✓ Same", "in"),
    "shape": ("other", "≠ Another shape", "in"),
    "values": ("other", "≠ Other values", "in"),
    "refuses": ("other", "✕ Refused", "by"),
    "unknown": ("none", "? Not known", "for"),
}


def drawable(node: AuditedNode) -> dict[str, Finding]:
    """The findings whose difference a picture can show."""
    if node.plan is None or node.plan.unknown:
        return {}
    return {name: each for name, each in node.findings.items() if each.differs and each.plan and not each.plan.unknown}


def node_title(node: AuditedNode) -> str:
    """A node's name, layer and shapes, as HTML."""
    return f"<b>{escape(node.name)}</b> {escape(node.description)}<small>{escape(node.shapes)}</small>"


def opened(view: View, node: AuditedNode, number: int, runtime: str) -> View:
    """Return the view that shows node `number`, counted from 1: one runtime's picture, or else the table of all."""
    view = for_finding(view, node) if runtime else view
    return replace(view, node=number, runtime=runtime, window=(), corner=(), batch=0, channel=0)


def show_findings(view: View, node: AuditedNode) -> None:
    """Draw the node that the view names, in place of the list."""
    findings, number = drawable(node), view.node
    runtime = view.runtime if view.runtime in findings else ""
    with st.container(horizontal=True, vertical_alignment="center", key="beside"):
        st.html(f'<div class="pv-row">{node_title(node)}</div>')
        if findings:
            titles = {"": "All runtimes"} | {name: each.title for name, each in findings.items()}
            choice("Runtime", titles, runtime, lambda v, name: opened(v, node, number, name), **COMPACT)
        button("All nodes", lambda v: replace(v, node=0, runtime=""), icon=":material/arrow_back:")
    if runtime:
        try:
            _picture(for_finding(view, node), node, findings[runtime])
        except PoolingError as error:
            warning(f"It cannot be drawn. {error}")
    else:
        with st.container(key="findings"):
            table(["Runtime", "Output", "Why"], [_row(each) for each in node.findings.values()])
    caption(" ".join(node.remarks))


def _row(finding: Finding) -> list[str]:
    tone, words, _ = LOOKS[finding.verdict]
    size = times(finding.plan.counts) if finding.plan else ""
    name = f"{escape(finding.title)}<small>{escape(str(finding.evidence))}</small>"
    return [name, f'<b class="pv-{tone}">{words}</b> {size}', escape(finding.sentence)]


def _picture(view: View, node: AuditedNode, finding: Finding) -> None:
    assert node.plan and finding.plan
    plans = node.plan, finding.plan
    runs = cached("finding", (plans, view.source), lambda: [run_plan(view, plan) for plan in plans])
    left, right = Half(node.plan.who, view, runs[0]), Half(finding.title, view, runs[1])
    difference = difference_between(left, right)
    with st.container(horizontal=True, vertical_alignment="center"):
        # An index depends on the channels, of which the picture has fewer.
        verdict(difference.sentence if difference and view.shows_mask else finding.sentence, is_good=False)
        if difference and difference.hidden:
            button("Use data that shows it", lambda v: edits.with_revealing_data(for_finding(v, node), difference))
    show_pair(view, left, right, difference)
