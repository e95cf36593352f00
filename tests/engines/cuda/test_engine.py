"""The GPU engine against the recordings and the CPU engine: on the host, or with POOLVIZ_GPU=1 on a real GPU."""

import functools
import random
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import poolviz
from conformance.cases import draw_case
from poolviz.engines.cuda import forward, kernels
from poolviz.frameworks import FRAMEWORKS as ALL_FRAMEWORKS
from poolviz.plan.options import Options
from poolviz.ui.timing import sweep
from tests.engines.cuda.conftest import IS_REAL
from tests.frameworks.test_recorded import FRAMEWORKS, check_row
from tests.recordings import rows

X = np.random.default_rng(0).integers(-4, 5, (2, 3, 9, 16)).astype(np.float32)
BOXES = {"rois": [[1, 1, 0.5, 12, 7], [0, -3, 2, 4, 20], [0, 30, 30, 40, 40]], "output_size": (1, 3)}
KINDS = [
    {"op": "max", "kernel": 3, "stride": 2, "padding": 1, "return_indices": True},
    {"op": "max", "kernel": 2},
    {"op": "avg", "kernel": 2},
    {"op": "avg", "kernel": 3, "stride": 1, "padding": 1, "count_include_pad": False},
    {"op": "max", "kernel": "global", "return_indices": True},
    {"op": "sum", "kernel": "global"},
    {"op": "avg", "output_size": (4, 5), "layout": "channels_last"},
    {"op": "lp", "kernel": 2, "padding": 1, "pad_fill": "reflect"},
    {"op": "roi", **BOXES, "return_indices": True},
    {"op": "psroi", **BOXES},
    {"op": "roi_align", **BOXES},
]


@pytest.fixture
def few_variants(monkeypatch):
    """Each regular window compiles a kernel of its own, which is slow on the host."""
    monkeypatch.setattr(forward, "LONGEST_REGULAR_WINDOW", 7 if IS_REAL else 0)


def assert_engines_agree(function, *arrays, **layer):
    """Returns the answer, or None if both refuse in the same words."""
    try:
        expected = function(*arrays, **layer, engine="cpu")
    except poolviz.PoolingError as error:
        with pytest.raises(type(error)) as refusal:
            function(*arrays, **layer, engine="gpu")
        assert str(refusal.value) == str(error)
        return None
    result = function(*arrays, **layer, engine="gpu")
    for ours, theirs in zip(
        *((each if isinstance(each, tuple) else (each,)) for each in (result, expected)), strict=True
    ):
        is_exact = ours.dtype.kind != "f" or (function is poolviz.pool and layer["op"] in ("max", "roi"))
        tolerance = 0 if is_exact else 4e-3 if ours.dtype == np.float16 else 1e-5
        scale = max(np.abs(a[np.isfinite(a)].astype(float)).max(initial=1) for a in (arrays[0], theirs))
        assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance * scale, err_msg=str(layer))
        if is_exact:
            assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    return expected


def assert_both_passes_agree(x, **layer):
    answer = assert_engines_agree(poolviz.pool, x, **layer)
    if answer is not None:
        y, indices = answer if layer.pop("return_indices", False) else (answer, None)
        dy = np.arange(y.size, dtype=np.float32).reshape(y.shape) % 5 - 1
        assert_engines_agree(poolviz.pool_backward, x, dy, **layer)
        if indices is not None:
            assert_engines_agree(poolviz.pool_backward, x, dy, **layer, indices=indices)
    return answer is not None


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_recorded_answer(few_variants, framework):
    for row in rows(framework) + rows(f"reports/{framework}"):
        check_row(row, framework, engine="gpu")


@pytest.mark.parametrize("framework", ["textbook", "onnxruntime", "openvino"])
def test_roi_aligns_max_mode(framework):
    for x in (X, X - 5):
        assert assert_engines_agree(poolviz.pool, x, op="roi_align", **BOXES, mode="max", framework=framework).size


@pytest.mark.parametrize("framework", ["pytorch", "litert"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_each_rounding_of_8_bits(framework, dtype):
    layer = {"op": "avg", "kernel": (2, 3), "input_scale": 0.5, "input_zero_point": 3, "framework": framework}
    for layout in ("channels_first", "channels_last"):
        assert assert_engines_agree(poolviz.pool, (X * 31).astype(int).astype(dtype), **layer, layout=layout).any()


def test_random_layers_of_every_kind_and_framework(few_variants):
    rng, answered = random.Random(0), 0
    for _ in range(4000):
        x, layer = draw_case(rng)
        if layer["op"] == "sum" and rng.random() < 0.7:
            x, layer["op"], layer["seed"] = np.abs(x) + rng.choice([1, 1, -2]), "stochastic", rng.choice([None, 3])
        layer["framework"] = rng.choice(["textbook"] * 12 + list(ALL_FRAMEWORKS))
        gradient = rng.choice(["legacy", "current"]) if layer["framework"] == "mnn" else None
        answered += assert_both_passes_agree(x, **layer, gradient=gradient)
    assert answered > 2000


@pytest.mark.parametrize("layer", KINDS, ids=lambda layer: "-".join(map(str, list(layer.values())[:2]))[:20])
@pytest.mark.parametrize("framework", ["textbook", "opencv", "tensorflow"])
def test_each_kernel_on_special_values(layer, framework):
    for seed, special in enumerate([0, np.nan, -np.inf, np.inf, 3e38]):
        x = np.where(np.random.default_rng(seed).random(X.shape) < 0.4, np.float32(special), X)
        if special != 3e38 or layer["op"] in ("max", "avg"):
            assert_both_passes_agree(x, **layer, framework=framework)


@pytest.mark.parametrize("layer", [KINDS[0], KINDS[1], KINDS[4], KINDS[8], {"op": "max", "output_size": (4, 5)}])
def test_the_first_of_tied_zeros_wins(layer):
    x = np.random.default_rng(0).choice(np.float32([-1, -0.0, 0.0]), X.shape)
    assert assert_engines_agree(poolviz.pool, x, **layer) is not None


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int64", "bool"])
def test_number_types(dtype):
    for layer in (KINDS[0], KINDS[2], KINDS[5], KINDS[8]):
        assert assert_both_passes_agree(np.abs(X).astype(dtype), **layer)


def test_int8(few_variants):
    scales = {"input_scale": 0.5, "input_zero_point": -3, "output_scale": 0.3, "output_zero_point": 5}
    for x in (X, np.tile(X, 4)):
        for layer in (KINDS[3], KINDS[5], KINDS[2] | {"output_scale": 0.5}):
            assert_engines_agree(poolviz.pool, (x * 30).astype(np.int8), **scales | layer, framework="opencv")


def test_unpooling():
    for framework in ("textbook", "onnxruntime"):
        y, indices = poolviz.pool(X, **KINDS[0], framework=framework)
        for given in (indices, indices + 1000):
            values = np.arange(y.size, dtype=np.float32).reshape(y.shape)
            assert_engines_agree(poolviz.unpool, values, given, output_shape=X.shape, framework=framework)


def test_wide_indices(monkeypatch):
    monkeypatch.setattr(kernels, "LARGEST_NARROW_INDEX", 0)
    for layer in (KINDS[0], KINDS[4], KINDS[7], KINDS[10]):
        assert assert_both_passes_agree(X, **layer)


@pytest.mark.skipif(not IS_REAL, reason="needs 10 GB on a GPU")
def test_past_two_to_the_31_values(cupy):
    x = cupy.zeros((1, 3, 2**15, 2**15), np.uint8)
    x[0, 2, -1, -2] = 7
    assert int(poolviz.pool(x, "max", kernel=2)[0, 2, -1, -1]) == 7
    assert (
        int(poolviz.pool(x, "max", kernel="global", return_indices=True, framework="openvino")[1].max()) == x.size - 2
    )


def test_a_resident_array_stays_there_whatever_its_strides(cupy):
    part = np.s_[:, ::2, ::-1, 1:]
    result = poolviz.pool(cupy.asarray(X)[part], "max", kernel=2)
    assert isinstance(result, cupy.ndarray)
    assert_array_equal(result.get(), poolviz.pool(X[part], "max", kernel=2))
    with pytest.raises(poolviz.PoolingError, match="on a GPU, and engine is 'cpu'"):
        poolviz.pool(cupy.asarray(X), "max", kernel=2, engine="cpu")


def test_every_kernel_runs_and_resident_arrays_are_never_waited_for(host):
    x = host.asarray(X)
    host.waits.clear()
    for layer in map(dict, KINDS[:-1]):
        wants_indices = layer.pop("return_indices", False)
        y, indices = (
            poolviz.pool(x, **layer, return_indices=True) if wants_indices else (poolviz.pool(x, **layer), None)
        )
        poolviz.pool_backward(x, y, **layer, indices=indices)
    assert not host.waits
    assert set(host.launched) == {
        "general",
        "regular",
        "global_parts",
        "global_planes",
        "boxes",
        "boxes_backward",
        "gather",
        "scatter",
    }


def test_other_cuda_arrays_come_through_dlpack(host):
    class Foreign:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self):
            return host.asarray(X)

    assert_array_equal(poolviz.pool(Foreign(), "max", kernel=2).get(), poolviz.pool(X, "max", kernel=2))


@pytest.mark.parametrize(
    ("right", "broken", "layer", "words"),
    [
        ("k < spans[2].taps", "k <= spans[2].taps", {"op": "lp", "kernel": 3, "stride": 1}, "out of range"),
        ("left + k < columns.size ?", "left + k <= columns.size ?", KINDS[3], "out of range"),
        ("cells[k], at + k)", "cells[k], at)", KINDS[0], "Not equal"),
    ],
)
def test_a_broken_kernel_index_is_caught(host, monkeypatch, right, broken, layer, words):
    source = kernels.Variant.source
    monkeypatch.setattr(kernels.Variant, "source", lambda self: source(self).replace(right, broken))
    monkeypatch.setattr(kernels, "_kernel", functools.cache(kernels._kernel.__wrapped__))
    with pytest.raises(AssertionError, match=words):
        assert_engines_agree(poolviz.pool, X, **layer)


def test_the_speed_page_times_the_gpu_and_its_transfer():
    (timing,) = sweep.sweep([(1, 2, 8, 8)], Options("max", kernel=2))
    assert {sweep.GPU, sweep.TRANSFER} < timing.seconds.keys()
    assert timing.differences[sweep.GPU] == 0


def test_what_is_missing_is_named(host, monkeypatch):
    def out_of_memory(*arguments):
        raise MemoryError("Out of memory allocating 9 bytes")

    monkeypatch.setattr(host, "empty", out_of_memory)
    with pytest.raises(poolviz.PoolingError, match="GPU is out of memory"):
        poolviz.pool(X, "max", kernel=2, engine="gpu")
    monkeypatch.setattr(host.cuda.runtime, "getDeviceCount", lambda: 0)
    with pytest.raises(poolviz.PoolingError, match=r"no GPU.*driver"):
        poolviz.pool(X, "max", kernel=2, engine="gpu")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(poolviz.PoolingError, match=r"needs CuPy.*pip install"):
        poolviz.pool(X, "max", kernel=2, engine="gpu")
