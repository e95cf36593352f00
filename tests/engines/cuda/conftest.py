import os
import shutil
import sys

import pytest

from poolviz import api, frameworks
from poolviz.engines import prepared
from poolviz.engines.cuda import device, kernels
from poolviz.engines.tuning import GENERAL
from tests.engines.cuda import host_cupy

IS_REAL = bool(os.environ.get("POOLVIZ_GPU"))


@pytest.fixture(autouse=True)
def cupy(monkeypatch):
    """The real one if POOLVIZ_GPU is set, and then there must be a GPU."""
    for module in (api, prepared):
        monkeypatch.setattr(module, "FASTEST", GENERAL._replace(is_precise=False))  # the reference
    monkeypatch.setattr(api, "runner_for", lambda *key: prepared.runner_for(*key))  # a cache key of its own
    monkeypatch.setattr(frameworks, "frameworks_that_run", lambda *layer, **rest: [])  # a fifth of the tests' time
    if not IS_REAL:
        if not shutil.which("g++"):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("The CUDA kernels run on the host through g++.")
        monkeypatch.setitem(sys.modules, "cupy", host_cupy)
        monkeypatch.setattr(kernels, "BLOCK", 64)  # two warps
        host_cupy.launched.clear()
    device._made.clear()
    return device.cupy()


@pytest.fixture
def host(cupy):
    if IS_REAL:
        pytest.skip("This is about the host's stand-in.")
    return cupy
