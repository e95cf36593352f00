"""The kernels that are compiled for one size, as they are written for NEON, AVX2 and AVX-512, against NumPy's bits."""

import ctypes
import mmap
import os
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import poolviz
from poolviz.engines import cache, forward
from poolviz.engines.simd import launch, reductions, status, window_jobs
from poolviz.engines.simd.values import INT32, as_value, constant
from tests.engines.test_eager import FAST, SPOILERS, assert_same_bits, noise


def fenced(x, is_at_end):
    """A copy that begins or ends where readable memory does, so that a load past it is a crash."""
    if os.name == "nt":
        return x
    size = -(-x.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for fence in (memory, memory[-mmap.PAGESIZE :]):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), mmap.PAGESIZE, 0)
    copy = np.ndarray(x.shape, x.dtype, memory, mmap.PAGESIZE + (size - x.nbytes if is_at_end else 0))
    copy[...] = x
    return copy


def compile_apart(monkeypatch, label):
    """Kernels that a test has altered must not be shared with others."""
    monkeypatch.setattr(launch, "_compiled", {})
    monkeypatch.setattr(cache, "file_name", partial(cache.file_name, label))


@st.composite
def short_layers(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))  # evenly, since every example costs a compile
    kernel, stride = rng.choice([1, 2, 2, 3, 3, 3, 4, 5, 7, 13], 2), rng.choice([1, 1, 2, 2, 2, 3, 4], 2)
    layer = {"op": str(rng.choice(["max", "avg"])), "kernel": kernel.tolist(), "stride": stride.tolist()}
    layer |= {"padding": rng.integers(0, kernel[:, None], (2, 2)).tolist(), "ceil_mode": rng.random() < 0.3}
    if rng.random() < 0.25:
        layer |= {"stride": 1, "padding": "same"}
    if rng.random() < 0.15:
        layer["dilation"] = 2
    layer["return_indices" if layer["op"] == "max" else "count_include_pad"] = rng.random() < 0.3
    shape = [2, 3, int(rng.integers(1, 15)), int(rng.integers(1, rng.choice([12, 40, 40, 300])))]
    if rng.random() < 0.15:
        shape, layer["layout"] = [2, *shape[2:], int(rng.choice([2, 3, 9]))], "channels_last"
    return shape, rng.choice(["f4"] * 7 + ["f8", "f2", "u1"]), layer, rng.random(2) < 0.5


@pytest.mark.parametrize("size", [16, 32, 64])
@settings(max_examples=settings().max_examples // 10)
@given(short_layers(), SPOILERS)
def test_short_windows(vector_bytes, monkeypatch, size, case, spoilers):
    shape, dtype, layer, (is_at_end, is_cut_up) = case
    vector_bytes(size)
    monkeypatch.setattr(window_jobs, "TASK_CELLS", 144 if is_cut_up else 1 << 14)
    try:
        plan = poolviz.explain(tuple(shape), **layer).plan
    except poolviz.PoolingError:
        assume(False)
    for x in (noise(shape, 0, (), dtype), noise(shape, 1, spoilers, dtype)):
        assert_same_bits(lambda x=x: forward.run(plan, fenced(x, is_at_end), tuning=FAST))


@pytest.mark.parametrize("shape", [(7, 9), (3, 150)], ids=["unrolled", "looped"])
@pytest.mark.parametrize("keeps_flags", [True, False], ids=["processor", "emulator"])
def test_a_lone_nan_is_seen_wherever_it_lies(monkeypatch, shape, keeps_flags):
    if not keeps_flags:
        monkeypatch.setattr(status.Status, "_read", lambda self: constant(0x1F80, INT32))  # as a thread begins
        compile_apart(monkeypatch, "emulator")
    plan = poolviz.explain(shape, "max", kernel=3, stride=2, padding=1).plan
    fast = forward.prepare(plan, np.dtype(np.float32), tuning=FAST)
    for place in np.ndindex(shape):
        x = np.zeros(shape, np.float32)
        x[place] = np.nan
        windows = sliding_window_view(np.pad(x, 1), (3, 3))[::2, ::2]
        np.testing.assert_array_equal(fast(x).output, windows.max(axis=(2, 3)))


@pytest.mark.parametrize(
    "layer", [{"kernel": 3, "stride": 2}, {"kernel": 9, "stride": 1}, {"kernel": "global"}], ids=str
)
def test_clean_input_stays_off_the_slow_path(monkeypatch, layer):
    def outputs(self, total, *rest, outputs=reductions.Max.outputs):
        mark = as_value(1, total.dtype, total.lanes)  # not a sum, since only the NaN's own window may be done again
        return outputs(self, mark if self.formula.name == "max_keep_nan" else total, *rest)

    monkeypatch.setattr(reductions.Max, "outputs", outputs)
    compile_apart(monkeypatch, "marked")
    x = np.zeros((1, 17, 61, 61), np.float32)
    fast = forward.prepare(poolviz.explain(x.shape, "max", **layer).plan, x.dtype, tuning=FAST)
    for cells in (64, 1024, 4096):  # freed memory, which the scratch may be given next
        np.full(cells, np.nan, np.float32).sum()
        assert not fast(x).output.any()
    x[0, 0, 0, 0] = np.nan
    assert (fast(x).output == 1).any()
