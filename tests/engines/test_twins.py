"""Both CPU engines against the plain loops of `tests.naive`."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from poolviz import explain
from poolviz.engines import backward, forward
from poolviz.engines.general import cpu
from poolviz.engines.tuning import GENERAL
from poolviz.frameworks import backward_plan
from poolviz.plan.options import read_options
from tests import naive
from tests.engines.test_fast import FORCED
from tests.strategies import layers


def assert_both_passes_match(x, tuning, **layer):
    planes = list(np.ndindex(x.shape[:2]))
    expected = np.array([naive.pool(x[plane], **layer)[0] for plane in planes])
    plan = backward_plan(x.shape, read_options(layer))
    y = forward.run(plan.forward, x, tuning=tuning).output
    assert_allclose(y.reshape(expected.shape), expected, 1e-5, 1e-6)
    dy = np.random.default_rng(0).integers(-4, 5, y.shape).astype(x.dtype)
    expected = [naive.gradient(x[plane], dy[plane], **layer) for plane in planes]
    assert_allclose(backward.run(plan, x, dy, tuning=tuning), np.reshape(expected, x.shape), 1e-5, 2e-5)


@pytest.mark.parametrize("tuning", [GENERAL, FORCED], ids=["general", "fast"])
@pytest.mark.parametrize("kind", ["max", "avg", "sum", "lp", "adaptive"])
@settings(max_examples=40)
@given(st.data())
def test_outputs_and_gradients(by_tables, tuning, kind, draw):
    x, layer = draw.draw(layers(("max", "avg") if kind == "adaptive" else (kind,)))
    if kind == "adaptive":
        sizes = tuple(draw.draw(st.integers(1, size + 2)) for size in x.shape[2:])
        layer = {"op": layer["op"], "output_size": sizes, "layout": "channels_first"}
    if kind == "lp":
        layer["p"] = draw.draw(st.sampled_from([1, 1.5, 2, 3, 4]))
        x = np.abs(x) if layer["p"] % 2 else x
    assume(naive.pool(x[0, 0], **layer)[0].size)
    by_tables.clear()
    assert_both_passes_match(x, tuning, **layer)
    assert bool(by_tables) == (tuning is FORCED)


@pytest.mark.parametrize("op", ["max", "avg", "lp"])
def test_general_kernels_in_blocks_and_threads(monkeypatch, op):
    monkeypatch.setattr(cpu, "TABLE_ROWS", 2)
    monkeypatch.setattr(cpu, "LEAST_SHARED_READS", 0)
    monkeypatch.setattr(cpu.threads, "THREADS", 3)
    x = np.random.default_rng(0).normal(size=(2, 5, 7, 11)).astype(np.float32)
    window = {"kernel": (3, 2), "stride": (1, 2), "dilation": (1, 2), "padding": ((1, 1), (0, 1)), "ceil_mode": True}
    assert_both_passes_match(x, GENERAL, op=op, **window)


@pytest.mark.parametrize(
    ("kernel", "dtype", "shape", "layer"),
    [
        ("short", "float32", (23, 37), {"kernel": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
        ("short", "float32", (9, 17), {"kernel": 2, "stride": 2, "framework": "caffe"}),
        ("short", "float16", (9, 37), {"kernel": 2}),
        ("flat", "float32", (13, 7), {"kernel": 3, "stride": 1, "padding": 1}),
        ("short", "float32", (13, 19), {"kernel": 5, "stride": 1, "padding": 2}),
        ("global_pooling", "float64", (7, 7), {"kernel": 7}),
        ("transposed", "float32", (25, 21), {"kernel": 19, "stride": 1, "padding": 9}),
        ("short", "float32", (9, 8), {"kernel": 3, "stride": 2, "layout": "channels_last"}),
        ("interleaved", "float32", (19, 20), {"kernel": 16, "stride": 2, "layout": "channels_last"}),
    ],
)
@pytest.mark.parametrize("values", [(-1, -0.0), (-1, -0.0, 0.0)], ids=["alone", "tied"])
def test_a_max_gives_its_first_zero_as_pytorch_does(launches, vector_bytes, kernel, dtype, shape, layer, values):
    if kernel == "flat":
        vector_bytes(64)
    x = np.random.default_rng(0).choice(values, (1, 3, *shape)).astype(dtype)
    size, pad = layer["kernel"], layer.get("padding", 0)
    window = {"kernel": (size,) * 2, "stride": (layer.get("stride", size),) * 2, "padding": ((pad, pad),) * 2}
    window |= {"dilation": (1, 1), "ceil_mode": "ceil_mode" in layer or "framework" in layer}
    expected = np.array([[naive.pool(plane, "max", **window)[0] for plane in x[0]]])
    given = np.moveaxis(x, 1, -1).copy() if "layout" in layer else x
    for array in (given, np.asfortranarray(given)) if kernel == "short" else (given,):
        for wants_indices in (False,) if kernel == "flat" else (False, True):
            plan = explain(array.shape, "max", **layer, return_indices=wants_indices).plan
            for tuning in (GENERAL, FORCED):
                y = plan.layout.planes(forward.run(plan, array, tuning=tuning).output)
                assert_array_equal(y, expected)
                assert_array_equal(np.signbit(y), np.signbit(expected))
    assert any(kernel in name for name in launches)


@pytest.mark.parametrize("tuning", [GENERAL, FORCED], ids=["general", "fast"])
@pytest.mark.parametrize("p", [1, 3])
def test_a_norm_of_absolute_values_passes_back_each_cells_sign(by_tables, tuning, p):
    x = np.random.default_rng(0).normal(size=(1, 2, 4, 6)).astype(np.float32)
    window = {"kernel": (2, 2), "stride": (2, 2), "dilation": (1, 1), "padding": "valid", "ceil_mode": False}
    plan, dy = backward_plan(x.shape, read_options({"op": "lp", "p": p, "framework": "onnx", **window})), x[..., :2, :3]
    expected = np.sign(x[0, 1]) * naive.gradient(np.abs(x[0, 1]), dy[0, 1], "lp", p=p, **window)
    assert_allclose(backward.run(plan, x, dy, tuning=tuning)[0, 1], expected, 1e-5)
    assert bool(by_tables) == (tuning is FORCED)
