"""Who agrees with whom, in brief and in full."""

from collections.abc import Iterable
from html import escape
from string import ascii_uppercase

import streamlit as st

from poolviz.analysis.compare.comparison import Comparison, Group
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.steps import counted, times
from poolviz.ui.state.view import View
from poolviz.ui.widgets.running import compare_view

MOST_CHIPS = 3
_CAUSES = {"default": "other default", "divisor": "other divisor", "zeros": "zeros compete", "bins": "other bins"}


def titles(names: Iterable[str], most: int = len(FRAMEWORKS)) -> str:
    every = [FRAMEWORKS[name].title for name in names]
    return ", ".join(every[:most]) + (f" +{len(every) - most}" if len(every) > most else "")


def letter(comparison: Comparison, group: Group) -> str:
    return next(name for name, other in zip(ascii_uppercase, comparison.groups, strict=False) if other is group)


def chips(view: View, caption: str) -> None:
    comparison, name = compare_view(view, lowerings=False), view.options.framework
    parts = []

    def chip(tone: str, text: str, detail: str) -> None:
        parts.append(f'<span class="pv-{tone}" title="{escape(detail)}">{escape(text)}</span>')

    if own := next((group for group in comparison.groups if name in group.plans), None):
        if same := [other for other in own.frameworks if other not in (name, "textbook")]:
            chip("same", f"✓ Same in {titles(same, 3)}", f"On every finite input: {titles(same)}.")
        others = [group for group in comparison.groups if group is not own]
        for group in others[:MOST_CHIPS]:
            if difference := comparison.difference(name, group.frameworks[0], with_data=False):
                size = [times(group.plan.counts)] * (group.output_shape != own.output_shape)
                why = [_CAUSES.get(difference.cause, difference.cause)] * (not size or difference.cause == "default")
                text = f"≠ {titles(group.plans, 2)}: {', '.join(size + why)}"
                chip("other", text, f"{titles(group.plans)}. {difference.sentence}")
        if rest := [name for group in others[MOST_CHIPS:] for name in group.plans]:
            chip("other", f"≠ {len(rest)} more", titles(rest))
    if reasons := comparison.refusals | comparison.not_modelled:
        chip("none", f"– No answer in {titles(reasons, 2)}", "\n".join(reasons.values()))
    st.html(
        f'<div class="pv-chips">{"".join(parts)}</div>' + f'<p class="pv-caption">{escape(caption)}</p>' * bool(caption)
    )


def group_cards(comparison: Comparison) -> None:
    cards = "".join(_card(comparison, group) for group in comparison.groups)
    apart = {"refuse": comparison.refusals, "not modelled": comparison.not_modelled}
    lines = [
        f"<li><b>{escape(FRAMEWORKS[name].title)}:</b> {escape(why)}</li>"
        for reasons in apart.values()
        for name, why in reasons.items()
    ] + [f"<li>{escape(note)}</li>" for note in comparison.footnotes]
    summary = [f"Refused by {titles(comparison.refusals, 6)}."] * bool(comparison.refusals)
    summary += [f"Not known for {titles(comparison.not_modelled, 4)}."] * bool(comparison.not_modelled)
    summary += [f"{counted(len(comparison.footnotes), 'footnote')}."] * bool(comparison.footnotes)
    details = f"<summary>{escape(' '.join(summary))}</summary><ul>{''.join(lines)}</ul>"
    opened = "" if comparison.groups else " open"
    st.html(
        f'<div class="pv-groups">{cards}</div>' + f'<details class="pv-apart"{opened}>{details}</details>' * bool(lines)
    )


def _card(comparison: Comparison, group: Group) -> str:
    by_level: dict[str, list[str]] = {"run": [], "read": [], "inferred": []}
    for name, evidence in group.evidence.items():
        title = f'<abbr title="{escape(str(evidence))}">{escape(FRAMEWORKS[name].title)}</abbr>'
        by_level[evidence.level].append(title)
    names = "<br>".join(f"<small>{level}:</small> {', '.join(each)}" for level, each in by_level.items() if each)
    first = comparison.groups[0].frameworks[0]
    difference = comparison.difference(first, group.frameworks[0], with_data=False)
    why = f" <span>{_CAUSES.get(difference.cause, difference.cause)}</span>" if difference else ""
    return f"<div><b>{letter(comparison, group)}: {times(group.plan.counts)}{why}</b>{names}</div>"
