"""A switch that is turned off again gives back what it took."""

from dataclasses import replace

import pytest

from poolviz.frameworks import make_plan
from poolviz.plan.options import read_options
from poolviz.ui.state import edits
from poolviz.ui.state.fields import is_split, with_split
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View

LAYERS = [
    {"kernel": 3, "stride": 2, "padding": 1},
    {"kernel": (2, 3), "padding": "same", "stride": (1, 2)},
    {"kernel": 2, "dilation": (1, 2)},
]


def view_of(layer):
    return View(read_options({"op": "max", **layer}), Source((6, 9)))


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("turns", [[(0, 1)], [(0,), (1,)], [(-1,), (-2,)]])
def test_global_gives_the_window_back(layer, turns):
    view = start = view_of(layer)
    for axes in turns:
        view = edits.with_global(view, axes, True)
    assert make_plan(view.source.shape, view.options).counts == (1, 1)
    view = edits.with_op(view, "avg")
    for axes in turns:
        view = edits.with_global(view, axes, False)
    assert view == edits.with_op(start, "avg")


def test_an_edit_beside_a_global_axis_stays():
    view = edits.with_axis_option(edits.with_global(view_of(LAYERS[0]), [0], True), "kernel", 1, 5)
    assert edits.with_global(view, [0], False).options.kernel == (2, 5)


@pytest.mark.parametrize("layer", LAYERS)
def test_splitting_again_gives_the_widths_back_unless_a_number_has_changed(layer):
    joined = with_split(start := view_of(layer), False)
    assert not is_split(joined) and joined.layout.spatial == (6, 6)
    assert with_split(joined, True) == replace(start, split=True)
    assert with_split(joined.resized(spatial=(8, 8)), True).layout.spatial == (8, 8)
