"""NVIDIA's own compiler takes every kernel, which needs no GPU."""

import sys

import numpy as np
import pytest

import poolviz
from poolviz.engines.cuda import backward, forward, kernels
from tests.engines.cuda.test_engine import KINDS, X

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="NVRTC has no build for macOS")


def variants_for(dtype, monkeypatch):
    """Those that the engine asks for, over every kind of layer. None is run."""
    found = set()
    for module in (forward, backward):
        monkeypatch.setattr(module, "launch", lambda variant, *rest: found.add(variant))
    x = X.astype(dtype)
    for layer in map(dict, KINDS):
        layer.pop("return_indices", None)
        poolviz.pool_backward(x, poolviz.pool(x, **layer, engine="gpu"), **layer, engine="gpu")
    return found


@pytest.mark.parametrize(
    ("dtype", "is_wide"),
    [("float32", False), ("float32", True), ("float16", False), ("float64", False), ("uint8", False), ("int64", False)],
)
def test_every_variant_compiles(host, monkeypatch, dtype, is_wide):
    from cuda.bindings import nvrtc

    if is_wide:
        monkeypatch.setattr(kernels, "LARGEST_NARROW_INDEX", 0)
    variants = variants_for(np.dtype(dtype), monkeypatch)
    assert {variant.file for variant in variants} == {"general", "regular", "global_pooling", "boxes", "backward"}
    options = [option.encode() for option in (*kernels.OPTIONS, "--gpu-architecture=sm_90")]
    for variant in variants:
        _, program = nvrtc.nvrtcCreateProgram(variant.source().encode(), f"{variant.file}.cu".encode(), 0, [], [])
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        nvrtc.nvrtcGetProgramLog(program, log := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
        assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0
