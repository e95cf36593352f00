"""The GPU engine against the recordings and the CPU engine: on the host, or with POOLVIZ_GPU=1 on a real GPU."""

import random
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from numpy.testing import assert_allclose, assert_array_equal

import poolviz
from benchmarks.workloads import as_tuple
from conformance.cases import draw_case
from poolviz.engines import choice
from poolviz.engines.cuda import device, jobs, kernels, windows
from poolviz.engines.tuning import PRECISE
from poolviz.frameworks import FRAMEWORKS as ALL_FRAMEWORKS
from poolviz.plan.options import Options
from poolviz.ui.timing import sweep
from tests.engines.cuda import host_cupy
from tests.engines.cuda.conftest import IS_REAL
from tests.frameworks.test_recorded import FRAMEWORKS, check_row
from tests.recordings import rows

PARTS = 16 if IS_REAL else 1  # a GPU compiles each window, so the long tests are shared among workers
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
LONG = [
    {"op": "max", "kernel": 9, "stride": 1, "padding": 4},
    {"op": "avg", "kernel": (8, 11), "stride": (1, 3), "padding": 2},
    {"op": "max", "output_size": (2, 1), "return_indices": True},
]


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


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_recorded_answer(framework, part):
    for row in (rows(framework) + rows(f"reports/{framework}"))[part::PARTS]:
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


@pytest.mark.parametrize("part", range(PARTS))
def test_random_layers_of_every_kind_and_framework(part):
    rng, answered = random.Random(part), 0
    for _ in range(4000 // PARTS):
        x, layer = draw_case(rng)
        if layer["op"] == "sum" and rng.random() < 0.7:
            x, layer["op"], layer["seed"] = np.abs(x) + rng.choice([1, 1, -2]), "stochastic", rng.choice([None, 3])
        layer["framework"] = rng.choice(["textbook"] * 12 + list(ALL_FRAMEWORKS))
        gradient = rng.choice(["legacy", "current"]) if layer["framework"] == "mnn" else None
        answered += assert_both_passes_agree(x, **layer, gradient=gradient)
    assert answered > 1800 // PARTS
    assert IS_REAL or all(host_cupy.launched.count(name) > 300 for name in ("strips", "lines", "general", "gather"))


def draw_larger_layer(rng):
    """With sizes at which loads are packed, threads work in teams, and windows are long."""
    rank, op = rng.choice([1, 2, 2, 2, 3]), rng.choice(["max", "max", "avg", "avg", "sum"])
    sizes = [rng.randint(1, (150, 12, 3)[rank - 1]) * rng.choice([1, 2, 4]) for _ in range(rank)]
    layer = {"op": op, "layout": rng.choice(["channels_first", "channels_last"])}
    layer["framework"] = rng.choice(["textbook", "textbook", "pytorch", "onnxruntime", "tensorflow", "opencv5"])
    if (kind := rng.random()) < 0.15:
        layer["kernel"] = "global" if rank > 1 else tuple(sizes)
    elif kind < 0.3:
        layer["output_size"] = tuple(rng.randint(1, 9) for _ in sizes)
    else:
        kernel = tuple(rng.randint(1, min(rng.choice([3, 7, 40]), size)) for size in sizes)
        layer |= {"kernel": kernel, "stride": tuple(rng.choice([1, 1, 2, 3, each]) for each in kernel)}
        layer |= {"padding": tuple(rng.randint(0, each // 2) for each in kernel), "ceil_mode": rng.random() < 0.3}
        layer["dilation"] = rng.choice([None, None, None, 2])
    channels = rng.choice([1, 2, 3, 4, 8])
    shape = (2, *sizes, channels) if layer["layout"] == "channels_last" else (2, channels, *sizes)
    values = [-2, -1, -0.0, 0, 1, 3, *rng.choice([[], [], [-np.inf] * 40, [-0.0] * 40 + [np.nan]])]
    x = np.random.default_rng(rng.randrange(1000)).choice(np.float32(values[: rng.choice([4, None])]), shape)
    return x, layer | {"return_indices": op == "max" and rng.random() < 0.5}


@pytest.mark.parametrize("part", range(PARTS))
def test_random_larger_layers(monkeypatch, part):
    monkeypatch.setattr(windows, "PIECE", 2)  # so that small planes are cut into pieces
    rng = random.Random(part)
    layers = [draw_larger_layer(rng) for _ in range(400 // PARTS)]
    assert sum(assert_both_passes_agree(x, **layer) for x, layer in layers) > 200 // PARTS


@pytest.mark.parametrize("shape", [(1, 2, 300, 500), (1, 2, 301, 501), (1, 300, 200, 3)])
def test_a_global_pool_of_large_planes(shape):
    layout = "channels_last" if shape[-1] == 3 else None
    x = np.random.default_rng(0).integers(0, 50_000, shape).astype(np.float32)
    for layer in ({"op": "max", "return_indices": True}, {"op": "avg"}):
        assert assert_engines_agree(poolviz.pool, x, **layer, kernel="global", layout=layout) is not None


@pytest.mark.parametrize(
    "layer", [KINDS[0], KINDS[2], KINDS[4], KINDS[8], *LONG, KINDS[1] | {"padding": 1, "pad_fill": 0}]
)
def test_subnormals_survive(layer):
    x = np.abs(X) * np.float32(2.0**-133)
    ours, theirs = (as_tuple(poolviz.pool(x, **layer, engine=engine)) for engine in ("gpu", "cpu"))
    assert theirs[0].any()
    for a, b in zip(ours, theirs, strict=True):
        assert_allclose(a.astype(float), b.astype(float), 1e-3 if layer["op"] == "avg" else 0)


def test_bfloat16_is_the_float32_answer_rounded(cupy):
    x = (X / 3).astype(bfloat16)
    x[0, 0, :2, :2] = -np.inf
    for layer in (KINDS[1], KINDS[3], KINDS[5], KINDS[10] | {"op": "psroi"}):
        y = poolviz.pool(cupy.asarray(x), **layer)
        dx, wide = (
            poolviz.pool_backward(cupy.asarray(x), cupy.asarray(dy := np.ones(y.shape, bfloat16)), **layer),
            x.astype(np.float32),
        )
        assert y.dtype == dx.dtype == bfloat16
        assert_allclose(y.get().astype(float), poolviz.pool(wide, **layer), 2**-8, 1e-6)
        assert_allclose(dx.get().astype(float), poolviz.pool_backward(wide, dy.astype(np.float32), **layer), 2**-8)
    lowest = poolviz.pool(cupy.asarray(x), "max", kernel=2, framework="caffe").get()[0, 0, 0, 0]
    assert lowest == finfo(bfloat16).min


@pytest.mark.parametrize("layer", KINDS + LONG, ids=lambda layer: "-".join(map(str, list(layer.values())[:2]))[:20])
@pytest.mark.parametrize("framework", ["textbook", "opencv", "tensorflow"])
def test_each_kernel_on_special_values(layer, framework):
    for seed, special in enumerate([0, np.nan, -np.inf, np.inf, 3e38]):
        x = np.where(np.random.default_rng(seed).random(X.shape) < 0.4, np.float32(special), X)
        if special != 3e38 or layer["op"] in ("max", "avg"):
            assert_both_passes_agree(x, **layer, framework=framework)


@pytest.mark.parametrize("layer", [KINDS[0], KINDS[1], KINDS[4], KINDS[8], LONG[0], {"op": "max", "kernel": "global"}])
def test_the_first_of_tied_zeros_wins(layer):
    x = np.random.default_rng(0).choice(np.float32([-1, -0.0, 0.0]), X.shape)
    assert assert_engines_agree(poolviz.pool, x, **layer) is not None


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int64", "bool"])
def test_number_types(dtype):
    for layer in (KINDS[0], KINDS[2], KINDS[5], KINDS[8]):
        assert assert_both_passes_agree(np.abs(X).astype(dtype), **layer)


def test_the_apps_sums_are_in_float64():
    x = np.float32([[2**24, 1, 1, -(2**24)]] * 2)
    for kernel in ((1, 4), "global"):
        plan = poolviz.explain(x.shape, "avg", kernel=kernel).plan
        assert (choice.pool("gpu", plan, x, False, PRECISE).output == 0.5).all()


def test_int8():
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
    monkeypatch.setattr(jobs, "LARGEST_NARROW_INDEX", 0)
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


@pytest.mark.parametrize("layer", [KINDS[1], KINDS[5], KINDS[7], KINDS[9], LONG[1]])
def test_a_transposed_or_offset_array_gives_the_same(cupy, layer):
    last, dy = np.ascontiguousarray(X.transpose(0, 2, 3, 1)), poolviz.pool(X, **layer)
    flat = cupy.asarray(np.r_[np.float32(0), X.ravel()])[1:].reshape(X.shape)
    for x, is_last in [
        (cupy.asarray(last).transpose((0, 3, 1, 2)), False),
        (flat, False),
        (cupy.asarray(X).transpose((0, 2, 3, 1)), True),
    ]:
        order, given = ((0, 2, 3, 1), layer | {"layout": "channels_last"}) if is_last else ((0, 1, 2, 3), layer)
        assert_allclose(poolviz.pool(x, **given).get(), dy.transpose(order), 1e-5, 1e-6)
        dx = poolviz.pool_backward(x, cupy.asarray(dy).transpose(order), **given).get()
        assert_allclose(dx, poolviz.pool_backward(X, dy, **layer).transpose(order), 1e-5, 1e-5)


def test_a_repeated_call_follows_each_arrays_strides_alignment_and_type(cupy):
    offset = cupy.asarray(np.r_[np.float32(0), X.ravel()])[1:].reshape(X.shape)
    for x in (cupy.asarray(X), offset, cupy.asarray(X)[:, :, ::-1], cupy.asarray(X.astype(np.int32))):
        for ours, theirs in zip(poolviz.pool(x, **KINDS[0]), poolviz.pool(x.get(), **KINDS[0]), strict=True):
            assert_array_equal(ours.get(), theirs, strict=True)
    with pytest.raises(poolviz.PoolingError, match="complex"):
        poolviz.pool(cupy.asarray(X.astype(np.complex64)), **KINDS[0])


def test_boxes_may_be_on_the_gpu_too(cupy):
    result = poolviz.pool(cupy.asarray(X), "roi", **BOXES | {"rois": cupy.asarray(np.float32(BOXES["rois"]))})
    assert_array_equal(result.get(), poolviz.pool(X, "roi", **BOXES))


@pytest.mark.skipif(not IS_REAL, reason="needs PyTorch on a GPU")
def test_pytorch_cannot_overwrite_a_tensor_on_its_side_stream_before_it_is_read(cupy):
    import torch

    def run():
        with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True) as ours:
            x = torch.ones(1, 1, 64, 64, device="cuda")
            poolviz.pool(x.zero_().add_(1), "max", kernel=2)  # both libraries load their kernels, which waits
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.ExternalStream(ours.ptr)):
                torch.cuda._sleep(200_000_000)
            y = poolviz.pool(x, "max", kernel=2)
            x.zero_()
            return float(y.min())

    assert run() == 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("poolviz.api.hand_back", lambda *pairs: None)
        assert run() == 0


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
    assert set(host.launched) == {"general", "strips", "lines", "boxes", "gather", "scatter", "scatter_bins"}


def test_other_cuda_arrays_come_through_dlpack(host):
    class Foreign:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self):
            return host.asarray(X)

    host.waits.clear()
    y = poolviz.pool(Foreign(), "max", kernel=2)
    assert host.waits, "its owner could reuse the memory while the kernel reads it"
    assert_array_equal(y.get(), poolviz.pool(X, "max", kernel=2))


@pytest.mark.parametrize(
    ("right", "broken", "layer", "words"),
    [
        ("k < spans[2].taps", "k <= spans[2].taps", {"op": "lp", "kernel": 3, "stride": 1}, "out of range"),
        ("is_below(top + row, (Index)rows.size) &", "", KINDS[3], "out of range"),
        ("other.argmax < own.argmax ?", "false ?", KINDS[4], "Not equal"),
    ],
)
def test_a_broken_kernel_index_is_caught(host, monkeypatch, right, broken, layer, words):
    source = kernels.Variant.source
    monkeypatch.setattr(kernels.Variant, "source", lambda self: source(self).replace(right, broken))
    monkeypatch.setattr(kernels, "compiled", kernels.compiled.__wrapped__)
    with pytest.raises(AssertionError, match=words):
        assert_engines_agree(poolviz.pool, X, **layer)


def test_the_speed_page_times_the_gpu_and_its_transfer():
    (timing,) = sweep.sweep([(1, 2, 8, 8)], Options("max", kernel=2))
    assert {sweep.GPU, sweep.TRANSFER} < timing.seconds.keys()
    assert timing.differences[sweep.GPU] == 0


def test_what_is_missing_is_named(host, monkeypatch):
    def assert_named(words, owner, name, error):
        def fail(*arguments):
            raise error

        device._made.clear()
        monkeypatch.setattr(owner, name, fail)
        with pytest.raises(poolviz.PoolingError, match=words):
            poolviz.pool(X, "max", kernel=2, engine="gpu")

    monkeypatch.setattr(kernels, "compiled", kernels.compiled.__wrapped__)
    runtime = host.cuda.runtime
    assert_named("older than NVRTC", host, "RawKernel", host.CUDADriverError("CUDA_ERROR_UNSUPPORTED_PTX_VERSION"))
    assert_named("cannot compile.*sm_30", host, "RawKernel", host.CompileException("invalid value sm_30"))
    assert_named("no NVRTC.*pip install", host.cuda.nvrtc, "getVersion", RuntimeError("Failure finding libnvrtc"))
    assert_named("GPU is out of memory", host, "empty", MemoryError("Out of memory allocating 9 bytes"))
    monkeypatch.setattr(runtime, "runtimeGetVersion", lambda: 13020, raising=False)
    for version, words in ((12040, r"supports CUDA 12.*needs CUDA 13.*\[cuda12\]"), (0, "no GPU.*driver")):
        monkeypatch.setattr(runtime, "driverGetVersion", lambda version=version: version, raising=False)
        assert_named(words, runtime, "getDeviceCount", RuntimeError("cudaErrorInsufficientDriver: too old"))
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(poolviz.PoolingError, match=r"needs CuPy, which is not installed.*pip install"):
        poolviz.pool(X, "max", kernel=2, engine="gpu")
