"""How long a diagnosis takes with the layer given. Run with `python -m benchmarks.diagnose`; it fails past 1 s."""

import sys

import numpy as np

import poolviz
from benchmarks.calls import milliseconds, print_row

SHAPE, LIMIT = (1, 64, 112, 112), 1000
LAYERS = {
    "Kernel 3, stride 2, padding 1": {"kernel": 3, "stride": 2, "padding": 1},
    "Kernel 2, stride 2": {"kernel": 2, "stride": 2},
    "Kernel 3, stride 1, padding 1": {"kernel": 3, "stride": 1, "padding": 1},
}


def cases(layer):
    """Each is an input, an output, more keywords, and the names that the diagnosis must give."""
    rng = np.random.default_rng(0)
    x, small = rng.standard_normal(SHAPE, np.float32) - 1, rng.integers(-128, 128, SHAPE).astype(np.int8)
    best, mean = (poolviz.pool(x, op, **layer) for op in ("max", "avg"))
    sums, area = poolviz.pool(small, "sum", **layer), layer["kernel"] ** 2
    tail = mean.copy()
    tail.flat[-100:] = np.nan
    dx = poolviz.pool_backward(x, np.ones_like(mean), "avg", **layer)
    return {
        "Right": (x, mean, {"op": "avg"}, []),
        "A max from 0": (x, np.maximum(best, 0), {"op": "max"}, ["max_starts_at_zero"]),
        "An unwritten tail": (x, tail, {"op": "avg"}, ["unwritten"]),
        "int8, truncated": (small, (sums / area).astype(np.int8), {"op": "avg"}, ["truncation"]),
        "int8, two mistakes": (small, sums.astype(np.int8) // area, {"op": "avg"}, ["overflow", "floor"]),
        "A gradient's mistake": (x, dx, {"op": "avg", "grad_output": mean}, ["upstream_ignored"]),
        "An unknown cause": (x, mean + np.float32(0.01), {"op": "avg"}, [None]),
    }


def main():
    times = {}
    for layer in LAYERS.values():
        for name, (x, y, more, mistakes) in cases(layer).items():
            assert [hint.mistake for hint in poolviz.diagnose(x, y, **layer, **more).hints] == mistakes, name
            times.setdefault(name, []).append(milliseconds(lambda: poolviz.diagnose(x, y, **layer, **more)))  # noqa: B023
    print_row("Output, ms", *LAYERS)
    print("|---|---|---|---|")
    for name, row in times.items():
        print_row(name, *row)
    return max(map(max, times.values())) > LIMIT


if __name__ == "__main__":
    sys.exit(main())
