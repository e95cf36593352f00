"""Writes the cards below a picture: a lowering's stages, and why each axis has its length."""

import re
from html import escape

from poolviz.analysis.explain.box_steps import BoxStage, box_steps
from poolviz.analysis.explain.explanation import Derivation, derivations, note_sentences
from poolviz.analysis.explain.terms import Line, Phrase
from poolviz.plan.axis import Kind
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.stages import Piece, Stage
from poolviz.render import svg
from poolviz.render.palette import Palette
from poolviz.render.scene import Scene
from poolviz.render.strips import draw_strip

NARROWEST_CARD = 270
PIECE_HEIGHT = 34
_MEANINGS = {"⌊": "⌊ ⌋ rounds down.", "⌈": "⌈ ⌉ rounds up.", "padding": "Padding is before + after."}
_KINDS = {"fill": Kind.FILL, "padding": Kind.PADDING, "overhang": Kind.OVERHANG}


def derivation_cards(plan: Plan, scene: Scene, palette: Palette, width: float) -> str:
    def inner_width(cards: int) -> float:
        return width / min(cards, max(width // NARROWEST_CARD, 1)) - 44

    stages, axes = [], []
    for number, stage in enumerate(plan.stages, 1):
        bars = _bars(stage, plan, inner_width(len(plan.stages)), palette)
        stages.append(card(f"{number}. {stage.title}", bars, [stage.step.sentence()]))
    found = derivations(plan)
    is_wide = len(found) == 1 and width > 2 * NARROWEST_CARD + 200  # with room for the words beside the strip
    for numbers, heading, lines in found:
        shown = scene.bands[numbers[-1]].windows
        strip = draw_strip(plan.axes[numbers[-1]], shown, inner_width(2 if is_wide else len(found)), palette)
        body = (
            f'<div class="pv-why{" pv-wide" if is_wide else ""}">{strip}<div>{"".join(map(_line, lines))}</div></div>'
        )
        aside = _how_to_read(found) if numbers == found[-1].numbers else ""
        axes.append(card(heading, body, [], f' data-axes="{",".join(map(str, numbers))}"', aside))
    return card_row(stages) + card_row(axes)


def _how_to_read(found: list[Derivation]) -> str:
    words = "".join(phrase.text for each in found for line in each.lines for phrase in line.words)
    return " ".join(meaning for sign, meaning in _MEANINGS.items() if sign in words)


def _line(line: Line) -> str:
    """A formula is a table, so that each word stands over its number."""

    def spans(phrases: list[Phrase], is_cell: bool = False) -> str:
        def span(text: str, term: str) -> str:
            is_word = term and text[0].isalpha()
            marks = svg.attributes(data_term=term or None, tabindex=0 if is_word else None)
            return f"<span{marks}>{_bold(text)}</span>" if term or is_cell else _bold(text)

        return "".join(span(*phrase) for phrase in phrases)

    if not line.words:
        return f"<p>{spans(line.phrases)}</p>"
    numbers, rest = line.phrases[: len(line.words)], line.phrases[len(line.words) :]
    rows = f"<div>{spans(line.words, True)}</div><div>{spans(numbers, True)}</div>"
    return f'<div class="pv-named"><div class="pv-terms">{rows}</div><p>{spans(rest)}</p></div>'


def _bold(text: str) -> str:
    return re.sub(r"\*\*(.*?)\*\*", r"<b>\1</b>", escape(text))


def box_cards(plan: RegionPlan, box: int, stage: BoxStage | None = None) -> str:
    """Write the cards that show how one box's rows and columns are cut into bins, as far as `stage`."""
    cards = []
    for axis, title in enumerate(("rows, y", "columns, x")):
        steps, rows = box_steps(plan, box, axis), ""
        last = max((i for i, step in enumerate(steps) if step.stage == stage), default=len(steps))
        for step in steps[: last + 1]:
            look = ' class="pv-now"' if step.stage == stage else ""
            rows += f"<dt{look}>{escape(step.name)}</dt><dd{look}>{escape(step.text)}</dd>"
        cards.append(card(f"Box {box}: {title}", f'<dl class="pv-steps">{rows}</dl>', []))
    return card_row(cards)


def card_row(cards: list[str]) -> str:
    return f'<div class="pv-cards">{"".join(cards)}</div>' if cards else ""


def plan_notes(plan: AnyPlan) -> str:
    return " ".join([*note_sentences(plan), f"Evidence: {plan.evidence}."])


def note(text: str) -> str:
    return text and f'<p class="pv-notes">{escape(text)}</p>'


def card(title: str, drawing: str, sentences: list[str], attributes: str = "", aside: str = "") -> str:
    lines = "".join(f"<p>{_bold(line)}</p>" for line in sentences)
    header = f"<header><h3>{escape(title)}</h3>{aside and f'<p>{escape(aside)}</p>'}</header>"
    return f'<section class="pv-card"{attributes}>{header}{drawing}{lines}</section>'


def _bars(stage: Stage, plan: Plan, width: float, palette: Palette) -> str:
    content = ""
    for row, (cell, bar) in enumerate(zip(plan.cell_names, stage.bars, strict=False)):
        top, left, pieces = row * PIECE_HEIGHT + 1.0, 54.0, [piece for piece in bar if piece.length]
        content += svg.caption(0, top + 9, f"{cell}s", palette)
        # Each has room for its label, and the rest goes by length.
        least = [5.3 * len(piece.label) + 6 for piece in pieces]
        unit = min(max(width - left - sum(least), 0) / sum(piece.length for piece in pieces), 22)
        for piece, room in zip(pieces, least, strict=True):
            box = svg.Box(left, top, room + unit * piece.length - 2, 18)
            content += svg.rect(box, _paint(piece, palette), 3)
            content += svg.text(*box.centre, str(piece.length), 12, palette.ink)
            content += svg.text(box.centre[0], box.bottom + 7, piece.label, 11, palette.muted)
            left = box.right + 2
        width = max(width, left)
    return content and svg.document(width, PIECE_HEIGHT * len(stage.bars) + 2, svg.patterns(palette) + content)


def _paint(piece: Piece, palette: Palette) -> str:
    if piece.look == "stray":
        return svg.stroke(palette.warning, 1.3, "3 2")
    return svg.kind_paint(_KINDS.get(piece.look, Kind.INPUT), palette)
