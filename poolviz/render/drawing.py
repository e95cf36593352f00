"""Defines what every drawing gives to the live picture and to exports."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.explanation import headline
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.regions import AnyPlan
from poolviz.render import svg
from poolviz.render.cards import plan_notes
from poolviz.render.grid import Grid
from poolviz.render.palette import Palette

_TAGS = {"key": "<b class=pv-key>", "result": "<b>"}


class Drawing(ABC):
    """The grids of one run, with the arithmetic of each window that they show."""

    plan: AnyPlan
    palette: Palette
    width: float
    height: float
    current: Index
    legend: dict[str, str]  # the paint of each kind of cell; complete once drawn
    summary = ""
    noun = "window"

    @property
    def counts(self) -> Index:
        """The output's sizes, drawn or not."""
        return self.plan.counts

    @property
    def title(self) -> str:
        return headline(self.plan)

    @abstractmethod
    def draw(self, current: Index | None = None) -> str:
        """Return the grids as SVG, with the window `current` lit."""

    def draw_live(self) -> str:
        """Return the grids for the script, which lights the current window itself."""
        return self.draw()

    @abstractmethod
    def windows(self) -> list[Index]: ...

    @abstractmethod
    def describe(self, window: Index) -> Arithmetic: ...

    @abstractmethod
    def overlay(self, window: Index) -> str:
        """Return the shapes that show only while the window is lit."""

    @abstractmethod
    def cards(self) -> str: ...

    @abstractmethod
    def tables(self) -> dict[str, Any]:
        """Return what the script looks up, beyond each window's entry."""

    def notes(self) -> str:
        return plan_notes(self.plan)

    def _flag(self, grid: Grid) -> str:
        """Return the shapes that mark a cell of `grid` as differing."""
        face, ink = grid.face.inset(1), self.palette.ink
        self.legend["differs"] = paint = svg.stroke(ink, 1.8)
        path = "M{0:.4g} {1:.4g}h-{2:.3g}l{2:.3g} {2:.3g}z".format(face.right, face.y, grid.cell / 4)
        return svg.rect(face, paint, grid.radius / 2) + f'<path class="pv-differs" d="{path}" fill="{ink}"/>'

    def entry(self, window: Index) -> dict[str, Any]:
        entry = {"at": window, **words(self.describe(window))}
        return entry | {"overlay": overlay} if (overlay := self.overlay(window)) else entry

    def _document(self, beam: str, content: str, spot: str) -> str:
        """The script redraws `beam`, under the cells, and `spot`, over them, as the current window moves."""
        content = svg.patterns(self.palette) + svg.group(beam, class_="pv-beam") + content
        content += svg.group(spot, class_="pv-spot", pointer_events="none")
        return svg.document(self.width, self.height, content, class_="pv-grids", role="group")


class Panel(NamedTuple):
    """A drawing as a picture shows it: alone, or as one of a pair."""

    drawing: Drawing
    title: str = ""
    leads: bool = True  # of a pair, the one whose window the other follows at first
    has_cards: bool = True
    has_notes: bool = True  # on defaults and evidence


def words(arithmetic: Arithmetic) -> dict[str, Any]:
    # A formula holds only numbers and signs, so there is nothing to escape.
    parts = [text if role == "plain" else f"{_TAGS[role]}{text}</b>" for text, role in arithmetic.formula]
    return {"formula": "".join(parts), "sentence": arithmetic.sentence}


def focusable(name: str, cells: str) -> str:
    label = f"{name.title()} grid. Arrow keys move between cells."
    return svg.group(cells, class_=f"pv-{name}", **svg.FOCUSABLE, aria_label=label)
