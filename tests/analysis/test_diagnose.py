import os
import random

import numpy as np
import pytest

from poolviz import diagnose, pool
from poolviz.analysis.diagnose import diagnosis, search
from poolviz.analysis.diagnose.sizes import layers_between
from tests import naive
from tests.recordings import recorded_windows

X = np.random.default_rng(0).standard_normal((1, 3, 12, 12), np.float32)
STEM = {"kernel": 3, "stride": 2, "padding": 1}


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(diagnosis, "SECONDS", 120)


def test_the_first_answer_reproduces_recorded_outputs():
    right, count = 0, 40 * int(os.environ.get("POOLVIZ_FUZZ", 1))
    for x, y in random.Random(0).sample(recorded_windows(), count):
        fits = diagnose(x, y)
        right += bool(fits) and np.allclose(pool(x, **fits[0].options), y, 1e-5, 1e-5, equal_nan=True)
    assert right >= 0.95 * count


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        ({"op": "max", **STEM, "framework": "caffe"}, "Max pool, kernel 3, stride 2, padding 1, ceil mode."),
        (
            {"op": "avg", "kernel": 7, "stride": 4, "dilation": 2, "padding": 7},
            "kernel 7, stride 4, dilation 2, padding 7",
        ),
        ({"op": "avg", "output_size": (5, 7)}, "Adaptive average pool to 5 × 7."),
        ({"op": "max", "kernel": "global"}, "Global max pool."),
        ({"op": "max", **STEM, "pad_fill": 0}, "Zeros were padded in"),
        ({"op": "max", "kernel": 2, "layout": "channels_last"}, "channels last"),
        ({"op": "lp", "kernel": 2}, "L2 pool"),
    ],
)
def test_the_simplest_layer_comes_first(layer, words):
    assert words in str(diagnose(X - 1, pool(X - 1, **layer))[0])


@pytest.mark.parametrize(
    ("meant", "done", "words"),
    [
        ({"op": "avg", **STEM, "count_include_pad": False}, {"count_include_pad": True}, "The other divisor"),
        ({"op": "max", **STEM, "ceil_mode": True}, {"ceil_mode": False}, "Floor for ceil"),
        ({"op": "max", **STEM, "padding": "same"}, {"padding": 1}, "A shifted SAME"),
        ({"op": "max", **STEM}, {"kernel": 5, "padding": 2}, "the kernel along the rows is 3"),
    ],
)
def test_a_usual_mistake_is_named(meant, done, words):
    found = diagnose(X, pool(X, **meant | done), **meant)
    assert not found
    assert words in found.hints[0].cause


@pytest.mark.parametrize(("size", "framework"), [(5, "pytorch"), (3, "caffe")])
def test_a_layer_that_drops_its_last_window_is_found(size, framework):
    x = X[0, 0, :size, :size]
    layer = {"op": "max", "kernel": 2, "stride": 2, "padding": 1, "ceil_mode": True, "framework": framework}
    assert diagnose(x, pool(x, **layer), **layer | {"op": None}).verdict == "One layer fits."


def test_a_search_says_when_it_skips_a_layer_for_its_size(monkeypatch):
    monkeypatch.setattr(search, "MOST_READS", 10)
    found = diagnose(X[0, 0], pool(X[0, 0], "max", kernel=2)[::-1], "max", stride=2)
    assert not found
    assert "cut short" in found.searched


def test_four_axes_are_a_volume_if_the_kernel_says_so():
    x, kernel = X[..., :4, :4], (2, 2, 2)
    assert diagnose(x, pool(x, "max", kernel=kernel, stride=1), kernel=kernel)[0].options["stride"] == (1, 1, 1)


def test_a_swapped_layout_is_named():
    y = np.moveaxis(pool(X, "max", **STEM), 1, -1)
    for given in (y, y.reshape(1, 3, 6, 6)):
        assert "swapped layout" in diagnose(X, given).hints[0].cause


def test_with_no_fit_there_is_a_nearest_miss():
    y = pool(X, "avg", **STEM)
    y[0, 0, 3, 3] = 9
    found = diagnose(X, y)
    assert (list(found), found.hints[0].wrong, found.hints[0].options["kernel"]) == ([], 1, (3, 3))
    assert "No layer" in str(found)
    assert "kernels to 7" in str(found)


def test_data_that_cannot_tell_layers_apart():
    assert "cannot tell" in diagnose(np.ones((6, 6)), np.ones((3, 3))).verdict
    assert diagnose(X, pool(X, "avg", kernel=2)).verdict == "One layer fits."


def test_the_frameworks_that_behave_so():
    (fit,) = diagnose(X, pool(X, "avg", **STEM))
    assert "pytorch" in fit.frameworks
    assert "tensorflow" not in fit.frameworks


@pytest.mark.parametrize(
    ("given", "passes"),
    [
        (lambda y: y.astype(np.float16), True),
        (lambda y: y.round(4), True),
        (lambda y: y.astype(np.float64)[0], True),
        (lambda y: y + np.float32(1e-4), False),
        (lambda y: y.round(4) + np.float32(3e-4), False),
        (lambda y: np.where(y == y.max(), np.nan, y), False),
    ],
)
def test_the_tolerance_suits_the_output(given, passes):
    y = pool(X, "avg", **STEM)
    assert bool(diagnose(X, given(y), "avg", **STEM)) == passes


def test_one_outlier_does_not_hide_other_errors():
    x = X.copy()
    x[0, 0, 0, 0] = 1e9
    y = pool(x, "avg", kernel=2)
    assert not diagnose(x, y + 0.01, "avg", kernel=2)


def test_from_one_size_to_another():
    found = [options for options, _ in layers_between(13, 7)]
    assert (3, 2, 1, False) in [(each.kernel, each.stride, each.padding, each.ceil_mode) for each in found[:6]]
    for each in found:
        layer = {"kernel": (each.kernel,), "stride": (each.stride,), "dilation": (1,), "ceil_mode": each.ceil_mode}
        padding = each.padding if each.padding == "same" else ((each.padding,) * 2,)
        assert naive.pool(np.zeros(13), "max", **layer, padding=padding)[0].shape == (7,)
