"""Sentences are held against the numbers by evaluating them."""

import contextlib
import itertools
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from poolviz import PoolingError, explain, show
from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.coverage import coverage_sentence, times_read
from poolviz.analysis.explain.explanation import derivations
from poolviz.analysis.explain.nearest import nearest_layer
from poolviz.analysis.explain.pooled import pooled_plane
from poolviz.engines.forward import run
from poolviz.errors import NotModelled
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.options import read_options
from poolviz.render.grids import Grids
from poolviz.render.palette import DARK, LIGHT
from poolviz.render.picture import live_picture
from poolviz.render.scene import make_scene
from tests import naive
from tests.strategies import layers, region_layers

frameworks = st.sampled_from(list(FRAMEWORKS))


def evaluate(text):
    signs = {"−": "-", "÷": "/", "×": "*", "⌈": "ceil(", "⌊": "floor(", "⌉": ")", "⌋": ")", "…": "1"}
    return eval(text.translate(str.maketrans(signs)), {**vars(math), "max": lambda *values: max(values)})


def plan_of(x, **options):
    try:
        return explain(x.shape, **options).plan
    except PoolingError:
        assume(False)


def plane_of(x, plan):
    if plan.unknown:
        assume(False)
    return pooled_plane(plan, x, run(plan, x, keep_argmax=True))


@given(layers(), frameworks)
def test_every_equation_in_a_derivation_holds(layer, framework):
    x, options = layer
    plan = plan_of(x, **options, framework=framework)
    text = str(explain(x.shape, **options, framework=framework))
    equations = re.findall(r"[⌈⌊(\d][-−+×÷=⌈⌉⌊⌋().…\d ]* = −?\d+", text)
    assert len(equations) + text.count("kernel that is too large") >= text.count("\nWhy ") >= len(set(plan.axes))
    for equation in equations:
        assert len({evaluate(side) for side in equation.split(" = ")}) == 1, equation


@given(layers(), frameworks)
def test_each_word_of_the_formula_stands_for_its_number(layer, framework):
    x, options = layer
    plan = plan_of(x, **options, framework=framework)
    found = derivations(plan)
    assert sorted(number for each in found for number in each.numbers) == list(range(len(plan.axes)))
    for numbers, _, lines in found:
        for axis, line in itertools.product([plan.axes[number] for number in numbers], lines):
            meant = {"input": axis.input_size, "padded input": axis.size, "stride": axis.stride}
            meant |= {"kernel": axis.kernel, "dilated kernel": axis.span}
            for word, number in zip(line.words, line.phrases, strict=False):
                assert word.term == number.term
                assert word.text not in meant or number.text == str(meant[word.text])


@given(layers(), frameworks, st.sampled_from([None, None, 3, "replicate"]))
def test_every_windows_arithmetic_gives_its_result(layer, framework, fill):
    x, options = layer
    plane = plane_of(x, plan_of(x, **options, framework=framework, pad_fill=fill))
    calculator = Calculator(plane)
    for window in np.ndindex(plane.output.shape):
        formula = str(calculator.describe(window))
        working = re.split(" [=≈] ", formula)[-2]
        if np.isfinite(plane.output[window]) and not re.search("…|nothing|÷ 0$", working):
            assert evaluate(working) == pytest.approx(plane.output[window], rel=1e-6), formula


@given(region_layers())
def test_every_bins_arithmetic_gives_its_result(layer):
    x, options = layer
    drawing = show(x, **options).panels[0].drawing
    for at in drawing.windows():
        _, working, result = re.split(" [=≈] ", formula := str(drawing.describe(at)))
        if not re.search("…|nothing", working):
            assert evaluate(working) == pytest.approx(evaluate(result), abs=0.05), formula  # weights have 3 digits


@given(layers())
def test_coverage_counts_the_windows_that_read_each_cell(layer):
    x, options = layer
    plan, expected = plan_of(x, **options), np.zeros(x.shape[2:], int)
    geometry = {name: options[name] for name in ("kernel", "stride", "dilation", "padding", "ceil_mode")}
    for cells, _ in naive.windows(x.shape[2:], **geometry)[1]:
        for cell in cells:
            expected[cell] += 1
    counts = math.prod(np.ix_(*(times_read(axis, range(axis.size)) for axis in plan.axes)))
    assert counts.tolist() == expected.tolist()
    if 0 < (unread := int((expected == 0).sum())) < expected.size:
        assert coverage_sentence(plan).startswith(f"{unread} of {expected.size} cells")


@given(layers(largest=70), frameworks, st.sampled_from(["values", "mask", "coverage"]), st.integers(-5, 80))
def test_any_layer_draws_with_literal_colours(layer, framework, show, at):
    x, options = layer
    assume(show != "mask" or options["op"] == "max")
    plan = plan_of(x, **options, framework=framework, return_indices=show == "mask")
    plane, place = plane_of(x, plan), (at,) * len(plan.axes)
    scene = make_scene(plan, place, place)
    drawing = Grids(plane, scene, DARK, show).draw(scene.current)
    assert "var(" not in drawing
    drawn = {cell.get("data-window") for cell in ElementTree.fromstring(drawing).iterfind(".//*[@data-window]")}
    picture = live_picture(Grids(plane, scene, LIGHT, show))
    assert drawn == {",".join(map(str, window["at"])) for window in picture["windows"]}
    assert picture["current"] in drawn


@given(layers(), frameworks)
def test_a_refused_layer_has_a_nearest_one_that_works(layer, framework):
    x, options = layer
    options["framework"] = framework
    try:
        explain(x.shape, **options)
    except PoolingError:
        nearest = nearest_layer(x.shape, read_options(options))
        if nearest is None:
            assert x.ndim != 4  # some frameworks pool two axes only
        else:
            assert explain(x.shape, **options | nearest.changes).output_shape == nearest.plan.output_shape


def test_the_nearest_layer_changes_only_what_is_wrong():
    options = read_options({"op": "max", "framework": "pytorch", "kernel": 3, "stride": 1, "padding": "same"})
    assert nearest_layer((6, 6), options).changes == {"padding": ((1, 1), (1, 1))}
    assert nearest_layer((4, 9), read_options({"op": "max", "kernel": 6})).changes == {"kernel": (4, 6)}


def test_ties_and_the_index_are_explained():
    x = np.array([[1, 5, 0], [5, 2, 0]], np.float32)
    plan = explain(x.shape, "max", kernel=2, return_indices=True).plan
    arithmetic = Calculator(plane_of(x, plan)).describe((0, 0))
    assert str(arithmetic) == "out[0, 0] = max(1, 5, 5, 2) = 5"
    assert "2 cells tie, and the first wins: x[0, 1]. Its index is 0 × 3 + 1 = 1." in arithmetic.sentence


def test_a_huge_shape_is_explained_without_a_table():
    assert explain((1, 1, 2**40), "avg", kernel=(3,), stride=2, padding=1).output_shape == (1, 1, 2**39)


@given(layers(["max"]), frameworks, st.sampled_from([None, 3, "replicate"]), st.sampled_from([0, np.nan, -np.inf]))
def test_an_argmax_found_alone_is_the_one_that_the_whole_run_finds(layer, framework, fill, odd):
    x, options = layer
    x[x % 3 == 0] = odd
    with contextlib.suppress(NotModelled):
        plane = plane_of(x, plan_of(x, **options, framework=framework, pad_fill=fill))
        for window in np.ndindex(plane.output.shape):
            assert replace(plane, argmax=None).chosen_cell(window) == plane.chosen_cell(window)
