import warnings

import pytest

from poolviz.engines.simd import launch, window_jobs


@pytest.fixture(autouse=True)
def fast_kernels_must_compile():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "A fast kernel failed to compile")
        yield


@pytest.fixture
def launches(monkeypatch):
    """The fast kernels that ran. Small inputs get many tiles and threads."""
    seen, call = set(), launch.Launch.__call__

    def recorded(self, *arguments):
        flag = call(self, *arguments)
        seen.add(self.name)
        return flag

    monkeypatch.setattr(launch.Launch, "__call__", recorded)
    for module, name, value in ((launch, "LEAST_SHARED_WORK", 1), (window_jobs, "BUFFER_BYTES", 1024)):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(window_jobs, "TASK_CELLS", 144)
    return seen


@pytest.fixture
def by_tables(monkeypatch, launches):
    """Only the kernels that take any window, which compile once."""
    for name in ("_as_flat", "_as_short"):
        monkeypatch.setattr(window_jobs, name, lambda work: None)
    return launches
