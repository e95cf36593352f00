"""The fast kernels against the general ones. Each size of short window compiles its own, so those are listed."""

import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import poolviz
from poolviz.engines import backward, forward
from poolviz.engines.simd import scope
from poolviz.engines.tuning import GENERAL, Tuning
from poolviz.frameworks import backward_plan
from poolviz.plan.options import read_options
from tests.frameworks.test_recorded import FRAMEWORKS, check_row
from tests.recordings import rows
from tests.strategies import any_layers, region_layers

FORCED = Tuning(is_precise=False, least_reads=0)
SPOILERS = st.sampled_from(
    [(), (), (np.nan,), (np.inf, -np.inf), (-np.inf,), (np.nan, np.inf), (1e30,), (3e38,), (-0.0,)]
)
few = settings(max_examples=12)


def data(shape, seed, spoilers=(), dtype=np.float32):
    rng = np.random.default_rng(seed)
    x = rng.integers(0 if np.dtype(dtype).kind in "ub" else -4, 5, shape).astype(dtype)  # few values, so many ties
    if spoilers and x.dtype.kind == "f":
        count = rng.choice([1, 3, x.size // 2 + 1])
        with np.errstate(over="ignore"):
            x.flat[rng.integers(0, x.size, count)] = rng.choice(spoilers, count)
    return x


def assert_same_as_general(x, **layer):
    """Returns whether the layer is in the fast kernels' scope."""
    try:
        plan = poolviz.explain(x.shape, **layer).plan
        expected = forward.run(plan, x, tuning=GENERAL)
    except poolviz.PoolingError:
        assume(False)
    result = forward.run(plan, x, tuning=FORCED)
    if plan.has_argmax:
        assert_array_equal(result.output, expected.output, strict=True)
        assert_array_equal(result.indices, expected.indices)
        assert_array_equal(*(np.signbit(each.output[expected.output == 0]) for each in (result, expected)))
    else:
        tolerance = 2e-3 if x.dtype == np.float16 else 2e-6
        assert_allclose(result.output, expected.output, tolerance, 4 * tolerance, strict=True)
    return scope.takes(plan, x.dtype, plan.return_indices)


@pytest.mark.parametrize(
    ("kernel", "shape", "layer"),
    [
        ("short", (23, 37), {"op": "max", "kernel": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
        ("short", (9, 301), {"op": "max", "kernel": 3, "stride": 1, "padding": 1, "return_indices": True}),
        ("short", (11, 13), {"op": "avg", "kernel": 2, "padding": 1, "count_include_pad": False}),
        (
            "short",
            (7, 613),
            {"op": "avg", "kernel": (2, 5), "stride": 3, "padding": [(0, 1), (2, 3)], "ceil_mode": True},
        ),
        ("short", (5, 6, 35), {"op": "max", "kernel": 2, "dilation": 2, "stride": 1, "framework": "openvino"}),
        ("short", (1001,), {"op": "sum", "kernel": (6,), "stride": 4, "padding": [(5, 0)]}),
        ("short", (9, 17), {"op": "max", "kernel": 2, "stride": 2, "framework": "caffe", "return_indices": True}),
        ("short", (9, 17), {"op": "max", "kernel": 2, "stride": 2, "framework": "mnn"}),
        ("flat", (13, 7), {"op": "max", "kernel": 3, "stride": 1, "padding": 1}),
        ("short", (13, 19), {"op": "max", "kernel": 5, "stride": 1, "padding": 2}),
        ("flat", (7, 7), {"op": "avg", "kernel": (2, 3), "stride": 1, "padding": "same", "count_include_pad": False}),
        ("global_pooling", (7, 7), {"op": "max", "kernel": "global", "return_indices": True}),
        ("global_pooling", (23, 29), {"op": "avg", "kernel": "global"}),
        ("transposed", (47, 83), {"op": "avg", "kernel": (21, 17), "stride": (1, 2), "padding": (10, 3)}),
        ("transposed", (47, 83), {"op": "max", "kernel": 19, "stride": 1, "padding": 9, "return_indices": True}),
        (
            "",
            (9, 8),
            {"op": "max", "kernel": 2, "stride": 2, "padding": 4, "framework": "mnn"},
        ),  # only general code clamps
        ("short", (37, 50), {"op": "max", "output_size": (5, 11)}),
        ("transposed", (37, 300), {"op": "max", "output_size": (5, 41)}),
        ("interleaved", (31, 45), {"op": "max", "kernel": 17, "stride": 1, "padding": 8, "layout": "channels_last"}),
    ],
)
@few
@given(st.integers(0, 999), SPOILERS, st.sampled_from([2, 3, 19]))
def test_each_kernel_on_odd_sizes_and_special_values(
    launches, vector_bytes, kernel, shape, layer, seed, spoilers, channels
):
    if kernel == "flat":
        vector_bytes(64)
    shape = (2, *shape, channels) if "layout" in layer else (2, channels, *shape)
    launches.clear()
    assert_same_as_general(data(shape, seed, spoilers), **layer)
    assert any(kernel in name for name in launches) if kernel else not launches


@given(any_layers(largest=40), st.sampled_from(["textbook", "textbook", *FRAMEWORKS]), SPOILERS, st.data())
def test_any_layer_through_the_tables(by_tables, layer, framework, spoilers, draw):
    x, options = layer
    x = data(x.shape, x.size, spoilers)
    if draw.draw(st.booleans()):
        x, options["layout"] = np.moveaxis(x, 1, -1), "channels_last"
        x = x.copy() if draw.draw(st.booleans()) else x
    wants_indices = options["op"] == "max" and draw.draw(st.booleans())
    assume(options["op"] != "lp" or 3e38 not in spoilers)
    by_tables.clear()
    assert assert_same_as_general(x, **options, framework=framework, return_indices=wants_indices) == bool(by_tables)


@pytest.mark.parametrize(
    ("dtype", "op"),
    [("float16", "max"), ("float16", "avg"), ("uint8", "max"), ("uint8", "avg"), ("int64", "sum"), ("bool", "max")],
)
@few
@given(st.integers(0, 999), SPOILERS)
def test_other_number_types(launches, dtype, op, seed, spoilers):
    x = data((2, 3, 9, 37), seed, spoilers, dtype)
    assert_same_as_general(x, op=op, kernel=2, return_indices=op == "max" and dtype != "bool")
    assert launches


def test_every_float16_is_widened_and_narrowed_exactly(launches):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        assert_array_equal(
            poolviz.pool(x, "avg", kernel=2, stride=1), ((x[:-1].astype(float) + x[1:]) / 2).astype(x.dtype)
        )
    assert launches


@given(region_layers(), st.sampled_from([5, 37, 130]), SPOILERS)
@settings(max_examples=40)
def test_boxes(launches, layer, channels, spoilers):
    x, options = layer
    options["rois"] += [(item, 0, 0, side, side) for item in (0, 1) * 6 for side in (2, 14)]  # enough reads
    x = data((2, channels * x.shape[1], x.shape[2] + 2, x.shape[3] + 2), channels, spoilers)
    assume(options["op"] != "roi_align" or not spoilers)
    launches.clear()
    assert_same_as_general(x, **options, return_indices=options["op"] == "roi" and channels == 37)
    assert any("simd.bins(" in name for name in launches)


@given(any_layers(largest=30), st.sampled_from(["textbook", "textbook", "pytorch", "caffe", "mnn"]))
def test_gradients(by_tables, layer, framework):
    x, options = layer
    try:
        plan = backward_plan(x.shape, read_options(options | {"framework": framework}))
        dy = data(plan.plan.output_shape, 1)
        expected = backward.run(plan, x, dy, tuning=GENERAL)
    except poolviz.PoolingError:
        assume(False)
    by_tables.clear()
    assert_allclose(backward.run(plan, x, dy, tuning=FORCED), expected, 1e-5, 1e-5, strict=True)
    if scope.takes_gradient(plan) and max(options.get("dilation", [1])) == 1 and framework != "mnn":
        kernels = {"max": "scatter"}.get(plan.plan.op, "bins_backward" if "rois" in options else "")
        assert any(kernels in name for name in by_tables)


@pytest.mark.parametrize(
    ("dtype", "layer", "expected"),
    [
        ("float64", {"op": "avg"}, True),
        ("float64", {"op": "lp"}, True),
        ("float32", {"op": "max", "return_indices": True}, True),
        ("float64", {"op": "max", "return_indices": True}, False),
        ("uint8", {"op": "max", "return_indices": True, "padding": 1, "pad_fill": 0.5}, False),
        ("float32", {"op": "max", "return_indices": True, "framework": "onnxruntime"}, False),
        ("float32", {"op": "max", "dilation": 2}, False),
        ("float32", {"op": "stochastic"}, False),
    ],
)
def test_which_layers_take_no_longer_with_a_larger_kernel(dtype, layer, expected):
    assert scope.is_separable(poolviz.explain((99, 99), kernel=15, **layer).plan, np.dtype(dtype)) == expected


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_recordings_by_force(by_tables, monkeypatch, framework):
    for module in (poolviz.api, poolviz.engines.prepared):
        monkeypatch.setattr(module, "FASTEST", FORCED)
    poolviz.engines.prepared.clear_caches()
    for row in rows(framework):
        check_row(row, framework)
    poolviz.engines.prepared.clear_caches()
    assert by_tables


def test_a_stray_index_is_refused_not_written():
    x = data((1, 8, 64, 64), 0)
    y, indices = poolviz.pool(x, "max", kernel=2, return_indices=True)
    indices[0, 7, -1, -1] = 64 * 64
    with pytest.raises(poolviz.PoolingError, match="Index 4096"):
        poolviz.pool_backward(x, y, "max", kernel=2, indices=indices)


def pooled_rightly(seed):
    x = data((1, 32, 96, 96), seed)
    expected = x.reshape(1, 32, 48, 2, 48, 2).max(axis=(3, 5))
    return all(np.array_equal(poolviz.pool(x, "max", kernel=2), expected) for _ in range(100))


def test_eight_threads_at_once():
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(pooled_rightly, range(16)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child():
    assert pooled_rightly(0)
    if not (child := os.fork()):
        os._exit(0 if pooled_rightly(1) else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    "layer",
    [{"op": "max", "kernel": 2}, {"op": "lp", "kernel": 2}, {"op": "max", "kernel": 2, "pad_fill": 0, "padding": 1}],
)
def test_extra_memory_stays_below_the_input(layer):
    x = data((2, 16, 256, 256), 0)
    poolviz.pool(x, **layer)
    tracemalloc.start()
    extra = -poolviz.pool(x, **layer).nbytes + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert extra < x.nbytes / 2
