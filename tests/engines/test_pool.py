import inspect
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from poolviz import PoolingError, explain, pool
from tests import naive
from tests.strategies import layers

RAMP = np.arange(16, dtype=np.float32).reshape(4, 4)


@given(layers())
def test_the_textbook_matches_plain_loops(layer):
    x, options = layer
    expected, indices = naive.pool(x[-1, -1], **options)
    if not expected.size:
        with pytest.raises(PoolingError, match="No window fits"):
            pool(x, **options)
        return
    assert_allclose(pool(x, **options)[-1, -1], expected, rtol=1e-6)
    assert explain(x.shape, **options).output_shape == x.shape[:2] + expected.shape
    if indices is not None:
        found = pool(x, **options, return_indices=True)[1][-1, -1]
        assert_array_equal(found[indices >= 0], indices[indices >= 0])


@given(layers(), st.sampled_from([0, -2.5, "reflect", "replicate"]))
def test_pad_fill_is_a_padding_layer_and_then_a_pool(layer, fill):
    x, options = layer
    geometry = [x.shape[2:], options["kernel"], options["stride"], options["dilation"]]
    padding = options["padding"]
    pads = list(map(naive.pads_for, *geometry, [padding] * 3 if isinstance(padding, str) else padding))
    assume(fill != "reflect" or all(max(pad) < n for pad, n in zip(pads, x.shape[2:], strict=True)))
    how = {"reflect": {"mode": "reflect"}, "replicate": {"mode": "edge"}}.get(fill, {"constant_values": fill})
    expected, _ = naive.pool(np.pad(x[0, 0], pads, **how), **options | {"padding": "valid"})
    assume(expected.size)
    assert_allclose(pool(x, **options, pad_fill=fill)[0, 0], expected, rtol=1e-6)


@given(layers())
def test_channels_last_is_the_same_layer(layer):
    x, options = layer
    assume(naive.pool(x[0, 0], **options)[0].size)
    last = pool(np.moveaxis(x, 1, -1).copy(), **options | {"layout": "channels_last"})
    assert last.flags.c_contiguous
    assert_array_equal(np.moveaxis(last, -1, 1), pool(x, **options))


def test_global_on_all_axes_or_one():
    x = np.random.default_rng(0).normal(size=(2, 3, 4, 6))
    assert_allclose(pool(x, "avg", kernel="global"), x.mean(axis=(2, 3), keepdims=True))
    assert_array_equal(pool(x, "max", kernel=("global", 1)), x.max(axis=2, keepdims=True))
    assert_allclose(pool(x, "sum", kernel=(2, "global")), x.reshape(2, 3, 2, 12).sum(axis=3, keepdims=True))


def test_a_kernel_for_each_axis_settles_a_3d_array():
    x = np.zeros((2, 4, 6))
    with pytest.raises(PoolingError, match=r"\(N, C, L\).*\(C, H, W\)"):
        pool(x, "max", kernel=2)
    assert [pool(x, "max", kernel=(2,) * n).shape for n in (1, 2, 3)] == [(2, 4, 3), (2, 2, 3), (1, 2, 3)]
    assert pool(x, "max", kernel=(2, 2), layout="channels_last").shape == (1, 2, 6)


@pytest.mark.parametrize(
    ("dtype", "average", "total"),
    [
        ("float16", "float16", "float16"),
        ("float32", "float32", "float32"),
        (">f4", "float32", "float32"),
        ("float64", "float64", "float64"),
        ("uint8", "float64", "int64"),
        ("int64", "float64", "int64"),
    ],
)
def test_result_types(dtype, average, total):
    x = (RAMP * 16).astype(dtype)
    for op, kind, expected in (
        ("max", x.dtype.name, [[80, 112], [208, 240]]),
        ("avg", average, [[40, 72], [168, 200]]),
        ("sum", total, [[160, 288], [672, 800]]),
    ):
        y = pool(x, op, kernel=2)
        assert (y.dtype, y.tolist()) == (kind, expected)


def test_large_integers_stay_exact_or_are_refused():
    assert pool([2**62 + 1, 2**62], "max", kernel=2).tolist() == [2**62 + 1]
    assert pool([2**60 + 1, 2**60], "sum", kernel=2).tolist() == [2**61 + 1]
    with pytest.raises(PoolingError, match="overflow"):
        pool([2**62, 2**62], "sum", kernel=2)


@pytest.mark.parametrize("framework", ["textbook", "opencv", "caffe", "onnxruntime"])
def test_a_black_pixel_can_win(framework):
    _, indices = pool(np.zeros((2, 4), np.uint8), "max", kernel=2, stride=2, framework=framework, return_indices=True)
    assert indices.tolist() == [[0, 2]]


def test_a_fill_that_integers_cannot_hold_is_not_rounded():
    x = np.array([0, 3], np.uint8)
    assert pool(x, "max", kernel=2, padding=1, pad_fill=0.5).tolist() == [0.5, 3]
    assert pool(x, "sum", kernel=2, padding=1, pad_fill=-1).tolist() == [-1, 2]
    assert pool(x, "max", kernel=2, padding=1, pad_fill=-np.inf).dtype == np.uint8


def test_lists_booleans_strided_and_read_only_arrays():
    frozen = RAMP.copy()
    frozen.setflags(write=False)
    doubled = np.repeat(RAMP[::-1], 2, axis=1)
    for x in (RAMP.tolist(), frozen, doubled[::-1, ::2], np.asfortranarray(RAMP)):
        assert pool(x, "max", kernel=2).tolist() == [[5, 7], [13, 15]]
    assert pool(RAMP > 6, "max", kernel=2).tolist() == [[False, True], [True, True]]
    assert pool(np.zeros((0, 3, 4, 4)), "max", kernel=2).shape == (0, 3, 2, 2)


def test_a_long_signal_needs_no_table_of_its_own_size():
    x = np.arange(4_000_000, dtype=np.float32)
    pool(x[1:], "max", kernel=3, stride=1)  # compiles the same kernel, and leaves the plan to be made
    tracemalloc.start()
    y = pool(x, "max", kernel=3, stride=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(y, x[2:])
    assert peak < y.nbytes + x.nbytes / 2


def test_many_threads_at_once():
    def agrees(seed):
        x = np.random.default_rng(seed).normal(size=(2, 8, 96, 96)).astype([np.float32, np.int16][seed % 2])
        return np.array_equal(pool(x, "max", kernel=2), x.reshape(2, 8, 48, 2, 48, 2).max(axis=(3, 5)))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(agrees, range(64)))


def test_shapes_load_no_heavy_library():
    code = "import sys, poolviz.engines.simd.scope; poolviz.explain((8, 8), 'max', kernel=2); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"streamlit", "plotly", "cupy", "onnx", "numba"} & set(loaded)


def test_options_show_in_the_signature():
    assert {"kernel", "ceil_mode", "pad_fill"} <= inspect.signature(pool).parameters.keys()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernal": 2}, "Did you mean 'kernel'"),
        ({"kernel": 0}, "kernel must be at least 1"),
        ({"kernel": 2.0}, "whole numbers"),
        ({"kernel": True}, "whole numbers"),
        ({"kernel": 10**30}, "at most"),
        ({"kernel": (2, 2, 2)}, "entries for 3 axes"),
        ({"kernel": 5}, "spans 5 rows, but the input has only 4"),
        ({}, "no default kernel"),
        ({"kernel": 2, "padding": -1}, "at least 0"),
        ({"kernel": 2, "padding": "full"}, "valid, same and same_lower"),
        ({"kernel": 2, "padding": [(1, 2, 3), 1]}, r"\(begin, end\) pair"),
        ({"kernel": 2, "padding": 2**31 - 1}, "does not fit in memory"),
        ({"kernel": 2, "padding": 4, "pad_fill": "reflect"}, "at most 3"),
        ({"kernel": 2, "ceil_mode": "false"}, "True or False"),
        ({"kernel": 2, "framework": "torch"}, "poolviz calls it 'pytorch'"),
        ({"kernel": 2, "op": "avg", "return_indices": True}, "Only a max"),
        ({"kernel": 2, "x": [[1, 2], [3]]}, "rectangular"),
        ({"kernel": 2, "x": RAMP * 1j}, "complex"),
        ({"kernel": 2, "x": np.ma.masked_less(RAMP, 3)}, "masked"),
        ({"kernel": 2, "x": np.zeros((3, 0))}, "no cells"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(PoolingError, match=message):
        pool(**{"x": RAMP, "op": "max"} | options)
