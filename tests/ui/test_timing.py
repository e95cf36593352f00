import random
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from conformance.cases import draw_case
from poolviz import PoolingError
from poolviz.engines import forward
from poolviz.frameworks import FRAMEWORKS, any_plan
from poolviz.plan.layout import Layout
from poolviz.plan.options import Options, read_options
from poolviz.ui.timing import plain, sweep

LAYER, PLANE = Options("avg", kernel=2), Layout(1, 1, (6, 6), 0)


def test_plain_numpy_gives_the_engines_answers():
    rng, kinds = random.Random(0), set()
    for _ in range(1500):
        x, layer = draw_case(rng)
        x = np.random.default_rng(0).random(x.shape, np.float32)
        if layer["op"] == "sum" and rng.random() < 0.5:
            layer["op"] = "stochastic"
        layer.pop("return_indices", None)
        try:
            plan = any_plan(x.shape, read_options(layer | {"framework": rng.choice(["textbook", *FRAMEWORKS])}))
            expected = forward.run(plan, x).output
        except PoolingError:
            continue
        if plan.op == "max" and plan.has_empty_window:  # a start of −inf, or of the lowest float
            continue
        assert_allclose(plain.pool(plan, x), expected, 1e-4, 1e-5, err_msg=str(layer))
        kinds.add(plan.op)
    assert len(kinds) == 8


def test_one_run_at_a_time():
    shapes = sweep.shapes_up_to(PLANE, LAYER, 4096)
    first = sweep.sweep(shapes, LAYER, seconds=600)
    assert next(first).shape == (1, 1, 6, 6)
    with pytest.raises(PoolingError, match="Someone else"):
        next(sweep.sweep(shapes, LAYER))
    first.close()
    assert [each.differences[sweep.NUMPY] < 1e-6 for each in sweep.sweep(shapes, LAYER, seconds=600)] == [True] * 3


def test_a_run_stops_when_its_time_is_up():
    assert len(list(sweep.sweep(sweep.shapes_up_to(PLANE, LAYER, 2**26), LAYER, seconds=0))) == 1


def test_compiling_does_not_count_against_the_time(monkeypatch):
    clock, prepare, steps = [0.0], forward.prepare, []

    def with_a_slow_compile(*arguments, **keywords):
        runner, delays = prepare(*arguments, **keywords), iter([60])

        def run(x):
            clock[0] += next(delays, 0.001)
            return runner(x)

        return run

    monkeypatch.setattr(sweep, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    monkeypatch.setattr(forward, "prepare", with_a_slow_compile)
    shapes = sweep.shapes_up_to(PLANE, LAYER, 4096)
    assert [each.shape for each in sweep.sweep(shapes, LAYER, report=steps.append)] == shapes
    assert steps[:2] == ["CPU (Numba): compiling or loading", "CPU (Numba): timing"]


def test_the_users_own_shape_is_timed_in_its_place():
    shapes = sweep.shapes_up_to(Layout(2, 3, (20, 20)), LAYER, 2**14)
    assert shapes == [(1, 1, 32, 32), (2, 3, 20, 20), (1, 1, 64, 64), (1, 1, 128, 128)]


def test_a_signal_grows_by_channels():
    (timing,) = sweep.sweep([sweep.grown(Layout(1, 1, (9,), 0), LAYER, 2**18)], LAYER)
    assert timing.shape == (1, 4, 2**16)
