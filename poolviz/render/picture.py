"""Assembles the live picture: its markup, and a table of windows that `picture.js` only has to look up."""

import math
from html import escape
from importlib.resources import files
from typing import Any

from poolviz.plan.plan import Plan
from poolviz.render import svg
from poolviz.render.arrangement import PAGE
from poolviz.render.cards import derivation_cards, note, plan_notes
from poolviz.render.drawing import Drawing
from poolviz.render.grid import key
from poolviz.render.grids import KIND_NAMES
from poolviz.render.palette import Palette
from poolviz.render.scene import make_scene

LEGEND_ORDER = [*KIND_NAMES.values(), "never read", "winner", "tie", "differs"]
TALL = 440
_INVITATION = '<span class="pv-invitation">Drag to change the layer</span>'
_CHEVRONS = "M10 3.5 5.5 8l4.5 4.5", "M6 3.5 10.5 8 6 12.5"


def asset(name: str, package: str = "poolviz.render") -> str:
    """Read a script or a style sheet that lies in one of poolviz's packages."""
    return (files(package) / name).read_text(encoding="utf-8")


def picture_script() -> str:
    """Return the JavaScript that brings a live picture to life."""
    return "".join(map(asset, ("cells.js", "boxes.js", "marks.js", "news.js", "handles.js", "picture.js")))


def live_picture(
    drawing: Drawing,
    title: str = "",
    leads: bool = True,
    has_cards: bool = True,
    has_notes: bool = True,
    handles: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Return the markup and tables that the script shows. The first arguments are the fields of a `Panel`."""
    grids, windows = drawing.draw_live(), [drawing.entry(window) for window in drawing.windows()]
    summary = f'<p class="pv-summary">{escape(drawing.summary)}</p>' if drawing.summary else ""
    heading = f'<h3 class="pv-title">{escape(title)}</h3>' if title else ""
    style = f"{colour_variables(drawing.palette)};--pv-width:{drawing.width:.0f}px"
    board = f'<div class="pv-board">{grids}<div class="pv-overlay" data-kept></div></div>'
    bar = _player(len(windows)) + (_INVITATION if handles else "") + _legend(drawing.legend)
    below = (drawing.cards() if has_cards else "") + (note(drawing.notes()) if has_notes else "")
    html = f"""<div class="pv{" pv-tall" if drawing.height > TALL else ""}" style="{style}">
<div class="pv-stage">{heading}{board}{summary}</div>
<div class="pv-desk"><div class="pv-bar">{bar}</div>
<div class="pv-arithmetic" role="status"><div class="pv-formula"></div><div class="pv-sentence"></div></div></div>
<div>{below}</div></div>"""
    sizes = {"counts": drawing.counts, "total": math.prod(drawing.counts), "noun": drawing.noun, "leads": leads}
    sizes["handles"] = handles
    return {"html": html, "windows": windows, "current": key(drawing.current), **sizes, **drawing.tables()}


def _player(count: int) -> str:
    def button(action: str, label: str, icon: str) -> str:
        icon = f'<svg viewBox="0 0 16 16" aria-hidden="true">{icon}</svg>'
        return f'<button type="button" class="pv-{action}" aria-label="{label}" title="{label}">{icon}</button>'

    previous, following = (f'<path class="pv-chevron" d="{path}"/>' for path in _CHEVRONS)
    play = '<path class="pv-go" d="M4 2l10 6-10 6z"/><path class="pv-stop" d="M3 2h4v12H3zM9 2h4v12H9z"/>'
    return (
        f'<div class="pv-player">{button("previous", "Previous window", previous)}'
        f"{button('play', 'Play', play)}{button('next', 'Next window', following)}"
        f'<input class="pv-slider" type="range" min="0" max="{count - 1}" aria-label="Window">'
        '<span class="pv-position"></span></div><span class="pv-news-words" role="status" data-kept></span>'
    )


def legend_names(paints: dict[str, str]) -> list[str]:
    """List a legend's entries in the order in which they are shown."""
    return sorted(paints, key=[*LEGEND_ORDER, *paints].index)


def _legend(paints: dict[str, str]) -> str:
    def entry(name: str) -> str:
        swatch = svg.document(16, 16, svg.rect(svg.Box(1, 1, 14, 14), paints[name], 3), aria_hidden="true")
        return f"<span>{swatch}{name}</span>"

    names = [] if paints.keys() == {"input"} else legend_names(paints)  # one kind of cell needs no key
    return f'<div class="pv-legend">{"".join(map(entry, names))}</div>'


def colour_variables(palette: Palette) -> str:
    """Write a palette as the CSS variables that `picture.css` reads."""
    colours = ("background", "panel", "ink", "muted", "line", "accent", "accent_text", "mark", "warning", "added")
    variables = (f"--pv-{name.replace('_', '-')}:{getattr(palette, name)}" for name in colours)
    return ";".join([f"color-scheme:{palette.name}", *variables])


def derivation_only(plan: Plan, palette: Palette) -> dict[str, Any]:
    """Return a picture with cards and no grids, for a layer whose values are unknown."""
    cards = derivation_cards(plan, make_scene(plan), palette, PAGE.width) + note(plan_notes(plan))
    return {"html": f'<div class="pv" style="{colour_variables(palette)}">{cards}</div>'}
