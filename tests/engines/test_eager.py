"""A first call gives the very bits that the compiled kernels give later."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import poolviz
from poolviz.engines import backward, forward, staging
from poolviz.engines.eager import folding
from poolviz.engines.simd import backward as fast_backward
from poolviz.engines.tuning import GENERAL, Tuning
from poolviz.frameworks import backward_plan
from poolviz.plan.options import read_options
from tests.frameworks.test_recorded import FRAMEWORKS
from tests.strategies import any_layers, region_layers

FAST = Tuning(is_precise=False, least_reads=0)
SPOILERS = st.sampled_from([(), (), (), (np.nan,), (np.inf, -np.inf), (-np.inf,), (3e38, -3e38), (-0.0, 0.0)])


def noise(shape, seed, spoilers=(), dtype=np.float32):
    """Values of many sizes, so that any other order of summation shows, with some ties."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=shape) * 10.0 ** rng.integers(-2, 3, shape)
    x[rng.random(shape) < 0.2] = 1
    if spoilers and np.dtype(dtype).kind == "f":
        x = -np.abs(x) if 0 in spoilers else x
        is_spoiled = rng.random(shape) < rng.choice([0.02, 0.5, 0.98])
        x[is_spoiled] = rng.choice(spoilers, is_spoiled.sum())
    with np.errstate(all="ignore"):
        return x.astype(np.int64).astype(dtype) if np.dtype(dtype).kind != "f" else x.astype(dtype)


def bits(array):
    """A NaN's payload is no part of the promise."""
    if array is None or array.dtype.kind != "f":
        return array
    return np.where(np.isnan(array), np.nan, array).astype(array.dtype).view(f"u{array.itemsize}")


def assert_same_bits(call):
    answers = []
    for mode in ("never", "wait"):
        backward._prepared.cache_clear()
        fast_backward.for_plan.cache_clear()
        with staging.in_mode(mode):
            try:
                answers.append(call())
            except poolviz.PoolingError as error:
                answers.append([np.array(str(error))])
    for first, later in zip(*answers, strict=True):
        np.testing.assert_array_equal(bits(first), bits(later), strict=True)


def assert_both_passes_agree(x, tuning, return_indices=False, **layer):
    try:
        plan = poolviz.explain(x.shape, return_indices=return_indices, **layer).plan
    except poolviz.PoolingError:
        assume(False)
    assert_same_bits(lambda: forward.run(plan, x, tuning=tuning))
    if x.dtype == np.float32:
        dy = noise(plan.output_shape, 1)
        assert_same_bits(lambda: [backward.run(backward_plan(x.shape, read_options(layer)), x, dy, tuning=tuning)])


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(folding, "TILE_CELLS", 600)
    monkeypatch.setattr(folding, "LEAST_SHARED_TILES", 4)


@pytest.mark.parametrize("tuning", [FAST, GENERAL], ids=["fast", "general"])
@given(any_layers(largest=30), st.sampled_from(["textbook", "textbook", *FRAMEWORKS]), SPOILERS, st.data())
@settings(max_examples=100)
def test_any_layer(by_tables, small_tiles, tuning, layer, framework, spoilers, draw):
    x, options = layer
    x = noise(x.shape, x.size, spoilers)
    x = np.abs(x) if options["op"] == "stochastic" else x
    if draw.draw(st.booleans()):
        x, options["layout"] = np.moveaxis(x, 1, -1).copy(), "channels_last"
    wants_indices = options["op"] == "max" and draw.draw(st.booleans())
    assert_both_passes_agree(x, tuning, wants_indices, **options, framework=framework)


@pytest.mark.parametrize(
    ("shape", "layer"),
    [
        ((11, 13), {"op": "avg", "kernel": 2, "padding": 1, "count_include_pad": False}),
        ((7, 613), {"op": "avg", "kernel": (2, 5), "stride": 3, "padding": [(0, 1), (2, 3)], "ceil_mode": True}),
        ((7, 7), {"op": "avg", "kernel": (2, 3), "stride": 1, "padding": "same", "count_include_pad": False}),
        ((17, 17), {"op": "avg", "kernel": 3, "stride": 1, "padding": 1}),
        ((23, 37), {"op": "max", "kernel": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
        ((7, 7), {"op": "avg", "kernel": "global"}),
        ((23, 29), {"op": "avg", "kernel": "global"}),
        ((47, 83), {"op": "avg", "kernel": (21, 17), "stride": (1, 2), "padding": (10, 3)}),
        ((90, 131), {"op": "avg", "kernel": 37, "stride": 2, "padding": 9, "ceil_mode": True}),
        ((47, 83), {"op": "max", "kernel": 19, "stride": 1, "padding": 9, "return_indices": True}),
        ((37, 150), {"op": "avg", "output_size": (2, 41)}),
        ((3, 5), {"op": "avg", "output_size": (70, 93)}),
        ((31, 45), {"op": "lp", "p": 1.5, "kernel": 17, "stride": 1}),
    ],
    ids=str,
)
@settings(max_examples=6)
@given(st.integers(0, 999), SPOILERS, st.sampled_from([1, 3, 19]))
def test_each_order_of_summation(launches, small_tiles, shape, layer, seed, spoilers, channels):
    assert_both_passes_agree(noise((2, channels, *shape), seed, spoilers), FAST, **layer)
    assert launches


@pytest.mark.parametrize(
    ("dtype", "op", "tuning"),
    [
        *[("float16", op, FAST) for op in ("max", "avg")],
        *[("uint8", op, FAST) for op in ("max", "avg")],
        ("float64", "avg", FAST),
        *[(dtype, op, GENERAL) for dtype in ("float64", "int64", "float16") for op in ("max", "sum")],
        ("float64", "lp", GENERAL),
    ],
)
@settings(max_examples=8)
@given(st.integers(0, 999), SPOILERS)
def test_other_number_types(by_tables, dtype, op, tuning, seed, spoilers):
    layer = {"op": op, "kernel": 3, "stride": 2, "padding": 1} | ({"p": 1.5} if op == "lp" else {})
    assert_both_passes_agree(noise((2, 3, 9, 21), seed, spoilers, dtype), tuning, op == "max", **layer)


@pytest.mark.parametrize("layer", [{"kernel": "global"}, {"kernel": 17, "stride": 1}], ids=str)
def test_strides_do_not_change_the_bits(layer):
    x, layer = np.moveaxis(noise((2, 5, 40, 40), 0), 1, -1), layer | {"op": "avg", "layout": "channels_last"}
    with staging.in_mode("never"):
        np.testing.assert_array_equal(poolviz.pool(x, **layer), poolviz.pool(x.copy(), **layer))


@given(region_layers(), st.sampled_from([5, 37]), SPOILERS)
@settings(max_examples=30)
def test_boxes(launches, layer, channels, spoilers):
    x, options = layer
    options["rois"] += [(item, 0, 0, side, side) for item in (0, 1) * 6 for side in (2, 14)]  # enough reads
    x = noise((2, channels * x.shape[1], x.shape[2] + 2, x.shape[3] + 2), channels, spoilers)
    assert_both_passes_agree(x, FAST, options["op"] == "roi" and channels == 37, **options)
