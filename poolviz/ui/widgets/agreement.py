"""Shows which frameworks give the same answer: in brief as chips, and in full as cards."""

from collections.abc import Iterable
from html import escape

import streamlit as st

from poolviz.analysis.compare.comparison import Comparison, Group
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.steps import counted, times
from poolviz.ui.state.view import View
from poolviz.ui.widgets.running import compare_view

MOST_CHIPS = 3
_CAUSES = {
    "default": "defaults differ",
    "divisor": "divisors differ",
    "zeros": "padding counts as 0",
    "bins": "bins differ",
}


def titles(names: Iterable[str], most: int = len(FRAMEWORKS)) -> str:
    every = [FRAMEWORKS[name].title for name in names]
    return ", ".join(every[:most]) + (f" +{len(every) - most}" if len(every) > most else "")


def chips(view: View) -> None:
    """Draw a chip for the frameworks that agree with the view's, and for each group that differs."""
    comparison, name = compare_view(view, lowerings=False), view.options.framework
    parts = []

    def chip(tone: str, text: str, detail: str) -> None:
        parts.append(f'<span class="pv-{tone}" title="{escape(detail)}">{escape(text)}</span>')

    if own := next((group for group in comparison.groups if name in group.plans), None):
        if same := [other for other in own.frameworks if other != name and FRAMEWORKS[other].is_real]:
            chip("same", f"✓ Same in {titles(same, 3)}", f"On every finite input: {titles(same)}.")
        others = [group for group in comparison.groups if group is not own]
        for group in others[:MOST_CHIPS]:
            if difference := comparison.difference(name, group.frameworks[0], with_data=False):
                why = [times(group.plan.counts)] if group.output_shape != own.output_shape else []
                if not why or difference.cause == "default":
                    why.append(_CAUSES.get(difference.cause, difference.cause))
                text = f"≠ {titles(group.plans, 2)}: {', '.join(why)}"
                chip("other", text, f"{titles(group.plans)}. {difference.sentence}")
        if rest := [name for group in others[MOST_CHIPS:] for name in group.plans]:
            chip("other", f"≠ {len(rest)} more", titles(rest))
    if reasons := comparison.refusals | comparison.not_modelled:
        chip("none", f"– No answer in {titles(reasons, 2)}", "\n".join(reasons.values()))
    st.html(f'<div class="pv-chips">{"".join(parts)}</div>')


def group_cards(comparison: Comparison) -> None:
    cards = "".join(_card(comparison, group) for group in comparison.groups)
    lines = [
        f"<li><b>{escape(FRAMEWORKS[name].title)}:</b> {escape(why)}</li>"
        for name, why in (comparison.refusals | comparison.not_modelled).items()
    ] + [f"<li>{escape(note)}</li>" for note in comparison.footnotes]
    sentences = {
        f"Refused by {titles(comparison.refusals, 6)}.": comparison.refusals,
        f"Not known for {titles(comparison.not_modelled, 4)}.": comparison.not_modelled,
        f"{counted(len(comparison.footnotes), 'footnote')}.": comparison.footnotes,
    }
    summary = escape(" ".join(sentence for sentence, entries in sentences.items() if entries))
    opened = "" if comparison.groups else " open"
    details = f'<details class="pv-apart"{opened}><summary>{summary}</summary><ul>{"".join(lines)}</ul></details>'
    st.html(f'<div class="pv-groups">{cards}</div>{details if lines else ""}')


def _card(comparison: Comparison, group: Group) -> str:
    by_level: dict[str, list[str]] = {"run": [], "read": [], "inferred": []}
    for name, evidence in group.evidence.items():
        title = f'<abbr title="{escape(str(evidence))}">{escape(FRAMEWORKS[name].title)}</abbr>'
        by_level[evidence.level].append(title)
    names = "<br>".join(f"<small>{level}:</small> {', '.join(each)}" for level, each in by_level.items() if each)
    first = comparison.groups[0].frameworks[0]
    difference = comparison.difference(first, group.frameworks[0], with_data=False)
    why = f" <span>{_CAUSES.get(difference.cause, difference.cause)}</span>" if difference else ""
    return f"<div><b>{times(group.plan.counts)}{why}</b>{names}</div>"
