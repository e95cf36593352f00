"""Assembles the live picture of a network: its markup, and a table of rows that `network.js` only has to look up."""

import re
from collections.abc import Collection, Iterable
from html import escape
from typing import Any

from poolviz.models.trace.result import INPUT, Trace, TracedLayer
from poolviz.plan.steps import counted, listed, times
from poolviz.render.network import END, Ending, NetworkPicture
from poolviz.render.network_rows import MOST_UNFOLDED, NetworkRow
from poolviz.render.palette import Palette
from poolviz.render.picture import colour_variables

MOST_NAMED_POOLS = 3  # in the card of a block


def first_row(trace: Trace) -> str:
    """Return the key of the row to start on: a failure's cause, a layer with a warning, or else a telling pool."""
    if trace.problem and trace.problem.culprit is not None:
        return str(trace.problem.culprit)
    if warned := [at for at, layer in enumerate(trace.layers) if layer.warning]:
        return str(warned[0])
    if trace.output_shape is None and len(trace.layers) > MOST_UNFOLDED:
        return str(len(trace.layers) - 1)
    pools = [at for at, layer in enumerate(trace.layers) if layer.pool]
    return next((str(at) for at in [*(at for at in pools if any(trace.layers[at].dropped)), *pools]), "input")


def live_network(
    trace: Trace, code: str, palette: Palette, ending: Ending | None, current: str = "", unfolded: Collection[int] = ()
) -> dict[str, Any]:
    """Return the picture with the row whose key is `current` chosen, and each row's card and lines."""
    is_layer = current in map(str, range(len(trace.layers)))
    current = current if is_layer or (current and not current.isdigit()) else first_row(trace)
    picture = NetworkPicture(trace, palette, ending, unfolded, int(current) if current.isdigit() else INPUT)
    named = _lines_by_name(code)
    rows = {row.key: _entry(trace, row, named) for row in picture.rows}
    if ending:
        card = _card(ending.title, f"Line {ending.line}" if ending.line else "", [ending.sentence])
        rows[END] = {
            "card": card,
            "lines": _unique([ending.line, trace.problem.line if trace.problem else None]),
            "rank": 3,
        }
    current = current if current in rows else "input"
    marks = "".join(
        picture.field_marks(row.places[-1]) for row in picture.rows[1:] if row.key == current and row.places
    )
    drawing = picture.draw(role="listbox", tabindex=0, aria_label="The layers, in running order")
    html = (
        f'<div class="pv pv-network" style="{colour_variables(palette)}"><div class="pv-rows">{drawing}</div>'
        f'{_legend(trace, palette)}<div class="pv-layer" role="status"></div></div>'
    )
    return {"html": html, "rows": rows, "order": list(rows), "current": current, "marks": marks}


def _legend(trace: Trace, palette: Palette) -> str:
    entries = {palette.accent: "what the chosen map's middle cell depends on"}
    if any(any(layer.dropped) for layer in trace.layers):
        entries[palette.mark] = "dropped by the next pool"
    spans = (f'<span><i style="background:{colour}"></i>{words}</span>' for colour, words in entries.items())
    return f'<p class="pv-key">{"".join(spans)}</p>'


def _lines_by_name(code: str) -> dict[str, list[int]]:
    """The lines that call or make each `self.name`, last first. A trace has no lines for its blocks."""
    found: dict[str, list[int]] = {}
    for number, line in reversed(list(enumerate(re.split(r"\r\n?|\n", code), 1))):
        for name in re.findall(r"\bself\.(\w+) ?[(=]", line.partition("#")[0]):
            found.setdefault(name, []).append(number)
    return found


def _entry(trace: Trace, row: NetworkRow, named: dict[str, list[int]]) -> dict[str, Any]:
    if row.key == "input":
        return {"card": _card("Input", times(trace.input_shape or ()), []), "lines": []}
    places = row.block.places if row.block else row.places
    layers = [trace.layers[place] for place in places]
    if row.block is None:
        layer = layers[0]
        rank = 2 if layer.pool else int(layer.kind != "elementwise")  # among the layers of one line
        lines = _unique([layer.line, layer.built_line])
        return {"card": _layer_card(layer), "lines": lines, "rank": rank, "opens": bool(layer.pool)}
    shapes = f"{times(layers[0].input_shape)} → {times(layers[-1].output_shape)}"
    drops = [f"{each.title} drops {each.dropped_text}." for each in layers if any(each.dropped)][:MOST_NAMED_POOLS]
    contents = f"{counted(len(layers), 'layer')}: {listed(dict.fromkeys(layer.name for layer in layers))}."
    action = _button("fold", "Unfold" if row.places else "Fold")
    # Each line of a folded block leads to the first layer that runs or is made there.
    inside = {
        line: at for at in row.places[::-1] for line in (trace.layers[at].built_line, trace.layers[at].line) if line
    }
    return {
        "card": _card(row.block.title, shapes, [contents, *drops], action),
        "lines": named.get(row.block.title, []),
        "runs": named.get(row.block.title) or _unique(layer.line for layer in layers),
        "rank": 1,
        "inside": inside,
        "block": row.block.number,
        "open": not row.places,
    }


def _layer_card(layer: TracedLayer) -> str:
    shapes = f"{listed(map(times, layer.input_shapes[:4]))}{', …' if layer.input_shapes[4:] else ''}"
    sentences = list(layer.derivation) or ["It keeps the shape." if layer.input_shape == layer.output_shape else ""]
    if layer.receptive_field:
        sentences.append(f"Receptive field: {times(layer.receptive_field)} input cells, less what falls outside it.")
    action = _button("explore", "Open in Explore") if layer.pool else ""
    return _card(layer.title, f"{shapes} → {times(layer.output_shape)}", sentences, action)


def _card(title: str, subtitle: str, sentences: Iterable[str], action: str = "") -> str:
    head = f'<p class="pv-layer-title"><b>{escape(title)}</b> <span>{escape(subtitle)}</span></p>'
    return action + head + "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences if sentence)


def _button(action: str, label: str) -> str:
    return f'<button data-action="{action}">{label}</button>'


def _unique(lines: Iterable[int | None]) -> list[int]:
    return list(dict.fromkeys(filter(None, lines)))
