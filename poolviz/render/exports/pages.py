"""Exports the live picture as HTML that needs no server and no network."""

import json
import uuid
from collections.abc import Sequence
from html import escape

from poolviz.render import svg
from poolviz.render.drawing import Panel
from poolviz.render.exports.images import still
from poolviz.render.palette import LIGHT, Palette
from poolviz.render.picture import asset, live_picture, picture_script


def as_script(value: object) -> str:
    """Write a value as JSON that cannot close the script element around it."""
    return json.dumps(value).replace("<", "\\u003c")


def pictures(panels: Sequence[Panel]) -> list[dict[str, object]]:
    """Return what `showPictures` needs to show these panels."""
    return [live_picture(*panel) for panel in panels]


def runtime() -> str:
    """Return a script that defines `showPictures(element, pictures)`, which keeps its styles in a shadow root."""
    style = f":host {{ all: initial; display: block; font-family: {svg.FONT}; }} {asset('picture.css')}"
    return f"""{picture_script()}
function showPictures(element, pictures) {{
  const root = element.shadowRoot ?? element.attachShadow({{ mode: "open" }});
  const style = Object.assign(document.createElement("style"), {{ textContent: {as_script(style)} }});
  element.gallery?.stop();
  element.gallery = new Gallery(document.createElement("div"));
  root.replaceChildren(style, element.gallery.host);
  element.gallery.render(pictures);
}}"""


def fragment(panels: Sequence[Panel]) -> str:
    """Where scripts do not run, as in a notebook's preview, the still picture shows."""
    name, ground = f"poolviz-{uuid.uuid4().hex}", panels[0].drawing.palette.background
    return f"""<div class="{name}" style="max-width:1000px;padding:8px;background:{ground}">{still(panels)}</div>
<script>(() => {{
{runtime()}
const pictures = {as_script(pictures(panels))};
for (const element of document.querySelectorAll(".{name}")) if (!element.gallery) showPictures(element, pictures);
}})();</script>"""


def html_page(title: str, body: str, palette: Palette = LIGHT, style: str = "") -> str:
    """Wrap markup in a whole HTML page."""
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(title)}</title><style>
body {{ max-width: 1016px; margin: 20px auto; padding: 0 16px; font: 16px/1.45 {svg.FONT}; }}
body {{ color: {palette.ink}; background: {palette.background}; }}
h1 {{ margin: 0 0 8px; font-size: 24px; }}
{style}</style></head><body><main><h1>{escape(title)}</h1>
{body}</main></body></html>
"""
