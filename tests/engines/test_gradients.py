import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from poolviz import NotModelled, PoolingError, explain, pool, pool_backward, unpool
from poolviz.analysis.explain.finite_differences import measure
from poolviz.analysis.explain.flow import run_gradient
from poolviz.analysis.explain.pooled import Run
from poolviz.engines.forward import run
from poolviz.frameworks import FRAMEWORKS, backward_plan
from poolviz.plan.options import read_options
from poolviz.render.choice import draw_backward, draw_forward
from poolviz.render.palette import LIGHT
from poolviz.render.picture import live_picture
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View
from tests.strategies import any_layers, layers

frameworks = st.sampled_from(["textbook"] * 8 + ["pytorch", "tensorflow", "mnn"] * 3 + list(FRAMEWORKS))


def output_or_skip(x, **options):
    try:
        return pool(x, **options)
    except PoolingError:
        assume(False)


@given(any_layers(), frameworks, st.booleans())
def test_the_true_derivative_matches_finite_differences(layer, framework, channels_last):
    x, options = layer
    rng = np.random.default_rng(0)
    x = x + rng.permutation(x.size).reshape(x.shape) / x.size * 0.9 + 0.01  # float64, with no ties
    if channels_last:
        x, options["layout"] = np.moveaxis(x, 1, -1), "channels_last"
    y = output_or_skip(x, **options, framework=framework)
    ordinary = np.abs(y) < 1e6
    dy, direction = rng.normal(size=y.shape) * ordinary, rng.normal(size=x.shape)
    above, below = (pool(x + step * direction, **options, framework=framework) for step in (1e-7, -1e-7))
    slope = (above[ordinary] - below[ordinary]) @ dy[ordinary] / 2e-7
    dx = pool_backward(x, dy, **options, framework=framework, gradient="true")
    assert dx.dtype == np.float64
    assert np.sum(dx * direction) == pytest.approx(slope, rel=1e-4, abs=1e-4)


@given(layers(ops=["max"]), st.sampled_from(["textbook", "pytorch", "onnxruntime", "opencv", "openvino", "tensorflow"]))
def test_saved_indices_give_the_same_gradient_and_unpool_to_the_maxima(layer, framework):
    x, options = layer
    y, indices = output_or_skip(x, **options, framework=framework, return_indices=True)
    assume(np.all(np.abs(y) < 1e6) and indices.min() >= 0)
    output_or_skip(x, **options, framework=framework)
    dy = np.arange(1.0, y.size + 1, dtype=np.float32).reshape(y.shape)
    dx = pool_backward(x, dy, **options, framework=framework)
    assert_array_equal(pool_backward(x, dy, **options, framework=framework, indices=indices), dx)
    del options["op"]
    assume(framework != "pytorch" or max(options["dilation"]) == 1)  # its unpooling knows no dilation
    assert_array_equal(unpool(y, indices, output_shape=x.shape, **options, framework=framework), x * (dx != 0))


@given(any_layers(), frameworks, st.sampled_from([None, "legacy"]))
def test_the_picture_accounts_for_the_whole_gradient(layer, framework, name):
    x, options = layer
    options |= {"framework": framework, "gradient": name if framework == "mnn" else None}
    y, given = output_or_skip(x, **options), read_options(options)
    assume(x.ndim < 5 and np.isfinite(y).all())
    plan, view = explain(x.shape, **options).plan, View(given, Source(x.shape))
    forward = Run(plan, x, run(plan, x, keep_argmax=True))
    assert live_picture(draw_forward(forward, view.focus, LIGHT))["windows"]
    try:
        gradient = run_gradient(backward_plan(x.shape, given), forward, np.ones_like(y))
    except NotModelled:
        assume(False)
    drawing = draw_backward(gradient, view.focus, LIGHT)
    assert live_picture(drawing)["cells"]
    for cell in drawing.shown_cells():
        senders = drawing.flow.senders(cell[2:], cell[1])
        assert sum(sender.amount for sender in senders) == pytest.approx(gradient.dx[cell], rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("op", "row", "layer", "true", "legacy", "current"),
    [
        ("avg", [1, 2, 3, 4], {"padding": "same"}, [0.5] * 4, [0.5, 0.5, 0, 0], [0.5] * 4),
        ("avg", [1, 2, 3], {}, [0.5, 0.5, 1], [0.5] * 3, [0.5] * 3),
        ("max", [5, 5], {}, [1, 0], [1, 0], [1, 1]),
        (
            "max",
            [9, 1, 1],
            {"kernel": (1, 3), "stride": 3, "padding": (0, 1), "ceil_mode": False},
            [1, 0, 0],
            [1, 0, 0],
            [0, 1, 0],
        ),
    ],
)
def test_mnns_two_gradients(op, row, layer, true, legacy, current):
    x, layer = np.array([row], np.float32), {"kernel": (1, 2), "stride": 2, "framework": "mnn"} | layer
    dy = np.ones_like(pool(x, op, **layer))
    for name, expected in (("true", true), ("legacy", legacy), ("current", current), (None, current)):
        assert_allclose(pool_backward(x, dy, op, **layer, gradient=name), [expected])


def test_mnns_scatter_past_the_input_is_not_guessed():
    with pytest.raises(NotModelled, match="out of range"):
        pool_backward(np.ones((3, 3)), np.ones((3, 3)), "max", kernel=3, padding=1, framework="mnn")


def test_tensorflows_global_max_shares_a_tie():
    assert pool_backward([[5.0, 5, 1]], [[1.0]], "max", kernel="global", framework="tensorflow").tolist() == [
        [0.5, 0.5, 0]
    ]


def test_finite_differences_find_a_kink_at_a_tie_and_a_wrong_gradient():
    x, plan = np.array([5.0, 5, 1, 2]), explain((4,), "max", kernel=2).plan
    slopes = measure(plan, x, np.ones(2), np.array([1.0, 0, 1, 1]), [(0, 0, i) for i in range(4)])
    assert [each.verdict for each in slopes] == ["kink", "kink", "wrong", "agrees"]


def test_unpooling_without_a_shape_takes_the_smallest_that_fits():
    y, indices = pool([1, 9, 3, 4, 5], "max", kernel=2, return_indices=True)
    assert unpool(y, indices, kernel=2).tolist() == [0, 9, 0, 4]
    assert unpool(y, indices, output_shape=(5,)).tolist() == [0, 9, 0, 4, 0]
    assert unpool(y[None, None], indices[None, None], output_shape=(5,)).shape == (1, 1, 5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: unpool([1.0], [7], kernel=2), "Index 7 is not in its own plane of 2"),
        (lambda: unpool([1.0], [0.5], kernel=2), "whole numbers"),
        (lambda: unpool([1.0], [0]), "Give output_shape"),
        (lambda: unpool([1.0], [0, 1], kernel=2), "indices is 2"),
        (lambda: pool_backward([1.0, 2], [1, 1], "max", kernel=2), "grad_output is 2, but the layer's output is 1"),
        (lambda: pool_backward([1.0, 2], [1], "max", kernel=2, indices=[2]), "Index 2"),
        (lambda: pool_backward([1.0, 2], [1], "avg", kernel=2, indices=[0]), "Only a max"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(PoolingError, match=words):
        call()
