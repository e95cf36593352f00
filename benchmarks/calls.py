"""How long the public functions and commands take. Run with `make bench-calls`."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnx

import poolviz
from poolviz.engines import staging
from tests.recordings import recorded_windows

STEM = {"kernel": 3, "stride": 2, "padding": 1}
FLAGS = "--kernel 3 --stride 2 --padding 1"
SHAPES = {"6 × 8": (6, 8), "1 × 64 × 112 × 112": (1, 64, 112, 112), "8192 × 8192": (8192, 8192)}
DENSENET = Path(onnx.__file__).parent / "backend/test/data/light/light_densenet121.onnx"


def command(line):
    return partial(subprocess.run, [sys.executable, "-m", "poolviz", *line.split()], check=True, capture_output=True)


def calls_on(shape):
    x, size = np.random.default_rng(0).random(shape, np.float32), "x".join(map(str, shape))
    y, indices = poolviz.pool(x, "max", **STEM, return_indices=True)
    np.save("x.npy", x)
    np.save("y.npy", y)
    return {
        "`pool`": lambda: poolviz.pool(x, "max", **STEM),
        "`pool_backward`": lambda: poolviz.pool_backward(x, y, "max", **STEM),
        "`unpool`": lambda: poolviz.unpool(y, indices, output_shape=shape, **STEM),
        "`explain`": lambda: str(poolviz.explain(shape, "max", **STEM)),
        "`compare`, a shape, with lowerings": lambda: str(poolviz.compare(shape, "avg", **STEM, lowerings=True)),
        "`compare`, an input": lambda: str(poolviz.compare(x, "avg", **STEM, lowerings=True)),
        "`port`": lambda: poolviz.port(shape, "avg", **STEM, framework="caffe", to="tensorflow"),
        "`diagnose`": lambda: poolviz.diagnose(x, y)[0],
        "`show`, as HTML": lambda: poolviz.show(x, "avg", **STEM).export("html"),
        "`show`, as a GIF": lambda: poolviz.show(x, "avg", **STEM).export("gif"),
        "`poolviz explain`": command(f"explain {size} max {FLAGS}"),
        "`poolviz compare`": command(f"compare {size} max {FLAGS}"),
        "`poolviz port`": command(f"port {size} avg {FLAGS} --framework caffe --to tensorflow"),
        "`poolviz run`": command(f"run x.npy max {FLAGS} --force -o out.npy"),
        "`poolviz diagnose`": command("diagnose x.npy y.npy"),
        "`poolviz draw`": command(f"draw x.npy avg {FLAGS} --force -o out.png"),
    }


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def milliseconds(call):
    """The median, after one call that may compile."""
    call()
    first = seconds(call)
    return 1000 * statistics.median([first, *(seconds(call) for _ in range(2 if first > 0.3 else 8))])


def print_row(*cells):
    print("|", " | ".join(each if isinstance(each, str) else f"{float(f'{each:.2g}'):g}" for each in cells), "|")


def main():
    staging.MODE = "wait"  # functions are timed once compiled. Commands run as they do for a user.
    columns = [{name: milliseconds(call) for name, call in calls_on(shape).items()} for shape in SHAPES.values()]
    print_row("Call, ms", *SHAPES)
    print("|---|---|---|---|")
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))
    print("\n| Call | ms |\n|---|---|")
    print_row("`poolviz --help`", milliseconds(command("--help")))
    print_row("`audit`, DenseNet-121's graph", milliseconds(lambda: poolviz.audit(DENSENET)))
    print_row("`poolviz audit`, the same", milliseconds(command(f"audit {DENSENET}")))
    cases = random.Random(0).sample(recorded_windows(), 100)
    slowest = max(seconds(partial(poolviz.diagnose, x, y)) for x, y in cases)
    print_row("`diagnose`, the slowest of 100 recorded cases", 1000 * slowest)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
