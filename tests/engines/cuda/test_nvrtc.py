"""NVIDIA's own compiler takes every kernel, and `ptxas` reports what the benchmark's cost. Neither needs a GPU."""

import re
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16

import poolviz
from benchmarks import workloads
from poolviz.engines.cuda import jobs, kernels
from tests.engines.cuda.test_engine import KINDS, LONG, X

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="NVRTC has no build for macOS")
CUPYS_OPTIONS = ("-ftz=true", "--device-as-default-execution-space", "-arch=sm_90")


@pytest.fixture
def variants(host, monkeypatch):
    """Those that the engine asks for. None is run, so no array needs any memory."""
    found = {}
    monkeypatch.setattr(kernels, "BLOCK", 256)
    monkeypatch.setattr(kernels, "compiled", lambda variant, gpu: found.setdefault(variant, lambda *arguments: None))
    for name in ("empty", "zeros"):
        monkeypatch.setattr(host, name, lambda shape, dtype: host.ndarray(np.zeros(shape, dtype)))
    return found


def compile_for_hopper(variant):
    """The PTX, and the report of `ptxas -v`, which is part of NVRTC."""
    from cuda.bindings import nvrtc

    options = [option.encode() for option in (*kernels.OPTIONS, *CUPYS_OPTIONS, "--ptxas-options=-v", "--no-cache")]
    _, program = nvrtc.nvrtcCreateProgram(variant.source().encode(), f"{variant.name}.cu".encode(), 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    nvrtc.nvrtcGetProgramLog(program, log := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    nvrtc.nvrtcGetPTX(program, ptx := bytearray(nvrtc.nvrtcGetPTXSize(program)[1]))
    return ptx.decode(), log.decode()


def test_the_benchmarks_kernels_are_lean(host, variants):
    for workload in (workloads.FIXED | workloads.drawn(0)).values():
        x, layer = host.empty((workloads.GPU_BATCH, *workload["shape"][1:]), np.float32), workloads.keywords(workload)
        if "n_rois" in workload:
            layer["rois"] = workloads.boxes(workload, np.random.default_rng(0))
        y = poolviz.pool(x, **layer)
        if "backward" in workload["op"]:
            poolviz.pool_backward(x, y, **layer)
    assert {variant.name for variant in variants} == {"strips", "lines", "boxes", "gather"}
    for variant in variants:
        ptx, report = compile_for_hopper(variant)
        assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", report)) == {"0"}, (variant, report)
        assert int(re.search(r"Used (\d+) registers", report)[1]) <= 64, (variant, report)
        assert not re.findall(r".*\.(?:f64|ftz).*", ptx), variant


@pytest.mark.parametrize(
    ("dtype", "is_wide"), [("float16", True), (bfloat16, False), ("float64", False), ("uint8", False)]
)
def test_every_kernel_compiles(host, variants, monkeypatch, dtype, is_wide):
    if is_wide:
        monkeypatch.setattr(jobs, "LARGEST_NARROW_INDEX", 0)
    x = host.asarray(X.astype(dtype))
    for layer in (KINDS[1], KINDS[5], KINDS[7], KINDS[10], LONG[0]):
        poolviz.pool_backward(x, poolviz.pool(x, **layer), **layer)
    poolviz.unpool(x, x, kernel=1)
    one_of_each = {variant.name: variant for variant in variants}
    assert len(one_of_each) == 9
    for variant in one_of_each.values():
        compile_for_hopper(variant)
