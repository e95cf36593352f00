import warnings

import pytest

from poolviz.engines.simd import launch, target, window_jobs

_LAUNCHES = set()  # a cached runner outlives the test that compiled it


@pytest.fixture(autouse=True)
def fast_kernels_must_compile():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "A fast kernel failed to compile")
        yield


@pytest.fixture(autouse=True)
def recorded_launches(monkeypatch):
    def compile_(self, compile_=launch.Launch.compile):
        run = compile_(self)
        return lambda *arrays: _LAUNCHES.add(self.name) or run(*arrays)

    monkeypatch.setattr(launch.Launch, "compile", compile_)


@pytest.fixture
def launches(monkeypatch):
    """The fast kernels that ran. Small inputs get many tiles and threads."""
    _LAUNCHES.clear()
    for module, name, value in ((launch, "LEAST_SHARED_WORK", 1), (window_jobs, "BUFFER_BYTES", 1024)):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(window_jobs, "TASK_CELLS", 144)
    return _LAUNCHES


@pytest.fixture
def vector_bytes(monkeypatch):
    """Sets the width that kernels are written for. LLVM still compiles them for this processor, so they run."""
    own, init = target.VECTOR_BYTES, launch.Launch.__init__

    def named(self, *arguments):
        init(self, *arguments)
        self.name += f" for {target.VECTOR_BYTES} bytes"

    def choose(size):
        traits = {"VECTOR_BYTES": size, "HAS_MASKS": size == 64, "HAS_HALVES": size == 32}
        for name, value in (traits | {"HAS_STATUS": size == own > 16}).items():
            monkeypatch.setattr(target, name, value)

    monkeypatch.setattr(launch.Launch, "__init__", named)
    return choose


@pytest.fixture
def by_tables(monkeypatch, launches):
    """Only the kernels that take any window, which compile once."""
    for name in ("_as_flat", "_as_short"):
        monkeypatch.setattr(window_jobs, name, lambda work: None)
    return launches
