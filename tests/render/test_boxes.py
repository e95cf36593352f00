"""What the cards and the pictures of boxes say of rounding, and which marks each stage has."""

from xml.etree import ElementTree

import numpy as np
import pytest

from poolviz.analysis.explain.box_kinds import why_kinds_differ
from poolviz.analysis.explain.box_steps import BOX_STAGES, box_steps
from poolviz.analysis.explain.pooled import Run
from poolviz.engines.forward import run
from poolviz.frameworks import any_plan
from poolviz.plan.options import read_options
from poolviz.render.arrangement import PAGE, PHONE
from poolviz.render.box_stages import StagedGrids, stage_titles
from poolviz.render.choice import draw_forward
from poolviz.render.hidden_grids import draw_question
from poolviz.render.palette import LIGHT
from poolviz.render.scene import Focus

RAMP = np.arange(64, dtype=np.float32).reshape(8, 8)


def pooled(op, box, x=RAMP, **options):
    plan = any_plan(x.shape, read_options({"op": op, "rois": [[0, *box]], "output_size": 2, **options}))
    return Run(plan, x, run(plan, x, keep_argmax=op == "roi"))


def columns(each):
    return {name: text for _, name, text in box_steps(each.plan, 0, 1)}


def test_the_rounding_error_leaves_the_last_cell_out():
    lines = columns(pooled("roi", (3, 0, 13, 8), spatial_scale=0.25))
    assert (lines["Scaled, × 0.25"], lines["Rounded"]) == ("0.75 to 3.25", "1 to 3")
    assert lines["Rounding error"] == "+0.25 and −0.25 cells, or +1 and −1 pixels"
    assert lines["Last cell"] == "3 is counted in, so the end is 4"


def test_a_whole_number_box_has_no_rounding_error():
    whole = pooled("roi", (1, 1, 4, 4))
    drawing = draw_forward(whole, Focus(), LIGHT)
    drawing.draw()
    assert columns(whole)["Rounding error"] == "none"
    assert "rounding error" not in drawing.legend
    assert "last cell, counted in" in drawing.legend


def test_a_rule_that_rounds_first_has_its_stages_in_that_order():
    each = pooled("psroi", (3.4, 0, 13, 8), np.ones((1, 4, 8, 8), np.float32), spatial_scale=0.25, framework="opencv")
    assert list(stage_titles(each.plan))[:3] == ["image", "rounded", "scaled"]
    lines = columns(each)
    assert (lines["Rounded"], lines["Rounding error"]) == ("3 to 13", "−0.4 and 0 pixels")
    assert (lines["Last pixel"], lines["Scaled, × 0.25"]) == ("13 is counted in, so the end is 14", "0.75 to 3.5")


@pytest.mark.parametrize("room", [PAGE, PHONE])
@pytest.mark.parametrize("stage", BOX_STAGES)
def test_a_stage_draws_only_its_own_marks(stage, room):
    marks = {"rounded": {"rounding error", "last cell, counted in", "rounded box"}, "bins": {"bins", "bins overlap"}}
    drawing = StagedGrids(pooled("roi", (3, 0, 13, 8), spatial_scale=0.25), Focus(), LIGHT, room, stage)
    picture = drawing.draw((0, 0))
    assert drawing.legend.keys() == {"box", *marks.get(stage, ())}
    assert (LIGHT.accent in picture) == (stage == "pooled")
    assert ("Image 32 × 32 pixels" in picture) == (room is PAGE or stage == "image")
    assert ("Length" in drawing.cards()) == (stage in ("bins", "pooled"))


def test_no_point_is_drawn_over_a_weight():
    overlay = draw_forward(pooled("roi_align", (1.3, 0.8, 6.9, 5.4)), Focus(), LIGHT).overlay((0, 0))
    assert overlay.rindex("stroke-linecap") < overlay.index("%</text>")


@pytest.mark.parametrize(("sign", "point"), [(1, (3.25, 3.25)), (-1, (1.75, 1.75))])
def test_the_point_that_gives_a_max_is_ringed(sign, point):
    # The first bin spans 1 to 4, so its points lie at 1.75 and 3.25. A ramp's max is at one end.
    each = pooled("roi_align", (1, 1, 7, 7), 70 + sign * RAMP, mode="max", sampling_ratio=2)
    assert each.result.output.flat[0] == 70 + sign * 9 * point[0]
    drawing = StagedGrids(each, Focus(), LIGHT, PAGE, "pooled")
    ring = ElementTree.fromstring(drawing.draw((0, 0))).find(".//*[@class='pv-winner']")
    centre = (float(ring.get("cy")) - drawing.map.y, float(ring.get("cx")) - drawing.map.x)
    assert np.array(centre) / drawing.map.cell - 0.5 == pytest.approx(point, abs=0.01)
    hidden = draw_question(each, Focus(), LIGHT, PAGE, ("output",))
    assert "pv-winner" not in hidden.draw((0, 0))


def test_max_against_average_is_set_apart_from_rounding():
    # The rounded bin is rows and columns 1 and 2. The other lies from 1.35 to 2.85, so its centre is at index 1.6.
    box = 1.35, 1.35, 4.35, 4.35
    averaging, rounding = why_kinds_differ(pooled("roi", box), pooled("roi_align", box, aligned=True), 0, 0, (0, 0))
    assert averaging.endswith("from 18 to 13.5.")
    assert rounding.endswith("from 13.5 to 14.4.")
