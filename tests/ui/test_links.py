from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from poolviz.plan.options import read_options
from poolviz.ui.state import edits, history, links
from poolviz.ui.state.examples import EXAMPLES, FIRST_VIEW
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View
from poolviz.ui.widgets.sharing import python_call
from tests.strategies import layers


def opened(query):
    return links.decode(dict(parse_qsl(query)))


def reopened(view):
    return opened(urlencode(links.encode(view)))


def data(view):
    return view.source.array(view.layout)


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_links(name):
    assert reopened(EXAMPLES[name].view) == (EXAMPLES[name].view, [])


@given(layers(), st.sampled_from(["float32", "float64", "int16"]), st.sampled_from([None, -np.inf, 0.1, "reflect"]))
def test_a_layer_and_its_typed_numbers_travel(layer, dtype, fill):
    x, options = layer
    x = (x / 4).astype(dtype)
    view = View(read_options(options | {"pad_fill": fill}), Source().with_own(x, "x"), "coverage", 1, 1, (2,), (-1, 3))
    again, problems = reopened(view)
    assert (replace(again, source=view.source), problems) == (view, [])
    assert_array_equal(data(again), x, strict=True)


def test_a_version_1_link_keeps_its_meaning():
    view, problems = opened("v=1&shape=2x3&data=random&data_seed=1&edits=0x0x1x2~-0.5&kernel=2&padding=0-1x1&op=avg")
    assert problems == []
    assert view.options.keywords() == {"op": "avg", "framework": "textbook", "kernel": 2, "padding": ((0, 1), (1, 1))}
    assert data(view).tolist() == [[5, 3, 9], [8, 2, -0.5]]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("ramp", [1, 2, 3, 4]), ("negative", [-2, -2, -5, -7]), ("ties", [2, 2, 2, 1]), ("rings", [74, 56, 68, 97])],
)
def test_pattern_streams_are_fixed(pattern, expected):
    assert data(opened(f"shape=2x2&data={pattern}&data_seed=7")[0]).ravel().tolist() == expected


def test_resizing_keeps_the_cells_that_remain():
    view = replace(FIRST_VIEW, source=FIRST_VIEW.source.edited(FIRST_VIEW.layout, {(0, 0, 5, 5): 70.0}))
    assert_array_equal(data(view.resized(spatial=(3, 3)).resized(spatial=(8, 9)))[:6, :6], data(view))


def test_an_edit_is_never_rounded_to_the_arrays_type():
    view = FIRST_VIEW.with_source(Source().with_own(np.zeros((2, 2), np.uint8), "x"))
    assert view.source.edited(view.layout, {(0, 0, 0, 1): -0.5}).own.array.tolist() == [[0, -0.5], [0, 0]]


def test_data_too_large_for_a_link_is_reported():
    view = FIRST_VIEW.with_source(Source().with_own(np.zeros((50, 50)), "x"))
    assert not links.holds_data(view.source)
    again, (problem,) = reopened(view)
    assert "too large for a link" in problem
    assert (again.options, again.source.shape) == (view.options, (50, 50))


def test_lost_numbers_stay_lost_until_others_are_chosen():
    view, _ = opened("shape=50x50&data=own&kernel=2")
    assert reopened(edits.with_op(view, "avg"))[1] == [links.LOST_DATA]


def test_the_history_tells_large_arrays_apart_and_drops_the_oldest(monkeypatch):
    monkeypatch.setattr(history, "MOST_BYTES", 2 * 50 * 50 * 8)
    visited, views = history.History(), []
    for number in range(3):
        views.append(FIRST_VIEW.with_source(Source().with_own(np.full((50, 50), number, float), "x")))
        visited.add(links.encode(views[-1]), views[-1])
    first, *rest = (visited.open(links.encode(view), views[-1]) for view in views)
    assert first[1] == [links.LOST_DATA]
    assert [(data(view)[0, 0], problems) for view, problems in rest] == [(1, []), (2, [])]


def test_every_choice_travels():
    choices = {"from_": "caffe", "to": "onnx", "code": "mnn", "uneven": True, "default_size": True, "sizes": (9, 4)}
    view = replace(FIRST_VIEW, known=("op", "kernel"), model="a b.onnx", model_sizes=(64,), **choices)
    assert reopened(view) == (view, [])


@pytest.mark.parametrize(("layout", "pooled"), [(None, (2, 2, 3, 4)), ("channels_last", (1, 2, 3, 8))])
def test_a_4d_array_is_read_as_the_channels_of_a_volume(layout, pooled):
    x = np.arange(384, dtype=np.float32).reshape(2, 4, 6, 8)
    planes = View(read_options({"op": "max", "kernel": 2, "layout": layout}), Source().with_own(x, "x"))
    volume, _ = reopened(edits.with_rank(planes, 3))
    assert run_python(volume).shape == pooled
    assert len(edits.with_rank(volume, 2).layout.spatial) == 2


def run_python(view):
    exec(python_call(view, is_backward=False), names := {"x": data(view)})
    return names["y"]


@pytest.mark.parametrize(
    ("query", "pooled"),
    [("shape=1x4x6x8&framework=tensorflow&stride=2", (1, 4, 3, 4)), ("shape=1x8x8x3", (1, 8, 4, 1))],
)
def test_the_call_in_python_names_the_layout_that_a_link_leaves_out(query, pooled):
    assert run_python(opened(f"{query}&kernel=2")[0]).shape == pooled


def test_a_link_cut_anywhere_says_so():
    query = urlencode(links.encode(EXAMPLES["Ceil mode's last window"].view))
    for length in range(len("v=1"), len(query)):
        assert opened(query[:length])[1], query[:length]


def test_one_bad_value_costs_only_itself():
    view, (problem,) = opened("op=avg&kernel=zero&stride=3")
    assert (view.options.op, view.options.stride) == ("avg", 3)
    assert "kernel" in problem


NAMES = [*links.encode(EXAMPLES["Ceil mode's last window"].view), "values", "dtype", "edits", "corner", "layout"]
PIECES = ["0", "1", "2", "3", "99999999999", "x", "-", "_", "~", ",", "nan", "global", "own", "int8", "max", "é"]


@given(st.dictionaries(st.sampled_from(NAMES), st.lists(st.sampled_from(PIECES), max_size=5).map("".join)))
def test_any_address_opens_a_view_that_the_controls_can_show(params):
    view, _ = links.decode(params)
    assert edits.shown_layer(view).layout.shape == data(view).shape
