"""Shows which frameworks give the same answer: in brief as chips, and in full as cards."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from poolviz.analysis.compare.comparison import Comparison, Group, framework_names
from poolviz.analysis.compare.nearest import Disagreement, nearest_disagreements
from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.words import as_sentence, option_in_words
from poolviz.analysis.port.port import TARGETS
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.steps import counted, listed, times
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import chip
from poolviz.ui.widgets.running import compare_view

MOST_CHIPS = 3
_EVIDENCE = {"run": "checked by running", "read": "read from source", "inferred": "inferred"}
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

    def to_pair(tone: str, text: str, detail: str, other: str) -> None:
        change = partial(_with_pair, other)
        parts.append(chip(f"compare {other}", text, tone, f"{detail} Click to compare.", change, "compare"))

    if own := next((group for group in comparison.groups if name in group.plans), None):
        if same := [other for other in own.frameworks if other != name and FRAMEWORKS[other].is_real]:
            to_pair("same", f"✓ Same in {titles(same, 3)}", f"On every finite input: {titles(same)}.", same[0])
        found = ((each, comparison.difference(name, each.frameworks[0], with_data=False)) for each in comparison.groups)
        differences = [(group, difference) for group, difference in found if difference]
        others = [(group, difference) for group, difference in differences if difference.cause != "default"]
        for group, difference in others[:MOST_CHIPS]:
            is_resized = group.output_shape != own.output_shape
            why = times(group.plan.counts) if is_resized else _CAUSES.get(difference.cause, difference.cause)
            detail = f"{titles(group.plans)}. {difference.sentence}"
            named = 1 if len(others) >= MOST_CHIPS else 2  # so that the chips stay on one row
            to_pair("other", f"≠ {titles(group.plans, named)}: {why}", detail, group.frameworks[0])
        if rest := [name for group, _ in others[MOST_CHIPS:] for name in group.plans]:
            to_pair("other", f"≠ {len(rest)} more", f"{titles(rest)}.", rest[0])
        # An option that is left out is no fault of the layer's, so these share one calm chip.
        if by_default := [(group, difference) for group, difference in differences if difference.cause == "default"]:
            names = [name for group, _ in by_default for name in group.plans]
            detail = "\n".join(f"{titles(group.plans)}. {difference.sentence}" for group, difference in by_default)
            to_pair("none", f"Differs by default in {titles(names, 1)}", detail, names[0])
    if reasons := comparison.refusals | comparison.not_modelled:
        text, detail = f"– No answer in {titles(reasons, 1)}", "\n".join(reasons.values())
        if own and _has_recipes(comparison) and (target := next((each for each in reasons if each in TARGETS), None)):
            text, detail = (
                f"{text}: port it",
                f"{detail}\nClick for code that gives these numbers in {titles([target])}.",
            )
            parts.append(chip(f"port {target}", text, "none", detail, partial(with_port, "", target), "compare"))
        else:
            to_pair("none", text, detail, name)
    st.html(f'<div class="pv-chips">{"".join(parts)}</div>')


def _has_recipes(comparison: Comparison) -> bool:
    """Whether a framework that refuses such a layer may still have a port of it."""
    options = comparison.options
    return not (options.is_regions or options.op == "stochastic" or options.input_scale)


def _with_pair(other: str, view: View) -> View:
    between = () if other == view.options.framework else (view.options.framework, other)
    place = {} if view.shown == "picture" else {"window": (), "corner": ()}
    return replace(view, tab="pair", between=between, from_="", to="", **place)  # type: ignore[arg-type]


def with_port(source: str, target: str, view: View) -> View:
    """Return the view of a port. With no `source`, it is from the layer's own framework."""
    return replace(view, tab="port", from_=source or view.options.framework, to=target, avoid=())


def nearby_disagreements(view: View) -> None:
    """Offer the nearest layers on which the frameworks differ."""
    names = tuple(framework_names(view.lowerings, also=[view.options.framework]))
    may_grow = not view.source.shown_own
    parts: list[str] = []
    for found in nearest_disagreements(view.source.shape, view.layer_options, names, view.shows_mask, may_grow):
        words = [f"input {times(found.spatial)}"] if found.spatial != view.layout.spatial else []
        words += [_change_in_words(name, value) for name, value in found.changes.items()]
        text = as_sentence(listed(words)).rstrip(".")
        parts.append(chip(f"nearby {len(parts)}", text, "none", found.sentence, partial(_with_nearby, view, found)))
    if parts:
        st.html(f'<div class="pv-chips pv-nearby"><b>They differ with</b>{"".join(parts)}</div>')


def _change_in_words(name: str, value: object) -> str:
    if name == "op" and value != "avg":
        return op_title(value)  # type: ignore[arg-type]
    return f"{name} left out" if value is None and name != "output_size" else option_in_words(name, value)


def _with_nearby(drawn: View, found: Disagreement, view: View) -> View:
    if (view.options, view.source) != (drawn.options, drawn.source):  # the offer was for another layer
        return view
    view = view if found.spatial == view.layout.spatial else view.resized(spatial=found.spatial)
    view = view.with_options(**found.changes).with_source(view.source, len(found.spatial))
    return replace(view, between=found.pair, window=(), corner=())


def comparison_heading(comparison: Comparison) -> str:
    """Return the headline, which must not say that frameworks agree and leave out those that refuse."""
    count = len(comparison.refusals) if len(comparison.groups) == 1 and len(comparison.groups[0].plans) > 1 else 0
    return comparison.headline + (f", and {count} {'refuses' if count == 1 else 'refuse'}" if count else "")


def group_cards(comparison: Comparison) -> None:
    cards = "".join(_card(comparison, group) for group in comparison.groups)
    lines = [
        f"<li><b>{escape(FRAMEWORKS[name].title)}:</b> {escape(why)} {_port_chip(comparison, name)}</li>"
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


def _port_chip(comparison: Comparison, target: str) -> str:
    answering = [name for group in comparison.groups for name in group.plans]
    if not answering or target not in TARGETS or not _has_recipes(comparison):
        return ""
    source = comparison.options.framework if comparison.options.framework in answering else answering[0]
    detail = f"Code that gives the numbers of {titles([source])} in {titles([target])}."
    return chip(f"port {source} {target}", "Port it", "none", detail, partial(with_port, source, target))


def _card(comparison: Comparison, group: Group) -> str:
    by_level: dict[str, list[str]] = {"run": [], "read": [], "inferred": []}
    for name, evidence in group.evidence.items():
        title = f'<abbr title="{escape(str(evidence))}">{escape(FRAMEWORKS[name].title)}</abbr>'
        by_level[evidence.level].append(title)
    names = "<br>".join(
        f"<small>{_EVIDENCE[level]}:</small> {', '.join(each)}" for level, each in by_level.items() if each
    )
    first = comparison.groups[0].frameworks[0]
    difference = comparison.difference(first, group.frameworks[0], with_data=False)
    why = f" <span>{_CAUSES.get(difference.cause, difference.cause)}</span>" if difference else ""
    return f"<div><b>{times(group.plan.counts)}{why}</b>{names}</div>"
