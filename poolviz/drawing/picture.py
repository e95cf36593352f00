"""The whole live picture: markup, and a table of windows that `picture.js` only has to look up."""

import math
import operator
from html import escape
from importlib.resources import files
from typing import Any

from poolviz.analysis.arithmetic import Arithmetic
from poolviz.analysis.coverage import coverage_sentence
from poolviz.analysis.pooled import PooledPlane
from poolviz.drawing import svg
from poolviz.drawing.arrangement import PAGE, Room
from poolviz.drawing.cards import derivation_cards
from poolviz.drawing.grids import KIND_NAMES, Grids, key
from poolviz.drawing.palette import Palette
from poolviz.drawing.scene import Scene, Show, make_scene
from poolviz.drawing.spotlight import Spotlight
from poolviz.plan.axis import Kind
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan

LEGEND_ORDER = [*KIND_NAMES.values(), "never read", "winner", "tie", "differs"]
_ICONS = {"previous": "M10 3.5 5.5 8l4.5 4.5", "next": "M6 3.5 10.5 8 6 12.5"}


def asset(name: str) -> str:
    return (files("poolviz.drawing") / name).read_text(encoding="utf-8")


def live_picture(
    plane: PooledPlane,
    scene: Scene,
    palette: Palette,
    show: Show = "values",
    room: Room = PAGE,
    title: str = "",
    differs: Array | None = None,
) -> dict[str, Any]:
    grids = Grids(plane, scene, palette, show, room, differs)
    drawing = grids.draw()
    spotlight = grids.spotlight
    windows = _windows(grids, spotlight)
    summary = f'<p class="pv-summary">{escape(coverage_sentence(plane.plan))}</p>' if show == "coverage" else ""
    heading = f'<h3 class="pv-title">{escape(title)}</h3>' if title else ""
    html = f"""<div class="pv" style="{colour_variables(palette)};--pv-width:{grids.arrangement.width:.0f}px">
<div class="pv-stage">{heading}{drawing}{summary}</div>
<div class="pv-desk"><div class="pv-bar">{_player(len(windows))}{_legend(grids.legend)}</div>
<div class="pv-arithmetic" role="status"><div class="pv-formula"></div><div class="pv-sentence"></div></div></div>
<div>{derivation_cards(plane.plan, scene, palette, room.width)}</div></div>"""
    return {
        "html": html,
        "windows": windows,
        "spotlight": spotlight.templates,
        "edges": _edges(grids, spotlight),
        "timesRead": grids.times_read,
        "own": [axis.bounds[Kind.INPUT] for axis in plane.plan.axes],
        "current": key(scene.current),
        "counts": plane.plan.counts,
        "total": math.prod(plane.plan.counts),
        "movable": scene.is_detail or plane.plan.axes[0].kernel > len(scene.bands[0].cells),
        "corner": plane.own_coordinates(tuple(band.cells[0] for band in scene.bands)),
    }


def _windows(grids: Grids, spotlight: Spotlight) -> list[dict[str, Any]]:
    counts = grids.plane.plan.counts
    steps = [math.prod(counts[i + 1 :]) for i in range(len(counts))]
    windows = []
    for window in grids.scene.windows():
        arithmetic = grids.calculator.describe(window)
        number = sum(map(operator.mul, window, steps)) + 1
        words = {"formula": _formula(arithmetic), "sentence": arithmetic.sentence}
        windows.append({"at": window, "number": number, **words, **spotlight.taps(window)})
    return windows


def _edges(grids: Grids, spotlight: Spotlight) -> list[dict[int, dict[str, Any]]]:
    """For each axis and window: its share of the spotlight, and the positions that it reads."""

    def entry(number: int, window: int) -> dict[str, Any]:
        reads = grids.calculator.reach(number, window).reads
        return {**spotlight.edges(number, window), "reads": (reads.start, reads.stop, reads.step)}

    return [{window: entry(number, window) for window in band.windows} for number, band in enumerate(grids.scene.bands)]


def _formula(arithmetic: Arithmetic) -> str:
    # A formula holds only numbers and signs, so there is nothing to escape.
    return "".join(
        [text if role == "plain" else f'<b class="pv-{role}">{text}</b>' for text, role in arithmetic.formula]
    )


def _player(count: int) -> str:
    def button(action: str, label: str, icon: str) -> str:
        icon = f'<svg viewBox="0 0 16 16" aria-hidden="true">{icon}</svg>'
        return f'<button type="button" class="pv-{action}" aria-label="{label}" title="{label}">{icon}</button>'

    previous, following = (f'<path class="pv-chevron" d="{path}"/>' for path in _ICONS.values())
    play = '<path class="pv-go" d="M4 2l10 6-10 6z"/><path class="pv-stop" d="M3 2h4v12H3zM9 2h4v12H9z"/>'
    return (
        f'<div class="pv-player">{button("previous", "Previous window", previous)}'
        f"{button('play', 'Play', play)}{button('next', 'Next window', following)}"
        f'<input class="pv-slider" type="range" min="0" max="{count - 1}" aria-label="Window">'
        '<span class="pv-position"></span></div>'
    )


def _legend(paints: dict[str, str]) -> str:
    def entry(name: str) -> str:
        swatch = svg.document(16, 16, svg.rect(svg.Box(1, 1, 14, 14), paints[name], 3), aria_hidden="true")
        return f"<span>{swatch}{name}</span>"

    return f'<div class="pv-legend">{"".join(entry(name) for name in LEGEND_ORDER if name in paints)}</div>'


def colour_variables(palette: Palette) -> str:
    colours = ("background", "panel", "ink", "muted", "line", "accent", "accent_text")
    variables = (f"--pv-{name.replace('_', '-')}:{getattr(palette, name)}" for name in colours)
    return ";".join([f"color-scheme:{palette.name}", *variables])


def derivation_only(plan: Plan, palette: Palette) -> dict[str, Any]:
    """A picture with no grids, for a layer whose values are unknown."""
    cards = derivation_cards(plan, make_scene(plan), palette, PAGE.width)
    return {"html": f'<div class="pv" style="{colour_variables(palette)}">{cards}</div>'}
