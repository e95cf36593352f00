"""Nobody waits for a compile, a hot layer gets its kernel, and a process can fork or end at any moment."""

import gc
import os
import subprocess
import sys
import textwrap
import weakref
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import poolviz
from poolviz.engines import background, forward, staging
from poolviz.engines.simd import launch
from poolviz.engines.tuning import FASTEST

START = """
import os, sys, threading, time
import numpy as np
import poolviz
from poolviz.engines import background, staging

x = np.random.default_rng(0).normal(size=(1, 8, 40, 40)).astype(np.float32)
layer = {"op": "avg", "kernel": 3, "stride": 2, "padding": 1}

def both_passes():
    y = poolviz.pool(x, **layer)
    return y.tobytes(), poolviz.pool_backward(x, y, **layer).tobytes()

def call_until(is_done):
    deadline = time.monotonic() + 120
    while not is_done():
        assert both_passes() == first and time.monotonic() < deadline
        time.sleep(0.01)

first = both_passes()
"""


def script(code, cache):
    """Run `code` after START with nothing compiled. It must end with no error and no warning."""
    place = {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(Path(poolviz.__file__).parents[1]), "POOLVIZ_COMPILE": ""}
    command = [sys.executable, "-W", "error", "-W", "ignore:This process", "-c", START + textwrap.dedent(code)]
    done = subprocess.run(command, env=os.environ | place, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_first_calls_compile_nothing(tmp_path):
    code = """
        staging.HOT_SECONDS = 1e9  # however slow this machine is
        boxes = {"rois": [[0, 1, 2, 30, 35]] * 9, "output_size": 4}
        for more in ({"op": "max"}, {"op": "lp"}, {"op": "stochastic"}, {"kernel": 19}, {"pad_fill": "reflect"}):
            poolviz.pool_backward(x[:, :2], poolviz.pool(x[:, :2], **layer | more), **layer | more)
        for op in ("roi", "roi_align"):
            poolviz.pool_backward(x, poolviz.pool(x, op, **boxes), op, **boxes)
        y, indices = poolviz.pool(x.astype(float), "max", kernel=2, return_indices=True)
        poolviz.unpool(y, indices, kernel=2)
        assert poolviz.diagnose(x, y.astype(np.float32))
        str(poolviz.compare(x, **layer)), poolviz.show(x, **layer, grad_output=y).export("html")
        print(threading.active_count(), *sys.modules)
    """
    threads, *modules = script(code, tmp_path)
    assert threads == "1"
    assert not {"numba", "llvmlite"} & set(modules)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_hot_layer_gets_its_kernels_and_keeps_its_bits_across_a_fork(tmp_path):
    code = """
        from poolviz.engines.eager import sums

        def is_compiled():
            calls, eager = [], sums.sum_windows
            sums.sum_windows = lambda *arguments, **keywords: calls.append(eager(*arguments, **keywords))
            both_passes()
            sums.sum_windows = eager
            return not calls

        assert not is_compiled()
        call_until(lambda: background._compiler().child)
        child = os.fork()
        call_until(is_compiled)
        assert both_passes() == first
        if child:
            print(os.waitpid(child, 0)[1])
    """
    assert script(code, tmp_path) == ["0"]
    assert list(tmp_path.rglob("*.kernel"))


def test_a_script_ends_at_once_with_a_compile_under_way(tmp_path):
    code = """
        import functools
        background.request("slow", functools.partial(time.sleep, 1000), print)
        call_until(lambda: background._compiler().child)
        print(background._compiler().child.pid)
    """
    assert not psutil.pid_exists(int(*script(code, tmp_path)))


class Kernel:
    """What a recipe makes, with no compiler."""

    def __init__(self, error=None):
        self.error, self.compiles = error, 0

    def is_compiled(self):
        return self.compiles > 0 and not self.error

    def compile(self):
        self.compiles += 1
        if self.error:
            raise self.error
        return lambda: "kernel"


@pytest.fixture
def clock(monkeypatch):
    """The time, and the loads that were asked of the background."""
    clock = SimpleNamespace(now=100.0, loads=[], monotonic=lambda: clock.now)
    monkeypatch.setattr(staging, "time", clock)
    monkeypatch.setattr(staging, "MODE", "background")
    monkeypatch.setattr(background, "request", lambda key, recipe, load: clock.loads.append(load))
    return clock


def test_only_a_layer_that_stays_in_use_asks_for_its_kernel(clock):
    kernel = Kernel()
    staged = staging.Staged(lambda: kernel, kernel, lambda: "stand-in")
    assert {staged.run() for _ in range(100)} == {"stand-in"}
    assert not clock.loads
    clock.now += 1
    assert (staged.run(), kernel.compiles) == ("stand-in", 0)
    clock.loads.pop()()
    assert staged.run() == staging.Staged(lambda: kernel, kernel, list).run() == "kernel"


def test_a_costly_kernel_is_earned_only_by_time(clock):
    def stand_in():
        clock.now += 0.03

    staged = staging.Staged(Kernel, object(), stand_in, is_costly=True)
    for _ in range(7):
        clock.now += 1
        staged.run()
    assert not clock.loads
    staged.run()
    assert clock.loads


def test_a_job_that_repays_its_compile_waits_for_it(clock):
    assert staging.Staged(Kernel, object(), lambda: "stand-in", repays=True).run() == "kernel"


def test_the_stand_in_answers_for_a_kernel_that_fails_to_compile():
    kernel = Kernel(RuntimeError("no such instruction"))
    staged = staging.Staged(lambda: kernel, kernel, lambda: "stand-in")
    with pytest.warns(RuntimeWarning, match="failed to compile.*no such instruction"):
        assert staged.run() == "stand-in"
    assert (staged.run(), kernel.compiles) == ("stand-in", 1)  # with no second attempt, so no second warning


def test_an_unknown_mode_is_named(monkeypatch):
    monkeypatch.setattr(staging, "MODE", "always")
    with pytest.raises(poolviz.PoolingError, match=r"POOLVIZ_COMPILE.*background"):
        poolviz.pool(np.zeros((3, 71, 73, 1)), "sum", kernel=(67, 1))


def test_code_that_no_layer_uses_is_freed(monkeypatch):
    monkeypatch.setattr(launch, "_compiled", weakref.WeakValueDictionary())
    monkeypatch.setattr(launch, "_latest", deque(maxlen=0))
    x = np.ones((1, 3, 7, 7), np.float32)
    runner = forward.prepare(poolviz.explain(x.shape, "avg", kernel="global").plan, x.dtype, tuning=FASTEST)
    runner(x)
    gc.collect()
    assert (runner(x).output.sum(), len(launch._compiled)) == (3, 1)
    del runner
    gc.collect()
    assert not launch._compiled
