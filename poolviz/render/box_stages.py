"""Draws one stage of a box's way from the image to the output, with only that stage's marks."""

import math
from dataclasses import replace
from typing import Any

from poolviz.analysis.explain.box_steps import BOX_STAGES, BoxStage, box_steps, rounds_in_image
from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import Index, Run
from poolviz.plan.regions import RegionPlan
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.arrangement import Room
from poolviz.render.box_marks import BoxMarks
from poolviz.render.cards import box_cards
from poolviz.render.grid import Grid, legible_cells
from poolviz.render.overview import thumbnail
from poolviz.render.palette import Palette
from poolviz.render.region_grids import LEFT, BinLook, RegionGrids
from poolviz.render.scene import Focus

GAP = 84  # between the image and the map
FINEST_PIXEL = 4


def stage_titles(plan: RegionPlan) -> dict[BoxStage, str]:
    """Name a plan's stages, in the order in which its rule takes them."""
    rounding = "Not rounded" if plan.op == "roi_align" else "Rounded"
    names = ("On the image", "Scaled onto the map", rounding, "Cut into bins", "Pooled")
    titles = list(zip(BOX_STAGES, names, strict=True))
    if rounds_in_image(plan):
        titles[1], titles[2] = titles[2], titles[1]
    return dict(titles)


class StagedGrids(RegionGrids):
    """The image, the map and the output. Without room for both, the image takes the map's place while it is in use."""

    lights_points = False  # they belong to the stage before, unless one of them wins

    def __init__(self, run: Run, focus: Focus, palette: Palette, room: Room, stage: BoxStage) -> None:
        self.stage = stage
        super().__init__(run, focus, palette, room)
        self.image = replace(self.map, x=LEFT)  # as large as the map, so that a box lies at the same place in both
        self.image_marks = BoxMarks(self.plan, self.box, self.image, palette)
        self.is_in_image = stage == "image" or (stage == "rounded" and rounds_in_image(self.plan))
        self.scale = float(self.plan.sides[0].scale)

    @property
    def counts(self) -> Index:
        return self.plan.counts if self.stage == "pooled" else (1, 1)  # before that, there is nothing to play

    def _arrange(self, room: Room) -> tuple[Grid, Grid]:
        source, bins = super()._arrange(room)
        out_cell = max(min(bins.cell, room.width / 6 / len(bins.columns)), legible_cells(self.output[:16, :16]).full)
        spare = room.width - LEFT - 2 * GAP - max(out_cell * len(bins.columns), 100)
        cell = min(source.cell, spare / 2 / len(source.columns))
        if self.has_numbers:
            cell = int(cell)
        if room.is_narrow or cell <= 0 or cell < self.smallest_cell:
            return source, bins
        source = replace(source, x=LEFT + cell * len(source.columns) + GAP, cell=cell)
        top = source.y + max(source.box.height - out_cell * len(bins.rows or ()), 0) / 2
        return source, replace(bins, x=source.box.right + GAP - 8, y=top, cell=out_cell)

    def map_and_boxes(self) -> str:
        has_both, corners = self.image != self.map, self.marks.corners
        if self.is_in_image:
            shapes = self.feature_map() if has_both else '<g class="pv-input"/>'
            shapes += self._image() + self._marks(self.image_marks)
            return shapes + self.image_marks.boxes(self.legend, corners if self.stage == "image" else [self.box])
        shapes = self.feature_map() + self._marks(self.marks) + self.marks.boxes(self.legend, [self.box])
        if has_both:
            others = self.image_marks.boxes(self.legend, corners.keys() - {self.box})
            shapes += self._image() + self.image_marks.outline() + others + self._arrow()
        return shapes

    def _marks(self, marks: BoxMarks) -> str:
        if self.stage == "rounded":
            return marks.rounding(self.legend, has_outline=True)
        return marks.bins(self.legend, self.has_numbers) if self.stage == "bins" else ""

    def _image(self) -> str:
        """The layer never sees the image, so the map, blurred, stands in for it."""
        palette, box, pixel = self.palette, self.image.box, self.image.cell * self.scale
        rows, columns = (size / self.scale for size in self.plan.layout.spatial)
        look = {"href": thumbnail(self.values[self.shown_channel], palette), "opacity": 0.7}
        look["class_"] = "pv-map" if self.is_in_image else "pv-image"
        shapes = f'<image{svg.attributes(**box._asdict(), **look)} preserveAspectRatio="none"/>'
        if pixel >= FINEST_PIXEL:
            path = "".join(f"M{box.x:.5g} {box.y + i * pixel:.5g}H{box.right:.5g}" for i in range(math.ceil(rows)))
            path += "".join(f"M{box.x + i * pixel:.5g} {box.y:.5g}V{box.bottom:.5g}" for i in range(math.ceil(columns)))
            shapes += f'<path d="{path}"{svg.stroke(palette.background, 0.6)} pointer-events="none"/>'
        labels = svg.caption(box.x, 9, f"Image {times(rounded(size, 4) for size in (rows, columns))} pixels", palette)
        every = math.ceil(44 / self.image.cell)
        for at in self.image.columns[::every]:
            labels += svg.text(box.x + at * self.image.cell, box.y - 8, rounded(at / self.scale, 4), 11, palette.muted)
        for at in (self.image.rows or range(0))[::every]:
            y, text = box.y + at * self.image.cell, rounded(at / self.scale, 4)
            labels += svg.text(box.x - 5, y, text, 11, palette.muted, ' text-anchor="end"')
        return shapes + svg.group(labels, aria_hidden="true")

    def _arrow(self) -> str:
        left, right, y = self.image.box.right + 12, self.map.x - 24, self.map.box.centre[1]
        colour = self.palette.ink if self.stage == "scaled" else self.palette.muted
        arrow = f'<path d="M{left:.5g} {y:.5g}H{right:.5g}m-6-4l6 4l-6 4"{svg.stroke(colour, 1.4)}/>'
        return arrow + svg.text((left + right) / 2, y - 13, f"× {rounded(self.scale, 4)}", 13, colour)

    def bin_look(self, at: Index) -> BinLook:
        return super().bin_look(at) if self.stage == "pooled" else (None, self.palette.panel, None)

    def winning_point(self, window: Index) -> tuple[float, float] | None:
        return super().winning_point(window) if self.stage == "pooled" else None

    def overlay(self, window: Index) -> str:
        return super().overlay(window) if self.stage == "pooled" else ""

    def describe(self, window: Index) -> Arithmetic:
        if self.stage == "pooled":
            return super().describe(window)
        parts = []
        for axis, cell in enumerate(self.plan.cell_names):
            steps = [step for step in box_steps(self.plan, self.box, axis) if step.stage == self.stage]
            text = steps[1 if self.stage == "bins" else 0].text.partition(", counted")[0].partition(", but")[0]
            parts += [(f"{'; ' if axis else ''}{cell if axis else cell.title()}s: ", "plain"), (text, "result")]
        return Arithmetic(tuple(parts), self._sentence())  # type: ignore[arg-type]

    def _sentence(self) -> str:
        scale, bins, is_exact = rounded(self.scale, 4), times(self.plan.counts), self.plan.op == "roi_align"
        pixels = times([rounded(1 / self.scale, 4)] * 2)
        match self.stage:
            case "image":
                return "A box is measured in the image's pixels. This image is a stand-in: the layer sees only the map."
            case "scaled":
                return f"Each edge is multiplied by spatial_scale, {scale}: a cell of the map covers {pixels} pixels."
            case "rounded" if is_exact and self.plan.sides[0].aligned:
                return "RoIAlign does not round. It counts from a cell's centre, so taking off 0.5 keeps the box still."
            case "rounded" if is_exact:
                return (
                    "RoIAlign does not round. But it counts from a cell's centre, which moves the box by half a cell."
                )
            case "rounded":
                unit = "pixel" if self.is_in_image else "cell"
                last = f" Then the last {unit} is counted in." if self._counts_last() else ""
                return f"Each edge goes to the nearest whole {unit}, which moves the box.{last}"
        if is_exact:
            return f"The box is cut into {bins} equal bins, and each gets evenly spaced points."
        return f"The box is cut into {bins} bins. A cell that an edge between bins runs through goes to both."

    def _counts_last(self) -> bool:
        return any(step.name.startswith("Last") for step in box_steps(self.plan, self.box, 1))

    def cards(self) -> str:
        return box_cards(self.plan, self.box, self.stage)

    def cell_words(self, at: Index, readers: list[Index]) -> dict[str, Any]:
        words = super().cell_words(at, readers)
        return words if self.stage in ("bins", "pooled") else words | {"sentence": "", "readers": []}

    def tables(self) -> dict[str, Any]:
        tables = super().tables()
        if self.is_in_image:
            tables["boxes"]["origin"] = self.image.x, self.image.y
        if self.stage != "image":
            tables["boxes"]["drawn"] = [self.box]
        return tables
