"""The SVG is read as a person reads it: by where its numbers, rulers and frames lie."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import poolviz
from poolviz.analysis.explain.pooled import Run
from poolviz.engines import forward
from poolviz.render.arrangement import HALF_PAGE, PAGE, PHONE, fitted
from poolviz.render.choice import draw_forward
from poolviz.render.grids import plane_and_scene
from poolviz.render.palette import LIGHT
from poolviz.render.scene import Focus
from poolviz.render.unpool_grids import UnpoolGrids

X = np.random.default_rng(0).permutation(2 * 3 * 6 * 7).reshape(2, 3, 6, 7)
LAYERS = [
    {"kernel": 3, "stride": 2, "padding": 1},
    {"kernel": 3, "stride": 2, "padding": 1, "pad_fill": 0},
    {"kernel": 2, "stride": 2, "padding": 0, "dilation": 2},
]


def drawn(layer, window=(0, 0)):
    figure = poolviz.show(X, "max", **layer, batch=1, channel=2, window=window)
    return ElementTree.fromstring(figure.panels[0].drawing.draw(window))


def rulers(picture, number):
    """The labels of one grid's rows and of its columns, each by its place in pixels."""
    _, *labels = picture.findall("*[@aria-hidden]")[number]
    rows = {float(each.get("y")): each for each in labels if each.get("text-anchor") == "end"}
    columns = {float(each.get("x")): each for each in labels if each not in rows.values()}
    return [{at: int(each.text.replace("−", "-")) for at, each in ruler.items()} for ruler in (rows, columns)]


def numbers(picture, name):
    """A grid's numbers, by the labels beside and above them."""
    along, found = rulers(picture, ["input", "output"].index(name)), {}
    for cell in picture.find(f"*[@class='pv-{name}']"):
        corner = map(float, re.findall(r"[\d.]+", cell.get("transform"))[::-1])
        at = tuple(ruler[min(p for p in ruler if p > edge)] for ruler, edge in zip(along, corner, strict=True))
        found[at] = "".join(cell.itertext())
    return found


@pytest.mark.parametrize("layer", LAYERS)
def test_each_number_stands_at_its_row_and_column_of_the_chosen_plane(layer):
    picture = drawn(layer)
    for name, array in (("input", X), ("output", poolviz.pool(X, "max", **layer))):
        expected = {at: f"{value:g}" for at, value in np.ndenumerate(array[1, 2])}
        assert expected.items() <= numbers(picture, name).items()


@pytest.mark.parametrize("layer", LAYERS)
def test_the_frame_lies_around_the_current_window(layer):
    for window in itertools.product((0, 1), (0, 2)):
        picture = drawn(layer, window)
        frame = picture.find("*[@class='pv-spot']/*/{*}g/{*}rect")
        for at, ruler, names in zip(window, rulers(picture, 0), (("y", "height"), ("x", "width")), strict=True):
            low, length = (float(frame.get(name)) for name in names)
            first = at * layer["stride"] - layer["padding"]
            assert [label for p, label in ruler.items() if low < p < low + length] == [first, first + 1, first + 2]


def test_a_global_pool_makes_a_vector_of_its_channels():
    picture = ElementTree.fromstring(poolviz.show(X, "max", kernel="global", batch=1).export("svg"))
    entries = ["".join(each.itertext()) for each in picture.iterfind(".//*[@class='pv-entry']")]
    assert entries == [str(value) for value in X[1].max(axis=(1, 2))]


def test_each_plane_of_a_stack_has_the_window_at_the_same_place():
    frames = drawn(LAYERS[0], (1, 2)).findall(".//*[@class='pv-depth']/*/{*}rect")[::2]
    assert len(frames) == 3
    for frame in frames:  # columns 3 to 5 of 7, and rows 1 to 3 of 6
        assert float(frame.get("x")) / float(frame.get("width")) == pytest.approx(3 / 3, abs=0.01)
        assert float(frame.get("y")) / float(frame.get("height")) == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("room", [PAGE, HALF_PAGE, fitted(PAGE, 760, False), PHONE, PHONE._replace(width=288)])
@pytest.mark.parametrize("shape", [(16,), (6, 6), (14, 14), (50, 50), (1, 9, 8, 8), (1, 1, 5, 9, 9)])
@pytest.mark.parametrize("scale", [1, -1234.567])
def test_no_digit_is_small_and_no_grid_passes_the_edge(room, shape, scale):
    x = np.random.default_rng(0).integers(1, 10, shape) * np.float32(scale)
    plan = poolviz.explain(shape, "max", kernel=3, stride=1, padding=1, return_indices=True).plan
    run = Run(plan, x, forward.run(plan, x, keep_argmax=True))
    drawings = [draw_forward(run, Focus(show), LIGHT, room) for show in ("values", "mask")]
    if room is not HALF_PAGE:
        plane, scene = plane_and_scene(run, Focus(), HALF_PAGE)
        drawings.append(UnpoolGrids(plane, scene, LIGHT, plane.cells, [""] * len(plan.axes), room))
    for drawing in drawings:
        picture = drawing.draw(drawing.current)
        grids = *drawing.arrangement.inputs, drawing.arrangement.output, *getattr(drawing, "targets", ())
        assert max(grid.box.right for grid in grids) <= drawing.width <= room.width
        assert min(map(float, re.findall(r'font-size="([\d.]+)"', picture + drawing.cards()))) >= 11
        if scale == 1 and (room.width > 300 or drawing is drawings[0]):  # 14 indices in a row need more
            assert ">…<" not in picture


@pytest.mark.parametrize(("scale", "is_below", "first"), [(1, False, "2.6"), (1 / 8, True, "0.32"), (99, True, "253")])
def test_the_largest_grid_keeps_its_numbers_by_shortening_them_or_by_going_below(scale, is_below, first):
    x = np.full((32, 32), 9 * scale)
    x[:2, :2] = np.array([[6, 2], [6, 9]]) * scale  # 23 in all
    drawing = poolviz.show(x, "avg", kernel=3, stride=1, padding=1).panels[0].drawing
    outputs = ElementTree.fromstring(drawing.draw()).find("*[@class='pv-output']")
    assert (drawing.arrangement.is_wrapped, "".join(outputs[0].itertext())) == (is_below, first)
